from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from ocimon.catalog.metric import CPU, HOST_DOWN, HYPERVISOR_CPU, MAINTENANCE, MEMORY, METRICS
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window
from ocimon.sources.demo import DemoSource
from ocimon.sources.protocol import MetricRequest

NOW = datetime(2026, 6, 17, 5, tzinfo=UTC)
ANY_TIME = [NOW + n * (11 * DAY + 7 * HOUR + 13 * MINUTE) for n in range(12)]


def demo(now=NOW, **options):
    return DemoSource(lambda: now, **options)


def read(source, metric, aggregate, step, window):
    """A row for each stream in the tenancy."""
    fleet = source.inventory()
    requests = (
        MetricRequest(metric, aggregate, step, window, r, fleet.tenancy_id, True) for r in fleet.regions
    )
    return pd.concat([source.read(request).values for request in requests])


def named(source, prefix):
    return [i.id for i in source.inventory().instances.values() if i.name.startswith(prefix)]


@pytest.mark.parametrize("metric", [CPU, MEMORY])
def test_the_past_is_the_same_whenever_and_however_it_is_read(metric):
    short = read(demo(), metric, "mean", MINUTE, Window.ending(NOW, HOUR))
    long = read(demo(NOW + 3 * DAY), metric, "mean", MINUTE, Window(NOW - 2 * HOUR, NOW + DAY))
    np.testing.assert_array_equal(long.loc[short.index, 60:119], short)


@pytest.mark.parametrize("step", [FIVE_MINUTES, HOUR, DAY])
def test_every_aggregate_and_step_agrees_with_the_minutes(step):
    window = Window.ending(NOW - 5 * HOUR, 2 * DAY)
    minutes = read(demo(), CPU, "mean", MINUTE, window).T
    buckets = minutes.groupby(minutes.index // (step // MINUTE))
    count = buckets.count().where(buckets.count() > 0) * 6
    expected = {"mean": buckets.mean(), "max": buckets.max(), "min": buckets.min(), "count": count}
    for aggregate, values in (expected | {"sum": buckets.mean() * count}).items():
        np.testing.assert_allclose(read(demo(), CPU, aggregate, step, window), values.T)


def test_no_point_lies_in_the_future():
    values = read(demo(NOW + 7 * MINUTE), CPU, "max", FIVE_MINUTES, Window(NOW, NOW + HOUR))
    assert list(values.notna().any()) == [True] + [False] * 11


@pytest.mark.parametrize(
    "metric", [*METRICS.values(), HYPERVISOR_CPU, HOST_DOWN, MAINTENANCE], ids=lambda m: m.key
)
def test_every_metric_is_served_within_its_range(metric):
    values = read(demo(), metric, metric.level, HOUR, Window.ending(NOW, 9 * DAY))
    assert len(values) > (50 if "GPU" not in metric.title else 1)
    assert 0 <= values.min().min() <= values.max().max() <= (100 if metric.unit == "%" else 1e9)


def test_a_request_gets_only_what_it_selects():
    source = demo()
    fleet = source.inventory()
    ids = {path: ocid for ocid, path in fleet.compartments.items()}
    prod = MetricRequest(CPU, "mean", MINUTE, Window.ending(NOW, MINUTE), "ap-tokyo-1", ids["prod"], True)
    first, second = named(source, "worker")[:2]

    def streams(**changes):
        return set(source.read(replace(prod, **changes)).values.index)

    assert streams() == {
        i.id for i in fleet.instances.values() if "prod/" in i.compartment and i.region == "ap-tokyo-1"
    }
    assert streams(subtree=False) == set()
    assert streams(resource_ids=(first, f"*{second[-9:]}")) == {first, second}


@pytest.mark.parametrize("now", ANY_TIME, ids=str)
def test_there_is_trouble_whenever_somebody_looks(now):
    source = demo(now)
    fleet = source.inventory()
    cpu = read(source, CPU, "mean", MINUTE, Window.ending(now, 2 * HOUR))
    memory = read(source, MEMORY, "mean", FIVE_MINUTES, Window.ending(now, 22 * HOUR))
    peaks = read(source, CPU, "max", HOUR, Window(now - 5.6 * DAY, now - 4.4 * DAY))
    saturated = {i for i in named(source, "checkout-api") if cpu.loc[i].min() > 95}
    assert saturated
    assert saturated <= {i for alarm in source.alarms(fleet).alarms for i in alarm.firing_on}
    assert (memory[263] - memory[23])[named(source, "worker")].max() > 17
    assert memory.loc[named(source, "api-")].T.diff(2).max().max() > 30
    assert cpu.reindex(named(source, "stg-web")).iloc[:, -30:].isna().all(axis=1).any()
    assert peaks.loc[named(source, "dev-box")].max().max() > 95
    assert any(now - i.created < FIVE_MINUTES and i.id not in cpu.index for i in fleet.instances.values())
    assert any(i.maintenance_due and i.maintenance_due > now for i in fleet.instances.values())


def test_departed_pool_members_are_known_only_from_their_metrics():
    source = demo()
    fleet = source.inventory()
    week = MetricRequest(CPU, "mean", HOUR, Window.ending(NOW, 7 * DAY), "ap-tokyo-1", fleet.tenancy_id, True)
    departed = [seen for seen in source.read(week).sightings if seen.id not in fleet.instances]
    assert len(departed) > 10
    assert {source.details(fleet).group_names[seen.pool_id] for seen in departed} == {"web-pool"}


def test_the_size_and_the_seed_shape_the_fleet():
    large = demo(size=1000)
    fleet = large.inventory()
    assert abs(len(fleet.instances) - 1000) <= 5
    assert len({ip for ip, _ in large.details(fleet).addresses.values()}) == len(fleet.instances)
    assert demo().inventory().instances.keys() <= fleet.instances.keys()
    assert demo(seed=1).inventory().instances.keys().isdisjoint(fleet.instances)
