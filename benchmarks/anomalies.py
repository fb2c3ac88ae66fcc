"""Find anomalies in folders of `timestamp,value` CSVs, and score them by NAB's standard profile.

With no folder, choose the margin on each NAB folder and score it on the other; then measure the shading.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import trace
from benchmarks.trace import DATA, hourly, load, print_table
from ocimon.analysis.anomalies import MARGIN, anomalies, beginnings, unusual
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import DAY, FIVE_MINUTES

CREDIT = "The default series are from the Numenta Anomaly Benchmark (MIT), labelled by its authors."
MARGINS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)
AS_GOOD = 1
QUIET = 10
"""A quiet machine's hourly means span fewer points than this, over the whole trace."""
BURSTY = 30
"""A bursty machine's 99th percentile is this many points above its median."""


def read(path):
    try:
        rows = pd.read_csv(path, skipinitialspace=True).rename(columns=lambda name: name.strip().lower())
        times = pd.to_datetime(rows["timestamp"], utc=True, format="ISO8601")
        if len(times) and times.iloc[0] > times.iloc[-1]:
            raise SystemExit(f"{path} must have its oldest row first.")
        # A clock that was set back must not reorder the rows.
        return pd.Series(rows["value"].to_numpy(float), pd.DatetimeIndex(times.cummax().ffill().bfill()))
    except (KeyError, ValueError) as error:
        raise SystemExit(f"{path} must have the columns timestamp (ISO 8601) and value: {error}") from None


def read_all(folder):
    series = {path.stem: read(path) for path in sorted(folder.glob("*.csv"))}
    if not series:
        raise SystemExit(f"There is no CSV file in {folder}.")
    return series


def alerts(series, margin=MARGIN):
    return np.flatnonzero(beginnings(unusual(series, margin=margin))).tolist()


def three_sigma(series):
    """The obvious detector, given the same merging of neighbouring alerts."""
    past = series.rolling("7D", closed="left")
    return np.flatnonzero(beginnings((series - past.mean()).abs() > 3 * past.std())).tolist()


def new_extreme(series):
    """The simplest detector alerts on a value beyond all before it, given the same merging."""
    past = series.shift().expanding()
    return np.flatnonzero(beginnings((series > past.max()) | (series < past.min()))).tolist()


def score(found, labels, lengths):
    """The score, the windows caught and the false alerts."""

    def worth(position):
        return -1 if position > 3 else 2 / (1 + np.exp(5 * position)) - 1

    total = caught = false = 0
    for name, length in lengths.items():
        windows = labels[name]["windows"]
        rows = [row for row in found[name] if row >= min(int(0.15 * length), 750)]
        for first, last in windows:
            inside = [row for row in rows if first <= row <= last]
            caught += bool(inside)
            total += worth(-(last - min(inside) + 1) / (last - first + 1)) / worth(-1) if inside else -1
        for row in rows:
            if not any(first <= row <= last for first, last in windows):
                false += 1
                first, last = max((w for w in windows if w[1] < row), default=(None, None))
                total += 0.11 * (-1 if last is None else worth((row - last) / max(1, last - first)))
    count = sum(len(labels[name]["windows"]) for name in lengths)
    return 100 * (total + count) / (2 * max(1, count)), f"{caught} of {count}", false


class Labelled:
    """A folder of series, with the windows of their incidents."""

    def __init__(self, folder):
        self.name, self.series, path = folder.name, read_all(folder), folder / "labels.json"
        self.labels = json.loads(path.read_text()) if path.exists() else {}
        if unlabelled := sorted(self.series.keys() - self.labels.keys()):
            raise SystemExit(f"{path} has no windows for {', '.join(unlabelled)}. --json needs no labels.")

    def score(self, detector, *settings):
        return self._score({name: detector(values, *settings) for name, values in self.series.items()})

    def anchors(self):
        scores = {
            "A new extreme": self.score(new_extreme),
            "Three sigma of the last week": self.score(three_sigma),
        }
        if all("htm_alerts" in self.labels[name] for name in self.series):
            published = {name: self.labels[name]["htm_alerts"] for name in self.series}
            scores["Numenta HTM, from its published alerts"] = self._score(published)
        return scores

    def _score(self, found):
        return score(found, self.labels, {name: len(values) for name, values in self.series.items()})


def best_margin(scores):
    """Of the margins that score about as well as the best, the widest shades least."""
    return max(
        margin for margin, total in zip(MARGINS, scores, strict=True) if total >= max(scores) - AS_GOOD
    )


def print_scores(folder, scores):
    print_table(
        (f"On {folder.name}", "NAB standard score", "Incidents caught", "False alerts"),
        *((name, f"{total:.1f}", *counts) for name, (total, *counts) in (scores | folder.anchors()).items()),
    )


def both_ways(first, second):
    grid = {one: [one.score(alerts, margin)[0] for margin in MARGINS] for one in (first, second)}
    print_table(("Margin", *MARGINS), *((one.name, *np.round(scores, 1)) for one, scores in grid.items()))
    for chosen_on, scored_on in ((first, second), (second, first)):
        margin = best_margin(grid[chosen_on])
        name = f"ocimon, with the margin of {margin} chosen on {chosen_on.name}"
        print_scores(scored_on, {name: scored_on.score(alerts, margin)})


def shading(machines, find=anomalies):
    """Each metric and sort of machine gets its share of time shaded, and its marks a week, from day 8 on."""
    start = machines.day(8)
    for metric, frame in ((CPU, machines.cpu), (MEMORY, machines.memory)):
        frame = frame.loc[:, frame.notna().mean() > 0.9]
        hours = hourly(frame, "mean")
        sorts = {
            "quiet": hours.max() - hours.min() < QUIET,
            "bursty": frame.quantile(0.99) - frame.median() >= BURSTY,
        }
        for sort, among in sorts.items():
            found = (find(frame[vm], FIVE_MINUTES, metric.noise) for vm in frame.columns[among])
            marks = [mark.length / DAY for each in found for mark in each if mark.start >= start]
            days = max(1, among.sum()) * ((frame.index[-1] - start) / DAY)
            yield (
                f"{metric.key}, {among.sum()} {sort}",
                f"{sum(marks) / days:.2%}",
                f"{7 * len(marks) / days:.2f}",
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"{CREDIT} {trace.CREDIT}")
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--json", action="store_true", help="print the alert rows, which needs no labels")
    parser.add_argument(
        "--shading", type=Path, metavar="TRACE", help="measure only the shading, on this trace"
    )
    options = parser.parse_args()
    if options.json:
        series = read_all(options.folder or DATA / "nab")
        print(json.dumps({name: alerts(values) for name, values in series.items()}))
        return
    if options.folder:
        folder = Labelled(options.folder)
        print_scores(folder, {"ocimon": folder.score(alerts)})
    elif not options.shading:
        both_ways(Labelled(DATA / "nab-other"), Labelled(DATA / "nab"))
    if options.shading or not options.folder:
        machines = load(options.shading or DATA / "bitbrains-august")
        print_table(("Machines", "Time shaded", "Marks a machine-week"), *shading(machines))
    print(CREDIT, trace.CREDIT, sep="\n")


if __name__ == "__main__":
    main()
