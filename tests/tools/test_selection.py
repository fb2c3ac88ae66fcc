"""What is suggested for a mistyped name to leave out."""

import pytest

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
