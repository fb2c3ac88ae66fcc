"""The timeline, and the events that other tools share with it."""

import logging
import pickle
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from ocimon.catalog.fleet import Place
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.alarm_histories import MOST_ALARMS
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import event_marks, events_in
from ocimon.tools.registry import run
from ocimon.tools.timeline import findings
from ocimon.tools.view import View
from tests.conftest import FakeClock
from tests.stand_ins.oci import (
    OSAKA,
    TOKYO,
    AlarmRule,
    AuditEvent,
    Vm,
    balancer,
    compartment_id,
    deployment,
    done_to,
)
from tests.stand_ins.oci.audit import SECRETS
from tests.tools.stories import NOW, serving, signal

REBOOT = {"type": "computeApi.InstanceAction.begin", "details": {"instanceActionType": "reset"}}
LONG_GONE = Vm("long-gone")


def told(result):
    return [(row["time"][11:16], row["type"], row["name"]) for row in result.rows]


def events_of(oci, *names, window=Window.ending(NOW, DAY), **options):  # noqa: B008
    context = Context(oci.layer.snapshot())
    context.include_services()
    named = [one for one in context.fleet.resources.values() if one.name in names]
    return events_in(context, named, window, **options)


@pytest.fixture(scope="module")
def incident():
    web, other = Vm("web-01", cpu=signal(20, (4 * HOUR, 2 * HOUR, 99))), Vm("web-02", cpu=20)
    audit = [
        deployment("shop | *v2* <b>", NOW - 4 * HOUR - 3 * MINUTE),
        done_to(web, NOW - 2 * HOUR - MINUTE, **REBOOT),
        done_to(other, NOW - HOUR, **REBOOT, status="409"),
        done_to(LONG_GONE, NOW - 30 * MINUTE, "computeApi.TerminateInstance.begin"),
        deployment("elsewhere", NOW - HOUR, compartment="dev"),
        deployment("long ago", NOW - 60 * DAY),
    ]
    alarms = [
        AlarmRule("Hot", spells=[(NOW - 230 * MINUTE, NOW - 115 * MINUTE)]),
        AlarmRule("Quiet", spells=[(NOW - 3 * DAY, NOW - 2 * DAY)]),
        AlarmRule("Dev", compartment="dev", spells=[(NOW - 3 * HOUR, NOW - 2 * HOUR)]),
    ]
    with serving([web, other, Vm("box", compartment="dev")], audit=audit, alarms=alarms) as oci:
        yield oci


def test_changes_alarms_and_findings_are_told_in_order(incident):
    result = incident.ask("timeline", compartment="prod")
    assert told(result) == [
        ("01:29", "deployment", "shop | *v2* <b>"),
        ("01:32", "finding_began", "web-01"),
        ("01:42", "alarm_fired", "Hot"),
        ("03:30", "finding_ended", "web-01"),
        ("03:31", "reboot", "web-01"),
        ("03:37", "alarm_cleared", "Hot"),
        ("04:32", "reboot", "web-02"),
        ("05:02", "termination", "long-gone"),
    ]
    assert (
        "Changes: 4, of which 1 failed. Alarms fired: 1; cleared: 1. Findings began: 1; ended: 1."
        in result.summary
    )
    assert result.rows[6]["text"] == 'Reboot of web-02, tried by "oncall@example.com", failed.'
    assert [caveat.text for caveat in result.caveats] == ["A change can take 15 min to appear in Audit."]
    assert r'| 2026-06-17 01:29 UTC | Deployment "shop \| \*v2\* \<b\>", done by' in result.snippets[0].text
    # The alarm that last changed two days ago, and the one of another compartment, cost nothing.
    assert {c.target for c in incident.calls if c.operation == "alarm_history"} == {incident.alarms[0].id}


