import json
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from ocimon.alarm import Alarm
from ocimon.analysis import drafts
from ocimon.analysis.alarms import covered, firing
from ocimon.fleet import Fleet, Instance
from ocimon.metric import CPU, METRICS

NOW = datetime(2026, 6, 17, tzinfo=UTC)
INSTANCES = [
    Instance("a", "web-01", "tokyo", "prod", pool_id="p"),
    Instance("b", "web-02", "tokyo", "prod", pool_id="p"),
    Instance("c", 'db "main", {1}', "tokyo", "prod"),
    Instance("d", "box", "tokyo", "dev"),
    Instance("e", "far", "ashburn", "prod"),
]
FLEET = Fleet({i.id: i for i in INSTANCES}, {"t": "root", "prod": "prod", "dev": "dev"}, ("tokyo",), "t")
ALARM = Alarm("1", "CPU", "tokyo", "CRITICAL", CPU.namespace, "CpuUtilization[1m].mean() > 90", "prod")
RULE = drafts.Rule(CPU, ">", 90, 5)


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


@pytest.mark.parametrize("widest", ["instance", "pool", "compartment", "tenancy"])
@pytest.mark.parametrize("chosen", ["a", "ab", "abc", "ac", "abcd", "abcde", "ce"])
def test_drafts_watch_exactly_what_was_chosen(chosen, widest):
    targets = drafts.targets([FLEET.instances[i] for i in chosen], FLEET, widest)
    alarms = [
        Alarm("", "", t.region, "", CPU.namespace, RULE.query(t), t.compartment_id, t.subtree)
        for t in targets
    ]
    assert ids(i for alarm in alarms for i in covered(alarm, INSTANCES, FLEET)) == chosen


def test_a_whole_pool_is_watched_as_a_pool_and_a_counter_as_a_rate():
    [pool] = drafts.targets(INSTANCES[:2], FLEET, "pool")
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
