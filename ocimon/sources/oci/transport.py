"""The SDK's requests travel by ocimon's own transport.

The SDK's has no deadline for a whole reply, and lets REQUESTS_CA_BUNDLE outrank the bundle that it is given.
"""

import io
from dataclasses import dataclass
from functools import partial
from typing import Any

import httpx2
from oci._vendor import requests

from ocimon.core.network.event_loops import deadline, submit
from ocimon.core.network.faults import TRANSPORT_ERRORS, explain_error, explain_reply
from ocimon.core.network.route import Network, Route
from ocimon.core.threads import SingleFlight


@dataclass(frozen=True)
class Timeouts:
    """One request has two limits, in seconds. The SDK passes them through as its time-out."""

    silence: float
    total: float


class NoAnswer(Exception):
    """The server was down or slow."""

    def __init__(self, timed_out: bool, route: Route) -> None:
        self.timed_out, self.route = timed_out, route


class Transport:
    """This adapter for the SDK's sessions is thread-safe. It raises NetworkError or NoAnswer."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._pools = SingleFlight(remember=True)

    def mount_on(self, session: Any) -> None:
        session.trust_env = False
        for scheme in ("http://", "https://"):
            session.mount(scheme, self)

    def send(self, request: Any, timeout: Timeouts, **_: object) -> Any:
        limits = {"timeout": httpx2.Timeout(timeout.silence).as_dict()}
        outgoing = httpx2.Request(
            request.method, request.url, headers=request.headers, content=request.body, extensions=limits
        )
        origin = f"{outgoing.url.scheme}://{outgoing.url.netloc.decode()}"
        route, pool = self._pools.run(origin, partial(self._open_pool, origin))
        try:
            status, headers, content = submit("ocimon-oci", _exchange(pool, outgoing, timeout.total)).result()
        except TRANSPORT_ERRORS as error:
            timed_out = isinstance(error, TimeoutError | httpx2.TimeoutException)
            raise explain_error(error, route) or NoAnswer(timed_out, route) from error
        if fault := explain_reply(status, content, route):
            raise fault
        response = requests.Response()
        response.status_code, response.request, response.url = status, request, request.url
        response.headers.update(headers)
        response.raw, response._content = io.BytesIO(), content
        return response

    def close(self) -> None:
        """The connections outlive any one session."""

    def _open_pool(self, origin: str) -> tuple[Route, httpx2.AsyncHTTPTransport]:
        route = self._network.route(origin)
        return route, route.transport()


async def _exchange(
    pool: httpx2.AsyncHTTPTransport, request: httpx2.Request, seconds: float
) -> tuple[int, httpx2.Headers, bytes]:
    async with deadline(seconds):
        response = await pool.handle_async_request(request)
        try:
            # Not `aread`, which would keep a large reply until the next garbage collection.
            content = b"".join([chunk async for chunk in response.aiter_bytes()])
        finally:
            await response.aclose()
    return response.status_code, response.headers, content
