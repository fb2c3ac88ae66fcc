"""The tools that read metrics are as right for a load balancer or a database as for an instance."""

import re
import time
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from ocimon.catalog import nouns
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.export import cell, to_markdown
from ocimon.tools.kit.selection import UnknownName
from ocimon.tools.view import View
from tests.stand_ins.oci import Vm, autonomous, balancer, mysql
from tests.tools.stories import NOW, serving, signal, since

LB, ADB = {"kind": "load_balancer"}, {"kind": "autonomous_database"}
LEAK = re.compile(
    r"instance|agent|plugin|shape|size unknown|launched|OCPU|[{}]|"
    r"インスタンス|エージェント|プラグイン|シェイプ|サイズ|台",
    re.IGNORECASE,
)


def members(make, prefix, **odd):
    """Three are alike, one is `odd`, and the others have no data, each for a reason of its own."""
    silent = make(f"{prefix}-silent", compartment="dev")
    silent.signals = {}
    return [
        *(make(f"{prefix}-{n}", tags={"team": "shop"}) for n in (1, 2, 3)),
        make(f"{prefix}-4", **odd),
        silent,
        replace(silent, name=f"{prefix}-stopped", state="STOPPED"),
        replace(silent, name=f"{prefix}-new", created=NOW - 2 * MINUTE),
    ]


