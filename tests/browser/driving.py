"""Starting the dashboard as a user would."""

import os
import random
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from tests.stand_ins.oci import OciStandIn

PATIENCE = 60_000
"""Milliseconds. Generous, so that a loaded machine makes tests slow and not flaky."""

SERVE = (sys.executable, "-c", "from ocimon.cli import main; main()", "serve")
_ON_A_CLOCK = (sys.executable, str(Path(__file__).with_name("clock.py")))
_READ_CHART = Path(__file__).with_name("read_chart.js").read_text()


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log: Path


def free_port():
    """The port is below those that the system hands out, so no stand-in takes it while the server starts."""
    while True:
        port = random.SystemRandom().randrange(20_000, 32_000)
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_server(folder, *arguments, environment=None, port=None, command=None, clock=None):
    """`folder` is its home and working folder. `command` replaces `ocimon serve` and must name `port`.

    With a SharedClock, the server's time is that clock's. Give an OciStandIn the same one.
    """
    port = port or free_port()
    serve = (*_ON_A_CLOCK, str(clock.path), "serve") if clock else SERVE
    log = folder / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command or [*serve, "--port", str(port), *arguments],
            cwd=folder,
            env={**os.environ, "HOME": str(folder), **(environment or {})},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while not _listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Server(f"http://127.0.0.1:{port}", process, log)
    finally:
        process.kill()
        process.wait()


@contextmanager
def serving_fleet(folder, fleet, clock, environment=None, **options):
    """This yields an OciStandIn with these Vms, whose `url` is that of a server that shows them."""
    with (
        OciStandIn(fleet, clock=clock, rate_limit=None, **options) as oci,
        running_server(folder, environment=oci.environment | (environment or {}), clock=clock) as server,
    ):
        oci.url = server.url
        yield oci
        assert "Traceback" not in server.log.read_text()


def settled(page):
    """Waits until the page has drawn, and nothing on it is still loading."""
    page.wait_for_function(
        """() => document.querySelector('[data-test-script-state=notRunning] .st-key-chat textarea')
            && !document.querySelector('[data-testid=stSkeleton], .stMarkdownShimmer')"""
    )
    assert not page.get_by_test_id("stException").count()


def visit(page, address):
    page.goto(address)
    settled(page)


@contextmanager
def late_ticks(page, address):
    """Opens the page. After the block, each of its timers ticks, as if that tick had been on its way."""
    page.add_init_script(
        """const start = setInterval
        window.ticks = new Map()
        window.setInterval = (tick, delay) => (ticks.set(delay, tick), start(tick, delay))"""
    )
    page.goto(address)
    yield
    delays = page.evaluate("[...ticks.keys()]")
    assert delays
    for delay in delays:
        page.evaluate("delay => ticks.get(delay)()", delay)
        # The server rightly sends nothing in reply, so there is nothing to wait for.
        page.wait_for_timeout(500)


def eventually(check):
    """Repeats `check` until its assertions hold."""
    patience = {"stop": stop_after_delay(PATIENCE / 1000), "wait": wait_fixed(0.2)}
    Retrying(retry=retry_if_exception_type(AssertionError), reraise=True, **patience)(check)


def params(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def button(place, name):
    return place.get_by_role("button", name=name)


def type_into(page, label, text):
    settled(page)
    box = page.get_by_label(label, exact=True)
    box.fill(text)
    box.press("Enter")


def ask(page, question):
    """Returns the place where its answer will be."""
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(question)
    box.press("Enter")
    return page.locator(".st-key-messages")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def open_from_menu(page, title):
    page.get_by_test_id("stSidebar").get_by_role("button", name="More").click()
    page.get_by_role("link", name=title).click()


def column(place, number=0):
    """The cells in one column of the tables in `place`."""
    return place.locator(f".rows tbody td:nth-child({number + 1})")


def charts(place):
    return place.get_by_test_id("stVegaLiteChart")


def drawn(chart, mark="line", field="value"):
    """The (time, value) of each point that this chart's marks of one type put on the screen."""
    points = chart.evaluate(_READ_CHART, [mark, field])
    return sorted(
        (datetime.fromtimestamp(round(time / 1000), UTC), round(value, 3)) for time, value in points
    )


def drag_across(page, chart, start=150, end=500):
    """Brushes between two distances, in pixels, from the chart's left edge."""
    surface = chart.locator("canvas, svg.marks")
    surface.hover(position={"x": start, "y": 80})
    page.mouse.down()
    surface.hover(position={"x": end, "y": 80})
    page.mouse.up()
