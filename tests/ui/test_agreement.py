"""The chart, triage and an investigation tell one story about what is unusual."""

from datetime import datetime

import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.tools.kit.context import Context
from ocimon.tools.view import View
from ocimon.ui.views.instance_data import metric_charts
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving, signal, since

BEGAN = 2 * HOUR


def job(days, length, level):
    return [(day * DAY + BEGAN, day * DAY + BEGAN - length, level) for day in days]


FLEET = {
    "new": Vm("new", cpu=signal(10, since(BEGAN, 60))),
    "seen-long-ago": Vm("seen-long-ago", cpu=signal(10, *job([10, 12], 6 * HOUR, 60), since(BEGAN, 60))),
    "overrun": Vm("overrun", cpu=signal(10, *job(range(1, 30), 50 * MINUTE, 99), since(BEGAN, 99))),
    "overrun-calmly": Vm(
        "overrun-calmly", cpu=signal(10, *job(range(1, 30), 25 * MINUTE, 80), since(BEGAN, 80))
    ),
    "daily": Vm("daily", cpu=signal(10, *job(range(30), 3 * HOUR, 70))),
}


@pytest.fixture(scope="module")
def oci():
    with serving(list(FLEET.values())) as served:
        yield served


def shaded(oci, name):
    context = Context(oci.layer.snapshot(), View(window=Window.ending(NOW, 6 * HOUR)))
    (chart,) = metric_charts(context, FLEET[name].id, (CPU,), marked=True).charts
    return [(mark.start, mark.end) for mark in chart.marks if mark.end]


@pytest.mark.parametrize("name", ["new", "seen-long-ago"])
def test_a_step_that_triage_lists_is_shaded_once_until_now(oci, name):
    (row,) = oci.ask("triage", instances=[name]).rows
    assert row["kind"] == "step"
    ((start, end),) = shaded(oci, name)
    assert abs(start - datetime.fromisoformat(row["since"])) <= 5 * MINUTE
    assert end == NOW


@pytest.mark.parametrize("name", ["overrun", "overrun-calmly"])
def test_a_daily_job_that_triage_lists_is_not_called_normal(oci, name):
    assert oci.ask("triage", instances=[name]).rows
    result = oci.ask("investigate", instances=[name])
    assert result.rows[0]["name"] == name
    assert "normal for this time" not in result.summary


def test_all_three_pass_over_a_daily_job(oci):
    assert not oci.ask("triage", instances=["daily"]).rows
    assert not shaded(oci, "daily")
    assert "normal for this time" in oci.ask("investigate", instances=["daily"]).summary
