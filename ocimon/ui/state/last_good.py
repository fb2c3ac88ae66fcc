"""This module keeps a view as it last was while OCI cannot be read."""

from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from ocimon.core.times import STALE_AFTER, is_recent
from ocimon.metrics.snapshot import Snapshot
from ocimon.tools.kit.result import Result

T = TypeVar("T")


@dataclass(frozen=True)
class LastGood(Generic[T]):
    value: T
    good: Snapshot
    """This is the newest snapshot of which the view could read as much as before. It remembers its reads."""
    unread: frozenset[tuple[str, str]]

    @property
    def rows(self) -> Sized:
        return getattr(self.value, "rows", ())


def result_of(value: object) -> Result | None:
    """What a page shows is a Result, or has one that says what limits it."""
    return value if isinstance(value, Result) else getattr(value, "result", None)


def recomputed(work: Callable[[Snapshot], T], snapshot: Snapshot, earlier: LastGood[T] | None) -> LastGood[T]:
    """In an outage the work is done again on the last good snapshot, so that a new mute still applies."""
    if earlier and snapshot.outage and earlier.good.as_of <= snapshot.as_of:
        return replace(earlier, value=work(replace(earlier.good, outages=snapshot.outages)))
    value = work(snapshot)
    result = result_of(value)
    unread = frozenset((gap.subject, gap.place) for gap in result.gaps) if result else frozenset()
    # An outage that begins just after a refresh spoils this minute's reads, and is noticed only at the next.
    if (
        earlier
        and not unread <= earlier.unread
        and is_recent(earlier.good.as_of, snapshot.as_of, STALE_AFTER)
    ):
        return replace(earlier, value=value)
    return LastGood(value, snapshot, unread)
