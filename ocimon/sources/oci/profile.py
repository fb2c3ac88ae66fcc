"""This module reads the profile in OCI's config file, with the environment's overrides."""

from ocimon.core.i18n import _, listed
from ocimon.sources.oci.ini import DEFAULT, read_sections
from ocimon.sources.oci.options import CliOptions
from ocimon.sources.oci.settings import AuthMethod, OciSettings
from ocimon.sources.protocol import SourceError

Profile = dict[str, str]
"""The SDK calls this a config."""

_WITHOUT_PROFILE = ("instance_principal", "resource_principal", "oke_workload_identity")
_IDENTITY_KEYS = {"user", "security_token_file"}


def read_profile(settings: OciSettings, options: CliOptions) -> Profile:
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
    sections = read_sections(path)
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


def method_of(profile: Profile) -> AuthMethod:
    """The profile says how to sign in if no option does. Only Cloud Shell's asks for a principal."""
    if profile.get("authentication_type") == "instance_principal" and "delegation_token_file" in profile:
        return "instance_obo_user"
    return "security_token" if "security_token_file" in profile and "user" not in profile else "api_key"


def _is_complete(overrides: Profile, options: CliOptions) -> bool:
    """The config file is not opened when the environment holds a whole API key."""
    has_key = overrides.keys() & {"key_file", "key_content"}
    has_ids = overrides.keys() >= {"user", "tenancy", "fingerprint"}
    lacks_token = options.auth == "security_token" and "security_token_file" not in overrides
    return bool(has_key and has_ids and options.region) and not lacks_token
