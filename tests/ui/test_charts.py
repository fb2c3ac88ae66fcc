"""What is sent to the browser for the charts, the heat map and the table."""

import json
import re
from datetime import UTC
from zoneinfo import ZoneInfo

import altair as alt
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as some

from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import DAY, HOUR, MINUTE, Window, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Band, Chart, Column, Level, Mark, Series
from ocimon.tools.registry import run
from ocimon.tools.view import View
from ocimon.ui.views import heat
from ocimon.ui.views.fleet_data import events_of, past_values
from ocimon.ui.views.instance_data import metric_charts
from ocimon.ui.widgets.chart_data import colours_for
from ocimon.ui.widgets.charts import time_spec
from ocimon.ui.widgets.table import sorted_rows, sparkline
from tests.conftest import FakeClock
from tests.stand_ins.oci import AlarmRule, OciStandIn, Vm


def context_of(source, clock, length=HOUR, **filters):
    snapshot = MetricsLayer(source, clock).snapshot()
    return Context(snapshot, View(filters=Scope(**filters), window=Window.ending(snapshot.as_of, length)))


def spec_of(chart, zone=UTC):
    return time_spec(chart, zone, colours_for([chart]))


def cells(spec):
    return sum(frame.size for frame in spec["datasets"].values())


def test_specs_are_valid_vega_lite_and_hold_no_name(clock):
    context = context_of(DemoSource(clock), clock, DAY)
    chart = past_values(context).result.charts[0]
    more = {"levels": [Level(value=80, label="render-01")], "marks": [Mark(label="x", start=chart.end)]}
    heat_spec = heat.heat_spec(heat.heat_map(context, CPU), UTC)
    assert "render-01" in [series.label for series in chart.series]
    assert "render-01" in heat_spec["datasets"]["lanes"].to_csv()
    for spec in (spec_of(chart.model_copy(update=more), ZoneInfo("Asia/Tokyo")), heat_spec):
        del spec["datasets"]
        alt.LayerChart.validate(spec)
        assert "render-01" not in json.dumps(spec)


def datasets_read_by(spec):
    return set(re.findall(r'"data": {"name": "(\w+)"', json.dumps(spec | {"datasets": None})))


