"""Run `investigate` over a trace with and without planted incidents, and count its requests on a fleet."""

import argparse
import time
from collections import Counter
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trace import CREDIT, DATA, load, print_table
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.protocol import MetricReply
from ocimon.tools.registry import run
from tests.stand_ins.oci import OciStandIn, Vm, autonomous, balancer, synthetic
from tests.stand_ins.source import MemorySource, instance
from tests.tools.stories import NOW, signal, since

# Each changes a metric, given its values and the minutes since the incident began.
INCIDENTS = {
    "CPU at 98%": ("cpu", lambda values, minutes: values * 0 + 98),
    "CPU up 40 points": ("cpu", lambda values, minutes: values + 40),
    "CPU up 50 points over 20 min": (
        "cpu",
        lambda values, minutes: values + 50 * np.minimum(minutes / 20, 1),
    ),
    "Memory up 35 points": ("memory", lambda values, minutes: values + 35),
    "Agent silent": ("cpu", lambda values, minutes: values * np.nan),
}
SCOPES = {"one machine": 1, "20 machines": 20, "100 machines": 100, "all machines": None}
HEADROOM = 55
"""An incident is planted only on a machine that reports, and is below this level when it begins."""


class Replay(MemorySource):
    """The trace's machines, all in one compartment, as OCI would serve a point every five minutes."""

    identity = None

    def __init__(self, frames, now):
        super().__init__(lambda: now)
        machines = [instance(name) for name in frames["cpu"].columns]
        self.listed = {one.id: one for one in machines}
        self.frames = {
            key: frame.loc[now - 12 * DAY : now].set_axis(list(self.listed), axis=1)
            for key, frame in frames.items()
        }

    def read(self, request):
        window, step = request.window, request.step
        stamps = pd.date_range(window.start + step, window.end, freq=step)
        frame = self.frames.get(request.metric.id, pd.DataFrame(index=stamps[:0]))
        frame = frame.loc[window.start + MINUTE : window.end, [i for i in frame if request.selects(i)]]
        if step > FIVE_MINUTES or request.aggregate != "mean":
            frame = frame.groupby(frame.index.ceil(step)).agg(request.aggregate.replace("rate", "mean"))
        return MetricReply(frame.reindex(stamps).T.dropna(how="all").astype(float))


def investigated(frames, now, names):
    """The scope is a tag, so that only a lone machine counts as named."""
    source = Replay(frames, now)
    source.listed = {
        i: replace(one, tags={"asked": "yes"} if one.name in names else {})
        for i, one in source.listed.items()
    }
    scope = {"instances": names} if len(names) == 1 else {"tag": "asked"}
    return run("investigate", scope, MetricsLayer(source, source.clock))


def planted(frames, now, names, incident, random):
    """This gives the frames with the incident on one or three machines, those machines, and its start."""
    metric, change = INCIDENTS[incident]
    began = now - int(random.integers(3 if "over" not in incident else 6, 31)) * FIVE_MINUTES
    before = frames[metric].loc[began - HOUR : now, names]
    able = before.columns[before.notna().all() & (before.loc[:began].tail(3).max() < HEADROOM)]
    hit = random.permutation(able.tolist())[: random.choice([1, 3])].tolist()
    frame = frames[metric].loc[now - 12 * DAY : now].copy()
    after = frame.loc[began + FIVE_MINUTES :, hit]
    # A point is the mean of the five minutes that end at its stamp.
    minutes = np.asarray((after.index - began) / MINUTE - 2.5)[:, None]
    frame.loc[after.index, hit] = change(after, minutes).clip(upper=100)
    return frames | {metric: frame}, set(hit), began


def is_right(result, metric, hit, began):
    if not result.rows or (first := result.rows[0])["metric_type"] != metric or first["name"] not in hit:
        return False
    named = {row["name"] for row in result.rows if row["metric_type"] == metric}
    return named == hit and abs(datetime.fromisoformat(first["began"]) - began) <= FIVE_MINUTES


