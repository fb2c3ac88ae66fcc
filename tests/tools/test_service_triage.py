"""Triage and the list of alarms cover load balancers and databases, through the real SDK."""

import numpy as np
import pytest

from ocimon.catalog.mute import Mute
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit import scoping
from ocimon.tools.kit.result import iso
from ocimon.tools.view import View
from tests.stand_ins.oci import AlarmRule, Vm, autonomous, balancer, mysql
from tests.tools.stories import NOW, serving, signal, since

ADB = "oci_autonomous_database"


def tenancy(*services, **options):
    return serving([Vm("web")], services=list(services), **options)


def findings(result):
    return {(row["name"], one["key"]): one for row in result.rows for one in (row, *row["others"])}


def muting(*mutes):
    stored = [Mute(ocid, key, "", severity, "known", "oncall", NOW + DAY) for ocid, key, severity in mutes]
    return View(mutes=lambda: stored)


def daily(usual, value, minutes):
    """The value holds for these minutes before this time of every day, and a little after."""
    return lambda seconds: np.where((NOW.timestamp() + 120 - seconds) % 86400 < 60 * minutes, value, usual)


def test_each_trouble_is_worded_dated_ranked_and_charted():
    lb = balancer(
        "lb",
        latency=signal(180, since(47 * MINUTE, 900)),
        failures=signal(0.1, since(46 * MINUTE, 4)),
        unhealthy=signal(0, since(44 * MINUTE, 1)),
    )
    services = [
        lb,
        autonomous("down", available=signal(1, since(23 * MINUTE, 0))),
        autonomous("hot", cpu=signal(30, since(9 * HOUR + 13 * MINUTE, 97))),
        autonomous("full", storage=93.0),
        mysql("fine", cpu=89.0, memory=99.0),
        mysql("broken", state="FAILED"),
    ]
    with tenancy(*services) as oci:
        result, alone = oci.ask("triage"), oci.ask("triage", instances="lb")
        earlier = oci.ask("triage", end="04:00")
    assert {key: one["finding"] for key, one in findings(result).items()} == {
        ("down", "unavailable/availability"): "OCI reports it unavailable since about 05:09 UTC today.",
        ("broken", "unavailable/state"): "OCI reports its state as FAILED.",
        ("lb", "unhealthy/unhealthy_backends"): "1 of 5 backends unhealthy since about 04:48 UTC today.",
        (
            "lb",
            "degraded/errors",
        ): "Error rate is at 4.0%, against a usual 0.1%, since about 04:46 UTC today.",
        (
            "lb",
            "degraded/latency",
        ): "Latency is at 900.0 ms, against a usual 180.0 ms, since about 04:45 UTC today.",
        (
            "hot",
            "threshold/cpu",
        ): "CPU is at 97.0%, and has been 90% or more since about 2026-06-16 20:19 UTC.",
        ("full", "threshold/storage"): "Storage is at 93.0%, and has been 90% or more for at least 8 days.",
    }
    assert [row["name"] for row in result.rows] == ["broken", "down", "lb", "hot", "full"]
    assert result.summary.startswith("0 of 1 instance need attention. 5 of 6 other resources need attention.")
    assert (result.checked, result.no_data, result.columns[0].title) == (1, [], "Resource")
    assert (alone.facts[0].text, alone.checked) == ("Needs attention.", 1)
    assert {chart.unit for chart in alone.charts} == {"", "%", "ms"}
    assert [row["name"] for row in earlier.rows] == ["hot", "full"]


@pytest.mark.parametrize(
    ("usual", "is_found"),
    [
        ({"latency": daily(50.0, 900.0, 22)}, False),
        ({"latency": signal(50, (DAY + HOUR, DAY - HOUR, 900), since(HOUR, 900))}, True),
        ({"latency": signal(6, since(HOUR, 24))}, False),
        ({"latency": signal(50, since(8 * MINUTE, 900))}, False),
        ({"latency": signal(50, since(HOUR, 900)), "created": NOW - 9 * HOUR}, True),
        ({"requests": 0.02, "failures": signal(0, since(HOUR, 0.01))}, False),
        ({"failures": 100.0}, True),
    ],
    ids=["daily job", "again", "noise", "brief", "young", "handful", "always failing"],
)
def test_what_is_far_from_normal(usual, is_found):
    with tenancy(balancer("lb", **usual)) as oci:
        result = oci.ask("triage", kind="load_balancer")
    assert (len(result.rows), result.checked) == (is_found, 1)


