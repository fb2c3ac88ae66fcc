import csv
import io
from dataclasses import replace
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from markdown_it import MarkdownIt

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY, HOUR, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.protocol import Details, SourceError
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.export import cell, to_csv, to_markdown
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.stand_ins.source import MemorySource, instance

E4 = "VM.Standard.E4.Flex"


@pytest.fixture
def source(clock):
    source = MemorySource(clock)
    web = {"tags": {"env": "prod", "Ops.Team": "Shop"}, "shape": E4, "ocpus": 2, "memory_gb": 16}
    source.add(
        instance("web-01", "prod/web", availability_domain="x:AP-TOKYO-1-AD-1", **web), cpu=93.4, memory=20
    )
    source.add(instance("web-02", "prod/web", fault_domain="FAULT-DOMAIN-2", **web), cpu=80, memory=65)
    source.add(instance("db", "prod"), cpu=79.996, memory=90)
    source.add(instance("db", "production-copy", "ap-osaka-1"), cpu=5, memory=30)
    source.add(instance("請求サーバー", "dev/web", tags={"env": "dev"}), cpu=10, memory=10)
    return source


@pytest.fixture
def call(source, clock):
    layer = MetricsLayer(source, clock)

    def call(tool="get_metrics", view=None, previous=None, **arguments):
        defaults = {"metric_type": "cpu"} if tool == "get_metrics" else {}
        return run(tool, defaults | arguments, layer, view, previous)

    return call


def labels(result):
    return [row["label"] for row in result.rows]


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"filter": "gt", "threshold": 80}, [93.4]),
        ({"filter": "ge", "threshold": 80}, [93.4, 80]),
        ({"filter": "lt", "threshold": 80}, [79.996, 10, 5]),
        ({"filter": "le", "threshold": 10}, [10, 5]),
        ({"filter": "between", "threshold": 10, "upper": 80}, [80, 79.996, 10]),
        ({"filter": " GT ", "threshold": "８０％", "metric_type": "ＣＰＵ", "limit": None}, [93.4]),
        ({"filter": "gt", "threshold": 79.996, "statistic": "mean", "window": "23h"}, [93.4, 80]),
        ({"limit": 1}, [93.4]),
        ({"order": "asc", "limit": 2}, [5, 10]),
    ],
)
def test_comparisons_and_order(call, arguments, values):
    assert [row["value"] for row in call(**arguments).rows] == values


def test_sentences(call):
    over = {"filter": "ge", "threshold": 80}
    assert call(**over).summary == (
        "2 of 5 instances (40%) are at or over 80% CPU. Highest: web-01 93.4%, web-02 80.0%; "
        "nearest of the rest: db (prod) 79.996%."
    )
    assert call(view=View(language="ja"), **over).summary.startswith(
        "CPU使用率が80%以上のインスタンスは、5台中2台（40%）です。"
    )
    assert call(filter="gt", threshold=99).summary == (
        "None of the 5 instances are over 99% CPU. Nearest: web-01 93.4%, web-02 80.0%, db (prod) 80.0%."
    )
    assert call(instances="web-01").summary == "CPU of web-01 is 93.4%."
    assert call(instances="web-*").summary.startswith("CPU of 2 instances. They average 86.7%. Highest:")
    assert call(limit=1, **over).total == 2


