"""Long windows are read, of pools that churn and of large fleets."""

import json
import time
from functools import cache
from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.metrics import START, verdict
from benchmarks.tenancy.bench import costing, tenancy
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.times import DAY, MINUTE, Window
from ocimon.metrics.statistics import summarize
from ocimon.sources.oci import streams
from ocimon.tools.registry import run


def standard_decoding(content):
    """The standard library decodes a reply into the same arrays, a stream at a time."""
    column = cache(hash)

    def packed(item):
        if points := item.pop("aggregatedDatapoints", None):
            item["columns"] = np.array([column(point["timestamp"]) for point in points])
            item["values"] = np.array([point["value"] for point in points], float)
        return item

    return json.loads(content, object_hook=packed)


def rightsizing():
    decode, ours, theirs = streams.decode, [], []

    def both(content, query):
        began = time.thread_time()
        standard_decoding(content)
        between = time.thread_time()
        decoded = decode(content, query)
        theirs.append(between - began)
        ours.append(time.thread_time() - between)
        return decoded

    with tenancy("plain", 5000) as bench, patch.object(streams, "decode", both):
        layer = bench.layer()
        layer.snapshot()
        ours.clear(), theirs.clear()
        with costing(bench) as cost:
            assert run("rightsize", {}, layer).total
    cpu = cost.cpu - sum(theirs)
    baseline = cost.cpu - sum(ours)
    yield (
        "Rightsizing 5,000 instances, cold",
        f"{cpu:.1f} s of CPU, {sum(ours):.1f} s of it decoding, {cost.counts['requests']} requests",
        f"{baseline:.1f} s with the standard library's decoding, which takes {sum(theirs):.1f} s",
        f"3 times less: {baseline / cpu:.1f}, {verdict(baseline >= 3 * cpu)}",
    )


def changes():
    for shape, moved in (("plain", 0), ("shifting", 10)):
        with tenancy(shape, 500) as bench:
            layer = bench.layer()
            layer.snapshot()
            with costing(bench) as cost:
                assert run("what_changed", {"window": "24h"}, layer).total == moved
            snapshot = bench.layer().snapshot()
            day, instances = Window.ending(snapshot.as_of, DAY), list(snapshot.fleet.instances.values())
            needed = (("mean", Window.ending(day.start, DAY)), ("mean", day), ("max", day))
            with costing(bench) as apart:
                for metric, (statistic, window) in product(LIVE_METRICS.values(), needed):
                    summarize(snapshot, metric, statistic, window, instances)
        yield (
            f"`what_changed` over 24 h, 500 instances of which {moved} moved, cold",
            f"{cost}, {cost.counts['points']:,} points",
            f"its means and peaks alone, read one by one: {apart}, {apart.counts['points']:,} points",
            f"under 30 requests: {verdict(cost.counts['requests'] < 30)}",
        )


def handing_over():
    with tenancy("shifting", 500) as bench:
        layer, costs = bench.layer(), []
        for minutes in (0, 1, 1):
            bench.move_to(START + minutes * MINUTE)
            layer.snapshot()
            with costing(bench) as cost:
                run("handover", {}, layer)
            costs.append(cost)
    _cold, first, again = costs
    yield (
        "Hand-over note, 500 instances, repeated within a minute",
        again,
        f"the first of that minute, with the cache warm: {first}",
        f"5 times less: {first.cpu / again.cpu:.0f}, {verdict(first.cpu >= 5 * again.cpu)}",
    )


PARTS = (rightsizing, changes, handing_over)
