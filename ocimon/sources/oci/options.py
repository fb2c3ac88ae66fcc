"""The `oci` command takes its options from the environment, and then from its rc file."""

from dataclasses import dataclass
from os.path import expandvars
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ocimon.core.i18n import _
from ocimon.core.network.route import Network, SettingValue, from_environment, from_variable
from ocimon.core.validation import explain
from ocimon.sources.oci.ini import DEFAULT, Section, read_sections
from ocimon.sources.oci.settings import AnyCaseMethod, AuthMethod, Endpoint, OciSettings
from ocimon.sources.protocol import SourceError

_GENERAL = "OCI_CLI_SETTINGS"


@dataclass(frozen=True)
class CliOptions:
    profile: str
    auth: AuthMethod | None
    region: str
    endpoint: str | None
    bundle: SettingValue | None
    proxy: SettingValue | None

    @property
    def network(self) -> Network:
        bundle = self.bundle or from_environment("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
        return Network("OCI_CLI_CERT_BUNDLE", bundle, proxy=self.proxy)


def read_options(settings: OciSettings) -> CliOptions:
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
            why, variable = explain(error.errors()[0]), f"OCI_CLI_{key.upper()}"
            cause = _("The {key} in {path} is invalid: {why}.", key=key, path=path, why=why)
            raise SourceError(cause, _("Correct it, or set {variable}.", variable=variable)) from None

    def from_file(key: str, section: Section) -> SettingValue | None:
        origin = _("{key} in {path}", key=key, path=path)
        return SettingValue(section[key], origin, is_from_file=True) if section.get(key) else None

    bundle = from_file("cert-bundle", defaults)
    if settings.cert_bundle:
        bundle = from_variable("OCI_CLI_CERT_BUNDLE", settings.cert_bundle)
    return CliOptions(
        profile,
        settings.auth or checked("auth", AnyCaseMethod),
        settings.region or defaults.get("region", ""),
        settings.endpoint or settings.cli_endpoint or checked("endpoint", Endpoint),
        bundle,
        from_file("proxy", general),
    )
