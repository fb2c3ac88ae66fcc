"""These tests cover globs, regions and what is suggested for a mistyped name."""

import pytest

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.selection import UnknownName, matching
from tests.stand_ins.oci import OciStandIn, Vm

FLEET = [
    Vm("stand-01", compartment="prod/stand", tags={"role": "standby", "env": "prod"}),
    Vm("payroll-01", compartment="finance", tags={"team": "payments"}),
]


@pytest.fixture(scope="module")
def fleet():
    with OciStandIn(FLEET, rate_limit=None) as oci:
        return MetricsLayer(oci.source()).snapshot().fleet


@pytest.mark.parametrize(
    ("typed", "kind", "meant"),
    [
        ("role=standy", "tag", "role=standby"),
        ("ｅｎｖ＝ｐｒｏｄｄ", "tag", "env=prod"),
        ("role:standy", "tag", "role=standby"),
        ("paymnts", "tag", "team=payments"),
        ("finanse", "compartment", "finance"),
        ("payrol-01", "instance", "payroll-01"),
        ("x=y", "tag", None),
    ],
)
def test_a_typo_is_taken_for_the_kind_that_it_is_closest_to(fleet, typed, kind, meant):
    with pytest.raises(UnknownName) as raised:
        matching(fleet, Scope(exclude=[typed]))
    assert (raised.value.kind, next(iter(raised.value.suggestions), None)) == (kind, meant)


def named(*names):
    instances = [
        Resource(f"ocid1.instance.oc1.icn.{n}", name, "ap-seoul-1", "c", "prod")
        for n, name in enumerate(names)
    ]
    return Fleet({instance.id: instance for instance in instances}, {"c": "prod"}, ("ap-seoul-1",))


@pytest.mark.parametrize(
    ("glob", "found"),
    [("db[1]*", ["db[1]-a"]), ("db?-a", ["db1-a"]), ("*d*", ["db[1]-a", "db1-a"]), ("a*", ["a*"])],
)
def test_a_glob_matches_names_and_keeps_brackets_literal(glob, found):
    fleet = named("db[1]-a", "db1-a", "a*", "ab", "twin", "twin")
    assert [instance.name for instance in matching(fleet, Scope(instances=[glob]))] == found


def test_a_glob_with_many_stars_ends():
    with pytest.raises(UnknownName):
        matching(named("a" * 200), Scope(instances=["*a" * 60 + "b"]))


@pytest.mark.parametrize("region", ["ap-seoul-1", "Seoul", "ソウル", "icn", "ap"])
def test_a_region_answers_to_its_city_and_key(region):
    assert len(matching(named("one"), Scope(region=region))) == 1


@pytest.mark.parametrize(
    ("scope", "found"),
    [
        ({"region": "ap-*"}, ["payroll-01", "stand-01"]),
        ({"compartment": "fin*"}, ["payroll-01"]),
        ({"compartment": "st?nd"}, ["stand-01"]),
        ({"tag": "team=pay*"}, ["payroll-01"]),
        ({"exclude": ["prod/*"]}, ["payroll-01"]),
    ],
    ids=str,
)
def test_a_place_or_a_tag_may_be_a_glob(fleet, scope, found):
    assert sorted(instance.name for instance in matching(fleet, Scope(**scope))) == found


@pytest.mark.parametrize("scope", [{"exclude": ["1"]}, {"region": "1"}, {"region": "us-*"}], ids=str)
def test_a_bare_number_or_a_glob_for_nothing_is_refused(scope):
    with pytest.raises(UnknownName):
        matching(named("one"), Scope(**scope))
