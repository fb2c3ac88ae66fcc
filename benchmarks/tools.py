"""Time every tool through the chat and the command line, and every page, at two sizes of fleet.

    python -m benchmarks.tools [--sizes 500 5000] [--seed 7] [--only NAME ...]

The stand-in takes 150 ms over each request. Cold is a new layer for the chat, an empty cache folder for the
command line, and each page's first viewer on one server. Warm is the same again.
The chat and the pages run on a stopped clock. The chat is asked a third time after the next minute's refresh.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.metrics import START, verdict
from benchmarks.tenancy.bench import LATENCY, tenancy
from ocimon.chat.assistant import Assistant
from ocimon.core.times import MINUTE
from ocimon.tools.registry import TOOLS
from tests.browser.clock import SharedClock
from tests.browser.driving import running_server
from tests.stand_ins.oci import OciProcess
from tests.stand_ins.viewer import Viewer

QUESTIONS = {
    "get_metrics": "Top 10 by peak memory in the last 7 days",
    "get_history": "CPU history of prod in the last 24 hours",
    "list_instances": "How many instances by compartment?",
    "triage": "What needs attention?",
    "forecast_memory": "When does memory run out?",
    "rightsize": "What can shrink?",
    "what_changed": "What changed in the last 6 hours?",
    "time_above": "How long was CPU over 90% in the last 24 hours?",
    "list_alarms": "Which instances have no alarm?",
    "draft_alarm": "Alert me when CPU is over 95% for 10 minutes in staging",
    "handover": "Write the hand-over note",
    "timeline": "Show the post-mortem timeline",
    "investigate": "Why is web-00020 slow?",
    "failover": "Which groups survive losing a member?",
    "services": "Top 5 load balancers by latency",
}
"""Each asks for the tool of its name, but the last for `get_metrics`."""
SHAPES = {"timeline": "serviced", "investigate": "serviced", "services": "serviced"}
"""The other questions, and the pages, have a plain fleet."""
PAGES = ("", "triage", "heat_map", "capacity", "alarms", "instance?instance=web-00020", "status")
LOADING = ":shimmer["
ASK = (sys.executable, "-c", "from ocimon.cli import main; main()", "ask", "--json")


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def twice(work):
    return [timed(work), timed(work)]


def in_the_chat(name, bench):
    def ask():
        tools = [result.tool for result in assistant.ask(QUESTIONS[name]).results]
        assert tools == [name if name in TOOLS else "get_metrics"]

    bench.move_to(START)
    with bench.layer() as layer:
        assistant = Assistant(layer)
        seconds = twice(ask)
        bench.move_to(START + MINUTE)
        layer.refresh()
        return [*seconds, timed(ask)]


def on_the_command_line(name, environment):
    with TemporaryDirectory() as home:
        options = {"cwd": home, "env": os.environ | environment | {"HOME": home}, "capture_output": True}
        return twice(partial(subprocess.run, [*ASK, QUESTIONS[name]], check=True, **options))


def on_a_page(url):
    def view():
        with Viewer(url) as viewer:
            assert viewer.wait(lambda: not viewer.shows(LOADING), 600) and not viewer.elements("exception")

    return twice(view)


def on_the_pages(oci):
    with TemporaryDirectory() as home:
        clock = SharedClock(Path(home) / "now")
        oci.stop_clock(clock())
        with running_server(Path(home), environment=oci.environment, clock=clock) as server:
            for page in PAGES:
                yield f"Page /{page.partition('?')[0]}", on_a_page(f"{server.url}/{page}")


def measured(size, options):
    """This yields the name of each thing that was timed, with its seconds."""
    by_shape = defaultdict(list)
    for name in options.only:
        by_shape[SHAPES.get(name, "plain")].append(name)
    for shape, names in by_shape.items():
        asked = [name for name in names if name in QUESTIONS]
        with tenancy(shape, size, options.seed) as bench:
            for name in asked:
                yield f"`{name}`, chat", in_the_chat(name, bench)
        with OciProcess(
            "--shape", shape, "--size", size, "--seed", options.seed, "--latency", LATENCY
        ) as oci:
            for name in asked:
                yield f"`{name}`, command line", on_the_command_line(name, oci.environment)
            if "pages" in names:
                yield from on_the_pages(oci)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs=2, default=[500, 5000])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=[*QUESTIONS, "pages"], default=[*QUESTIONS, "pages"])
    options = parser.parse_args()
    small, large = options.sizes
    print("Seconds are cold / warm / a minute later.\n")
    print(f"| What | {small:,} | {large:,} | Growth | At most {large / small:g} times |")
    print("|---|--:|--:|--:|---|")
    baseline = dict(measured(small, options))
    for name, seconds in measured(large, options):
        growth = [after / before for before, after in zip(baseline[name], seconds, strict=True)]
        cells = (" / ".join(f"{figure:.3g}" for figure in pair) for pair in (baseline[name], seconds, growth))
        print(f"| {name} | {' | '.join(cells)} | {verdict(max(growth) <= large / small)} |", flush=True)


if __name__ == "__main__":
    main()