def test_a_service_without_data_is_not_passed_as_healthy():
    gone = signal(20, since(40 * MINUTE, np.nan))
    services = [
        autonomous("silent", cpu=gone, latency=gone, available=gone),
        mysql("half", storage=gone),
        mysql("restarting", state="UPDATING", cpu=gone, storage=gone),
        mysql("stopped", state="INACTIVE", storage=99.0),
        balancer("idle", requests=0, latency=np.nan),
    ]
    with tenancy(*services) as oci:
        result = oci.ask("triage")
    assert [(one.name, one.reason) for one in result.no_data] == [
        ("restarting", "silent since 04:52 UTC today")
    ]
    assert result.summary == (
        "0 of 1 instance need attention. 1 of 3 other resources needs attention. "
        "silent: It has posted no metrics since about 04:52 UTC today (40 min). 1 could not be judged. "
        "Storage is no longer reported by half, so it was not judged."
    )
    assert "There is no error rate data for idle, so it was not judged." in result.notes


def test_services_cost_few_requests_and_none_where_they_may_not_be_seen():
    def cost(*services, **options):
        with tenancy(*services, **options) as oci:
            result = oci.ask("triage")
            return result.summary, len(oci.queries)

    summary, requests = cost()
    assert cost(balancer("lb", unhealthy=2), uninspectable=("LoadBalancer",)) == (summary, requests)
    calm = [make(f"{make.__name__}-{n}") for make in (balancer, autonomous, mysql) for n in range(3)]
    assert cost(*calm) == ("Nothing needs attention (10 checked).", requests + 13)


@pytest.mark.parametrize("fault", [400, "hang"])
def test_a_failed_search_is_said_and_not_waited_for(fault, monkeypatch):
    monkeypatch.setattr(scoping, "SERVICE_PATIENCE", 0.3)
    with tenancy(balancer("lb", unhealthy=2)) as oci:
        oci.fail(fault, operation="search")
        result = oci.ask("triage")
        assert not oci.ask("triage", instances="web").caveats
    assert ([caveat.kind for caveat in result.caveats], result.incomplete) == (["unseen"], False)
    assert result.summary.startswith("Nothing was found in what could be read (1 checked). Load balancers")


def test_a_mute_holds_until_it_gets_worse_and_one_of_an_unplaced_alarm_still_holds():
    lb, db = balancer("lb", unhealthy=1), autonomous("db")
    alarm = AlarmRule("DB", namespace=ADB, firing={db.id: NOW - HOUR})
    with tenancy(lb, db, alarms=[alarm]) as oci:
        row = oci.ask("triage").rows[0]
        view = muting((lb.id, row["key"], row["severity"]), ("", f"alarm/{alarm.id}", 4))
        result = oci.ask("triage", view)
    assert (result.rows, [(one.id, one.name) for one in result.muted]) == ([], [(lb.id, "lb"), (None, "db")])
    with tenancy(balancer("lb", unhealthy=2)) as oci:
        assert oci.ask("triage", view).rows[0]["finding"].startswith("2 of 5 backends unhealthy")


