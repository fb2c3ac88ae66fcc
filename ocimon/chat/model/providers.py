"""This module chooses the model server, and the only credentials that go to it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, HttpUrl, SecretStr

from ocimon.chat.model.profiles import PROFILES, Api, Kind, Profile
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, sentences
from ocimon.core.network.faults import explain_error
from ocimon.core.network.route import Network, from_environment
from ocimon.core.settings import Settings
from ocimon.sources.oci.settings import OciSettings

Signer = Callable[[str, str, dict[str, str], bytes], dict[str, str]]
"""A Signer turns a request's method, URL, headers and body into the headers that authorise it."""

_DOMAINS: dict[Kind, tuple[str, ...]] = {
    "openai": (".api.openai.com",),
    "azure": (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"),
}
_GENAI_URL = "https://inference.generativeai.{region}.oci.{secondLevelDomain}"
_GENAI_GRANTS = ("manage generative-ai-response", "use generative-ai-family")
_ENTRA_URL = "https://login.microsoftonline.com"
_OPENAI_KEYS = ("sk-proj-", "sk-svcacct-", "sk-admin-")


def _fit_for_a_header(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if not (text.isascii() and text.isprintable()):
        raise ValueError(_("it holds a character that no key has"))
    return key


Key = Annotated[SecretStr, AfterValidator(_fit_for_a_header)]
_any_case = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)


class ModelSettings(Settings):
    provider: Annotated[Kind | Literal["off"] | None, _any_case] = Field(
        None,
        description="`openai`, `azure`, `oci` or `compatible`; `off` turns the model off. "
        "Default: whichever the other settings point to.",
    )
    model: str | None = Field(
        None, description="Model or deployment name. Default: `gpt-6-luna`; on OCI, `openai.gpt-oss-120b`."
    )
    calls: Annotated[Literal["native", "constrained"], _any_case] = Field(
        "native", description="`native` function calling, or `constrained` JSON output for small models."
    )
    share_names: bool = Field(False, description="Send the model real names instead of handles.")
    model_api: Annotated[Api | None, _any_case] = Field(
        None, description="`responses` or `chat`. Default: `chat` on a compatible server, else `responses`."
    )
    model_timeout: float | None = Field(
        None, gt=0, description="Seconds to wait for one reply. Default: 45, or 180 for constrained calls."
    )
    openai_api_key: Key | None = Field(
        None, validation_alias="OPENAI_API_KEY", description="The key for OpenAI, or for `OPENAI_BASE_URL`."
    )
    openai_base_url: HttpUrl | None = Field(
        None, validation_alias="OPENAI_BASE_URL", description="Another server, such as Ollama or vLLM."
    )
    azure_endpoint: HttpUrl | None = Field(
        None, validation_alias="AZURE_OPENAI_ENDPOINT", description="The Azure OpenAI resource's URL."
    )
    azure_api_key: Key | None = Field(
        None, validation_alias="AZURE_OPENAI_API_KEY", description="Its key. Default: sign in with Entra ID."
    )
    azure_token: Key | None = Field(
        None,
        validation_alias="AZURE_OPENAI_AD_TOKEN",
        description="A ready Entra ID token. Outranks the key.",
    )
    azure_scope: str = Field("https://ai.azure.com/.default", description="The scope of Entra ID tokens.")
    genai_region: Annotated[str | None, _any_case] = Field(
        None, pattern=r"^[a-z0-9-]+$", description="The region of OCI Generative AI, such as `ap-osaka-1`."
    )
    genai_api_key: Key | None = Field(
        None, description="An OCI Generative AI API key. Default: sign with the OCI identity in use."
    )
    genai_project: str | None = Field(None, description="The OCID of the Generative AI project.")
    genai_compartment: str | None = Field(None, description="The OCID of the compartment to run it in.")


@dataclass(frozen=True)
class Provider:
    kind: Kind
    url: str
    model: str
    api: Api
    sign: Signer = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict)
    renew: Callable[[], None] | None = field(default=None, repr=False)
    """This makes the next request sign in afresh. A fixed key cannot be renewed."""
    policy: Callable[[], str] | None = field(default=None, repr=False)
    """This words the IAM policy without which the server answers 404."""

    @property
    def profile(self) -> Profile:
        return PROFILES[self.kind]

    @property
    def place(self) -> str:
        host = urlsplit(self.url).netloc.rpartition("@")[2]
        return _("{provider} at {host}", provider=_title(self.kind), host=host)

    def network(self) -> Network:
        """Generative AI also takes the bundle and the proxy by which the rest of OCI is reached."""
        bundle = from_environment("SSL_CERT_FILE", "SSL_CERT_DIR")
        usual = Network("SSL_CERT_FILE", bundle, carries_questions=True)
        if self.kind != "oci":
            return usual
        from ocimon.sources.oci.config import read_options

        oci = read_options(OciSettings.load()).network
        return replace(usual, extra_bundle=oci.bundle, proxy=oci.proxy)


def _title(kind: Kind) -> str:
    return PROFILES[kind].title or _("the server")


