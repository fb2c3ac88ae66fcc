"""The tools that read metrics, and their exports, leave no English in a Japanese answer."""

import re

import pytest

from ocimon.catalog.fleet import Gap
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, using_language
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.caveats import unread
from ocimon.tools.kit.export import to_csv, to_markdown
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.stand_ins.source import MemorySource, instance
from tests.tools.stories import NOW

JAPANESE = View(language="ja")
IDENTIFIERS = {"CPU", "OCI", "OCID", "OCPU", "GB", "MB", "kB", "UTC"}
NAMES = ("id", "name", "label", "compartment", "region", "shape")


@pytest.fixture(scope="module")
def demo():
    with MetricsLayer(DemoSource(clock=lambda: NOW), clock=lambda: NOW) as layer:
        yield layer


def words(text):
    return set(re.findall(r"[A-Za-z]{2,}", text))


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_metrics", {"metric_type": "cpu"}),
        (
            "get_metrics",
            {"metric_type": "cpu", "filter": "between", "threshold": 20, "upper": 40, "limit": 2},
        ),
        ("get_metrics", {"metric_type": "memory", "statistic": "p95", "group_by": "region"}),
        ("get_history", {"metric_type": "network_in"}),
        ("list_instances", {"state": "all"}),
        ("time_above", {"threshold": 80}),
        ("what_changed", {}),
        ("what_changed", {"against": "peers"}),
    ],
)
def test_only_names_stay_in_english(demo, tool, arguments):
    result = run(tool, arguments, demo, JAPANESE)
    with using_language("ja"):
        texts = [result.summary, to_markdown(result), to_csv(result).decode()]
    for chart in result.charts:
        drawn = [*chart.levels, *chart.marks, *filter(None, [chart.band])]
        texts += [chart.title, *(part.label for part in drawn)]
    names = [str(row.get(key)) for row in result.rows for key in (*NAMES, "group")]
    names += demo.snapshot().fleet.labels.values()
    names += ["Autonomous Database", "MySQL"]
    assert result.rows
    assert words(" ".join(texts)) - words(" ".join(names)) <= IDENTIFIERS


def test_a_state_is_shown_in_japanese_and_kept_for_programs(clock):
    source = MemorySource(clock)
    source.add(instance("RUNNING", state="STOPPED"))
    result = run("list_instances", {}, MetricsLayer(source, clock), JAPANESE)
    assert result.rows[0]["state"] == "STOPPED"
    assert "| RUNNING | STOPPED |" in to_markdown(result)
    with using_language("ja"):
        assert "| RUNNING | 停止済み |" in to_markdown(result)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({}, "only のCPU使用率は 50.0% で、80%超ではありません。"),
        ({"group_by": "region"}, "only のCPU使用率は 50.0% で、80%超ではありません。"),
        (
            {"statistic": "mean"},
            "only のCPU使用率（過去1時間の平均）は 50.0% で、80%超ではありませんでした。",
        ),
    ],
)
def test_the_only_instance_is_named_with_its_value(clock, arguments, said):
    source = MemorySource(clock)
    source.add(instance("only"), cpu=50)
    query = {"metric_type": "cpu", "filter": "gt", "threshold": 80, **arguments}
    assert run("get_metrics", query, MetricsLayer(source, clock), JAPANESE).summary == said


def test_a_cause_that_was_worded_for_others_is_translated_and_given_once():
    gaps = []
    for language, region in (("en", "r1"), ("ja", "r2")):
        with using_language(language):
            gaps.append(Gap(region, "", _("Choose a shorter or later window."), _("must be a number")))
    with using_language("ja"):
        [caveat] = unread(gaps)
    assert caveat.text.count("短い期間") == 1
    assert caveat.remedy == "数値を指定してください"
    assert not words(caveat.text)


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("get_metrics", {"metric_type": "cpu", "filter": "gt"}, "一緒に指定してください"),
        ("list_instances", {"group_by": "tag"}, "一緒に指定してください"),
        ("time_above", {"threshold": True}, "数値を指定してください"),
        ("what_changed", {"against": "yesterday", "window": "3d"}, "重なっています"),
    ],
)
def test_refusals(demo, tool, arguments, said):
    with using_language("ja"), pytest.raises(InputError, match=said):
        run(tool, arguments, demo, JAPANESE)
