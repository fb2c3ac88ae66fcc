"""The `oci` command takes its options from the environment, and then from its rc file."""

from dataclasses import dataclass
from os.path import expandvars
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ocimon.core.network.route import Given, Network, from_environment, from_variable
from ocimon.sources.oci.ini import DEFAULT, read_sections
from ocimon.sources.oci.settings import AnyCaseMethod, Endpoint, Method, OciSettings
from ocimon.sources.protocol import SourceError

_GENERAL = "OCI_CLI_SETTINGS"


@dataclass(frozen=True)
class Options:
    profile: str
    auth: Method | None
    region: str
    endpoint: str | None
    bundle: Given | None
    proxy: Given | None

    @property
    def network(self) -> Network:
        bundle = self.bundle or from_environment("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        return Network("OCI_CLI_CERT_BUNDLE", bundle, proxy=self.proxy)


def read_options(settings: OciSettings) -> Options:
    path = settings.rc_path
    sections = read_sections(path) if path else {}
    general = sections.get(_GENERAL, {})
    profile = settings.profile or general.get("default_profile") or DEFAULT
    # As in the command, a profile without a section here takes nothing from DEFAULT.
    written = sections[DEFAULT] | sections[profile] if profile in sections else {}
    defaults = {key: expandvars(value) for key, value in written.items() if value}

    def checked(key: str, kind: Any) -> Any:
        try:
            return TypeAdapter(kind).validate_python(defaults[key]) if key in defaults else None
        except ValidationError as error:
            cause = f"The {key} in {path} is invalid. {error.errors()[0]['msg']}."
            raise SourceError(cause, f"Correct it, or set OCI_CLI_{key.upper()}.") from None

    bundle = proxy = None
    if settings.cert_bundle:
        bundle = from_variable("OCI_CLI_CERT_BUNDLE", settings.cert_bundle)
    elif "cert-bundle" in defaults:
        bundle = Given(defaults["cert-bundle"], f"cert-bundle in {path}", is_from_file=True)
    if general.get("proxy"):
        proxy = Given(general["proxy"], f"proxy in {path}", is_from_file=True)
    return Options(
        profile,
        settings.auth or checked("auth", AnyCaseMethod),
        settings.region or defaults.get("region", ""),
        settings.endpoint or settings.cli_endpoint or checked("endpoint", Endpoint),
        bundle,
        proxy,
    )
