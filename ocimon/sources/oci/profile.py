"""The profile in OCI's config file, with the environment's overrides."""

import re

from oci.regions import get_region_from_short_name

from ocimon.core.text import fold
from ocimon.sources.oci.ini import DEFAULT, read_sections
from ocimon.sources.oci.options import Options
from ocimon.sources.oci.settings import Method, OciSettings
from ocimon.sources.protocol import SourceError

Profile = dict[str, str]
"""What the SDK calls a config."""

_MACHINES = ("instance_principal", "resource_principal", "oke_workload_identity")
_WHO = {"user", "security_token_file"}


def read_profile(settings: OciSettings, options: Options) -> Profile:
    path, overrides = settings.config_path, settings.overrides
    if _is_complete(overrides, options):
        return overrides
    if not path.exists():
        if options.auth in (None, "api_key", "security_token") and not overrides:
            raise SourceError(
                f"There is no OCI config file at {path}.",
                "Run `oci setup config`, or set OCI_CLI_AUTH=instance_principal on an OCI instance. "
                "To try ocimon without OCI, add --demo.",
            )
        return overrides
    sections = read_sections(path)
    names = [name for name, section in sections.items() if section or name != DEFAULT]
    if options.profile not in names:
        if options.auth in _MACHINES or (options.profile == DEFAULT and (options.auth or not names)):
            return overrides
        raise SourceError(
            f"{path} has no profile {options.profile}.",
            f"Set OCI_CLI_PROFILE to one that it has: {', '.join(names) or 'none'}.",
        )
    own, inherited = sections[options.profile], sections[DEFAULT]
    if options.auth is None and own.keys() & _WHO:
        # A session's profile would otherwise seem to have DEFAULT's user, and so an API key.
        inherited = {key: value for key, value in inherited.items() if key not in _WHO}
    return {key: value for key, value in (inherited | own).items() if value} | overrides


def method_of(profile: Profile) -> Method:
    """How to sign in when no option says. Only Cloud Shell's own profile asks for a principal."""
    if profile.get("authentication_type") == "instance_principal" and "delegation_token_file" in profile:
        return "instance_obo_user"
    return "security_token" if "security_token_file" in profile and "user" not in profile else "api_key"


def region_name(text: str) -> str:
    """`us-phoenix-1` for `PHX` too."""
    if not re.fullmatch(r"[a-z0-9.-]+", name := fold(text)):
        raise SourceError(f"{text!r} is not an OCI region.", "Name one as in ap-tokyo-1.")
    return str(get_region_from_short_name(name))


def _is_complete(overrides: Profile, options: Options) -> bool:
    """The config file is not opened when the environment holds a whole API key."""
    has_key = overrides.keys() & {"key_file", "key_content"}
    has_ids = overrides.keys() >= {"user", "tenancy", "fingerprint"}
    lacks_token = options.auth == "security_token" and "security_token_file" not in overrides
    return bool(has_key and has_ids and options.region) and not lacks_token
