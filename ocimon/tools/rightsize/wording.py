"""This module words sizing advice."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ocimon.analysis import sizing
from ocimon.analysis.sizing import Advice, Demand, Verdict
from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances, format_threshold
from ocimon.tools.kit.result import Direction, Fact, Figure, Row
from ocimon.tools.kit.statements import count_of, leads, share_of_total

VERDICTS: dict[Verdict, str] = {
    "shrink": N_("Can shrink"),
    "idle": N_("Idle"),
    "undersized": N_("Undersized"),
    "keep": N_("Keep its size"),
}
_DAYS_A_MONTH = 31
_MONTHS_A_YEAR = 12
_CPU_BUSY = N_("CPU reached {percent} of its allowance in {share:.0%} of last week's hours.")
_MEMORY_BUSY = N_("Memory reached {percent} of its allowance in {share:.0%} of last week's hours.")
_PEAKS = N_("In {days} days, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_POOL_PEAKS = N_("In {days} days, across pool {pool}, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%.")
_CAN_SHRINK = N_("{count:,} of {instances} can shrink.")
_CAN_SAVE = N_(
    "{count:,} of {instances} can shrink, saving an estimated {monthly} a month ({yearly} a year)."
)
_SHRINKS = N_(
    "Can shrink from {old} to {new}, freeing {freed} and saving an estimated {monthly} a month "
    "({yearly} a year)."
)
_FREES = N_(
    "Shrinking {instances} would free {freed}, and save an estimated {monthly} a month ({yearly} a year)."
)
_RETIRES = N_("Retiring would free {freed}, and save an estimated {monthly} a month ({yearly} a year).")
_RETIRES_ALL = N_(
    "Retiring the {count:,} idle instances that have a price would free {freed}, and save an estimated "
    "{monthly} a month ({yearly} a year)."
)
_OVERLAP = N_("This overlaps the saving from shrinking, so the two do not add up.")
_ITS_POOLS_PEAKS = N_(
    "In {days} days, across the pool, CPU peaked at {cpu:.1f}% and memory at {memory:.1f}%."
)


@dataclass(frozen=True)
class _Gain:
    """A _Gain is what shrinking or retiring some instances would free and save."""

    ocpus: float
    memory_gb: float
    monthly: float
    currency: str

    @classmethod
    def of_shrinking(cls, rows: Sequence[Row]) -> "_Gain":
        shrinking = [row for row in rows if row["monthly_saving"]]
        ocpus, memory_gb = (
            sum(r[key] - r[f"new_{key}"] for r in shrinking) for key in ("ocpus", "memory_gb")
        )
        return cls(ocpus, memory_gb, sum(row["monthly_saving"] for row in shrinking), rows[0]["currency"])

    @classmethod
    def of_retiring(cls, rows: Sequence[Row]) -> "_Gain":
        ocpus, memory_gb, cost = (
            sum(r[key] or 0 for r in rows) for key in ("ocpus", "memory_gb", "monthly_cost")
        )
        return cls(ocpus, memory_gb, cost, rows[0]["currency"])

    @property
    def words(self) -> dict[str, str]:
        return {"freed": _size(self.ocpus, self.memory_gb), **_savings(self.monthly, self.currency)}

    @property
    def figures(self) -> dict[str, Figure]:
        return _saving_figures(self.monthly, self.currency) | {
            "ocpus": Figure(title=_("OCPUs freed"), value=self.ocpus, unit="OCPUs"),
            "gb": Figure(title=_("memory freed"), value=self.memory_gb, unit="GB"),
        }


def _symptoms(instance: Resource, demand: Demand, cost: str) -> Iterator[str]:
    """These sentences show that an instance is undersized or idle."""
    for share, message in ((demand.cpu_busy, _CPU_BUSY), (demand.memory_busy, _MEMORY_BUSY)):
        if share >= sizing.BUSY_SHARE:
            yield _(message, percent=format_threshold(sizing.BUSY, "%"), share=share)
    if demand.cpu_busy >= sizing.BUSY_SHARE and instance.baseline:
        baseline = format_threshold(100 * instance.baseline, "%")
        yield _("The allowance of CPU is a burstable baseline, {baseline}.", baseline=baseline)
    if sizing.condition(demand) == "idle":
        yield _("No hour of the last week averaged {level}% CPU.", level=sizing.IDLE_CPU)
        if cost:
            yield _("Retiring it would save about {cost} a month.", cost=cost)


def reasoning(instance: Resource, demand: Demand, advice: Advice | None, cost: str) -> Iterator[str]:
    """These sentences show how the verdict and the new size were reached."""
    yield from _symptoms(instance, demand, cost)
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
        yield _(
            "New size: {size}, saving an estimated {monthly} a month ({yearly} a year).",
            size=_size(row["new_ocpus"], row["new_memory_gb"]),
            **_savings(row["monthly_saving"], row["currency"]),
        )


def instance_facts(context: Context, rows: Sequence[Row], demands: Mapping[str, Demand]) -> Iterator[Fact]:
    """An instance that is idle or undersized may also have a smaller size, and then has two facts."""
    savings = sorted((row["monthly_saving"] or 0 for row in rows), reverse=True)
    for row in rows:
        instance, demand = context.fleet.instances[row["id"]], demands[row["id"]]
        message = _ITS_POOLS_PEAKS if instance.pool_id else _PEAKS
        peaks = _(message, days=demand.days, cpu=demand.cpu_peak, memory=demand.memory_peak)
        if row["verdict"] == "idle":
            gain = _Gain.of_retiring([row])
            text = sentences(
                _("Idle."),
                *_symptoms(instance, demand, ""),
                _(_RETIRES, **gain.words) if gain.monthly else "",
            )
            yield context.fact(row, text, figures=gain.figures if gain.monthly else {})
        elif row["verdict"] == "undersized":
            yield context.fact(row, sentences(_("Undersized."), *_symptoms(instance, demand, "")))
        if row["monthly_saving"]:
            old, new = _size(row["ocpus"], row["memory_gb"]), _size(row["new_ocpus"], row["new_memory_gb"])
            gain, shows = (
                _Gain.of_shrinking([row]),
                ["highest"] if leads(savings.index(row["monthly_saving"]), savings) else [],
            )
            text = sentences(_(_SHRINKS, old=old, new=new, **gain.words), peaks)
            yield context.fact(row, text, shows=shows, figures=gain.figures)
        elif row["verdict"] == "keep":
            yield context.fact(row, sentences(_("No change of size is advised."), peaks))


def total_facts(rows: Sequence[Row], scope: str) -> Iterator[Fact]:
    """Shrinking and retiring are added up apart, since an idle instance can do only one of them."""
    shrinking = [row for row in rows if row["monthly_saving"]]
    idle = [row for row in rows if row["verdict"] == "idle" and row["monthly_cost"]]
    if len(shrinking) > 1:
        gain = _Gain.of_shrinking(shrinking)
        text = _(_FREES, instances=count_instances(len(shrinking)), **gain.words)
        yield Fact(about=scope, text=text, figures=gain.figures)
    if len(idle) > 1:
        gain = _Gain.of_retiring(idle)
        overlap = _(_OVERLAP) if any(row["monthly_saving"] for row in idle) else ""
        text = sentences(_(_RETIRES_ALL, count=len(idle), **gain.words), overlap)
        yield Fact(about=scope, text=text, figures=gain.figures)


def group_facts(groups: Mapping[str, Sequence[Row]]) -> Iterator[Fact]:
    gains = [_Gain.of_shrinking(rows) for rows in groups.values()]
    savings = [gain.monthly for gain in gains]
    for position, ((name, rows), gain) in enumerate(zip(groups.items(), gains, strict=True)):
        if not gain.monthly:
            yield Fact(about=name, text=_("Nothing here can shrink."), figures=gain.figures)
            continue
        instances = count_instances(sum(bool(row["monthly_saving"]) for row in rows))
        text = sentences(_(_FREES, instances=instances, **gain.words), share_of_total(gain.monthly, savings))
        shows: list[Direction] = ["highest"] if leads(position, savings) else []
        yield Fact(about=name, text=text, shows=shows, figures=gain.figures)


def total_figures(rows: Sequence[Row], total: int, currency: str, verdict: str | None) -> dict[str, Figure]:
    if verdict == "idle":
        return count_of(_("idle instances"), len(rows), total)
    if verdict == "undersized":
        return count_of(_("undersized instances"), len(rows), total)
    savings = [row["monthly_saving"] for row in rows if row["monthly_saving"]]
    return count_of(_("instances that can shrink"), len(savings), total) | _saving_figures(
        sum(savings), currency
    )


def _size(ocpus: float, memory_gb: float) -> str:
    return " / ".join(f"{size:,g} {unit}" for size, unit in ((ocpus, "OCPU"), (memory_gb, "GB")) if size)


def _savings(monthly: float, currency: str) -> dict[str, str]:
    return {"monthly": f"{currency} {monthly:,.0f}", "yearly": f"{currency} {monthly * _MONTHS_A_YEAR:,.0f}"}


def _saving_figures(monthly: float, currency: str) -> dict[str, Figure]:
    return {
        "saving": Figure(title=_("estimated saving a month"), value=monthly, unit=currency),
        "yearly": Figure(title=_("estimated saving a year"), value=monthly * _MONTHS_A_YEAR, unit=currency),
    }


def verdict_counts(rows: Sequence[Row], total: int, currency: str, verdict: str | None) -> Iterator[str]:
    """The verdict that was asked for is counted even if no instance has it."""
    if verdict in (None, "shrink"):
        savings = [row["monthly_saving"] for row in rows if row["monthly_saving"]]
        message, amounts = _CAN_SAVE if savings else _CAN_SHRINK, _savings(sum(savings), currency)
        yield _(message, count=len(savings), instances=count_instances(total), **amounts)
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


def churn_notes(members: Sequence[Resource]) -> Iterator[str]:
    if members:
        yield _(
            "{count:,} instances are in pools that keep replacing their members. They are sized from the "
            "peaks of the whole pool, first boots included, so the advice may be too cautious.",
            count=len(members),
        )


def sizing_rule() -> str:
    return _(
        "A new size holds the CPU peak × {cpu} and the memory peak × {memory} + {spare} GB, "
        "and memory is cut only by {cut} GB or more.",
        cpu=sizing.CPU_HEADROOM,
        memory=sizing.MEMORY_HEADROOM,
        spare=sizing.MEMORY_SPARE_GB,
        cut=sizing.LEAST_CUT_GB,
    )


def notes(rows: Sequence[Row], *, own_prices: bool) -> Iterator[str]:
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


def too_little_history(instance: Resource, demand: Demand | None) -> str:
    if instance.resized:
        message = N_(
            "too little history since it was resized: {days:g} days of CPU and memory, and it takes {needed}"
        )
    else:
        message = N_("too little history: {days:g} days of CPU and memory, and it takes {needed}")
    # The days are rounded down, so that they never seem to be enough.
    return _(message, days=(demand.hours if demand else 0) * 10 // 24 / 10, needed=sizing.LEAST_HOURS // 24)
