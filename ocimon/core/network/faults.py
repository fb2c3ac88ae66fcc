"""These functions tell a fault of TLS or of a proxy from the server's own, and give its remedy."""

import re
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx2
from socksio import SOCKSError

from ocimon.core.network.route import Misconfigured, NetworkError, Route
from ocimon.core.network.tunnels import NOT_SENT

TRANSPORT_ERRORS = (httpx2.RequestError, SOCKSError, OSError)
"""What a request may raise on its way. TimeoutError and the TLS errors are kinds of OSError."""

_BLOCKING = (
    HTTPStatus.FORBIDDEN,
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS,
    HTTPStatus.NETWORK_AUTHENTICATION_REQUIRED,
)


def explain_error(error: BaseException, route: Route) -> NetworkError | None:
    """The result is None where the server is merely down or slow.

    The error's words decide, because the sign-in libraries keep nothing else of an error that they wrap.
    """
    words = _words(error)
    return _tls_fault(words, route) or _proxy_fault(words, route) or _hang_up(words, route)


def explain_reply(status: int, content: bytes, route: Route) -> NetworkError | None:
    """The result is None unless the reply is plainly not an API's own."""
    host, start = _host(route), content[:100].lstrip()[:1]
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return _refusal(status, route)
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return Misconfigured(
            f"The request to {host} was redirected (HTTP {status}), as to a proxy's sign-in page.",
            "Sign in to the network, or check the server's address and whether it begins with https://.",
        )
    if start in (b"{", b"["):
        return None
    if status == HTTPStatus.BAD_REQUEST and route.url.startswith("http:") and b"HTTPS" in content:
        return Misconfigured(f"The server at {host} expects TLS.", "Begin its address with https://.")
    if status in _BLOCKING or (status >= HTTPStatus.INTERNAL_SERVER_ERROR and start == b"<"):
        return _refusal(status, route)
    return None


def remedy_for_silence(route: Route, usual: str) -> str:
    """Where the proxy's silence cannot be told from the server's, the proxy is named first."""
    if route.proxy is None or not route.is_forwarded:
        return usual
    suspect = f"The proxy at {_proxy_host(route)} may be holding the request: check {route.proxy.origin}."
    return f"{suspect} {_bypass(route)} {usual}"


def forbidden(route: Route, otherwise: str) -> NetworkError:
    """This explains a 403 in JSON, which a proxy may write as well as a server."""
    host = _host(route)
    if route.proxy is None:
        return Misconfigured(
            f"The request was refused (HTTP 403), by {host} or by a proxy or web filter before it.",
            f"Ask the network's owner whether {host} is let through. {otherwise}",
        )
    return Misconfigured(
        f"The request was refused (HTTP 403), by the proxy at {_proxy_host(route)} or by {host}.",
        f"Ask the proxy's owner to let {host} through, or check {route.proxy.origin} and NO_PROXY. "
        f"{otherwise}",
    )


def _tls_fault(words: str, route: Route) -> NetworkError | None:
    host, bundle = _host(route), route.network.bundle
    if re.search(r"(hostname|address) mismatch|doesn't match|name does not match", words):
        return Misconfigured(
            f"The TLS certificate shown for {host} bears another host's name.",
            "Use the name on the certificate in the address. If a proxy inspects TLS, tell its owner.",
        )
    if re.search(r"certificate (has expired|is expired|is not yet valid)", words):
        return Misconfigured(
            f"The TLS certificate shown for {host} has expired or is not valid yet.",
            "Check this machine's clock. If it is right, the certificate's owner must renew it.",
        )
    if re.search(r"certificate.verify.failed|certverificationerror", words):
        origin = bundle.origin if bundle else route.network.bundle_variable
        return Misconfigured(
            f"The TLS certificate shown for {host} is not trusted, as when a proxy inspects TLS.",
            f"Point {origin} at a PEM file that holds the certificate of the authority that issued it.",
        )
    if re.search(r"wrong.version.number|record.layer.failure|packet.length.too.long", words):
        if (proxy := route.proxy_url) and proxy.scheme == "https":
            return _wrong_kind(route)
        return Misconfigured(
            f"The server at {host} does not speak TLS.",
            "Begin its address with http://, or correct its port.",
        )
    # Without a reason in brackets, the connection was only cut, and the next may hold.
    if reason := re.search(r"\[ssl: (?!unexpected_eof)(\w+)\]", words):
        return NetworkError(
            f"TLS with {host} failed ({reason[1]}).",
            "Ask the owner of the server, or of a proxy that inspects TLS, which versions and client "
            "certificates it needs.",
        )
    return None


