"""Find anomalies in each `timestamp,value` CSV of a folder, and score them by NAB's standard profile."""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.trace import DATA, print_table
from ocimon.analysis.anomalies import beginnings, unusual

CREDIT = "The default data is from the Numenta Anomaly Benchmark (MIT), labelled by its authors."


def read(path):
    try:
        rows = pd.read_csv(path, skipinitialspace=True).rename(columns=lambda name: name.strip().lower())
        times = pd.to_datetime(rows["timestamp"], utc=True, format="ISO8601")
        # A clock that was set back must not reorder the rows.
        return pd.Series(rows["value"].to_numpy(float), pd.DatetimeIndex(times.cummax().ffill().bfill()))
    except (KeyError, ValueError) as error:
        raise SystemExit(f"{path} must have the columns timestamp (ISO 8601) and value: {error}") from None


def alerts(series):
    return np.flatnonzero(beginnings(unusual(series))).tolist()


def three_sigma(series):
    """The obvious detector, given the same merging of neighbouring alerts."""
    past = series.rolling("7D", closed="left")
    return np.flatnonzero(beginnings((series - past.mean()).abs() > 3 * past.std())).tolist()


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


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", type=Path, nargs="?", default=DATA / "nab")
    parser.add_argument("--json", action="store_true", help="print the alert rows, which needs no labels")
    options = parser.parse_args()
    series = {path.stem: read(path) for path in sorted(options.folder.glob("*.csv"))}
    if not series:
        raise SystemExit(f"There is no CSV file in {options.folder}.")
    found = {name: alerts(values) for name, values in series.items()}
    if options.json:
        print(json.dumps(found))
        return
    path = options.folder / "labels.json"
    labels = json.loads(path.read_text()) if path.exists() else {}
    if unlabelled := sorted(series.keys() - labels.keys()):
        raise SystemExit(f"{path} has no windows for {', '.join(unlabelled)}. --json needs no labels.")
    detectors = {
        "ocimon": found,
        "Three sigma of the last week": {n: three_sigma(s) for n, s in series.items()},
    }
    if all("htm_alerts" in labels[name] for name in series):
        detectors["Numenta HTM, from its published alerts"] = {n: labels[n]["htm_alerts"] for n in series}
    lengths = {name: len(values) for name, values in series.items()}
    scores = {name: score(rows, labels, lengths) for name, rows in detectors.items()}
    print_table(
        ("Detector", "NAB standard score", "Incidents caught", "False alerts"),
        *((name, f"{total:.1f}", caught, false) for name, (total, caught, false) in scores.items()),
    )
    print(CREDIT)


if __name__ == "__main__":
    main()
