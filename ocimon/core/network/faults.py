"""These functions tell a fault of TLS or of a proxy from the server's own, and give its remedy."""

import re
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx2
from socksio import SOCKSError

from ocimon.core.i18n import _, sentences
from ocimon.core.network.route import Misconfigured, NetworkError, Route
from ocimon.core.network.tunnels import NOT_SENT

TRANSPORT_ERRORS = (httpx2.RequestError, SOCKSError, OSError)
"""A request may raise these on its way. TimeoutError and the TLS errors are kinds of OSError."""

_BLOCKING = (
    HTTPStatus.FORBIDDEN,
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS,
    HTTPStatus.NETWORK_AUTHENTICATION_REQUIRED,
)


def explain_error(error: BaseException, route: Route) -> NetworkError | None:
    """The result is None where the server is merely down or slow.

    The error's text decides, because the sign-in libraries keep nothing else of an error that they wrap.
    """
    text = _error_text(error)
    return _tls_fault(text, route) or _proxy_fault(text, route) or _hang_up(text, route)


def explain_reply(status: int, content: bytes, route: Route) -> NetworkError | None:
    """The result is None unless the reply is plainly not an API's own."""
    host, start = route.host, content[:100].lstrip()[:1]
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return _refusal(status, route)
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        return Misconfigured(
            _(
                "The request to {host} was redirected (HTTP {status}), as to a proxy's sign-in page.",
                host=host,
                status=status,
            ),
            _("Sign in to the network, or check the server's address and whether it begins with https://."),
        )
    if start in (b"{", b"["):
        return None
    if status == HTTPStatus.BAD_REQUEST and route.url.startswith("http:") and b"HTTPS" in content:
        return Misconfigured(
            _("The server at {host} expects TLS.", host=host), _("Begin its address with https://.")
        )
    if status in _BLOCKING or (status >= HTTPStatus.INTERNAL_SERVER_ERROR and start == b"<"):
        return _refusal(status, route)
    return None


def remedy_for_silence(route: Route, usual: str) -> str:
    """Where the proxy's silence cannot be told from the server's, the proxy is named first."""
    if route.proxy is None or not route.is_forwarded:
        return usual
    proxy, origin = route.proxy_host, route.proxy.origin
    suspect = _(
        "The proxy at {proxy} may be holding the request: check {origin}.", proxy=proxy, origin=origin
    )
    return sentences(suspect, _bypass(route), usual)


def forbidden(route: Route, otherwise: str) -> NetworkError:
    """This explains a 403 in JSON, which a proxy may write as well as a server."""
    host, proxy = route.host, route.proxy_host
    if route.proxy is None:
        return Misconfigured(
            _(
                "The request was refused (HTTP 403), by {host} or by a proxy or web filter before it.",
                host=host,
            ),
            sentences(_("Ask the network's owner whether {host} is let through.", host=host), otherwise),
        )
    cause = _(
        "The request was refused (HTTP 403), by the proxy at {proxy} or by {host}.", proxy=proxy, host=host
    )
    return Misconfigured(cause, sentences(_ask_proxy_owner(host, route.proxy.origin), otherwise))


def _tls_fault(text: str, route: Route) -> NetworkError | None:
    host, bundle = route.host, route.network.bundle
    if re.search(r"(hostname|address) mismatch|doesn't match|name does not match", text):
        return Misconfigured(
            _("The TLS certificate shown for {host} bears another host's name.", host=host),
            _("Use the name on the certificate in the address. If a proxy inspects TLS, tell its owner."),
        )
    if re.search(r"certificate (has expired|is expired|is not yet valid)", text):
        return Misconfigured(
            _("The TLS certificate shown for {host} has expired or is not valid yet.", host=host),
            _("Check this machine's clock. If it is right, the certificate's owner must renew it."),
        )
    if re.search(r"certificate.verify.failed|certverificationerror", text):
        origin = bundle.origin if bundle else route.network.bundle_variable
        return Misconfigured(
            _(
                "The TLS certificate shown for {host} is not trusted, as when a proxy inspects TLS.",
                host=host,
            ),
            _(
                "Point {origin} at a PEM file that holds the certificate of the authority that issued it.",
                origin=origin,
            ),
        )
    if re.search(r"wrong.version.number|record.layer.failure|packet.length.too.long", text):
        if (proxy := route.proxy_url) and proxy.scheme == "https":
            return _wrong_kind(route)
        return Misconfigured(
            _("The server at {host} does not speak TLS.", host=host),
            _("Begin its address with http://, or correct its port."),
        )
    # Without a reason in brackets, the connection was only cut, and the next may hold.
    if reason := re.search(r"\[ssl: (?!unexpected_eof)(\w+)\]", text):
        return NetworkError(
            _("TLS with {host} failed ({reason}).", host=host, reason=reason[1]),
            _(
                "Ask the owner of the server, or of a proxy that inspects TLS, which versions and client "
                "certificates it needs."
            ),
        )
    return None


