"""This tool lists or counts the inventory."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ocimon.catalog.fleet import UNLISTED, Instance
from ocimon.core.i18n import N_, _, listed, ngettext, pgettext, sentences
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns, groups_of
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.result import Column, Result, Row, iso
from ocimon.tools.kit.terms import term
from ocimon.tools.kit.tool import Tool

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
        None, description="Default: every instance that is not terminated."
    )


def list_instances(query: InventoryQuery, context: Context) -> Result:
    """Lists or counts instances, with their state, shape, OCPUs, memory size, tags and addresses.

    It reads no metrics.
    """
    selection = context.select(query, remembered=True)
    instances = [i for i in selection.instances if _in_state(i, query.state, selection.named)]
    instances.sort(key=lambda instance: context.fleet.labels[instance.id])
    sizes = [
        Column(key="ocpus", title=_("OCPUs"), kind="number", decimals=0),
        Column(key="memory_gb", title=_("Memory (GB)"), kind="number", decimals=0),
    ]
    summary = _summary(context, instances)
    if query.group_by:
        groups = sorted(groups_of(context, query, instances).items(), key=lambda g: (-len(g[1]), g[0]))
        rows = [{"group": name, "count": len(members), **_total_size(members)} for name, members in groups]
        columns = [*group_columns(context, query), *sizes]
        if largest := listed(f"{row['group']} {row['count']:,}" for row in rows[:_QUOTED_GROUPS]):
            summary = sentences(summary, _("Largest first: {groups}.", groups=largest))
    else:
        rows = [_row(context, instance) for instance in instances]
        places = map(context.column, ("compartment", "region", "shape"))
        columns = [context.column("instance"), Column(key="state", title=_("State")), *places, *sizes]
    read_as = _(_READ_AS[query.state])
    return context.result(summary, selection=selection, read_as=read_as, rows=rows, columns=columns)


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


def _total_size(instances: Sequence[Instance]) -> Row:
    return {key: sum(getattr(i, key) or 0 for i in instances) for key in ("ocpus", "memory_gb")}


def _summary(context: Context, instances: Sequence[Instance]) -> str:
    if not instances:
        return _("No instance was found in this scope.")
    states = Counter(term("state", instance.state).lower() for instance in instances).most_common()
    if len(instances) == 1 and (only := instances[0]).ocpus:
        ocpus = ngettext("{ocpus:,g} OCPU", "{ocpus:,g} OCPUs", round(only.ocpus), ocpus=only.ocpus)
        label, state = context.fleet.labels[only.id], states[0][0]
        size = listed([only.shape, ocpus, f"{only.memory_gb or 0:,.10g} GB"])
        place = listed([only.compartment, only.region])
        return _("{label} is {state}: {size}, in {place}.", label=label, state=state, size=size, place=place)
    counts = listed(pgettext("instances", "{count:,} {state}", count=n, state=state) for state, n in states)
    return _("{instances}: {states}.", instances=count_instances(len(instances)), states=counts)


LIST_INSTANCES = Tool(
    list_instances,
    worded=["state"],
    may_quote_alarms=False,
    examples={"Enumerate the servers in compartment_1": {"compartment": "compartment_1"}},
    role="inventory",
)
