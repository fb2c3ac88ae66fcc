"""Checks on each HTTP request and WebSocket, before Streamlit sees it."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ocimon.server.access import AccessDenied, is_loopback
from ocimon.server.internals import DATA_PATHS, LOGIN_PATH, cookie_claims, tcp_peer
from ocimon.server.sign_in import PROXY_USER, SignIn, base_path

_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_RETURN_COOKIE = "ocimon_return"


@dataclass
class AuthMiddleware:
    app: ASGIApp
    sign_in: SignIn
    local_only: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
            return
        peer = tcp_peer(receive)
        self._drop_unproven_user(scope, peer)
        request = HTTPConnection(scope)
        path = scope["path"].removeprefix(base_path())
        if refusal := self._refusal(request, path, peer):
            reply = refusal if scope["type"] == "http" else WebSocketClose(1008)
            await reply(scope, receive, send)
            return

        async def send_amended(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append(
                    "Content-Security-Policy", "img-src 'self' data: blob:; frame-ancestors 'self'"
                )
                if DATA_PATHS.match(path):
                    headers["Cache-Control"] = "private, no-store"
                _keep_deep_link(request, path, headers)
            await send(message)

        await self.app(scope, receive, send_amended)

    def _drop_unproven_user(self, scope: Scope, peer: str) -> None:
        if name := self.sign_in.settings.user_header:
            headers = MutableHeaders(scope=scope)
            # Two of them mean that the proxy passed on the visitor's own.
            if not self.sign_in.settings.is_proxy(peer) or len(headers.getlist(name)) > 1:
                del headers[name]

    def _refusal(self, request: HTTPConnection, path: str, peer: str) -> PlainTextResponse | None:
        if self.local_only and not is_loopback(peer):
            return PlainTextResponse("Without sign-in, ocimon serves only its own machine.", 403)
        host = _host_name("//" + request.headers.get("host", ""))
        # A load balancer probes by address.
        if not self._ours(host) and not (path.startswith("/healthz") and _ADDRESS.fullmatch(host)):
            return PlainTextResponse("ocimon does not answer to this host name. Set OCIMON_PUBLIC_URL.", 400)
        origin = request.headers.get("origin")
        if request.scope["type"] == "websocket" and origin and not self._ours(_host_name(origin)):
            return PlainTextResponse("Another site may not open ocimon's stream.", 403)
        if DATA_PATHS.match(path) and not self._let_in(request):
            return PlainTextResponse("Sign in first.", 403)
        return None

    def _ours(self, host: str) -> bool:
        return bool(host) and (is_loopback(host) or host == _host_name(self.sign_in.public_url))

    def _let_in(self, request: HTTPConnection) -> bool:
        header = self.sign_in.settings.user_header
        claims = {PROXY_USER: request.headers.get(header)} if header else cookie_claims(request.cookies)
        try:
            return self.sign_in.user(claims) is not None
        except AccessDenied:
            return False


def _host_name(url: str) -> str:
    try:
        return (urlsplit(url).hostname or "").rstrip(".")
    except ValueError:
        return ""


def _keep_deep_link(request: HTTPConnection, path: str, reply: MutableHeaders) -> None:
    """Streamlit ends a sign-in on the home page, which would lose the link that a colleague sent."""
    cookie = f"{_RETURN_COOKIE}={{}}; Max-Age={{}}; Path=/; HttpOnly; SameSite=Lax"
    if path == LOGIN_PATH:
        page = re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", ""))
        reply.append("Set-Cookie", cookie.format(quote(page, safe=""), 900))
    elif path == "/oauth2callback":
        page = unquote(request.cookies.get(_RETURN_COOKIE, ""))
        if "location" in reply and _LOCAL_PATH.fullmatch(page):
            reply["Location"] = page
        reply.append("Set-Cookie", cookie.format("", 0))