def _proxy_fault(text: str, route: Route) -> NetworkError | None:
    if route.proxy is None:
        return None
    host, proxy, origin = route.host, route.proxy_host, route.proxy.origin
    if status := re.search(r"(?:proxyerror:|tunnel connection failed:) (\d{3})\b", text):
        return _refusal(int(status[1]), route)
    if re.search(r"username/password|no acceptable methods", text):
        return _refusal(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, route)
    if re.search(r"malformed reply|illegal (status|request) line", text):
        return _wrong_kind(route)
    if "proxy server could not connect" in text:
        return _refusal(HTTPStatus.BAD_GATEWAY, route)
    if re.search(r"connection attempts failed|gaierror|unable to connect to proxy", text):
        return NetworkError(
            _("The proxy at {proxy} could not be reached.", proxy=proxy),
            sentences(_("Check {origin}, and that the proxy is running.", origin=origin), _bypass(route)),
        )
    if NOT_SENT in text and re.search(r"timeout(error)?:", text):
        return NetworkError(
            _("The proxy at {proxy} opened no connection to {host} in time.", proxy=proxy, host=host),
            sentences(
                _("Check {origin} and its scheme, and that the proxy can reach that host.", origin=origin),
                _bypass(route),
            ),
        )
    if re.search(r"connecttimeout|connecterror|\breaderror|disconnected", text):
        return NetworkError(
            _("No connection to {host} could be kept through the proxy at {proxy}.", host=host, proxy=proxy),
            sentences(
                _("It may be down, or another kind of proxy: check {origin} and its scheme.", origin=origin),
                _bypass(route),
            ),
        )
    return None


def _hang_up(text: str, route: Route) -> NetworkError | None:
    host = route.host
    if re.search(r"unexpected_eof|ssleoferror|brokenresourceerror", text) and "connecterror" in text:
        return NetworkError(
            _("The TLS handshake with {host} was cut off.", host=host),
            _(
                "If it lasts, ask whether a firewall blocks that host. For a server without TLS, "
                "begin its address with http://."
            ),
        )
    if route.url.startswith("http:") and re.search(r"\breaderror|remoteprotocolerror", text):
        return NetworkError(
            _("The server at {host} could not be reached: it hung up before a whole reply.", host=host),
            _("If it expects TLS, begin its address with https://. Otherwise, look at its log."),
        )
    return None


def _refusal(status: int, route: Route) -> NetworkError:
    host = route.host
    is_temporary = status >= HTTPStatus.INTERNAL_SERVER_ERROR and status not in _BLOCKING
    if route.proxy is None:
        if is_temporary:
            return NetworkError(
                _(
                    "A proxy or gateway could not pass the request on to {host} (HTTP {status}).",
                    host=host,
                    status=status,
                ),
                _("If it lasts, ask the network's owner whether that host is blocked or down."),
            )
        return Misconfigured(
            _(
                "A proxy or web filter blocked the request to {host} (HTTP {status}).",
                host=host,
                status=status,
            ),
            _(
                "Ask the network's owner to let {host} through, or name the proxy to use in HTTPS_PROXY.",
                host=host,
            ),
        )
    proxy, origin = route.proxy_host, route.proxy.origin
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return Misconfigured(
            _("The proxy at {proxy} asks for a valid user name and password.", proxy=proxy),
            sentences(
                _("Write them in {origin}, as user:password@ before the host.", origin=origin), _bypass(route)
            ),
        )
    remedy = _ask_proxy_owner(host, origin)
    if is_temporary:
        return NetworkError(
            _("The proxy at {proxy} could not pass the request on to {host}.", proxy=proxy, host=host), remedy
        )
    return Misconfigured(
        _(
            "The proxy at {proxy} blocked the request to {host} (HTTP {status}).",
            proxy=proxy,
            host=host,
            status=status,
        ),
        remedy,
    )


def _wrong_kind(route: Route) -> NetworkError:
    assert route.proxy is not None
    return Misconfigured(
        _("What answers at {proxy} is another kind of proxy, or none.", proxy=route.proxy_host),
        _(
            "Check the scheme and port in {origin}. Most proxies take http://, even for HTTPS.",
            origin=route.proxy.origin,
        ),
    )


def _ask_proxy_owner(host: str, origin: str) -> str:
    return _(
        "Ask the proxy's owner to let {host} through, or check {origin} and NO_PROXY.",
        host=host,
        origin=origin,
    )


def _bypass(route: Route) -> str:
    if route.proxy is route.network.proxy:  # NO_PROXY does not bind the rc file's proxy.
        return _("To go without a proxy, remove that line.")
    return _("To reach {host} directly, add it to NO_PROXY.", host=urlsplit(route.url).hostname)


def _error_text(error: BaseException) -> str:
    """The result holds the kind, text and notes of an error and of each one behind it, in lower case."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return "\n".join(
        f"{type(link).__name__}: {link} {getattr(link, '__notes__', '')}" for link in chain
    ).lower()
