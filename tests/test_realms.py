import pytest

from ocimon.catalog.fleet import Resource
from ocimon.catalog.realms import console_url


@pytest.mark.parametrize(
    ("realm", "region", "host"),
    [
        ("oc1", "ap-tokyo-1", "cloud.oracle.com"),
        ("OC2", "us-luke-1", "console.us-luke-1.oraclegovcloud.com"),
        ("oc3", "us-gov-ashburn-1", "console.us-gov-ashburn-1.oraclegovcloud.com"),
        ("oc4", "uk-gov-london-1", "console.uk-gov-london-1.oraclegovcloud.uk"),
        ("oc19", "eu-madrid-2", "cloud.oracle.eu"),
    ],
)
def test_the_link_leads_to_the_console_of_the_instance_s_realm(realm, region, host):
    ocid = f"ocid1.instance.{realm}.{region}.abc"
    link = console_url(Resource(ocid, "web", region, "compartment"))
    assert link == f"https://{host}/compute/instances/{ocid}?region={region}"


@pytest.mark.parametrize("ocid", ["ocid1.instance.oc8.ap-chiyoda-1.abc", "web-01"])
def test_there_is_no_link_where_the_console_is_unknown(ocid):
    assert console_url(Resource(ocid, "web", "ap-chiyoda-1", "compartment")) == ""
