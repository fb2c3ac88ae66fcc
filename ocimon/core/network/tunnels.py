"""A time-out looks the same before and after a proxy opens its tunnel, so this transport watches."""

from typing import Any

import httpx2

NOT_SENT = "the request had not left"
"""An error carries this note if it came while the connection was still being opened."""


class WatchedTransport(httpx2.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        is_opening = False

        async def trace(event: str, details: dict[str, Any]) -> None:
            nonlocal is_opening
            if event.endswith("connect_tcp.started"):
                is_opening = True
            elif event.endswith("send_request_headers.started"):
                is_opening = details["request"].method == b"CONNECT"

        request.extensions = {**request.extensions, "trace": trace}
        try:
            return await super().handle_async_request(request)
        except BaseException as error:  # A deadline arrives here as a cancellation.
            if is_opening:
                error.add_note(NOT_SENT)
            raise
