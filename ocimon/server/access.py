"""This module holds the settings that say who gets in, and through which proxy or provider."""

import re
import secrets
import unicodedata
from collections.abc import Mapping
from ipaddress import IPv6Address, ip_address, ip_network
from typing import Annotated, Any, Self

from pydantic import Field, HttpUrl, IPvAnyNetwork, SecretStr, field_validator, model_validator
from pydantic_settings import NoDecode

from ocimon.core.data_folder import private_file
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, all_of
from ocimon.core.settings import Settings

LOCAL_USER = "local"
"""Every visitor has this name where there is no sign-in."""

_LOOPBACK = (ip_network("127.0.0.0/8"), ip_network("::1"))
_DISCOVERY = "/.well-known/openid-configuration"


class AccessDenied(OcimonError):
    """The visitor is not let in."""


class AccessSettings(Settings):
    allow: Annotated[tuple[str, ...], NoDecode] = Field(
        (),
        description="The e-mail addresses and `@domains` let in, separated by commas. "
        "With sign-in on, an empty list lets nobody in.",
    )
    public_url: HttpUrl | None = Field(
        None, description="The address at which the team opens ocimon, such as `https://ocimon.example.com`."
    )
    user_header: str | None = Field(
        None, pattern=r"^[\w-]+$", description="The header in which a sign-in proxy names the user."
    )
    proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = Field(
        _LOOPBACK, description="The addresses or networks whose user header is believed, separated by commas."
    )
    oidc_issuer: HttpUrl | None = Field(
        None, description="The OpenID Connect provider, such as `https://accounts.google.com`."
    )
    oidc_client_id: str | None = Field(None, description="The client ID that the provider gave ocimon.")
    oidc_client_secret: SecretStr | None = Field(None, description="That client's secret.")
    oidc_claim: str = Field("email", description="The claim of the ID token that names the user.")

    @field_validator("allow", "proxies", mode="before")
    @classmethod
    def _split_list(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        return re.findall(r"[^\s,;、]+", unicodedata.normalize("NFKC", given).lower())

    @model_validator(mode="after")
    def _check_sign_in_method(self) -> Self:
        oidc = ("oidc_issuer", "oidc_client_id", "oidc_client_secret")
        missing = [self.variable(field) for field in oidc if not getattr(self, field)]
        if 0 < len(missing) < len(oidc):
            raise OcimonError(_("OpenID Connect also needs {settings}.", settings=all_of(missing)))
        if self.oidc_issuer and self.user_header:
            raise OcimonError(_("Set OCIMON_OIDC_ISSUER or OCIMON_USER_HEADER, not both."))
        return self

    def admit(self, name: str) -> str:
        """This returns the name as ocimon stores it, or raises AccessDenied unless the allow list has it."""
        user = name.strip().lower()
        address = re.fullmatch(r"[^\s,@]+(@[^\s,@]+)", user)
        listed = not user.startswith("@") and (user in self.allow or (address and address[1] in self.allow))
        # The Kelvin sign's lower case is a plain k: such a look-alike is somebody else.
        if not listed or not unicodedata.is_normalized("NFKC", name):
            remedy = _("Ask whoever runs ocimon to add you to OCIMON_ALLOW.")
            raise AccessDenied(_("{name} is not allowed in.", name=name), remedy)
        return user

    def admit_claims(self, claims: Mapping[str, object]) -> str:
        """This does what `admit` does, for the claims of an ID token."""
        name = claims.get(self.oidc_claim)
        if not name or not isinstance(name, str):
            raise AccessDenied(
                _("The sign-in provider sent no {claim} claim.", claim=self.oidc_claim),
                _("Have it add one to the ID token, or name another claim in OCIMON_OIDC_CLAIM."),
            )
        # Entra ID says it in xms_edov. A company's own directory often says neither.
        verified = {str(claims.get(claim, True)).lower() for claim in ("email_verified", "xms_edov")}
        if self.oidc_claim == "email" and verified - {"true", "1"}:
            cause = _("The sign-in provider has not verified {name}.", name=name)
            raise AccessDenied(cause, _("Verify it, then sign in again."))
        return self.admit(name)

    def is_proxy(self, peer: str) -> bool:
        return _within(peer, self.proxies)

    def oidc_section(self, local_url: str) -> dict[str, str]:
        """This returns Streamlit's `[auth]` secrets, which are empty if no provider is set."""
        if not (self.oidc_issuer and self.oidc_client_id and self.oidc_client_secret):
            return {}
        issuer = str(self.oidc_issuer).rstrip("/").removesuffix(_DISCOVERY)
        return {
            "server_metadata_url": issuer + _DISCOVERY,
            "client_id": self.oidc_client_id,
            "client_secret": self.oidc_client_secret.get_secret_value(),
            "redirect_uri": f"{str(self.public_url or local_url).rstrip('/')}/oauth2callback",
            # A change of provider signs everybody out.
            "cookie_secret": _cookie_key() + issuer + self.oidc_client_id,
        }


def is_loopback(host: str) -> bool:
    return host.lower() == "localhost" or _within(host, _LOOPBACK)


def _within(host: str, networks: tuple[IPvAnyNetwork, ...]) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address
    return any(address in network for network in networks)


def _cookie_key() -> str:
    """The key is made once and kept, so that a restart signs nobody out."""
    try:
        path = private_file("cookie.key")
        if not path.stat().st_size:
            path.write_text(secrets.token_hex(32))
        return path.read_text()
    except OSError as error:
        raise OcimonError(
            _("The key that signs sign-in cookies cannot be kept: {error}.", error=str(error)),
            _("Set XDG_DATA_HOME to a folder that ocimon may write to."),
        ) from None
