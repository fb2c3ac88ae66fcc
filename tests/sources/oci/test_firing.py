"""Which instances an alarm fires on, since when, how gravely and whether suppressed, through the real SDK."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from ocimon.analysis.alarms import firing
from ocimon.core.times import DAY, HOUR, MINUTE
from tests.stand_ins.oci import AlarmRule, Vm, compartment_id
from tests.stand_ins.oci.tenancy import HYPERVISOR, Rejection, stamp

NOW = datetime(2026, 6, 17, 5, 32, tzinfo=UTC)
"""The clock's minute, on a Wednesday."""
OVER_90 = "CpuUtilization[1m].mean() > 90"
OVER_95 = "CpuUtilization[1m].mean() > 95"
GRAVE = {"ruleName": "grave", "query": OVER_95, "severity": "CRITICAL"}
WAYS = {
    "lenient": {},
    "strict": {"counts_before_start": False, "refuses_future_end": True, "longest_query": 400},
    "only true": {"sends_false": False},
}
either_way = pytest.mark.parametrize("ways", WAYS.values(), ids=WAYS)


def ago(minutes):
    return NOW - minutes * MINUTE


def hot(*stretches, level=99.0, otherwise=10.0):
    """A signal at `level` in each stretch, given as its first and last sample in minutes ago."""

    def signal(times):
        age = (NOW.timestamp() - times) / 60
        return np.where(np.any([(a >= age) & (age >= b) for a, b in stretches], axis=0), level, otherwise)

    return signal


def since(minutes, **levels):
    return hot((minutes, -np.inf), **levels)


def grouped(minutes, query=OVER_90, **more):
    return AlarmRule("hot", query, split=False, triggered=ago(minutes), **more)


def fired(source):
    fleet = source.inventory()
    found = source.alarms(fleet)
    return {f.instance and f.instance.name: f for f in firing(found.alarms, fleet.instances, fleet)}


