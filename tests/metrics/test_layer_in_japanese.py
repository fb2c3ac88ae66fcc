"""What one thread met is worded for each reader."""

import re

import pytest

from ocimon.catalog.fleet import Gap
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, using_language
from ocimon.core.times import FIVE_MINUTES
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.protocol import SourceError
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.stand_ins.source import MemorySource, fleet_of, instance

ENGLISH_PHRASE = re.compile("[A-Za-z]+ [a-z]+")
JAPANESE = View(language="ja")


@pytest.fixture
def source(clock):
    source = MemorySource(clock)
    source.add(instance("web"), cpu=40, memory=50)
    return source


def test_a_gap_met_in_english_is_read_in_japanese(source, clock):
    def fail():
        raise SourceError(_("ocimon is shutting down."), _("Try again."))

    layer = MetricsLayer(source, clock)
    layer.snapshot()
    source.inventory = fail
    clock.now += FIVE_MINUTES
    assert run("list_instances", {}, layer).gaps[0].cause.startswith("The instance list is out of date.")
    [gap] = run("list_instances", {}, layer, JAPANESE).model_dump(mode="json")["gaps"]
    assert gap["cause"] == "インスタンス一覧が最新ではありません。ocimon は終了処理中です。"
    assert not ENGLISH_PHRASE.search(gap["remedy"])


def test_a_saved_gap_is_still_a_gap_and_in_the_reader_s_language(source, clock, tmp_path):
    gap = Gap("ap-osaka-1", "", _("ocimon is shutting down."), _("Try again."))
    source.inventory = lambda: fleet_of(list(source.listed.values()), gaps=(gap,))
    with MetricsLayer(source, clock, tmp_path) as layer:
        layer.snapshot()
    result = run("list_instances", {}, MetricsLayer(source, clock, tmp_path).peek(), JAPANESE)
    assert [gap.region for gap in result.gaps] == ["ap-osaka-1"]
    assert not ENGLISH_PHRASE.search(result.summary + result.gaps[0].remedy)


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("get_metric", {}),
        ("zzz", {}),
        ("get_metrics", {"metric_type": "disk_space", "treshold": 1}),
        ("get_metrics", {"metric_type": "cpu", "within": "previous"}),
    ],
)
def test_a_bad_call_is_explained_in_japanese(source, clock, tool, arguments):
    with pytest.raises(InputError) as caught:
        run(tool, arguments, MetricsLayer(source, clock))
    assert ENGLISH_PHRASE.search(str(caught.value))
    with using_language("ja"):
        assert not ENGLISH_PHRASE.search(str(caught.value))
