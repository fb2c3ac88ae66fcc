"""This module reads OCIDs, and links to the OCI Console, which has another address in each realm."""

from urllib.parse import quote

from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import RESOURCE_KINDS

_CONSOLE_HOSTS = {
    "oc1": "cloud.oracle.com",
    "oc2": "console.{region}.oraclegovcloud.com",
    "oc3": "console.{region}.oraclegovcloud.com",
    "oc4": "console.{region}.oraclegovcloud.uk",
    "oc10": "oc10.cloud.oracle.com",
    "oc19": "cloud.oracle.eu",
}


def is_of_an_instance(ocid: str) -> bool:
    """The OCID tells, even where the fleet no longer has the instance."""
    return ocid.startswith("ocid1.instance.")


def console_url(resource: Resource) -> str:
    """The link opens the resource in the Console. It is empty where that realm's Console is not known."""
    # An OCID reads ocid1.<type>.<realm>.<region>.<id>.
    realm, path = "".join(resource.id.lower().split(".")[2:3]), RESOURCE_KINDS[resource.kind].console_path
    if realm not in _CONSOLE_HOSTS or not path:
        return ""
    ocid, region = quote(resource.id, safe=""), quote(resource.region, safe="")
    return f"https://{_CONSOLE_HOSTS[realm].format(region=region)}/{path}/{ocid}?region={region}"
