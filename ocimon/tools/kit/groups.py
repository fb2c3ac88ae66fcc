"""This module finds the groups that some instances share their load with."""

from collections.abc import Iterable
from dataclasses import replace

from ocimon.analysis.groups import Group, sharing_groups
from ocimon.catalog.fleet import Resource
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.group_peaks import month_before
from ocimon.tools.kit.resizes import with_resizes


def groups_with(context: Context, instances: Iterable[Resource]) -> tuple[list[Group], list[str]]:
    """These are the groups of any of the instances, each with all the members that it had this month.

    The notes say where a resize may be unknown.
    """
    ids, window = {instance.id for instance in instances}, month_before(context.snapshot.as_of)

    def chosen(everyone: Iterable[Resource]) -> list[Group]:
        return [group for group in sharing_groups(everyone) if any(one.id in ids for one in group.members)]

    known = chosen(i for i in context.fleet.instances.values() if i.existed_in(window))
    # Only metrics show which pool a stopped instance was in.
    if not known and all(instance.running for instance in context.fleet.of(ids)):
        return [], []
    context.with_group_names([group.running[0] for group in known])
    churns = context.snapshot.churning()
    context.include_departed(window, churns, mates_of=[one for group in known for one in group.members])
    steady = (i for i in context.fleet.instances.values() if i.running or not any(c.holds(i) for c in churns))
    groups = chosen(context.snapshot.present_in(window, steady))
    running, notes = with_resizes(context, [one for group in groups for one in group.running], window.start)
    dated = {member.id: member for member in running}
    return [replace(g, members=[dated.get(one.id, one) for one in g.members]) for g in groups], notes
