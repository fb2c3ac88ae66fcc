"""This module words the inventory: one instance, or the count and the total size of several."""

import re
from collections import Counter
from collections.abc import Sequence

from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.nouns import _, ngettext, pgettext
from ocimon.core.i18n import N_, listed, sentences, some_of
from ocimon.core.times import DAY, MINUTE
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_again, format_duration, format_share
from ocimon.tools.kit.result import Fact, Figure, Row
from ocimon.tools.kit.selection import kind_title
from ocimon.tools.kit.terms import term

_MOST_LISTED = 10
"""A sentence gives at most this many tags, or addresses."""
_LEADERS = {
    "newest": N_("Newest: {leaders}."),
    "oldest": N_("Oldest: {leaders}."),
    "largest": N_("Largest: {leaders}."),
    "smallest": N_("Smallest: {leaders}."),
}
_SHARES = N_("That is {share} of the instances, {ocpus} of the OCPUs and {memory_gb} of the memory.")
_X86 = re.compile(r"(VM|BM)\.(Standard|DenseIO|Optimized|GPU|HPC)(\d|\.(E\d|B1|A10|L40S|H100|H200))")
_AMPERE_A1 = re.compile(r"(VM|BM)\.Standard\.A1\.")


def total_size(instances: Sequence[Resource]) -> Row:
    """A total is None, not zero, where no instance's size is known."""
    return {key: sum(getattr(i, key) or 0 for i in instances) or None for key in ("ocpus", "memory_gb")}


def tally(instances: Sequence[Resource]) -> Fact:
    """This counts the instances by state, and adds up their sizes."""
    figures = {"count": Figure(title=_("instances"), value=len(instances))}
    if not instances:
        return Fact(text=_("No instance was found in this scope."), figures=figures)
    states = Counter(instance.state for instance in instances).most_common()
    counts = listed(pgettext("instances", "{count:,} {state}", count=n, state=_state(s)) for s, n in states)
    if len(states) == 1:
        state = _state(instances[0].state)
        parts = [
            ngettext(
                "{count:,} {state} instance.", "{count:,} {state} instances.", len(instances), state=state
            )
        ]
    else:
        parts = [_("{instances}: {states}.", instances=count_again(len(instances)), states=counts)]
    whole, running = total_size(instances), total_size([i for i in instances if i.running])
    figures |= _figures(whole, N_("total OCPUs"), N_("total memory"))
    if any(running.values()) and running != whole:
        message = N_("The total size is {size}, of which {running} are running.")
        parts.append(_(message, size=_both(whole), running=_both(running)))
        of_running = _figures(running, N_("running OCPUs"), N_("running memory"))
        figures |= {f"running_{key}": figure for key, figure in of_running.items()}
    elif any(whole.values()):
        parts.append(_("The total size is {size}.", size=_both(whole)))
    if any(whole.values()) and (unknown := sum(not (i.ocpus and i.memory_gb) for i in instances)):
        parts.append(
            ngettext(
                "The size of {count:,} is unknown, so the true total is higher.",
                "The sizes of {count:,} are unknown, so the true total is higher.",
                unknown,
            )
        )
    return Fact(text=sentences(*parts), figures=figures)


def shares(members: Sequence[Resource], everyone: Sequence[Resource]) -> str:
    """This is a group's share of the count and, where the sizes are known, of each size."""
    part, whole = total_size(members), total_size(everyone)
    count = format_share(len(members), len(everyone))
    if not all(part.values()):
        return _("That is {share} of the instances.", share=count)
    sizes = {key: format_share(part[key], whole[key]) for key in part}
    return _(_SHARES, share=count, **sizes)


def makeup(members: Sequence[Resource]) -> str:
    """This says whether a group's members are alike, and if not, how they differ."""
    if members[0].kind != INSTANCE:
        return ""
    kinds = Counter(_shape_and_size(member) for member in members).most_common()
    if len(kinds) == 1:
        return _("Each is {kind}.", kind=kinds[0][0]) if len(members) > 1 else ""
    counts = [_("{count:,} × {kind}", count=count, kind=kind) for kind, count in kinds]
    if others := sum(count for _kind, count in kinds[QUOTED:]):
        counts = [*counts[:QUOTED], _("{count:,} of other sizes", count=others)]
    return _("They differ: {kinds}.", kinds=listed(counts))


def described(context: Context, instance: Resource, in_full: bool) -> str:
    label, words = context.fleet.labels[instance.id], _outline(instance)
    outline = _("{label} is {state}: {size}, in {place}.", label=label, **words)
    return sentences(outline, _worker(instance), addresses(instance), tags(instance)) if in_full else outline


