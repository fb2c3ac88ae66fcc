"""These settings say which tenancy to read and as whom, under the names that the `oci` command uses."""

import re
from os.path import expandvars
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from ocimon.core.i18n import N_, _
from ocimon.core.settings import Settings
from ocimon.core.text import fold

AuthMethod = Literal[
    "api_key",
    "security_token",
    "instance_principal",
    "instance_obo_user",
    "resource_principal",
    "oke_workload_identity",
]
_NOT_AN_ENDPOINT = N_("it must be an http or https URL, with no fields but {region} and {service}")


def _compartment(text: str) -> str:
    if not re.fullmatch(r"ocid1\.(compartment|tenancy)\.[\w.-]+", ocid := fold(text)):
        raise ValueError(_("it must be an OCID that starts with ocid1.compartment., not a name"))
    return ocid


def _endpoint(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s{}?#@]+", url.replace("{region}", "r").replace("{service}", "s")):
        raise ValueError(_(_NOT_AN_ENDPOINT))
    return url.rstrip("/")


Endpoint = Annotated[str, AfterValidator(_endpoint)]
AnyCaseMethod = Annotated[AuthMethod, BeforeValidator(fold)]
_USUAL_RC_FILES = ("~/.oci/oci_cli_rc", "~/.oci/cli-defaults")


def _setting(variable: str, description: str, default: object = "") -> Any:
    return Field(default, validation_alias=variable, description=description)


class OciSettings(Settings):
    compartment_id: Annotated[str, AfterValidator(_compartment)] | None = _setting(
        "COMPARTMENT_ID", "Watch only this compartment and those below it. Default: the whole tenancy.", None
    )
    regions: str = _setting(
        "OCIMON_REGIONS", "Regions to watch, separated by commas. Default: every subscribed region."
    )
    endpoint: Endpoint | None = _setting(
        "OCIMON_OCI_ENDPOINT",
        "Another base URL for all OCI services. `{region}` and `{service}` in it are filled in.",
        None,
    )
    rate: Annotated[float, Field(ge=0.1, le=1000)] = _setting(
        "OCIMON_OCI_RATE",
        "Metric queries a second, and alarm calls a second. A tenancy has 10 of each for all its clients.",
        8,
    )
    timeout: Annotated[float, Field(gt=0, le=600)] = _setting(
        "OCIMON_OCI_TIMEOUT",
        "Seconds for one OCI call with its retries. A service known to be up gets 60% more.",
        15,
    )

    auth: AnyCaseMethod | None = _setting(
        "OCI_CLI_AUTH", "How to sign in. Default: as the rc file or the profile says.", None
    )
    config_file: str = _setting("OCI_CLI_CONFIG_FILE", "The config file. Default: `~/.oci/config`.")
    sdk_config_file: str = _setting("OCI_CONFIG_FILE", "The config file if `~/.oci/config` is missing.")
    profile: str = _setting(
        "OCI_CLI_PROFILE",
        "The profile. Default: `default_profile` in the `oci` command's rc file, or `DEFAULT`.",
    )
    rc_file: str = _setting("OCI_CLI_RC_FILE", "The `oci` command's rc file.", _USUAL_RC_FILES[0])
    cli_endpoint: Endpoint | None = _setting(
        "OCI_CLI_ENDPOINT", "Used if `OCIMON_OCI_ENDPOINT` is not set.", None
    )
    cert_bundle: str = _setting(
        "OCI_CLI_CERT_BUNDLE", "A file of CA certificates to trust in place of the usual ones."
    )
    federation_endpoint: Endpoint | None = _setting(
        "OCI_CLI_FEDERATION_ENDPOINT", "The whole URL at which an instance principal gets its token.", None
    )
    kubernetes_token_path: str = _setting(
        "OCI_KUBERNETES_SERVICE_ACCOUNT_TOKEN_PATH",
        "The service account's token file, for OKE workload identity.",
    )
    kubernetes_token: SecretStr | None = _setting(
        "OCI_KUBERNETES_SERVICE_ACCOUNT_TOKEN_STRING", "That token itself. Outranks the file.", None
    )
    sdk_region: str = _setting("OCI_REGION", "Used if the profile has no region.")
    region: str = _setting("OCI_CLI_REGION", "Overrides the profile's region.")

    # These are named as the profile's keys are.
    user: str = _setting("OCI_CLI_USER", "Overrides the profile's user.")
    tenancy: str = _setting("OCI_CLI_TENANCY", "Overrides the profile's tenancy.")
    fingerprint: str = _setting("OCI_CLI_FINGERPRINT", "Overrides the profile's fingerprint.")
    key_file: str = _setting("OCI_CLI_KEY_FILE", "Overrides the profile's private key file.")
    key_content: SecretStr | None = _setting(
        "OCI_CLI_KEY_CONTENT", "The private key itself, in PEM form.", None
    )
    pass_phrase: SecretStr | None = _setting("OCI_CLI_PASSPHRASE", "The private key's passphrase.", None)
    security_token_file: str = _setting("OCI_CLI_SECURITY_TOKEN_FILE", "Overrides the session token's file.")
    delegation_token_file: str = _setting(
        "OCI_CLI_DELEGATION_TOKEN_FILE", "Overrides Cloud Shell's token file."
    )

    @property
    def config_path(self) -> Path:
        usual = Path("~/.oci/config").expanduser()
        named = self.config_file or (not usual.exists() and self.sdk_config_file)
        return Path(named).expanduser() if named else usual

    @property
    def rc_path(self) -> Path | None:
        paths = (Path(expandvars(name)).expanduser() for name in (self.rc_file, *_USUAL_RC_FILES))
        return next((path for path in paths if path.exists()), None)

    @property
    def overrides(self) -> dict[str, str]:
        """The environment gives these values in place of the profile's."""
        plain = {"user", "tenancy", "fingerprint", "key_file"}
        values = self.model_dump(include=plain | {"security_token_file", "delegation_token_file"})
        for key, secret in (("key_content", self.key_content), ("pass_phrase", self.pass_phrase)):
            values[key] = secret and secret.get_secret_value()
        return {key: value for key, value in values.items() if value}
