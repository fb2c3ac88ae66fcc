"""This module runs and shares work among threads. Work keeps its caller's context, and so its language."""

from collections.abc import Callable, Collection, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Lock, Thread
from typing import Any, TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

_WORKERS = 4
"""These are few enough that a long query leaves room in OCI's rate limit for everybody else's."""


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
    context = copy_context()
    with ThreadPoolExecutor(workers, thread_name_prefix="ocimon-worker") as pool:
        # A context can be entered by only one thread at a time.
        return list(pool.map(lambda item: context.copy().run(work, item), items))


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
