"""Totals, amounts, profiles and correlations, each against a figure that pandas computes from the samples."""

import csv
import io
from dataclasses import replace
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.export import to_csv
from ocimon.tools.kit.numbers import format_share
from ocimon.tools.kit.result import MOST_FACTS
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.stand_ins.source import MemorySource, instance

TOKYO = View(zone=ZoneInfo("Asia/Tokyo"))
approx = pytest.approx


@pytest.fixture
def source(clock):
    return MemorySource(clock)


@pytest.fixture
def ask(source, clock):
    layer = MetricsLayer(source, clock)
    return lambda tool, view=TOKYO, **arguments: run(tool, arguments, layer, view)


@pytest.fixture
def noise(source):
    random = np.random.default_rng(0)

    def noise(low, high, back=DAY):
        minutes = source.minutes(back)
        return pd.Series(random.uniform(low, high, len(minutes)), minutes)

    return noise


@pytest.fixture
def sized(source):
    source.add(instance("big", "prod", ocpus=32, memory_gb=512), cpu=10, memory=90)
    source.add(instance("small", "prod", ocpus=2, memory_gb=16), cpu=90, memory=50)
    source.add(instance("burst", "dev", ocpus=1, memory_gb=8, baseline=0.125), cpu=10, memory=25)
    source.add(instance("off", "dev", ocpus=16, memory_gb=64, state="STOPPED"))


def said(result):
    return [f"{fact.about}: {fact.text}" if fact.about else fact.text for fact in result.facts]


def figures(fact):
    return {key: figure.value for key, figure in fact.figures.items()}


def values(result, key="label"):
    return {row[key]: row["value"] for row in result.rows}


def test_the_inventory_adds_up_what_runs_apart_from_what_does_not(ask, sized):
    result = ask("list_instances")
    assert result.summary == (
        "4 instances: 3 running, 1 stopped. "
        "The total size is 51 OCPUs and 600 GB, of which 35 OCPUs and 536 GB are running."
    )
    assert figures(result.facts[0]) == {
        "count": 4,
        "ocpus": 51,
        "gb": 600,
        "running_ocpus": 35,
        "running_gb": 536,
    }


def test_a_group_of_unknown_size_has_no_total(ask, source):
    source.add(instance("a"))
    assert ask("list_instances", group_by="region").rows[0]["ocpus"] is None


def test_only_an_instance_that_was_named_gives_its_addresses(clock):
    layer = MetricsLayer(DemoSource(clock), clock)
    one = run("list_instances", {"instances": "web-01"}, layer)
    assert {fact.about for fact in one.facts} == {"web-01"}
    assert all(
        part in text for part in ("10.0.0.", "team=storefront") for text in (one.summary, " ".join(said(one)))
    )
    many = " ".join(said(run("list_instances", {"compartment": "prod/web"}, layer)))
    assert "In pool web-pool." in many
    assert "10.0." not in many
    assert "ocid1" not in many


def test_amounts_are_weighted_by_size(ask, sized):
    used = ask("get_metrics", metric_type="memory", amount="used", group_by="compartment")
    assert values(used, "group") == approx({"prod": 512 * 0.9 + 8, "dev": 2})
    assert used.summary.startswith(
        "Across 3 instances, 470.8 of 536 GB of memory are in use (88%). The other 65.2 GB are free."
    )
    assert said(used)[1].startswith("prod: Across 2 instances, 468.8 of 528 GB of memory are in use (89%).")


def test_a_threshold_is_in_the_amount_s_unit_and_the_least_free_come_first(ask, sized):
    free = ask("get_metrics", metric_type="memory", amount="free", filter="le", threshold=8)
    assert list(values(free).items()) == [("burst", 6), ("small", 8)]
    assert free.summary.startswith("2 of 3 instances (67%) have at or under 8 GB of free memory.")
    chart = free.charts[0]
    assert (chart.unit, chart.series[1].values[-1], chart.levels[0].label) == ("GB", 8, "8 GB")
    table = list(csv.reader(io.StringIO(to_csv(free).decode("utf-8-sig"))))
    assert [line[:3] for line in table[:2]] == [
        ["Instance", "Free memory (GB)", "Size (GB)"],
        ["burst", "6.0", "8.0"],
    ]


