"""This module finds the older pool members that lend their past to a new one, which has none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import islice

from ocimon.analysis.moves import LEAD_IN
from ocimon.analysis.triage import BOOT
from ocimon.catalog.fleet import Resource
from ocimon.core.times import Window
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.context import Context

_MOST_ELDERS = 3


def elders_of(context: Context, resources: Sequence[Resource], window: Window) -> dict[str, list[Resource]]:
    """Each member of the resources' pools that was launched in the window has a few, by its OCID.

    The departed are sought only for a pool that was wholly replaced, since that takes a survey.
    """
    if not (asked := set(map(_pool, resources)) - {""}):
        return {}
    running = [one for one in context.fleet.instances.values() if one.running]
    members = {one.id: one for one in (*resources, *running) if _pool(one) in asked}
    young = [one for one in members.values() if one.created and window.start < one.created < window.end]
    elders = _among(running, young) if young else {}
    if orphans := [one for one in young if one.id not in elders]:
        mates = with_pool_mates(context, orphans, Window(window.start - LEAD_IN, window.end), window)
        pools = {one.node_pool_id for one in orphans} - {""}
        workers = (one for one in context.fleet.instances.values() if one.node_pool_id in pools)
        elders |= _among([*mates, *workers], orphans)
    return elders


def _pool(resource: Resource) -> str:
    return resource.pool_id or resource.node_pool_id


def _among(members: Iterable[Resource], young: Sequence[Resource]) -> dict[str, list[Resource]]:
    pools, elders = defaultdict(list), {}
    for member in sorted(members, key=lambda one: one.id):
        pools[_pool(member)].append(member)
    for one in young:
        there = (mate for mate in pools[_pool(one)] if one.created and _was_settled(mate, one.created))
        if some := list(islice(there, _MOST_ELDERS)):
            elders[one.id] = some
    return elders


def _was_settled(member: Resource, moment: datetime) -> bool:
    return member.was_there_in(Window(moment - LEAD_IN, moment - BOOT))
