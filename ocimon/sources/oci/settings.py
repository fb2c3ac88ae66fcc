"""Which tenancy to read and as whom, under the names that the `oci` command uses."""

import re
from os.path import expandvars
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from ocimon.core.settings import Settings
from ocimon.core.text import fold

Method = Literal[
    "api_key",
    "security_token",
    "instance_principal",
    "instance_obo_user",
    "resource_principal",
    "oke_workload_identity",
]


def _compartment(text: str) -> str:
    if not re.fullmatch(r"ocid1\.(compartment|tenancy)\.[\w.-]+", ocid := fold(text)):
        raise ValueError("it must be an OCID that starts with ocid1.compartment., not a name")
    return ocid


def _endpoint(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s{}?#@]+", url.replace("{region}", "r").replace("{service}", "s")):
        raise ValueError("it must be an http or https URL, with no fields but {region} and {service}")
    return url.rstrip("/")


Endpoint = Annotated[str, AfterValidator(_endpoint)]
AnyCaseMethod = Annotated[Method, BeforeValidator(fold)]
_USUAL_RC_FILES = ("~/.oci/oci_cli_rc", "~/.oci/cli-defaults")


class OciSettings(Settings):
    compartment_id: Annotated[str, AfterValidator(_compartment)] | None = Field(
        None,
        validation_alias="COMPARTMENT_ID",
        description="Watch only this compartment and those below it. Default: the whole tenancy.",
    )
    regions: str = Field(
        "",
        validation_alias="OCIMON_REGIONS",
        description="Regions to watch, separated by commas. Default: every subscribed region.",
    )
    endpoint: Endpoint | None = Field(
        None,
        validation_alias="OCIMON_OCI_ENDPOINT",
        description="Another base URL for all OCI services. `{region}` and `{service}` in it are filled in.",
    )
    rate: float = Field(
        8,
        ge=0.1,
        le=1000,
        validation_alias="OCIMON_OCI_RATE",
        description="Requests a second to OCI. A tenancy has 10 metric queries a second for all its clients.",
    )
    timeout: float = Field(
        15,
        gt=0,
        le=600,
        validation_alias="OCIMON_OCI_TIMEOUT",
        description="Seconds for one OCI call with its retries. A service known to be up gets 60% more.",
    )

    auth: AnyCaseMethod | None = Field(
        None,
        validation_alias="OCI_CLI_AUTH",
        description="How to sign in. Default: as the rc file or the profile says.",
    )
    config_file: str = Field(
        "", validation_alias="OCI_CLI_CONFIG_FILE", description="The config file. Default: `~/.oci/config`."
    )
    sdk_config_file: str = Field(
        "", validation_alias="OCI_CONFIG_FILE", description="The config file if `~/.oci/config` is missing."
    )
    profile: str = Field(
        "",
        validation_alias="OCI_CLI_PROFILE",
        description="The profile. Default: `default_profile` in the `oci` command's rc file, or `DEFAULT`.",
    )
    rc_file: str = Field(
        _USUAL_RC_FILES[0], validation_alias="OCI_CLI_RC_FILE", description="The `oci` command's rc file."
    )
    cli_endpoint: Endpoint | None = Field(
        None, validation_alias="OCI_CLI_ENDPOINT", description="Used if `OCIMON_OCI_ENDPOINT` is not set."
    )
    cert_bundle: str = Field(
        "",
        validation_alias="OCI_CLI_CERT_BUNDLE",
        description="A file of CA certificates to trust in place of the usual ones.",
    )
    federation_endpoint: Endpoint | None = Field(
        None,
        validation_alias="OCI_CLI_FEDERATION_ENDPOINT",
        description="The whole URL at which an instance principal gets its token.",
    )
    kubernetes_token_path: str = Field(
        "",
        validation_alias="OCI_KUBERNETES_SERVICE_ACCOUNT_TOKEN_PATH",
        description="The service account's token file, for OKE workload identity.",
    )
    kubernetes_token: SecretStr | None = Field(
        None,
        validation_alias="OCI_KUBERNETES_SERVICE_ACCOUNT_TOKEN_STRING",
        description="That token itself. Outranks the file.",
    )
    sdk_region: str = Field(
        "", validation_alias="OCI_REGION", description="Used if the profile has no region."
    )
    region: str = Field("", validation_alias="OCI_CLI_REGION", description="Overrides the profile's region.")

    # These are named as the profile's keys are.
    user: str = Field("", validation_alias="OCI_CLI_USER", description="Overrides the profile's user.")
    tenancy: str = Field(
        "", validation_alias="OCI_CLI_TENANCY", description="Overrides the profile's tenancy."
    )
    fingerprint: str = Field(
        "", validation_alias="OCI_CLI_FINGERPRINT", description="Overrides the profile's fingerprint."
    )
    key_file: str = Field(
        "", validation_alias="OCI_CLI_KEY_FILE", description="Overrides the profile's private key file."
    )
    key_content: SecretStr | None = Field(
        None, validation_alias="OCI_CLI_KEY_CONTENT", description="The private key itself, in PEM form."
    )
    pass_phrase: SecretStr | None = Field(
        None, validation_alias="OCI_CLI_PASSPHRASE", description="The private key's passphrase."
    )
    security_token_file: str = Field(
        "", validation_alias="OCI_CLI_SECURITY_TOKEN_FILE", description="Overrides the session token's file."
    )
    delegation_token_file: str = Field(
        "",
        validation_alias="OCI_CLI_DELEGATION_TOKEN_FILE",
        description="Overrides Cloud Shell's token file.",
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
        """What the environment says in place of the profile."""
        plain = {"user", "tenancy", "fingerprint", "key_file"}
        values = self.model_dump(include=plain | {"security_token_file", "delegation_token_file"})
        for key, secret in (("key_content", self.key_content), ("pass_phrase", self.pass_phrase)):
            values[key] = secret and secret.get_secret_value()
        return {key: value for key, value in values.items() if value}