def _proxy_fault(words: str, route: Route) -> NetworkError | None:
    if route.proxy is None:
        return None
    proxy, origin = _proxy_host(route), route.proxy.origin
    if status := re.search(r"(?:proxyerror:|tunnel connection failed:) (\d{3})\b", words):
        return _refusal(int(status[1]), route)
    if re.search(r"username/password|no acceptable methods", words):
        return _refusal(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, route)
    if re.search(r"malformed reply|illegal (status|request) line", words):
        return _wrong_kind(route)
    if "proxy server could not connect" in words:
        return _refusal(HTTPStatus.BAD_GATEWAY, route)
    if re.search(r"connection attempts failed|gaierror|unable to connect to proxy", words):
        return NetworkError(
            f"The proxy at {proxy} could not be reached.",
            f"Check {origin}, and that the proxy is running. {_bypass(route)}",
        )
    if NOT_SENT in words and re.search(r"timeout(error)?:", words):
        return NetworkError(
            f"The proxy at {proxy} opened no connection to {_host(route)} in time.",
            f"Check {origin} and its scheme, and that the proxy can reach that host. {_bypass(route)}",
        )
    if re.search(r"connecttimeout|connecterror|\breaderror|disconnected", words):
        return NetworkError(
            f"No connection to {_host(route)} could be kept through the proxy at {proxy}.",
            f"It may be down, or another kind of proxy: check {origin} and its scheme. {_bypass(route)}",
        )
    return None


def _hang_up(words: str, route: Route) -> NetworkError | None:
    host = _host(route)
    if re.search(r"unexpected_eof|ssleoferror|brokenresourceerror", words) and "connecterror" in words:
        return NetworkError(
            f"The TLS handshake with {host} was cut off.",
            "If it lasts, ask whether a firewall blocks that host. For a server without TLS, "
            "begin its address with http://.",
        )
    if route.url.startswith("http:") and re.search(r"\breaderror|remoteprotocolerror", words):
        return NetworkError(
            f"The server at {host} could not be reached: it hung up before a whole reply.",
            "If it expects TLS, begin its address with https://. Otherwise, look at its log.",
        )
    return None


def _refusal(status: int, route: Route) -> NetworkError:
    host = _host(route)
    is_passing = status >= HTTPStatus.INTERNAL_SERVER_ERROR and status not in _BLOCKING
    if route.proxy is None:
        if is_passing:
            return NetworkError(
                f"A proxy or gateway could not pass the request on to {host} (HTTP {status}).",
                "If it lasts, ask the network's owner whether that host is blocked or down.",
            )
        return Misconfigured(
            f"A proxy or web filter blocked the request to {host} (HTTP {status}).",
            f"Ask the network's owner to let {host} through, or name the proxy to use in HTTPS_PROXY.",
        )
    proxy, origin = _proxy_host(route), route.proxy.origin
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Misconfigured(
            f"The proxy at {proxy} asks for a valid user name and password.",
            f"Write them in {origin}, as user:password@ before the host. {_bypass(route)}",
        )
    remedy = f"Ask the proxy's owner to let {host} through, or check {origin} and NO_PROXY."
    if is_passing:
        return NetworkError(f"The proxy at {proxy} could not pass the request on to {host}.", remedy)
    return Misconfigured(f"The proxy at {proxy} blocked the request to {host} (HTTP {status}).", remedy)


def _wrong_kind(route: Route) -> NetworkError:
    assert route.proxy is not None
    return Misconfigured(
        f"What answers at {_proxy_host(route)} is another kind of proxy, or none.",
        f"Check the scheme and port in {route.proxy.origin}. Most proxies take http://, even for HTTPS.",
    )


def _bypass(route: Route) -> str:
    if route.proxy is route.network.proxy:  # NO_PROXY does not bind the rc file's proxy.
        return "To go without a proxy, remove that line."
    return f"To reach {urlsplit(route.url).hostname} directly, add it to NO_PROXY."


def _host(route: Route) -> str:
    return urlsplit(route.url).netloc.rpartition("@")[2]


def _proxy_host(route: Route) -> str:
    return url.netloc.decode() if (url := route.proxy_url) else ""


def _words(error: BaseException) -> str:
    """The result holds the kind, text and notes of an error and of each one behind it, in lower case."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return "\n".join(
        f"{type(link).__name__}: {link} {getattr(link, '__notes__', '')}" for link in chain
    ).lower()