def onsets(source):
    return {name: (NOW - f.since) // MINUTE for name, f in fired(source).items()}


@either_way
def test_a_grouped_alarm_names_those_that_have_held_its_condition_long_enough(tenancy, ways):
    fleet = [
        Vm("first", since(304)),
        Vm("later", since(44)),
        Vm("again", hot((200, 100), (24, -9))),
        Vm("just", since(7)),
        Vm("pending", since(6)),
        Vm("recovered", hot((200, 5))),
        Vm("flapping", lambda times: np.where(times % 180, 99, 10)),
        Vm("elsewhere", 99, compartment="prod/web"),
        Vm("calm"),
    ]
    source = tenancy(*fleet, alarms=[grouped(300, pending="PT5M")], **ways).source()
    assert onsets(source) == {"first": 300, "later": 40, "again": 20, "just": 3}


@either_way
def test_an_onset_is_the_same_each_minute_and_for_every_asker(tenancy, clock, ways):
    fleet = [Vm("first", since(5000)), Vm("days", since(3000)), Vm("late", since(9)), Vm("calm")]
    oci = tenancy(*fleet, alarms=[grouped(5000)], **ways)
    source = oci.source()
    for minutes in (0, 1, 8, 200):
        clock.now += minutes * MINUTE
        assert onsets(source) == onsets(oci.source()) == {"first": 5000, "days": 3000, "late": 9}
    clock.now += MINUTE
    oci.calls.clear()
    fired(source)
    assert oci.counts()["points"] < 15 * len(fleet)


@either_way
def test_onsets_equal_those_counted_minute_by_minute(tenancy, clock, ways):
    random, pending = np.random.default_rng(3), 4
    minutes = pd.date_range(ago(400), ago(-60), freq="min")
    flips = random.random((len(minutes), 6)) < [0.3, 0.1, 0.05, 0.02, 0.01, 0.003]
    over = pd.DataFrame(flips.cumsum(axis=0) % 2 == 0, minutes, list("abcdef")).assign(always=True)
    alarm = grouped(390, pending=f"PT{pending}M")
    source = tenancy(*(Vm(name, 99.0 * held) for name, held in over.items()), alarms=[alarm], **ways).source()
    for step in (0, 1, 1, 5, 13, 1, 30):
        clock.now += step * MINUTE
        judged = over[: clock() - 3 * MINUTE]
        lengths = judged[::-1].cummin().sum()
        expected = {
            name: max(judged.index[-length] + (pending - 1) * MINUTE, alarm.triggered)
            for name, length in lengths[lengths >= pending].items()
        }
        assert {name: f.since for name, f in fired(source).items()} == expected


def test_a_breach_that_ended_while_nobody_looked_has_a_new_onset(tenancy, clock):
    oci = tenancy(Vm("a", 99), Vm("b", hot((50, -20), (-30, -999))), alarms=[grouped(100)])
    source = oci.source()
    assert onsets(source) == {"a": 100, "b": 50}
    clock.now += 2 * HOUR
    assert onsets(source) == {"a": 100, "b": -30}


def test_an_onset_older_than_ocis_minutes_is_the_alarms_own(tenancy):
    source = tenancy(Vm("a", 99), Vm("b"), alarms=[grouped(9 * 1440)]).source()
    assert onsets(source) == {"a": 9 * 1440}


@pytest.mark.parametrize("hole", [3, 5, 60])
def test_a_missing_minute_does_not_end_a_breach(tenancy, hole):
    holed = Vm("holed", hot((hole, hole), level=np.nan, otherwise=99))
    source = tenancy(holed, Vm("whole", 99), alarms=[grouped(100, pending="PT5M")]).source()
    assert onsets(source) == {"holed": 100, "whole": 100}


@either_way
def test_a_long_interval_is_whole_at_the_edge_of_what_is_read(tenancy, ways):
    alarm = grouped(100, "CpuUtilization[30m].max() > 90", pending="PT5M")
    source = tenancy(Vm("a", 99), Vm("spiked", hot((30, 30))), Vm("calm"), alarms=[alarm], **ways).source()
    assert onsets(source) == {"a": 100, "spiked": 26}


@either_way
def test_an_alarm_that_oci_has_yet_to_clear_keeps_its_instance(tenancy, ways):
    assert onsets(tenancy(Vm("a", hot((30, 5))), Vm("b"), alarms=[grouped(30)], **ways).source()) == {"a": 30}


def test_an_alarm_with_a_long_slack_is_judged_that_far_back(tenancy):
    oci = tenancy(Vm("then", hot((60, 20))), Vm("now", since(20)), alarms=[grouped(60, slack="PT30M")])
    assert onsets(oci.source()) == {"then": 60}


@either_way
def test_the_hypervisors_sparse_points_are_one_breach(tenancy, ways):
    sparse = Vm("a", hypervisor_cpu=lambda times: np.where(times % 240, np.nan, 99))
    alarm = grouped(60, namespace=HYPERVISOR, pending="PT5M")
    found = onsets(tenancy(sparse, Vm("b", hypervisor_cpu=5), alarms=[alarm], **ways).source())
    assert found == {"a": 60}


@either_way
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("CpuUtilization[1m].groupBy(resourceId).mean() > 90", {"cpu": 50, "both": 40}),
        (f"{OVER_90} || MemoryUtilization[1m].mean() > 90", {"cpu": 50, "both": 40, "memory": 30}),
        (f"{OVER_90} && MemoryUtilization[1m].mean() > 90", {"both": 20}),
        ('CpuUtilization[1m]{resourceDisplayName =~ "b*|m*"}.mean() > 90', {"both": 40}),
        ("CpuUtilization[5m].groupBy(resourceId).absent()", {"silent": 45}),
        ("CpuUtilization[1m].grouping().max() > 90", {None: 50}),
        ("CpuUtilization[1m].groupBy(faultDomain).max() > 90", {None: 50}),
        ("CpuUtilization[1m].unheard_of() > 90", {None: 50}),
    ],
)
def test_a_query_names_instances_only_where_it_keeps_them_apart(tenancy, query, expected, ways):
    fleet = [
        Vm("calm"),
        Vm("cpu", since(50)),
        Vm("both", since(40), since(20)),
        Vm("memory", memory=since(30)),
        Vm("silent", since(49, level=np.nan)),
    ]
    assert onsets(tenancy(*fleet, alarms=[grouped(50, query)], **ways).source()) == expected


