"""Every way in which the `oci` command signs in, as a signer that is rebuilt when it goes stale."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import jwt
import oci
from cryptography.exceptions import UnsupportedAlgorithm
from oci.auth import signers

from ocimon.sources.oci.profile import Profile, method_of, read_profile, region_name
from ocimon.sources.oci.settings import Method, OciSettings
from ocimon.sources.protocol import SourceError

Signer = Any
"""The SDK is untyped."""

# By default these retry for minutes where there is no metadata service.
_ONCE = {"retry_strategy": oci.retry.NoneRetryStrategy()}
_FEDERATE_ONCE = {**_ONCE, "federation_client_retry_strategy": oci.retry.NoneRetryStrategy()}
PRINCIPALS: Mapping[Method, Callable[..., Signer]] = {
    "instance_principal": partial(signers.InstancePrincipalsSecurityTokenSigner, **_FEDERATE_ONCE),
    "instance_obo_user": partial(signers.InstancePrincipalsDelegationTokenSigner, **_FEDERATE_ONCE),
    "resource_principal": signers.get_resource_principals_signer,
    "oke_workload_identity": partial(signers.get_oke_workload_identity_resource_principal_signer, **_ONCE),
}
SIGNER_ERRORS = (
    OSError,
    ValueError,
    RuntimeError,
    jwt.PyJWTError,
    oci.exceptions.ClientError,
    oci.exceptions.ServiceError,
)
_TOKEN_FILES = {"security_token": "security_token_file", "instance_obo_user": "delegation_token_file"}
_WORKS_ONLY = {
    "instance_principal": "on an OCI instance",
    "instance_obo_user": "in Cloud Shell",
    "resource_principal": "where OCI sets the OCI_RESOURCE_PRINCIPAL_* variables",
    "oke_workload_identity": "in a pod of an enhanced OKE cluster",
}


class Credentials:
    def __init__(
        self, settings: OciSettings, principals: Mapping[Method, Callable[..., Signer]] = PRINCIPALS
    ) -> None:
        self._settings, self._principals = settings, principals
        self._lock = threading.Lock()
        self.profile = read_profile(settings)
        self.method = settings.auth or method_of(self.profile)
        self.identifiers: Profile = {}
        """What the SDK's clients insist on seeing beside an API key's signer."""
        self._token = ""
        self._signer: Signer = None
        signer = self.signer()
        claims = _claims(signer.api_key)
        # A principal belongs to its own tenancy, whatever profile happens to lie beside it.
        own = getattr(signer, "tenancy_id", None) or claims.get("res_tenant") or claims.get("tenant")
        tenancy = self.profile.get("tenancy", own) if self.method in _TOKEN_FILES else own
        self.tenancy_id: str = (tenancy or self._required("tenancy")).lower()
        region = settings.region or getattr(signer, "region", None) or self.profile.get("region")
        self.region = region_name(region or settings.sdk_region or self._required("region"))
        self.principal: str = (
            _claims(self._token).get("sub") or claims.get("sub") or self.profile.get("user", "")
        )

    def signer(self) -> Signer:
        with self._lock:
            token = self._read(_TOKEN_FILES[self.method]) if self.method in _TOKEN_FILES else ""
            if self._signer is None or token != self._token:
                self.profile = read_profile(self._settings)
                self._signer, self._token = self._build(token), token
            return self._signer

    def discard(self, rejected: Signer) -> None:
        """The next signer is built afresh, from whatever key or token is there by then."""
        with self._lock:
            if self._signer is rejected:
                self._signer = None

    @property
    def remedy(self) -> str:
        """What to do when OCI does not accept these credentials."""
        profile = f" --profile {self._settings.profile}" if self._settings.profile else ""
        if self.method == "security_token":
            return (
                f"The session may have expired: run `oci session refresh{profile}`, or sign in again "
                "with `oci session authenticate`. ocimon picks the new token up by itself."
            )
        if self.method != "api_key":
            return f"OCI_CLI_AUTH={self.method} works only {_WORKS_ONLY[self.method]}."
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
        try:
            return self._principals[self.method](**({"delegation_token": token} if token else {}))
        except SIGNER_ERRORS as error:
            raise self.failure(error) from error

    def failure(self, error: Exception) -> SourceError:
        reason = " ".join(str(getattr(error, "message", error)).split())[:200]
        return SourceError(f"Signing in to OCI by {self.method} failed: {reason.rstrip('.')}.", self.remedy)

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
