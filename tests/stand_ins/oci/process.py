"""The stand-in in a process of its own, so that its work does not count against ocimon's."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path


class OciProcess:
    """`OciProcess("--size", 1000)` takes the options of `python -m tests.stand_ins.oci`."""

    def __init__(self, *options):
        self._command = [sys.executable, "-m", "tests.stand_ins.oci", "--piped", *map(str, options)]

    def __enter__(self):
        self._process = subprocess.Popen(
            self._command,
            cwd=Path(__file__).parents[3],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.environment = json.loads(self._process.stdout.readline())
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def fail(self, kind, **where):
        self._ask("fail", kind=kind, **where)

    def recover(self):
        self._ask("recover")

    def counts(self):
        return Counter(self._ask("counts"))

    def stop_clock(self, at):
        """From here on, the stand-in's time is `at`."""
        self._ask("stop_clock", at=at.isoformat())

    def _ask(self, order, **arguments):
        print(json.dumps([order, arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())
