"""This module links to the OCI Console, which has another address in each realm."""

from urllib.parse import quote

from ocimon.catalog.fleet import Resource

_CONSOLE_HOSTS = {
    "oc1": "cloud.oracle.com",
    "oc2": "console.{region}.oraclegovcloud.com",
    "oc3": "console.{region}.oraclegovcloud.com",
    "oc4": "console.{region}.oraclegovcloud.uk",
    "oc10": "oc10.cloud.oracle.com",
    "oc19": "cloud.oracle.eu",
}


def console_url(instance: Resource) -> str:
    """The link opens the instance in the Console. It is empty where that realm's Console is not known."""
    # An OCID reads ocid1.<type>.<realm>.<region>.<id>.
    realm = "".join(instance.id.lower().split(".")[2:3])
    if realm not in _CONSOLE_HOSTS:
        return ""
    ocid, region = quote(instance.id, safe=""), quote(instance.region, safe="")
    return f"https://{_CONSOLE_HOSTS[realm].format(region=region)}/compute/instances/{ocid}?region={region}"
