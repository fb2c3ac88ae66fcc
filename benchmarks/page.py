"""How long the warm overview takes to draw in Chromium, beside a Streamlit page with one tiny Altair chart.

    python -m benchmarks.page [--sizes 100 1000 10000] [--rounds 7]

Each fleet is the OCI stand-in behind its own `ocimon serve`. A load runs from navigation, in a new tab of
one browser with a warm HTTP cache, until every chart and the table have drawn. The pages take turns, so that
a busy machine slows all alike, and the median is reported.

A second table has the server's CPU for one rerun of the whole overview of the first fleet,
with an empty chat and with a long conversation.
"""

import argparse
import shutil
import statistics
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs

import psutil
from playwright.sync_api import BrowserContext, sync_playwright
from sqlalchemy import create_engine, select
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from ocimon.server.access import LOCAL_USER
from ocimon.storage.store import Store, StoreSettings, new_id
from ocimon.storage.tables import answers
from tests.browser.driving import Server, free_port, running_server, settled
from tests.stand_ins.oci import OciProcess
from tests.stand_ins.viewer import Viewer

LONG_CONVERSATION, RERUNS = 200, 20
BASELINE = """
import altair as alt, pandas as pd, streamlit as st
st.altair_chart(alt.Chart(pd.DataFrame({"x": [0, 1, 2], "y": [1, 3, 2]})).mark_line().encode(x="x", y="y"))
"""
DRAWN = """([charts, tables]) =>
    document.querySelectorAll('[data-testid=stVegaLiteChart] :is(canvas, svg.marks)').length >= charts
    && document.querySelectorAll('.rows tbody').length >= tables
    && performance.now()"""


@dataclass
class Subject:
    name: str
    url: str
    charts: int
    tables: int
    seconds: list[float] = field(default_factory=list)
    chart_bytes: int = 0
    all_bytes: int = 0


def load(browser: BrowserContext, subject: Subject) -> float:
    with browser.new_page() as page:
        page.goto(subject.url, wait_until="commit")
        return page.wait_for_function(DRAWN, arg=[subject.charts, subject.tables]).json_value() / 1000


def warm(browser: BrowserContext, subject: Subject) -> None:
    with browser.new_page() as page:
        page.goto(subject.url)
        page.wait_for_function(DRAWN, arg=[subject.charts, subject.tables])
        if subject.tables:
            settled(page)


def weigh(browser: BrowserContext, subject: Subject) -> None:
    frames: list[bytes] = []
    with browser.new_page() as page:
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
        page.goto(subject.url)
        page.wait_for_function(DRAWN, arg=[subject.charts, subject.tables])
    # By place on the page, so that a refresh which happens to arrive is not counted twice.
    elements = {
        tuple(m.metadata.delta_path): m.delta.new_element
        for m in map(ForwardMsg.FromString, frames)
        if m.HasField("delta")
    }
    subject.chart_bytes = sum(element.vega_lite_chart.ByteSize() for element in elements.values())
    subject.all_bytes = sum(element.ByteSize() for element in elements.values())


def rerun_costs(server: Server, database: str, rounds: int) -> tuple[float, float]:
    """CPU seconds for one rerun with an empty chat, and for one with a long conversation."""
    with Viewer(server.url) as asker:
        asker.ask("Which instances are over 80% CPU?")
        assert asker.wait(lambda: asker.shows("Answered by"))
    with create_engine(database).connect() as connection:
        tenancy = connection.execute(select(answers.c.tenancy)).scalar_one()
    store, conversation = Store(tenancy, StoreSettings(database_url=database)), new_id()
    [answer] = store.open(LOCAL_USER, parse_qs(asker.query)["chat"][0])
    for _ in range(LONG_CONVERSATION):
        store.append(LOCAL_USER, conversation, answer)
    process = psutil.Process(server.process.pid)

    def cost(viewer: Viewer) -> float:
        before = sum(process.cpu_times()[:2])
        for _ in range(RERUNS):
            viewer.run()
        return (sum(process.cpu_times()[:2]) - before) / RERUNS

    with Viewer(server.url) as empty, Viewer(f"{server.url}/?chat={conversation}") as long:
        assert long.shows("Answered by")
        costs = [(cost(empty), cost(long)) for _ in range(rounds)]
    return statistics.median(one for one, _ in costs), statistics.median(one for _, one in costs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 1000, 10_000])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with ExitStack() as stack:

        def folder() -> Path:
            return Path(stack.enter_context(TemporaryDirectory()))

        home, port = folder(), free_port()
        (home / "tiny.py").write_text(BASELINE)
        command = [sys.executable, "-m", "streamlit", "run", "tiny.py", f"--server.port={port}"]
        command += [
            "--server.address=127.0.0.1",
            "--server.headless=true",
            "--browser.gatherUsageStats=false",
        ]
        command += ["--server.fileWatcherType=none"]
        baseline = stack.enter_context(running_server(home, port=port, command=command))
        subjects = [Subject("One tiny Altair chart", baseline.url, 1, 0)]
        servers = []
        for size in options.sizes:
            oci, home = stack.enter_context(OciProcess("--size", size, "--rate-limit", 0)), folder()
            database = f"sqlite:///{home}/db"
            environment = oci.environment | {"OCIMON_DATABASE_URL": database}
            server = stack.enter_context(running_server(home, environment=environment))
            servers.append((server, database))
            subjects.append(Subject(f"Overview, {size:,} instances", server.url, 2, 1))

        chromium = stack.enter_context(sync_playwright()).chromium.launch(
            executable_path=shutil.which("chromium")
        )
        browser = chromium.new_context(viewport={"width": 1440, "height": 900})
        browser.set_default_timeout(600_000)
        for subject in subjects:
            started = time.monotonic()
            warm(browser, subject)
            print(f"{subject.name}: warm after {time.monotonic() - started:.0f} s", file=sys.stderr)
        for _ in range(options.rounds):
            for subject in subjects:
                subject.seconds.append(load(browser, subject))
        for subject in subjects:
            weigh(browser, subject)
        empty, long = rerun_costs(*servers[0], options.rounds)

    tiny, smallest = (statistics.median(subject.seconds) for subject in subjects[:2])
    print(
        "| Page | Median (s) | Range (s) | Times the tiny page | Times the smallest fleet "
        "| Chart data (kB) | All data (kB) |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|")
    for subject in subjects:
        median = statistics.median(subject.seconds)
        against_smallest = f"{median / smallest:.2f}" if subject.tables else ""
        print(
            f"| {subject.name} | {median:.2f} | {min(subject.seconds):.2f} to {max(subject.seconds):.2f} "
            f"| {median / tiny:.2f} | {against_smallest} "
            f"| {subject.chart_bytes / 1000:.0f} | {subject.all_bytes / 1000:.0f} |"
        )
    print("\n| What | Server's CPU (ms) | With an empty chat (ms) | Times | Target |\n|---|--:|--:|--:|---|")
    print(
        f"| A rerun with {LONG_CONVERSATION} answers | {1000 * long:.0f} | {1000 * empty:.0f} "
        f"| {long / empty:.2f} | 1.5 times: {'met' if long <= 1.5 * empty else 'MISSED'} |"
    )


if __name__ == "__main__":
    main()
