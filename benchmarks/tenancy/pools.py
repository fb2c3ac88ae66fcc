"""Pools have lost 25,000 members in 30 days. The baseline is the same fleet with none departed."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import psutil

from benchmarks.metrics import verdict
from benchmarks.tenancy.bench import costing, tenancy
from ocimon.core.allocator import use_one_heap
from ocimon.tools.registry import run

SIZE = 1000
MONTH = {"pool": "batch-pool-3", "window": "30d"}


def _resident_mb():
    return psutil.Process().memory_info().rss / 2**20


def _in_turn(shape, calls):
    """Each call comes with its cost, the MB that it added to the process, and the cache's MB."""
    with tenancy(shape, SIZE) as bench:
        layer, costs = bench.layer(), []
        layer.snapshot()
        for tool, arguments in calls:
            before = _resident_mb()
            with costing(bench) as cost:
                assert not run(tool, arguments, layer).incomplete
            costs.append((cost, _resident_mb() - before, layer.status().cache_bytes / 2**20))
        return costs


def _compared(*calls):
    """Each fleet gets a fresh process, so that memory can be compared."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, use_one_heap, max_tasks_per_child=1) as pool:
        return list(zip(*pool.map(_in_turn, ("churning", "pooled"), (calls, calls)), strict=True))


def _worded(pair):
    return [f"{cost}, +{grown:.0f} MB, {cache:.0f} MB cached" for cost, grown, cache in pair]


def churning_pools():
    tools = ("rightsize", "rightsize", "triage", "handover")
    cold, again, triage, handover = _compared(*((tool, {}) for tool in tools))
    (ours, our_mb, _), (theirs, their_mb, _) = cold
    ratios = (ours.counts["requests"] / theirs.counts["requests"], our_mb / their_mb, ours.cpu / theirs.cpu)
    target = "3 times the requests, memory and CPU: {:.1f}, {:.1f} and {:.1f}".format(*ratios)
    what = f"Rightsizing {SIZE:,} instances with 25,000 departed pool members, cold"
    yield what, *_worded(cold), f"{target}, {verdict(max(ratios) <= 3)}"
    yield "The same again", *_worded(again), f"no request: {verdict(not again[0][0].counts['requests'])}"
    yield "Then triage", *_worded(triage), ""
    yield "Then the hand-over note", *_worded(handover), ""


def pool_history():
    peak = MONTH | {"metric_type": "cpu", "statistic": "max"}
    history, highest = _compared(("get_history", MONTH), ("get_metrics", peak))
    yield "30 days of a pool with 2,500 departed members, cold", *_worded(history), ""
    yield "Then the peak of each of its members", *_worded(highest), ""


PARTS = (churning_pools, pool_history)
