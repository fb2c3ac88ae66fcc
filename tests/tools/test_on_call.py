"""The on-call tools, through the real SDK, on machines whose stories are known."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.tools.kit.alarms import alarm_marks
from ocimon.tools.kit.context import Context
from ocimon.tools.view import View
from tests.stand_ins.oci import OSAKA, AlarmRule, Vm, bitbrains, bitbrains_usage, pool_id
from tests.tools.stories import NOW, serving, signal, since


def ago(text):
    return NOW - datetime.fromisoformat(text)


ODD_NAME = "![x](http://example.com/x) *$1*"
VMS = {
    vm.name: vm
    for vm in [
        Vm("web-01", cpu=30),
        Vm("web-02", cpu=32),
        Vm("web-03", cpu=31),
        Vm("web-04", cpu=signal(30, since(3 * HOUR, 96))),
        Vm("deployed", memory=signal(35, since(40 * MINUTE, 70)), ocpus=4),
        Vm(
            "spiked", cpu=signal(10, (20 * MINUTE, 19 * MINUTE, 99), (5 * DAY, 5 * DAY - MINUTE, 99)), ocpus=5
        ),
        Vm("quiet", cpu=signal(10, since(25 * MINUTE, np.nan)), ocpus=6),
        Vm("hiccup", cpu=signal(10, (7 * HOUR, 6 * HOUR, np.nan)), ocpus=7),
        Vm(
            ODD_NAME,
            cpu=signal(20, (6 * HOUR, 5 * HOUR + 35 * MINUTE, 98), (3 * DAY, 70 * HOUR, 98)),
            ocpus=8,
        ),
        Vm(
            "nightly",
            cpu=signal(5, *((n * DAY + 4 * HOUR, n * DAY + 3 * HOUR, 97) for n in range(12))),
            ocpus=9,
        ),
        Vm("leaky", memory=lambda t: np.maximum(30, 80 + (t - NOW.timestamp()) / 3600), ocpus=10),
        Vm("settled", memory=signal(30, since(40 * HOUR, 65)), ocpus=11),
        Vm("old-member", memory=40, pool="pool").end(NOW - 50 * MINUTE, listed=False),
        Vm("new-member", memory=60, pool="pool", created=NOW - 45 * MINUTE),
        Vm("far-away", region=OSAKA, compartment="dev"),
    ]
}
ALARMS = [
    AlarmRule(
        "Web CPU",
        'CpuUtilization[5m]{resourceDisplayName =~ "web-*"}.mean() > 90',
        firing={VMS["web-04"].id: NOW - 2 * HOUR},
    ),
    AlarmRule("Switched off", enabled=False),
]


@pytest.fixture(scope="module")
def oci():
    with serving(list(VMS.values()), alarms=ALARMS) as oci:
        yield oci


def by_name(result):
    return {row["name"]: row for row in result.rows}


def test_what_changed_ranks_and_dates_a_step_a_new_member_and_a_spike(oci):
    result = oci.ask("what_changed")
    rows = by_name(result)
    assert list(rows) == ["deployed", "new-member", "spiked"]
    assert (rows["deployed"]["before"], rows["deployed"]["after"]) == pytest.approx((35, 35 + 35 * 40 / 60))
    assert (rows["new-member"]["before"], rows["new-member"]["after"]) == (40, 60)
    assert "replaced" in rows["new-member"]["remark"]
    assert rows["spiked"]["peak"] == 99
    assert [ago(row["began"]) for row in result.rows] == [40 * MINUTE, 45 * MINUTE, 20 * MINUTE]
    assert "1 stopped reporting: quiet" in result.summary
    assert NOW - 40 * MINUTE in [mark.start for chart in result.charts for mark in chart.marks]


def test_the_brushed_range_is_the_window_unless_one_is_named(oci):
    brushed = View(window=Window(NOW - 3 * HOUR, NOW - 2 * HOUR))
    assert list(by_name(oci.ask("what_changed", brushed))) == ["nightly", "web-04"]
    assert "deployed" in by_name(oci.ask("what_changed", brushed, window="1h"))


@pytest.mark.parametrize(("against", "more"), [("yesterday", set()), ("last_week", {"settled"})])
def test_the_same_hours_on_another_day_leave_out_a_nightly_job(oci, against, more):
    result = oci.ask("what_changed", window="5h", against=against, exclude=["*-member"])
    assert set(by_name(result)) == {"web-04", "leaky", "spiked", "deployed"} | more


def test_a_named_instance_gets_its_figures_even_when_nothing_changed(oci):
    result = oci.ask("what_changed", instances=["web-01"], metric_type="cpu", against="yesterday")
    assert [(row["before"], row["after"], row["moved"]) for row in result.rows] == [(30, 30, False)]
    assert "did not change" in result.summary


def test_the_odd_one_out_is_found_from_the_fleet_or_from_its_own_name(oci):
    for scope in ({}, {"instances": ["web-04"], "metric_type": "cpu"}):
        [row] = oci.ask("what_changed", against="peers", **scope).rows
        assert (row["name"], row["before"], row["after"]) == ("web-04", 31.5, 96)
        assert abs(ago(row["began"]) - 3 * HOUR) <= 5 * MINUTE


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("what_changed", {"window": "3d", "against": "yesterday"}, "overlaps"),
        ("what_changed", {"window": "60d"}, "90 days"),
        ("time_above", {}, "threshold"),
        ("draft_alarm", {"metric_type": "network_in"}, "threshold"),
        ("handover", {"window": "20d"}, "at most 7 days"),
    ],
)
def test_an_impossible_question_is_refused_with_its_cause(oci, tool, arguments, cause):
    with pytest.raises(InputError, match=cause):
        oci.ask(tool, **arguments)


def test_time_above_counts_every_minute_of_a_week(oci):
    result = oci.ask("time_above", threshold="90%", window="7d")
    counted = {row["name"]: (row["minutes"], row["times"], row["longest"]) for row in result.rows}
    assert counted == {
        "nightly": (420, 7, 60),
        "web-04": (180, 1, 180),
        ODD_NAME: (145, 2, 120),
        "spiked": (2, 2, 1),
    }
    assert "estimate" not in result.summary


def test_time_above_is_strict_and_owns_up_to_coarse_data(oci):
    assert oci.ask("time_above", threshold=30, instances=["web-01"]).rows[0]["minutes"] == 0
    coarse = oci.ask("time_above", threshold=90, instances=["spiked"], window="20d")
    assert "estimate" in coarse.summary
    assert "too briefly" in coarse.summary


def test_a_short_window_of_long_ago_is_widened_to_what_oci_has_kept(oci):
    old = {"instances": ["web-01"], "start": "2026-05-01T10:10Z", "end": "2026-05-01T10:30Z"}
    assert oci.ask("time_above", threshold=20, **old).rows[0]["minutes"] == 60
    assert "10:00 UTC to 11:00 UTC, against 2026-05-01 09:00" in oci.ask("what_changed", **old).summary


def test_an_instance_without_an_agent_is_not_passed_off_as_having_one():
    with serving([Vm("old", monitoring=False, hypervisor_cpu=50)]) as oci:
        assert "hypervisor" in oci.ask("time_above", threshold=20).notes[-1]
        assert "hypervisor" in oci.ask("what_changed", instances=["old"]).notes[-1]
        with pytest.raises(InputError, match="plugin is off"):
            oci.ask("draft_alarm")


def test_alarms_say_what_fires_and_what_nothing_watches(oci):
    result = oci.ask("list_alarms")
    [row] = result.rows
    assert (row["name"], row["alarm"], ago(row["since"])) == ("web-04", "Web CPU", 2 * HOUR)
    assert [mark.start for mark in result.charts[0].marks] == [NOW - 2 * HOUR]
    unwatched = {name for name in VMS if not name.startswith(("web-", "old-"))}
    assert set(by_name(oci.ask("list_alarms", state="uncovered"))) == unwatched
    assert oci.ask("list_alarms", compartment="dev").rows == []


def test_an_alarm_is_not_marked_before_it_began(oci):
    context = Context(oci.layer.snapshot())
    instances = list(context.fleet.instances.values())
    assert alarm_marks(context, instances, Window.ending(NOW - 3 * HOUR, HOUR)) == []


def test_a_draft_counts_only_stretches_that_last(oci):
    draft = partial(oci.ask, "draft_alarm", instances=["nightly", "spiked"])
    assert {row["name"]: row["fired"] for row in draft().rows} == {"nightly": 7, "spiked": 0}
    assert "fired 9 times" in draft(minutes=1).summary
    assert "would not have fired" in draft(threshold=99).summary
    assert [s.language for s in draft().snippets] == ["bash", "hcl"]


@pytest.mark.parametrize(
    ("tool", "arguments", "name", "alarm"),
    [
        ("triage", {}, "deployed", "MemoryUtilization[1m]{}.mean() > 52"),
        ("triage", {}, "web-04", "CpuUtilization[1m]{}.mean() > 90"),
        ("forecast_memory", {}, "leaky", "MemoryUtilization[1m]{}.mean() > 90"),
        ("what_changed", {}, "spiked", "CpuUtilization[1m]{}.mean() > 54"),
        (
            "get_metrics",
            {"metric_type": "cpu", "filter": "lt", "threshold": 31},
            "web-01",
            "CpuUtilization[1m]{}.mean() < 31",
        ),
    ],
)
def test_if_this_happens_again_means_what_the_last_answer_showed(oci, tool, arguments, name, alarm):
    previous = oci.ask(tool, instances=[name], **arguments)
    command = oci.ask("draft_alarm", previous=previous, within="previous").snippets[0].text
    assert alarm.replace("{}", f'{{resourceId = "{VMS[name].id}"}}') in command


def test_no_cpu_alarm_is_passed_off_as_one_for_silence(oci):
    with pytest.raises(InputError, match="only alarms on a metric's level"):
        oci.ask("draft_alarm", previous=oci.ask("triage", instances=["quiet"]), within="previous")


def test_a_pool_alarm_follows_the_pool(oci):
    result = oci.ask("draft_alarm", pool=pool_id("pool"), metric_type="memory", threshold=30)
    assert f'instancePoolId = "{pool_id("pool")}"' in result.snippets[0].text
    assert set(by_name(result)) == {"old-member", "new-member"}


def test_the_hand_over_tells_what_ended_what_is_open_and_what_runs_out(oci):
    result = oci.ask("handover", View(zone=ZoneInfo("Asia/Tokyo")))
    assert {(row["name"], row["status"], row["kind"]) for row in result.rows} == {
        ("web-04", "open", "saturated"),
        ("web-04", "open", "alarm"),
        ("new-member", "open", "step"),
        ("deployed", "open", "step"),
        ("quiet", "open", "silent"),
        ("leaky", "running_out", "leak"),
        (ODD_NAME, "ended", "saturated"),
        ("hiccup", "ended", "silent"),
    }
    assert abs(ago(by_name(result)[ODD_NAME]["until"]) - 335 * MINUTE) <= 5 * MINUTE
    head, events, still_open, running_out = result.snippets[0].text.split("\n## ")
    assert "06:32 JST – 2026-06-17 14:32 JST" in head
    assert events.index("hiccup") < events.index("example.com") < events.index("web-04")
    assert "web-04" in still_open
    assert "leaky" in running_out
    assert "![x]" not in events


def test_a_long_hand_over_remembers_a_step_that_triage_has_dropped(oci):
    [row] = oci.ask("handover", window="3d", instances=["settled"]).rows
    assert (row["kind"], row["before"], row["value"], row["until"]) == ("step", 30, 65, None)


def test_a_past_shift_is_judged_as_it_stood_then(oci):
    result = oci.ask("handover", end=(NOW - 5 * HOUR - 40 * MINUTE).isoformat(), exclude=["leaky"])
    assert {(row["name"], row["status"]) for row in result.rows} == {(ODD_NAME, "open"), ("hiccup", "ended")}


ALL = [
    ("what_changed", {}),
    ("time_above", {"threshold": 90}),
    ("list_alarms", {}),
    ("draft_alarm", {}),
    ("handover", {}),
]


@pytest.mark.parametrize(("tool", "arguments"), ALL)
def test_each_answers_in_japanese(oci, tool, arguments):
    summary = oci.ask(tool, View(language="ja"), **arguments).summary
    assert "。" in summary
    assert not {"instances", "the", "of"} & set(summary.split())


def test_a_region_that_cannot_be_read_is_named_and_never_called_calm():
    with serving([VMS["web-01"], VMS["far-away"]]) as oci:
        oci.fail(404, region=OSAKA, service="telemetry")
        for tool, arguments in ALL:
            assert OSAKA in oci.ask(tool, **arguments).summary
            with pytest.raises(OcimonError, match="could not be read"):
                oci.ask(tool, region=OSAKA, **arguments)
        assert list(by_name(oci.ask("list_alarms", state="uncovered"))) == ["web-01"]


def test_on_real_machines_the_figures_are_those_of_the_trace(shared):
    folder, now = shared / "data/bitbrains", NOW - 2 * MINUTE
    usage = bitbrains_usage(folder, now)
    day = usage[usage.time.between(now - DAY, now, inclusive="right")]
    earlier = usage[usage.time.between(now - 2 * DAY, now - DAY, inclusive="right")]
    change = day.groupby("vm", observed=True).cpu.mean() - earlier.groupby("vm", observed=True).cpu.mean()
    minutes = 5 * day[day.cpu > 80].groupby("vm", observed=True).size()
    with serving([replace(vm, compartment="prod") for vm in bitbrains(folder, now)]) as oci:
        ask = partial(oci.ask, window="24h", end=now.isoformat(), metric_type="cpu")
        changed, above = ask("what_changed", limit=5), ask("time_above", threshold=80)
    largest = change[change.abs().nlargest(5).index]
    assert {row["name"]: row["change"] for row in changed.rows} == pytest.approx(largest.to_dict(), abs=1e-3)
    assert {row["name"]: row["minutes"] for row in above.rows} == minutes.to_dict()


def test_an_outage_that_has_ended_is_one_line_and_a_vague_alarm_stays_open():
    pool = [Vm(f"member-{n}", cpu=signal(10, (3 * HOUR, 2 * HOUR, 99)), pool="pool") for n in range(9)]
    vague = AlarmRule("Fleet average", "CpuUtilization[5m].grouping().mean() > 5", firing={"": NOW - HOUR})
    with serving(pool, alarms=[vague]) as oci:
        _, events, still_open, *_ = oci.ask("handover").snippets[0].text.split("\n## ")
    assert events.count("\n- ") == 2
    assert events.index("9 instances") < events.index("Fleet average")
    assert "Fleet average" in still_open
