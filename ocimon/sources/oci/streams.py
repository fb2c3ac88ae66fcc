"""This module reads the streams that answer a MetricRequest into a frame."""

from dataclasses import replace
from functools import cache
from math import ceil
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from ocimon.catalog.fleet import INSTANCE, UNLISTED, Resource
from ocimon.core.i18n import N_
from ocimon.core.threads import in_parallel
from ocimon.sources.oci.connection import Connection, parsing
from ocimon.sources.oci.queries import MetricStream, MqlQuery, decode, send
from ocimon.sources.protocol import MAX_FILTER_VALUES, MetricReply, MetricRequest, Refused

_filter_limits: WeakKeyDictionary[Connection, dict[bool, int]] = WeakKeyDictionary()
"""OCI was found to take this many whole OCIDs (False), and this many endings (True), in one filter."""


def read(connection: Connection, request: MetricRequest) -> MetricReply:
    return _read_share(connection, request) if request.metric.divided_by else _read(connection, request)


def _read_share(connection: Connection, request: MetricRequest) -> MetricReply:
    """A share is one count in percent of another. Its `sum` and `count` are those two, so means are exact."""
    metric = request.metric

    def total(name: str | None) -> MetricReply:
        counted = replace(metric, oci_name=str(name), divided_by=None, unit="")
        return _read(connection, replace(request, metric=counted, aggregate="sum"))

    names = [metric.divided_by] if request.aggregate == "count" else [metric.divided_by, metric.oci_name]
    replies = in_parallel(total, names)
    wholes, *parts = (reply.values.groupby(level=0).sum(min_count=1) for reply in replies)
    values = wholes
    if parts:  # OCI posts no point for what did not happen.
        values = 100 * parts[0].reindex(wholes.index).fillna(0).where(wholes.notna())
        values = values if request.aggregate == "sum" else values / wholes.where(wholes > 0)
    return MetricReply(values, dropped_points=sum(map(_points_sent, replies)) - int(values.count().sum()))


def _points_sent(reply: MetricReply) -> int:
    return int(reply.values.count().sum()) + reply.dropped_points


def _read(connection: Connection, request: MetricRequest) -> MetricReply:
    """A filter that is too long for OCI is read in parts. OCI publishes no limit, so it is found by trial."""
    ids, limits = request.resource_ids, _filter_limits.setdefault(connection, {})
    endings = all(pattern.startswith("*") for pattern in ids)
    if len(ids) <= limits.get(endings, MAX_FILTER_VALUES):
        try:
            content = send(connection, _query(request))
        except Refused:
            if (limit := _longest_filter(connection, request)) is None:
                raise
            limits[endings] = min(limit, limits.get(endings, limit))
        else:
            return parse_reply(content, request)
    size = limits.get(endings, MAX_FILTER_VALUES)
    parts = (replace(request, resource_ids=ids[at : at + size]) for at in range(0, len(ids), size))
    replies = [_read(connection, part) for part in parts]
    sightings = [seen for reply in replies for seen in reply.sightings]
    dropped = sum(reply.dropped_points for reply in replies)
    return MetricReply(pd.concat([reply.values for reply in replies]), sightings, dropped)


def _longest_filter(connection: Connection, request: MetricRequest) -> int | None:
    """The filter is halved until OCI takes it. The result is None if its length was not the fault."""

    @cache
    def is_taken(size: int) -> bool:
        # These are as long as the real values but match nothing, so no cap on streams or points applies.
        dummies = tuple("0" * len(pattern) for pattern in request.resource_ids[:size])
        try:
            send(connection, _query(replace(request, resource_ids=dummies)))
        except Refused:
            return False
        return True

    size = len(request.resource_ids)
    if size <= 1 or is_taken(size) or not is_taken(1):
        return None
    while not is_taken(size):
        size = ceil(size / 2)
    return size


