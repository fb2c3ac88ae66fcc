"""A request as SummarizeMetricsData takes it, and its streams as a frame."""

import json
from datetime import datetime
from functools import cache

import numpy as np
import pandas as pd

from ocimon.fleet import UNLISTED, Instance
from ocimon.sources.oci.connection import Connection, Json, parsing
from ocimon.sources.oci.policy import SUMMARIZE
from ocimon.sources.protocol import MAX_POINTS, MAX_STREAMS, Refused, Reply, Request
from ocimon.times import DAY, MINUTE, short_duration


def read(connection: Connection, request: Request) -> Reply:
    # OCI stamps a bucket with its end, and leaves out one stamped exactly `endTime`.
    details = {
        "namespace": request.metric.namespace,
        "query": request.query,
        "resolution": "1d" if request.step == DAY else short_duration(request.step),
        "startTime": request.window.start + request.step,
        "endTime": request.window.end + MINUTE,
    }
    subtree = {"compartmentIdInSubtree": True} if request.subtree else {}
    response = connection.call(
        SUMMARIZE,
        request.region,
        "/metrics/actions/summarizeMetricsData",
        "POST",
        query_params={"compartmentId": request.compartment_id, **subtree},
        header_params={"accept": "application/json", "content-type": "application/json"},
        body=details,
        response_type="bytes",
    )
    return parse_reply(response.data, request)


@parsing("reply to a metric query")
def parse_reply(content: bytes, request: Request) -> Reply:
    @cache
    def column(stamp: str) -> int:
        return -((request.window.start - datetime.fromisoformat(stamp)) // request.step) - 1

    def packed(item: Json) -> Json:
        """Each stream as it is decoded: a whole reply of small dicts would take far more memory."""
        if "aggregatedDatapoints" in item:
            points = item.pop("aggregatedDatapoints") or ()
            item["columns"] = np.array([column(point["timestamp"]) for point in points], dtype=int)
            item["values"] = np.array([point["value"] for point in points], dtype=float)
        return item

    streams = json.loads(content, object_hook=packed)
    if not isinstance(streams, list):
        raise TypeError("not a list")
    if _may_be_cut([len(stream["values"]) for stream in streams], request.buckets):
        raise Refused("OCI's reply reached its cap, and may be cut short.", "Ask for less at once.")
    # OCI ignores a filter on a dimension that a stream lacks, so apply it again here.
    wanted = [
        stream
        for stream in streams
        if len(stream["values"]) and (ocid := _ocid(stream, "resourceId")) and request.selects(ocid)
    ]
    # After a rename, the stream that has the present name comes last.
    wanted.sort(key=lambda stream: stream["columns"][-1])
    sightings = [_sighting(stream, request) for stream in wanted]
    ids = pd.Index([seen.id for seen in sightings], dtype=object)
    return Reply(pd.DataFrame(_grid(wanted, request), ids, copy=False), sightings)


def _grid(streams: list[Json], request: Request) -> np.ndarray:
    grid = np.full((len(streams), request.buckets), np.nan)
    if streams:
        rows = np.repeat(np.arange(len(streams)), [len(stream["values"]) for stream in streams])
        columns, values = (
            np.concatenate([stream[key] for stream in streams]) for key in ("columns", "values")
        )
        kept = (columns >= 0) & (columns < request.buckets) & np.isfinite(values)
        if request.aggregate == "rate":
            kept &= values >= 0  # A counter starts again when its machine does.
        grid[rows[kept], columns[kept]] = values[kept]
    return grid


def _may_be_cut(lengths: list[int], buckets: int) -> bool:
    """OCI may cut silently: by leaving a stream out, or by shortening each. Either leaves little room."""
    room, streams = MAX_POINTS - sum(lengths), len(lengths)
    return streams >= MAX_STREAMS or room < buckets or (room < streams and streams * buckets > MAX_POINTS)


def _ocid(stream: Json, dimension: str) -> str:
    """Some services send OCIDs in upper case; outside a pool, its dimension is `Default`."""
    ocid = str((stream.get("dimensions") or {}).get(dimension) or "").lower()
    return "" if ocid == "default" else ocid


def _sighting(stream: Json, request: Request) -> Instance:
    dimensions, ocid = stream["dimensions"], _ocid(stream, "resourceId")
    return Instance(
        id=ocid,
        name=dimensions.get("resourceDisplayName") or ocid,
        region=request.region,
        compartment_id=stream.get("compartmentId") or request.compartment_id,
        state=UNLISTED,
        shape=dimensions.get("shape") or "",
        availability_domain=dimensions.get("availabilityDomain") or "",
        fault_domain=dimensions.get("faultDomain") or "",
        image=dimensions.get("imageId") or "",
        pool_id=_ocid(stream, "instancePoolId"),
    )