def test_every_firing_alarm_is_listed_and_placed_where_it_can_be():
    a = autonomous("a", cpu=signal(20, since(3 * HOUR, 80)), tags={"team": "x"})
    b, lone = autonomous("b"), autonomous("lone", compartment="lab")
    merged = "Sessions[1m].grouping().sum() > 1"

    def grouped(name, query, namespace=ADB, **more):
        return AlarmRule(name, query, namespace=namespace, split=False, triggered=NOW - 4 * HOUR, **more)

    alarms = [
        AlarmRule("split", namespace=ADB, firing={b.id.upper(): NOW - HOUR}),
        grouped("replayed", "CpuUtilization[1m].mean() > 70"),
        grouped("pinned", f'Sessions[1m]{{resourceId = "{b.id.upper()}"}}.grouping().sum() > 1'),
        grouped("only", merged, compartment="lab"),
        grouped("of another", 'Sessions[1m]{resourceId = "ocid1.x.y"}.mean() > 999', compartment="lab"),
        grouped("either", merged),
        grouped("everywhere", merged, "oci_objectstorage", compartment="root", subtree=True),
        AlarmRule("bucket", namespace="oci_objectstorage", firing={"ocid1.bucket.oc1..b": NOW - HOUR}),
        AlarmRule("custom", "Lag[1m].max() > 1", namespace="myapp", firing={a.id: NOW - HOUR}),
    ]
    placed = {"split": "b", "replayed": "a", "pinned": "b", "only": "lone", "custom": "a"}
    expected = {alarm.name: placed.get(alarm.name) for alarm in alarms}
    with tenancy(a, b, lone, alarms=alarms) as oci:

        def listed(**scope):
            names = {f"alarm/{alarm.id}": alarm.name for alarm in alarms}
            rows = oci.ask("triage", **scope).rows
            judged = {
                names[f["key"]]: row["id"] and row["name"] for row in rows for f in (row, *row["others"])
            }
            assert {row["alarm"]: row.get("name") for row in oci.ask("list_alarms", **scope).rows} == judged
            return judged

        assert listed() == expected
        assert listed(tag="team=x") == {"replayed": "a", "custom": "a", "either": None}
        assert listed(compartment="lab") == {"only": "lone", "of another": None, "everywhere": None}
        assert listed(instances="web") == {}
        assert oci.ask("triage", kind="mysql").rows == []
        of_a = oci.ask("list_alarms", instances="a")
        assert of_a.summary.startswith("3 alarms are firing in this scope.")
        assert {row["alarm"]: row["since"] for row in of_a.rows}["replayed"] == iso(NOW - 179 * MINUTE)
        assert {row["alarm"] for row in oci.ask("list_alarms", state="all").rows} == expected.keys()
        assert [row["name"] for row in oci.ask("list_alarms", state="uncovered").rows] == ["web"]
        assert {row["key"] for row in oci.ask("handover").rows} == {f"alarm/{alarm.id}" for alarm in alarms}


def test_a_name_means_every_kind_that_has_it_and_the_label_tells_them_apart():
    services = [balancer("web"), autonomous("shop", cpu=95.0), mysql("shop"), mysql("web", cpu=96.0)]
    with tenancy(*services) as oci:
        rows = oci.ask("triage", instances=["web", "shop"]).rows
        assert [row["label"] for row in rows] == ["web (mysql)", "shop (autonomous_database)"]
        assert oci.ask("triage", instances="shop (mysql)").summary == "Nothing needs attention (1 checked)."
        assert [row["label"] for row in oci.ask("get_metrics", metric_type="cpu", instances="web").rows] == [
            "web"
        ]


@pytest.mark.parametrize("state", ["STOPPED", "STANDBY", "TERMINATED"])
def test_a_database_that_is_not_meant_to_serve_is_no_finding(state):
    with tenancy(autonomous("db", state=state, available=0.0)) as oci:
        assert oci.ask("triage").summary == "Nothing needs attention (1 checked)."
        assert oci.ask("triage", instances="db").no_data[0].reason == f"not running ({state.lower()})"


def spell(began, ended, value):
    return began * MINUTE, ended * MINUTE, value


