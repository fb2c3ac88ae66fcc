"""Starting the dashboard as a user would."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PATIENCE = 60_000
"""Milliseconds. Generous, so that a loaded machine makes tests slow and not flaky."""

SERVE = (sys.executable, "-c", "from ocimon.cli import main; main()", "serve")


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen
    log: Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_server(folder, *arguments, environment=None, port=None, command=None):
    """`folder` is its home and working folder. `command` replaces `ocimon serve` and must name `port`."""
    port = port or free_port()
    log = folder / f"server-{port}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command or [*SERVE, "--port", str(port), *arguments],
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


def settled(page):
    """Waits until the page has drawn, and nothing on it is still loading."""
    page.wait_for_function(
        """() => document.querySelector('[data-test-script-state=notRunning] .st-key-chat textarea')
            && !document.querySelector('[data-testid=stSkeleton], .stMarkdownShimmer')"""
    )
    assert not page.get_by_test_id("stException").count()


def ask(page, question):
    """Returns the place where its answer will be."""
    box = page.get_by_test_id("stChatInputTextArea")
    box.fill(question)
    box.press("Enter")
    return page.locator(".st-key-messages")


def choose(page, label, option):
    page.get_by_role("combobox", name=label).click()
    page.get_by_role("option", name=option, exact=True).click()


def column(place, number=0):
    """The cells in one column of the tables in `place`, as a screen reader gets them."""
    return place.locator(f'[data-testid^="glide-cell-{number}-"]')
