"""This module lends the OCI identity in use to other HTTP clients, such as that of OCI Generative AI."""

from collections.abc import Callable, Mapping
from types import SimpleNamespace
from urllib.parse import urlsplit

from ocimon.sources.oci.credentials import Credentials
from ocimon.sources.oci.settings import OciSettings

RequestSigner = Callable[[str, str, Mapping[str, str], bytes], dict[str, str]]


def request_signer(settings: OciSettings | None = None) -> RequestSigner:
    """The signer takes a request's method, URL, headers and body, and returns the headers to send."""
    credentials = Credentials(settings or OciSettings.load())

    def sign(method: str, url: str, headers: Mapping[str, str], body: bytes) -> dict[str, str]:
        signed = {name.lower(): value for name, value in headers.items()}
        if method.upper() in ("POST", "PUT", "PATCH"):
            signed["content-length"] = str(len(body))
        target = urlsplit(url)._replace(scheme="", netloc="").geturl() or "/"
        request = SimpleNamespace(method=method, url=url, path_url=target, headers=signed, body=body)
        credentials.sign(credentials.signer(), request)
        return signed

    return sign
