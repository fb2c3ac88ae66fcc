"""This module tells how services and instances relate: what is behind a balancer, and what shares a scope."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ocimon.catalog.fleet import Backends, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.nouns import counted, speaking_of
from ocimon.core.i18n import _, all_of, ngettext, sentences, some_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import SEVERAL
from ocimon.tools.kit.result import Fact, Row


class Behind(NamedTuple):
    fact: Fact
    cells: Row


def backends(context: Context, resources: Sequence[Resource]) -> dict[str, Behind]:
    """Each balancer among the resources is told of, even if only to say that it could not be read."""
    balancers = [one for one in resources if RESOURCE_KINDS[one.kind].role == "balancer"]
    if not balancers:
        return {}
    context.include_details()
    found = context.snapshot.backends(balancers)
    return {one.id: _behind(context, one, found.get(one.id)) for one in balancers}


def _behind(context: Context, balancer: Resource, found: Backends | None) -> Behind:
    row = context.row(balancer)
    if found is None:
        return Behind(context.fact(row, _("Its backends could not be read.")), {"backends": None})
    labels = sorted(context.fleet.labels[ocid] for ocid in found.ids if ocid in context.fleet.labels)
    unknown = found.unknown + len(found.ids) - len(labels)
    known = _("Its backends: {labels}.", labels=some_of(labels, SEVERAL)) if labels else ""
    others = ngettext(
        "It has {count:,} backend address that could not be traced to a machine.",
        "It has {count:,} backend addresses that could not be traced to a machine.",
        unknown,
    )
    text = sentences(known, others if unknown else "") or _("It has no backends.")
    return Behind(context.fact(row, text), {"backends": labels, "unknown_backends": unknown})


def also_in_scope(services: Mapping[str, Sequence[Resource]]) -> list[str]:
    counts = []
    for kind, members in services.items():
        with speaking_of(kind):
            counts.append(counted(len(members)))
    return [_("Also running in this scope: {services}.", services=all_of(counts))] if counts else []
