"""No answer, export or note sounds calm about what it could not see."""

import csv
import io

import pytest

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit.export import file_name, to_csv, to_markdown
from ocimon.tools.view import View
from tests.stand_ins.oci import OSAKA, AlarmRule, Vm, compartment_id
from tests.tools.stories import NOW, serving, signal, since

CALM = ("Nothing needs attention", "None found", "対応が必要なものはありません")


def table(result):
    return list(csv.DictReader(io.StringIO(to_csv(result).decode("utf-8-sig"))))


def writings(result):
    return [result.summary, to_markdown(result), to_csv(result).decode(), *(s.text for s in result.snippets)]


def deny_alarms(oci):
    oci.fail(404, operation="list_alarms")


def deny_host_health(oci, namespace="health"):
    summarize = oci.summarize

    def refusing(call):
        if namespace in call.body["namespace"]:
            oci.reach(type(call)(**vars(call) | {"target": "nowhere"}))
        return summarize(call)

    oci.summarize = refusing


@pytest.mark.parametrize("tool", ["triage", "handover"])
@pytest.mark.parametrize(
    ("deny", "subject", "said"),
    [(deny_alarms, "alarms", "Alarms could not"), (deny_host_health, "host_health", "Host health could not")],
)
def test_an_unread_source_is_in_every_writing_of_the_result(tool, deny, subject, said):
    web = Vm("web", health={"instance_status": 1 if deny is deny_host_health else 0})
    alarms = [AlarmRule("Paged", firing={web.id: NOW - HOUR})] if deny is deny_alarms else []
    with serving([web], alarms=alarms) as oci:
        deny(oci)
        result, japanese = oci.ask(tool), oci.ask(tool, View(language="ja"))
    assert (result.rows, result.incomplete, [gap.subject for gap in result.gaps]) == ([], True, [subject])
    assert "Add the policy" in result.caveats[0].remedy
    for text in writings(result):
        assert said in text
    assert not [calm for text in (*writings(result), *writings(japanese)) for calm in CALM if calm in text]


def test_an_unread_hypervisor_is_a_caveat_and_no_outage():
    with serving([Vm("web"), Vm("old", monitoring=False, hypervisor_cpu=97)]) as oci:
        deny_host_health(oci, "oci_vmi")
        triage, past = (
            oci.ask("triage"),
            oci.ask("get_metrics", metric_type="cpu", statistic="max", window="3d"),
        )
    assert triage.incomplete and "hypervisor could not be read" in past.summary
    assert [row["name"] for row in past.rows] == ["web"]


def test_memory_that_has_stopped_reporting_is_named():
    with serving([Vm("web"), Vm("blind", memory=signal(97, since(3 * HOUR, float("nan"))))]) as oci:
        assert all("only CPU was judged there: blind" in text for text in writings(oci.ask("triage")))


@pytest.mark.parametrize("operation", ["list_compartments", "list_regions"])
def test_instances_in_a_place_that_can_no_longer_be_listed_are_not_terminated(operation):
    with serving([Vm("near", compartment="root"), Vm("far", cpu=97, region=OSAKA)]) as oci:
        oci.ask("list_instances")
        oci.fail(404, operation=operation)
        for _ in range(2):
            oci.clock.now += 6 * MINUTE
            assert oci.ask("list_instances", instances=["far"]).rows[0]["state"] == "RUNNING"
            result = oci.ask("triage", compartment="prod", region=OSAKA)
            assert ([row["name"] for row in result.rows], result.incomplete) == (["far"], True)


