from datetime import UTC, datetime
from functools import cache
from itertools import pairwise
from math import ceil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, HOUR, MINUTE, Window
from ocimon.metrics.block import Block
from ocimon.metrics.grid import cover
from ocimon.metrics.planner import plan, split
from ocimon.sources.protocol import MAX_POINTS, MAX_STREAMS, MetricRequest
from tests.stand_ins.source import assert_within_limits, fleet_of, instance

NOW = datetime(2026, 6, 17, 5, 32, tzinfo=UTC)
REGIONS = ("ap-tokyo-1", "ap-osaka-1")


@cache
def fleet(size, compartments=1, regions=1):
    return fleet_of([instance(f"vm-{n}", f"c{n % compartments}", REGIONS[n % regions]) for n in range(size)])


def want_of(instances, buckets):
    return Block(CPU, "mean", MINUTE, Window.ending(NOW, buckets * MINUTE), list(instances))


def times_read(block, requests):
    reads = np.zeros((len(block.instances), len(block.stamps)), int)
    for request in requests:
        reads[[request.covers(i) for i in block.instances], block.columns(request.window)] += 1
    return reads


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    size=st.sampled_from([1, 7, 70, 600, 2001, 4500]),
    compartments=st.sampled_from([1, 5]),
    regions=st.sampled_from([1, 2]),
    buckets=st.integers(1, 400),
    share=st.sampled_from([0.01, 0.2, 1]),
    subtree=st.booleans(),
    seed=st.integers(0, 99),
)
def test_every_missing_point_is_read_once_and_no_request_passes_a_limit(
    size, compartments, regions, buckets, share, subtree, seed
):
    random, everyone = np.random.default_rng(seed), fleet(size, compartments, regions)
    block = want_of([i for i in everyone.instances.values() if random.random() < share], buckets)
    missing = np.zeros((len(block.instances), buckets), bool)
    for _ in range(3):
        first, stop = sorted(random.integers(0, buckets + 1, 2))
        missing[random.random(len(missing)) < random.choice([0.05, 1]), first:stop] = True

    requests = plan(block, missing, everyone, REGIONS if subtree else ())

    reads = times_read(block, requests)
    assert (reads[missing] == 1).all()
    assert reads.max(initial=0) <= 1
    assert not reads[:, ~missing.any(axis=0)].any()
    for request in requests:
        assert_within_limits(request, NOW)
        streams = sum(map(request.covers, everyone.instances.values()))
        assert streams < MAX_STREAMS
        assert (streams + 1) * (request.buckets + 1) <= MAX_POINTS


@pytest.mark.parametrize(
    ("size", "buckets"), [(70, 1440), (1000, 60), (1000, 288), (10_000, 11), (10_000, 60)]
)
def test_a_cold_read_takes_close_to_the_fewest_requests(size, buckets):
    everyone = fleet(size, 40)
    block = want_of(everyone.instances.values(), buckets)
    requests = plan(block, np.ones((size, buckets), bool), everyone, REGIONS)
    assert len(requests) <= 1.5 * max(ceil(size / MAX_STREAMS), ceil(size * buckets / MAX_POINTS))


def test_a_few_instances_are_read_by_ocid():
    few = list(fleet(600).instances.values())[:3]
    [request] = plan(want_of(few, 60), np.ones((3, 60), bool), fleet(600), REGIONS)
    assert set(request.resource_ids) == {i.id for i in few}


@pytest.mark.parametrize(("size", "buckets"), [(7, 60), (600, 1), (600, 60), (4500, 11)])
def test_the_parts_of_a_refused_request_cover_it_exactly(size, buckets):
    block = want_of(fleet(size).instances.values(), buckets)
    request = plan(block, np.ones((size, buckets), bool), fleet(size), REGIONS)[0]
    parts = split(request, fleet(size))
    assert len(parts) > 1
    assert (times_read(block, parts) == times_read(block, [request])).all()


def test_a_refused_filter_is_halved_before_its_window():
    block = want_of(list(fleet(600).instances.values())[:40], 60)
    [request] = plan(block, np.ones((40, 60), bool), fleet(600), REGIONS)
    parts = split(request, fleet(600))
    assert [(len(part.resource_ids), part.window) for part in parts] == [(20, request.window)] * 2


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    edges=st.lists(
        st.builds(
            lambda days, minutes: max(0, days * 1440 + minutes),
            st.sampled_from([0, 1, 7, 30, 89]),
            st.integers(-200, 200),
        ),
        min_size=2,
        max_size=2,
        unique=True,
    )
)
def test_a_cover_has_no_holes_and_asks_only_for_what_oci_still_has(edges):
    window = Window(NOW - max(edges) * MINUTE, NOW - min(edges) * MINUTE)
    segments = cover(window, NOW)
    assert all(a.window.end == b.window.start for a, b in pairwise(segments))
    for segment in segments:
        assert_within_limits(
            MetricRequest(CPU, "max", segment.step, segment.window, "", ""), NOW + 10 * MINUTE
        )
    start, end = segments[0].window.start, segments[-1].window.end
    assert window.start - HOUR < start <= window.start
    assert window.end <= end < window.end + HOUR
    if NOW - window.start < 6 * DAY:
        assert Window(start, end) == window
