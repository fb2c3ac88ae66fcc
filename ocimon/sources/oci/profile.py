"""The profile in OCI's config file, with the environment's overrides."""

import configparser
import re
from pathlib import Path

from oci.regions import get_region_from_short_name

from ocimon.sources.oci.settings import Method, OciSettings
from ocimon.sources.protocol import SourceError
from ocimon.text import fold

Profile = dict[str, str]
"""What the SDK calls a config."""


def read_profile(settings: OciSettings) -> Profile:
    path = settings.config_path
    if not path.exists():
        if settings.auth in (None, "api_key", "security_token") and not settings.overrides.keys() - {
            "region"
        }:
            raise SourceError(
                f"There is no OCI config file at {path}.",
                "Run `oci setup config`, or set OCI_CLI_AUTH=instance_principal on an OCI instance. "
                "To try ocimon without OCI, add --demo.",
            )
        return settings.overrides
    profiles = _parse(path)
    name = settings.profile or _default_profile(Path(settings.rc_file).expanduser())
    if name not in profiles or (profiles.sections() and not profiles[name] and not settings.auth):
        names = ", ".join(other for other in profiles if profiles[other]) or "none"
        raise SourceError(
            f"{path} has no profile {name}.", f"Set OCI_CLI_PROFILE to one that it has: {names}."
        )
    return {key: value for key, value in profiles[name].items() if value} | settings.overrides


def method_of(profile: Profile) -> Method:
    """How to sign in when OCI_CLI_AUTH does not say. Only Cloud Shell's own profile asks for a principal."""
    if profile.get("authentication_type") == "instance_principal" and "delegation_token_file" in profile:
        return "instance_obo_user"
    return "security_token" if "security_token_file" in profile and "user" not in profile else "api_key"


def region_name(text: str) -> str:
    """`us-phoenix-1` for `PHX` too."""
    if not re.fullmatch(r"[a-z0-9.-]+", name := fold(text)):
        raise SourceError(f"{text!r} is not an OCI region.", "Name one as in ap-tokyo-1.")
    return str(get_region_from_short_name(name))


def _default_profile(rc_file: Path) -> str:
    if not rc_file.exists():
        return "DEFAULT"
    return _parse(rc_file).get("OCI_CLI_SETTINGS", "default_profile", fallback="DEFAULT")


def _parse(path: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, allow_no_value=True)
    try:
        parser.read_string(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SourceError(f"Cannot read {path}: {error.strerror}.", "Check its permissions.") from None
    except UnicodeDecodeError:
        raise SourceError(f"{path} is not UTF-8 text.", "Save it as UTF-8.") from None
    except configparser.Error as error:
        # The parser's message quotes the line, which may hold a passphrase.
        place = f" at line {error.lineno}" if hasattr(error, "lineno") else ""
        raise SourceError(
            f"{path} is malformed{place}.",
            "It needs a heading such as [DEFAULT] above lines of key=value, none of them repeated.",
        ) from None
    return parser