def leaders(context: Context, instances: Sequence[Resource], sort: str | None) -> str:
    """This quotes the first few of a sorted list."""
    if sort in ("largest", "smallest"):
        known = {i.id: _both(total_size([i])) for i in instances[:QUOTED] if i.ocpus}
    else:
        known = {i.id: context.time(i.created) for i in instances[:QUOTED] if i.created}
    quoted = listed(_("{label} ({detail})", label=context.fleet.labels[i], detail=known[i]) for i in known)
    return _(_LEADERS[sort], leaders=quoted) if sort and quoted else ""


def launch(context: Context, instance: Resource) -> str:
    if not instance.created:
        return ""
    length = max(MINUTE, context.snapshot.as_of - instance.created)
    age = format_duration(length - length % DAY if length > 7 * DAY else length)
    return _("Launched at {time} ({age} ago).", time=context.time(instance.created), age=age)


def size_fact(context: Context, instance: Resource) -> Fact:
    total, vcpus = total_size([instance]), _vcpus(instance)
    figures = _figures(total, N_("OCPUs"), N_("memory size"))
    state = _state(instance.state)
    if instance.kind != INSTANCE:
        return context.fact(context.row(instance), _("This instance is {state}.", state=state))
    text = _("{state}, on {kind}.", state=capitalized(state), kind=_shape_and_size(instance))
    if vcpus:
        figures["vcpus"] = Figure(title=_("vCPUs"), value=vcpus, unit="vCPUs")
        text = sentences(text, ngettext("That is {count:,} vCPU.", "That is {count:,} vCPUs.", vcpus))
    return context.fact(context.row(instance), text, figures=figures)


def _vcpus(instance: Resource) -> int | None:
    """An x86 OCPU is a core with two threads, and an A1 OCPU has one. Other shapes are not guessed at."""
    threads = 2 if _X86.match(instance.shape) else 1 if _AMPERE_A1.match(instance.shape) else 0
    return round(threads * (instance.ocpus or 0)) or None


def _shape_and_size(instance: Resource) -> str:
    size = listed(_size(total_size([instance])) or [_("size unknown")])
    return _("{shape} ({size})", shape=instance.shape, size=size)


def place(instance: Resource) -> str:
    return sentences(
        _(
            "In compartment {compartment}, in {place}.",
            compartment=instance.compartment,
            place=instance.region,
        ),
        _("In pool {pool}.", pool=instance.pool) if instance.pool else "",
        _worker(instance),
    )


def _worker(instance: Resource) -> str:
    names = {"node_pool": instance.node_pool, "cluster": instance.cluster}
    if instance.node_pool:
        return _("In node pool {node_pool} of cluster {cluster}.", **names)
    return _("In cluster {cluster}.", cluster=instance.cluster) if instance.cluster else ""


def domains(instance: Resource) -> str:
    names = listed([instance.availability_domain.rpartition(":")[2], instance.fault_domain])
    return _("In {domains}.", domains=names) if names else ""


def _outline(instance: Resource) -> dict[str, str]:
    size = listed([instance.shape, *(_size(total_size([instance])) or [_("size unknown")])])
    return {
        "state": _state(instance.state),
        "size": size if instance.kind == INSTANCE else kind_title("instance"),
        "place": listed([instance.compartment, instance.region]),
    }


def _both(total: Row) -> str:
    first, *others = _size(total)
    return _("{ocpus} and {memory}", ocpus=first, memory=others[0]) if others else first


def _state(state: str) -> str:
    return term("state", state).lower()


def _size(total: Row) -> list[str]:
    ocpus, memory = total["ocpus"], total["memory_gb"]
    parts = [ngettext("{ocpus:,g} OCPU", "{ocpus:,g} OCPUs", round(ocpus), ocpus=ocpus)] if ocpus else []
    return [*parts, f"{memory:,.10g} GB"] if memory else parts


def _figures(total: Row, ocpus_title: str, memory_title: str) -> dict[str, Figure]:
    sizes = {"ocpus": (ocpus_title, total["ocpus"], "OCPUs"), "gb": (memory_title, total["memory_gb"], "GB")}
    return {
        key: Figure(title=_(title), value=value, unit=unit)
        for key, (title, value, unit) in sizes.items()
        if value
    }


def addresses(instance: Resource) -> str:
    known = some_of(instance.addresses, _MOST_LISTED)
    return _("The addresses are {addresses}.", addresses=known) if known else ""


def tags(instance: Resource) -> str:
    pairs = some_of([f"{key}={value}" for key, value in instance.tags.items()], _MOST_LISTED)
    return _("The tags are {tags}.", tags=pairs) if pairs else ""
