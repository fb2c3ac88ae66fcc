"""This compares the metrics layer with the obvious script, against the OCI stand-in in its own process.

    python -m benchmarks.metrics [SIZE ...]

The fleet is synthetic, in one region and five compartments, and the clock is simulated. For each question
the script makes a new MonitoringClient, sends one query at one minute through the SDK's models, and filters
in Python. Memory is measured in a fresh process each time.
"""

import argparse
import gc
import multiprocessing
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime
from math import ceil

import oci
import psutil

from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.allocator import return_freed_memory, use_one_heap
from ocimon.core.times import DAY, HOUR, MINUTE, STALE_AFTER, Window
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.sources.oci.source import OciSource
from ocimon.sources.protocol import MAX_POINTS, MAX_STREAMS
from ocimon.tools.kit.context import Context
from ocimon.tools.registry import run
from ocimon.tools.view import View
from ocimon.ui.views.fleet_data import past_values
from tests.stand_ins.oci import TENANCY, TOKYO, OciProcess, settings_from

START = datetime(2026, 6, 17, 14, 37, 20, tzinfo=UTC)
PAGE = 1000


class Bench:
    def __init__(self, stand_in):
        self.stand_in = stand_in
        self.move_to(START)

    def move_to(self, now):
        self.now = now
        self.stand_in.stop_clock(now)

    def layer(self):
        settings = settings_from(self.stand_in.environment)
        return MetricsLayer(OciSource(settings, lambda: self.now), lambda: self.now)

    def script(self, length, metric=CPU):
        """This returns the streams, or None where OCI refuses."""
        environment = self.stand_in.environment
        client = oci.monitoring.MonitoringClient(
            oci.config.from_file(environment["OCI_CLI_CONFIG_FILE"]),
            service_endpoint=environment["OCIMON_OCI_ENDPOINT"].format(region=TOKYO, service="telemetry"),
        )
        details = oci.monitoring.models.SummarizeMetricsDataDetails(
            namespace=metric.namespace,
            query=f"{metric.oci_name}[1m].mean()",
            start_time=self.now - length,
            end_time=self.now,
        )
        try:
            return client.summarize_metrics_data(TENANCY, details, compartment_id_in_subtree=True).data
        except oci.exceptions.ServiceError as error:
            if error.status != 400:
                raise
            return None

    @contextmanager
    def counting(self):
        before, spent = self.stand_in.counts(), Counter()
        yield spent
        spent += self.stand_in.counts() - before


def view(layer, length=HOUR):
    """This reads what the overview does."""
    snapshot = layer.snapshot()
    context = Context(snapshot, View(window=Window.ending(snapshot.as_of, length)))
    run("overview", {}, context.snapshot, context.view)
    past_values(context)


def verdict(met):
    return "met" if met else "**missed**"


def timed(work, thresholds):
    seconds, answers = [], []
    for threshold in thresholds:
        began = time.perf_counter()
        answers.append(work(threshold))
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds), answers[0]


def warm_question(bench, size):
    layer = bench.layer()

    def ours(threshold):
        result = run("get_metrics", {"metric_type": "cpu", "filter": "gt", "threshold": threshold}, layer)
        return {row["id"] for row in result.rows}

    def theirs(threshold):
        streams = bench.script(STALE_AFTER)
        over = (s for s in streams or () if s.aggregated_datapoints[-1].value > threshold)
        return streams and {stream.dimensions["resourceId"] for stream in over}

    ours(79), theirs(79)
    # No threshold is asked twice, so no answer can come from a cache.
    fast, answer = timed(ours, [80 + n / 100 for n in range(41)])
    slow, expected = timed(theirs, [80 + n / 100 for n in range(7)])
    assert len(answer) == ceil(size / 20)
    assert expected in (answer, None)
    baseline = f"{slow * 1000:.0f} ms" if expected else "fails"
    ratio = f", {slow / fast:.0f} times faster" if expected else ""
    target = f"50 times: {verdict(slow / fast >= 50)}" if size == 1000 else ""
    yield "Over 80% now, cache warm", f"{fast * 1000:.1f} ms{ratio}", baseline, target


def long_windows(bench, size):
    # Points per instance hardly change past 1,000 instances, and reading them all takes minutes.
    for days in (1, 7, 30, 90) if size <= 1000 else (1,):
        each = {}
        for statistic in ("mean", "max"):
            layer = bench.layer()
            layer.snapshot()
            with bench.counting() as spent:
                result = run(
                    "get_metrics", {"metric_type": "cpu", "statistic": statistic, "window": f"{days}d"}, layer
                )
            assert result.total == size
            each[statistic] = spent["points"] / size
        with bench.counting() as spent:
            baseline = bench.script(days * DAY)
        yield (
            f"Points read per instance, {days} d, chart included",
            f"mean {each['mean']:.0f}, max {each['max']:.0f}",
            f"{spent['points'] / size:.0f}" if baseline else "fails",
            f"100: mean {verdict(each['mean'] <= 100)}, max {verdict(each['max'] <= 100)}",
        )


