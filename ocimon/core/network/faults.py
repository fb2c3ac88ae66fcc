"""These functions tell a fault of TLS or of a proxy from the server's own, and give its remedy."""

import re
from http import HTTPStatus
from urllib.parse import urlsplit

import httpx2
from socksio import SOCKSError

from ocimon.core.i18n import N_, _, sentences
from ocimon.core.network.route import Misconfigured, NetworkError, Route
from ocimon.core.network.tunnels import NOT_SENT

TRANSPORT_ERRORS = (httpx2.RequestError, SOCKSError, OSError)
"""A request may raise these on its way. TimeoutError and the TLS errors are kinds of OSError."""

_BLOCKING = (
    HTTPStatus.FORBIDDEN,
    HTTPStatus.UNAVAILABLE_FOR_LEGAL_REASONS,
    HTTPStatus.NETWORK_AUTHENTICATION_REQUIRED,
)
_ASK_PROXY_OWNER = N_("Ask the proxy's owner to let {host} through, or check {origin} and NO_PROXY.")


def explain_error(error: BaseException, route: Route) -> NetworkError | None:
    """The result is None where the server is merely down or slow.

    The error's text decides, because the sign-in libraries keep nothing else of an error that they wrap.
    """
    text = _error_text(error)
    return _tls_fault(text, route) or (route.proxy and _proxy_fault(text, route)) or _hang_up(text, route)


def explain_reply(status: int, content: bytes, route: Route) -> NetworkError | None:
    """The result is None unless the reply is plainly not an API's own."""
    start = content[:100].lstrip()[:1]
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return _refusal(status, route)
    if HTTPStatus.MULTIPLE_CHOICES <= status < HTTPStatus.BAD_REQUEST:
        cause = N_("The request to {host} was redirected (HTTP {status}), as to a proxy's sign-in page.")
        remedy = N_(
            "Sign in to the network, or check the server's address and whether it begins with https://."
        )
        return Misconfigured(*_filled(route, cause, remedy, status=status))
    if start in (b"{", b"["):
        return None
    if status == HTTPStatus.BAD_REQUEST and route.url.startswith("http:") and b"HTTPS" in content:
        cause, remedy = N_("The server at {host} expects TLS."), N_("Begin its address with https://.")
        return Misconfigured(*_filled(route, cause, remedy))
    if status in _BLOCKING or (status >= HTTPStatus.INTERNAL_SERVER_ERROR and start == b"<"):
        return _refusal(status, route)
    return None


def remedy_for_silence(route: Route, usual: str) -> str:
    """Where the proxy's silence cannot be told from the server's, the proxy is named first."""
    suspect = N_("The proxy at {proxy} may be holding the request: check {origin}.")
    return sentences(*_filled(route, suspect), _bypass(route), usual) if route.is_forwarded else usual


def forbidden(route: Route, otherwise: str) -> NetworkError:
    """This explains a 403 in JSON, which a proxy may write as well as a server."""
    cause = N_("The request was refused (HTTP 403), by the proxy at {proxy} or by {host}.")
    remedy = _ASK_PROXY_OWNER
    if route.proxy is None:
        cause = N_("The request was refused (HTTP 403), by {host} or by a proxy or web filter before it.")
        remedy = N_("Ask the network's owner whether {host} is let through.")
    cause, remedy = _filled(route, cause, remedy)
    return Misconfigured(cause, sentences(remedy, otherwise))


def _tls_fault(text: str, route: Route) -> NetworkError | None:
    if re.search(r"(hostname|address) mismatch|doesn't match|name does not match", text):
        cause = N_("The TLS certificate shown for {host} bears another host's name.")
        remedy = N_(
            "Use the name on the certificate in the address. If a proxy inspects TLS, tell its owner."
        )
    elif re.search(r"certificate (has expired|is expired|is not yet valid)", text):
        cause = N_("The TLS certificate shown for {host} has expired or is not valid yet.")
        remedy = N_("Check this machine's clock. If it is right, the certificate's owner must renew it.")
    elif re.search(r"certificate.verify.failed|certverificationerror", text):
        cause = N_("The TLS certificate shown for {host} is not trusted, as when a proxy inspects TLS.")
        remedy = N_(
            "Point {bundle} at a PEM file that holds the certificate of the authority that issued it."
        )
    elif re.search(r"wrong.version.number|record.layer.failure|packet.length.too.long", text):
        if (proxy := route.proxy_url) and proxy.scheme == "https":
            return _wrong_kind(route)
        cause = N_("The server at {host} does not speak TLS.")
        remedy = N_("Begin its address with http://, or correct its port.")
    # Without a reason in brackets, the connection was only cut, and the next may hold.
    elif reason := re.search(r"\[ssl: (?!unexpected_eof)(\w+)\]", text):
        remedy = N_(
            "Ask the owner of the server, or of a proxy that inspects TLS, which versions and client "
            "certificates it needs."
        )
        return NetworkError(
            *_filled(route, N_("TLS with {host} failed ({reason})."), remedy, reason=reason[1])
        )
    else:
        return None
    return Misconfigured(*_filled(route, cause, remedy))


