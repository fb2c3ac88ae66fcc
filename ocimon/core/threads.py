"""This module runs and shares work among threads. Work keeps its caller's context, and so its language."""

import logging
import time
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from enum import IntEnum
from threading import Event, Lock, Thread
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

_LOG = logging.getLogger(__name__)
_WORKERS = 4
"""These are few enough that a long query leaves room in the queue for everybody else's."""


class Urgency(IntEnum):
    """Requests are served in this order."""

    REFRESH = 0
    QUESTION = 1
    BACKFILL = 2


_urgency: ContextVar[tuple[Urgency, Event | None]] = ContextVar("urgency", default=(Urgency.QUESTION, None))


def current_urgency() -> Urgency:
    urgency, until = _urgency.get()
    return Urgency.BACKFILL if until and until.is_set() else urgency


@contextmanager
def at_urgency(urgency: Urgency, until: Event | None = None) -> Iterator[None]:
    """The urgency holds for the block and the threads that it starts. After `until`, they are a backfill."""
    token = _urgency.set((urgency, until))
    try:
        yield
    finally:
        _urgency.reset(token)


class Gate:
    """A Gate lets a few threads in at once: the most urgent first, and equals in order of arrival."""

    def __init__(self, refresh: int, question: int, backfill: int) -> None:
        """Each width bounds the threads of that urgency or less, which keeps room for the more urgent."""
        self._widths = (refresh, question, backfill)
        self._inside = [0 for _ in Urgency]
        self._queues = [deque[Event]() for _ in Urgency]
        self._lock = Lock()

    @contextmanager
    def entered(self) -> Iterator[None]:
        urgency, turn = current_urgency(), Event()
        with self._lock:
            self._queues[urgency].append(turn)
            self._admit()
        try:
            turn.wait()
            yield
        finally:
            with self._lock:
                if turn.is_set():
                    self._inside[urgency] -= 1
                else:  # The wait was interrupted.
                    self._queues[urgency].remove(turn)
                self._admit()

    def _admit(self) -> None:
        for urgency, queue in enumerate(self._queues):
            while queue and all(sum(self._inside[n:]) < self._widths[n] for n in range(urgency + 1)):
                self._inside[urgency] += 1
                queue.popleft().set()


def in_thread(work: Callable[[], T], name: str) -> Future[T]:
    """The work gets a thread of its own, so it queues behind nothing. As a daemon, it delays no shutdown."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()
    Thread(target=copy_context().run, args=[_complete, future, work], name=name, daemon=True).start()
    return future


def in_parallel(work: Callable[[Item], T], items: Collection[Item], workers: int = _WORKERS) -> list[T]:
    """The outcomes are in the order of the items. After a failure, work that has not begun is dropped."""
    if len(items) < 2:
        return [work(item) for item in items]
    pending, outcomes = deque(enumerate(items)), dict[int, T]()

    def drain() -> None:
        while True:
            try:
                place, item = pending.popleft()
            except IndexError:
                return
            try:
                outcomes[place] = work(item)
            except BaseException:
                pending.clear()
                raise

    # A ThreadPoolExecutor would hold up the process's exit until all of a backfill was done.
    threads = [in_thread(drain, "ocimon-worker") for _ in range(min(workers, len(items)))]
    try:
        wait(threads)
    finally:
        pending.clear()
    for thread in threads:
        thread.result()
    return [outcomes[place] for place in range(len(items))]


class Job:
    """A Job runs in the background, one run at a time. Nobody need wait for it, so a failure is logged."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lock = Lock()
        self._run: Future[None] | None = None
        self._began = 0.0

    @property
    def is_running(self) -> bool:
        return self._run is not None and not self._run.done()

    def start(self, work: Callable[[], None], urgency: Urgency) -> Future[None]:
        """This returns the run that is under way, which is of `work` unless there already was one."""
        with self._lock, at_urgency(urgency):
            if self._run is None or self._run.done():
                self._run, self._began = in_thread(work, self._name), time.monotonic()
                self._run.add_done_callback(self._log_failure)
            return self._run

    def wait_until_aged(self, seconds: float) -> None:
        """The seconds count from the run's start, so that repeated waits do not add up."""
        if self._run:
            wait([self._run], max(0, self._began + seconds - time.monotonic()))

    def _log_failure(self, run: Future[None]) -> None:
        if error := run.exception():
            _LOG.error("%s failed unexpectedly", self._name, exc_info=error)


class SingleFlight:
    """Callers who ask for one key at the same time share one computation, and its value or its error.

    With `remember`, later callers get the value too. An error is never remembered.
    """

    def __init__(self, *, remember: bool = False) -> None:
        self._remember = remember
        self._lock = Lock()
        self._futures: dict[Hashable, Future[Any]] = {}

    def run(self, key: Hashable, work: Callable[[], T]) -> T:
        """The first caller does the work on its own thread, and the others wait for it."""
        own: Future[T] = Future()
        with self._lock:
            future: Future[T] = self._futures.setdefault(key, own)
        if future is own:
            _complete(future, work)
            if future.exception() or not self._remember:
                with self._lock:
                    del self._futures[key]
        return future.result()

    def __contains__(self, key: Hashable) -> bool:
        """A key is in it while its work runs, or its value is remembered."""
        return key in self._futures


def _complete(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:  # noqa: BLE001 - Whoever waits for the future gets it.
        future.set_exception(error)
