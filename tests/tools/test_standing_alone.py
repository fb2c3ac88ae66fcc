"""An answer says what it covers, in words that hold on another day and in another process."""

import re

import pytest

from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm, autonomous, balancer, compartment_id, deployment, done_to, mysql
from tests.tools.stories import NOW, serving, signal, since

REBOOT = {"type": "computeApi.InstanceAction.begin", "details": {"instanceActionType": "reset"}}


@pytest.fixture(scope="module")
def shop():
    web = Vm("web", cpu=signal(20, since(2 * HOUR, 99)), compartment="shop")
    lost = Vm("lost", **dict.fromkeys(("cpu", "memory"), signal(30, since(25 * MINUTE, float("nan")))))
    audit = [deployment("v2", NOW - 40 * HOUR, compartment="shop"), deployment("v1", NOW - 20 * DAY)]
    audit += [done_to(web, NOW - hours * HOUR, **REBOOT) for hours in (26, 28, 30)]
    services = [autonomous("orders"), mysql("stock"), balancer("lb")]
    with serving([web, lost], services=services, audit=audit) as oci:
        yield oci


@pytest.mark.parametrize("tool", ["triage", "timeline", "investigate"])
@pytest.mark.parametrize(("kind", "title"), [("mysql", "MySQL systems"), ("instance", "instances")])
def test_a_kind_is_named_as_the_scope(shop, tool, kind, title):
    result = shop.ask(tool, kind=kind)
    assert result.read_as.endswith(f", {title}")
    assert f"Scope: {title}." in result.summary
    assert f"Scope: {title}." in result.facts[0].text or result.facts[0].about


def test_a_sentence_that_names_its_kind_does_not_repeat_it(shop):
    result = shop.ask("get_metrics", kind="autonomous_database", metric_type="storage")
    assert result.read_as == "storage, latest, Autonomous Databases"
    assert "Scope" not in result.summary


def test_an_ocid_reads_as_its_name(shop):
    [orders] = (
        one.id
        for one in shop.layer.snapshot().with_services().fleet.services.values()
        if one.name == "orders"
    )
    assert shop.ask("triage", instances=orders.upper()).read_as.endswith(", orders")
    assert shop.ask("triage", compartment=compartment_id("shop")).read_as.endswith(", compartment shop")


def test_only_changes_reach_back_two_weeks_and_quote_the_last_deployment(shop):
    result = shop.ask("timeline", only="changes")
    assert result.summary.startswith(
        "Timeline for the last 14 days. Changes: 4. At 2026-06-15 13:32 UTC: Dep"
    )
    assert [row["type"] for row in result.rows] == ["deployment", "reboot", "reboot", "reboot"]


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("tool", ["timeline", "handover"])
def test_a_note_has_only_absolute_times(shop, tool, language):
    note = shop.ask(tool, View(language=language)).snippets[0].text.replace("\\", "")
    assert "2026-06-17 05:07 UTC" in note
    assert not re.search(r"today|the last|25 min|今日|本日|過去\d|25分", note)


def pooled(**group):
    return [Vm(f"node-{n}", cpu=signal(30, since(40 * MINUTE, 95)), **group) for n in range(3)] + [
        Vm(f"other-{n}", cpu=30) for n in range(12)
    ]


@pytest.mark.parametrize(
    ("tool", "group", "words"),
    [
        ("investigate", {"cluster": "k8s", "node_pool": "np-a"}, "It reaches all of np-a."),
        ("investigate", {"pool": "front"}, "It reaches all of front."),
        ("triage", {"pool": "front"}, "3 instances in pool front"),
    ],
)
def test_a_group_has_its_name_in_the_first_answer(tool, group, words):
    with serving(pooled(**group)) as oci:
        assert words in oci.ask(tool).summary
