"""This module checks each HTTP request and WebSocket before Streamlit sees it."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from ocimon.core.i18n import ENGLISH, Language, _, language_of_locale, using_language
from ocimon.server.access import AccessDenied, is_loopback
from ocimon.server.internals import DATA_PATHS, LOGIN_PATH, cookie_claims, tcp_peer
from ocimon.server.sign_in import PROXY_USER, SignIn, base_path

_IP_ADDRESS = re.compile(r"[\d.]+|.*:.*")
_LOCAL_PATH = re.compile(r"/(?![/\\])[!-~]*")
_RETURN_COOKIE = "ocimon_return"
_SIGN_IN_SECONDS = 900
_CONTENT_POLICY = "img-src 'self' data: blob:; frame-ancestors 'self'"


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
        self._drop_untrusted_user_header(scope, peer)
        request = HTTPConnection(scope)
        path = scope["path"].removeprefix(base_path())
        with using_language(_language_of(request)):
            refusal = self._refusal(request, path, peer)
        if refusal:
            reply = refusal if scope["type"] == "http" else WebSocketClose(WS_1008_POLICY_VIOLATION)
            await reply(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.append("Content-Security-Policy", _CONTENT_POLICY)
                if DATA_PATHS.match(path):
                    headers["Cache-Control"] = "private, no-store"
                _keep_deep_link(request, path, headers)
            await send(message)

        await self.app(scope, receive, send_with_headers)

    def _drop_untrusted_user_header(self, scope: Scope, peer: str) -> None:
        if name := self.sign_in.settings.user_header:
            headers = MutableHeaders(scope=scope)
            # Two of them mean that the proxy passed on the visitor's own.
            if not self.sign_in.settings.is_proxy(peer) or len(headers.getlist(name)) > 1:
                del headers[name]

    def _refusal(self, request: HTTPConnection, path: str, peer: str) -> PlainTextResponse | None:
        if self.local_only and not is_loopback(peer):
            return PlainTextResponse(_("Without sign-in, ocimon serves only its own machine."), 403)
        host = _host_name("//" + request.headers.get("host", ""))
        # A load balancer probes by address.
        if not self._is_own_host(host) and not (path.startswith("/healthz") and _IP_ADDRESS.fullmatch(host)):
            text = _("ocimon does not answer to this host name. Set OCIMON_PUBLIC_URL.")
            return PlainTextResponse(text, 400)
        # A page of another site may not open the stream.
        origin = request.headers.get("origin")
        if request.scope["type"] == "websocket" and origin and not self._is_own_host(_host_name(origin)):
            return PlainTextResponse(status_code=403)
        if DATA_PATHS.match(path) and not self._is_signed_in(request):
            return PlainTextResponse(_("Sign in first."), 403)
        return None

    def _is_own_host(self, host: str) -> bool:
        return bool(host) and (is_loopback(host) or host == _host_name(self.sign_in.public_url))

    def _is_signed_in(self, request: HTTPConnection) -> bool:
        header = self.sign_in.settings.user_header
        claims = {PROXY_USER: request.headers.get(header)} if header else cookie_claims(request.cookies)
        try:
            return self.sign_in.user(claims) is not None
        except AccessDenied:
            return False


def _language_of(request: HTTPConnection) -> Language:
    """As on the pages, `?lang=` decides, and then the browser's first language."""
    first = re.split("[,;]", request.headers.get("accept-language", ""))[0]
    return language_of_locale(request.query_params.get("lang")) or language_of_locale(first) or ENGLISH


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
        reply.append("Set-Cookie", cookie.format(quote(page, safe=""), _SIGN_IN_SECONDS))
    elif path == "/oauth2callback":
        page = unquote(request.cookies.get(_RETURN_COOKIE, ""))
        if "location" in reply and _LOCAL_PATH.fullmatch(page):
            reply["Location"] = page
        reply.append("Set-Cookie", cookie.format("", 0))
