import numpy as np
import pandas as pd
import pytest

from ocimon.analysis import changes
from ocimon.analysis.onset import move_starts
from ocimon.analysis.stretches import held, stretches
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, METRICS
from ocimon.core.times import MINUTE

STAMPS = pd.date_range("2026-06-17 00:01", periods=240, freq="min", tz="UTC")


def onset(values):
    frame = pd.DataFrame({"a": values}, STAMPS)
    usual = frame[:120].mean().fillna(30)
    return move_starts(frame, MINUTE, usual, frame[120:].mean() - usual, STAMPS[120:])["a"]


@pytest.mark.parametrize(("first", "last"), [(125, 240), (225, 240), (150, 175), (90, 240)])
@pytest.mark.parametrize("size", [35, -25])
def test_a_move_is_dated_to_its_minute_whether_early_late_or_brief(first, last, size):
    values = 40 + np.random.default_rng(first).normal(0, 2, 240)
    values[first:last] += size
    assert onset(values) == STAMPS[first] - MINUTE


def test_a_gap_before_a_move_is_no_part_of_it():
    assert onset(np.r_[np.full(170, np.nan), np.full(70, 60.0)]) == STAMPS[170] - MINUTE


def test_a_move_older_than_the_data_has_no_date():
    frame = pd.DataFrame({"a": 70.0}, STAMPS)
    assert pd.isna(move_starts(frame, MINUTE, pd.Series({"a": 30}), pd.Series({"a": 40}), STAMPS)["a"])


def test_a_rate_must_move_by_a_ratio_as_well_as_an_amount():
    before, after = pd.Series([10, 50e6, 1e6]), pd.Series([900, 51e6, 3e6])
    assert list(changes.moved(before, after, METRICS["network_in"])) == [False, False, True]


def test_a_newcomer_is_compared_with_those_who_left_or_else_with_the_rest():
    before = pd.Series({"left": 30.0, "left too": 34.0, "stayed": 80.0, "old": 10.0})
    pools = pd.Series(dict.fromkeys(["left", "left too", "stayed", "new"], "a") | {"old": "b", "added": "b"})
    found = changes.predecessors(before, pools, pd.Index(["stayed", "new", "old", "added"]))
    assert found.to_dict("index") == {
        "new": {"before": 32, "members": 2, "replaced": True},
        "added": {"before": 10, "members": 1, "replaced": False},
    }


def test_the_odd_one_out_is_sought_only_among_its_like():
    values = {"web-1": 30, "web-2": 33, "WEB-10": 71, "db-1": 95, "job-1": 5, "job-2": 45, "job-3": 90}
    groups = changes.peer_groups([Resource(name, name, "tokyo", "prod") for name in values])
    standing = changes.among_peers(pd.Series(values), groups, CPU)
    assert list(standing.index[standing["odd"]]) == ["WEB-10"]
    assert "db-1" not in standing.index


def test_stretches_end_at_a_gap_but_not_between_the_points_of_a_sparse_stream():
    frame = pd.DataFrame({"dense": 90.0, "sparse": np.nan}, STAMPS[:30])
    frame.iloc[10:12, 0] = np.nan
    frame.iloc[4::5, 1] = [10, 90, 90, 90, 10, 10]
    found = stretches(held(frame, MINUTE) > 80, MINUTE)
    assert list(zip(found["id"], found["minutes"], strict=True)) == [
        ("dense", 10),
        ("dense", 18),
        ("sparse", 15),
    ]
    assert list(found["end"] - found["start"]) == list(found["minutes"] * MINUTE)