@pytest.fixture(scope="module")
def shop():
    hour = 60 * MINUTE
    services = [
        *members(
            balancer,
            "lb",
            requests=signal(1000, since(hour, 1800)),
            failures=signal(1, since(hour, 54)),
            latency=signal(180, since(hour, 900)),
            connections=signal(2000, since(hour, 2500)),
            unhealthy=signal(0, since(10 * MINUTE, 1)),
            backends=("10.0.0.1", "10.9.9.9"),
        ),
        *members(autonomous, "adb", cpu=signal(20, since(hour, 84)), storage=lambda t: t // 3600 % 24 + 60.0),
        *members(mysql, "sql", cpu=signal(20, since(hour, 95)), compartment="apps"),
    ]
    fleet = [Vm("web-01", cpu=90.0, address="10.0.0.1"), Vm("web-02", cluster="shop", node_pool="blue")]
    with serving(fleet, services=services) as oci:
        oci.layer.snapshot().with_services()
        yield oci


def values(result, key="value"):
    return {row["name"]: round(row[key], 6) for row in result.rows}


def questions(kind, prefix):
    first, second, *_others = SERVICE_KINDS[kind].metrics
    metric, over = {"metric_type": first}, {"filter": "gt", "threshold": 50}
    for scope in ({}, {"instances": f"{prefix}-4"}, {"compartment": "dev"}, {"instances": "nonesuch"}):
        yield "get_metrics", scope | metric | over
        yield "get_history", scope
        yield "list_instances", scope
        yield "time_above", scope | {"threshold": 50, "window": "2h"}
    for more in (
        {},
        {"statistic": "p95", "group_by": "region"},
        over | {"threshold": 1e6, "statistic": "max"},
    ):
        yield "get_metrics", metric | more
    for more in ({"profile": "hour", "window": "5h"}, {"correlate_with": second}, {"correlate_with": first}):
        yield "get_history", {"window": "1h"} | more
    for more in (
        {"group_by": "compartment"},
        {"sort": "newest"},
        {"state": "terminated"},
        {"within": "previous"},
    ):
        yield "list_instances", more
    for more in ({}, metric | {"against": "peers"}, metric | {"instances": f"{prefix}-1"}):
        yield "what_changed", more


def all_words(result):
    figures = (figure.title for fact in result.facts for figure in fact.figures.values())
    lines = (line.label for chart in result.charts for line in (*chart.levels, *chart.marks, *chart.series))
    columns, rows = (column.title for column in result.columns), map(str, map(dict.values, result.rows))
    rest = [*(fact.text for fact in result.facts), *figures, *lines, *columns]
    return [result.summary, to_markdown(result), *rest, *(re.sub("[{}]", "", row) for row in rows)]


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize(
    ("kind", "prefix"), [("load_balancer", "lb"), ("autonomous_database", "adb"), ("mysql", "sql")]
)
def test_no_answer_about_a_service_speaks_of_machines(shop, kind, prefix, language):
    for tool, arguments in questions(kind, prefix):
        try:
            result = shop.ask(tool, View(language=language), kind=kind, **arguments)
        except InputError as error:
            texts = [error.cause, error.remedy]
        else:
            texts = all_words(result)
            assert all(row["kind"] == kind for row in result.rows if "id" in row)
        assert not [text for text in texts if LEAK.search(text)], (tool, arguments)


def test_a_kinds_title_replaces_only_the_words_of_the_message(monkeypatch):
    queue = replace(RESOURCE_KINDS["mysql"], titles={"en": "{odd} proxy"}, plural="{odd} proxies")
    monkeypatch.setitem(RESOURCE_KINDS, "proxy", queue)
    with nouns.speaking_of("proxy"):
        assert nouns._("Instances: {instances}", instances="instance-{1}") == "{odd} proxies: instance-{1}"
        assert nouns.ngettext("{a} instance", "{a} instances", 1, a="instance") == "instance {odd} proxy"


def test_a_condition_reads_as_a_sentence_and_a_count_as_a_whole_number(shop):
    over = {"metric_type": "latency", "filter": "gt", "threshold": 500, **LB}
    assert shop.ask("get_metrics", **over).summary.startswith(
        "1 of 4 load balancers (25%) has latency over 500 ms."
    )
    assert shop.ask("get_metrics", View(language="ja"), **over).summary.startswith(
        "レイテンシが500 ms超のロード・バランサは、4件中1件（25%）です。"
    )
    result = shop.ask("get_metrics", metric_type="unhealthy_backends", filter="gt", threshold=0)
    assert "Highest: lb-4 1. " in result.summary
    assert cell(result.rows[0], result.columns[1]) == "1"
    mean = shop.ask("get_metrics", metric_type="unhealthy_backends", instances="lb-4", statistic="mean")
    assert mean.summary.endswith("was 0.2.")


def test_changes_in_several_units_are_ranked_by_how_far_each_is_past_counting(shop):
    result = shop.ask("what_changed", **LB)
    assert [[cell(row, column) for column in result.columns[:5]] for row in result.rows] == [
        ["lb-4", "latency", "180.0 ms", "900.0 ms", "+720.0 ms"],
        ["lb-4", "error rate", "0.1%", "3.0%", "+2.9 points"],
        ["lb-4", "request rate", "1,000.0 req/s", "1,800.0 req/s", "+800.0 req/s"],
        ["lb-4", "unhealthy backend count", "0", "0.2", "+0.2"],
    ]
    assert [row["began"][11:16] for row in result.rows] == ["04:32", "04:32", "04:32", "05:22"]
    assert result.rows[3]["remark"] == "peaked at 1, against 0 before"
    assert [fact.figures["after"].unit for fact in result.facts[1:4]] == ["ms", "%", "req/s"]


def test_peers_are_of_one_kind_wherever_they_are():
    places = {"orders": "prod", "billing": "dev", "reports": "apps"}
    databases = [autonomous(n, compartment=c, cpu=80.0 if c == "apps" else 20.0) for n, c in places.items()]
    with serving([Vm("web-01", cpu=80.0)], services=[*databases, mysql("shop", cpu=80.0)]) as oci:
        [row] = oci.ask("what_changed", instances="reports", against="peers", metric_type="cpu").rows
    assert (row["before"], row["after"], row["moved"]) == (20, 80, True)


def test_an_hourly_level_is_dated_as_posted_and_gives_one_point_an_hour(shop):
    storage = {"instances": "adb-4", "metric_type": "storage"}
    assert "The last value was 65.0%, at 05:00 UTC" in shop.ask("get_history", **storage).facts[1].text
    [row] = shop.ask("get_history", correlate_with="cpu", window="3h", **storage).rows
    assert (row["points"], row["correlation"]) == (3, None)
    assert "from means per 1 h" in shop.ask("time_above", threshold=62, window="4h", **storage).summary


@pytest.mark.parametrize("days", [7, 30])
@pytest.mark.parametrize("short_by", [20, 50])
def test_an_hourly_level_is_read_at_the_edge_of_each_look_back(shop, days, short_by):
    start = NOW - days * DAY + short_by * MINUTE
    storage = {"instances": "adb-4", "metric_type": "storage"}
    window = {"start": start.isoformat(), "end": (start + 2 * HOUR).isoformat()}
    then = shop.ask("get_metrics", end=(start + 10 * MINUTE).isoformat(), **storage)
    peak = shop.ask("get_metrics", statistic="max", **window, **storage)
    above = shop.ask("time_above", threshold=1, **window, **storage)
    assert values(then) == {"adb-4": 66}
    assert 0 <= values(peak)["adb-4"] - 60 - (start + 2 * HOUR).hour <= 1
    assert above.rows[0]["minutes"] >= 120
    assert "Already above" in above.facts[0].text
    assert not (then.gaps or peak.gaps or above.gaps)


def test_a_stretch_that_is_read_by_the_hour_did_not_end_with_the_last_whole_one(shop):
    result = shop.ask("time_above", instances="lb-1", threshold=1, window="10d")
    assert "Still above at 05:00 UTC today." in result.facts[0].text


def test_statistics_of_counts_and_shares_are_those_of_the_minutes():
    def minute(seconds):
        return np.ceil(seconds / 60) % 60

    lb = balancer("lb", requests=lambda t: 10 + minute(t), failures=lambda t: minute(t) % 7)
    requests, failures = 10 + np.arange(60), np.arange(60) % 7
    shares = 100 * failures / requests
    expected = {
        ("requests", "mean"): requests.mean(),
        ("requests", "p95"): np.percentile(requests, 95),
        ("errors", "mean"): 100 * failures.sum() / requests.sum(),
        ("errors", "max"): shares.max(),
        ("errors", "p95"): np.percentile(shares, 95),
    }
    with serving([Vm("web-01")], services=[lb]) as oci:
        for (key, statistic), value in expected.items():
            [row] = oci.ask("get_metrics", metric_type=key, statistic=statistic, window="1h").rows
            assert row["value"] == pytest.approx(value), (key, statistic)
        [row] = oci.ask("time_above", metric_type="errors", threshold=10, window="1h").rows
    assert row["minutes"] == (shares > 10).sum()


def test_each_silence_has_its_own_reason(shop):
    result = shop.ask("get_metrics", metric_type="requests", instances=["lb-silent", "lb-stopped", "lb-new"])
    assert {one.name: one.reason for one in result.no_data} == {
        "lb-silent": "silent: no data in the last 7 days",
        "lb-stopped": "not running (stopped)",
        "lb-new": "just created, at 05:30 UTC today",
    }


def test_an_unused_balancer_is_not_silent_and_an_hourly_level_is_silent_since_its_last_point():
    ended = autonomous("old", storage=signal(40, since(timedelta(hours=3), np.nan)))
    with serving([Vm("web-01")], services=[balancer("unused", requests=0), ended]) as oci:
        assert "no httpResponses to take a share of" in oci.ask("get_metrics", metric_type="errors").summary
        assert "silent since about 02:00 UTC" in oci.ask("get_metrics", metric_type="storage").summary


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("get_metrics", {"metric_type": "cpu", "amount": "free"}, "amount free"),
        ("get_metrics", {"metric_type": "storage", "amount": "used"}, "amount used"),
        ("get_metrics", {"metric_type": "cpu", "group_by": "pool"}, "group_by pool"),
        ("get_history", {"shape": "E4"}, "shape"),
        ("list_instances", {"sort": "largest"}, "sort largest"),
    ],
)
def test_what_only_a_machine_has_is_refused(shop, tool, arguments, named):
    with pytest.raises(InputError, match=f"^{named} cannot be used for MySQL systems"):
        shop.ask(tool, instances="sql-1", **arguments)


