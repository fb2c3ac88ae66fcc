"""This module settles how users sign in, and at which address they reach the server."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import streamlit as st

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.server.access import LOCAL_USER, AccessDenied, AccessSettings
from ocimon.server.internals import auth_secrets

PROXY_USER = "proxy_user"
"""Streamlit puts the proxy's header under this key of `st.user`."""

_ANY_ENTRA_TENANT = ("/common/", "/organizations/", "/consumers/")


@dataclass(frozen=True)
class SignIn:
    settings: AccessSettings
    auth: Mapping[str, Any]
    """These are Streamlit's `[auth]` secrets, which are empty without OpenID Connect."""

    @property
    def required(self) -> bool:
        return bool(self.auth or self.settings.user_header)

    @property
    def providers(self) -> dict[str, Mapping[str, Any]]:
        sections = {"default": self.auth, **self.auth}
        return {name: s for name, s in sections.items() if isinstance(s, Mapping) and "client_id" in s}

    @property
    def public_url(self) -> str:
        """This is the configured address of the server, and is empty if none is set."""
        url = self.settings.public_url or self.auth.get("redirect_uri", "")
        return str(url).removesuffix("/oauth2callback").rstrip("/")

    def user(self, claims: Mapping[str, object]) -> str | None:
        """This returns None before sign-in, and raises AccessDenied for a visitor who is not let in."""
        if self.auth:
            return self.settings.admit_claims(claims) if claims.get("is_logged_in") else None
        if not self.settings.user_header:
            return LOCAL_USER
        if not claims.get(PROXY_USER):
            raise AccessDenied(
                _("You are not signed in."),
                _("Come through the sign-in proxy. If you did, check OCIMON_USER_HEADER and OCIMON_PROXIES."),
            )
        return self.settings.admit(str(claims[PROXY_USER]))


@cache
def sign_in() -> SignIn:
    """The method is read once, at start-up. ocimon's own settings outrank secrets.toml."""
    from_file = auth_secrets()
    settings = AccessSettings.load()
    if settings.user_header:
        return SignIn(settings, {})
    method = SignIn(settings, settings.oidc_section(local_url()) or from_file)
    if method.auth and not (method.providers and method.auth.keys() >= {"redirect_uri", "cookie_secret"}):
        raise OcimonError(
            _("The [auth] section of secrets.toml is incomplete."),
            _("It needs redirect_uri, cookie_secret, client_id, client_secret and server_metadata_url."),
        )
    for provider in method.providers.values():
        url = urlsplit(provider.get("server_metadata_url", "").lower())
        if "microsoftonline" in url.netloc and url.path.startswith(_ANY_ENTRA_TENANT):
            raise OcimonError(
                _(
                    "That Entra ID address signs in every tenant, and any tenant can claim any "
                    "e-mail address."
                ),
                _("Use https://login.microsoftonline.com/<your tenant ID>/v2.0."),
            )
    return method


def public_url() -> str:
    """A link for a colleague starts with this URL, which has no slash at its end."""
    if sign_in().settings.public_url:
        return sign_in().public_url
    here = urlsplit(st.context.url or "")
    return f"{here.scheme}://{here.netloc}{base_path()}"


def local_url() -> str:
    return f"http://localhost:{st.get_option('server.port')}{base_path()}"


def base_path() -> str:
    return f"/{st.get_option('server.baseUrlPath').strip('/')}".rstrip("/")
