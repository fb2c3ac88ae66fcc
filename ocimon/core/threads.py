"""This module runs work on other threads. The work keeps its caller's context, and so its language."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")
Item = TypeVar("Item")

_WORKERS = 4
"""These are few enough that a long query leaves room in OCI's rate limit for everybody else's."""


def in_thread(work: Callable[[], T], name: str) -> Future[T]:
    """The work gets a thread of its own, so it queues behind nothing. As a daemon, it delays no shutdown."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - Whoever reads the future gets it.
            future.set_exception(error)

    Thread(target=copy_context().run, args=[run], name=name, daemon=True).start()
    return future


def in_parallel(work: Callable[[Item], T], items: Sequence[Item], workers: int = _WORKERS) -> list[T]:
    """The outcomes are in the order of the items. After a failure, work that has not begun is dropped."""
    if len(items) < 2:
        return [work(item) for item in items]
    context = copy_context()
    with ThreadPoolExecutor(workers, thread_name_prefix="ocimon-worker") as pool:
        # A context can be entered by only one thread at a time.
        return list(pool.map(lambda item: context.copy().run(work, item), items))
