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