def _proxy_fault(text: str, route: Route) -> NetworkError | None:
    if status := re.search(r"(?:proxyerror:|tunnel connection failed:) (\d{3})\b", text):
        return _refusal(int(status[1]), route)
    if re.search(r"username/password|no acceptable methods", text):
        return _refusal(HTTPStatus.PROXY_AUTHENTICATION_REQUIRED, route)
    if re.search(r"malformed reply|illegal (status|request) line", text):
        return _wrong_kind(route)
    if "proxy server could not connect" in text:
        return _refusal(HTTPStatus.BAD_GATEWAY, route)
    if re.search(r"connection attempts failed|gaierror|unable to connect to proxy", text):
        cause = N_("The proxy at {proxy} could not be reached.")
        remedy = N_("Check {origin}, and that the proxy is running.")
    elif NOT_SENT in text and re.search(r"timeout(error)?:", text):
        cause = N_("The proxy at {proxy} opened no connection to {host} in time.")
        remedy = N_("Check {origin} and its scheme, and that the proxy can reach that host.")
    elif re.search(r"connecttimeout|connecterror|\breaderror|disconnected", text):
        cause = N_("No connection to {host} could be kept through the proxy at {proxy}.")
        remedy = N_("It may be down, or another kind of proxy: check {origin} and its scheme.")
    else:
        return None
    cause, remedy = _filled(route, cause, remedy)
    return NetworkError(cause, sentences(remedy, _bypass(route)))


def _hang_up(text: str, route: Route) -> NetworkError | None:
    if re.search(r"unexpected_eof|ssleoferror|brokenresourceerror", text) and "connecterror" in text:
        cause = N_("The TLS handshake with {host} was cut off.")
        remedy = N_(
            "If it lasts, ask whether a firewall blocks that host. For a server without TLS, "
            "begin its address with http://."
        )
    elif route.url.startswith("http:") and re.search(r"\breaderror|remoteprotocolerror", text):
        cause = N_("The server at {host} could not be reached: it hung up before a whole reply.")
        remedy = N_("If it expects TLS, begin its address with https://. Otherwise, look at its log.")
    else:
        return None
    return NetworkError(*_filled(route, cause, remedy))


def _refusal(status: int, route: Route) -> NetworkError:
    is_temporary = status >= HTTPStatus.INTERNAL_SERVER_ERROR and status not in _BLOCKING
    remedy = _ASK_PROXY_OWNER
    if route.proxy is None and is_temporary:
        cause = N_("A proxy or gateway could not pass the request on to {host} (HTTP {status}).")
        remedy = N_("If it lasts, ask the network's owner whether that host is blocked or down.")
    elif route.proxy is None:
        cause = N_("A proxy or web filter blocked the request to {host} (HTTP {status}).")
        remedy = N_("Ask the network's owner to let {host} through, or name the proxy to use in HTTPS_PROXY.")
    elif status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        cause = N_("The proxy at {proxy} asks for a valid user name and password.")
        cause, remedy = _filled(
            route, cause, N_("Write them in {origin}, as user:password@ before the host.")
        )
        return Misconfigured(cause, sentences(remedy, _bypass(route)))
    elif is_temporary:
        cause = N_("The proxy at {proxy} could not pass the request on to {host}.")
    else:
        cause = N_("The proxy at {proxy} blocked the request to {host} (HTTP {status}).")
    return (NetworkError if is_temporary else Misconfigured)(*_filled(route, cause, remedy, status=status))


def _wrong_kind(route: Route) -> NetworkError:
    cause = N_("What answers at {proxy} is another kind of proxy, or none.")
    remedy = N_("Check the scheme and port in {origin}. Most proxies take http://, even for HTTPS.")
    return Misconfigured(*_filled(route, cause, remedy))


def _filled(route: Route, *messages: str, **values: object) -> list[str]:
    """A message may name the `host`, the `proxy`, the `origin` of its setting, and that of the `bundle`."""
    network = route.network
    values |= {"host": route.host, "proxy": route.proxy_host, "origin": route.proxy and route.proxy.origin}
    values["bundle"] = network.bundle.origin if network.bundle else network.bundle_variable
    return [_(message, **values) for message in messages]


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