@pytest.mark.parametrize("minutes", [1, 20])
def test_a_compartment_that_oci_omits_is_neither_calm_nor_silent_nor_recovered(minutes):
    fleet = [Vm("web", cpu=signal(10, since(2 * HOUR, 97)), compartment="shop"), Vm("db")]
    with serving(fleet, alarms=[AlarmRule("Shop", compartment="shop")]) as oci:
        oci.ask("handover")
        oci.denied = ("shop",)
        oci.clock.now += minutes * MINUTE
        triage = oci.ask("triage")
        assert (triage.rows, triage.no_data[0].reason) == ([], "compartment shop could not be read")
        assert triage.incomplete and oci.ask("handover").rows == []
        assert [row["name"] for row in oci.ask("list_alarms", state="uncovered").rows] == ["db"]
        assert not oci.ask("get_metrics", metric_type="cpu", instances=["db"]).incomplete
        with pytest.raises(OcimonError, match="shop could not be read"):
            oci.ask("rightsize", instances=["web"])


def test_what_was_read_while_oci_omitted_a_compartment_is_read_again():
    fleet = [Vm("web", cpu=signal(10, (3 * HOUR, 2 * HOUR, 99)), compartment="shop"), Vm("db")]
    peak = {"metric_type": "cpu", "statistic": "max", "window": "24h"}
    with serving(fleet) as oci:
        oci.layer.snapshot()
        oci.denied = ("shop",)
        for _ in range(3):  # The first is before the refresh that notices.
            oci.ask("get_metrics", **peak), oci.ask("handover")
            oci.clock.now += MINUTE
        oci.denied = ()
        oci.clock.now += 15 * MINUTE
        assert oci.ask("get_metrics", **peak).rows[0]["value"] == 99
        assert [row["kind"] for row in oci.ask("handover").rows] == ["saturated"]


def test_a_fleet_in_which_nothing_reports_is_unknown_in_the_note():
    with serving([Vm("never", cpu=None, memory=None)]) as oci:
        assert "None found" not in oci.ask("handover").snippets[0].text


def test_memory_that_is_nearly_full_but_steady_is_named_by_the_forecast():
    with serving([Vm("web"), Vm("full", memory=97)]) as oci:
        assert oci.ask("forecast_memory").notes[-1].endswith("with no trend, on 1: full.")


def test_a_failing_list_of_suppressions_costs_no_metric():
    web = Vm("web")
    with serving([web], {"OCIMON_OCI_TIMEOUT": 1}, alarms=[AlarmRule("Paged", firing={web.id: NOW})]) as oci:
        oci.fail(503, operation="list_suppressions")
        assert oci.ask("list_alarms").total == 1
        assert not oci.ask("get_metrics", metric_type="cpu", statistic="max", window="3d").incomplete


def test_a_calm_fleet_is_called_calm_with_no_caveat():
    with serving([Vm("web")]) as oci:
        result = oci.ask("triage")
        assert (result.summary, result.caveats) == ("Nothing needs attention (1 checked).", [])
        assert "## Still open\n\nNone found." in oci.ask("handover").snippets[0].text
        assert list(table(oci.ask("get_metrics", metric_type="cpu"))[0])[-1] == "OCID"


def test_with_rights_to_one_compartment_coverage_is_unknown():
    fleet = [Vm(f"web-{n}") for n in range(12)]
    central = AlarmRule("Central", compartment="root", subtree=True)
    mine = {"COMPARTMENT_ID": compartment_id("prod"), "OCIMON_REGIONS": fleet[0].region}
    with serving(fleet, mine, rights="prod", alarms=[central]) as oci:
        result, triage = oci.ask("list_alarms", state="uncovered"), oci.ask("triage")
    assert (result.rows, len(result.no_data)) == ([], 12)
    assert "have no alarm" not in result.summary
    assert triage.incomplete


def test_unread_alarms_in_another_region_do_not_cloud_this_one():
    with serving([Vm("here"), Vm("there", region=OSAKA)]) as oci:
        oci.fail(404, operation="list_alarms", region=OSAKA)
        assert not oci.ask("triage", instances=["here"]).incomplete
        assert oci.ask("triage", instances=["there"]).incomplete


