"""This module finds the services that a page shows, and what stands behind a balancer. It draws nothing."""

from contextlib import suppress
from itertools import accumulate

from ocimon.catalog.fleet import Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.core.errors import InputError
from ocimon.core.i18n import _, ngettext, sentences
from ocimon.metrics.snapshot import Snapshot
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result, iso
from ocimon.tools.kit.scoping import names_of_kinds
from ocimon.tools.kit.selection import find, matching
from ocimon.tools.overview import OverviewQuery, overview
from ocimon.ui.state.url import UrlState
from ocimon.ui.views.fleet_data import page_window

BALANCER = RESOURCE_KINDS["load_balancer"]
"""Only this kind's backends can be read."""
_MOST_COMPARTMENTS = 20
"""Balancers are listed by compartment, so an instance's are looked for in only this many of the nearest."""


class _Services(Scope):
    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(SERVICE_KINDS)


def services_in(fleet: Fleet, url: UrlState) -> list[Resource]:
    """These services pass the page's filters. The instances' part reports a filter that is wrong."""
    with suppress(InputError):
        names = names_of_kinds(fleet, url.scope.instances or (), SERVICE_KINDS)
        scope = _Services(**url.scope.model_dump() | {"instances": names})
        found = matching(fleet, scope) if fleet.services else []
        return [service for service in found if service.state != "TERMINATED"]
    return []


def searched_alone(fleet: Fleet, url: UrlState) -> list[Resource]:
    """These are the services that the search finds, if it finds no instance."""
    if not fleet.services:
        return []
    with suppress(InputError):
        found = [one for name in url.scope.instances or () for one in find(fleet, name, fleet.resources)]
        return [] if any(one.id in fleet.instances for one in found) else found
    return []


def backends_of(context: Context, ocid: str) -> Result:
    """The rows are the balancer's backends with their live metrics. The notes say why any are missing."""
    balancer = context.fleet.services[ocid]
    home = (balancer.region, balancer.compartment_id)
    beside = [
        i for i in context.fleet.instances.values() if (i.region, i.compartment_id) == home and i.running
    ]
    backends = context.snapshot.backends([balancer], beside).get(ocid)
    if backends is None:
        why = _("Its backends could not be read. That needs the permission to {grant}.", grant=BALANCER.grant)
        return context.result("", notes=[why])
    notes = [_unknown_addresses(backends.unknown)] if backends.unknown else []
    if not backends.ids:
        return context.result("", notes=notes or [_("It has no backends.")])
    end = page_window(context).end
    if end < context.snapshot.as_of:
        notes.append(_("These are its backends now, with their values at {time}.", time=context.time(end)))
    # A balancer can have more backends than a question may name.
    query = OverviewQuery(end=iso(end)).model_copy(update={"instances": list(backends.ids)})
    result = overview(query, Context(context.snapshot.renewed(), context.view))
    columns = [column for column in result.columns if column.key not in ("region", "shape")]
    return result.model_copy(update={"columns": columns, "notes": notes, "read_as": _("Backends")})


def _unknown_addresses(count: int) -> str:
    return sentences(
        ngettext(
            "{count:,} backend's address belongs to no instance that is known.",
            "{count:,} backends' addresses belong to no instance that is known.",
            count,
        ),
        _("Matching them needs the permission to inspect private-ips and vnic-attachments."),
    )


def balancers_before(snapshot: Snapshot, instance: Resource) -> list[Resource]:
    """These balancers are known to have the instance as a backend."""
    balancers = [
        one for one in snapshot.fleet.of_kinds(BALANCER.key).values() if one.region == instance.region
    ]
    above = _lineage(instance.compartment)
    homes = {one.compartment for one in balancers}
    paths = sorted(homes, key=lambda path: (len(_lineage(path) ^ above), path))
    near = [one for one in balancers if one.compartment in paths[:_MOST_COMPARTMENTS]]
    behind = snapshot.backends(near, [instance]) if near else {}
    return [one for one in near if one.id in behind and instance.id in behind[one.id].ids]


def _lineage(path: str) -> set[str]:
    return set(accumulate(path.split("/"), "{}/{}".format))
