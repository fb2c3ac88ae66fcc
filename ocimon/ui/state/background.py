"""This module runs slow reads off the script thread, and shares each among all who look at the same view."""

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

_CHARTS_WEIGHT = 500


@dataclass(frozen=True)
class Loaded(Generic[T]):
    value: T | None = None
    """This is the last value that was finished, which may be of an older version."""
    error: BaseException | None = None
    """This says why the newest attempt failed."""
    pending: Future[Any] | None = None


@dataclass
class _Task:
    version: Hashable
    future: Future[Any]
    last_used: datetime
    value: Any = None
    error: BaseException | None = None

    def settle(self) -> bool:
        """This takes over the outcome of the work if it has ended, and returns whether it has."""
        if not self.future.done():
            return False
        self.error = self.future.exception()
        if self.error is None:
            self.value = self.future.result()
        return True

    @property
    def weight(self) -> int:
        """Weight is counted in table rows. A value without any is a few charts."""
        return _CHARTS_WEIGHT + len(getattr(self.value, "rows", ()))


class Background:
    """A Background keeps the last value of each view, and works on at most one version of it at a time."""

    def __init__(self, clock: Clock = utc_now, max_weight: int = 200_000, max_running: int = 64) -> None:
        self._clock, self._max_weight, self._max_running = clock, max_weight, max_running
        self._tasks: OrderedDict[Hashable, _Task] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, view: Hashable, version: Hashable, compute: Callable[[T | None], T]) -> Loaded[T]:
        """This returns at once with what there is. A new version starts `compute` on the last value."""
        with self._lock:
            now = self._clock()
            self._evict(now)
            task = self._tasks.get(view)
            if task is None:
                if sum(not other.settle() for other in self._tasks.values()) >= self._max_running:
                    return Loaded(error=OcimonError(_("The server is busy."), _("Try again in a minute.")))
                task = self._tasks[view] = _Task(version, in_thread(partial(compute, None), "page"), now)
            elif task.settle() and task.version != version:
                task.version, task.future = version, in_thread(partial(compute, task.value), "page")
            task.last_used = now
            self._tasks.move_to_end(view)
            pending = None if task.settle() else task.future
            return Loaded(task.value, task.error, pending)

    def forget(self, view: Hashable) -> None:
        """The next to look at the view computes it anew, unless that is under way."""
        with self._lock:
            if view in self._tasks and self._tasks[view].settle():
                del self._tasks[view]

    def _evict(self, now: datetime) -> None:
        finished = [(view, task) for view, task in self._tasks.items() if task.settle()]
        weight = sum(task.weight for task in self._tasks.values())
        for view, task in finished:
            if weight > self._max_weight or not is_recent(task.last_used, now, STALE_AFTER):
                weight -= task.weight
                del self._tasks[view]