def test_free_cpu_says_that_a_burstable_instance_is_not_assured_of_it(ask, sized):
    result = ask("get_metrics", metric_type="cpu", amount="free")
    assert "only 12.5% of the size is assured" in result.facts[2].text
    assert result.notes[-1].endswith("only its baseline is assured: burst.")


@pytest.mark.parametrize("statistic", ["max", "min", "p95"])
def test_what_is_free_over_a_window_is_what_heavy_use_left(ask, source, noise, statistic):
    samples = {"a": noise(10, 90), "b": noise(10, 50)}
    for name, series in samples.items():
        source.add(instance(name, memory_gb=64), memory=series)
    result = ask("get_metrics", metric_type="memory", amount="free", statistic=statistic, window="24h")
    rank = 0.95 if statistic == "p95" else 1
    assert values(result) == approx({name: 64 * (1 - s.quantile(rank) / 100) for name, s in samples.items()})
    assert ("95th percentile of use" if statistic == "p95" else "at peak use") in result.summary
    assert "not the total at any one moment" in result.facts[0].text


def test_hours_count_only_the_time_reported_and_unknown_sizes_are_left_out(ask, source, noise):
    whole, part = noise(0, 100), noise(40, 60).iloc[100:400]
    source.add(instance("whole", ocpus=4), cpu=whole)
    source.add(instance("part", ocpus=8), cpu=part)
    source.add(instance("departed"), listed=False, cpu=noise(90, 100).iloc[:600])
    source.add(instance("sizeless"), cpu=50)
    result = ask("get_metrics", metric_type="cpu", amount="used", statistic="mean", window="24h")
    assert figures(result.facts[0])["hours"] == approx((4 * whole.sum() + 8 * part.sum()) / 100 / 60)
    assert {row["label"]: row["hours"] for row in result.rows} == approx({"whole": 24, "part": 5})
    assert "1 instance reported for only part of that time" in result.summary
    assert {one.label for one in result.no_data} == {"departed", "sizeless"}
    assert result.incomplete
    assert "2 instances reported but are left out" in result.summary


def test_a_new_size_is_not_applied_to_the_time_before_it(ask, source, clock):
    before = source.add(instance("a", ocpus=2, memory_gb=16), cpu=50)
    arguments = {"metric_type": "cpu", "amount": "used"}
    assert values(ask("get_metrics", **arguments)) == {"a": 1}
    source.listed[before.id] = replace(before, ocpus=8)
    clock.now += HOUR
    assert values(ask("get_metrics", **arguments)) == {"a": 4}
    assert "as it was resized" in ask("get_metrics", statistic="mean", window="3h", **arguments).summary


@pytest.mark.parametrize(
    ("tool", "arguments", "message"),
    [
        ("get_metrics", {"metric_type": "load", "amount": "used"}, "needs metric_type cpu or memory"),
        ("get_history", {"profile": "hour", "correlate_with": "memory"}, "do not go together"),
        ("get_history", {"correlate_with": "cpu"}, "exactly two instances"),
    ],
)
def test_what_cannot_be_computed_is_refused(ask, sized, tool, arguments, message):
    with pytest.raises(InputError, match=message):
        ask(tool, **arguments)


@pytest.mark.parametrize(
    ("part", "whole", "share"),
    [(16, 58, "28%"), (1, 10_000, "0.01%"), (999, 1000, "99.9%"), (1, 200, "0.5%"), (5, 5, "100%")],
)
def test_a_share_is_none_or_all_only_when_it_is(part, whole, share):
    assert format_share(part, whole) == share


