import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ocimon.analysis import drafts
from ocimon.analysis.alarms import firing
from ocimon.analysis.coverage import Coverage
from ocimon.catalog.alarm import Alarm, Trigger
from ocimon.catalog.fleet import Fleet, Gap, Resource
from ocimon.catalog.metric import CPU, HYPERVISOR_CPU, METRICS
from ocimon.core.times import DAY, HOUR

NOW = datetime(2026, 6, 17, tzinfo=UTC)
INSTANCES = [
    Resource("a", "web-01", "tokyo", "prod", pool_id="p"),
    Resource("b", "web-02", "tokyo", "prod", pool_id="p"),
    Resource("c", 'db "main", {1}', "tokyo", "prod"),
    Resource("d", "box", "tokyo", "dev"),
    Resource("e", "far", "ashburn", "prod"),
]
FLEET = Fleet({i.id: i for i in INSTANCES}, {"t": "root", "prod": "prod", "dev": "dev"}, ("tokyo",), "t")
ALARM = Alarm("1", "CPU", "tokyo", "CRITICAL", CPU.namespace, "CpuUtilization[1m].mean() > 90", "prod")
RULE = drafts.Rule(CPU, ">", 90, 5)


def covered(alarm, instances, fleet):
    coverage = Coverage(instances, fleet)
    reach = coverage.selected(alarm) & coverage.placed(alarm, alarm.subtree)
    return coverage.among(reach & coverage.able_to_fire(alarm))


def ids(instances):
    return "".join(sorted(i.id for i in instances))


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("", "abc"),
        ("{}", "abc"),
        ('{resourceID = "A"}', "a"),
        ('{resourceId =~ "a|c|d"}', "ac"),
        ('{resourceDisplayName =~ "web-*", resourceId != "a"}', "b"),
        ('{resourceDisplayName = "web-*"}', ""),
        ('{resourceDisplayName !~ "web*"}', "c"),
        (r'{resourceDisplayName = "db \"main\", {1}"}', "c"),
        ("{instancePoolId=p}", "ab"),
        ('{misspelt = "a"}', "abc"),
        ('{resourceId = "a"}.max() > 9 || MemoryUtilization[5m]{resourceId = "c"}', "ac"),
    ],
)
def test_an_alarm_covers_what_its_query_selects(selector, expected):
    alarm = replace(ALARM, query=f"CpuUtilization[1m]{selector}.mean() > 90")
    assert ids(covered(alarm, INSTANCES, FLEET)) == expected


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"enabled": False}, ""),
        ({"resource_group": "host"}, ""),
        ({"query": "Cpu[1m]{resourceId=a}.max() > 9", "queries": ("Cpu[1m]{resourceId=b}.max() > 9",)}, "ab"),
        ({"namespace": HYPERVISOR_CPU.namespace, "query": "Cpu[1m]{instancePoolId=p}.max() > 9"}, "abc"),
        ({"namespace": "oci_autonomous_database"}, ""),
        ({"metric_compartment_id": "t"}, ""),
        ({"metric_compartment_id": "t", "subtree": True}, "abcd"),
    ],
)
def test_an_alarm_covers_only_its_own_place(changes, expected):
    assert ids(covered(replace(ALARM, **changes), INSTANCES, FLEET)) == expected


def test_an_alarm_on_the_agent_does_not_cover_an_instance_without_one():
    assert covered(ALARM, [replace(INSTANCES[0], monitoring=False)], FLEET) == []


def test_no_instance_is_blamed_unless_it_is_the_only_one_watched():
    vague = replace(ALARM, firing_since=NOW)
    found = firing([vague, replace(vague, metric_compartment_id="dev"), ALARM], FLEET.instances, FLEET)
    assert [f.instance and f.instance.id for f in found] == [None, "d"]


@pytest.mark.parametrize(
    "changes",
    [
        {"firing_on": {"stranger": NOW}},
        {"firing_on": {"stranger": NOW, "another": NOW}},
        {"metric_compartment_id": "empty"},
        {"query": 'CpuUtilization[1m]{resourceId = "stranger"}.absent()'},
        {"metric_compartment_id": "t", "subtree": None},
    ],
)
def test_an_alarm_on_no_known_instance_fires_for_the_whole_fleet(changes):
    [found] = firing([replace(ALARM, firing_since=NOW, **changes)], FLEET.instances, FLEET)
    assert (found.instance, found.since) == (None, NOW)


def test_an_alarm_on_no_known_instance_does_not_concern_a_part_of_the_fleet():
    alarm = replace(ALARM, firing_since=NOW, firing_on={"stranger": NOW})
    assert firing([alarm, replace(alarm, firing_on={}, region="far")], {"a": INSTANCES[0]}, FLEET) == []


