"""Tools that read long windows spare requests and points, and give the answers of a plain read."""

import numpy as np
import pytest

from ocimon.core.times import DAY, HOUR, MINUTE
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving


def spikes(*moments):
    """It is 10%, but for one minute at each of these times and levels."""
    minutes = {at.timestamp() // 60: level for at, level in moments}
    return lambda times: np.select(
        [times // 60 == minute for minute in minutes], list(minutes.values()), 10.0
    )


@pytest.mark.parametrize("age", [34.9, 20, 8.2, 1])
def test_sizing_finds_a_peak_of_any_age(age):
    with serving([Vm("web", spikes((NOW - age * DAY, 77)), ocpus=8)]) as oci:
        [row] = oci.ask("rightsize", instances=["web"]).rows
    assert (row["cpu_peak"], row["days"]) == (77, 35)


def test_sizing_leaves_out_a_first_boot_but_not_the_rest_of_its_day():
    created = (NOW - 20 * DAY).replace(hour=3)
    cpu = spikes((created + 5 * MINUTE, 99), (created + 6 * HOUR, 44))
    with serving([Vm("new", cpu, created=created), Vm("old", cpu)]) as oci:
        rows = oci.ask("rightsize", instances=["new", "old"]).rows
    assert {row["name"]: row["cpu_peak"] for row in rows} == {"new": 44, "old": 99}


def test_a_burst_just_before_the_window_is_no_change_though_it_shares_an_hour_with_it():
    start = NOW.replace(second=0) - DAY
    fleet = [Vm("before", spikes((start, 95))), Vm("inside", spikes((start + MINUTE, 95)))]
    with serving(fleet) as oci:
        rows = oci.ask("what_changed", window="24h").rows
    assert [(row["name"], row["peak"]) for row in rows] == [("inside", 95)]