def test_the_hand_over_and_the_timeline_have_what_came_and_went():
    lb = balancer(
        "lb",
        latency=signal(180, spell(247, 122, 900), spell(182, 177, 180)),
        failures=signal(0.1, spell(246, 122, 4)),
        unhealthy=signal(0, spell(62, 32, 2), since(20 * MINUTE, 1)),
    )
    services = [
        lb,
        autonomous("down", available=signal(1, spell(203, 152, 0))),
        mysql("hot", cpu=signal(30, spell(600, 422, 99))),
        mysql("full", storage=93.0),
        mysql("deleted", state="DELETED", cpu=signal(30, spell(182, 122, 99), since(122 * MINUTE, np.nan))),
    ]
    with tenancy(*services) as oci:
        result, timeline = oci.ask("handover"), oci.ask("timeline", instances="lb")
        japanese = oci.ask("handover", View(language="ja"), instances="down").snippets[0].text
    told = [(row["name"], row["finding"].replace("2026-06-17 ", "")) for row in result.rows]
    assert told == [
        ("lb", "1 of 5 backends unhealthy since about 05:12 UTC."),
        ("full", "Storage is at 93.0%, and has been 90% or more for at least 8 days."),
        ("lb", "Error rate was at 4.0% instead of 0.1% from about 01:26 UTC until about 03:30 UTC."),
        ("lb", "Latency was at 900.0 ms instead of 180.0 ms from about 01:25 UTC until about 03:30 UTC."),
        ("lb", "2 backends unhealthy from about 04:30 UTC until about 05:00 UTC."),
        ("down", "OCI reported it unavailable from about 02:09 UTC until about 03:00 UTC."),
        ("hot", "CPU held at 99.0% from about 2026-06-16 19:32 UTC until about 2026-06-16 22:30 UTC."),
        ("deleted", "CPU held at 99.0% from about 02:30 UTC until about 03:30 UTC."),
    ]
    assert "Instances with something still open: 0;" in result.summary
    assert "instances with something still open: 2; with trouble that has ended: 4." in result.summary
    assert "Findings began: 4; ended: 3." in timeline.summary
    assert "OCI は利用不可と報告していました。" in japanese


@pytest.mark.parametrize(
    "calm",
    [
        balancer("daily job", latency=lambda seconds: daily(50.0, 900.0, 22)(seconds + 3 * 3600)),
        balancer("handful", requests=0.02, failures=signal(0, spell(180, 120, 0.015))),
        mysql("brief", cpu=signal(30, spell(60, 52, 99))),
        mysql("gone dark", cpu=signal(30, spell(180, 120, 99), since(2 * HOUR, np.nan))),
        mysql("earlier", cpu=signal(30, spell(600, 540, 99))),
    ],
    ids=lambda service: service.name,
)
def test_what_is_not_trouble_that_ended_in_the_shift(calm):
    with tenancy(calm) as oci:
        assert oci.ask("handover").rows == []


@pytest.mark.parametrize("tool", ["handover", "timeline"])
@pytest.mark.parametrize("operation", ["search", "list_metrics"])
def test_no_count_sounds_whole_where_services_were_not_read(tool, operation):
    with tenancy(balancer("lb", unhealthy=2)) as oci:
        oci.fail(409, operation=operation)
        assert "It counts only what could be read." in oci.ask(tool).summary


def test_a_split_alarm_is_on_its_service_in_the_timeline():
    a, b = autonomous("a"), autonomous("b")
    with tenancy(a, b, alarms=[AlarmRule("DB", namespace=ADB, firing={b.id.upper(): NOW - HOUR})]) as oci:
        texts = {name: [row["text"] for row in oci.ask("timeline", instances=name).rows] for name in "ab"}
    assert texts == {"a": [], "b": ['Alarm "DB" fired (CRITICAL), on b.']}


def test_traffic_that_collapses_is_found_but_a_dip_a_quiet_night_or_a_weekend_is_not():
    weekend = signal(100, (7 * DAY + 6 * HOUR, 5 * DAY + 18 * HOUR, 2), since(6 * HOUR, 2))
    again = signal(100, (DAY + HOUR, DAY, 0), since(30 * MINUTE, 0))
    traffic = {
        "dead": signal(100, since(30 * MINUTE, 0)),
        "again": again,
        "ended": signal(100, (3 * HOUR, 2 * HOUR, 0)),
        "halved": signal(100, since(30 * MINUTE, 40)),
        "tiny": signal(0.5, since(30 * MINUTE, 0)),
        "nightly": daily(100, 1, 180),
        "weekend": weekend,
    }
    with tenancy(*(balancer(name, requests=one, failures=None) for name, one in traffic.items())) as oci:
        found, shift = findings(oci.ask("triage")), oci.ask("handover")
    assert found.keys() == {("dead", "degraded/requests"), ("again", "degraded/requests")}
    assert found["dead", "degraded/requests"]["finding"] == (
        "Request rate is at 0.0 req/s, against a usual 100.0 req/s, since about 05:02 UTC today."
    )
    assert [row["name"] for row in shift.rows if row["status"] == "ended"] == ["ended"]
