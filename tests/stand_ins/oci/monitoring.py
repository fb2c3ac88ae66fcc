"""SummarizeMetricsData: the MQL that it takes, its aggregation and its limits."""

import re
import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import product

import numpy as np
import pandas as pd

from tests.stand_ins.oci.tenancy import HYPERVISOR, Rejection, compartment_id, stamp

MAX_POINTS, MAX_STREAMS, MAX_ALTERNATIVES = 100_000, 2_000, 50
QUERY = re.compile(
    r"(\w+)\[(\d+[mhd])\](?:\{(.*)\})?(?:\.groupBy\((\w+)\))?\.(mean|max|min|sum|count|rate)\(\)(?: / (\d+))?"
)
FILTER = re.compile(r'\s*(\w+)\s*([=!]~|!?=)\s*"([^"]*)"\s*')


@dataclass(frozen=True)
class Scaled:
    """A signal that shares its base with others, so that a large fleet is aggregated only a few times."""

    base: object
    scale: float
    offset: float = 0.0


class Streams(list):
    """A signal that is posted in several streams, each as its further dimensions and its own signal."""


def seconds(duration):
    return int(duration[:-1]) * {"m": 60, "h": 3600, "d": 86400}[duration[-1]]


def fuzzy(value):
    """Endings alone are tested without a regular expression, which is slow for 25,000 streams."""
    if re.fullmatch(r"\*\w+(\|\*\w+)*", value):
        endings = tuple(value.replace("*", "").split("|"))
        return lambda text: text.endswith(endings)
    return re.compile(re.escape(value).replace(r"\*", ".*").replace(r"\|", "|")).fullmatch


def matcher(selector):
    tests = []
    for part in selector.split(",") if selector else ():
        if not (found := FILTER.fullmatch(part)) or part.count("|") >= MAX_ALTERNATIVES:
            raise Rejection(400, "The dimension filter is invalid.")
        name, operator, value = found.groups()
        test = fuzzy(value) if operator.endswith("~") else value.__eq__
        tests.append((name, test, operator.startswith("=")))
    # A dimension that does not exist filters nothing.
    return lambda dimensions: all(
        name not in dimensions or bool(test(dimensions[name])) == wanted for name, test, wanted in tests
    )