@pytest.mark.parametrize("filters", [{"shape": "E4"}, {"instances": "web-01"}, {"cluster": "shop"}])
def test_the_pages_filters_apply_as_far_as_they_can(shop, filters):
    view = View(filters=Scope(tag="team=shop", **filters))
    result = shop.ask("get_metrics", view, metric_type="requests")
    assert set(values(result)) == {"lb-1", "lb-2", "lb-3"}
    assert "which are for another kind" in result.summary


def test_a_previous_result_gives_its_kind_and_no_alarm_on_instances(shop):
    hot = shop.ask("get_metrics", metric_type="cpu", filter="gt", threshold=80, **ADB)
    assert values(shop.ask("get_metrics", None, hot, metric_type="connections", within="previous")) == {
        "adb-4": 30
    }
    for arguments in ({"within": "previous"}, {}, {"threshold": 90}):
        with pytest.raises(InputError, match="about Autonomous Databases, and ocimon drafts alarms only"):
            shop.ask("draft_alarm", None, hot, **arguments)
    assert shop.ask("draft_alarm", None, hot, instances="web-01").snippets


@pytest.mark.parametrize(
    ("arguments", "noun", "closest"),
    [
        ({"metric_type": "cpu", "instances": "sql-silnet"}, "MySQL system", "sql-silent"),
        ({"metric_type": "latency", "instances": "adb-silnet"}, "Autonomous Database", "adb-silent"),
        ({"metric_type": "latency", "instances": "sql-silnet", **LB}, "load balancer", "sql-silent"),
        ({"metric_type": "cpu", "instances": "wbe-01"}, "instance", "web-01"),
    ],
)
def test_a_mistyped_name_has_the_right_noun(shop, arguments, noun, closest):
    with pytest.raises(UnknownName, match=f"^No {noun} matches") as raised:
        shop.ask("get_metrics", **arguments)
    assert raised.value.suggestions[0] == closest


