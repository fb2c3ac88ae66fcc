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
}
PAGES = ("", "triage", "heat_map", "capacity", "alarms", "instance?instance=web-00020", "status")
LOADING = ":shimmer["
ASK = (sys.executable, "-c", "from ocimon.cli import main; main()", "ask", "--json")


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def twice(work):
    return [timed(work), timed(work)]


def in_the_chat(tool, bench):
    def ask():
        assert [result.tool for result in assistant.ask(QUESTIONS[tool]).results] == [tool]

    bench.move_to(START)
    with bench.layer() as layer:
        assistant = Assistant(layer)
        seconds = twice(ask)
        bench.move_to(START + MINUTE)
        layer.refresh()
        return [*seconds, timed(ask)]


def on_the_command_line(tool, environment):
    with TemporaryDirectory() as home:
        options = {"cwd": home, "env": os.environ | environment | {"HOME": home}, "capture_output": True}
        return twice(partial(subprocess.run, [*ASK, QUESTIONS[tool]], check=True, **options))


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
    tools = [tool for tool in TOOLS if tool in options.only]
    with tenancy("plain", size, options.seed) as bench:
        for tool in tools:
            yield f"`{tool}`, chat", in_the_chat(tool, bench)
    shape = ("--shape", "plain", "--size", size, "--seed", options.seed)
    with OciProcess(*shape, "--latency", LATENCY) as oci:
        for tool in tools:
            yield f"`{tool}`, command line", on_the_command_line(tool, oci.environment)
        if "pages" in options.only:
            yield from on_the_pages(oci)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs=2, default=[500, 5000])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--only", nargs="+", choices=[*TOOLS, "pages"], default=[*TOOLS, "pages"])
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
