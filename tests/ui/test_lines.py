"""Which lines a chart has, how they are coloured and marked, and what the crosshair says of them."""

from datetime import UTC

import numpy as np
import pytest
import streamlit as st

from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.result import Chart, Series
from ocimon.ui.views.fleet_data import past_values
from ocimon.ui.views.heat import shortened
from ocimon.ui.views.instance_data import metric_charts
from ocimon.ui.views.lines import Candidates, choose, group_means, varied
from ocimon.ui.widgets.chart_data import ALERT, colours_for, datasets_of, has_noise
from ocimon.ui.widgets.colours import kept_colours
from ocimon.ui.widgets.readout import readout_of
from tests.conftest import FakeClock
from tests.stand_ins.oci import AlarmRule, OciStandIn, Vm
from tests.ui.test_charts import context_of

START = FakeClock().now


def chart_with(**lines):
    times = [START + minute * MINUTE for minute in range(len(next(iter(lines.values()))))]
    series = [Series(label=label, values=values) for label, values in lines.items()]
    return Chart(title="", unit="%", start=times[0], end=times[-1], times=times, series=series)


def test_pins_come_first_then_findings_the_unusual_and_the_busiest():
    candidates = Candidates(unusual=["u1", "u2", "u3"], busiest=["f", "b1", "b2"])
    assert choose(candidates, [], [], []) == ["u1", "u2", "f", "b1"]
    assert choose(candidates, ["p"], ["f"], []) == ["p", "f", "u1", "u2"]
    assert choose(candidates, [], list("vwxyz"), ["u1", "u2"]) == list("vwxy")


def test_a_close_race_changes_no_line_but_a_new_leader_does():
    drawn = list("abcd")
    assert choose(Candidates([], list("badec")), [], [], drawn) == drawn
    assert choose(Candidates([], list("eabcd")), [], [], drawn) == list("abce")


def test_one_event_does_not_take_every_line():
    rows = [{"id": name, "event": event} for name, event in zip("abcde", [1, 1, None, 2, None], strict=True)]
    assert [row["id"] for row in varied(rows)] == list("acdeb")


def test_a_quiet_machine_that_changed_is_drawn_before_busier_ones(clock):
    since = (clock.now - 15 * MINUTE).timestamp()
    woke = Vm("woke", cpu=lambda seconds: np.where(seconds > since, 30, 2))
    fleet = [woke, Vm("silent", cpu=None), *(Vm(f"vm-{n}", cpu=60 + n) for n in range(6))]
    with OciStandIn(fleet, clock=clock, rate_limit=None) as oci:
        past = past_values(context_of(oci.source(), clock))
    assert [series.label for series in past.result.charts[0].series] == ["woke", "vm-5", "vm-4", "vm-3"]
    groups = {ocid: past.fleet.labels[ocid] != "woke" for ocid in past.ids}
    assert group_means(past.histories[0], groups)[True].dropna().unique().tolist() == [62.5]


def test_a_line_keeps_its_colour_and_a_new_one_inherits_none():
    before = colours_for([chart_with(a=[1], b=[1], c=[1])])
    after = colours_for([chart_with(d=[1], c=[1], b=[1])], before)
    assert (after["b"], after["c"]) == (before["b"], before["c"])
    assert after["d"] not in before.values()


def test_colours_outlast_a_change_of_view_and_a_reload(monkeypatch):
    def draw(view, cpu, memory):
        charts = [chart_with(**{name: [1] for name in names}) for names in (cpu, memory)]
        colours = kept_colours(("a test", view), charts)
        assert len(set(colours.values())) == len(colours)
        return colours

    monkeypatch.setattr(st, "session_state", {})
    first, second = draw("1h", "abcd", "aefg"), draw("3h", "hdcb", "gfei")
    assert all(first[name] == second[name] for name in "bcdefg")

    # After a reload, other lines stand in until triage has loaded.
    monkeypatch.setattr(st, "session_state", {})
    draw("3h", "wxbc", "yzef")
    assert draw("3h", "bcdh", "efgi") == second
    monkeypatch.setattr(st, "session_state", {})
    assert draw("6h", "dhbc", "igfe") == second


def test_smoothing_hides_no_peak_bridges_no_gap_and_changes_no_quoted_value():
    jitter = [10.0, 90.0] * 25 + [None] * 10 + [20.0, 60.0] * 15
    chart = chart_with(noisy=jitter, calm=[5.0] * 90)
    colours = colours_for([chart])
    line = datasets_of(chart, colours, smooth=True)["lines"].query("line == 0")
    assert (round(line["value"].max()), line["peak"].max(), line["value"].isna().sum()) == (63, 90, 10)
    assert readout_of(chart, UTC, colours)["lines"][0]["values"][:2] == ["10.0%", "90.0%"]