def test_what_is_shown_never_contradicts_the_comparison(call):
    result = call(filter="lt", threshold=80)
    assert cell(result.rows[0], result.columns[1]) == "79.996%"
    assert "79.996%" in result.summary


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        ({"instances": ["ＷＥＢ－０１ "]}, ["web-01"]),
        ({"instances": ["web-*", "web-01"]}, ["web-01", "web-02"]),
        ({"instances": [instance("db").id]}, ["db (prod)"]),
        ({"instances": ["db"]}, ["db (prod)", "db (production-copy)"]),
        ({"instances": ["db (production-copy)"]}, ["db (production-copy)"]),
        ({"instances": ["請求ｻｰﾊﾞｰ"]}, ["請求サーバー"]),
        ({"instances": ["10.0.0.7"]}, ["web-02"]),
        ({"instances": ["Front"]}, ["web-02"]),
        ({"compartment": "Prod"}, ["web-01", "web-02", "db (prod)"]),
        ({"compartment": "web"}, ["web-01", "web-02", "請求サーバー"]),
        ({"compartment": "dev"}, ["請求サーバー"]),
        ({"region": "大阪"}, ["db (production-copy)"]),
        ({"tag": "ENV = dev"}, ["請求サーバー"]),
        ({"tag": "team=shop"}, ["web-01", "web-02"]),
        ({"tag": "env", "exclude": ["prod"]}, ["請求サーバー"]),
        ({"shape": "e4", "exclude": ["web-01"]}, ["web-02"]),
        ({"availability_domain": "AD-1"}, ["web-01"]),
        ({"fault_domain": "FD-2"}, ["web-02"]),
    ],
)
def test_scopes(call, source, scope, expected):
    source.extra = Details({instance("web-02", "prod/web").id: ("10.0.0.7", "front.sub.oraclevcn.com")})
    assert labels(call(**scope)) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instances": ["web01"]}, "Did you mean web-01"),
        ({"instances": ["web-01", "zzz*"]}, "No instance matches"),
        ({"instances": ["*a" * 40]}, "No instance matches"),
        ({"exclude": ["web-3"]}, "Did you mean web-0"),
        ({"compartment": "prd"}, "Did you mean prod"),
        ({"tag": "env=prd"}, "Did you mean env=prod"),
        ({"region": "london"}, "No region"),
        ({"group_by": "tag", "group_tag": "evn"}, "No tag"),
        ({"metric_type": "disk_space"}, "no disk space"),
        ({"threshold": 80}, "filter and threshold go together"),
        ({"filter": "gt", "threshold": "nan"}, "threshold"),
        ({"limit": 0}, "limit"),
        ({"treshold": 1}, "no argument treshold"),
        ({"statistic": "max", "window": "400d"}, "90 days"),
        ({"within": "previous"}, "no earlier list"),
    ],
)
def test_bad_arguments_name_their_cause(call, arguments, message):
    with pytest.raises(InputError, match=message):
        call(**arguments)


def test_the_pages_filters_apply_unless_the_call_names_a_scope(call):
    view = View(filters=Scope(compartment="dev"))
    assert labels(call(view=view)) == ["請求サーバー"]
    assert "the page's filters" in call(view=view).summary
    assert labels(call(view=view, region="osaka")) == ["db (production-copy)"]
    assert call(view=view, within="fleet").total == 5


def test_of_those(call):
    busy = call(filter="ge", threshold=80)
    both = call(previous=busy, within="previous", metric_type="memory", filter="gt", threshold=60)
    assert labels(both) == ["web-02"]
    assert call(previous=call(filter="gt", threshold=99), within="previous").rows == []


def test_groups(call):
    rows = call(group_by="tag", group_tag="env", filter="ge", threshold=10).rows
    assert [(r["group"], r["count"], r["value"]) for r in rows] == [
        ("prod", 2, pytest.approx(86.7)),
        ("(none)", 1, 79.996),
        ("dev", 1, 10),
    ]


def test_each_running_instance_without_a_value_has_its_reason(call, source, clock):
    minutes = source.minutes(3 * DAY)
    source.add(instance("quiet"), cpu=pd.Series(99.0, minutes[:-11]))
    source.add(instance("nearly"), cpu=pd.Series(99.0, minutes[:-9]))
    source.add(instance("long-quiet"), cpu=pd.Series(99.0, minutes[:-1500]))
    source.add(instance("never"))
    source.add(instance("off", monitoring=False))
    source.add(instance("new", created=clock.now - 2 * MINUTE))
    source.add(instance("stopped", state="STOPPED"), cpu=pd.Series(99.0, minutes[:-2]))

    result = call(filter="gt", threshold=95, view=View(zone=ZoneInfo("Asia/Tokyo")))

    assert labels(result) == ["nearly"]
    reasons = {missing.name: missing.reason for missing in result.no_data}
    assert reasons.pop("never").startswith("silent: no data in the last 7 days")
    assert reasons == {
        "quiet": "silent since 14:21 JST today",
        "long-quiet": "silent since 2026-06-16 13:32 JST",
        "off": "monitoring plugin is off",
        "new": "just launched, at 14:30 JST today",
    }
    assert call(instances="stopped").summary == "stopped has no CPU data: not running (stopped)."


def test_cpu_comes_from_the_hypervisor_where_the_agent_is_off(call, source):
    source.add(instance("off", monitoring=False), hypervisor_cpu=42)
    assert call(instances="off").summary == "CPU of off is 42.0% (hypervisor)."
    assert call(instances="off", metric_type="memory").no_data[0].reason == "monitoring plugin is off"


@pytest.mark.parametrize("window", ["6d", "7d", "30d", "90d"])
def test_a_one_minute_spike_is_found_and_charted(call, source, window):
    series = pd.Series(3.0, source.minutes(6 * DAY))
    series.iloc[-5 * 1440] = 99.5
    source.add(instance("spiky"), cpu=series)
    result = call(statistic="max", window=window, limit=1)
    assert (labels(result), result.rows[0]["value"]) == (["spiky"], 99.5)
    assert result.rows[0]["timestamp"] == "2026-06-12T05:33:00Z"
    assert max(filter(None, result.charts[0].series[0].peaks)) == 99.5


