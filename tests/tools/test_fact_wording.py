"""A fact is shown as "{about}: {text}" with no table, so it must be right and read well by itself."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm
from tests.tools.stories import NOW, serving, signal, since

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.fixture(scope="module")
def demo():
    with MetricsLayer(DemoSource(lambda: NOW), lambda: NOW) as layer:
        yield lambda tool, language="en", **given: run(tool, given, layer, View(TOKYO, language))


def lines(result):
    return [f"{fact.about}: {fact.text}" if fact.about else fact.text for fact in result.facts]


def climb(ago, pace, start=20):
    def values(seconds):
        hours = np.maximum(0, seconds - (NOW - ago).timestamp()) / 3600
        return start + pace * hours + 0.3 * np.sin(seconds * 12.9898)

    return values


@pytest.mark.parametrize(
    ("ago", "pace", "arguments"),
    [
        (35 * HOUR, 1, {"window": "24h"}),
        (35 * HOUR, 1, {"window": "24h", "against": "peers"}),
        (35 * HOUR, 1, {"window": "6h", "against": "yesterday"}),
        (60 * HOUR, 1, {"window": "6h"}),
        (5 * HOUR, 12, {"window": "1h"}),
        (5 * HOUR, -12, {"window": "1h"}),
    ],
    ids=str,
)
def test_a_steady_climb_is_dated_from_its_foot(ago, pace, arguments):
    fleet = [Vm("app-1", memory=climb(ago, pace, 20 if pace > 0 else 90))]
    with serving(fleet + [Vm(f"app-{n}", memory=signal(20)) for n in (2, 3, 4)]) as oci:
        row = oci.ask("what_changed", metric_type="memory", **arguments).rows[0]
    assert abs(datetime.fromisoformat(row["began"]) - (NOW - ago)) <= HOUR / abs(pace) + 5 * MINUTE


def test_a_climb_older_than_the_data_is_given_no_start():
    with serving([Vm("app", memory=climb(40 * DAY, 0.08, 5))]) as oci:
        (row,) = oci.ask("what_changed", metric_type="memory", window="4d").rows
        forecast = oci.ask("forecast_memory").facts[1].text
    assert row["began"] is None
    assert "The climb was already under way at 2026-06-02" in forecast


def test_the_tools_agree_on_when_a_leak_began(demo):
    changed = demo("what_changed", metric_type="memory", window="24h", instances=["worker-*"])
    assert "Began at about 2026-06-16 03:30 JST." in changed.facts[1].text
    for tool in ("forecast_memory", "triage"):
        text = demo(tool, instances=["worker-02"]).facts[1].text
        assert text.endswith("Climbing since about 2026-06-16 04:00 JST.")


def test_an_instance_is_described_in_several_facts(demo):
    assert lines(demo("list_instances", instances=["db-01"])) == [
        "db-01: Running, on BM.Standard2.52 (52 OCPUs, 768 GB). That is 104 vCPUs.",
        "db-01: In compartment prod/data, in ap-tokyo-1.",
        "db-01: In AP-TOKYO-1-AD-1, FAULT-DOMAIN-1.",
        "db-01: The tags are env=prod, team=data, service=data, Finance.CostCenter=CC-104.",
        "db-01: Launched at 2024-07-03 11:25 JST (714 days ago).",
        "db-01: The addresses are 10.0.0.50, db-01.data.demo.oraclevcn.com.",
    ]
    workers = lines(demo("list_instances", instances=["worker-*"]))
    assert workers[0].startswith("6 running instances.")
    (tags,) = [line for line in workers if "tags" in line]
    assert all(f"worker-0{n}" in tags for n in range(1, 7))
    assert not [line for line in workers if "addresses" in line]
    assert not [line for line in lines(demo("list_instances", compartment="dev")) if "tags" in line]
    groups = lines(demo("list_instances", group_by="compartment"))
    assert groups[2].endswith("That is 15% of the instances, 6% of the OCPUs and 4% of the memory.")
    members = ", ".join(f"api-0{n}" for n in range(1, 10))
    assert f"prod/api: The members are {members}. Each is VM.Standard.E4.Flex (2 OCPUs, 16 GB)." in groups
    assert [line for line in groups if line.startswith("prod/data") and "They differ: " in line]


@pytest.mark.parametrize(
    ("shape", "vcpus"),
    [("VM.Standard.E4.Flex", 8), ("VM.Standard3.Flex", 8), ("VM.Standard.A1.Flex", 4), ("VM.New.Flex", None)],
)
def test_vcpus_are_given_where_the_shape_tells(shape, vcpus):
    with serving([Vm("app", shape=shape, ocpus=4)]) as oci:
        figure = oci.ask("list_instances").facts[0].figures.get("vcpus")
    assert (figure and figure.value) == vcpus


def test_time_above_says_when_it_began_and_ended():
    fleet = [
        Vm("always", cpu=signal(95)),
        Vm("twice", cpu=signal(20, (20 * HOUR, 19 * HOUR, 95), (3 * HOUR, 2 * HOUR, 95))),
        Vm("now", cpu=signal(20, since(HOUR, 95))),
    ]
    with serving(fleet) as oci:
        always, twice, now = oci.ask("time_above", threshold=80).facts[1:4]
    assert always.text.endswith("Already above at 2026-06-16 05:32 UTC. Still above now.")
    assert twice.text.endswith("The first began at 2026-06-16 09:32 UTC. The last ended at 03:32 UTC today.")
    assert now.text.endswith("Began at 04:32 UTC today. Still above now.")


def test_a_total_has_its_share_and_leads_only_where_it_was_asked_for(demo):
    used = {"metric_type": "cpu", "amount": "used"}
    assert re.match(
        r"Across 58 instances, [\d.]+ of 300 OCPUs are in use \(29%\)", lines(demo("get_metrics", **used))[0]
    )
    for picked in ({"limit": 2}, {"filter": "gt", "threshold": 10}):
        result = demo("get_metrics", **used, **picked)
        assert ["Across" in line for line in lines(result)[:4]] == [False, False, False, True]
        assert result.summary.index("db-01") < result.summary.index("Across")


def test_a_count_says_that_it_includes_those_that_have_gone(demo):
    for more in ({}, {"profile": "hour"}):
        headline = demo("get_history", metric_type="cpu", compartment="prod", window="7d", **more).facts[0]
        assert re.search(r"all 63 instances that ran in that time \(\d+ still running\)", headline.text)


def test_a_headline_about_a_few_named_instances_names_them(demo):
    assert lines(demo("triage", instances=["batch-01"])) == [
        "batch-01: Nothing needs attention (1 checked).",
        "batch-01: CPU is at 4.2%, and memory is around 23.6%.",
    ]
    pair = lines(demo("triage", instances=["batch-01", "worker-02"]))
    assert pair[0] == "batch-01 and worker-02: 1 of 2 instances needs attention."
    assert "db-01: Nothing needs attention." in lines(demo("triage", instances=["db-*"]))
    assert lines(demo("triage", instances=["wiki-*"]))[0] == "wiki-01: Needs attention."
    assert lines(demo("draft_alarm", threshold=90, instances=["db-01"]))[0].startswith(
        "db-01: Drafted an alarm"
    )


def test_a_finding_older_than_the_history_has_a_least_length(demo):
    assert demo("triage", instances=["render-01"]).facts[1].text.endswith("saturated for at least 8 days.")


def test_a_rank_is_worded_only_among_many(demo):
    top = demo("get_metrics", metric_type="cpu", instances=["db-*"]).facts[1]
    assert (top.shows, "highest" in top.text) == (["highest"], False)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_metrics", {"metric_type": "cpu"}),
        ("get_metrics", {"metric_type": "cpu", "amount": "used", "group_by": "region"}),
        ("get_metrics", {"metric_type": "cpu", "amount": "free", "statistic": "mean"}),
        ("get_metrics", {"metric_type": "cpu", "statistic": "p95", "window": "7d", "limit": 2}),
        ("get_metrics", {"metric_type": "cpu", "instances": ["legacy-erp-01"]}),
        ("get_history", {"metric_type": "cpu", "compartment": "prod", "window": "7d"}),
        ("get_history", {"metric_type": "cpu", "instances": ["web-*"], "profile": "hour"}),
        ("forecast_memory", {"instances": ["db-01"]}),
        ("time_above", {"threshold": 80, "instances": ["bastion-01"]}),
        ("list_instances", {"group_by": "compartment"}),
        ("what_changed", {}),
        ("triage", {}),
    ],
    ids=str,
)
def test_japanese_has_no_stray_space_english_unit_or_zero_of_one(demo, tool, arguments):
    stray = r"[ぁ-ん一-龥）] [ぁ-ん一-龥（]|OCPUs|中0台|(です|でした|ません): "
    assert not [fact.text for fact in demo(tool, "ja", **arguments).facts if re.search(stray, fact.text)]


def test_a_gap_is_one_fact_with_its_true_ends():
    silent = signal(20, (40 * HOUR, 10 * HOUR, np.nan))
    with serving([Vm("app", cpu=silent)]) as oci:
        gaps = [line for line in lines(oci.ask("get_history", window="5d")) if "No CPU data" in line]
    assert gaps == ["app: No CPU data from 2026-06-15 13:32 UTC to 2026-06-16 19:32 UTC (30 h)."]


def test_a_history_dates_a_sudden_fall_and_a_pool_s_growth(demo):
    memory = lines(demo("get_history", instances=["worker-01"], metric_type="memory", window="2d"))
    assert memory[2].endswith("from 98.1% to 40.1%, within 02:55 JST to 03:05 JST today.")
    pool = " ".join(lines(demo("get_history", pool="web-*", window="24h")))
    assert "The last change was from 4 to 5, by 11:10 JST today." in pool


def test_a_long_list_has_its_newest_and_its_oldest(demo):
    facts = lines(demo("list_instances"))
    assert "Launched today: 3 of 61 instances. In the last 7 days: 6." in facts
    assert "ci-runner-01: Launched at 14:31 JST today (1 min ago). That is the newest of 61." in facts
    assert [line[:10] for line in facts if "oldest" in line] == ["dev-box-05"]
    for sort, first in {"newest": "ci-runner-01", "oldest": "dev-box-05", "largest": "train-01"}.items():
        result = demo("list_instances", sort=sort)
        assert result.rows[0]["name"] == first
        assert f"{sort.capitalize()}: {first} (" in result.summary
        few = demo("list_instances", sort=sort, limit=2)
        assert (few.rows, few.total) == (result.rows[:2], 61)


def test_a_threshold_shows_what_only_just_misses_it():
    fleet = [Vm(name, memory=value) for name, value in {"full": 96, "close": 78.5, "far": 40}.items()]
    with serving(fleet) as oci:
        result = oci.ask("get_metrics", metric_type="memory", filter="gt", threshold=80)
    assert result.summary.endswith("Highest: full 96.0%; nearest of the rest: close 78.5%.")
    assert lines(result)[2:] == ["close: Current memory is 78.5%. That is not over 80%."]
    assert [row["name"] for row in result.rows] == ["full"]


def test_a_group_has_its_share_of_its_size_and_of_the_total(demo):
    result = demo("get_metrics", metric_type="memory", amount="used", group_by="region")
    assert lines(result)[2].endswith("in use (44%). That is 36% of the total of all groups.")
    assert "of 1,640 GB (44%)" in result.summary


def test_an_instance_has_each_of_its_alarms_and_what_none_watches(demo):
    assert lines(demo("list_alarms", instances=["checkout-api-0?"]))[:2] == [
        "checkout-api-01, checkout-api-02, checkout-api-03, checkout-api-04 and checkout-api-05: "
        "1 alarm is firing.",
        'checkout-api-01: Alarm "Checkout CPU high" (CRITICAL) has been firing since 2026-06-15 23:12 JST. '
        "Rule: mean CPU > 90%.",
    ]
    assert lines(demo("list_alarms", instances=["api-01"]))[1:] == [
        'api-01: Alarm "API memory high" (WARNING) is not firing. Rule: mean memory > 90%.',
        "api-01: No alarm on CPU.",
    ]
    assert lines(demo("list_alarms", instances=["wiki-*"], state="uncovered")) == [
        "wiki-01: No alarm coverage."
    ]


def test_a_draft_names_those_that_it_would_fire_for_now(demo):
    facts = demo("draft_alarm", compartment="prod", minutes=30).facts
    assert {fact.about for fact in facts if "right now" in fact.text} == {"checkout-api-01", "render-01"}


def test_memory_that_resets_says_how_often_and_when(demo):
    facts = lines(demo("forecast_memory", instances=["worker-*"]))
    assert facts[3].startswith("worker-01: Memory repeatedly climbs to an hourly mean of 98% and resets")
    assert facts[3].endswith("Resets come about every 9 days, last within an hour of 03:00 JST today.")
    assert facts[5].startswith("worker-03: In 15 days memory climbed to an hourly mean of 98%")


def test_sizing_says_what_is_freed_and_has_room_for_the_undersized(demo):
    result = demo("rightsize")
    assert sum("Undersized." in line for line in lines(result)) == 3
    shrunk = [row for row in result.rows if row["verdict"] == "shrink"]
    total = next(
        f for f in result.facts if f.text.startswith(f"Shrinking {len(shrunk)} instances would free")
    )
    freed = sum(row["ocpus"] - row["new_ocpus"] for row in shrunk)
    assert total.figures["ocpus"].value == freed
    assert total.figures["yearly"].value == pytest.approx(12 * total.figures["saving"].value)


def test_peers_that_are_spread_evenly_do_not_pass_for_alike(demo):
    result = demo("what_changed", against="peers", compartment="prod/api")
    assert not result.rows
    assert "mean memory varies widely among similar instances, from 34.6% to 68.9%." in result.summary
    assert {"api-05", "api-06"} <= {fact.about for fact in result.facts}


def test_a_recurring_load_has_its_daily_length_and_each_stretch():
    twice = signal(20, (30 * HOUR, 29 * HOUR, 95), since(HOUR, 95))
    with serving([Vm("app", cpu=twice)]) as oci:
        headline, *others = lines(oci.ask("time_above", instances=["app"], threshold=80, window="2d"))
    assert headline.startswith("app: Spent 2 h over 80% CPU during the last 2 days, in 2 stretches")
    assert others == [
        "app: Spent 4% of the time with data over 80% CPU during the last 2 days, or 1 h a day.",
        "app: The latest stretch over 80% CPU began at 04:32 UTC today and is still going on (1 h).",
        "app: One stretch over 80% CPU ran from 2026-06-15 23:32 UTC to 2026-06-16 00:32 UTC (1 h).",
    ]
