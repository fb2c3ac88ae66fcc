"""Signed-in viewers of a large fleet, refreshing and asking, through two outages; then leaving and returning.

Each viewer is a real Streamlit session on a real server, driven over its WebSocket and signed in by header.
Half look at the whole fleet, and half at a tenth of it through a filter of their own. Each asks about once a
minute, and an answer's time runs from sending the question until the page that holds the answer has arrived.
"""

import argparse
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import parse_qs, urlencode

import numpy as np
import psutil

from tests.browser.driving import running_server
from tests.stand_ins.model import ModelStandIn, calls, fails
from tests.stand_ins.oci import OciProcess
from tests.stand_ins.viewer import Viewer

SIZE, ROUNDS = 1000, 5
FILTERS = [f"*-00{digit}??" for digit in range(10)] + [f"*-00?{digit}?" for digit in "02468"]
"""Each keeps 100 instances, five of them busy."""
OCI_BUDGET = 8
SESSION_KEPT = 3
"""Seconds that Streamlit keeps the session of a viewer who left. Its default, 120, only adds waiting."""

ANSWER = re.compile(r"^\d+ of ([\d,]+) instances")
EARLIER = re.compile(r"Show earlier questions \((\d+)\)")
ASKER = re.compile(rb"over 80\.(\d\d)1% CPU")
OCI_IS_DOWN = "OCI could not be read"


