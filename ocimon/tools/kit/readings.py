"""This module holds what the facts about a metric's values share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal

from ocimon.catalog.entries import Metric
from ocimon.core.i18n import _
from ocimon.tools.kit.numbers import QUOTED, decimals_of
from ocimon.tools.kit.result import MOST_FACTS, Column, Fact, NoData, Row

Extreme = Literal["highest", "lowest"]


def extreme(value: float, lowest: float, highest: float) -> Extreme | None:
    """This says which end of a range a value is. Where all are equal, none stands out."""
    if lowest == highest:
        return None
    return "highest" if value == highest else "lowest" if value == lowest else None


def value_column(key: str, title: str, metric: Metric, rows: Iterable[Row]) -> Column:
    decimals = decimals_of((row[key] for row in rows), metric.unit)
    return Column(key=key, title=title, kind="number", unit=metric.unit, decimals=decimals)


def silent_fact(metric: str, one: NoData) -> Fact:
    text = _("No {metric} data: {reason}.", metric=metric, reason=one.reason)
    return Fact(about=one.label, id=one.id, text=text)


def room_beside(no_data: Sequence[NoData]) -> int:
    """This many facts fit before those of the instances without data."""
    return MOST_FACTS - min(len(no_data), QUOTED)


def with_silent(facts: Iterable[Fact], metric: str, no_data: Sequence[NoData]) -> Iterator[Fact]:
    """The first few instances without data follow the facts, however many of those there are."""
    yield from islice(facts, room_beside(no_data))
    yield from (silent_fact(metric, one) for one in no_data[:QUOTED])
