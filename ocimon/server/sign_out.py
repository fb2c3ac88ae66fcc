"""This module ends a sign-in on the server. Streamlit only clears the cookie, so copies of it stay valid."""

import hashlib
import json
import logging
from dataclasses import dataclass, field

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ocimon.core.data_folder import data_file, private_file
from ocimon.server.internals import AUTH_COOKIE, LOGOUT_PATH, cookie_claims
from ocimon.server.sign_in import base_path

log = logging.getLogger(__name__)

_FOLDER = "signed-out"


@dataclass
class EndedSignIns:
    """Each ended sign-in is an empty file in the data folder, so a restart or a second server knows of it.

    None is ever deleted, because a clock that is wrong for a while could then bring a sign-in back.
    """

    _unsaved: set[str] = field(default_factory=set)

    def add(self, sign_in_id: str) -> None:
        try:
            private_file(f"{_FOLDER}/{sign_in_id}")
        except OSError as error:
            self._unsaved.add(sign_in_id)
            log.error("A sign-out could not be saved, so it holds only until the next restart: %s", error)

    def __contains__(self, sign_in_id: str) -> bool:
        try:
            return sign_in_id in self._unsaved or data_file(f"{_FOLDER}/{sign_in_id}").exists()
        except OSError:
            # A folder that cannot be read was not written to either.
            return False


@dataclass
class SignOutMiddleware:
    """Whoever holds a sign-in that has ended is an anonymous visitor to everything behind this."""

    app: ASGIApp
    ended: EndedSignIns = field(default_factory=EndedSignIns)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        claims = cookie_claims(HTTPConnection(scope).cookies) if scope["type"] != "lifespan" else None
        if not claims:
            await self.app(scope, receive, send)
            return
        # The claims identify one sign-in, as the ID token has a nonce of its own.
        sign_in_id = hashlib.sha256(json.dumps(claims, sort_keys=True).encode()).hexdigest()
        if sign_in_id in self.ended:
            _drop_cookie(scope)
            await self.app(scope, receive, send)
            return

        async def receive_until_ended() -> Message:
            message = await receive()
            # The tab reconnects by itself, and is then asked to sign in.
            if message["type"] == "websocket.receive" and sign_in_id in self.ended:
                return {"type": "websocket.disconnect", "code": WS_1008_POLICY_VIOLATION}
            return message

        async def send_watching_cookie(message: Message) -> None:
            # Once a second sign-in has replaced its cookie, Sign out could no longer reach the first.
            if message["type"] == "http.response.start" and _replaces_cookie(message):
                self.ended.add(sign_in_id)
            await send(message)

        # Streamlit asks the provider for its sign-out page before it replies, and that may hang.
        if scope["path"] == base_path() + LOGOUT_PATH:
            self.ended.add(sign_in_id)
        await self.app(scope, receive_until_ended, send_watching_cookie)


def _drop_cookie(scope: Scope) -> None:
    headers = MutableHeaders(scope=scope)
    cookies = ";".join(headers.getlist("cookie")).split(";")
    headers["cookie"] = ";".join(one for one in cookies if one.partition("=")[0].strip() != AUTH_COOKIE)


def _replaces_cookie(reply: Message) -> bool:
    cookies = Headers(raw=reply.get("headers", [])).getlist("set-cookie")
    return any(cookie.startswith(f"{AUTH_COOKIE}=") for cookie in cookies)
