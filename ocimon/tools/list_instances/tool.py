"""This module selects, groups and tabulates the instances of `list_instances`."""

from collections.abc import Iterable
from typing import Literal

from pydantic import Field

from ocimon.catalog.fleet import UNLISTED, Instance
from ocimon.core.i18n import N_, _, listed, sentences
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns, groups_of
from ocimon.tools.kit.result import Column, Fact, Result, Row, iso
from ocimon.tools.kit.tool import Tool
from ocimon.tools.list_instances import wording

_QUOTED_GROUPS = 5
_READ_AS = {
    None: N_("existing instances"),
    "running": N_("running instances"),
    "stopped": N_("stopped instances"),
    "terminated": N_("terminated instances"),
    "all": N_("all instances"),
}


class InventoryQuery(Grouping, Scope):
    state: Literal["running", "stopped", "terminated", "all"] | None = Field(
        None, description="Default: not terminated."
    )


def list_instances(query: InventoryQuery, context: Context) -> Result:
    """Lists or counts instances: state, shape, tags, addresses, total OCPUs and GB. No metrics."""
    selection = context.select(query, remembered=True)
    instances = [i for i in selection.instances if _in_state(i, query.state, selection.named)]
    instances.sort(key=lambda instance: context.fleet.labels[instance.id])
    sizes = [
        Column(key="ocpus", title=_("OCPUs"), kind="number", decimals=0),
        Column(key="memory_gb", title=_("Memory (GB)"), kind="number", decimals=0),
    ]
    is_single = len(instances) == 1
    if is_single:
        instances = [context.snapshot.with_details().fleet.instances.get(instances[0].id, instances[0])]
    headline = wording.tally(instances)
    summary = wording.described(context, instances[0]) if is_single else headline.text
    facts: Iterable[Fact] = ()
    if query.group_by:
        groups = sorted(groups_of(context, query, instances).items(), key=lambda g: (-len(g[1]), g[0]))
        rows = [
            {"group": name, "count": len(members), **wording.total_size(members)} for name, members in groups
        ]
        columns = [*group_columns(context, query), *sizes]
        facts = wording.group_facts(groups)
        if largest := listed(f"{row['group']} {row['count']:,}" for row in rows[:_QUOTED_GROUPS]):
            summary = sentences(summary, _("Largest first: {groups}.", groups=largest))
    else:
        rows = [_row(context, instance) for instance in instances]
        places = map(context.column, ("compartment", "region", "shape"))
        columns = [context.column("instance"), Column(key="state", title=_("State")), *places, *sizes]
        if is_single:
            headline = wording.size_fact(context, instances[0])
            facts = wording.details(context, instances, with_addresses=selection.named)
        else:
            facts = wording.instance_facts(context, instances)
    return context.result(
        summary,
        selection=selection,
        read_as=_(_READ_AS[query.state]),
        headline=headline,
        facts=facts,
        rows=rows,
        columns=columns,
    )


def _in_state(instance: Instance, state: str | None, named: bool) -> bool:
    if state == "running":
        return instance.running
    if state is None:
        return named or instance.state not in ("TERMINATED", UNLISTED)
    return state in ("all", instance.state.lower())


def _row(context: Context, instance: Instance) -> Row:
    plain = ("state", "shape", "ocpus", "memory_gb", "availability_domain", "fault_domain", "pool", "image")
    return context.row(
        instance,
        **{key: getattr(instance, key) for key in plain},
        tags=dict(instance.tags),
        addresses=list(instance.addresses),
        created=iso(instance.created),
    )


LIST_INSTANCES = Tool(
    list_instances,
    role="inventory",
)
