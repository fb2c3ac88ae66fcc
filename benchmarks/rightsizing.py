"""Advise from days 8 to 21 of a trace, and judge the advice on days 22 to 28."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trace import CREDIT, DATA, hourly, load, print_table
from ocimon.analysis import sizing
from ocimon.analysis.prices import LIST_PRICES

PRICE = LIST_PRICES.of("VM.Standard.E4.Flex")
OTHER_SPLITS = ((1, 7, 14), (1, 14, 21), (4, 17, 24), (1, 21, 28))
"""The first and last day advised from, and the last day judged."""


def present(trace):
    sizes = {vm: (instance.ocpus, instance.memory_gb) for vm, instance in trace.instances.items()}
    return pd.DataFrame.from_dict(sizes, orient="index", columns=["ocpus", "memory_gb"])


def advice(trace, first=8, last=21):
    """A machine that gets no advice keeps its size."""
    cpu, memory = (trace.days(frame, first, last) for frame in (trace.cpu, trace.memory))
    newest = (frame[frame.index > frame.index[-1] - sizing.NEWEST] for frame in (cpu, memory))
    past = sizing.Past(hourly(cpu, "max"), hourly(memory, "max"), hourly(cpu, "mean"), *newest)
    demands = sizing.demands(trace.instances.values(), past)
    sizes = present(trace)
    for vm, demand in demands.items():
        if demand.hours >= sizing.LEAST_HOURS:
            advised = sizing.advise(trace.instances[vm], demand)
            sizes.loc[vm] = advised.ocpus, advised.memory_gb
    return sizes.astype(int)


def peers(trace):
    """Their published rules, applied to the trace."""
    cpu, memory, now = trace.days(trace.cpu, 8, 21), trace.days(trace.memory, 8, 21), present(trace)

    def sized(cpu_percent, memory_percent):
        wanted = pd.DataFrame({"ocpus": cpu_percent, "memory_gb": memory_percent}, now.index) / 100 * now
        return np.ceil(wanted).clip(lower=1).fillna(now)

    quiet = (cpu.mean() < 10) & (memory.max() < 10)
    return {
        "KRR's rule: CPU at p95, memory at peak + 15%": sized(cpu.quantile(0.95), memory.max() * 1.15),
        "Cloud Advisor's standard rule, less its network test": sized((cpu.mean() * 5).where(quiet), 100),
    }


def score(trace, sizes, first=8, last=21, judged_to=28, coverage=0.9):
    """The share of the bill saved, how many machines were hurt, and how many were shrunk."""
    cpu, memory = (trace.days(frame, last + 1, judged_to) for frame in (trace.cpu, trace.memory))
    scored = (trace.days(trace.cpu, first, last).notna().mean() > coverage) & (cpu.notna().mean() > coverage)
    now = present(trace)[scored]
    new = np.minimum(sizes[scored], now)
    cpu, memory = cpu[now.index], memory[now.index]
    shrunk = (new < now).any(axis=1)
    starved = (cpu / 100 * now.ocpus > new.ocpus).sum() / cpu.count() > 0.01
    hurt = shrunk & (starved | (memory.max() / 100 * now.memory_gb > new.memory_gb))
    saved = 1 - PRICE.monthly(*new.sum()) / PRICE.monthly(*now.sum())
    return saved, int(hurt.sum()), int(shrunk.sum())


def shown(saved, hurt, shrunk):
    return f"{saved:.1%}", f"{hurt / max(1, shrunk):.1%} ({hurt} of {shrunk})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "bitbrains-august")
    parser.add_argument("--json", action="store_true", help="print each machine's size instead of the score")
    options = parser.parse_args()
    trace = load(options.folder)
    if options.json:
        print(json.dumps(advice(trace).to_dict("index")))
        return
    if trace.cpu.index[-1] < trace.day(28):
        raise SystemExit("Scoring takes 28 days of usage. With --json, 21 are enough.")
    rules = {"ocimon": advice(trace), **peers(trace)}
    print_table(
        ("Rule", "Saved", "Hurt, of those shrunk"),
        *((name, *shown(*score(trace, sizes))) for name, sizes in rules.items()),
    )
    # An outage of a day, as July's trace has, leaves few machines with 90% of their points.
    print_table(
        ("ocimon on other days (machines with 80% of their points)", "Saved", "Hurt, of those shrunk"),
        *(
            (
                f"{first}-{last}, judged on {last + 1}-{end}",
                *shown(*score(trace, advice(trace, first, last), first, last, end, 0.8)),
            )
            for first, last, end in OTHER_SPLITS
        ),
    )
    print(CREDIT)


if __name__ == "__main__":
    main()
