"""These event loops let a caller give up on a request, however slowly its reply arrives."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from threading import Lock, Thread
from typing import Any, TypeVar

T = TypeVar("T")

_loops: dict[str, asyncio.AbstractEventLoop] = {}
_starting = Lock()


class DeadlineError(TimeoutError):
    """On its way to another thread, a plain TimeoutError is copied without its cause. This one is not."""


@asynccontextmanager
async def deadline(seconds: float) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError as error:
        raise DeadlineError from error


def submit(thread_name: str, work: Coroutine[Any, Any, T]) -> Future[T]:
    """The work runs on the event loop of that name. Cancelling it hangs up its connections."""
    with _starting:
        if thread_name not in _loops:
            _loops[thread_name] = asyncio.new_event_loop()
            Thread(target=_loops[thread_name].run_forever, name=thread_name, daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loops[thread_name])