def test_an_alarm_that_names_no_instance_is_a_row_beside_the_others():
    fleet = [Vm("hot", cpu=97), Vm("web"), Vm("lab-01", compartment="lab")]
    alarms = [
        AlarmRule("Fleet average", "CpuUtilization[5m].grouping().mean() > 5", firing={"": NOW - HOUR}),
        AlarmRule("Orders DB", namespace="oci_autonomous_database", split=False, triggered=NOW - HOUR),
    ]
    with serving(fleet, alarms=alarms) as oci:
        result = oci.ask("triage")
        assert {(row["name"], row["id"]) for row in result.rows} == {
            ("hot", fleet[0].id),
            ("Fleet average", None),
            ("Orders DB", None),
        }
        assert result.summary.startswith(
            "1 of 3 instances needs attention. 2 firing alarms name no instance."
        )
        assert {row["Instance"] for row in table(result)} == {"hot", "Fleet average", "Orders DB"}
        assert len(oci.ask("triage", compartment="prod").rows) == 3
        assert oci.ask("triage", compartment="lab").rows == []
        assert "Firing on other resources: 1." in oci.ask("list_alarms", compartment="prod").summary
        for tool, period in (("handover", {"window": "12h"}), ("triage", {"end": "05:10"})):
            assert {row["name"] for row in oci.ask(tool, **period).rows} == {
                "hot",
                "Fleet average",
                "Orders DB",
            }
        narrowed = oci.ask("get_metrics", previous=result, metric_type="cpu", within="previous")
        assert [row["name"] for row in narrowed.rows] == ["hot"]
        assert "Nothing" not in oci.ask("triage", exclude=["hot"]).summary


def test_every_finding_on_an_instance_is_in_the_table():
    hot = Vm("hot", cpu=97)
    with serving([hot], alarms=[AlarmRule("Paged", firing={hot.id: NOW - HOUR})]) as oci:
        assert "Paged" in table(oci.ask("triage"))[0]["Also"]


def test_an_instance_whose_usage_is_unread_is_not_judged_by_its_alarm_alone():
    far = Vm("far", region=OSAKA)
    with serving([Vm("near"), far], alarms=[AlarmRule("Paged", region=OSAKA, firing={far.id: NOW})]) as oci:
        oci.fail(404, region=OSAKA, operation="summarize")
        result = oci.ask("triage")
    assert [row["name"] for row in result.rows] == [missing.name for missing in result.no_data] == ["far"]


def test_the_past_is_not_called_calm_without_saying_that_cleared_alarms_are_unseen():
    with serving([Vm("web")]) as oci:
        result = oci.ask("triage", end="2026-06-16T10:00Z")
    assert "since cleared are not seen" in result.summary
    assert file_name(result, "triage", "csv") == "triage-20260616T1000Z.csv"


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_metrics", {"metric_type": "cpu", "statistic": "max"}),
        ("get_metrics", {"metric_type": "cpu"}),
        ("get_history", {}),
        ("time_above", {"threshold": 5}),
        ("what_changed", {}),
        ("handover", {}),
    ],
)
def test_a_file_is_named_for_the_time_that_it_is_about(tool, arguments):
    with serving([Vm("web")]) as oci:
        past, live = (
            oci.ask(tool, window="1h", end="2026-06-15T10:00Z", **arguments),
            oci.ask(tool, **arguments),
        )
    assert [file_name(r, "x", "csv") for r in (past, live)] == [
        "x-20260615T1000Z.csv",
        "x-20260617T0532Z.csv",
    ]


def test_an_answer_in_an_outage_says_how_old_it_is_and_keeps_its_alarms():
    web = Vm("web")
    with serving([web], {"OCIMON_OCI_TIMEOUT": 1}, alarms=[AlarmRule("Paged", firing={web.id: NOW})]) as oci:
        before = oci.ask("triage")
        oci.fail(503)
        oci.clock.now += 6 * MINUTE
        during = oci.ask("triage")
    assert during.rows == before.rows != []
    assert [caveat.kind for caveat in during.caveats] == ["stale"]
    assert all("last good data, from 05:32 UTC" in text for text in writings(during))


