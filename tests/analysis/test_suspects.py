"""The ranking of suspects, on series that differ in one way at a time."""

import numpy as np
import pandas as pd
import pytest

from ocimon.analysis.suspects import rank_clues

TIMES = pd.date_range("2026-06-17", periods=60, freq="min", tz="UTC")
EARLIER = pd.date_range(end="2026-06-16", periods=500, freq="5min", tz="UTC")


def step(at, size=40):
    return np.where(np.arange(len(TIMES)) >= at, 20.0 + size, 20.0)


def ranked(restless=(), **series):
    random, around = np.random.default_rng(0), pd.DataFrame({"symptom": step(30), **series}, TIMES)
    spreads = [20 if name in restless else 1 for name in around]
    past = pd.DataFrame(random.normal(20, spreads, (len(EARLIER), len(spreads))), EARLIER, around.columns)
    return rank_clues(around, past, "symptom", pd.Series(5.0, around.columns)).drop("symptom")


@pytest.mark.parametrize(
    ("better", "worse", "restless"),
    [
        (step(30), step(30), ["worse"]),
        (step(27), step(33), []),
        (step(30), step(30) - step(40) + 20, []),
        (step(30, -15), step(0), []),
        (step(30), np.where(np.isin(np.arange(60), [29, 30]), step(30), np.nan), []),
    ],
    ids=[
        "more unusual",
        "earlier",
        "following more closely",
        "a fall against no move",
        "more than two points",
    ],
)
def test_the_better_suspect_is_first(better, worse, restless):
    table = ranked(restless, worse=worse, better=better)
    assert table.loc["better", "score"] > table.loc["worse", "score"]
    assert table.index[0] == "better"


def test_a_clue_has_its_levels_and_its_time():
    clue = ranked(clue=step(28, 15)).loc["clue"]
    assert (clue["before"], clue["after"], clue["moved_at"]) == (20, 35, TIMES[28])


def test_a_series_without_data_scores_nothing():
    assert ranked(empty=np.nan).loc["empty", "score"] == 0
