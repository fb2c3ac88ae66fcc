"""A route is the way to one server: through which proxy, and trusting which certificate authorities."""

import os
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address, ip_network
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi
import httpx2

from ocimon.core.env_file import is_from_env_file
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.network.tunnels import WatchedTransport

_HIGHEST_PORT = 65535
_PROXY_SCHEMES = {"http": "http", "https": "https"} | dict.fromkeys(("socks", "socks5", "socks5h"), "socks5")
_LIMITS = httpx2.Limits(max_connections=100, keepalive_expiry=70)
"""An idle connection lasts until the next minute's refresh."""


class NetworkError(OcimonError):
    """TLS, a certificate or a proxy is at fault, and not the server or the credentials."""


class Misconfigured(NetworkError):
    """Trying again will not help until somebody changes something."""


@dataclass(frozen=True)
class SettingValue:
    """A setting's value comes with the name of the place where the user can change it."""

    value: str
    origin: str
    is_from_file: bool = False


def from_variable(name: str, value: str) -> SettingValue:
    if is_from_env_file(name, value):
        return SettingValue(value, _("{name} in .env", name=name), is_from_file=True)
    return SettingValue(value, name)


def from_environment(*variables: str) -> SettingValue | None:
    """The first of these variables that is set gives the value."""
    values = ((name, os.getenv(name, "").strip()) for name in variables)
    return next((from_variable(name, value) for name, value in values if value), None)


def bundle_path(bundle: SettingValue) -> Path:
    """A bundle is a file or a folder of certificates. One that cannot be read raises Misconfigured."""
    path = Path(bundle.value).expanduser()
    try:
        if not path.is_dir():
            path.open("rb").close()
    except OSError as error:
        raise Misconfigured(
            _("Cannot read the CA bundle {path}: {reason}.", path=path, reason=error.strerror),
            _("Correct {origin}.", origin=bundle.origin),
        ) from None
    return path


@dataclass(frozen=True)
class Network:
    """One client's own settings add to the proxy variables, which all clients share."""

    bundle_variable: str
    """Users are told to name a bundle here, when none is named."""
    bundle: SettingValue | None = None
    """This bundle replaces the usual authorities."""
    extra_bundle: SettingValue | None = None
    proxy: SettingValue | None = None
    """This proxy yields to the variable for the URL's scheme, and to no other, as in the `oci` command."""
    carries_questions: bool = False

    def route(self, url: str) -> "Route":
        direct, target, proxies = Route(url, self, None), urlsplit(url), getproxies()
        if _is_exempt(target.hostname or "", direct.host, proxies.get("no", "")):
            proxies = {}
        route = Route(url, self, _proxy(proxies, target.scheme) or self.proxy or _proxy(proxies, "all"))
        return direct if self._stays_local(route) else route

    def _stays_local(self, route: "Route") -> bool:
        """A proxy elsewhere cannot reach this machine's loopback, and would only learn what was sent.

        A proxy on this machine may pass requests on, so one that a file names never sees a local
        model's questions. One that the environment names is obeyed, as by other programs.
        """
        target = urlsplit(route.url)
        if route.proxy is None or not _is_this_machine(target.hostname or ""):
            return False
        if self.carries_questions and target.scheme == "http" and route.proxy.is_from_file:
            return True
        return (proxy := route.proxy_url) is not None and not _is_this_machine(proxy.host)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        if self.bundle:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            _trust(context, self.bundle)
        else:
            context = httpx2.create_ssl_context(trust_env=False)
            context.load_verify_locations(certifi.where())  # A slim image may have no authorities.
        if self.extra_bundle:
            _trust(context, self.extra_bundle)
        return context


@dataclass(frozen=True)
class Route:
    url: str
    network: Network
    proxy: SettingValue | None

    @property
    def host(self) -> str:
        """The host includes the port, but never a user name or a password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def proxy_host(self) -> str:
        return url.netloc.decode() if (url := self.proxy_url) else ""

    @property
    def proxy_url(self) -> httpx2.URL | None:
        if self.proxy is None:
            return None
        text = self.proxy.value.strip()
        with suppress(httpx2.InvalidURL, UnicodeError):
            url = httpx2.URL(text if "://" in text else f"http://{text}")
            is_address = url.host.encode("idna") and (url.port or 0) <= _HIGHEST_PORT and url.raw_path == b"/"
            if is_address and url.scheme in _PROXY_SCHEMES:
                return url.copy_with(scheme=_PROXY_SCHEMES[url.scheme])
        # The address is left out, as it may hold a password.
        raise Misconfigured(
            _("The proxy's address cannot be used."),
            _(
                "Write {origin} as http://host:port or socks5://host:port, and percent-encode any password "
                "in it.",
                origin=self.proxy.origin,
            ),
        )

    @property
    def is_forwarded(self) -> bool:
        """An HTTP proxy opens no tunnel for plain HTTP, so its replies and delays look like the server's."""
        proxy = self.proxy_url
        return proxy is not None and proxy.scheme != "socks5" and urlsplit(self.url).scheme == "http"

    def transport(self) -> httpx2.AsyncHTTPTransport:
        proxy = None
        if url := self.proxy_url:
            proxy = httpx2.Proxy(url, ssl_context=self.network.tls if url.scheme == "https" else None)
        # Plain HTTP does not load the authorities, so a bad bundle cannot stop it.
        is_secure = urlsplit(self.url).scheme == "https"
        tls = self.network.tls if is_secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return WatchedTransport(tls, proxy=proxy, limits=_LIMITS)


def _trust(context: ssl.SSLContext, bundle: SettingValue) -> None:
    path = bundle_path(bundle)
    try:
        context.load_verify_locations(*((None, path) if path.is_dir() else (path, None)))
    except ssl.SSLError:
        raise Misconfigured(
            _("The CA bundle {path} holds no certificate that can be read.", path=path),
            _("Point {origin} at a file of certificates in PEM form.", origin=bundle.origin),
        ) from None


def _proxy(proxies: Mapping[str, str], scheme: str) -> SettingValue | None:
    return from_variable(f"{scheme.upper()}_PROXY", proxies[scheme]) if scheme in proxies else None


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return f".{host}".removesuffix(".").endswith(".localhost")


def _is_exempt(host: str, host_and_port: str, no_proxy: str) -> bool:
    """The standard library knows domains and ports in NO_PROXY, but not wildcards or networks."""
    for entry in no_proxy.lower().replace(",", " ").split():
        if entry.startswith("*") and host.endswith(entry[1:]):
            return True
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
    return bool(proxy_bypass(host_and_port))