@pytest.mark.parametrize(
    "condition",
    [
        {"filter": "gt", "threshold": 99.9},
        {"filter": "lt", "threshold": 0},
        {"filter": "between", "threshold": 80, "upper": 81},
    ],
)
def test_the_nearest_percentiles_are_exact_and_not_bounds(ask, source, noise, condition):
    samples = {f"vm-{n}": noise(2, 5 + 4 * n, HOUR) for n in range(14)} | {"hot": noise(90, 95, HOUR)}
    for number, (name, series) in enumerate(samples.items()):
        # The peaks and the minima rank in the opposite order to the percentiles.
        series.iloc[:2] = 79 - number, 2 - number / 10
        source.add(instance(name), cpu=series)
    result = ask("get_metrics", metric_type="cpu", statistic="p95", **condition)
    exact = pd.Series({name: series.quantile(0.95) for name, series in samples.items()})
    nearest = exact[(exact - condition["threshold"]).abs().nsmallest(3).index]
    assert not result.rows
    assert {fact.about: figures(fact)["value"] for fact in result.facts[1:]} == approx(nearest.to_dict())
    assert f"Nearest: {nearest.index[0]} {nearest.iloc[0]:.1f}%" in result.summary


def test_a_near_miss_is_not_rounded_into_a_match(ask, source):
    source.add(instance("a"), cpu=79.996)
    source.add(instance("b"), cpu=5)
    assert "Nearest: a 79.996%" in ask("get_metrics", metric_type="cpu", filter="ge", threshold=80).summary


def test_facts_rank_against_everyone_and_keep_room_for_the_silent(ask, source):
    for number in range(40):
        source.add(instance(f"vm-{number}"), cpu=number)
    source.add(instance("quiet", monitoring=False, shape="BM.Standard2.52"))
    everyone = ask("get_metrics", metric_type="cpu")
    assert len(everyone.facts) == 1 + MOST_FACTS
    assert said(everyone)[:2] == [
        "Current CPU is 19.5% (the mean of 40 instances). 1 more has no data.",
        "vm-39: Current CPU is 39.0%. That is the highest of 40 instances.",
    ]
    assert said(everyone)[-1] == "quiet: No CPU data: monitoring plugin is off."
    under = ask("get_metrics", metric_type="cpu", filter="lt", threshold=3)
    assert [fact.shows for fact in under.facts[1:4]] == [[], [], ["lowest"]]


def test_a_history_is_merged_into_buckets_that_end_now(ask, source, noise):
    series = noise(10, 12)
    series.iloc[-32:] += 50
    series.iloc[500] = 99
    source.add(instance("a"), cpu=series)
    whole, last, rise, fall, *buckets = ask("get_history", instances="a", window="24h").facts
    assert (rise.shows, fall.shows) == (["rise"], ["fall"])
    assert rise.text.startswith("The sharpest rise of CPU over the last 24 h was from ")
    assert (whole.about, figures(whole)["peak"]) == ("a", 99)
    assert (figures(whole)["mean"], figures(last)["latest"]) == approx((series.mean(), series.iloc[-1]))
    hours = series.groupby(series.index.ceil("h")).agg(["mean", "max"])[::-1]
    assert np.array([list(figures(bucket).values()) for bucket in buckets]) == approx(hours.to_numpy())
    assert [bucket.shows for bucket in buckets] == [["rise"]] + [[]] * 24
    assert "over the last 32 min" in buckets[0].text


