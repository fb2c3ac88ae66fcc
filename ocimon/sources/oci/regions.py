"""The SDK knows each region's realm and each realm's domain, and reads the user's additions to them."""

import re

from oci import regions

from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.sources.protocol import SourceError


def region_name(text: str) -> str:
    """A short name such as `PHX` becomes the full one, `us-phoenix-1`."""
    if not re.fullmatch(r"[a-z0-9.-]+", name := fold(text)):
        raise SourceError(_("{text!r} is not an OCI region.", text=text), _("Name one as in ap-tokyo-1."))
    return str(regions.get_region_from_short_name(name))


def regional_url(template: str, region: str) -> str:
    """The template's `{secondLevelDomain}` becomes the domain of the region's realm."""
    return str(regions.endpoint_for("", region, service_endpoint_template=template))


def is_realm_domain(domain: str) -> bool:
    return domain in regions.REALMS.values()
