"""Triage and the forecast, through the real SDK against planted stories."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from ocimon.catalog.metric import CPU
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.baselines import anomaly_marks
from ocimon.tools.kit.context import Context
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.conftest import FakeClock
from tests.stand_ins.oci import OSAKA, AlarmRule, Vm
from tests.tools.stories import NOW, serving


def signal(of_hours_ago):
    return lambda seconds: np.asarray(of_hours_ago((NOW.timestamp() - seconds) / 3600), dtype=float)


def since(hours, level, before=20):
    return signal(lambda ago: np.where(ago < hours, level, before))


def nightly(began, hours, level=99, tonight=None):
    """A job that starts `began` hours before this time each day, and tonight perhaps earlier."""
    return signal(lambda ago: np.where(((began - ago) % 24 < hours) | (ago < (tonight or 0)), level, 5))


def ago(hours):
    return NOW - timedelta(hours=hours)


def by_name(result):
    return {row["name"]: row for row in result.rows}


def moment(text):
    return datetime.fromisoformat(text)


@pytest.fixture(scope="module")
def troubled():
    alarmed = Vm("alarmed")
    fleet = [
        alarmed,
        Vm("down", cpu=since(2, np.nan), health={"instance_status": since(2, 1, 0)}),
        Vm("hot", cpu=since(0.75, 97)),
        Vm("always-hot", cpu=95),
        Vm("overrun", cpu=nightly(4, 1, tonight=4)),
        Vm("noon-batch", cpu=nightly(12, 2, tonight=1.2)),
        Vm("full", memory=since(40, 99, 60)),
        Vm("leaking", memory=signal(lambda ago: 70 - ago.clip(max=30))),
        Vm("silent", cpu=since(0.2, np.nan), memory=since(0.2, np.nan)),
        Vm("pinned", cpu=since(3, 12.5, 4), baseline="BASELINE_1_8"),
        Vm("deployed", memory=since(23.2, 70, 35)),
        Vm("creeping", cpu=signal(lambda ago: 70 - 5 * ago.clip(max=10))),
        Vm("due", maintenance_due=NOW + DAY, health={"maintenance_status": 1}),
        Vm("recovered", cpu=signal(lambda ago: np.where((ago > 5) & (ago < 8), 99, 20))),
        *(Vm(f"old-{n}", cpu=30, pool="web") for n in range(3)),
        Vm("young", cpu=70, pool="web", created=ago(3)),
        *(
            Vm(f"pay-{n}", cpu=since(10 + n / 20, 60), compartment="pay", fault_domain=n + 1)
            for n in range(3)
        ),
    ]
    alarms = [
        AlarmRule("Paged", firing={alarmed.id: ago(15)}),
        AlarmRule("Known", firing={fleet[13].id: ago(1)}, suppressed=(ago(2), ago(-2))),
    ]
    with serving(fleet, alarms=alarms) as oci:
        yield oci.layer


def test_each_trouble_is_one_row_of_its_kind(troubled):
    result = run("triage", {}, troubled)
    assert {row["name"]: row["kind"] for row in result.rows} == {
        "down": "host_down",
        "full": "memory_full",
        **dict.fromkeys(["hot", "always-hot", "overrun", "noon-batch"], "saturated"),
        "leaking": "leak",
        "silent": "silent",
        "alarmed": "alarm",
        "pinned": "throttled",
        **dict.fromkeys(["deployed", "pay-0", "pay-1", "pay-2"], "step"),
        "creeping": "anomaly",
        "young": "outlier",
        "due": "maintenance",
    }
    assert (result.total, result.rows[0]["name"], result.rows[-1]["name"]) == (17, "down", "due")
    assert [other["kind"] for other in result.rows[0]["others"]] == ["silent"]
    assert result.rows[-1]["others"] == []


def test_findings_say_when_and_how_much(troubled):
    rows = by_name(run("triage", {}, troubled))
    for name, hours in {"hot": 0.75, "full": 40, "deployed": 23.2, "silent": 0.2, "down": 2}.items():
        assert abs(moment(rows[name]["since"]) - ago(hours)) <= 5 * MINUTE, name
    assert rows["always-hot"]["since"] is None
    assert "from 35.0% to 70.0%" in rows["deployed"]["finding"]
    assert "70.0%, against 30.0% for its pool" in rows["young"]["finding"]


def test_findings_that_start_together_are_one_event(troubled):
    events = [row["event"] for row in run("triage", {}, troubled).rows]
    assert [event.split(",")[0] for event in events if event] == ["3 instances in compartment pay"] * 3


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_row_has_its_rule_and_its_chart_when_asked_for_alone(troubled, language):
    view = View(language=language)
    for row in run("triage", {}, troubled, view).rows:
        alone = run("triage", {"instances": row["id"]}, troubled, view)
        assert alone.rows == [row | {"event": None}]
        assert row["rule"].isascii() == row["finding"].isascii() == (language == "en")
        chart = alone.charts[0]
        assert chart.series[0].id == row["id"]
        assert len(chart.series[0].values) == len(chart.times)
        if row["since"]:
            assert chart.start < chart.marks[0].start == moment(row["since"])


def test_a_burstable_baseline_is_drawn(troubled):
    result = run("triage", {"instances": "pinned"}, troubled)
    assert [level.value for level in result.charts[0].levels] == [12.5]
    assert "may be throttled" in result.summary


def test_a_past_moment_is_judged_as_it_was(troubled):
    rows = by_name(run("triage", {"end": ago(6).isoformat()}, troubled))
    assert rows["recovered"]["kind"] == "saturated"
    assert not {"hot", "silent", "down"} & rows.keys()
    with pytest.raises(InputError, match="29 days"):
        run("triage", {"end": ago(24 * 40).isoformat()}, troubled)


def test_anomalies_are_marked_inside_the_window_only(troubled):
    context = Context(troubled.snapshot())
    (instance,) = (i for i in context.fleet.instances.values() if i.name == "recovered")
    (mark,) = anomaly_marks(context, CPU, instance, Window(ago(12), NOW))
    assert abs(mark.start - ago(8)) <= 5 * MINUTE
    assert anomaly_marks(context, CPU, instance, Window(ago(3), NOW)) == []


def test_the_forecast_is_a_range_or_no_trend(troubled):
    result = run("forecast_memory", {"threshold": 90}, troubled)
    full, leaking = result.rows
    assert (full["name"], full["hours_left"]) == ("full", 0)
    assert leaking["hours_left"] == pytest.approx(20, rel=0.05)
    assert moment(leaking["earliest"]) < NOW + 20 * HOUR < moment(leaking["latest"])
    chart = result.charts[1]
    assert len(chart.band.middle) == len(chart.times) == len(chart.series[0].values)
    assert abs(chart.marks[0].start - moment(leaking["expected"])) < MINUTE
    steady = run("forecast_memory", {"instances": "deployed"}, troubled)
    assert (steady.summary, steady.rows[0]["expected"]) == (
        "deployed: No trend: memory is around 70.0%.",
        None,
    )


def test_a_healthy_fleet_gives_an_empty_list():
    fleet = [
        Vm("long-job", cpu=nightly(2, 3), memory=nightly(2, 3, 97)),
        Vm("short-job", cpu=nightly(0.6, 0.65)),
        Vm("straddling-job", cpu=nightly(0.95, 1, 80), memory=nightly(0.95, 1, 70)),
        Vm("weekly-job", cpu=signal(lambda ago: np.where((2 - ago) % 168 < 3, 70, 10))),
        Vm("booting", cpu=99, created=ago(0.4)),
        Vm("restarted", cpu=signal(lambda ago: np.select([ago < 0.4, ago < 9], [99, np.nan], 20))),
        Vm("booted", cpu=since(3, 10, 99), memory=since(3, 60, 10), created=ago(3.3)),
        Vm("database", memory=signal(lambda ago: 95.5 + np.sin(ago))),
        Vm("collected", memory=signal(lambda ago: 88 - 8 * (ago % 6))),
        Vm("deployed-yesterday", memory=since(25, 70, 35)),
        Vm("recovered", cpu=signal(lambda ago: np.where((ago > 2) & (ago < 50), 99, 20))),
        Vm("stopped").end(ago(1), "STOPPED"),
        Vm("plugin-off", monitoring=False),
        *(Vm(f"stays-{n}", cpu=since(2, 60, 30), pool="web") for n in range(2)),
        *(Vm(f"left-{n}", cpu=30, pool="web").end(ago(2), listed=bool(n)) for n in range(2)),
        Vm("replaced", cpu=nightly(1, 2), pool="batch").end(ago(9)),
        Vm("replacement", cpu=nightly(1, 2), pool="batch", created=ago(9)),
    ]
    with serving(fleet) as oci:
        result = oci.ask("triage")
    assert [(row["name"], row["finding"]) for row in result.rows] == []
    assert [missing.name for missing in result.no_data] == ["plugin-off"]


def test_what_cannot_be_read_is_neither_silent_nor_healthy():
    with serving([Vm("here"), Vm("there", region=OSAKA)]) as oci:
        oci.layer.snapshot()
        oci.clock.now += 20 * MINUTE
        oci.fail(404, region=OSAKA, operation="summarize")
        for tool in ("triage", "forecast_memory", "rightsize"):
            result = oci.ask(tool)
            assert "there" not in by_name(result)
            assert [missing.name for missing in result.no_data] == ["there"]
            assert OSAKA in result.summary
            with pytest.raises(OcimonError, match=OSAKA):
                oci.ask(tool, instances="there")


def test_baselines_are_not_read_again_within_the_hour():
    with serving([Vm("a"), Vm("b")]) as oci:
        oci.ask("triage")
        cold = oci.counts()["points"]
        oci.clock.now += 10 * MINUTE
        oci.ask("triage")
        assert cold > 1000
        assert oci.counts()["points"] - cold < 100


@pytest.mark.parametrize("hours", [0, 17.3, 61.9, 140.2])
def test_the_demo_has_its_trouble_listed_and_nothing_else(hours):
    clock = FakeClock(NOW + hours * HOUR)
    with MetricsLayer(DemoSource(clock), clock) as layer:
        rows = run("triage", {}, layer).rows
    found = {(row["name"].rstrip("-0123456789"), row["kind"]) for row in rows}
    assert found - {("worker", "memory_full")} == {
        ("checkout-api", "saturated"),
        ("render", "saturated"),
        ("worker", "leak"),
        ("stg-web", "silent"),
        ("wiki", "throttled"),
        ("api", "step"),
        ("db", "maintenance"),
        ("catalog-mysql", "threshold"),
    }
