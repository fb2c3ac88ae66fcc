"""Changes and alarm history are read through the real SDK, inside OCI's limits."""

import pytest

from ocimon.catalog.fleet import Place
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, HOUR, MINUTE, Window, floor
from ocimon.sources.oci import audit
from ocimon.sources.oci.alarm_history import parse_entry
from tests.stand_ins.oci import OSAKA, TOKYO, AlarmRule, AuditEvent, Vm, compartment_id, deployment, done_to

WEB = Vm("web-01")


@pytest.fixture
def now(clock):
    return floor(clock(), MINUTE)


@pytest.fixture
def auditing(tenancy, clock):
    """The stand-in has `changes`, which reads so far back in all or some compartments."""

    def start(*events, fleet=(WEB,), variables=None, **options):
        oci = tenancy(*fleet, audit=list(events), **options)
        source = oci.source(**variables or {})
        known = source.inventory()

        def changes(length=DAY, *paths):
            ids = map(compartment_id, paths) if paths else known.compartments
            places = [Place(region, ocid) for ocid in ids for region in known.regions]
            return source.changes(known, places, Window.ending(floor(clock(), MINUTE), length))

        oci.changes, oci.searches = changes, lambda: [c for c in oci.calls if c.operation == "search_logs"]
        return oci

    return start


def names(changes):
    return [change.resource_name for change in changes.found]


def test_each_type_is_known_in_any_case_and_other_calls_are_no_changes(auditing, now):
    shapes = {"previous": {"shapeConfig": {"ocpus": 2}}, "current": {"shapeConfig": {"ocpus": 4}}}
    cases = [
        ("computeApi.LaunchInstance.begin", {}, "launch"),
        ("COMPUTEAPI.TERMINATEINSTANCE.END", {}, "termination"),
        ("computeapi.instanceaction.begin", {"details": {"instanceActionType": "SOFTRESET"}}, "reboot"),
        ("computeApi.InstanceAction.begin", {"details": {"instanceActionType": "stop"}}, "stop"),
        ("computeApi.InstanceAction.begin", {"details": {"instanceActionType": ["odd"]}}, "instance_action"),
        ("computeApi.UpdateInstance", {}, "update"),
        ("computeApi.UpdateInstance", {"state_change": shapes}, "resize"),
        ("computeapi.instancemaintenance", {}, "maintenance_notice"),
        ("computeapi.instancemaintenance.begin", {}, "maintenance"),
        ("computeapi.livemigrate.begin", {}, "migration"),
        ("ComputeManagement.UpdateInstancePool.begin", {}, "pool_update"),
        ("autoscaling.scalingaction", {"details": {"actionType": "SCALE_OUT"}}, "scale_out"),
        ("autoscaling.scalingaction", {"details": {"actionType": "NO_ACTION"}}, None),
        ("autoscaling.GetAutoScalingPolicy", {"method": "GET"}, None),
        ("loadbalancer.DeleteBackend", {"method": "DELETE"}, "backends"),
        ("Mysqlaas.UpdateDbSystem.begin", {}, "database"),
        ("DatabaseService.RestartAutonomousDatabase.begin", {}, "reboot"),
        ("devopsdeploy.CreateDeployment", {}, "deployment"),
        ("apigateway.CreateDeployment", {}, None),
    ]
    events = [AuditEvent(now - HOUR, kind, name=str(n), **more) for n, (kind, more, _) in enumerate(cases)]
    found = {int(change.resource_name): change.type for change in auditing(*events).changes().found}
    assert [found.get(n) for n in range(len(cases))] == [expected for *_, expected in cases]


def test_a_begin_and_its_end_are_one_change_that_failed_if_either_did(auditing, now):
    other, launch = Vm("web-02"), "computeApi.LaunchInstance"
    oci = auditing(
        done_to(WEB, now - 9 * MINUTE, f"{launch}.begin", group="pool"),
        done_to(other, now - 8 * MINUTE, f"{launch}.begin", group="pool"),
        done_to(other, now - 7 * MINUTE, f"{launch}.end", group="pool", actor=None, status="500"),
        done_to(WEB, now - 6 * MINUTE, f"{launch}.end", group="pool", actor=None),
        done_to(WEB, now - 3 * MINUTE, "computeApi.TerminateInstance.begin", status="409", actor=None),
    )
    assert [(now - c.time, c.resource_name, c.actor, c.failed) for c in oci.changes().found] == [
        (9 * MINUTE, "web-01", "oncall@example.com", False),
        (8 * MINUTE, "web-02", "oncall@example.com", True),
        (3 * MINUTE, "web-01", "", True),
    ]
    # An end does not become a change of its own where the window leaves out its begin.
    assert [change.type for change in oci.changes(7 * MINUTE).found] == ["termination"]


def test_many_viewers_cost_one_search_a_region_a_minute_and_a_late_event_is_found(auditing, clock, now):
    late = deployment("late", now - 5 * MINUTE, late=14 * MINUTE)
    oci = auditing(deployment("old", now - 5 * HOUR), late, fleet=[WEB, Vm("far", region=OSAKA)])
    for _minute in range(10):
        seen = in_parallel(lambda n: names(oci.changes(DAY if n % 2 else 6 * HOUR)), range(1, 2))
        seen += in_parallel(lambda n: names(oci.changes(DAY if n % 2 else 6 * HOUR)), range(8))
        assert seen == [["old", "late"] if clock() >= late.time + late.late else ["old"]] * 9
        clock.now += MINUTE
    assert seen[0] == ["old", "late"]
    assert sorted(call.region for call in oci.searches()) == [OSAKA] * 10 + [TOKYO] * 10
    assert oci.searches()[-1].body["timeStart"] == (now + 8 * MINUTE - 15 * MINUTE).isoformat()