def test_one_instance_has_its_own_events_and_its_compartments_deployments_on_its_chart(incident):
    result = incident.ask("timeline", instances=["web-02"], end="2026-06-17T05:00Z")
    assert [row["type"] for row in result.rows] == ["deployment", "alarm_fired", "alarm_cleared", "reboot"]
    assert "perhaps for a resource outside this scope" in result.rows[1]["text"]
    assert not result.caveats
    (chart,) = result.charts
    assert [(mark.start, mark.end) for mark in chart.marks] == [
        (NOW - ago * MINUTE, None) for ago in (243, 230, 115)
    ]


def test_a_range_too_old_for_findings_still_has_its_changes(incident):
    result = incident.ask("timeline", View(window=Window(NOW - 61 * DAY, NOW - 59 * DAY)))
    assert [row["name"] for row in result.rows] == ["long ago"]
    assert "Findings reach back only 29 days" in result.snippets[0].text
    assert "Findings began" not in result.summary


def test_the_changes_of_a_large_scope_do_not_wait_for_its_findings(incident, monkeypatch):
    monkeypatch.setattr(findings, "MOST_JUDGED", 2)
    result = incident.ask("timeline")
    assert {row["source"] for row in result.rows} == {"audit", "alarm"}
    assert "up to 2 resources and this scope has 3, so none are listed" in result.snippets[0].text
    assert "Findings began" not in result.summary
    assert "Findings began: 1" in incident.ask("timeline", compartment="prod").summary


def test_a_fact_is_about_the_resource_that_its_words_leave_out(incident):
    facts = {(fact.about, fact.text) for fact in incident.ask("timeline").facts}
    assert ("web-01", 'At 2026-06-17 03:31 UTC: Reboot, done by "oncall@example.com".') in facts
    assert ("", 'At 2026-06-17 04:32 UTC: Deployment "elsewhere", done by "deploy-pipeline".') in facts


@pytest.mark.parametrize("rights", ["root", "lz"])
def test_a_team_sees_nothing_of_other_compartments(rights):
    ours, theirs = Vm("ours", compartment="lz/app"), Vm("theirs", compartment="other")
    spells = [(NOW - 3 * HOUR, NOW - 2 * HOUR)]
    with serving(
        [ours, theirs],
        {"COMPARTMENT_ID": compartment_id("lz"), "OCIMON_REGIONS": TOKYO},
        audit=[
            *(done_to(vm, NOW - HOUR, **REBOOT) for vm in (ours, theirs)),
            deployment("theirs", NOW - HOUR, compartment="root"),
        ],
        alarms=[AlarmRule(vm.name, compartment=vm.compartment, spells=spells) for vm in (ours, theirs)],
        services=[balancer("theirs", compartment="other", unhealthy=2)],
        rights=rights,
        audit_rights=rights,
    ) as oci:
        timeline, handover = oci.ask("timeline"), oci.ask("handover")
    assert [row["type"] for row in timeline.rows] == ["alarm_fired", "alarm_cleared", "reboot"]
    assert "theirs" not in timeline.model_dump_json() + handover.model_dump_json()


def test_a_name_stays_on_its_line_as_text_at_the_viewers_time():
    hostile = deployment("a|b\n# [x](y) {name} \u202eesrever", NOW - HOUR, actor='x" <b>')
    with serving([Vm("web-01")], audit=[hostile]) as oci:
        note = oci.ask("timeline", View(ZoneInfo("America/St_Johns"))).snippets[0].text
    what = r"""Deployment "a\|b \# \[x\](y) {name} esrever", done by "x' \<b\>"."""
    assert f"| 2026-06-17 02:02 NDT | {what} | prod |" in note.splitlines()


def test_the_hand_over_note_has_the_events_in_either_language(incident):
    events = incident.ask("handover", compartment="prod").snippets[0].text.split("## ")[1].splitlines()[2:-1]
    starts = [
        "Deployment",
        "**web-01**",
        'Alarm "Hot" fired',
        "Reboot",
        'Alarm "Hot" cleared',
        "Reboot",
        "Term",
    ]
    assert [line[23:].startswith(start) for line, start in zip(events, starts, strict=True)] == [True] * 7
    japanese = incident.ask("handover", View(language="ja"), compartment="prod").snippets[0].text
    assert "web-01 の再起動（実行者「`oncall@example.com`」）。" in japanese


