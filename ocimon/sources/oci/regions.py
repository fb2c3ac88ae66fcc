"""The SDK knows each region's realm and each realm's domain, and reads the user's additions to them."""

from oci import regions


def regional_url(template: str, region: str) -> str:
    """The template's `{secondLevelDomain}` becomes the domain of the region's realm."""
    return str(regions.endpoint_for("", region, service_endpoint_template=template))


def is_realm_domain(domain: str) -> bool:
    return domain in regions.REALMS.values()
