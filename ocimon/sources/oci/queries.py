"""This module makes one SummarizeMetricsData call, and decodes the streams of its reply."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ocimon.core.i18n import N_, _
from ocimon.core.times import MINUTE, Window, short_duration
from ocimon.sources.oci.connection import Connection
from ocimon.sources.oci.policy import SUMMARIZE
from ocimon.sources.protocol import MAX_POINTS, MAX_STREAMS, Refused, SourceError, mql_interval

_CLOCK_MARGIN = timedelta(seconds=5)
"""OCI's clock is known only from the Date header of its last reply."""
_OFF_THE_GRID = N_(
    "OCI stamped a point {stamp}, which is off the grid of {step} that was asked for, "
    "so the time that it covers is unknown."
)


@dataclass(frozen=True)
class MqlQuery:
    """A query asks for the buckets stamped `window.start + step` to `window.end`."""

    namespace: str
    text: str
    step: timedelta
    window: Window
    region: str
    compartment_id: str
    subtree: bool = False
    resource_group: str | None = None


class MetricStream(NamedTuple):
    """A stream of a reply has a column and a value for each point."""

    compartment_id: str
    dimensions: dict[str, str]
    columns: NDArray[np.intp]
    """Column 0 is the window's first bucket. Columns may lie outside the window."""
    values: NDArray[np.float64]
    last: int
    """This is the highest of the columns, and negative if none is in the window or after it."""


class _SentPoint(msgspec.Struct, gc=False):
    timestamp: str
    value: float | None


class _SentStream(msgspec.Struct, dict=True, rename="camel"):
    aggregated_datapoints: list[_SentPoint] | None
    compartment_id: str | None = None
    dimensions: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        """Each stream is packed as it is decoded, as a whole reply of small objects takes far more memory."""
        points, self.aggregated_datapoints = self.aggregated_datapoints or [], None
        self.stamps = "\n".join([point.timestamp for point in points])
        self.values = np.array([point.value for point in points], float)


# It is lax because JSON has no number for NaN, which may thus come as text.
_decode_streams = msgspec.json.Decoder(list[_SentStream], strict=False).decode


def send(connection: Connection, query: MqlQuery) -> bytes:
    details = {
        "namespace": query.namespace,
        "query": query.text,
        "resolution": mql_interval(query.step),
        # OCI stamps a bucket with its end, and may count no sample from before this.
        "startTime": query.window.start,
    }
    if query.resource_group:
        details["resourceGroup"] = query.resource_group
    # OCI leaves out a bucket stamped exactly `endTime`, and may refuse a future one. Its default is now.
    surely_past = connection.clock() - (connection.skew or timedelta()) - _CLOCK_MARGIN
    if surely_past > query.window.end:
        details["endTime"] = min(query.window.end + MINUTE, surely_past)
    subtree = {"compartmentIdInSubtree": True} if query.subtree else {}
    response = connection.call(
        SUMMARIZE,
        query.region,
        "/metrics/actions/summarizeMetricsData",
        "POST",
        query_params={"compartmentId": query.compartment_id, **subtree},
        header_params={"accept": "application/json", "content-type": "application/json"},
        body=details,
        response_type="bytes",
    )
    return bytes(response.data)


def decode(content: bytes, query: MqlQuery) -> list[MetricStream]:
    """JSON of another shape raises ValueError."""

    @cache
    def column(stamp: str) -> int:
        steps, rest = divmod(datetime.fromisoformat(stamp) - query.window.start, query.step)
        if rest:
            raise SourceError(_(_OFF_THE_GRID, stamp=stamp, step=short_duration(query.step)))
        return steps - 1

    streams = []
    stamps, columns, last = "", np.empty(0, np.intp), -1
    for sent in _decode_streams(content):
        # Most streams have the stamps of the one before, and comparing is quicker than looking them up.
        if sent.stamps != stamps:
            stamps, columns = sent.stamps, np.fromiter(map(column, sent.stamps.splitlines()), np.intp)
            last = int(columns.max(initial=-1))
        if len(columns) != len(sent.values):
            raise ValueError(sent.stamps)
        streams.append(
            MetricStream(sent.compartment_id or "", sent.dimensions or {}, columns, sent.values, last)
        )
    if _may_be_cut([len(stream.values) for stream in streams], query.window.length // query.step + 1):
        raise Refused(_("OCI's reply reached its cap, and may be cut short."), _("Ask for less at once."))
    return streams


def _may_be_cut(lengths: list[int], stamps: int) -> bool:
    """OCI may cut silently: by leaving a stream out, or by shortening each. Either leaves little room."""
    room, streams = MAX_POINTS - sum(lengths), len(lengths)
    return streams >= MAX_STREAMS or room < stamps or (room < streams and streams * stamps > MAX_POINTS)
