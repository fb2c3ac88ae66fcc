"""With no tag chosen, a review is totalled by the one that best names a team."""

import pytest

from ocimon.review.decided import advice_labels
from ocimon.review.teams import default_total, grouping
from tests.stand_ins.source import fleet_of, instance


def tagged(counts):
    """Of ten instances, this many have each key."""
    tags = [{key: "x" for key, count in counts.items() if n < count} for n in range(10)]
    return fleet_of([instance(f"vm-{n}", tags=its) for n, its in enumerate(tags)])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"env": 10, "Owner": 10, "team": 6}, "team"),
        ({"team": 3, "Finance.CostCenter": 9}, "Finance.CostCenter"),
        ({"env": 10, "cost_centre": 3}, "cost_centre"),
        ({"Ops.OwningTeam": 8}, "Ops.OwningTeam"),
        ({"ＴＥＡＭ": 8}, "ＴＥＡＭ"),
        ({"担当部署": 8}, "担当部署"),
        ({"team": 1}, "compartment"),
        ({"steam": 10, "teamcity": 10, "Team.env": 10, "Oracle-Tags.CreatedBy": 10}, "compartment"),
        ({}, "compartment"),
    ],
)
def test_the_default(counts, expected):
    assert default_total(tagged(counts)) == expected


def test_a_tag_that_is_named_compartment_is_still_a_tag():
    assert grouping(tagged({"team": 10}), " Compartment") == {"group_by": "compartment"}
    assert grouping(tagged({"compartment": 1}), "compartment")["group_tag"] == "compartment"


def test_a_pool_is_one_piece_of_advice_and_no_two_pieces_have_one_name():
    members = [
        ("a", "web-1", "web"),
        ("a", "web-2", "web"),
        ("b", "web-3", "web"),
        ("c", "x", "ci"),
        ("d", "db", ""),
    ]
    rows = [{"key": key, "label": label, "pool": pool, "verdict": "idle"} for key, label, pool in members]
    assert advice_labels(rows) == {"a": "web (web-2)", "b": "web (web-3)", "c": "ci", "d": "db"}
