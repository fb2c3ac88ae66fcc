"""This module waits for slow work in a way that the stop button can end."""

from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from threading import Event
from typing import Any, TypeVar

from ocimon.core.network.event_loops import submit
from ocimon.core.threads import Urgency, at_urgency, in_thread

T = TypeVar("T")


class Stopped(Exception):
    """The user pressed Stop."""


def run_unless_stopped(work: Callable[[], T], stop: Event | None) -> T:
    """Stopped work goes on behind all other work, since what it fetches is shared with other users."""
    if stop is None:
        return work()
    if stop.is_set():
        raise Stopped
    with at_urgency(Urgency.QUESTION, until=stop):
        return _result(in_thread(work, "query"), stop)


def await_unless_stopped(work: Coroutine[Any, Any, T], stop: Event | None) -> T:
    """Stopped work is cancelled, which hangs up on a model server and so frees it."""
    return _result(submit("ocimon-model", work), stop)


def _result(future: Future[T], stop: Event | None) -> T:
    while stop is not None and not wait([future], timeout=0.05).done:
        if stop.is_set():
            future.cancel()
            raise Stopped
    return future.result()