@pytest.mark.parametrize(
    "values", [[2] * 50 + [97] + [2] * 49, [2] * 50 + [97] * 50, sorted([*range(0, 100, 5)] * 5)]
)
def test_a_spike_a_step_and_a_ramp_are_not_noise(values):
    assert not has_noise(chart_with(one=values, other=[5] * 100))


@pytest.mark.parametrize("count", [12, 60])
def test_an_hours_points_are_too_few_to_smooth(count):
    assert not has_noise(chart_with(one=[10, 90] * (count // 2), other=[5] * count))


def test_the_crosshair_gives_the_point_that_covers_a_minute():
    sparse = [minute if minute in (0, 3, 6, 9, 14) else None for minute in range(15)]
    lines = readout_of(chart_with(dense=[1] * 15, sparse=sparse), UTC, {})["lines"]
    assert lines[1]["values"] == [
        "0.0%",
        *["3.0%"] * 3,
        *["6.0%"] * 3,
        *["9.0%"] * 3,
        *["no data"] * 4,
        "14.0%",
    ]


def test_a_title_says_how_far_apart_the_points_are(clock):
    charts = past_values(context_of(DemoSource(clock), clock, instances=["legacy-erp-01"])).result.charts
    assert charts[0].title == "CPU, mean per 3 min"


def test_an_instance_has_its_colour_in_any_company_and_no_two_share_one():
    def colours(*names):
        series = [Series(label=name, id=f"ocid1.instance.oc1..{name}", values=[1]) for name in names]
        return colours_for([chart_with(a=[1]).model_copy(update={"series": series})])

    alone = {name: colours(name)[name] for name in "abcdefgh"}
    assert len(set(alone.values())) > 3
    for name, hue in alone.items():
        together = colours(name, *sorted(alone.keys() - {name}))
        assert (together[name], len(set(together.values()))) == (hue, 8)


def test_the_crosshair_stops_at_reports_and_real_gaps_only():
    chart = chart_with(sparse=[50 if minute in (0, 5, 10, 17) else None for minute in range(18)])
    [line] = readout_of(chart, UTC, colours_for([chart]))["lines"]
    assert line["values"] == ["50.0%"] * 3 + ["no data"] * 6 + ["50.0%"]


def test_a_detail_chart_has_last_week_its_peers_and_only_its_own_alarms(clock):
    since = (clock.now - DAY).timestamp()
    hot = Vm("web-01", cpu=lambda seconds: np.where(seconds > since, 95, 15))
    fleet = [hot, *(Vm(f"web-0{n}", cpu=10 * n) for n in range(2, 7)), Vm("db", cpu=99)]
    firing = {hot.id: clock.now - HOUR / 2}
    alarms = [
        AlarmRule("CPU high", firing=firing, severity="ERROR"),
        AlarmRule("Other", "NotInTheCatalogue[5m].mean() > 1", firing=firing),
    ]
    with OciStandIn(fleet, alarms=alarms, clock=clock, rate_limit=None) as oci:
        cpu, memory = metric_charts(context_of(oci.source(), clock), hot.id, (CPU, MEMORY), True).charts
    assert (cpu.series[1].label, set(cpu.series[1].values)) == ("Last week", {15})
    assert (cpu.band.label, cpu.band.middle[5]) == ("5 peers", 40)
    assert [mark.label for mark in cpu.marks if mark.kind != "note"] == ["CPU high on web-01 (ERROR)"]
    assert ALERT in set(datasets_of(cpu, {})["stretch"]["colour"])
    assert memory.marks == []


def test_a_mark_that_was_stored_without_a_kind_is_drawn():
    stored = chart_with(a=[1, 2]).model_dump() | {"marks": [{"label": "x", "start": START, "end": START}]}
    assert len(datasets_of(Chart.model_validate(stored), {})["stretch"]) == 1


@pytest.mark.parametrize(
    "pattern",
    ["production-checkout-service-worker-{}", "oke-cluster-{}-production-checkout-pool", "経理" * 9 + "{}"],
)
def test_shortened_names_can_still_be_told_apart(pattern):
    names = shortened([pattern.format(number) for number in range(12)], 24)
    assert (len(set(names)), max(map(len, names)) <= 24) == (12, True)