def test_a_silence_is_not_dated_from_a_history_that_could_not_be_read():
    with serving([Vm("web"), Vm("quiet", cpu=signal(10, since(3 * HOUR, float("nan"))))]) as oci:
        oci.layer.snapshot()
        oci.fail(404, operation="summarize")
        [missing] = oci.ask("get_metrics", metric_type="cpu").no_data
    assert missing.reason == "silent; since when could not be read"


def test_departed_instances_that_could_not_be_looked_for_are_a_gap():
    with serving([Vm("web")], {"OCIMON_OCI_TIMEOUT": 1}) as oci:
        oci.ask("get_metrics", metric_type="cpu", statistic="max", window="3d", instances=["web"])
        oci.fail(409, operation="summarize")
        assert oci.ask(
            "get_metrics", metric_type="cpu", statistic="max", window="3d", compartment="prod"
        ).gaps


def departed(name, **more):
    return Vm(name, cpu=90, created=NOW - 5 * DAY, **more).end(NOW - 2 * DAY, listed=False)


PAST = {"metric_type": "cpu", "statistic": "max", "start": "2026-06-13T00:00Z", "end": "2026-06-14T00:00Z"}


def test_departed_pool_members_have_the_tags_that_their_pool_shares():
    tags = {"team": "shop"}
    fleet = [departed(f"old-{n}", pool="web", tags=tags) for n in range(4)]
    fleet += [Vm(f"new-{n}", pool="web", tags=tags | {"slot": str(n)}, created=NOW - DAY) for n in range(2)]
    fleet += [Vm("db", tags={"team": "data"}), Vm("bare")]
    with serving(fleet) as oci:
        shop = oci.ask("get_metrics", tag="team=shop", **PAST)
        assert (sorted(row["name"] for row in shop.rows), shop.caveats) == (
            [f"old-{n}" for n in range(4)],
            [],
        )
        assert oci.ask("get_metrics", tag="team=data", **PAST).caveats == []
        assert "unknown: 4 that ran then" in oci.ask("get_metrics", tag="slot=0", **PAST).summary
        totals = oci.ask("get_metrics", group_by="tag", group_tag="team", **PAST)
    assert {row["group"]: row["count"] for row in totals.rows} == {"shop": 4, "data": 1, "(none)": 1}


def test_departed_instances_with_no_tags_to_go_by_are_counted_apart():
    fleet = [departed("gone"), departed("elsewhere", compartment="lab"), Vm("db", tags={"team": "data"})]
    with serving(fleet) as oci:
        result = oci.ask("get_metrics", tag="team=data", compartment="prod", **PAST)
        assert all("tags are unknown: 1 that ran then" in text for text in writings(result))
        assert oci.ask("get_metrics", metric_type="cpu", statistic="max", tag="team=data").caveats == []
        assert "Nothing needed" not in oci.ask("triage", tag="team=data", end=PAST["end"]).summary
        with pytest.raises(InputError, match=r"No tag matches.*tags are unknown: 2"):
            oci.ask("get_metrics", tag="team=shop", **PAST)
        totals = oci.ask("get_metrics", group_by="tag", group_tag="team", **PAST)
    assert {row["group"]: row["count"] for row in totals.rows} == {"(tags unknown)": 2, "data": 1}


def test_an_export_names_those_without_data_and_stays_one_rectangle():
    with serving([Vm("web"), Vm("db"), Vm("=off", monitoring=False)]) as oci:
        result = oci.ask("get_metrics", metric_type="memory")
    cells = [row["Caveats (whole table)"] for row in table(result)]
    assert cells == ["No data for =off: monitoring plugin is off.", ""]
    assert "- No data for =off: monitoring plugin is off." in to_markdown(result)