def test_the_inventory_tells_backends_clusters_and_what_else_is_there(shop):
    named = shop.ask("list_instances", instances="lb-4")
    assert (named.rows[0]["backends"], named.rows[0]["unknown_backends"]) == (["web-01"], 1)
    assert "Its backends: web-01. It has 1 backend address that could not be traced" in named.summary
    assert "In node pool blue of cluster shop." in shop.ask("list_instances", instances="web-02").summary
    assert shop.ask("list_instances", compartment="prod").notes == [
        "Also running in this scope: 4 load balancers, 4 Autonomous Databases and 3 MySQL systems."
    ]


OVER_80 = {"metric_type": "cpu", "filter": "gt", "threshold": 80}


def test_a_threshold_means_instances_and_mentions_databases(shop):
    result, alone = shop.ask("get_metrics", **OVER_80), shop.ask("get_metrics", kind="instance", **OVER_80)
    assert (result.rows, result.total) == (alone.rows, 1)
    assert result.summary == (
        f"{alone.summary} Apart from instances, current CPU is over 80% on 1 Autonomous Database: "
        "adb-4 84.0%. Apart from instances, current CPU is over 80% on 1 MySQL system: sql-4 95.0%."
    )
    assert [fact.about for fact in result.facts] == ["", "web-01", "adb-4", "sql-4"]


def test_only_databases_in_the_same_scope_are_mentioned(shop):
    def mentioned(view=None, **scope):
        return re.findall(r"(\w+-4) \d", shop.ask("get_metrics", view, **OVER_80, **scope).summary)

    assert mentioned(compartment="prod") == mentioned(View(filters=Scope(compartment="prod"))) == ["adb-4"]
    assert mentioned(exclude="adb-4") == ["sql-4"]
    assert (
        not mentioned(instances="web-*") + mentioned(cluster="shop") + mentioned(statistic="min", window="2h")
    )


@pytest.mark.parametrize(
    ("fault", "operation"),
    [("hang", "search"), (404, "search"), ("hang", "list_metrics"), (404, "summarize")],
)
def test_instances_are_answered_for_whatever_becomes_of_the_databases(fault, operation, monkeypatch):
    monkeypatch.setattr("ocimon.tools.get_metrics.beside._PATIENCE", 0.6)
    with serving([Vm("web-01", cpu=90.0)], services=[autonomous("orders", cpu=95.0)]) as oci:
        if operation != "search":
            oci.layer.snapshot().with_services()
        oci.fail(fault, operation=operation)
        began = time.monotonic()
        result = oci.ask("get_metrics", **OVER_80)
        assert time.monotonic() - began < 5
    assert (values(result), result.caveats) == ({"web-01": 90}, [])
    assert bool(result.notes) == (operation != "search")
