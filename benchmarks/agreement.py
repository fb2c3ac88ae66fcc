"""Ask whether the chart's detector and `investigate` agree with what triage lists, over a trace."""

import argparse
from collections import Counter
from pathlib import Path

import pandas as pd

from benchmarks.incidents import investigated, share
from benchmarks.trace import CREDIT, DATA, load, print_table
from benchmarks.triage import listed
from ocimon.analysis.anomalies import anomalies
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, floor

KINDS = ("anomaly", "step", "saturated")
NORMAL = "is normal for this time of day"


def calls_normal(result, metric):
    """A verdict that names no metric is about the symptom."""
    is_symptom = bool(result.rows) and result.rows[0]["metric_type"] == metric.key
    verdicts = [fact.text.lower() for fact in result.facts if NORMAL in fact.text]
    return any(is_symptom if text.startswith("that level") else metric.key in text for text in verdicts)


def replay(trace, every=7 * HOUR):
    """Each kind counts its findings of the last day, once each, and what the others say when one is new."""
    frames, counts, seen = {"cpu": trace.cpu, "memory": trace.memory}, Counter(), set()
    for now in pd.date_range(trace.day(9), trace.cpu.index[-1], freq=every):
        for found in (one for findings in listed(trace, now).values() for one in findings):
            if found.kind not in KINDS or not found.since or found.since < now - DAY:
                continue
            key = (found.id, found.metric, floor(found.since, 3 * HOUR))
            if key in seen:
                continue
            seen.add(key)
            marks = anomalies(frames[found.metric.key].loc[:now, found.id], FIVE_MINUTES)
            own = {name: frame[[found.id]] for name, frame in frames.items()}
            result = investigated(own, now.to_pydatetime(), [found.id])
            counts[found.kind, "listed"] += 1
            counts[found.kind, "shaded"] += any(mark.end > found.since - HOUR for mark in marks)
            counts[found.kind, "normal"] += calls_normal(result, found.metric)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "bitbrains-august")
    counts = replay(load(parser.parse_args().folder))
    print_table(
        ("Triage lists", "The detector alone shades it", "Investigate calls it normal"),
        *((kind, *(share(counts, kind, part, "listed") for part in ("shaded", "normal"))) for kind in KINDS),
    )
    print(CREDIT)


if __name__ == "__main__":
    main()
