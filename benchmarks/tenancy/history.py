"""Long windows are read, of pools that churn and of large fleets."""

import json
import time
from functools import cache
from unittest.mock import patch

import numpy as np

from benchmarks.metrics import verdict
from benchmarks.tenancy.bench import costing, tenancy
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


PARTS = (rightsizing,)
