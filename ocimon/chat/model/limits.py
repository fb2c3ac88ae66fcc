"""This module bounds what a server may send. An honest reply stays well within each limit."""

from collections.abc import AsyncIterator
from contextlib import aclosing

import httpx2
import openai

from ocimon.chat.model.messages import ModelError, ModelReply, ToolCall, compact
from ocimon.core.i18n import _

MAX_REPLY_MEGABYTES = 4
"""A stream wraps each token in some hundreds of bytes."""
MAX_TEXT = 64_000
MAX_CALL_SIZE = 16_000
MAX_CALLS = 32


class Fatal(ModelError, openai.OpenAIError):
    """This error is raised inside the SDK, which would retry any but its own as a lost connection."""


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
                    raise Fatal(_("The model's reply is larger than {limit} MB.", limit=MAX_REPLY_MEGABYTES))
                yield part

    async def aclose(self) -> None:
        await self._source.aclose()


async def bound_body(response: httpx2.Response) -> None:
    """This hook makes whoever reads the body, even an error's, hang up once it is too large."""
    response.stream = _BoundedStream(response)
    response.headers.pop("content-encoding", None)


def check_call(call: ToolCall) -> None:
    arguments = call.given if isinstance(call.given, str) else compact(call.given)
    if len(call.name) + len(arguments) > MAX_CALL_SIZE:
        cause = _("One of the model's calls is longer than {limit:,} characters.", limit=MAX_CALL_SIZE)
        raise ModelError(cause)


def check_reply(reply: ModelReply) -> None:
    if len(reply.calls) > MAX_CALLS:
        raise ModelError(_("The model made more than {limit} calls at once.", limit=MAX_CALLS))
    for call in reply.calls:
        check_call(call)
    if any(len(text) > MAX_TEXT for text in (reply.text, *reply.thinking.values())):
        raise ModelError(_("The model's reply is longer than {limit:,} characters.", limit=MAX_TEXT))
