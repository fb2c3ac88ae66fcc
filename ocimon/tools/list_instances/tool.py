"""This module selects, groups and tabulates the instances of `list_instances`."""

from collections.abc import Iterable
from itertools import chain
from math import inf
from typing import Literal

from pydantic import Field

from ocimon.catalog.fleet import INSTANCE, UNLISTED, Resource
from ocimon.catalog.nouns import _
from ocimon.core.i18n import N_, listed, sentences
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns, groups_of
from ocimon.tools.kit.kinds import KindScope, of_any_kind, services_beside
from ocimon.tools.kit.numbers import FEW, SEVERAL
from ocimon.tools.kit.result import Column, Fact, Result, Row, iso
from ocimon.tools.kit.tool import Tool
from ocimon.tools.list_instances import wording
from ocimon.tools.list_instances.facts import details, group_facts, instance_facts
from ocimon.tools.list_instances.services import also_in_scope, backends

_QUOTED_GROUPS = 5
_OKE = ("cluster", "node_pool")
_OF_MACHINES = ("shape", "ocpus", "memory_gb", "availability_domain", "fault_domain", "pool", *_OKE, "image")
_READ_AS = {
    None: N_("existing instances"),
    "running": N_("running instances"),
    "stopped": N_("stopped instances"),
    "terminated": N_("terminated instances"),
    "all": N_("all instances"),
}


class InventoryQuery(Grouping, KindScope):
    state: Literal["running", "stopped", "terminated", "all"] | None = Field(
        None, description="Default: not terminated."
    )
    sort: Literal["newest", "oldest", "largest", "smallest"] | None = Field(
        None, description="By launch time or OCPUs."
    )
    limit: int | None = Field(None, ge=1, description="Most rows.")

    @property
    def only_for_instances(self) -> list[str]:
        by_size = [f"sort {self.sort}"] if self.sort in ("largest", "smallest") else []
        return super().only_for_instances + by_size


@of_any_kind
def list_instances(query: InventoryQuery, context: Context) -> Result:
    """Lists or counts instances: state, shape, tags, addresses, age, total OCPUs and GB. No metrics."""
    selection = context.select(query, remembered=True)
    instances = [i for i in selection.instances if _in_state(i, query.state, selection.named)]
    instances.sort(key=lambda instance: (_rank(instance, query.sort), context.fleet.labels[instance.id]))
    is_single, is_sized = len(instances) == 1, query.kind == INSTANCE
    titles = {"ocpus": _("OCPUs"), "memory_gb": _("Memory (GB)")} if is_sized else {}
    sizes = [Column(key=key, title=title, kind="number", decimals=0) for key, title in titles.items()]
    # The names of clusters come with the details, which a long list of other machines does not wait for.
    is_detailed = is_sized and (len(instances) <= SEVERAL or all(i.cluster_id for i in instances))
    if instances and is_detailed:
        detailed = context.snapshot.with_details().fleet.resources
        instances = [detailed.get(instance.id, instance) for instance in instances]
    headline = wording.tally(instances)
    summary = wording.described(context, instances[0], selection.named) if is_single else headline.text
    facts: Iterable[Fact] = ()
    if query.group_by:
        groups = sorted(groups_of(context, query, instances).items(), key=lambda g: (-len(g[1]), g[0]))
        rows = [
            {"group": name, "count": len(members), **(wording.total_size(members) if is_sized else {})}
            for name, members in groups
        ]
        columns = [*group_columns(context, query), *sizes]
        facts = group_facts(context, dict(groups))
        if largest := listed(f"{row['group']} {row['count']:,}" for row in rows[:_QUOTED_GROUPS]):
            summary = sentences(summary, _("Largest first: {groups}.", groups=largest))
    else:
        is_few = is_single or (selection.named and len(instances) <= FEW)
        behind = backends(context, instances) if is_few else {}
        rows = [_row(context, i) | (behind[i.id].cells if i.id in behind else {}) for i in instances]
        has_workers = is_detailed and any(i.cluster_id for i in instances)
        keys = ["compartment", "region", *(_OKE if has_workers else ()), *(["shape"] if is_sized else ())]
        places = map(context.column, keys)
        columns = [context.column("instance"), Column(key="state", title=_("State")), *places, *sizes]
        if is_single:
            headline = wording.size_fact(context, instances[0])
            facts = details(context, instances)
        else:
            facts = instance_facts(context, instances, query.sort)
            summary = sentences(wording.leaders(context, instances[: query.limit], query.sort), summary)
        facts = chain((one.fact for one in behind.values()), facts)
        summary = sentences(summary, *(one.fact.text for one in behind.values() if is_single))
        if query.sort in ("newest", "oldest"):
            columns.insert(1, Column(key="created", title=_("Launched"), kind="time"))
    return context.result(
        summary,
        selection=selection,
        read_as=_(_READ_AS[query.state]),
        headline=headline,
        facts=facts,
        total=len(rows),
        rows=rows[: query.limit],
        columns=columns,
        notes=also_in_scope(services_beside(query, context, selection)),
    )


def _rank(instance: Resource, sort: str | None) -> tuple[float, ...]:
    """An instance whose size or age is unknown comes last."""
    if sort == "largest":
        return -(instance.ocpus or 0), -(instance.memory_gb or 0)
    if sort == "smallest":
        return instance.ocpus or inf, instance.memory_gb or inf
    if sort and instance.created:
        return (instance.created.timestamp() * (-1 if sort == "newest" else 1),)
    return (inf,)


def _in_state(instance: Resource, state: str | None, named: bool) -> bool:
    if state == "running":
        return instance.running
    if state is None:
        return named or instance.state not in ("TERMINATED", UNLISTED)
    return state in ("all", instance.state.lower())


def _row(context: Context, instance: Resource) -> Row:
    is_machine = instance.kind == INSTANCE
    plain = ("state", *(_OF_MACHINES if is_machine else ["availability_domain"]))
    return context.row(
        instance,
        **{key: getattr(instance, key) for key in plain},
        tags=dict(instance.tags),
        **({"addresses": list(instance.addresses)} if is_machine else {}),
        created=iso(instance.created),
    )


LIST_INSTANCES = Tool(
    list_instances,
    role="inventory",
    words={
        "sort=largest": """(biggest|largest|beefiest) (box|instance|machine|server|vm|host),
        (一番|いちばん|最も)(大きい|でかい)(インスタンス|サーバ|サーバー|マシン)""",
        "sort=smallest": """(smallest|tiniest) (box|instance|machine|server|vm|host),
        (一番|いちばん|最も)小さい(インスタンス|サーバ|サーバー|マシン)""",
        "sort=newest": "newest, recently (launched|created), (一番|いちばん|最も)新しい, 新しい順",
        "sort=oldest": "oldest, (一番|いちばん|最も)古い, 古い順",
    },
)