@pytest.mark.parametrize("window", ["7m", "100m", "yesterday", "9d", "89d"])
def test_every_series_reaches_back_to_the_start_of_its_window(ask, source, window):
    for name in "abcde":
        source.add(instance(name), cpu=pd.Series(5.0, source.minutes(2 * DAY)))
    facts = ask("get_history", window=window).facts
    assert len(facts) <= 1 + MOST_FACTS
    assert "".join(fact.about for fact in facts) == "abcde" * (len(facts) // 5)


@pytest.mark.parametrize(
    ("zone", "cycle", "form", "busiest"),
    [
        ("Asia/Tokyo", "hour", "%H:%M", "13:00–14:00 JST"),
        ("Asia/Kolkata", "hour", "%H:%M", "09:30–10:30 IST"),
        ("Asia/Tokyo", "weekday", "%A", "Monday"),
        ("America/Los_Angeles", "weekday", "%A", "Sunday"),
    ],
)
def test_a_profile_is_in_the_asker_s_zone(ask, source, noise, zone, cycle, form, busiest):
    series = noise(10, 20, 7 * DAY).iloc[28:]
    began = series.index - MINUTE
    series[(began.hour == 4) & (began.day_of_week == 0)] = 95
    source.add(instance("a"), cpu=series)
    page = View(zone=ZoneInfo(zone), window=Window.ending(series.index[-1], HOUR))
    result = ask("get_history", page, profile=cycle)
    expected = series.groupby(began.floor("h").tz_convert(zone).strftime(form)).mean()
    assert {row[cycle].split("–")[0]: row["value"] for row in result.rows} == approx(expected.to_dict())
    assert f" {busiest} ({expected.max():.1f}%) and lowest" in result.summary
    assert (busiest in result.facts[1].text, result.facts[1].shows) == (True, ["highest"])


def test_a_profile_of_a_pool_is_of_its_mean(clock):
    result = run(
        "get_history", {"pool": "web-pool", "profile": "hour"}, MetricsLayer(DemoSource(clock), clock), TOKYO
    )
    assert "highest at 13:00–14:00 JST (44.9%)" in result.summary
    assert len(result.charts[0].marks) == 7


@pytest.mark.parametrize(
    ("slope", "verdict"),
    [
        (1, "closely together"),
        (0.1, "loosely together"),
        (0, "no clear relation"),
        (-1, "clearly moved in opposite"),
    ],
)
def test_correlations(ask, source, noise, slope, verdict):
    cpu = noise(0, 40, 6 * HOUR)
    memory = (50 + slope * cpu + noise(0, 6, 6 * HOUR)).iloc[30:]
    source.add(instance("a"), cpu=cpu, memory=memory)
    source.add(instance("b"), cpu=memory)
    metrics = ask("get_history", window="6h", correlate_with="memory")
    instances = ask("get_history", window="6h", correlate_with="cpu", instances=["a", "b"])
    for result in (metrics, instances):
        assert (result.rows[0]["correlation"], result.rows[0]["points"]) == approx((cpu.corr(memory), 330))
        assert verdict in result.facts[0].text
    assert said(metrics)[-1].startswith("b: No memory data")
    assert instances.facts[0].about == "a and b"
    japanese = ask("get_history", View(language="ja"), window="6h", correlate_with="memory")
    assert japanese.summary.startswith("a のCPU使用率")


def test_a_scope_s_correlation_is_of_the_instances_that_have_both(ask, source, noise):
    cpu, memory = (pd.DataFrame({f"vm-{n}": noise(0, 99, HOUR) for n in range(6)}) for _metric in range(2))
    for name in cpu:
        source.add(instance(name), cpu=cpu[name], memory=memory[name])
    source.add(instance("half"), cpu=noise(0, 99, HOUR))
    result = ask("get_history", window="1h", correlate_with="memory")
    assert figures(result.facts[0])["r"] == approx(cpu.mean(axis=1).corr(memory.mean(axis=1)))


@pytest.mark.parametrize(("window", "reason"), [("5m", "12 shared points, not 5"), ("1h", "barely moved")])
def test_no_correlation_is_judged_from_too_little(ask, source, noise, window, reason):
    source.add(instance("a"), cpu=noise(0, 99), memory=noise(50, 50.5))
    result = ask("get_history", window=window, correlate_with="memory")
    assert reason in result.summary
    assert (result.rows[0]["correlation"], result.facts[0].figures) == (None, {})
