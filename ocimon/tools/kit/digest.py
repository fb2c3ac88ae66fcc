"""This module cuts a Result down to what a model should be given, whatever the size of the fleet."""

import json
from typing import Any

from pydantic_core import to_jsonable_python

from ocimon.tools.kit.result import Result

_LISTS = ("gaps", "rows", "muted", "snippets", "notes", "no_data")
"""These parts can be cut short. The most needed come first."""
_FIRST_FEW = 2


def digest(result: Result, limit: int = 4000) -> dict[str, Any]:
    """A digest is at most `limit` bytes (500 or more) of JSON, even with non-ASCII text escaped.

    Each list keeps its order and loses its end, and `left_out` counts what each lost. Charts never go in.
    """
    left_out = {name: len(getattr(result, name)) for name in _LISTS}
    kept: dict[str, list[Any]] = {name: [] for name in _LISTS}
    head = {
        "tool": result.tool,
        "summary": _shortened(result.summary, limit * 2 // 5),
        "read_as": _shortened(result.read_as, limit // 8),
        "as_of": to_jsonable_python(result.as_of),
        "total": result.total,
    }
    room = limit - _size({**head, **kept, "left_out": left_out})
    # The first few of every list go in before any one list may fill the rest.
    for most in (_FIRST_FEW, None):
        for name, items in kept.items():
            for item in getattr(result, name)[len(items) : most]:
                plain = to_jsonable_python(item, inf_nan_mode="null")
                cost = _size(plain) + len(", ")
                if cost > room:
                    break
                items.append(plain)
                left_out[name] -= 1
                room -= cost
    lists = {name: items for name, items in kept.items() if items or name == "rows"}
    return {**head, **lists, "left_out": {name: count for name, count in left_out.items() if count}}


def _size(value: object) -> int:
    return len(json.dumps(value))


def _shortened(text: str, limit: int) -> str:
    if _size(text) <= limit:
        return text
    # The end stays too, since that is where a summary names what could not be read.
    keep = limit // 2
    while _size(short := f"{text[:keep]} … {text[len(text) - keep :]}") > limit:
        keep = keep * 9 // 10
    return short
