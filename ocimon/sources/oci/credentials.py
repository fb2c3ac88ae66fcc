"""This module signs in every way that the `oci` command does, and rebuilds a signer that goes stale."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import jwt
import oci
from cryptography.exceptions import UnsupportedAlgorithm
from oci.auth import signers

from ocimon.core.i18n import N_, _, sentences
from ocimon.core.network.route import bundle_path
from ocimon.core.threads import in_thread
from ocimon.sources.oci.config import DEFAULT, Section, method_of, read_options, read_profile
from ocimon.sources.oci.policy import Operation, policy_remedy
from ocimon.sources.oci.principals import PRINCIPALS, Signer, network_fault, principal_remedy, signer_options
from ocimon.sources.oci.regions import region_name
from ocimon.sources.oci.settings import AuthMethod, OciSettings
from ocimon.sources.protocol import SourceError

_SIGNER_ERRORS = (
    OSError,
    ValueError,
    RuntimeError,
    jwt.PyJWTError,
    oci.exceptions.ClientError,
    oci.exceptions.ServiceError,
)
_TOKEN_FILES = {"security_token": "security_token_file", "instance_obo_user": "delegation_token_file"}
_EXCERPT_LENGTH = 200
_RENEWAL_SECONDS = 120


class SignInFailed(SourceError):
    """A request could not be signed, as when a principal gets no token."""


class Credentials:
    """Credentials say who is asking, of which tenancy and from which region, and sign requests as them."""

    def __init__(
        self, settings: OciSettings, principals: Mapping[AuthMethod, Callable[..., Signer]] = PRINCIPALS
    ) -> None:
        self._settings, self._principals = settings, principals
        self._lock = threading.Lock()
        self.options = read_options(settings)
        if self.options.bundle:
            bundle_path(self.options.bundle)  # One that is missing is reported before any request.
        self.profile = read_profile(settings, self.options)
        self.method = self.options.auth or method_of(self.profile)
        self.identifiers: Section = {}
        """The SDK's clients insist on seeing these beside an API key's signer."""
        self._token = ""
        self._signer: Signer = None
        signer = self.signer()
        claims = _claims(signer.api_key)
        # A principal belongs to its own tenancy, whatever profile happens to lie beside it.
        own = getattr(signer, "tenancy_id", None) or claims.get("res_tenant") or claims.get("tenant")
        tenancy = self.profile.get("tenancy", own) if self.method in _TOKEN_FILES else own
        self.tenancy_id: str = (tenancy or self._required("tenancy")).lower()
        region = self.options.region or self.profile.get("region") or getattr(signer, "region", None)
        self.region = region_name(region or settings.sdk_region or self._required("region"))
        self.principal: str = (
            _claims(self._token).get("sub") or claims.get("sub") or self.profile.get("user", "")
        )

    def signer(self) -> Signer:
        # Callers that queue behind a stalled sign-in must not each wait for one of their own.
        if not self._lock.acquire(timeout=self._settings.timeout):
            raise self._stalled()
        try:
            token = self._read(_TOKEN_FILES[self.method]) if self.method in _TOKEN_FILES else ""
            if (signer := self._signer) is None or token != self._token:
                self.profile = read_profile(self._settings, self.options)
                signer = self._build(token)
                self._signer, self._token = signer, token
            return signer
        finally:
            self._lock.release()

    def sign(self, signer: Signer, request: Any) -> Any:
        """This signs a request. A principal renews its token meanwhile, so signing can fail or stall."""
        try:
            return self._in_time(lambda: _renewed(signer)(request))
        except SourceError:
            self.discard(signer)
            raise

    def signed_headers(self, method: str, url: str, headers: dict[str, str], body: bytes) -> dict[str, str]:
        """This signs a request of another HTTP client, such as that of OCI Generative AI."""
        signed = {name.lower(): value for name, value in headers.items()}
        if method.upper() in ("POST", "PUT", "PATCH"):
            signed["content-length"] = str(len(body))
        target = urlsplit(url)._replace(scheme="", netloc="").geturl() or "/"
        request = SimpleNamespace(method=method, url=url, path_url=target, headers=signed, body=body)
        self.sign(self.signer(), request)
        return signed

    def discard(self, rejected: Signer) -> None:
        """The next signer is built afresh, from whatever key or token is there by then."""
        if self._signer is rejected:
            self._signer = None

    @property
    def remedy(self) -> str:
        """This says what to do when OCI does not accept these credentials."""
        if self.method == "security_token":
            option = "" if self.options.profile == DEFAULT else f" --profile {self.options.profile}"
            return _(
                "The session may have expired: run `oci session refresh{option}`, or sign in again with "
                "`oci session authenticate`. ocimon picks the new token up by itself.",
                option=option,
            )
        if self.method != "api_key":
            return principal_remedy(self.method, self.options)
        if "security_token_file" in self.profile:
            return _("The profile has a session token: set OCI_CLI_AUTH=security_token to use it.")
        return _(
            "Check that the profile's user, tenancy, fingerprint and key match an API key in the OCI Console."
        )

    def _build(self, token: str) -> Signer:
        if self.method == "security_token":
            return signers.SecurityTokenSigner(token, self._key(oci.signer.load_private_key))
        if self.method == "api_key":
            ids = {key: self._required(key).lower() for key in ("tenancy", "user", "fingerprint")}
            for key, value in ids.items():
                if not oci.config.PATTERNS[key].match(value):
                    remedy = _("Copy it from the OCI Console, with no quotes or comment on its line.")
                    raise SourceError(_("The OCI profile's {key} is malformed.", key=key), remedy)
            self.identifiers = {**ids, "key_file": ""}
            return self._key(lambda pem, phrase: oci.Signer(*ids.values(), None, phrase, pem))
        given = signer_options(self.method, self._settings, self.options, token)
        return self._in_time(lambda: self._principals[self.method](**given))

    def _in_time(self, work: Callable[[], Any]) -> Any:
        try:
            if self.method not in PRINCIPALS:
                return work()
            # Blocking work cannot be cancelled, so after that time it is abandoned.
            return in_thread(work, "sign-in").result(self._settings.timeout)
        except TimeoutError:
            raise self._stalled() from None
        except _SIGNER_ERRORS as error:
            if fault := network_fault(error, self.method, self.options):
                raise SignInFailed(fault.cause, fault.remedy) from error
            cause = _("Signing in to OCI by {method} failed: {why}.", method=self.method, why=excerpt(error))
            raise SignInFailed(cause, self.remedy) from error

    def _stalled(self) -> SignInFailed:
        cause = N_("Signing in to OCI by {method} did not end within {seconds:g} seconds.")
        return SignInFailed(_(cause, method=self.method, seconds=self._settings.timeout), self.remedy)

    def _key(self, load: Callable[[str, str | None], Any]) -> Any:
        pem = self.profile.get("key_content") or self._read("key_file")
        try:
            return load(pem, self.profile.get("pass_phrase"))
        except (oci.exceptions.InvalidPrivateKey, UnsupportedAlgorithm, ValueError) as error:
            cause = _("The OCI private key cannot be used. {why}.", why=str(error).rstrip("."))
            remedy = _(
                "Point key_file at the private key in PEM form, and give its passphrase, if it has one, "
                "as pass_phrase or OCI_CLI_PASSPHRASE."
            )
            raise SourceError(cause, remedy) from None

    def _read(self, key: str) -> str:
        path = Path(self._required(key)).expanduser()
        try:
            text = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else _("It is not text")
            cause = _("Cannot read the OCI {key} {path}: {why}.", key=key, path=path, why=why)
            raise SourceError(cause, _("Correct {key}.", key=key)) from None
        if not text:
            raise SourceError(_("The OCI {key} {path} is empty.", key=key, path=path), self.remedy)
        return text

    def _required(self, key: str) -> str:
        if key not in self.profile:
            path, variable = self._settings.config_path, f"OCI_CLI_{key.upper()}"
            remedy = _("Add it to {path} or set {variable}.", path=path, variable=variable)
            raise SourceError(_("The OCI profile has no {key}.", key=key), remedy)
        return self.profile[key]


def policy_for(grants: Iterable[str], settings: OciSettings, compartment_id: str | None) -> str:
    """This words the policy that gives the identity in use the grants that another client needs."""
    method, scope = read_options(settings).auth or "api_key", compartment_id or "ocid1.tenancy."
    return sentences(*(policy_remedy(Operation("", "", "", grant), method, scope) for grant in grants))


def _renewed(signer: Signer) -> Signer:
    """The signers of resources and of OKE workloads renew a token only when they are asked for it."""
    if hasattr(signer, "get_security_token"):
        expiry = float(_claims(signer.api_key).get("exp", 0))
        if expiry - time.time() < _RENEWAL_SECONDS:
            signer.get_security_token()
    return signer


def excerpt(error: Exception) -> str:
    """This is the start of what OCI or its SDK says of an error, fit to be quoted in a sentence."""
    return " ".join(str(getattr(error, "message", error)).split())[:_EXCERPT_LENGTH].rstrip(".")


def _claims(token: str) -> dict[str, str]:
    """Claims are what a token says of its holder. An API key's id has none."""
    try:
        return jwt.decode(token.removeprefix("ST$").strip(), options={"verify_signature": False})
    except jwt.PyJWTError:
        return {}
