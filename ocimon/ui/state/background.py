"""Slow reads, done off the script thread and shared by everyone who looks at the same view."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Any, Generic, TypeVar

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.threads import in_thread
from ocimon.core.times import STALE_AFTER, Clock, is_recent, utc_now

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded(Generic[T]):
    value: T | None = None
    """The last one that was finished, which may be of an older version."""
    error: BaseException | None = None
    """Why the newest attempt failed."""
    pending: Future[Any] | None = None


@dataclass
class _Entry:
    version: Hashable
    future: Future[Any]
    looked: datetime
    value: Any = None
    error: BaseException | None = None

    def settle(self) -> bool:
        if not self.future.done():
            return False
        self.error = self.future.exception()
        if self.error is None:
            self.value = self.future.result()
        return True

    @property
    def weight(self) -> int:
        """In table rows. A value without any is a few charts, which weigh about as much as 500."""
        return 500 + len(getattr(self.value, "rows", ()))


class Background:
    """Keeps the last value of each view, and works on at most one version of it at a time."""

    def __init__(self, clock: Clock = utc_now, max_weight: int = 200_000, max_running: int = 64) -> None:
        self._clock, self._max_weight, self._max_running = clock, max_weight, max_running
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, view: Hashable, version: Hashable, compute: Callable[[T | None], T]) -> Loaded[T]:
        """Never waits. `compute` is given the view's last value."""
        with self._lock:
            now = self._clock()
            self._evict(now)
            entry = self._entries.get(view)
            if entry is None:
                if sum(not other.settle() for other in self._entries.values()) >= self._max_running:
                    return Loaded(error=OcimonError(_("The server is busy."), _("Try again in a minute.")))
                entry = self._entries[view] = _Entry(version, in_thread(partial(compute, None), "page"), now)
            elif entry.settle() and entry.version != version:
                entry.version, entry.future = version, in_thread(partial(compute, entry.value), "page")
            entry.looked = now
            self._entries.move_to_end(view)
            pending = None if entry.settle() else entry.future
            return Loaded(entry.value, entry.error, pending)

    def forget(self, view: Hashable) -> None:
        """The next to look at the view computes it anew, unless that is under way."""
        with self._lock:
            if view in self._entries and self._entries[view].settle():
                del self._entries[view]

    def _evict(self, now: datetime) -> None:
        finished = [(view, entry) for view, entry in self._entries.items() if entry.settle()]
        weight = sum(entry.weight for entry in self._entries.values())
        for view, entry in finished:
            if weight > self._max_weight or not is_recent(entry.looked, now, STALE_AFTER):
                weight -= entry.weight
                del self._entries[view]
