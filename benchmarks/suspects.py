"""Score the ranking behind `investigate` on faults that were injected into a real service."""

import argparse
import json
from pathlib import Path

import pandas as pd

from benchmarks.trace import DATA, print_table
from ocimon.analysis.suspects import rank_clues
from ocimon.catalog.kinds import RESOURCE_KINDS

CREDIT = "The default data is the low_traffic scenario of Amazon's PetShop dataset (CC BY 4.0)."
_BALANCER = RESOURCE_KINDS["load_balancer"].metrics
# Each column is put in the unit of the balancer's metric that it is most like, and gets that one's noise.
COLUMNS = {
    "latency": (_BALANCER["latency"], lambda seconds: 1000 * seconds),
    "availability": (_BALANCER["errors"], lambda percent: 100 - percent),
    "requests": (_BALANCER["requests"], lambda count: count / 300),
}


def read(path):
    """The frame has a row for each time, and a column for each metric and component."""
    long = pd.read_parquet(path).astype({"component": str})
    long = long.assign(**{name: convert(long[name]) for name, (_metric, convert) in COLUMNS.items()})
    return long.groupby(["time", "component"])[list(COLUMNS)].mean().unstack()


def ranked(normal, incident, symptom):
    """A component stands where its best clue does."""
    noise = pd.Series([COLUMNS[name][0].noise for name, _component in incident.columns], incident.columns)
    clues = rank_clues(incident, normal, (symptom["metric"], symptom["component"]), noise)
    return [name for name in clues.index.unique("component") if name != symptom["component"]]


def deviations(normal, incident, symptom, middle, spread):
    usual, seen = (
        frame[symptom["metric"]].drop(columns=symptom["component"]) for frame in (normal, incident)
    )
    far = (seen - middle(usual)).abs().max() / (spread(usual) + 1e-9)
    return far.dropna().sort_values(ascending=False).index.tolist()


def by_standard_deviations(*given):
    return deviations(*given, pd.DataFrame.mean, pd.DataFrame.std)


def by_quartiles(*given):
    return deviations(*given, pd.DataFrame.median, lambda frame: frame.quantile(0.75) - frame.quantile(0.25))


def rankings(folder, rank=ranked):
    normal = read(folder / "normal.parquet")
    symptoms = json.loads((folder / "symptoms.json").read_text("utf-8"))
    return {name: rank(normal, read(folder / f"{name}.parquet"), symptoms[name]) for name in symptoms}


def score(found, causes):
    """The cause is first in this many incidents, and in the top three in this many."""
    return tuple(sum(causes[name] in found[name][:top] for name in found) for top in (1, 3))


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog=CREDIT)
    parser.add_argument("folder", nargs="?", type=Path, default=DATA / "petshop")
    parser.add_argument("--json", action="store_true", help="print each incident's ranking, and no score")
    options = parser.parse_args()
    try:
        found = rankings(options.folder)
        if options.json:
            print(json.dumps(found))
            return
        causes = json.loads((options.folder / "causes.json").read_text("utf-8"))
    except OSError as error:
        raise SystemExit(f"{options.folder} is not a PetShop scenario: {error}") from None
    methods = {
        "ocimon": found,
        "ocimon, every second incident from the second": dict(list(found.items())[1::2]),
        "Largest deviation, in standard deviations": rankings(options.folder, by_standard_deviations),
        "The same by median and quartiles": rankings(options.folder, by_quartiles),
    }
    rows = ((name, len(each), *score(each, causes)) for name, each in methods.items())
    print_table(("Ranking", "Incidents", "Cause first", "Cause in the top three"), *rows)
    print(CREDIT)


if __name__ == "__main__":
    main()