def replay(trace, trials, seed=0, sizes=SCOPES):
    """Each scope and incident counts its trials, those that were right, and the calm ones with a suspect."""
    random, frames, counts = (
        np.random.default_rng(seed),
        {"cpu": trace.cpu, "memory": trace.memory},
        Counter(),
    )
    for trial in range(trials):
        now = trace.cpu.index[random.integers(9 * DAY // FIVE_MINUTES, len(trace.cpu))].to_pydatetime()
        reporting = trace.cpu.columns[trace.cpu.loc[now - HOUR : now].notna().all()].tolist()
        incident = list(INCIDENTS)[trial % len(INCIDENTS)]
        for scope, size in sizes.items() if reporting else ():
            names = random.permutation(reporting)[:size].tolist() if size else trace.cpu.columns.tolist()
            calm = investigated(frames, now, names)
            counts.update({(scope, "calm"): 1, (scope, "suspected"): bool(calm.rows)})
            changed, hit, began = planted(frames, now, names, incident, random)
            if hit:
                result = investigated(changed, now, names)
                right = is_right(result, INCIDENTS[incident][0], hit, began)
                for key in (scope, incident):
                    counts.update({(key, "planted"): 1, (key, "right"): right})
                told = {row["name"] for row in result.rows} | {fact.about for fact in result.facts}
                counts[scope, "mentioned"] += hit <= told
    return counts


def share(counts, key, part, whole):
    return (
        f"{counts[key, part] / max(1, counts[key, whole]):.0%} ({counts[key, part]} of {counts[key, whole]})"
    )


def checkout(began_ago):
    """Five machines, a balancer and a database, of which one machine saturates."""

    def machine(number):
        cpu = signal(25, since(began_ago, 99)) if number == 2 else 25.0
        return Vm(f"checkout-api-{number:02}", cpu=cpu, compartment="checkout", address=f"10.9.0.{number}")

    backends = tuple(f"10.9.0.{number}" for number in range(1, 6))
    latency, unhealthy = signal(180, since(began_ago, 900)), signal(0, since(began_ago, 1))
    services = [
        balancer(
            "checkout-lb", latency=latency, unhealthy=unhealthy, compartment="checkout", backends=backends
        ),
        autonomous("orders-db", compartment="checkout"),
    ]
    return [machine(number) for number in range(1, 6)], services


def cost(size, scope, began_ago):
    """This is what the first lines and the whole answer take, in a process that has only listed the fleet."""
    machines, services = checkout(began_ago)
    for number in range(size // 50):
        services += [balancer(f"lb-{number}", compartment="staging"), autonomous(f"db-{number}")]
    with OciStandIn(
        synthetic(size - len(machines)) + machines, services=services, clock=lambda: NOW, rate_limit=None
    ) as oci:
        layer = MetricsLayer(oci.source(), lambda: NOW)
        layer.snapshot().with_services()
        listed, began, found = len(oci.calls), time.perf_counter(), []
        for tool in ("first_lines", "investigate"):
            result = run(tool, scope, layer)
            found += [len(oci.calls) - listed, f"{time.perf_counter() - began:.1f} s"]
        return listed, *found, result.rows[0]["name"] if result.rows else "nothing"


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "bitbrains-august")
    parser.add_argument("--trials", type=int, default=100)
    options = parser.parse_args()
    counts = replay(load(options.folder), options.trials)
    parts = (("right", "planted"), ("mentioned", "planted"), ("suspected", "calm"))
    print_table(
        (
            "Scope",
            "Right machines, metric and onset",
            "Machines mentioned",
            "Unplanted, with a suspect named",
        ),
        *((scope, *(share(counts, scope, *part) for part in parts)) for scope in SCOPES),
    )
    print_table(
        ("Incident", "Right"), *((name, share(counts, name, "right", "planted")) for name in INCIDENTS)
    )
    cases = [
        (size, name, scope, ago)
        for size in (10, 5000)
        for name, scope, ago in [
            ("checkout, 20 min old", {"compartment": "checkout"}, 20 * MINUTE),
            ("checkout, 20 h old", {"compartment": "checkout"}, 20 * HOUR),
            ("checkout, no change in 3 days", {"compartment": "checkout"}, 20 * DAY),
            ("a fifth of the fleet, calm", {"compartment": "staging"}, 20 * MINUTE),
            ("the whole fleet, 20 min old", {}, 20 * MINUTE),
        ]
    ]
    header = (
        "Fleet",
        "Scope",
        "Requests to start",
        "First lines: requests",
        "time",
        "All: requests",
        "time",
        "Found",
    )
    print_table(header, *((size, name, *cost(size, scope, ago)) for size, name, scope, ago in cases))
    print(CREDIT)


if __name__ == "__main__":
    main()