def test_the_query_runs_in_the_alarms_subtree_and_resource_group(tenancy):
    def disk(name, host, other):
        levels = {("oracle_appmgmt", "host"): {"Full": host}, ("oracle_appmgmt", None): {"Full": other}}
        return Vm(name, compartment="prod/web", custom=levels)

    where = {"namespace": "oracle_appmgmt", "resource_group": "host", "compartment": "root", "subtree": True}
    alarm = grouped(10, "Full[1m].max() > 90", **where)
    assert onsets(tenancy(disk("full", 99, 0), disk("empty", 0, 99), alarms=[alarm]).source()) == {"full": 10}


@pytest.mark.parametrize("status", [400, 404, 503])
@pytest.mark.parametrize("operation", ["summarize", "get_alarm"])
def test_an_alarm_whose_query_cannot_be_run_still_fires(tenancy, operation, status):
    oci = tenancy(Vm("a", 99), Vm("b"), alarms=[grouped(10)])
    oci.fail(status, operation=operation)
    assert onsets(oci.source(OCIMON_OCI_TIMEOUT=1)) == {None: 10}


def test_a_split_alarm_whose_states_cannot_be_read_falls_back_on_its_query(tenancy):
    a = Vm("a", 99)
    oci = tenancy(a, Vm("b"), alarms=[AlarmRule("hot", firing={a.id: ago(10)})])
    oci.fail(404, operation="alarm_states")
    assert onsets(oci.source()) == {"a": 10}


def test_a_central_alarm_is_not_pinned_on_the_one_instance_in_view(tenancy):
    alarm = grouped(10, compartment="root", subtree=True)
    oci = tenancy(Vm("mine"), Vm("theirs", 99, compartment="dev"), alarms=[alarm])
    assert onsets(oci.source(COMPARTMENT_ID=compartment_id("prod"))) == {None: 10}
    oci.fail(404, operation="summarize")
    assert onsets(oci.source(COMPARTMENT_ID=compartment_id("prod"))) == {None: 10}


@pytest.mark.parametrize("status", [400, 404])
def test_a_central_alarms_query_runs_in_each_compartment_where_the_subtree_is_barred(tenancy, status):
    fleet = [Vm("a", since(60)), Vm("b", since(30), compartment="dev"), Vm("calm")]
    oci = tenancy(*fleet, alarms=[grouped(60, compartment="root", subtree=True)], subtree_status=status)
    assert onsets(oci.source()) == {"a": 60, "b": 30}


def test_a_reply_too_large_for_oci_is_read_in_halves(tenancy):
    oci = tenancy(Vm("a", since(300)), Vm("b", since(70)), Vm("calm"), alarms=[grouped(300, pending="PT1H")])
    summarize = oci.summarize

    def capped(call):
        streams = summarize(call)
        if call.points > 100:
            raise Rejection(400)
        return streams

    oci.summarize = capped
    assert onsets(oci.source()) == {"a": 241, "b": 11}


@pytest.mark.parametrize("split", [True, False])
def test_each_instance_has_the_rule_that_fires_for_it(tenancy, split):
    worse, bad = Vm("worse", 99), Vm("bad", 92)
    alarm = AlarmRule("hot", OVER_90, severity="WARNING", overrides=[GRAVE], rule="grave", split=split)
    alarm.firing, alarm.rules = {worse.id: ago(10), bad.id: ago(10)}, {bad.id: "BASE"}
    found = fired(tenancy(worse, bad, Vm("calm"), alarms=[alarm]).source())
    assert {name: (f.alarm.severity, f.alarm.query) for name, f in found.items()} == {
        "worse": ("CRITICAL", OVER_95),
        "bad": ("WARNING", OVER_90),
    }


def test_an_override_inherits_what_it_leaves_out(tenancy):
    lasting = {"ruleName": "lasting", "severity": "CRITICAL", "pendingDuration": "PT1H", "query": None}
    alarm = grouped(30, severity="INFO", overrides=[lasting], rule="lasting")
    found = fired(tenancy(Vm("long", since(89)), Vm("short", since(20)), alarms=[alarm]).source())
    assert {name: (f.alarm.severity, f.alarm.query, f.since) for name, f in found.items()} == {
        "long": ("CRITICAL", OVER_90, ago(30)),
        "short": ("INFO", OVER_90, ago(20)),
    }