def _entra_tokens(scope: str) -> Callable[[], str]:
    from azure.core.exceptions import AzureError
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    def token() -> str:
        try:
            return tokens()()
        except (AzureError, ValueError) as error:
            # Azure's library makes its own requests, and takes its bundle from these variables.
            network = Network("REQUESTS_CA_BUNDLE", from_environment("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))
            if fault := explain_error(error, network.route(_ENTRA_URL)):
                raise fault from error
            cause = _("Entra ID gave no token: {reason}", reason=str(error).splitlines()[0])
            raise OcimonError(cause, _("Run `az login`, or set AZURE_OPENAI_API_KEY.")) from error

    tokens = cache(lambda: get_bearer_token_provider(DefaultAzureCredential(), scope))
    return token


def _oci_signer() -> Signer:
    from ocimon.sources.oci.credentials import Credentials

    return Credentials(OciSettings.load()).signed_headers


def _genai_policy(compartment: str | None, has_key: bool) -> str:
    from ocimon.sources.oci.credentials import policy_for

    if not has_key:
        return policy_for(_GENAI_GRANTS, OciSettings.load(), compartment)
    where = f"compartment id {compartment}" if compartment and ".tenancy." not in compartment else "tenancy"
    line = "Allow any-user to {} in {} where all {{request.principal.type = 'generativeaiapikey'}}"
    return sentences(*(_("Add the policy: {policy}", policy=line.format(g, where)) for g in _GENAI_GRANTS))


def choose_provider(
    settings: ModelSettings,
    entra_tokens: Callable[[str], Callable[[], str]] = _entra_tokens,
    oci_signer: Callable[[], Signer] = _oci_signer,
) -> Provider | None:
    """This returns the configured server, if any. An identity is looked up only at the first request."""
    kind = settings.provider or _implied_kind(settings)
    if kind is None or kind == "off":
        return None
    url, key = _address(kind, settings)

    @cache
    def signer() -> Signer:
        if not key and kind != "azure":
            return oci_signer() if kind == "oci" else lambda *_: {}
        token = key.get_secret_value if key else entra_tokens(settings.azure_scope)
        return lambda *_: {"Authorization": f"Bearer {token()}"}

    is_oci = kind == "oci"
    headers = {"OpenAI-Project": settings.genai_project, "opc-compartment-id": settings.genai_compartment}
    return Provider(
        kind,
        url,
        settings.model or PROFILES[kind].default_model,
        settings.model_api or PROFILES[kind].default_api,
        lambda *request: signer()(*request),
        {name: value for name, value in headers.items() if value and is_oci},
        signer.cache_clear if not key and kind in ("oci", "azure") else None,
        partial(_genai_policy, settings.genai_compartment, bool(key)) if is_oci else None,
    )


def _implied_kind(settings: ModelSettings) -> Kind | None:
    if settings.genai_region:
        return "oci"
    if settings.openai_base_url:
        return _kind_at(f".{settings.openai_base_url.host}")
    if settings.azure_endpoint or settings.azure_api_key:
        return "azure"
    if settings.genai_api_key:
        return "oci"
    return "openai" if settings.openai_api_key else None


def _kind_at(host: str) -> Kind:
    if ".oci." in host:
        from ocimon.sources.oci.regions import is_realm_domain  # OCI's SDK is slow to import.

        if is_realm_domain(host.rpartition(".oci.")[2]):
            return "oci"
    return next((kind for kind, domains in _DOMAINS.items() if host.endswith(domains)), "compatible")


def _address(kind: Kind, settings: ModelSettings) -> tuple[str, SecretStr | None]:
    """This is the base URL and its key. OPENAI_API_KEY goes to OPENAI_BASE_URL unless plainly OpenAI's."""
    base, key = str(settings.openai_base_url or ""), settings.openai_api_key
    if kind == "openai":
        return base or "https://api.openai.com/v1", key
    if key and key.get_secret_value().startswith(_OPENAI_KEYS):
        key = None
    azure_key = settings.azure_token or settings.azure_api_key
    own_key = {"azure": azure_key, "oci": settings.genai_api_key}.get(kind)
    if kind == "azure" and settings.azure_endpoint:
        resource = f"{str(settings.azure_endpoint).rstrip('/')}/".partition("/openai/")[0].rstrip("/")
        return f"{resource}/openai/v1", own_key
    if kind == "oci" and settings.genai_region:
        from ocimon.sources.oci.regions import regional_url  # OCI's SDK is slow to import.

        return f"{regional_url(_GENAI_URL, settings.genai_region)}/openai/v1", own_key
    if not base:
        needed = {"azure": "AZURE_OPENAI_ENDPOINT", "oci": "OCIMON_GENAI_REGION"}.get(kind, "OPENAI_BASE_URL")
        cause = _("No address is set for {provider}.", provider=_title(kind))
        raise OcimonError(cause, _("Set {setting}, or OCIMON_PROVIDER=off.", setting=needed))
    return base, own_key or key
