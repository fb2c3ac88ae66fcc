"""This module runs work on other threads. The work keeps its caller's context, and so its language."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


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
