"""This module words the inventory: one instance, or the count and the total size of several."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ocimon.catalog.fleet import Instance
from ocimon.core.i18n import N_, _, all_of, listed, ngettext, pgettext, sentences, some_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.readings import extreme
from ocimon.tools.kit.result import Fact, Figure, Row
from ocimon.tools.kit.terms import term

_MOST_LISTED = 10
"""A sentence gives at most this many tags, or addresses."""


def total_size(instances: Sequence[Instance]) -> Row:
    """A total is None, not zero, where no instance's size is known."""
    return {key: sum(getattr(i, key) or 0 for i in instances) or None for key in ("ocpus", "memory_gb")}


def tally(instances: Sequence[Instance]) -> Fact:
    """This counts the instances by state, and adds up their sizes."""
    figures = {"count": Figure(title=_("instances"), value=len(instances))}
    if not instances:
        return Fact(text=_("No instance was found in this scope."), figures=figures)
    states = Counter(instance.state for instance in instances).most_common()
    counts = listed(pgettext("instances", "{count:,} {state}", count=n, state=_state(s)) for s, n in states)
    parts = [_("{instances}: {states}.", instances=count_instances(len(instances)), states=counts)]
    whole, running = total_size(instances), total_size([i for i in instances if i.running])
    figures |= _figures(whole, N_("total OCPUs"), N_("total memory"))
    if any(running.values()) and running != whole:
        message = N_("The total size is {size}, of which {running} are running.")
        parts.append(_(message, size=all_of(_size(whole)), running=all_of(_size(running))))
        of_running = _figures(running, N_("running OCPUs"), N_("running memory"))
        figures |= {f"running_{key}": figure for key, figure in of_running.items()}
    elif any(whole.values()):
        parts.append(_("The total size is {size}.", size=all_of(_size(whole))))
    if any(whole.values()) and (unknown := sum(not (i.ocpus and i.memory_gb) for i in instances)):
        parts.append(
            ngettext(
                "The size of {count:,} is unknown, so the true total is higher.",
                "The sizes of {count:,} are unknown, so the true total is higher.",
                unknown,
            )
        )
    return Fact(text=sentences(*parts), figures=figures)


def group_facts(groups: Sequence[tuple[str, list[Instance]]]) -> Iterator[Fact]:
    """The highest group is the one with the most instances."""
    counts = [len(members) for _name, members in groups]
    for name, members in groups:
        end = extreme(len(members), min(counts), max(counts))
        yield tally(members).model_copy(update={"about": name, "shows": [end] if end else []})


def described(context: Context, instance: Instance) -> str:
    label, words = context.fleet.labels[instance.id], _outline(instance, [])
    outline = _("{label} is {state}: {size}, in {place}.", label=label, **words)
    return sentences(outline, _addresses(instance), _tags(instance))


def instance_fact(context: Context, instance: Instance, with_addresses: bool = False) -> Fact:
    words = _outline(instance, [instance.availability_domain.rpartition(":")[2], instance.fault_domain])
    text = sentences(
        _("It is {state}: {size}, in {place}.", **words),
        _("Pool: {pool}.", pool=instance.pool) if instance.pool else "",
        _addresses(instance) if with_addresses else "",
        _tags(instance),
    )
    figures = _figures(total_size([instance]), N_("OCPUs"), N_("memory size"))
    return Fact(about=context.fleet.labels[instance.id], id=instance.id, text=text, figures=figures)


def _outline(instance: Instance, domains: Sequence[str]) -> dict[str, str]:
    return {
        "state": _state(instance.state),
        "size": listed([instance.shape, *(_size(total_size([instance])) or [_("size unknown")])]),
        "place": listed([instance.compartment, instance.region, *domains]),
    }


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


def _addresses(instance: Instance) -> str:
    addresses = some_of(instance.addresses, _MOST_LISTED)
    return _("Addresses: {addresses}.", addresses=addresses) if addresses else ""


def _tags(instance: Instance) -> str:
    tags = some_of([f"{key}={value}" for key, value in instance.tags.items()], _MOST_LISTED)
    return _("Tags: {tags}.", tags=tags) if tags else ""
