"""Replay triage over a week of a trace, with and without planted incidents; then time it on large fleets."""

import argparse
import statistics
import time
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

from benchmarks.trace import CREDIT, DATA, hourly, load, print_table, usage_at, within
from ocimon.analysis import triage
from ocimon.analysis.findings import by_subject
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, settled
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.registry import run

# What it does to CPU and to memory, given the hours since it began, and for how many hours it may go unseen.
INCIDENTS = {
    "CPU at 98% for 30 min": (lambda cpu, hours: cpu * 0 + 98, None, 0.5),
    "CPU at 98% for 2 days": (lambda cpu, hours: cpu * 0 + 98, None, 48),
    "CPU up 40 points for 1 h": (lambda cpu, hours: cpu + 40, None, 1),
    "Memory up 35 points 1 h ago": (None, lambda memory, hours: memory + 35, 1),
    "Memory up 35 points 23 h ago": (None, lambda memory, hours: memory + 35, 23),
    "Memory gains 5 points an hour for 8 h": (None, lambda memory, hours: memory + 5 * hours, 8),
    "Memory gains 1 point an hour for 48 h": (None, lambda memory, hours: memory + hours, 48),
    "Agent silent for 15 min": (lambda cpu, hours: cpu * np.nan, lambda memory, hours: memory * np.nan, 0.25),
}
PLANTED = 3
"""Of each incident at each moment, on machines drawn at random from those that report."""
ERRATIC = 30
"""On a machine whose hourly means span this many points in a week, an incident can be an ordinary day."""


def listed(trace, now):
    """Each listed machine's findings, by the product's rules. Every machine counts as running."""
    cpu, memory = (frame.loc[now - MEMORY_HISTORY - 2 * HOUR : now] for frame in (trace.cpu, trace.memory))
    peaks = within(hourly(cpu, "max"), settled(now, CPU_HISTORY), HOUR)
    cpu_usage = usage_at(cpu, hourly(cpu, "mean"), now, CPU_HISTORY)
    memory_usage = usage_at(memory, hourly(memory, "mean"), now, MEMORY_HISTORY)
    quiet = cpu.columns[cpu.tail(3).isna().all()]
    findings = triage.in_usage(trace.instances, cpu_usage, peaks, memory_usage)
    ranked = by_subject([*findings, *triage.silent(cpu_usage.only(quiet), {})])
    return {each[0].id: each for each in ranked}


def with_incidents(trace, now, random):
    """The machines with an incident, as a trace of their own, and which has which."""
    hours = [hourly(frame.loc[now - 7 * DAY : now], "mean") for frame in (trace.cpu, trace.memory)]
    erratic = np.maximum(*(frame.max() - frame.min() for frame in hours)) >= ERRATIC
    reporting = trace.cpu.loc[now - 52 * HOUR : now].notna().mean() > 0.95
    planted = {}
    for sort, among in (("steady", reporting & ~erratic), ("erratic", reporting & erratic)):
        machines = random.permutation(among.index[among].tolist()).tolist()
        planted |= {vm: (name, sort) for vm, name in zip(machines, list(INCIDENTS) * PLANTED, strict=False)}
    frames = trace.cpu[list(planted)].copy(), trace.memory[list(planted)].copy()
    for vm, (name, _) in planted.items():
        *changes, lasted = INCIDENTS[name]
        hours = pd.Series((trace.cpu.index - now) / HOUR + lasted, trace.cpu.index)
        for frame, change in zip(frames, changes, strict=True):
            if change:
                frame[vm] = frame[vm].where(hours <= 0, change(frame[vm], hours).clip(upper=100))
    return replace(trace, cpu=frames[0], memory=frames[1]), planted


def replay(trace, first_day, every=205 * MINUTE, seed=0):
    """Rows at each moment, rows by a plain threshold, leading kinds, and incidents planted and found."""
    random = np.random.default_rng(seed)
    rows, plain, kinds, tried, found = [], [], Counter(), Counter(), Counter()
    for now in pd.date_range(trace.day(first_day), trace.day(first_day + 7), freq=every, inclusive="left"):
        ranked = listed(trace, now)
        # The trace does not say which machines were deleted, but those never report again.
        deleted = trace.cpu.loc[now:, list(ranked)].isna().all().sum()
        rows.append((len(ranked) - deleted, len(ranked)))
        kinds.update(findings[0].kind for findings in ranked.values())
        plain.append(int(((trace.cpu.loc[now] > 80) | (trace.memory.loc[now] > 80)).sum()))
        troubled, planted = with_incidents(trace, now, random)
        seen = listed(troubled, now) if planted else {}
        tried.update(planted.values())
        found.update(name for vm, name in planted.items() if vm in seen)
    return rows, plain, kinds, tried, found


def timed(size):
    """Seconds, requests and points: from a cold start, a minute later, and across the next hour's reload."""
    from ocimon.sources.oci.settings import OciSettings
    from ocimon.sources.oci.source import OciSource
    from tests.stand_ins.oci import OciProcess

    clock = mock.Mock(return_value=datetime.now(UTC).replace(minute=41, second=0, microsecond=0))
    with OciProcess("--size", size) as oci:
        source = OciSource(OciSettings(_env_file=None, **oci.environment), clock)
        with MetricsLayer(source, clock) as layer:

            def measure(minutes):
                clock.return_value += minutes * MINUTE
                oci.stop_clock(clock())
                layer.refresh()
                before, started = oci.counts(), time.perf_counter()
                run("triage", {}, layer)
                seconds, used = time.perf_counter() - started, oci.counts() - before
                return seconds, used["requests"], used["points"]

            cold = measure(0)
            warm = [measure(1) for _ in range(5)]
            return {
                "Cold start": cold,
                "Warm, mean of 5 minutes": tuple(map(statistics.mean, zip(*warm, strict=True))),
                "First of the next hour": measure(20),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "bitbrains-august")
    parser.add_argument("--only", choices=["replay", "timing"])
    options = parser.parse_args()
    if options.only != "timing":
        trace = load(options.folder)
        weeks = {f"Days {first}-{first + 6}": replay(trace, first) for first in (8, 15, 22)}
        print_table(
            (
                f"Rows for {len(trace.instances)} machines",
                "Median",
                "Median if deleted machines count as silent",
                "Most",
                "Mean by kind",
                "Median now over 80%",
            ),
            *(
                (
                    name,
                    *np.median(rows, axis=0),
                    np.max(rows),
                    ", ".join(f"{kind} {count / len(rows):.1f}" for kind, count in kinds.most_common()),
                    statistics.median(plain),
                )
                for name, (rows, plain, kinds, _, _) in weeks.items()
            ),
        )
        tried, found = (sum((week[part] for week in weeks.values()), Counter()) for part in (3, 4))
        print_table(
            ("Planted incidents found", "On steady machines", "On erratic machines"),
            *(
                (name, *(f"{found[name, sort]} of {tried[name, sort]}" for sort in ("steady", "erratic")))
                for name in INCIDENTS
            ),
        )
        print(CREDIT, end="\n\n")
    if options.only != "replay":
        small, large = timed(500), timed(5000)
        print_table(
            ("Triage on a stand-in", "500 instances", "5,000 instances", "Time at 5,000 / at 500"),
            *(
                (
                    name,
                    *(
                        "{:.2f} s, {:,.0f} requests, {:,.0f} points".format(*size[name])
                        for size in (small, large)
                    ),
                    f"{large[name][0] / small[name][0]:.1f}",
                )
                for name in small
            ),
        )


if __name__ == "__main__":
    main()