def test_no_secret_of_an_event_reaches_a_result_a_cache_or_a_log(caplog):
    web = Vm("web-01")
    with serving([web], audit=[done_to(web, NOW - HOUR, **REBOOT)]) as oci, caplog.at_level(logging.DEBUG):
        result = oci.ask("timeline")
        journals = oci.layer.source._audit._journals.values()
        cached = pickle.dumps([journal._entries for journal in journals]).decode("latin-1")
        sent = str(oci.audit[0].as_json())
    assert "oncall@example.com" in cached
    for secret in SECRETS:
        assert secret in sent
        assert secret not in result.model_dump_json() + cached + caplog.text


def test_without_the_permission_the_inventory_tells_what_it_can():
    resized = Vm("web-01")
    passing = Vm("member", pool="web", created=NOW - 5 * HOUR).end(NOW - 3 * HOUR, listed=False)
    fleet = [resized, passing, Vm("new", created=NOW - 2 * HOUR), Vm("ended").end(NOW - HOUR)]
    with serving(fleet, audit_rights=None, audit=[deployment("unseen", NOW - HOUR)]) as oci:
        oci.layer.snapshot()
        resized.ocpus, oci.clock.now = 8, NOW + 5 * MINUTE
        result = oci.ask("timeline", window="8h")
        handover = oci.ask("handover")
    assert [event for event in told(result) if not event[1].startswith("finding")] == [
        ("00:32", "launch", "member"),
        ("02:32", "termination", "member"),
        ("03:32", "launch", "new"),
        ("04:32", "termination", "ended"),
        ("05:37", "resize", "web-01"),
    ]
    (caveat,) = result.caveats
    assert caveat.text.startswith(
        "ocimon has no permission to read Audit. Changes are taken from the inventory"
    )
    assert "Allow group ocimon to read audit-events in tenancy" in caveat.remedy
    assert not handover.caveats
    assert "ocimon has no permission to read Audit" in handover.snippets[0].text


def test_whatever_cannot_be_read_the_rest_is_told_and_called_incomplete():
    far = Vm("far", region=OSAKA)
    alarm = AlarmRule("Hot", firing={Vm("near").id: NOW - HOUR})
    with serving([Vm("near"), far], audit=[done_to(far, NOW - 2 * HOUR, **REBOOT)], alarms=[alarm]) as oci:
        oci.layer.snapshot()
        for operation in ("search_logs", "alarm_history"):
            oci.fail(409, region=alarm.region, operation=operation)
        oci.fail(409, operation="summarize")
        result = oci.ask("timeline")
    assert told(result) == [("03:32", "reboot", "far"), ("04:32", "alarm_fired", "near")]
    assert result.incomplete
    for words in ("It counts only what", "Audit could not be read in ap-tokyo-1", "Alarm history could not"):
        assert words in result.summary


def test_changes_alone_take_one_request():
    backend = AuditEvent(NOW - HOUR, "loadbalancer.UpdateBackend", name="lb")
    with serving([Vm("web-01")], audit=[backend], alarms=[AlarmRule("Hot")]) as oci:
        oci.layer.snapshot().with_services()
        before = len(oci.calls)
        found = events_of(oci, "web-01", alarms=False)
        assert [call.operation for call in oci.calls[before:]] == ["search_logs"]
    assert (found.audited, [event.type for event in found.events]) == (True, ["backends"])