def _query(request: MetricRequest) -> MqlQuery:
    scope = (request.region, request.compartment_id, request.subtree)
    metric = request.metric
    return MqlQuery(
        metric.namespace, request.query, request.step, request.window, *scope, metric.resource_group
    )


@parsing(N_("reply to a metric query"))
def parse_reply(content: bytes, request: MetricRequest) -> MetricReply:
    streams = decode(content, _query(request))
    wanted = [(ocid, stream) for stream in streams if stream.last >= 0 and (ocid := _row(stream, request))]
    # After a rename, the stream that has the present name comes last.
    wanted.sort(key=lambda pair: pair[1].last)
    ids = pd.Index([ocid for ocid, _ in wanted], dtype=object)
    values, metric = (
        pd.DataFrame(_grid([stream for _, stream in wanted], request), ids, copy=False),
        request.metric,
    )
    if metric.add_over:
        parts = values.groupby([ids, pd.Index([_dimension(stream, metric.add_over) for _, stream in wanted])])
        values = parts.agg(metric.combine).where(parts.count() > 0).groupby(level=0).sum(min_count=1)
    # A custom stream may name anything, and lacks the dimensions that say which pool an instance is in.
    describes = metric.kind == INSTANCE and not (request.pools or metric.add_over or metric.custom)
    sightings = [_sighting(ocid, stream, request) for ocid, stream in wanted] if describes else []
    dropped = sum(len(stream.values) for stream in streams) - int(np.isfinite(values.to_numpy()).sum())
    return MetricReply(values, sightings, dropped)


def _row(stream: MetricStream, request: MetricRequest) -> str:
    """This is the OCID of a stream's instance or pool, and empty if it was not asked for.

    OCI ignores a filter on a dimension that a stream lacks, so filters are applied again here.
    """
    name, pool_id = request.metric.id_dimension, _ocid(stream, "instancePoolId")
    ocid = _ocid(stream, name) or _dimension(stream, name)
    if any(
        _dimension(stream, name) not in ("", value.lower()) for name, value in request.metric.where.items()
    ):
        return ""
    if request.pools:
        return pool_id if pool_id in request.pools else ""
    return ocid if request.selects(ocid) and pool_id not in request.without_pools else ""


def _grid(streams: list[MetricStream], request: MetricRequest) -> np.ndarray:
    grid = np.full((len(streams), request.buckets), np.nan)
    if streams:
        rows = np.repeat(np.arange(len(streams)), [len(stream.values) for stream in streams])
        columns = np.concatenate([stream.columns for stream in streams])
        values = np.concatenate([stream.values for stream in streams])
        kept = (columns >= 0) & (columns < request.buckets) & np.isfinite(values)
        if request.aggregate == "rate":
            kept &= values >= 0  # A counter starts again when its machine does.
        grid[rows[kept], columns[kept]] = values[kept]
    return grid


def _dimension(stream: MetricStream, name: str) -> str:
    """No source settles the case of a service's dimensions or their values, so this is in lower case."""
    values = (value for key, value in stream.dimensions.items() if key.lower() == name.lower())
    return str(next(values, None) or "").lower()


def _ocid(stream: MetricStream, dimension: str) -> str:
    """Some services send OCIDs in upper case; outside a pool, its dimension is `Default`."""
    ocid = str(stream.dimensions.get(dimension) or "").lower()
    return "" if ocid == "default" else ocid


def _sighting(ocid: str, stream: MetricStream, request: MetricRequest) -> Resource:
    dimensions = stream.dimensions
    return Resource(
        id=ocid,
        name=dimensions.get("resourceDisplayName") or ocid,
        region=request.region,
        compartment_id=stream.compartment_id or request.compartment_id,
        state=UNLISTED,
        shape=dimensions.get("shape") or "",
        availability_domain=dimensions.get("availabilityDomain") or "",
        fault_domain=dimensions.get("faultDomain") or "",
        image=dimensions.get("imageId") or "",
        pool_id=_ocid(stream, "instancePoolId"),
    )
