"""This module words sizing advice."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ocimon.analysis import sizing
from ocimon.analysis.sizing import Advice, Demand, Verdict
from ocimon.catalog.fleet import Instance
from ocimon.core.i18n import N_, _, listed, ngettext
from ocimon.tools.kit.numbers import count_instances, format_threshold
from ocimon.tools.kit.result import Row

VERDICTS: dict[Verdict, str] = {
    "shrink": N_("Can shrink"),
    "idle": N_("Idle"),
    "undersized": N_("Undersized"),
    "keep": N_("Keep its size"),
}
_DAYS_A_MONTH = 31
_CPU_BUSY = N_("CPU reached {percent} of its allowance in {share:.0%} of last week's hours.")
_MEMORY_BUSY = N_("Memory reached {percent} of its allowance in {share:.0%} of last week's hours.")
_PEAKS = N_("In {days} days, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_POOL_PEAKS = N_("In {days} days, across pool {pool}, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_CAN_SHRINK = N_("{count:,} of {instances} can shrink.")
_CAN_SAVE = N_("{count:,} of {instances} can shrink, saving an estimated {saving} a month.")


def reasoning(instance: Instance, demand: Demand, advice: Advice | None, cost: str) -> Iterator[str]:
    """These sentences show how the verdict and the new size were reached."""
    for share, message in ((demand.cpu_busy, _CPU_BUSY), (demand.memory_busy, _MEMORY_BUSY)):
        if share >= sizing.BUSY_SHARE:
            yield _(message, percent=format_threshold(sizing.BUSY, "%"), share=share)
    if sizing.condition(demand) == "idle":
        yield _("No hour of the last week averaged {level}% CPU.", level=sizing.IDLE_CPU)
        if cost:
            yield _("Retiring it would save about {cost} a month.", cost=cost)
    peaks = _POOL_PEAKS if instance.pool_id else _PEAKS
    yield _(peaks, days=demand.days, pool=instance.pool, cpu=demand.cpu_peak, memory=demand.memory_peak)
    if advice and instance.ocpus and advice.ocpus < instance.ocpus:
        burstable = f" ÷ {instance.baseline:g}" if (instance.baseline or 1) < 1 else ""
        formula = f"{demand.cpu_peak / 100 * instance.ocpus:.2f} × {sizing.CPU_HEADROOM}{burstable}"
        yield _("OCPUs: {formula} fits in {size:g}.", formula=formula, size=advice.ocpus)
    if advice and instance.memory_gb and advice.memory_gb < instance.memory_gb:
        used = demand.memory_peak / 100 * instance.memory_gb
        formula = f"{used:.1f} × {sizing.MEMORY_HEADROOM} + {sizing.MEMORY_SPARE_GB}"
        yield _("GB: {formula} fits in {size:g}.", formula=formula, size=advice.memory_gb)


def advice_for_one(row: Row) -> Iterator[str]:
    yield _("{label}: {advice}.", label=row["label"], advice=row["advice"].lower())
    yield row["working"]
    if row["monthly_saving"]:
        size = listed([f"{row['new_ocpus']:g} OCPU", f"{row['new_memory_gb']:g} GB"])
        saving = f"{row['currency']} {row['monthly_saving']:,.0f}"
        yield _("New size: {size}, saving an estimated {saving} a month.", size=size, saving=saving)


def verdict_counts(rows: Sequence[Row], total: int, currency: str, verdict: str | None) -> Iterator[str]:
    """The verdict that was asked for is counted even if no instance has it."""
    if verdict in (None, "shrink"):
        savings = [row["monthly_saving"] for row in rows if row["monthly_saving"]]
        message, saving = _CAN_SAVE if savings else _CAN_SHRINK, f"{currency} {sum(savings):,.0f}"
        yield _(message, count=len(savings), instances=count_instances(total), saving=saving)
    counts = Counter(row["verdict"] for row in rows)
    idle, undersized = counts["idle"], counts["undersized"]
    if verdict == "idle" or (idle and not verdict):
        yield ngettext(
            "{count:,} of {total:,} is idle.", "{count:,} of {total:,} are idle.", idle, total=total
        )
    if verdict == "undersized" or (undersized and not verdict):
        yield ngettext(
            "{count:,} of {total:,} is undersized.",
            "{count:,} of {total:,} are undersized.",
            undersized,
            total=total,
        )


def notes(rows: Sequence[Row], *, own_prices: bool) -> Iterator[str]:
    yield _(
        "A new size holds the CPU peak × {cpu} and the memory peak × {memory} + {spare} GB, "
        "and memory is cut only by {cut} GB or more.",
        cpu=sizing.CPU_HEADROOM,
        memory=sizing.MEMORY_HEADROOM,
        spare=sizing.MEMORY_SPARE_GB,
        cut=sizing.LEAST_CUT_GB,
    )
    yield _("Resizing reboots the instance, and fewer OCPUs also mean less network bandwidth.")
    yield _("Kubernetes requests are unseen: a node that looks empty may be fully reserved.")
    if own_prices:
        yield _("Savings are estimates from your price file, without licences. OCIMON_PRICES overrides them.")
    else:
        yield _(
            "Savings are estimates from Oracle's list prices, without licences. OCIMON_PRICES overrides them."
        )
    if count := sum(bool(row["monthly_saving"]) and row["days"] < _DAYS_A_MONTH for row in rows):
        yield _(
            "For {count:,} of them the history is shorter than a month, so month-end may be unseen.",
            count=count,
        )


def too_little_history(instance: Instance, demand: Demand | None) -> str:
    if instance.resized:
        message = N_(
            "too little history since it was resized: {days:g} days of CPU and memory, and it takes {needed}"
        )
    else:
        message = N_("too little history: {days:g} days of CPU and memory, and it takes {needed}")
    # The days are rounded down, so that they never seem to be enough.
    return _(message, days=(demand.hours if demand else 0) * 10 // 24 / 10, needed=sizing.LEAST_HOURS // 24)