def cold_load(bench, size):
    def queries(buckets):
        return 2 * max(ceil(size / MAX_STREAMS), ceil(size * buckets / MAX_POINTS))

    # Regions, compartments, two compartments without instances, and the pages of the five with them.
    listing = 4 + 5 * ceil(size / 5 / PAGE)
    layer, total, began = bench.layer(), Counter(), time.perf_counter()
    for what, load, length in (
        ("current values", MetricsLayer.snapshot, STALE_AFTER),
        ("and an hour's charts", view, HOUR),
    ):
        with bench.counting() as spent:
            load(layer)
        total += spent
        least = listing + queries(length // MINUTE)
        yield (
            f"Requests for a cold load, {what}",
            f"{total['requests']} ({total['summarize']} for metrics, {total['throttled']} throttled) "
            f"in {time.perf_counter() - began:.1f} s",
            f"least possible {least} ({queries(length // MINUTE)} for metrics)",
            f"1.5 times: {total['requests'] / least:.2f}, {verdict(total['requests'] <= 1.5 * least)}",
        )


def viewers(bench, size):
    requests = {}
    for crowd in (1, 50):
        bench.move_to(START)
        view(layer := bench.layer())
        bench.move_to(START + MINUTE)
        with bench.counting() as spent, ThreadPoolExecutor(crowd) as pool:
            list(pool.map(view, [layer] * crowd))
        requests[crowd] = spent["requests"]
    with bench.counting() as spent:
        works = all(bench.script(HOUR, metric) for metric in (CPU, MEMORY))
    yield (
        "Requests a minute",
        f"{requests[1]} for one viewer, {requests[50]} for 50",
        f"{spent['requests']} for each viewer" if works else "fails",
        f"the same: {verdict(requests[1] == requests[50])}",
    )


def resident():
    gc.collect()
    return psutil.Process().memory_info().rss


def idle(bench):
    """This is the size of a process that has loaded all its code and holds no fleet."""
    view(MetricsLayer(DemoSource(size=20)))
    bench.layer().source.checks()
    gc.collect()
    return_freed_memory()  # Or the room that this warm-up left behind would hide some of the growth.
    return resident()


def memory_held(bench, size):
    before, layer = idle(bench), bench.layer()
    for length in (HOUR, 6 * HOUR, DAY, 7 * DAY):
        view(layer, length)
    grown, status = resident() - before, layer.status()
    ratio = grown / (8 * status.cache_points)
    before, streams = resident(), bench.script(HOUR)
    theirs = streams and (resident() - before) / (8 * sum(len(s.aggregated_datapoints) for s in streams))
    yield (
        "Memory above idle, after views of 1 h to 7 d",
        f"{grown / 2**20:.0f} MB for {status.cache_points / 1e6:.1f} million points, of which the cache "
        f"is {status.cache_bytes / 2**20:.0f} MB",
        f"{theirs:.0f} times" if streams else "fails",
        f"2.5 times 8 bytes a point: {ratio:.1f}, {verdict(ratio <= 2.5)}",
    )


def week(bench, size):
    """A larger fleet is refreshed less often, to keep the run short."""
    before, layer, sizes = idle(bench), bench.layer(), []
    daily = max(1, min(24, 3000 // size))
    for refresh in range(1, 7 * daily + 1):
        bench.move_to(START + refresh * DAY / daily)
        layer.snapshot()
        if refresh % daily == 0:
            sizes.append(resident())
    yield (
        f"Memory above idle through a week, refreshed every {24 / daily:g} h",
        f"{', '.join(f'{(rss - before) / 2**20:.0f}' for rss in sizes)} MB",
        "holds nothing",
        f"flat (process within 5% of day 2): {verdict(max(sizes[2:]) <= 1.05 * sizes[1])}",
    )


def measure(part, size):
    use_one_heap()  # As the server does.
    # Only the cold load is timed against OCI's rate limit. Elsewhere, waiting would change no figure.
    limit = 10 if part is cold_load else 0
    with OciProcess("--size", size, "--regions", TOKYO, "--rate-limit", limit) as stand_in:
        return list(part(Bench(stand_in), size))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[100, 1000, 10_000])
    parts = {p.__name__: p for p in (warm_question, long_windows, cold_load, viewers, memory_held, week)}
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    print("| What | Instances | ocimon | Baseline | Target |\n|---|--:|---|---|---|")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in options.only or parts:
            for size in options.sizes:
                part = parts[name]
                apart = part in (memory_held, week)
                for what, *cells in (
                    pool.submit(measure, part, size).result() if apart else measure(part, size)
                ):
                    print(f"| {what} | {size:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
