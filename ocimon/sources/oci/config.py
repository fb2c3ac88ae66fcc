"""This module reads the `oci` command's rc file and config file. The environment outranks both."""

import configparser
from dataclasses import dataclass
from os.path import expandvars
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ocimon.core.i18n import _, listed
from ocimon.core.network.route import Network, SettingValue, from_environment, from_variable
from ocimon.core.text import fold
from ocimon.core.validation import explain
from ocimon.sources.oci.settings import AnyCaseMethod, AuthMethod, Endpoint, OciSettings
from ocimon.sources.protocol import SourceError

Section = dict[str, str]
"""A Section holds the keys under one heading of either file. A profile is a section of the config file."""

DEFAULT = "DEFAULT"
_GENERAL = "OCI_CLI_SETTINGS"
_WITHOUT_PROFILE = ("instance_principal", "resource_principal", "oke_workload_identity")
_IDENTITY_KEYS = {"user", "security_token_file"}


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
    sections = _read_sections(path) if path else {}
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


def read_profile(settings: OciSettings, options: CliOptions) -> Section:
    path, overrides = settings.config_path, settings.overrides
    if _is_complete(overrides, options):
        return overrides
    if not path.exists():
        if options.auth in (None, "api_key", "security_token") and not overrides:
            remedy = _(
                "Run `oci setup config`, or set OCI_CLI_AUTH=instance_principal on an OCI instance. "
                "To try ocimon without OCI, add --demo."
            )
            raise SourceError(_("There is no OCI config file at {path}.", path=path), remedy)
        return overrides
    sections = _read_sections(path)
    names = [name for name, section in sections.items() if section or name != DEFAULT]
    if options.profile not in names:
        if options.auth in _WITHOUT_PROFILE or (options.profile == DEFAULT and (options.auth or not names)):
            return overrides
        remedy = _("Set OCI_CLI_PROFILE to one that it has: {names}.", names=listed(names) or _("none"))
        raise SourceError(_("{path} has no profile {profile}.", path=path, profile=options.profile), remedy)
    own, inherited = sections[options.profile], sections[DEFAULT]
    if options.auth is None and own.keys() & _IDENTITY_KEYS:
        # A session's profile would otherwise seem to have DEFAULT's user, and so an API key.
        inherited = {key: value for key, value in inherited.items() if key not in _IDENTITY_KEYS}
    return {key: value for key, value in (inherited | own).items() if value} | overrides


def method_of(profile: Section) -> AuthMethod:
    """The profile says how to sign in if no option does. Only Cloud Shell's asks for a principal."""
    if profile.get("authentication_type") == "instance_principal" and "delegation_token_file" in profile:
        return "instance_obo_user"
    return "security_token" if "security_token_file" in profile and "user" not in profile else "api_key"


def _is_complete(overrides: Section, options: CliOptions) -> bool:
    """The config file is not opened when the environment holds a whole API key."""
    has_key = overrides.keys() & {"key_file", "key_content"}
    has_ids = overrides.keys() >= {"user", "tenancy", "fingerprint"}
    lacks_token = options.auth == "security_token" and "security_token_file" not in overrides
    return bool(has_key and has_ids and options.region) and not lacks_token


def _read_sections(path: Path) -> dict[str, Section]:
    """Each section holds only its own keys, and none of those that it inherits from DEFAULT."""
    parser = configparser.RawConfigParser(delimiters=("=", ":", "＝"), comment_prefixes=("#", ";", "＃"))
    parser.optionxform = fold  # type: ignore[assignment]
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        cause = _("Cannot read {path}: {reason}.", path=path, reason=error.strerror)
        raise SourceError(cause, _("Check its permissions.")) from None
    except UnicodeDecodeError:
        raise SourceError(_("{path} is not UTF-8 text.", path=path), _("Save it as UTF-8.")) from None
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a passphrase.
        line = vars(error).get("lineno") or vars(error)["errors"][0][0]
        remedy = _("It needs a heading such as [DEFAULT] above lines of key=value, none of them repeated.")
        raise SourceError(_("{path} is malformed at line {line}.", path=path, line=line), remedy) from None
    defaults = dict(parser[DEFAULT])
    parser[DEFAULT].clear()
    return {name: dict(section) for name, section in parser.items()} | {DEFAULT: defaults}