def test_a_grave_rule_with_no_instance_is_not_lost_behind_a_mild_one(tenancy):
    alarm = grouped(10, severity="WARNING", overrides=[GRAVE], rule="grave")
    found = fired(tenancy(Vm("bad", 92), Vm("calm"), alarms=[alarm]).source())
    assert {name: f.alarm.severity for name, f in found.items()} == {None: "CRITICAL", "bad": "WARNING"}


def suppression(dimensions=None, start=NOW - 30 * DAY, end=NOW + DAY, recurs="", target="ALARM", **more):
    recurrence = {
        "conditionType": "RECURRENCE",
        "suppressionRecurrence": recurs,
        "suppressionDuration": "PT8H",
    }
    return {
        "alarmSuppressionTarget": {"targetType": target},
        "level": "DIMENSION" if dimensions else "ALARM",
        "dimensions": dimensions,
        "timeSuppressFrom": stamp(start),
        "timeSuppressUntil": stamp(end),
        "suppressionConditions": [recurrence] if recurs else None,
        **more,
    }


A, B = Vm("a", 99), Vm("b", 99, fault_domain=2)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (suppression({"resourceId": A.id}), "a"),
        (suppression({"resourceId": A.id.upper()}), "a"),
        (suppression({"faultDomain": "FAULT-DOMAIN-2"}), "b"),
        (suppression({"resourceId": A.id, "faultDomain": "FAULT-DOMAIN-2"}), ""),
        (suppression({"misspelt": "x"}), ""),
        (suppression(), "ab"),
        (suppression(target="COMPARTMENT"), "ab"),
        (suppression(level="DIMENSION"), ""),
        (suppression(lifecycleState=None), "ab"),
        (suppression(lifecycleState="DELETED"), ""),
        (suppression(start=NOW + MINUTE), ""),
        (suppression(end=NOW), ""),
        (suppression({"resourceId": B.id}, recurs="FREQ=DAILY;BYHOUR=5;BYMINUTE=30"), "b"),
        (suppression(recurs="FREQ=DAILY;BYHOUR=5;BYMINUTE=33"), ""),
        (suppression(recurs="FREQ=DAILY"), "ab"),
        (suppression(recurs="FREQ=DAILY;BYHOUR=21"), ""),
        (suppression(recurs="FREQ=WEEKLY;BYDAY=MO,TU;BYHOUR=22"), "ab"),
        (suppression(recurs="FREQ=WEEKLY;BYDAY=WE;BYHOUR=22"), ""),
        (suppression(recurs="FREQ=DAILY;BYHOUR=2", start=NOW - HOUR), ""),
        (suppression(recurs="FREQ=DAILY;BYHOUR=2", end=NOW - HOUR), ""),
        (suppression(recurs="every night"), ""),
        (suppression(suppressionConditions=[{"conditionType": "NEW"}]), ""),
        (suppression(timeSuppressUntil=None), ""),
    ],
)
def test_a_suppression_holds_for_its_instances_and_its_times(tenancy, given, expected):
    alarm = AlarmRule("hot", firing={A.id: ago(9), B.id: ago(9)}, suppressions=[given])
    found = fired(tenancy(A, B, alarms=[alarm]).source())
    assert {name: f.alarm.suppressed for name, f in found.items()} == {
        name: name in expected for name in "ab"
    }


@pytest.mark.parametrize(("given", "of_b"), [(suppression(), True), (suppression(A.dimensions()), False)])
def test_a_grouped_alarm_is_suppressed_in_the_same_way(tenancy, given, of_b):
    found = fired(tenancy(A, B, alarms=[grouped(9, suppressions=[given])]).source())
    assert {name: f.alarm.suppressed for name, f in found.items()} == {"a": True, "b": of_b}


@pytest.mark.parametrize("status", [404, 503])
def test_suppressions_that_cannot_be_read_hide_nothing(tenancy, status):
    oci = tenancy(A, B, alarms=[AlarmRule("hot", firing={A.id: ago(9)}, suppressions=[suppression()])])
    oci.fail(status, operation="list_suppressions")
    found = fired(oci.source(OCIMON_OCI_TIMEOUT=3))
    assert {name: f.alarm.suppressed for name, f in found.items()} == {"a": False}
