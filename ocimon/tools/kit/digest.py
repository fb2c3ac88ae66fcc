"""This module cuts a Result down to what a model should be given, whatever the size of the fleet."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC
from typing import Any

import pandas as pd
from pydantic_core import to_jsonable_python

from ocimon.analysis.series import merged
from ocimon.tools.kit.result import Result, Row, iso

_LISTS = {name: name for name in ("gaps", "rows", "muted", "snippets", "notes", "no_data")} | {
    "set_aside": "left_out"
}
"""These parts can be cut short, and each holds this field of the Result. The most needed come first."""
_PERSONAL = {"rows": {"decided"}, "set_aside": {"reason"}}
"""These say who decided on advice and why, which is not a model's business."""
_FIRST_FEW = 2
_POINT = {"timestamp", "value", "max"}
"""Rows with these keys are the points of a history."""
_BUCKETS = (96, 48, 24, 12, 6, 3, 1)


def digest(result: Result, limit: int = 4000) -> dict[str, Any]:
    """A digest is at most `limit` bytes (500 or more) of JSON in UTF-8, with no text escaped to ASCII.

    Each list keeps its order and loses its end, and `left_out` counts what each lost. Charts never go in.
    A history that is too long is merged into buckets instead, so that it still ends at its latest point.
    """
    short = _cut(result, limit)
    if "rows" in short["left_out"] and all(row.keys() >= _POINT for row in result.rows):
        series = defaultdict(list)
        for row in result.rows:
            series[row.get("id")].append(row)
        for most in _BUCKETS:
            rows = [row for points in series.values() for row in (*_buckets(points[:-1], most), points[-1])]
            short = _cut(result.model_copy(update={"rows": rows}), limit)
            if "rows" not in short["left_out"]:
                break
    return short


def _buckets(points: Sequence[Row], most: int) -> Sequence[Row]:
    """A bucket has the mean and the peak from its `start` to its `timestamp`, and any label."""
    if len(points) <= most:
        return points
    frame = pd.DataFrame(points)
    ends = pd.to_datetime(frame["timestamp"])
    # An interval after a gap is no longer than the others.
    step = ends.diff().median()
    lengths = ends.diff().where(ends.diff() < step, step)
    columns = {
        "start": ends - lengths,
        "end": ends,
        "mean": frame["value"],
        "peak": frame["max"].astype(float),
    }
    buckets = merged(pd.DataFrame(columns).assign(weight=lengths / step * frame.get("count", 1)), UTC, most)
    label = {"label": points[0]["label"]} if "label" in points[0] else {}
    return [
        label | {"start": iso(b["start"]), "timestamp": iso(b["end"]), "value": b["mean"], "max": b["peak"]}
        for b in buckets.to_dict("records")
    ]


def _cut(result: Result, limit: int) -> dict[str, Any]:
    left_out = {name: len(getattr(result, field)) for name, field in _LISTS.items()}
    kept: dict[str, list[Any]] = {name: [] for name in _LISTS}
    head = {
        "tool": result.tool,
        "summary": _shortened(result.summary, limit * 2 // 5),
        "read_as": _shortened(result.read_as, limit // 8),
        "as_of": to_jsonable_python(result.as_of),
        "total": result.total,
    }
    room = limit - _size({**head, **kept, "left_out": left_out})
    totals = {"totals": to_jsonable_python(result.totals, inf_nan_mode="null")}
    if result.totals and _size(totals) <= room:
        head, room = head | totals, room - _size(totals)
    # The first few of every list go in before any one list may fill the rest.
    for most in (_FIRST_FEW, None):
        for name, items in kept.items():
            for item in getattr(result, _LISTS[name])[len(items) : most]:
                plain = to_jsonable_python(item, exclude=_PERSONAL.get(name), inf_nan_mode="null")
                cost = _size(plain) + len(", ")
                if cost > room:
                    break
                items.append(plain)
                left_out[name] -= 1
                room -= cost
    lists = {name: items for name, items in kept.items() if items or name == "rows"}
    return {**head, **lists, "left_out": {name: count for name, count in left_out.items() if count}}


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace"))


def _shortened(text: str, limit: int) -> str:
    if _size(text) <= limit:
        return text
    # The end stays too, since that is where a summary names what could not be read.
    keep = limit // 2
    while _size(short := f"{text[:keep]} … {text[len(text) - keep :]}") > limit:
        keep = keep * 9 // 10
    return short
