"""A Journal remembers a log that is read by time, so that each stretch of it is asked for once."""

import threading
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime, timedelta
from typing import Generic, NamedTuple, TypeVar

from ocimon.core.times import MINUTE, Window, floor

Value = TypeVar("Value")

_READS_KEPT = 4
"""A journal starts afresh once it holds as many entries as this many of the largest reads."""


class Entry(NamedTuple, Generic[Value]):
    key: Hashable
    time: datetime
    value: Value | None
    """An entry that tells nothing still counts, since it took a place on a page."""


Page = tuple[Sequence[Entry[Value]], str | None]
"""A page has entries, newest first, and the token of the next page."""


class Journal(Generic[Value]):
    def __init__(
        self,
        read_page: Callable[[Window, str | None], Page[Value]],
        *,
        lag: timedelta,
        longest_query: timedelta,
        most_entries: int,
        most_pages: int,
    ) -> None:
        """An entry can appear `lag` after its time, so the newest stretch is read again each minute."""
        self._read_page, self._lag, self._longest_query = read_page, lag, longest_query
        self._most_entries, self._most_pages = most_entries, most_pages
        self._lock = threading.Lock()
        self._entries: dict[Hashable, Entry[Value]] = {}
        self._known: list[Window] = []
        self._minute: datetime | None = None

    def read(self, window: Window, now: datetime) -> tuple[list[Value], datetime | None]:
        """The values are oldest first. If there were too many, those before the time given are missing."""
        with self._lock:
            self._age_to(floor(now, MINUTE))
            cut_before = self._fill(window)
            entries = sorted(self._within(window), key=lambda entry: entry.time)
        if len(entries) > self._most_entries:
            entries = entries[-self._most_entries :]
            cut_before = max(entries[0].time, cut_before or entries[0].time)
        return [entry.value for entry in entries if entry.value is not None], cut_before

    def _age_to(self, minute: datetime) -> None:
        last, self._minute = self._minute or minute, minute
        if minute < last or len(self._entries) > _READS_KEPT * self._most_entries:
            self._entries, self._known = {}, []
        elif minute > last:
            settled = last - self._lag
            self._known = [Window(w.start, min(w.end, settled)) for w in self._known if w.start < settled]

    def _within(self, window: Window) -> list[Entry[Value]]:
        return [entry for entry in self._entries.values() if window.start <= entry.time <= window.end]

    def _fill(self, window: Window) -> datetime | None:
        """This reads what is lacking, newest first, and returns the time at which it had to stop, if any."""
        pages = 0
        while query := self._newest_lacking(window):
            reached, token = query.end, None
            while reached > query.start:
                is_full = len(self._within(Window(reached, window.end))) >= self._most_entries
                if is_full or pages == self._most_pages:
                    return reached
                entries, token = self._read_page(query, token)
                pages += 1
                self._entries |= {entry.key: entry for entry in entries}
                reached = min([reached, *(entry.time for entry in entries)]) if token else query.start
                self._note(Window(reached, query.end))
        return None

    def _newest_lacking(self, window: Window) -> Window | None:
        start, end = window.start, window.end
        for known in reversed(self._known):
            if known.end < end:
                start = max(start, known.end)
                break
            end = min(end, known.start)
        return Window(max(start, end - self._longest_query), end) if start < end else None

    def _note(self, read: Window) -> None:
        """The known stretches stay in order, and apart from one another."""
        merged: list[Window] = []
        for each in sorted([*self._known, read], key=lambda window: window.start):
            if merged and each.start <= merged[-1].end:
                merged[-1] = Window(merged[-1].start, max(merged[-1].end, each.end))
            else:
                merged.append(each)
        self._known = merged
