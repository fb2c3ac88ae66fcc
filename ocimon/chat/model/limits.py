"""This module bounds what a server may send. An honest reply stays well within each limit."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing

import httpx2
import openai

from ocimon.chat.model.messages import ModelError, ModelReply, compact
from ocimon.core.i18n import _

MAX_REPLY_MEGABYTES = 4
"""A stream wraps each token in some hundreds of bytes."""
MAX_TEXT = 64_000
MAX_ARGUMENTS = 16_000
MAX_CALLS = 32


class TooLarge(ModelError, openai.OpenAIError):
    """A reply passed a limit. As one of the SDK's errors, it is not retried as a lost connection."""


class _BoundedStream(httpx2.AsyncByteStream):
    """A _BoundedStream decompresses a body, so that it counts the bytes that will be held."""

    def __init__(self, response: httpx2.Response) -> None:
        self._source = httpx2.Response(response.status_code, headers=response.headers, stream=response.stream)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async with aclosing(self._source.aiter_bytes()) as parts:
            async for part in parts:
                size += len(part)
                if size > MAX_REPLY_MEGABYTES * 2**20:
                    raise TooLarge(
                        _("The model's reply is larger than {limit} MB.", limit=MAX_REPLY_MEGABYTES)
                    )
                yield part

    async def aclose(self) -> None:
        await self._source.aclose()


async def bound_body(response: httpx2.Response) -> None:
    """This hook makes whoever reads the body, even an error's, hang up once it is too large."""
    response.stream = _BoundedStream(response)
    response.headers.pop("content-encoding", None)


def check_call_count(calls: Sequence[object]) -> None:
    if len(calls) > MAX_CALLS:
        raise TooLarge(_("The model made more than {limit} calls at once.", limit=MAX_CALLS))


def check_call_size(*parts: object) -> None:
    if sum(len(part if isinstance(part, str) else compact(part)) for part in parts) > MAX_ARGUMENTS:
        raise TooLarge(
            _("One of the model's calls is longer than {limit:,} characters.", limit=MAX_ARGUMENTS)
        )


def check_reply(reply: ModelReply) -> None:
    check_call_count(reply.calls)
    for call in reply.calls:
        check_call_size(call.name, call.given)
    if any(len(text) > MAX_TEXT for text in (reply.text, *reply.thinking.values())):
        raise TooLarge(_("The model's reply is longer than {limit:,} characters.", limit=MAX_TEXT))