def samples(signal, after, until):
    """Times, values, and how many samples each stands for. One more is given from before, for rates."""
    if isinstance(signal, pd.Series):
        times = signal.index.as_unit("s").asi8
        first, last = np.searchsorted(times, [after, until], side="right")
        part = slice(max(first - 1, 0), last)
        return times[part], signal.to_numpy()[part].astype(float), 1
    times = np.arange(after // 60 * 60, until + 1, 60)
    return times, np.broadcast_to(signal(times) if callable(signal) else signal, times.shape).astype(float), 6


def aggregate(signal, statistic, stamps, step, after, until):
    """The value and the number of samples of each bucket `(stamp - step, stamp]`."""
    times, values, weight = samples(signal, after, until)
    if statistic == "rate":
        times, values = times[1:], np.diff(values) / np.diff(times)
    kept = (times > after) & ~np.isnan(values)
    buckets, values = -((stamps[0] - times[kept]) // step), values[kept]
    counts = np.bincount(buckets, minlength=len(stamps))
    if statistic in ("max", "min"):
        result = np.full(len(stamps), np.nan)
        (np.fmax if statistic == "max" else np.fmin).at(result, buckets, values)
    else:
        totals = np.bincount(buckets, values, len(stamps))
        means = totals / np.maximum(counts, 1)
        result = {"sum": totals * weight, "count": counts * float(weight)}.get(statistic, means)
    return result, counts * weight


def grouped(streams, dimension, statistic):
    """The samples of streams with one value of a dimension make one stream, which has no other dimension."""
    if statistic == "rate":
        raise Rejection(400, "The stand-in does not group rates.")
    groups = {}
    for compartment, dimensions, *points in streams:
        groups.setdefault(dimensions.get(dimension), (compartment, []))[1].append(points)
    for name, (compartment, members) in groups.items():
        filled, values, counts = map(np.concatenate, zip(*members, strict=True))
        weights = pd.Series(counts).groupby(filled).sum()
        if statistic == "mean":
            joined = pd.Series(values * counts).groupby(filled).sum() / weights
        else:
            joined = pd.Series(values).groupby(filled).agg(statistic.replace("count", "sum"))
        yield compartment, {dimension: name} if name else {}, joined.index, joined.to_numpy(), weights


def summarize(vms, compartments, body, now, delay=0, oversize="refuse", counts_before_start=True, off_grid=0):
    """The streams of `vms` in `compartments`. The options are fields of `Services`."""
    if not (query := QUERY.fullmatch(body["query"])):
        raise Rejection(400, "The query is invalid.")
    name, interval, selector, group_by, statistic, divisor = query.groups()
    step, matches, now = seconds(interval), matcher(selector), int(now.timestamp())
    if seconds(body.get("resolution") or "1m") != step:
        raise Rejection(400, "The stand-in serves only a resolution that equals the interval.")
    start = int(datetime.fromisoformat(body["startTime"]).timestamp())
    # The default end is the moment of the call, which is always a little after the clock was read.
    end = datetime.fromisoformat(body["endTime"]).timestamp() if "endTime" in body else now + 1
    stamps = np.arange(start + off_grid, int(np.ceil(end)), step)
    stamps = stamps[stamps >= now - 86400 * (7 if step < 300 else 30 if step < 3600 else 90)]
    if not len(stamps):
        return []
    texts = [stamp(datetime.fromtimestamp(moment, UTC)) for moment in stamps.tolist()]
    first, last = int(stamps[0]) - step, min(int(stamps[-1]), now - delay)
    if not counts_before_start:
        first = max(first, start - 1)

    @cache
    def shared(base, after, until):
        return aggregate(base, statistic, stamps, step, after, until)

    def buckets(signal, after, until):
        if not isinstance(signal, Scaled):
            return aggregate(signal, statistic, stamps, step, after, until)
        is_series = isinstance(signal.base, pd.Series)
        values, counts = (
            buckets(signal.base, after, until) if is_series else shared(signal.base, after, until)
        )
        if statistic != "count":
            values = values * signal.scale + signal.offset * {"sum": counts, "rate": 0}.get(statistic, 1)
        return values, counts

    streams, began, ended = [], datetime.fromtimestamp(first, UTC), datetime.fromtimestamp(last, UTC)
    for vm in vms:
        if not vm.past and (vm.created >= ended or (vm.ended and vm.ended <= began)):
            continue
        if (signal := vm.signal(body["namespace"], name, body.get("resourceGroup"))) is None:
            continue
        # A plain list has a signal for each GPU.
        devices = signal if isinstance(signal, Streams) else []
        if type(signal) is list:
            devices = [({"gpuId": str(n)}, one) for n, one in enumerate(signal)]
        for (device, own), stream in product(devices or [({}, signal)], vm.streams()):
            compartment, dimensions, since, until = stream
            if body["namespace"] == HYPERVISOR:
                dimensions = {"resourceId": vm.id}
            span = max(first, int(since.timestamp())), min(last, int(until.timestamp()) if until else last)
            if compartment in compartments and span[0] < span[1] and matches(dimensions):
                values, counts = buckets(own, *span)
                if len(filled := counts.nonzero()[0]):
                    values = values[filled] / int(divisor or 1)
                    streams.append((compartment, dimensions | device, filled, values, counts[filled]))
        # The cap is on the streams that are evaluated, so grouping does not lift it.
        if len(streams) > MAX_STREAMS:
            raise Rejection(400, "The query exceeds the maximum of 2000 metric streams.")

    reply, room = [], MAX_POINTS if oversize else sys.maxsize
    if group_by:
        streams = grouped(streams, group_by, statistic)
    for compartment, dimensions, filled, values, _counts in streams:
        if len(filled) > room and oversize == "refuse":
            raise Rejection(400, "The query exceeds the maximum of 100000 data points.")
        if not room or (len(filled) > room and oversize == "cut streams"):
            break
        points = zip(filled[:room].tolist(), values[:room].tolist(), strict=True)
        room -= min(room, len(filled))
        reply.append(
            {
                "namespace": body["namespace"],
                "resourceGroup": None,
                "compartmentId": compartment_id(compartment),
                "name": name,
                "dimensions": dimensions,
                "metadata": {},
                "resolution": None,
                "aggregatedDatapoints": [{"timestamp": texts[at], "value": value} for at, value in points],
            }
        )
    return reply