@pytest.mark.parametrize("statistic", ["latest", "mean", "min", "p95"])
def test_the_chart_shows_the_value_that_is_quoted(call, source, statistic):
    minutes = source.minutes(DAY)
    source.add(instance("ramp"), cpu=pd.Series(range(len(minutes)), minutes) / 20)
    result = call(instances="ramp", statistic=statistic, window="20h")
    [chart] = result.charts
    assert result.rows[0]["value"] in [chart.series[0].values[-1], *(level.value for level in chart.levels)]
    assert ("estimated" in result.summary) == (statistic == "p95")


def test_an_end_time_looks_at_the_past(call, source, clock):
    gone = instance("gone", state="TERMINATED")
    source.add(gone, cpu=pd.Series(99.0, source.minutes(DAY)[:-60]))
    assert labels(call(limit=1)) == ["web-01"]
    assert labels(call(limit=1, end=(clock.now - 2 * HOUR).isoformat())) == ["gone"]
    assert labels(call(limit=1, statistic="max", window="90m")) == ["gone"]


@pytest.mark.parametrize("scope", [{}, {"pool": "workers"}, {"instances": "left"}, {"compartment": "batch"}])
def test_members_that_are_no_longer_listed_are_in_the_history(call, source, scope):
    source.extra = Details(group_names={"ocid1.instancepool.p": "workers"})
    source.add(instance("stays", "batch", pool_id="ocid1.instancepool.p"), cpu=1)
    left = instance("left", "batch", pool_id="ocid1.instancepool.p")
    source.add(left, listed=False, cpu=pd.Series(99.0, source.minutes(DAY)[100:200]))
    assert labels(call(statistic="max", window="24h", limit=1, **scope)) == ["left"]
    assert "left" not in labels(call("list_instances"))


def test_a_partial_answer_never_reads_as_complete(call, source):
    def osaka_is_down(request):
        if request.region == "ap-osaka-1":
            raise SourceError("It timed out.")

    source.before_read = osaka_is_down
    result = call(filter="gt", threshold=99)
    assert result.summary.startswith("None of the 4 instances that could be read")
    assert "ap-osaka-1 could not be read. It timed out." in result.summary
    assert "osaka" not in call(region="tokyo").summary
    with pytest.raises(OcimonError, match="timed out"):
        call(region="osaka")


def test_history(call, source):
    minutes = source.minutes(HOUR)
    source.add(instance("ramp"), cpu=pd.Series(range(60), minutes, float).drop(minutes[10:20]))
    result = call("get_history", instances="ramp")
    assert [row["value"] for row in result.rows] == [*range(10), *range(20, 60)]
    assert result.charts[0].series[0].values[10:20] == [None] * 10
    assert (
        result.summary
        == "CPU of ramp averaged 32.5% over the last 1 h, and peaked at 59.0% by 05:32 UTC today."
    )
    assert [row["count"] for row in call("get_history").rows[9:11]] == [6, 5]


def test_inventory(call, source):
    source.add(instance("old", state="STOPPED"))
    assert call("list_instances").summary == (
        "6 instances: 5 running, 1 stopped. The total size is 4 OCPUs and 32 GB. "
        "The sizes of 4 are unknown, so the true total is higher."
    )
    assert labels(call("list_instances", state="stopped")) == ["old"]
    assert call("list_instances", group_by="shape").rows[1] == {
        "group": E4,
        "count": 2,
        "ocpus": 4,
        "memory_gb": 32,
    }


@pytest.mark.parametrize(
    "name", ["=1+1", "@SUM(A1)", "a|b\n![x](http://example.com/x)", "<b>$1~~2~~$", "請求"]
)
def test_exports_keep_names_as_text(call, source, name):
    odd = source.add(replace(instance("odd"), name=name), cpu=1.23456)
    result = call(instances=odd.id)

    data = to_csv(result)
    assert data.startswith(b"\xef\xbb\xbf")
    _, row = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert row[:2] == [f"'{name}" if name[0] in "=@" else name, "1.23456"]

    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(result))
    pieces = [token for token in tokens if token.type == "inline"][len(result.columns)].children
    assert {piece.type for piece in pieces} <= {"text", "code_inline"}
    assert "".join(piece.content for piece in pieces) == " ".join(name.split())


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_schemas_are_flat_and_described(tool):
    assert tool.description
    for field in tool.schema()["properties"].values():
        assert field["type"] in ("string", "number", "integer", "boolean", "array")
        assert field["description"]
        assert not {"$ref", "anyOf", "default"} & set(field)


def test_a_tiny_fall_is_not_written_as_negative_zero():
    assert [format_value(value, "%") for value in (-0.04, -0.06)] == ["0.0%", "-0.1%"]