@pytest.mark.parametrize("changes", [{"firing_on": {"z": NOW}}, {"query": "Cpu[1m]{resourceId=z}.absent()"}])
def test_an_alarm_on_a_terminated_instance_fires_for_those_who_ask_about_the_rest(changes):
    gone = Resource("z", "old", "tokyo", "prod", state="TERMINATED", gone_by=NOW - HOUR)
    fleet = replace(FLEET, instances={**FLEET.instances, "z": gone})
    alarm = replace(ALARM, firing_since=NOW, **changes)
    assert [f.instance for f in firing([alarm], FLEET.instances, fleet)] == [None]
    assert [f.instance for f in firing([alarm], fleet.instances, fleet)] == [gone]


@pytest.mark.parametrize(("other", "expected"), [("a", INSTANCES[0]), ("stranger", None)])
def test_an_alarm_by_ocid_is_pinned_on_an_instance_only_if_it_has_no_other(other, expected):
    query = f"Cpu[1m]{{resourceId=a}}.max() > 9 || Memory[1m]{{resourceId={other}}}.max() > 9"
    alarm = replace(ALARM, query=query, firing_since=NOW, metric_compartment_id="t", subtree=True)
    fleet = replace(FLEET, tenancy_id=None)
    assert [f.instance for f in firing([alarm], fleet.instances, fleet)] == [expected]


def test_a_suppressed_instance_does_not_hide_an_unknown_one():
    alarm = replace(ALARM, firing_since=NOW, firing_on={"a": NOW, "stranger": NOW})
    assert [f.instance for f in firing([alarm], FLEET.instances, FLEET)] == [INSTANCES[0]]
    alarm = replace(alarm, triggers={"a": Trigger(ALARM.severity, ALARM.query, suppressed=True)})
    found = firing([alarm], FLEET.instances, FLEET)
    assert [(f.instance, f.alarm.suppressed) for f in found] == [(INSTANCES[0], True), (None, False)]


def test_the_only_instance_is_not_blamed_where_others_may_be_hidden():
    fleet = replace(FLEET, gaps=(Gap("tokyo", "dev", "Denied."),))
    alarm = replace(ALARM, firing_since=NOW, metric_compartment_id="dev")
    assert [f.instance for f in firing([alarm], fleet.instances, fleet)] == [None]


def test_an_instance_that_left_before_an_alarm_began_is_no_suspect():
    gone = Resource("z", "old", "tokyo", "dev", gone_by=NOW - DAY)
    fleet = replace(FLEET, instances={**FLEET.instances, "z": gone})
    alarm = replace(ALARM, firing_since=NOW, metric_compartment_id="dev")
    assert [f.instance for f in firing([alarm], fleet.instances, fleet)] == [INSTANCES[3]]


@pytest.mark.parametrize("widest", ["instance", "pool", "compartment", "tenancy"])
@pytest.mark.parametrize("chosen", ["a", "ab", "abc", "ac", "abcd", "abcde", "ce"])
def test_drafts_watch_exactly_what_was_chosen(chosen, widest):
    targets = drafts.targets([FLEET.instances[i] for i in chosen], FLEET, widest, CPU)
    alarms = [
        Alarm("", "", t.region, "", CPU.namespace, RULE.query(t), t.compartment_id, t.subtree)
        for t in targets
    ]
    assert ids(i for alarm in alarms for i in covered(alarm, INSTANCES, FLEET)) == chosen


def test_a_whole_pool_is_watched_as_a_pool_and_a_counter_as_a_rate():
    [pool] = drafts.targets(INSTANCES[:2], FLEET, "pool", CPU)
    rule = replace(RULE, metric=METRICS["network_in"], threshold=2e7)
    assert rule.query(pool) == 'NetworksBytesIn[1m]{instancePoolId = "p"}.rate() > 20000000'


@pytest.mark.parametrize("name", ["it's $HOME", '"; echo no; "', "`echo no` $(echo no) \\", "経理 サーバー"])
def test_a_shell_passes_any_name_on_as_text(name):
    command = drafts.command(RULE, [drafts.Target("tokyo", "prod", name)])
    show_arguments = """oci() { "$PYTHON" -Sc 'import json, sys; print(json.dumps(sys.argv[2:]))' - "$@"; }"""
    environment = {"PYTHON": sys.executable, "TOPIC_ID": "ocid1.onstopic.x", "PYTHONUTF8": "1"}
    given = json.loads(
        subprocess.check_output(["/bin/sh", "-c", f"{show_arguments}\n{command}"], env=environment)
    )
    options = dict(zip(given[3::2], given[4::2], strict=True))
    assert options["--display-name"] == f"CpuUtilization > 90 on {name}"
    assert options["--query-text"] == ALARM.query
    assert json.loads(options["--destinations"]) == ["ocid1.onstopic.x"]


def test_terraform_gets_any_name_as_a_literal():
    code = drafts.terraform(RULE, [drafts.Target("tokyo", "prod", '${var.x} %{if} "q" \\\n\b経理')])
    assert r'= "CpuUtilization > 90 on $${var.x} %%{if} \"q\" \\  経理"' in code