@some.composite
def any_chart(draw):
    start = FakeClock().now
    times = [start + (1 + minute) * MINUTE for minute in range(draw(some.integers(0, 3)))]
    values = some.lists(some.sampled_from([None, 50.0]), min_size=len(times), max_size=len(times))
    series = some.builds(Series, label=some.just("a"), values=values, peaks=some.none() | values)
    return Chart(
        title="",
        unit="%",
        start=start,
        end=start + HOUR,
        times=times,
        series=draw(some.lists(series, max_size=2)),
        band=draw(
            some.none() | some.builds(Band, label=some.just("b"), low=values, middle=values, high=values)
        ),
        levels=draw(some.lists(some.just(Level(value=80, label="c")), max_size=1)),
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(any_chart())
def test_a_chart_sends_exactly_the_datasets_that_its_layers_read(chart):
    spec = spec_of(chart)
    assert set(spec["datasets"]) == datasets_read_by(spec)
    assert not any(frame.empty for frame in spec["datasets"].values())


def test_the_heat_map_sends_exactly_the_datasets_that_its_layers_read(clock):
    spec = heat.heat_spec(heat.heat_map(context_of(DemoSource(clock), clock), CPU), UTC)
    assert set(spec["datasets"]) == datasets_read_by(spec)


def test_chart_data_does_not_grow_with_the_fleet(clock):
    small, large = (context_of(DemoSource(clock, size=size), clock) for size in (100, 5000))
    sizes = [
        [cells(spec_of(chart)) for chart in past_values(context).result.charts] for context in (small, large)
    ]
    assert sizes[0] == sizes[1]

    crowded = heat.heat_map(large, CPU)
    assert len(crowded.lanes) <= heat.MOST_ROWS
    assert len(crowded.cells) <= heat.MOST_ROWS * heat.MOST_COLUMNS
    shown = 1 + crowded.lanes["label"].str.extract(r"\+([\d,]+)$")[0].str.replace(",", "").fillna("0").astype(
        int
    )
    assert shown.sum() >= run("overview", {}, large.snapshot).checked


def test_a_one_minute_spike_on_a_quiet_machine_survives_everywhere(clock):
    moment = (floor(clock.now, MINUTE) - 5 * DAY).timestamp()
    spiky = Vm("spiky", cpu=lambda seconds: np.where((seconds >= moment) & (seconds < moment + 60), 97, 2))
    busier = [Vm(f"vm-{n}", cpu=30 + n / 10, compartment=f"team-{n % 50}") for n in range(100)]
    with OciStandIn([spiky, *busier], clock=clock, rate_limit=None) as oci:
        context = context_of(oci.source(), clock, 7 * DAY)
        past, heat_map = past_values(context), heat.heat_map(context, CPU)

    assert spec_of(past.result.charts[0])["datasets"]["lines"]["peak"].max() == 97
    assert past.trends["cpu"].max().max() == 97
    assert len(heat_map.lanes) <= heat.MOST_ROWS
    assert heat_map.cells.nlargest(1, "value")[["who", "value"]].values.tolist() == [["spiky", 97]]


def test_a_pools_chart_counts_members_that_are_gone(clock):
    members = [
        Vm("stays", pool="web"),
        Vm("left", pool="web", state="TERMINATED", ended=clock.now - HOUR / 2),
    ]
    with OciStandIn([*members, Vm("other")], clock=clock, rate_limit=None) as oci:
        cpu, _, count = past_values(context_of(oci.source(), clock, pool="web")).result.charts
    assert {series.label for series in cpu.series} == {"stays", "left"}
    assert (count.series[0].values[5], count.series[0].values[-5]) == (2, 1)


def test_an_instances_cpu_chart_has_its_burstable_baseline(clock):
    context = context_of(DemoSource(clock), clock)
    wiki = next(instance for instance in context.fleet.instances.values() if instance.name == "wiki-01")
    cpu, memory = metric_charts(context, wiki.id, (CPU, MEMORY), marked=True).charts
    assert ([level.value for level in cpu.levels], memory.levels) == ([12.5], [])


@pytest.mark.parametrize(
    ("minutes", "breaks"),
    [(range(21), 0), (range(0, 21, 5), 0), ([0, 5, 10, 20], 1), ([0, 1, 2, 4, 5, 20], 2), ([0, 10, 20], 2)],
)
def test_a_line_breaks_only_where_a_report_is_missing(clock, minutes, breaks):
    times = [clock.now + minute * MINUTE for minute in range(21)]
    series = Series(label="a", values=[50 if minute in minutes else None for minute in range(21)])
    chart = Chart(title="", unit="%", start=times[0], end=times[-1], times=times, series=[series])
    missing = spec_of(chart)["datasets"]["lines"]["value"].isna()
    assert (missing.astype(int).diff() == 1).sum() == breaks


def test_a_sparkline_keeps_its_gaps():
    assert sparkline(np.array([10, 20, np.nan, 30])).split("<path")[1].count("M") == 2
    assert sparkline(np.array([np.nan, np.nan])) is None


@pytest.mark.parametrize(("descending", "order"), [(True, [10, 9, 0, None]), (False, [0, 9, 10, None])])
def test_rows_without_a_value_sort_last(descending, order):
    rows = [{"cpu": value} for value in (9, None, 0, 10)]
    assert [
        row["cpu"] for row in sorted_rows(rows, Column(key="cpu", title="", kind="number"), descending)
    ] == order


def test_an_instances_chart_marks_when_its_finding_began(clock):
    context = context_of(DemoSource(clock), clock, 2 * DAY)
    step = next(row for row in run("triage", {}, context.snapshot).rows if row["kind"] == "step")
    cpu, memory = metric_charts(context, step["id"], (CPU, MEMORY), marked=True).charts
    assert Mark(label="Began: step", start=step["since"]) in memory.marks
    assert "Began: step" not in [mark.label for mark in cpu.marks]


def test_the_heat_map_names_an_instance_that_it_has_no_row_for(clock):
    with OciStandIn([Vm("web-01"), Vm("dead-01", cpu=None)], clock=clock, rate_limit=None) as oci:
        heat_map = heat.heat_map(context_of(oci.source(), clock), CPU)
    assert list(heat_map.lanes["label"]) == ["web-01"]
    assert [one.name for one in heat_map.result.no_data] == ["dead-01"]


def test_an_instances_page_marks_only_the_alarm_changes_that_are_its_own(clock):
    calm, hot = Vm("web-01"), Vm("web-02")
    spell = (clock.now - 5 * HOUR, clock.now - 4 * HOUR)
    alarm = AlarmRule("Hot", firing={hot.id: clock.now - HOUR}, spells=[spell])
    with OciStandIn([calm, hot], alarms=[alarm], clock=clock, rate_limit=None) as oci:
        context = context_of(oci.source(), clock, DAY)
        of_calm, of_hot = events_of(context, calm.id), events_of(context, hot.id)
    assert (of_calm.marks, [mark.label for mark in of_hot.marks]) == ([], ['Alarm "Hot" fired'])
    assert "may be another resource's" in of_calm.limits[0]


def test_a_leak_that_is_older_than_the_history_has_no_beginning(clock):
    now = clock.now.timestamp()
    old = Vm("old", memory=lambda seconds: 94 + (seconds - now) / DAY.total_seconds() * 4)
    with OciStandIn([old], clock=clock, rate_limit=None) as oci:
        [row] = run("triage", {}, context_of(oci.source(), clock).snapshot).rows
    assert (row["kind"], row["since"]) == ("leak", None)


def test_the_heat_map_begins_with_the_hottest_compartment(clock):
    fleet = [Vm(name, cpu=cpu, compartment=name) for name, cpu in (("a", 2), ("b", 90), ("c", 40))]
    with OciStandIn(fleet, clock=clock, rate_limit=None) as oci:
        assert list(heat.heat_map(context_of(oci.source(), clock), CPU).lanes["group"]) == ["b", "c", "a"]
