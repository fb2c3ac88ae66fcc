"""The inventory, listed or counted."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ocimon.catalog.fleet import UNLISTED, Instance
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import Grouping, group_columns, groups_of
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.result import Column, Result, Row, iso

_QUOTED_GROUPS = 5
_STATES = {"running": "稼働中", "stopped": "停止中", "terminated": "終了済み"}


class InventoryQuery(Grouping, Scope):
    state: Literal["running", "stopped", "terminated", "all"] | None = Field(
        None, description="Default: every instance that is not terminated."
    )


def list_instances(query: InventoryQuery, context: Context) -> Result:
    """Lists or counts instances, with their state, shape, OCPUs, memory size, tags and addresses.

    It reads no metrics.
    """
    say = context.say
    selection = context.select(query, remembered=True)
    instances = [i for i in selection.instances if _in_state(i, query.state, selection.named)]
    instances.sort(key=lambda instance: context.fleet.labels[instance.id])
    sizes = [
        Column(key="ocpus", title="OCPUs", kind="number", decimals=0),
        Column(key="memory_gb", title=say("Memory (GB)", "メモリー (GB)"), kind="number", decimals=0),
    ]
    summary = _counted(context, instances)
    if query.group_by:
        groups = sorted(groups_of(context, query, instances).items(), key=lambda g: (-len(g[1]), g[0]))
        rows = [{"group": name, "count": len(members), **_total_size(members)} for name, members in groups]
        columns = [*group_columns(context, query), *sizes]
        if largest := say(", ", "、").join(f"{r['group']} {r['count']:,}" for r in rows[:_QUOTED_GROUPS]):
            summary += say(f" Largest first: {largest}.", f"多い順: {largest}。")
    else:
        rows = [_row(context, instance) for instance in instances]
        state = Column(key="state", title=say("State", "状態"))
        kinds = ("compartment", "region", "shape")
        columns = [context.column("instance"), state, *map(context.column, kinds), *sizes]
    read_as = say(
        f"{query.state or 'existing'} instances", f"{_STATES.get(query.state or '', '')}インスタンスの一覧"
    )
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


def _counted(context: Context, instances: Sequence[Instance]) -> str:
    say = context.say
    if not instances:
        return say("No instance was found in this scope.", "対象にインスタンスが見つかりません。")
    states = Counter(instance.state.lower() for instance in instances).most_common()
    size = _total_size(instances)
    ocpus, memory = f"{size['ocpus']:,g}", f"{size['memory_gb']:,.10g}"
    if len(instances) == 1 and (only := instances[0]).ocpus:
        label, state = context.fleet.labels[only.id], states[0][0]
        return say(
            f"{label} is {state}: {only.shape}, {ocpus} OCPU{'s' * (only.ocpus != 1)}, {memory} GB, "
            f"in {only.compartment}, {only.region}.",
            f"{label} は{_STATES.get(state, state)}です: {only.shape}、{ocpus} OCPU、{memory} GB、"
            f"{only.compartment}、{only.region}。",
        )
    english = ", ".join(f"{count:,} {state}" for state, count in states)
    japanese = "、".join(f"{_STATES.get(state, state)} {count:,}台" for state, count in states)
    return say(
        f"{count_instances(len(instances))}: {english}.",
        f"インスタンスは{len(instances):,}台です（{japanese}）。",
    )