def test_ninety_days_are_read_a_fortnight_at_a_time_through_every_page(auditing, now):
    events = [deployment(f"v{n}", now - n * 7 * DAY - MINUTE) for n in range(13)]
    found = auditing(*events).changes(90 * DAY)
    assert (names(found), found.cut_before) == ([f"v{n}" for n in range(12, -1, -1)], None)
    assert len(auditing(*events, page_size=1, ragged_pages=True).changes(20 * DAY).found) == 3


def test_a_busy_tenancy_is_cut_at_its_newest_events_but_a_quiet_compartment_is_read_whole(
    auditing, clock, now, monkeypatch
):
    monkeypatch.setattr(audit, "MOST_EVENTS", 10)
    busy = [deployment(f"v{n}", now - n * HOUR, compartment="ci") for n in range(1, 23)]
    oci = auditing(*busy, deployment("own", now - 20 * HOUR), empty_compartments=["ci"], page_size=5)
    found = oci.changes(DAY, "ci")
    assert (len(found.found), found.cut_before) == (10, now - 10 * HOUR)
    quiet = oci.changes(DAY, "prod")
    assert (names(quiet), quiet.cut_before) == (["own"], None)
    clock.now += MINUTE
    before = len(oci.searches())
    assert oci.changes(DAY, "ci") == found
    assert len(oci.searches()) - before == 2


def test_searches_stay_under_the_rate_limit_however_many_windows_are_asked_for(auditing, clock):
    oci = auditing()
    outcomes = [oci.changes(n * HOUR) for n in range(1, 102)]
    assert len(oci.searches()) < 100
    assert "share of this minute" in outcomes[-1].gaps[0].cause
    assert not oci.changes(HOUR).gaps
    clock.now += MINUTE
    assert not oci.changes(101 * HOUR).gaps


def test_one_watched_compartment_is_searched_with_those_below_it(auditing, now):
    oci = auditing(
        deployment("inside", now - HOUR, compartment="prod/web"),
        deployment("outside", now - HOUR, compartment="dev"),
        fleet=[Vm("web", compartment="prod/web"), Vm("box", compartment="dev")],
        rights="prod",
        variables={"COMPARTMENT_ID": compartment_id("prod"), "OCIMON_REGIONS": TOKYO},
    )
    assert (names(oci.changes()), len(oci.searches())) == (["inside"], 1)


@pytest.mark.parametrize("teams", [1, 12])
def test_a_right_to_one_compartment_is_used(auditing, now, teams):
    paths = [f"prod/team-{n}" for n in range(teams)]
    oci = auditing(
        deployment("inside", now - HOUR, compartment=paths[0]),
        fleet=[*(Vm("web", compartment=path) for path in paths), Vm("box", compartment="dev")],
        audit_rights="prod",
    )
    own = oci.changes(DAY, "prod", *paths)
    assert (names(own), own.denials) == (["inside"], ())
    everything = oci.changes()
    assert names(everything) == ["inside"]
    assert {gap.compartment for gap in everything.denials} == {"root", "dev"}


def test_a_denial_is_remembered_for_a_while_and_an_outage_for_a_minute(auditing, clock, now):
    oci = auditing(deployment("v1", now - HOUR), audit_rights=None)
    assert "to read audit-events in tenancy" in oci.changes().denials[0].remedy
    asked, oci.audit_rights = len(oci.searches()), "root"
    clock.now += 10 * MINUTE
    assert oci.changes().denials
    assert len(oci.searches()) == asked
    clock.now += 6 * MINUTE
    assert names(oci.changes()) == ["v1"]
    clock.now += MINUTE
    oci.fail(409, operation="search_logs", times=1)
    assert "409" in oci.changes().gaps[0].cause
    clock.now += MINUTE
    assert names(oci.changes()) == ["v1"]


def test_a_clock_that_is_set_back_leaves_nothing_wrongly_settled(auditing, clock, now):
    oci = auditing()
    clock.now += 5 * HOUR
    oci.changes()
    clock.now -= 5 * HOUR
    oci.audit.append(deployment("v1", now - MINUTE))
    assert names(oci.changes()) == ["v1"]


def test_an_alarms_history_is_dated_by_its_trigger_and_read_once_when_it_has_settled(tenancy, clock, now):
    oci = tenancy(WEB, alarms=[AlarmRule("Hot", spells=[(now - 3 * HOUR, now - 2 * HOUR)])])
    source = oci.source()
    (alarm,) = source.alarms(source.inventory()).alarms
    for _minute in range(3):
        history = source.alarm_history(alarm, Window.ending(clock(), DAY))
        assert [(now - each.time, each.type) for each in history.transitions] == [
            (3 * HOUR, "alarm_fired"),
            (2 * HOUR, "alarm_cleared"),
        ]
        clock.now += MINUTE
    assert oci.counts()["alarm_history"] == 1


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("State transitioned from OK to FIRING", "alarm_fired"),
        ("State transitioned from Firing to Ok", "alarm_cleared"),
        ("State transitioned from FIRING to RESET", "alarm_reset"),
        ("State transitioned from FIRING to FIRING", None),
        ("The alarm state is FIRING", None),
        ("Initial state was OK upon creation of the alarm", None),
        (None, None),
    ],
)
def test_only_a_change_of_state_is_a_transition(summary, expected):
    entry = parse_entry({"summary": summary, "timestamp": "2026-06-01T03:31:36Z", "timestampTriggered": None})
    assert (entry.value and entry.value.type) == expected
