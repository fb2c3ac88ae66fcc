"""This module words one instance's advice: how it was reached, what it is worth, or why there is none."""

from collections.abc import Iterator, Sequence

from ocimon.analysis import sizing
from ocimon.analysis.billing import UNUSED_RESERVATION, Bill, is_billed_while_stopped, is_flexible
from ocimon.analysis.prices import MONTHS_A_YEAR
from ocimon.analysis.sizing import Advice, Demand, Verdict
from ocimon.analysis.standby import Sign
from ocimon.catalog.decision import Decision
from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.core.times import clock_time
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.result import Row

VERDICTS: dict[Verdict, str] = {
    "shrink": N_("Can shrink"),
    "idle": N_("Idle, can stop"),
    "undersized": N_("Undersized"),
    "keep": N_("Keep its size"),
}
STANDBY: dict[Sign, str] = {
    "name": N_("its name marks it as a standby"),
    "tag": N_("a tag marks it as a standby"),
    "pool": N_("its pool's name marks it as a standby"),
    "compartment": N_("its compartment's name marks it as a standby"),
}
_CPU_BUSY = N_("CPU reached {percent} of its allowance in {share:.0%} of last week's hours.")
_MEMORY_BUSY = N_("Memory reached {percent} of its allowance in {share:.0%} of last week's hours.")
_PEAKS = N_("In {days} days, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_POOL_PEAKS = N_("In {days} days, across the pool, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_OCPUS_FIT = N_("OCPUs: the peak, {peak}, and the busiest hour, {steady}, fit in {size:g}.")
_NEW_SIZE = N_("New size: {size}, saving an estimated {monthly} a month ({yearly} a year).")
_INSTEAD = N_(
    "The saving is from stopping it. If it must keep running, the new size saves {monthly} a month."
)
_NO_SIZE = N_("OCI did not give its size")
_RESERVED = N_("It is in a capacity reservation, so {share} of what it frees is billed until that shrinks.")


def size(ocpus: float, memory_gb: float) -> str:
    return " / ".join(
        f"{amount:,g} {unit}" for amount, unit in ((ocpus, "OCPU"), (memory_gb, "GB")) if amount
    )


def amounts(monthly: float, currency: str) -> dict[str, str]:
    return {"monthly": f"{currency} {monthly:,.0f}", "yearly": f"{currency} {monthly * MONTHS_A_YEAR:,.0f}"}


def peaks(instance: Resource, demand: Demand) -> str:
    message = _PEAKS if instance.sized_as == instance.id else _POOL_PEAKS
    return _(message, days=demand.days, cpu=demand.cpu_peak, memory=demand.memory_peak)


def symptoms(instance: Resource, demand: Demand) -> Iterator[str]:
    """These sentences show that an instance is undersized or idle."""
    for share, message in ((demand.cpu_busy, _CPU_BUSY), (demand.memory_busy, _MEMORY_BUSY)):
        if share >= sizing.BUSY_SHARE:
            yield _(message, percent=format_threshold(sizing.BUSY, "%"), share=share)
    if demand.cpu_busy >= sizing.BUSY_SHARE and instance.baseline:
        baseline = format_threshold(100 * instance.baseline, "%")
        yield _("The allowance of CPU is a burstable baseline, {baseline}.", baseline=baseline)
    if sizing.condition(demand) == "idle":
        yield _("No hour of the last week averaged {level}% CPU.", level=sizing.IDLE_CPU)


def terms(instance: Resource) -> str:
    """This says why a saving is less than the price of what is freed."""
    if instance.capacity_type == "dedicated":
        return _("It is on a dedicated host, which is billed whatever runs on it.")
    if instance.capacity_type == "preemptible":
        return _("It is preemptible, at half price.")
    if instance.capacity_type == "reserved":
        return _(_RESERVED, share=format_threshold(100 * UNUSED_RESERVATION, "%"))
    return ""


def reasoning(
    instance: Resource, demand: Demand, advice: Advice | None, bill: Bill | None, currency: str
) -> Iterator[str]:
    """These sentences show how the verdict, the new size and the saving were reached."""
    yield from symptoms(instance, demand)
    yield peaks(instance, demand)
    verdict = advice.verdict if advice else sizing.condition(demand)
    if advice and verdict != "undersized":
        yield from _formulas(instance, demand, advice)
    if not bill or verdict not in ("idle", "shrink"):
        return
    yield terms(instance)
    left = (advice.ocpus, advice.memory_gb) if advice and verdict == "shrink" else (0, 0)
    if left[0] < bill.free_ocpus or left[1] < bill.free_gb:
        yield _("Its part of the free allowance saves nothing.")
    if verdict == "idle" and is_billed_while_stopped(instance.shape):
        yield _("Its shape is billed even while stopped, so only terminating it saves money.")
    if verdict == "idle" and advice and (saving := bill.saved_at(advice.ocpus, advice.memory_gb)):
        yield _(_INSTEAD, **amounts(saving, currency))


def _formulas(instance: Resource, demand: Demand, advice: Advice) -> Iterator[str]:
    ocpus, memory_gb = instance.ocpus or 0, instance.memory_gb or 0
    if demand.strained:
        yield _("It has just been at its ceiling, which hides what it needs.")
        return
    if advice.ocpus < ocpus:
        burstable = f" ÷ {instance.baseline:g}" if (instance.baseline or 1) < 1 else ""
        peak = f"{demand.cpu_peak / 100 * ocpus:.2f}{burstable}"
        steady = f"{demand.cpu_steady / 100 * ocpus:.2f} × {sizing.HEADROOM}{burstable}"
        yield _(_OCPUS_FIT, peak=peak, steady=steady, size=advice.ocpus)
    if 1 < advice.ocpus <= demand.ocpus_for_vnics:
        yield _("Its {count} VNICs take as many OCPUs.", count=demand.vnics)
    if advice.memory_gb < memory_gb:
        formula = f"{demand.memory_peak / 100 * memory_gb:.1f} × {sizing.HEADROOM} + {sizing.SPARE_GB}"
        yield _("GB: {formula} fits in {size:g}.", formula=formula, size=advice.memory_gb)
    if demand.memory_grows:
        yield _("Memory is higher than on any earlier day, so it is not cut.")
    elif demand.hours < sizing.LEAST_MEMORY_HOURS:
        yield _("Memory is cut only with {days} days of history.", days=sizing.LEAST_MEMORY_HOURS // 24)


def for_its_group(verdict: Verdict) -> str:
    if verdict == "idle":
        return _("Without it, its group would bear a failure less well.")
    return _("Any smaller, and its group would bear a failure less well.")


def churn_notes(members: Sequence[Resource]) -> Iterator[str]:
    if members:
        yield _(
            "{count:,} instances are in pools that keep replacing their members. They are sized from the "
            "peaks of the whole pool, first boots included, so the advice may be too cautious.",
            count=len(members),
        )


def advice_for_one(row: Row) -> str:
    verdict = _("{label}: {advice}.", label=row["label"], advice=row["advice"].lower())
    return sentences(verdict, row["working"], _worth(row))


def _worth(row: Row) -> str:
    if row["verdict"] == "shrink":
        saving = amounts(row["monthly_saving"], row["currency"])
        return _(_NEW_SIZE, size=size(row["new_ocpus"], row["new_memory_gb"]), **saving)
    return stopping(1, row["monthly_saving"], row["currency"])


def stopping(count: int, monthly: float | None, currency: str) -> str:
    if not monthly:
        return ""
    return ngettext(
        "Stopping it would save an estimated {monthly} a month ({yearly} a year).",
        "Stopping them would save an estimated {monthly} a month ({yearly} a year).",
        count,
        **amounts(monthly, currency),
    )


def decided(context: Context, decision: Decision) -> str:
    accepted = decision.choice == "accepted"
    message = N_("Accepted by {author} at {time}.") if accepted else N_("Rejected by {author} at {time}.")
    return sentences(
        _(message, author=decision.author, time=clock_time(decision.made, context.view.zone)),
        decision.reason and _("Reason: {reason}", reason=decision.reason),
    )


def rejected(row: Row) -> str:
    """This is a reason, so it has no full stop of its own."""
    verdict = _("The advice was: {advice}.", advice=row["advice"].lower())
    return sentences(verdict, _worth(row), row["decided"]).rstrip(".。")


def no_new_size(instance: Resource) -> str:
    if not is_flexible(instance.shape):
        return _("{shape} comes only in set sizes", shape=instance.shape) if instance.shape else _(_NO_SIZE)
    if not (instance.ocpus and instance.memory_gb):
        return _(_NO_SIZE)
    return _("{shape} has no known price; add it to the price file", shape=instance.shape)


def too_little_history(instance: Resource, demand: Demand | None) -> str:
    if instance.resized:
        message = N_(
            "too little history since it was resized: {days:g} days of CPU and memory, and it takes {needed}"
        )
    else:
        message = N_("too little history: {days:g} days of CPU and memory, and it takes {needed}")
    # The days are rounded down, so that they never seem to be enough.
    return _(message, days=(demand.hours if demand else 0) * 10 // 24 / 10, needed=sizing.LEAST_HOURS // 24)
