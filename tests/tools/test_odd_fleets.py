"""Every tool on fleets unlike the demo: empty, mute, young, half unread, noisy and oddly named."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from ocimon.catalog.alarm import Alarm, Alarms
from ocimon.catalog.fleet import Gap
from ocimon.core.times import DAY, HOUR, MINUTE, floor
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.protocol import SourceError
from ocimon.tools.kit.export import markdown_table, to_csv
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.conftest import FakeClock
from tests.stand_ins.source import MemorySource, fleet_of, instance

NOW = datetime(2026, 6, 17, 5, 32, 20, tzinfo=UTC)
OSAKA = "ap-osaka-1"
REQUIRED = {"get_metrics": {"metric_type": "cpu"}, "time_above": {"threshold": 50}}


def signal(of_hours_ago, noise=0, days=16):
    """A sample every five minutes."""
    times = pd.date_range(floor(NOW, HOUR) - days * DAY, NOW, freq="5min")
    jitter = noise * np.random.default_rng(1).standard_normal(len(times))
    return pd.Series(of_hours_ago(((NOW - times) / HOUR).to_numpy()) + jitter, times).clip(0, 100)


def since(hours, level, before):
    return signal(lambda ago: np.where(ago < hours, level, before))


def daily(ago, mean=40, swing=20):
    return mean + swing * np.sin(ago * 2 * np.pi / 24)


@pytest.fixture
def source():
    return MemorySource(FakeClock(NOW))


@pytest.fixture
def ask(source):
    with MetricsLayer(source, source.clock) as layer:
        yield lambda tool, language="en", **arguments: run(
            tool, REQUIRED.get(tool, {}) | arguments, layer, View(language=language)
        )


def mute(source):
    source.add(instance("never"))
    source.add(instance("off", monitoring=False))
    source.add(instance("stopped", state="STOPPED"))


def young(source):
    for minutes in (3, 40):
        boot = since(minutes / 60, 99, np.nan)
        source.add(instance(f"age-{minutes}", created=NOW - minutes * MINUTE), cpu=boot, memory=boot / 3)


def oddly_named(source):
    odd = instance("=1+1 *経理* | {0}", shape="VM.Standard.A1.Flex", ocpus=4, memory_gb=24)
    source.add(odd, cpu=since(2, 97, 0), memory=signal(daily, noise=2))


@pytest.mark.parametrize("language", ["en", "ja"])
@pytest.mark.parametrize("plant", [lambda source: None, mute, young, oddly_named])
def test_every_tool_answers_in_plain_json(source, ask, plant, language):
    plant(source)
    for tool in TOOLS.keys() - ({"draft_alarm"} if not source.listed else set()):
        result = ask(tool, language)
        assert result.summary.endswith("." if language == "en" else "。"), tool
        assert "nan" not in result.summary, tool
        assert json.loads(json.dumps(result.rows, allow_nan=False)) == result.rows, tool
        assert len(to_csv(result).splitlines()) == 1 + max(len(result.rows), bool(result.no_data)), tool
        assert len(markdown_table(result).splitlines()) == len(result.rows) + 2, tool


def test_no_reading_of_half_a_fleet_sounds_complete(source, ask):
    def fail_in_osaka(request):
        if request.region == OSAKA:
            raise SourceError("OCI did not answer.")

    source.before_read = fail_in_osaka
    source.add(instance("here"), cpu=20, memory=20)
    source.add(instance("there", region=OSAKA), cpu=99, memory=99)
    for tool in TOOLS.keys() - {"list_instances", "list_alarms"}:
        result = ask(tool)
        assert f"incomplete: {OSAKA}" in result.summary, tool
        assert "there" in [missing.name for missing in result.no_data], tool
    assert "for the 1 instance that could be read" in ask("get_metrics", metric_type="load").summary


@pytest.mark.parametrize("glob", ["web-*", "web-0?"])
def test_a_glob_may_match_what_could_not_be_listed(source, ask, glob):
    web = source.add(instance("web-01"), cpu=20)
    source.inventory = lambda: fleet_of([web], gaps=(Gap(OSAKA, "", "OCI did not answer."),))
    assert f"incomplete: {OSAKA}" in ask("get_metrics", instances=glob).summary


def test_a_name_with_a_star_in_it_is_no_glob(source, ask):
    source.add(instance("*new*", state="STOPPED"))
    assert "not running (stopped)" in ask("get_metrics", instances="*new*").summary


def test_each_named_instance_gets_a_value_or_a_reason(source, ask):
    source.add(instance("alive"), cpu=20)
    source.add(instance("gone", state="TERMINATED"))
    source.add(instance("alive", "old", state="TERMINATED"))
    ask("list_instances")
    source.clock.now += 2 * HOUR
    result = ask("get_metrics", instances=["alive", "gone"])
    assert [row["name"] for row in result.rows] == ["alive"]
    assert [(missing.name, missing.reason) for missing in result.no_data] == [
        ("gone", "not running (terminated)")
    ]


@pytest.mark.parametrize("tool", ["get_history", "time_above", "triage", "forecast_memory", "rightsize"])
def test_an_answer_with_no_data_says_why(source, ask, tool):
    mute(source)
    assert ask(tool, instances="off").summary.endswith("off: monitoring plugin is off.")


@pytest.mark.parametrize("tool", ["get_history", "time_above", "triage", "forecast_memory"])
def test_an_answer_counts_those_that_it_leaves_out(source, ask, tool):
    mute(source)
    source.add(instance("heard"), cpu=20, memory=20)
    assert ask(tool).summary.endswith(("2 more have no data.", "2 could not be judged."))


@pytest.mark.parametrize(
    ("comparison", "language", "said"),
    [
        ("ge", "en", "CPU of only is 79.996%: not at or over 80%."),
        ("lt", "en", "CPU of only is 79.996%: under 80%."),
        ("gt", "ja", "only のCPU使用率は 80.0% で、80%超ではありません。"),
    ],
)
def test_a_threshold_on_one_instance_is_answered_with_its_value(source, ask, comparison, language, said):
    source.add(instance("only"), cpu=79.996)
    assert ask("get_metrics", language, filter=comparison, threshold=80).summary == said


def test_a_window_between_two_reports_is_no_silence(source, ask):
    source.add(instance("sparse"), cpu=signal(daily))
    assert ask("get_metrics", statistic="max", window="1m").no_data[0].reason == "sent no data in this period"


def test_the_history_of_a_small_pool_counts_its_members(source, ask):
    for name, cpu in {"stays": signal(daily), "left": since(0.5, np.nan, 20)}.items():
        source.add(instance(name, pool="web", pool_id="ocid1.instancepool.oc1..web"), cpu=cpu)
    rows = ask("get_history", pool="web").rows
    assert (rows[0]["count"], rows[-1]["count"]) == (2, 1)


def test_the_peak_of_a_coarse_rate_is_called_an_estimate(source, ask):
    source.add(instance("busy"), network_in=signal(daily))
    assert (
        "an estimate, from means per 1 h" in ask("get_history", metric_type="network_in", window="7d").summary
    )


def test_the_forecast_quotes_memory_as_it_stands(source, ask):
    source.add(instance("jumped"), memory=since(1, 98, 35))
    source.add(instance("restarted"), memory=since(1, 30, 96))
    source.add(instance("topped-out"), memory=signal(lambda ago: (103 - 2 * ago).clip(30, 99.5)))
    rows = ask("forecast_memory", threshold="90%").rows
    assert {row["name"]: row["value"] for row in rows} == {"jumped": 98, "topped-out": 99.5}
    assert ask("forecast_memory", instances="restarted").summary.endswith("memory is around 30.0%.")
    assert ask("forecast_memory", instances="topped-out").summary.endswith("100% at any moment.")


def test_a_dip_does_not_end_what_is_still_open(source, ask):
    cpu = signal(lambda ago: np.select([abs(ago - 1.45) < 0.05, ago < 2], [88, 95], 30))
    source.add(instance("hot"), cpu=cpu)
    assert [(row["status"], row["kind"]) for row in ask("handover").rows] == [("open", "saturated")]


def test_an_alarm_on_something_else_is_not_denied(source, ask):
    web = source.add(instance("web"), cpu=20)
    query = "CpuUtilization[1m].mean() > 90"
    alarm = Alarm("a", "DB", web.region, "ERROR", "oci_database", query, web.compartment_id, firing_since=NOW)
    source.alarms = lambda fleet: Alarms((alarm,))
    said = "No alarm is firing on these instances. Firing on other resources: 1."
    assert ask("list_alarms").summary.startswith(said)


def test_trouble_is_told_from_noisy_daily_rhythms(source, ask):
    def add(name, cpu=daily, memory=lambda ago: 40 + 0 * ago):
        source.add(instance(name, name), cpu=signal(cpu, noise=4), memory=signal(memory, noise=0.7))

    for hours in (0, 6, 12, 18):
        add(
            f"rhythm-{hours}",
            lambda a, h=hours: daily(a + h, 45, 35),
            lambda a, h=hours: daily(a + h, 55, 15),
        )
    for hours in (2, 6, 24, 72):
        add(f"sawtooth-{hours}", memory=lambda ago, h=hours: 85 - 45 * ((ago / h + 0.1) % 1))
    add("gappy", lambda ago: np.where((ago * 7 % 5 < 1) & (ago > 0.5), np.nan, daily(ago)))
    add("cpu-step", lambda ago: daily(ago, 30, 15) + 35 * (ago < 5))
    paces = {"leak-fast": 20, "leak": 5, "leak-slow": 1, "leak-too-slow-to-list": 0.1}
    for name, pace in paces.items():
        add(name, memory=lambda ago, pace=pace: (70 - pace * ago).clip(30))

    kinds = {row["name"]: row["kind"] for row in ask("triage").rows}
    assert kinds == {"cpu-step": "step", "leak-fast": "leak", "leak": "leak", "leak-slow": "leak"}
    left = {row["name"]: row["hours_left"] for row in ask("forecast_memory").rows}
    assert left == pytest.approx({name: 30 / pace for name, pace in paces.items()}, rel=0.2)


@pytest.mark.parametrize(
    ("hours", "level", "memory_gb", "listed"),
    [(2, 70, 16, True), (23, 70, 16, True), (26, 70, 16, False), (2, 45, 16, False), (2, 70, 8, False)],
    ids=["fresh", "still listed", "old news", "small", "resized"],
)
def test_a_release_that_replaces_a_pool_is_a_step(source, ask, hours, level, memory_gb, listed):
    for n in range(3):
        old = instance(f"old-{n}", pool_id="web", memory_gb=16, state="TERMINATED")
        source.add(old, cpu=since(hours, np.nan, 30), memory=since(hours, np.nan, 35))
        new = instance(f"new-{n}", pool_id="web", memory_gb=memory_gb, created=NOW - hours * HOUR)
        source.add(new, cpu=since(hours, 30, np.nan), memory=since(hours, level, np.nan))
    steps = [(row["kind"], row["before"], row["value"], bool(row["event"])) for row in ask("triage").rows]
    assert steps == [("step", 35, 70, True)] * 3 * listed


def test_no_size_is_advised_from_weeks_ago(source, ask):
    stale = since(9 * 24, np.nan, 10)
    source.add(instance("quiet", shape="VM.Standard.E4.Flex", ocpus=8, memory_gb=64), cpu=stale, memory=stale)
    result = ask("rightsize")
    assert (result.rows, result.no_data[0].reason[:6]) == ([], "silent")
