"""This module reads the text of an alarm's query, without evaluating it."""

import re
from collections.abc import Collection, Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from ocimon.core.times import DAY, HOUR, MINUTE

_UNITS = {"m": MINUTE, "h": HOUR, "d": DAY}
_DEFAULT_ABSENCE = "2h"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_SELECTOR = re.compile(
    rf'(?P<metric>(?P<name>[\w.$-]+)\s*\[\s*(?P<interval>\d+[mhd])\s*\])\s*(?:\{{(?P<filters>(?:{_QUOTED}|[^"}}])*)\}})?'
)
_FILTER = re.compile(rf"(\w+)\s*(=~|!~|!=|==?)\s*({_QUOTED}|[^\s,]+)")
_GROUPING = re.compile(r"\.\s*group(?:ing|by)\s*\(([^)]*)\)", re.IGNORECASE)
_ABSENT = re.compile(r"\.\s*absent\s*\(\s*(\d+[mhd])?\s*\)", re.IGNORECASE)


class Filter(NamedTuple):
    dimension: str
    """In lower case."""
    operator: str
    value: str

    def named(self, values: Collection[str]) -> Iterator[str]:
        """Of these values in lower case, it yields those that the filter names, to keep or to leave out."""
        text, is_fuzzy = self.value.lower(), "~" in self.operator
        for pattern in text.split("|") if is_fuzzy else [text]:
            if is_fuzzy and "*" in pattern:
                pieces = pattern.split("*")
                longest = max(pieces, key=len)
                yield from [value for value in values if longest in value and _fits(value, pieces)]
            elif pattern in values:
                yield pattern


def metric_names(query: str) -> list[str]:
    """The names are in lower case."""
    return [selector["name"].lower() for selector in _SELECTOR.finditer(query)]


def filters(query: str) -> list[list[Filter]]:
    """There is a list for each metric that the query reads."""
    return [_filters_of(selector) for selector in _SELECTOR.finditer(query)]


def keeps_instances_apart(query: str) -> bool:
    """A grouping merges instances, unless it is by `resourceId`."""
    groupings = _GROUPING.findall(_SELECTOR.sub("", query))
    return all("resourceid" in re.findall(r"\w+", dimensions.lower()) for dimensions in groupings)


def longest_interval(query: str) -> timedelta:
    return max((_duration(selector["interval"]) for selector in _SELECTOR.finditer(query)), default=MINUTE)


def absence_period(query: str) -> timedelta:
    """For how long `absent()` goes on reporting a silent stream. It is zero for other queries."""
    periods = _ABSENT.findall(_SELECTOR.sub("", query))
    return max((_duration(period or _DEFAULT_ABSENCE) for period in periods), default=timedelta())


def narrowed(query: str, patterns: Sequence[str]) -> str:
    """Each metric that has no filter on `resourceId` gets one for these patterns."""

    def narrow(selector: re.Match[str]) -> str:
        if any(each.dimension == "resourceid" for each in _filters_of(selector)):
            return selector[0]
        parts = (selector["filters"] or "").strip(), f'resourceId =~ "{"|".join(patterns)}"'
        return f"{selector['metric']}{{{', '.join(filter(None, parts))}}}"

    return _SELECTOR.sub(narrow, query)


def never_true(query: str) -> str:
    """This condition is on the streams of the query's first metric, and holds for none of them."""
    selector = _SELECTOR.search(query)
    return f"{selector[0].strip() if selector else query}.count() < 0"


def _filters_of(selector: re.Match[str]) -> list[Filter]:
    return [
        Filter(name.lower(), operator, re.sub(r"\\(.)", r"\1", value[1:-1]) if value[0] == '"' else value)
        for name, operator, value in _FILTER.findall(selector["filters"] or "")
    ]


def _fits(value: str, pieces: list[str]) -> bool:
    """The value is these pieces with anything between them. Compiling a regex for each is far slower."""
    first, *middle, last = pieces
    at = len(first)
    for piece in middle:
        if (at := value.find(piece, at)) < 0:
            return False
        at += len(piece)
    return value.startswith(first) and value.endswith(last, at)


def _duration(text: str) -> timedelta:
    return int(text[:-1]) * _UNITS[text[-1]]