@dataclass
class Member:
    """One viewer, and all that they saw."""

    number: int
    server: str
    query: str = ""
    seconds: list[float] = field(default_factory=list)
    """For each answer from the model."""
    from_reader: int = 0
    faults: set[str] = field(default_factory=set)
    leaks: int = 0
    looks: int = 0
    blank_looks: int = 0
    saw_outage: bool = False
    recovered: bool = False

    @property
    def filter(self) -> str:
        return FILTERS[self.number // 2] if self.number % 2 else ""

    def arrive(self) -> Viewer:
        query = self.query or urlencode({"search": self.filter} if self.filter else {})
        return Viewer(f"{self.server}/?{query}", {"X-User": f"viewer-{self.number}@example.com"})

    def settle(self, viewer: Viewer) -> None:
        if not viewer.wait(lambda: has_charts(viewer)):
            self.faults.add("no charts")

    def look(self, viewer: Viewer) -> None:
        askers = {int(number) for number in ASKER.findall(viewer.received)}
        filters = {text for text in FILTERS if text.encode() in viewer.received}
        filters |= set(parse_qs(viewer.query).get("search", ()))
        self.leaks += bool(askers - {self.number} or filters - {self.filter})
        self.looks += 1
        self.blank_looks += not has_charts(viewer)
        errors = [alert.body for alert in viewer.elements("alert") if alert.format == alert.ERROR]
        self.saw_outage |= any(OCI_IS_DOWN in error for error in errors)
        self.faults |= {error[:80] for error in errors if OCI_IS_DOWN not in error}
        self.faults |= {"saving stopped" for alert in viewer.elements("alert") if "Saving has" in alert.body}
        self.faults |= {"an exception" for _ in viewer.elements("exception")}

    def watch(self, viewer: Viewer, seconds: float) -> None:
        viewer.wait(lambda: self.look(viewer), seconds)

    def ask(self, viewer: Viewer) -> bool:
        """Returns whether the model answered."""
        before, started = answered(viewer), time.monotonic()
        viewer.ask(f"Which instances are over 80.{self.number:02}1% CPU?")
        if not viewer.wait(lambda: self.look(viewer) or answered(viewer) > before):
            self.faults.add("no answer")
            return False
        self.query = viewer.query
        if answers(viewer)[-1] != (SIZE // 10 if self.filter else SIZE):
            self.faults.add("an answer about the wrong instances")
        if last_is_from_reader(viewer):
            self.from_reader += 1
            return False
        self.seconds.append(time.monotonic() - started)
        return True

    def work(self, until: float) -> None:
        pauses = random.Random(self.number)
        with self.arrive() as viewer:
            self.settle(viewer)
            pause = pauses.uniform(0, 60)
            while time.monotonic() + pause < until:
                self.watch(viewer, pause)
                self.ask(viewer)
                pause = pauses.uniform(30, 90)
            self.watch(viewer, until - time.monotonic())
            # Spread out like the others, so that the last question is not one burst.
            self.watch(viewer, self.number)
            current = viewer.wait(lambda: not viewer.shows(OCI_IS_DOWN))
            self.recovered = current and self.ask(viewer)

    def look_in(self) -> Viewer:
        viewer = self.arrive().__enter__()
        self.settle(viewer)
        self.look(viewer)
        if not answers(viewer):
            self.faults.add("a conversation was lost")
        return viewer


def has_charts(viewer: Viewer) -> bool:
    aged = any(caption.body.startswith("as of") for caption in viewer.elements("markdown"))
    # The chat's charts come after the page's own two.
    return aged and len(viewer.elements("vega_lite_chart")) >= 2 + min(2, len(answers(viewer)))


def answers(viewer: Viewer) -> list[int]:
    """How many instances each answer on the page covers."""
    found = (ANSWER.match(text.body) for text in viewer.elements("text"))
    return [int(match[1].replace(",", "")) for match in found if match]


def answered(viewer: Viewer) -> int:
    """The count includes the earlier answers that the page only offers."""
    offers = (EARLIER.match(button.label) for button in viewer.elements("button"))
    return len(answers(viewer)) + sum(int(match[1]) for match in offers if match)


def last_is_from_reader(viewer: Viewer) -> bool:
    captions = "\n".join(caption.body for caption in viewer.elements("markdown"))
    return "Answered by the built-in reader" in captions.rpartition("Data as of")[2]


def alone(url: str, questions: int) -> list[float]:
    """The baseline: each kind of viewer in turn, in conversations as long as the others' get."""
    members = [Member(0, url), Member(1, url)]
    for member in members:
        with member.arrive() as viewer:
            member.settle(viewer)
            for _ in range(questions):
                member.watch(viewer, 0.5)
                member.ask(viewer)
        assert not member.faults, member.faults
    return [seconds for member in members for seconds in member.seconds]


def cut_off(oci: OciProcess, model: ModelStandIn, duration: float) -> float:
    """OCI, then the model, each for a fifth of the run. In a run under 190 s no refresh may notice."""
    length, working = max(duration / 5, min(85, duration / 2.2)), model.default
    pause = (duration - 2 * length) / 3
    time.sleep(pause)
    oci.fail("drop")
    time.sleep(length)
    oci.recover()
    time.sleep(pause)
    model.default = fails(503)
    time.sleep(length)
    model.default = working
    return length


def leave_and_return(members: list[Member], pool: ThreadPoolExecutor, server: psutil.Process) -> float:
    """The server's memory in MB, with all of them back."""
    time.sleep(SESSION_KEPT + 1)
    viewers = list(pool.map(Member.look_in, members))
    megabytes = server.memory_info().rss / 2**20
    list(pool.map(Viewer.__exit__, viewers))
    return megabytes


def row(what: str, measured: str, target: str, met: bool) -> None:
    print(f"| {what} | {measured} | {target} | {'met' if met else 'MISSED'} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", type=float, default=600, help="seconds of refreshing and asking")
    parser.add_argument("--model-seconds", type=float, default=1, help="how long the scripted model takes")
    parser.add_argument("--viewers", type=int, default=30, choices=range(1, 31), metavar="1-30")
    options = parser.parse_args()

    def reply(request):
        threshold = float(re.search(r"80\.\d+", request.question)[0])
        return calls("get_metrics", metric_type="cpu", filter="gt", threshold=threshold).but(
            delay=options.model_seconds
        )

    settings = {
        "OCIMON_USER_HEADER": "X-User",
        "OCIMON_ALLOW": "@example.com",
        "OCIMON_PROVIDER": "compatible",
    }
    settings["STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL"] = str(SESSION_KEPT)
    with (
        TemporaryDirectory() as folder,
        OciProcess("--size", SIZE) as oci,
        ModelStandIn(default=reply) as model,
        running_server(Path(folder), environment=oci.environment | model.environment | settings) as server,
        ThreadPoolExecutor(options.viewers) as pool,
    ):
        alone(server.url, 1)
        one = np.percentile(alone(server.url, max(3, round(options.duration / 60))), 95)
        members = [Member(number, server.url) for number in range(options.viewers)]
        before, started = oci.counts(), time.monotonic()
        working = [pool.submit(member.work, started + options.duration) for member in members]
        outage = cut_off(oci, model, options.duration)
        faults = {repr(error) for future in working if (error := future.exception())}
        asked, elapsed = oci.counts() - before, time.monotonic() - started
        memory = [leave_and_return(members, pool, psutil.Process(server.process.pid)) for _ in range(ROUNDS)]
        faults |= {"a traceback in the log" for _ in re.findall("Traceback", server.log.read_text())}

    print(
        f"{options.viewers} viewers of {SIZE:,} instances for {options.duration:g} s; "
        f"the model takes {options.model_seconds:g} s.\n"
    )
    print("| What | Measured | Target | |\n|---|---|---|---|")
    report(members, faults, one, asked, elapsed, outage, memory)


def report(members, faults, one, asked, elapsed, outage, memory) -> None:
    def total(name: str) -> int:
        return sum(getattr(member, name) for member in members)

    faults = faults.union(*(member.faults for member in members))
    row("Errors", "; ".join(sorted(faults)) or "none", "none", not faults)
    leaks = f"{total('leaks')} in {total('looks'):,} screens"
    row("Another's conversation or filter seen", leaks, "never", not total("leaks"))

    seconds = [seconds for member in members for seconds in member.seconds]
    many = np.percentile(seconds, 95)
    times = f"{many / one:.1f} times: {many:.2f} s over {len(seconds)} answers, against {one:.2f} s"
    row("p95 answer, against one viewer's", times, "2 times", many <= 2 * one)

    rate = asked["requests"] / elapsed
    requests = f"{rate:.2f} a second, {asked['throttled']} throttled"
    row("OCI requests", requests, f"{OCI_BUDGET} a second", rate <= OCI_BUDGET and not asked["throttled"])

    sizes = ", ".join(f"{megabytes:.0f}" for megabytes in memory)
    row(
        "Memory at each return",
        f"{sizes} MB",
        "the last within 5% of the first",
        memory[-1] <= 1.05 * memory[0],
    )

    seen = f"{total('saw_outage')} viewers told; {total('blank_looks')} screens without charts or their age"
    row(
        f"OCI cut off for {outage:.0f} s",
        seen,
        "charts stay",
        total("saw_outage") == len(members) and not total("blank_looks"),
    )
    fallback = f"{total('from_reader')} answers from the built-in reader"
    row(
        f"Model cut off for {outage:.0f} s",
        fallback,
        "answers go on",
        total("from_reader") > 0 and "no answer" not in faults,
    )
    row(
        "Recovered unaided",
        f"{total('recovered')} of {len(members)} viewers",
        "all",
        total("recovered") == len(members),
    )


if __name__ == "__main__":
    main()
