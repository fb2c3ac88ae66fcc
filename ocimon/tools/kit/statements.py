"""This module holds what the tools share in stating their facts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ocimon.catalog.nouns import _
from ocimon.tools.kit.numbers import QUOTED, format_share
from ocimon.tools.kit.result import Fact, Figure, NoData

_ROWS_BEFORE_ASIDES = 10


def with_asides(facts: Iterable[Fact], *asides: Iterable[Fact]) -> Iterator[Fact]:
    """A few of each kind of aside follow the leading rows, so that a long list cannot crowd them out."""
    rows = iter(facts)
    yield from islice(rows, _ROWS_BEFORE_ASIDES)
    for kind in asides:
        yield from islice(kind, QUOTED)
    yield from rows


def not_judged(no_data: Iterable[NoData]) -> Iterator[Fact]:
    for one in no_data:
        yield Fact(about=one.label, id=one.id, text=_("Not judged: {reason}.", reason=one.reason))


def count_of(title: str, count: int, total: int) -> dict[str, Figure]:
    """These are the figures of "8 of 59 instances"."""
    return {
        "count": Figure(title=title, value=count),
        "total": Figure(title=_("instances judged"), value=total),
    }


def share_of_total(part: float, parts: Sequence[float]) -> str:
    """A group that is the only one has no share worth stating."""
    if len(parts) < 2 or not sum(parts):
        return ""
    return _("That is {share} of the total of all groups.", share=format_share(part, sum(parts)))


def leads(position: int, ranked: Sequence[float]) -> bool:
    """The first of some ranked values leads only if it is above zero and shares its place with no other."""
    return position == 0 and max(ranked[:1], default=0) > max(ranked[1:2], default=0)