def test_an_alarm_is_placed_only_where_that_is_known():
    one, two, front, back = Vm("web-01"), Vm("web-02"), balancer("front"), balancer("back")
    spell = [(NOW - 5 * HOUR, NOW - 4 * HOUR)]
    errors = f'httpResponses5xx[1m]{{resourceId = "{front.id}"}}.sum() > 9'
    alarms = [
        AlarmRule("Hot", firing={two.id: NOW - HOUR}),
        AlarmRule("Errors", errors, namespace="oci_lbaas", spells=spell),
    ]
    with serving([one, two], services=[front, back], alarms=alarms) as oci:
        texts = {n: [e.text for e in events_of(oci, n).events] for n in ("web-01", "web-02", "front", "back")}
    assert texts == {
        "web-01": [],
        "web-02": ['Alarm "Hot" fired (CRITICAL), on web-02.'],
        "front": [f'Alarm "Errors" {what} (CRITICAL), on front.' for what in ("fired", "cleared")],
        "back": [],
    }


def test_the_histories_of_only_the_most_severe_alarms_are_read():
    spell = [(NOW - 5 * HOUR, NOW - 4 * HOUR)]
    alarms = [AlarmRule(f"Minor {n}", severity="INFO", spells=spell) for n in range(MOST_ALARMS + 3)]
    with serving([Vm("web-01")], alarms=[*alarms, AlarmRule("Worst", spells=spell)]) as oci:
        found = events_of(oci, "web-01")
        assert oci.counts()["alarm_history"] == MOST_ALARMS
    assert sum("Worst" in event.text for event in found.events) == 2
    assert f"only the {MOST_ALARMS} most severe of {MOST_ALARMS + 4}" in found.caveats[-1].text


def test_a_deployment_keeps_its_mark_among_many_launches():
    fleet = [Vm(f"web-{n}") for n in range(9)]
    launches = [
        done_to(vm, NOW - n * MINUTE - MINUTE, "computeApi.LaunchInstance.begin")
        for n, vm in enumerate(fleet)
    ]
    with serving(fleet, audit=[deployment("v1", NOW - HOUR), *launches]) as oci:
        marks = event_marks(events_of(oci, *(vm.name for vm in fleet), alarms=False).events)
    assert [mark.label for mark in marks] == ['Deployment "v1"', *(f"Launch of web-{n}" for n in (2, 1, 0))]


def test_the_demo_deploys_three_minutes_before_checkout_saturates():
    with MetricsLayer(DemoSource(FakeClock(NOW)), FakeClock(NOW)) as layer:
        rows = run("timeline", {"compartment": "prod/checkout", "window": "2d"}, layer).rows
    deployed = [datetime.fromisoformat(row["time"]) for row in rows if row["type"] == "deployment"]
    began = {datetime.fromisoformat(row["time"]) for row in rows if row["type"] == "finding_began"}
    assert deployed
    of_balancer = [row["text"].split(". ")[1] for row in rows if row["name"] == "checkout-lb"]
    assert {text.split()[0] for text in of_balancer} == {"Latency", "Error", "1"}
    assert all(any(timedelta(0) < at - time <= 5 * MINUTE for at in began) for time in deployed)


def test_the_demos_past_never_changes_and_agrees_with_its_alarms():
    clock, week = FakeClock(NOW), Window.ending(NOW, 7 * DAY)
    source = DemoSource(clock)
    fleet = source.inventory()
    places = set(map(Place.of, fleet.instances.values()))
    alarm = next(each for each in source.alarms(fleet).alarms if each.name == "Worker memory high")
    changes, history = source.changes(fleet, places, week), source.alarm_history(alarm, week)
    clock.now += 3 * DAY
    halves = (Window(week.start, NOW - 2 * DAY - MINUTE), Window(NOW - 2 * DAY, NOW))
    assert {one for half in halves for one in source.changes(fleet, places, half).found} == set(changes.found)
    assert source.alarm_history(alarm, week) == history
    assert len(history.transitions) >= 4
    for transition in history.transitions[:4]:
        firing = []
        for clock.now in (transition.time - MINUTE, transition.time):
            firing += [bool(each.firing_since) for each in source.alarms(fleet).alarms if each.id == alarm.id]
        assert firing == ([False, True] if transition.type == "alarm_fired" else [True, False])
