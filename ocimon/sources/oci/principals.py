"""A principal is an identity that OCI gives to a machine. Its signer fetches tokens by its own requests."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import oci
from oci.auth import signers

from ocimon.core.i18n import N_, _
from ocimon.core.network.faults import explain_error, explain_reply
from ocimon.core.network.route import Network, NetworkError, bundle_path
from ocimon.sources.oci.config import CliOptions
from ocimon.sources.oci.settings import AuthMethod, OciSettings

Signer = Any
"""The SDK is untyped."""

# By default these retry for minutes where there is no metadata service.
_ONCE = {"retry_strategy": oci.retry.NoneRetryStrategy()}
_FEDERATE_ONCE = {
    **_ONCE,
    "federation_client_retry_strategy": oci.retry.NoneRetryStrategy(),
    "federation_client_circuit_breaker_strategy": oci.circuit_breaker.NoCircuitBreakerStrategy(),
}
PRINCIPALS: Mapping[AuthMethod, Callable[..., Signer]] = {
    "instance_principal": partial(signers.InstancePrincipalsSecurityTokenSigner, **_FEDERATE_ONCE),
    "instance_obo_user": partial(signers.InstancePrincipalsDelegationTokenSigner, **_FEDERATE_ONCE),
    "resource_principal": signers.get_resource_principals_signer,
    "oke_workload_identity": partial(signers.get_oke_workload_identity_resource_principal_signer, **_ONCE),
}
_ON_AN_INSTANCE = ("instance_principal", "instance_obo_user")
_METADATA_HOST = signers.InstancePrincipalsSecurityTokenSigner.IMDS_IPV4_HOST
_WORKS_ONLY = {
    "instance_principal": N_("OCI_CLI_AUTH={method} works only on an OCI instance."),
    "instance_obo_user": N_("OCI_CLI_AUTH={method} works only in Cloud Shell."),
    "resource_principal": N_(
        "OCI_CLI_AUTH={method} works only where OCI sets the OCI_RESOURCE_PRINCIPAL_* variables."
    ),
    "oke_workload_identity": N_("OCI_CLI_AUTH={method} works only in a pod of an enhanced OKE cluster."),
}


def signer_options(
    method: AuthMethod, settings: OciSettings, options: CliOptions, token: str
) -> dict[str, Any]:
    """These are the arguments that the `oci` command gives the signer."""
    arguments: dict[str, Any] = {}
    if method in _ON_AN_INSTANCE:
        arguments = {
            "delegation_token": token,
            "federation_endpoint": settings.federation_endpoint,
            "federation_client_cert_bundle_verify": options.bundle and str(bundle_path(options.bundle)),
        }
    elif method == "oke_workload_identity":
        secret = settings.kubernetes_token
        arguments = {
            "service_account_token_path": settings.kubernetes_token_path,
            "service_account_token": secret and secret.get_secret_value(),
        }
    return {name: value for name, value in arguments.items() if value}


def principal_remedy(method: AuthMethod, options: CliOptions) -> str:
    if method in _ON_AN_INSTANCE and _network(method, options).route(f"http://{_METADATA_HOST}").proxy:
        remedy = N_("A proxy cannot reach the instance's metadata service: add {host} to NO_PROXY.")
        return _(remedy, host=_METADATA_HOST)
    return _(_WORKS_ONLY[method], method=method)


def network_fault(error: Exception, method: AuthMethod, options: CliOptions) -> NetworkError | None:
    """The result says how TLS or a proxy caused a signer's error, if either did."""
    network = _network(method, options)
    if request := getattr(error, "request", None):
        return explain_error(error, network.route(request.url))
    # Of a reply that is not JSON, the SDK keeps only this message.
    if page := re.search(r"(?s)auth service \((\S+)\): (.*)", str(getattr(error, "message", ""))):
        return explain_reply(vars(error)["status"], page[2].encode(), network.route(page[1]))
    return None


def _network(method: AuthMethod, options: CliOptions) -> Network:
    """No signer knows of the rc file's proxy, and only an instance's takes the `oci` command's bundle."""
    if method in _ON_AN_INSTANCE:
        return replace(options.network, proxy=None)
    in_a_pod = method == "oke_workload_identity"
    return Network("OCI_KUBERNETES_SERVICE_ACCOUNT_CERT_PATH" if in_a_pod else "REQUESTS_CA_BUNDLE")
