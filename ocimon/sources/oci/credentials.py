"""Every way in which the `oci` command signs in, as a signer that is rebuilt when it goes stale."""

import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jwt
import oci
from cryptography.exceptions import UnsupportedAlgorithm
from oci.auth import signers

from ocimon.core.network.route import bundle_path
from ocimon.core.threads import in_thread
from ocimon.sources.oci.ini import DEFAULT
from ocimon.sources.oci.options import read_options
from ocimon.sources.oci.principals import (
    PRINCIPALS,
    Signer,
    network_fault,
    principal_remedy,
    signer_arguments,
)
from ocimon.sources.oci.profile import Profile, method_of, read_profile, region_name
from ocimon.sources.oci.settings import Method, OciSettings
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


class SignInFailed(SourceError):
    """A request could not be signed, as when a principal gets no token."""


class Credentials:
    def __init__(
        self, settings: OciSettings, principals: Mapping[Method, Callable[..., Signer]] = PRINCIPALS
    ) -> None:
        self._settings, self._principals = settings, principals
        self._lock = threading.Lock()
        self.options = read_options(settings)
        if self.options.bundle:
            bundle_path(self.options.bundle)  # One that is missing is reported before any request.
        self.profile = read_profile(settings, self.options)
        self.method = self.options.auth or method_of(self.profile)
        self.identifiers: Profile = {}
        """What the SDK's clients insist on seeing beside an API key's signer."""
        self._token = ""
        self._signer: Signer = None
        self._is_stale = True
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
            if self._is_stale or token != self._token:
                self.profile = read_profile(self._settings, self.options)
                self._signer, self._token = self._build(token), token
                self._is_stale = False
            return self._signer
        finally:
            self._lock.release()

    def sign(self, signer: Signer, request: Any) -> Any:
        """A principal renews its token while it signs, so signing can fail or stall as a request can."""
        try:
            return self._in_time(lambda: signer(request))
        except SourceError:
            self.discard(signer)
            raise

    def discard(self, rejected: Signer) -> None:
        """The next signer is built afresh, from whatever key or token is there by then."""
        if self._signer is rejected:
            self._is_stale = True

    @property
    def remedy(self) -> str:
        """What to do when OCI does not accept these credentials."""
        profile = "" if self.options.profile == DEFAULT else f" --profile {self.options.profile}"
        if self.method == "security_token":
            return (
                f"The session may have expired: run `oci session refresh{profile}`, or sign in again "
                "with `oci session authenticate`. ocimon picks the new token up by itself."
            )
        if self.method != "api_key":
            return principal_remedy(self.method, self.options)
        if "security_token_file" in self.profile:
            return "The profile has a session token: set OCI_CLI_AUTH=security_token to use it."
        return (
            "Check that the profile's user, tenancy, fingerprint and key match an API key in the OCI Console."
        )

    def _build(self, token: str) -> Signer:
        if self.method == "security_token":
            return signers.SecurityTokenSigner(token, self._key(oci.signer.load_private_key))
        if self.method == "api_key":
            ids = {key: self._required(key).lower() for key in ("tenancy", "user", "fingerprint")}
            for key, value in ids.items():
                if not oci.config.PATTERNS[key].match(value):
                    raise SourceError(
                        f"The OCI profile's {key} is malformed.",
                        "Copy it from the OCI Console, with no quotes or comment on its line.",
                    )
            self.identifiers = {**ids, "key_file": ""}
            return self._key(lambda pem, phrase: oci.Signer(*ids.values(), None, phrase, pem))
        given = signer_arguments(self.method, self._settings, self.options, token)
        return self._in_time(lambda: self._principals[self.method](**given))

    def _in_time(self, work: Callable[[], Any]) -> Any:
        try:
            # Blocking work cannot be cancelled, so after that time it is abandoned.
            return (
                in_thread(work, "sign-in").result(self._settings.timeout)
                if self.method in PRINCIPALS
                else work()
            )
        except TimeoutError:
            raise self._stalled() from None
        except _SIGNER_ERRORS as error:
            if fault := network_fault(error, self.method, self.options):
                raise SignInFailed(fault.cause, fault.remedy) from error
            reason = " ".join(str(getattr(error, "message", error)).split())[:200].rstrip(".")
            raise SignInFailed(
                f"Signing in to OCI by {self.method} failed: {reason}.", self.remedy
            ) from error

    def _stalled(self) -> SignInFailed:
        cause = f"Signing in to OCI by {self.method} did not end within {self._settings.timeout:g} seconds."
        return SignInFailed(cause, self.remedy)

    def _key(self, load: Callable[[str, str | None], Any]) -> Any:
        pem = self.profile.get("key_content") or self._read("key_file")
        try:
            return load(pem, self.profile.get("pass_phrase"))
        except (oci.exceptions.InvalidPrivateKey, UnsupportedAlgorithm, ValueError) as error:
            raise SourceError(
                f"The OCI private key cannot be used. {str(error).rstrip('.')}.",
                "Point key_file at the private key in PEM form, and give its passphrase, if it has one, "
                "as pass_phrase or OCI_CLI_PASSPHRASE.",
            ) from None

    def _read(self, key: str) -> str:
        path = Path(self._required(key)).expanduser()
        try:
            text = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", "It is not text")
            raise SourceError(f"Cannot read the OCI {key} {path}: {reason}.", f"Correct {key}.") from None
        if not text:
            raise SourceError(f"The OCI {key} {path} is empty.", self.remedy)
        return text

    def _required(self, key: str) -> str:
        if key not in self.profile:
            raise SourceError(
                f"The OCI profile has no {key}.",
                f"Add it to {self._settings.config_path} or set OCI_CLI_{key.upper()}.",
            )
        return self.profile[key]


def _claims(token: str) -> Profile:
    """What a token says of its holder. An API key's id says nothing."""
    try:
        return jwt.decode(token.removeprefix("ST$").strip(), options={"verify_signature": False})
    except jwt.PyJWTError:
        return {}
