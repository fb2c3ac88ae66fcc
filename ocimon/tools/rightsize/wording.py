"""This module words the headline, facts and notes of the sizing advice."""

from collections.abc import Iterator, Mapping, Sequence

from ocimon.analysis import sizing
from ocimon.analysis.prices import LIST_CURRENCY, LIST_PRICES, MONTHS_A_YEAR, Prices
from ocimon.analysis.sizing import Demand
from ocimon.catalog.fleet import Resource
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import count_instances
from ocimon.tools.kit.reasons import first_reasons, unjudged
from ocimon.tools.kit.result import Direction, Fact, Figure, Row
from ocimon.tools.kit.statements import count_of, leads, share_of_total
from ocimon.tools.rightsize.judging import Judged
from ocimon.tools.rightsize.totals import with_verdict
from ocimon.tools.rightsize.working import (
    advice_for_one,
    amounts,
    for_its_group,
    peaks,
    size,
    stopping,
    symptoms,
    terms,
)

_DAYS_A_MONTH = 31
_CAN_SHRINK = N_("{count:,} of {instances} can shrink.")
_CAN_SAVE = N_(
    "{count:,} of {instances} can shrink, saving an estimated {monthly} a month ({yearly} a year)."
)
_SHRINKS = N_(
    "Can shrink from {old} to {new}, freeing {freed} and saving an estimated {monthly} a month "
    "({yearly} a year)."
)
_FREES = {
    "shrink": N_(
        "Shrinking {instances} would free {freed}, and save an estimated {monthly} a month ({yearly} a year)."
    ),
    "idle": N_(
        "Stopping the idle ({instances}) would free {freed}, and save an estimated {monthly} a month "
        "({yearly} a year)."
    ),
}
_NONE_SIZED = N_("No instance has the history and the shape to be sized.")
_NONE_RUNNING = N_("Nothing here is running, so there is nothing to size or to pay for.")
_ACCEPTED = N_("The team has accepted the advice for {instances}, worth {monthly} a month.")
_STOPS = N_("Stopping it would free {freed}, and save an estimated {monthly} a month ({yearly} a year).")


def _gain(rows: Sequence[Row]) -> tuple[dict[str, str], dict[str, Figure]]:
    """These are the words and the figures for what following the rows' advice would free and save."""
    ocpus, memory_gb = (
        sum((row[key] or 0) - (row[f"new_{key}"] if row["verdict"] == "shrink" else 0) for row in rows)
        for key in ("ocpus", "memory_gb")
    )
    monthly, currency = sum(row["monthly_saving"] or 0 for row in rows), rows[0]["currency"]
    return {"freed": size(ocpus, memory_gb), **amounts(monthly, currency)}, {
        **_saving_figures(monthly, currency),
        "ocpus": Figure(title=_("OCPUs freed"), value=ocpus, unit="OCPUs"),
        "gb": Figure(title=_("memory freed"), value=memory_gb, unit="GB"),
    }


def _saving_figures(monthly: float, currency: str) -> dict[str, Figure]:
    return {
        "saving": Figure(title=_("estimated saving a month"), value=monthly, unit=currency),
        "yearly": Figure(title=_("estimated saving a year"), value=monthly * MONTHS_A_YEAR, unit=currency),
    }


def instance_facts(context: Context, rows: Sequence[Row], demands: Mapping[str, Demand]) -> Iterator[Fact]:
    savings = sorted((row["monthly_saving"] or 0 for row in rows), reverse=True)
    for row in rows:
        instance, demand = context.fleet.instances[row["id"]], demands[row["id"]]
        saving, (words, figures) = row["monthly_saving"], _gain([row])
        if row["verdict"] == "idle":
            stops = _(_STOPS, **words) if saving else ""
            text = sentences(_("Idle."), *symptoms(instance, demand), stops, terms(instance))
        elif row["verdict"] == "shrink":
            old, new = size(row["ocpus"], row["memory_gb"]), size(row["new_ocpus"], row["new_memory_gb"])
            text = sentences(_(_SHRINKS, old=old, new=new, **words), peaks(instance, demand), terms(instance))
        elif row["verdict"] == "undersized":
            text = sentences(_("Undersized."), *symptoms(instance, demand))
        else:
            text = sentences(_("No change of size is advised."), peaks(instance, demand))
        accepted = _("The team has accepted this advice.") if row["decision"] else ""
        shows = ["highest"] if saving and leads(savings.index(saving), savings) else []
        text = sentences(text, for_its_group(row["verdict"]) if row["held_back"] else "", accepted)
        yield context.fact(row, text, shows=shows, figures=figures if saving else {})


def total_facts(rows: Sequence[Row], total: Row, scope: str) -> Iterator[Fact]:
    """No instance is both stopped and shrunk, so the two savings add up."""
    for verdict, message in _FREES.items():
        if len(some := [row for row in with_verdict(rows, verdict) if row["monthly_cost"] is not None]) > 1:
            words, figures = _gain(some)
            text = _(message, instances=count_instances(len(some)), **words)
            yield Fact(about=scope, text=text, figures=figures)
    if total["monthly_cost"]:
        yield Fact(about=scope, text=spend(total), figures=_spend_figures(total))


def spend(total: Row) -> str:
    if total["monthly_cost"] is None:
        return _("No instance here has a known price.")
    cost = amounts(total["monthly_cost"], total["currency"])
    unpriced = _(
        "That leaves out {instances} with no known price.", instances=count_instances(total["unpriced"])
    )
    return sentences(
        _("At present sizes, compute costs an estimated {monthly} a month ({yearly} a year).", **cost),
        unpriced if total["unpriced"] else "",
    )


def _spend_figures(total: Row) -> dict[str, Figure]:
    if total["monthly_cost"] is None:
        return {}
    title = _("estimated spend a month")
    return {"spend": Figure(title=title, value=total["monthly_cost"], unit=total["currency"])}


def group_facts(groups: Sequence[Row]) -> Iterator[Fact]:
    savings = [group["monthly_saving"] for group in groups]
    for position, (group, saving) in enumerate(zip(groups, savings, strict=True)):
        currency = group["currency"]
        text = _(
            "The advice would save an estimated {monthly} a month ({yearly} a year): "
            "{stopping} by stopping {idle:,}, and {shrinking} by shrinking {shrink:,}.",
            stopping=amounts(group["stop_saving"], currency)["monthly"],
            shrinking=amounts(group["shrink_saving"], currency)["monthly"],
            idle=group["idle"],
            shrink=group["shrink"],
            **amounts(saving, currency),
        )
        text = (
            sentences(text, share_of_total(saving, savings)) if saving else _("No advice here saves money.")
        )
        shows: list[Direction] = ["highest"] if leads(position, savings) else []
        yield Fact(about=group["group"], text=text, shows=shows, figures=_saving_figures(saving, currency))
        yield Fact(about=group["group"], text=spend(group), figures=_spend_figures(group))


def left_out_facts(judged: Judged) -> Iterator[Fact]:
    """Who rejected some advice, and why, is for no model to read."""
    for one in judged.standbys:
        yield Fact(about=one.label, id=one.id, text=_("Left out: {reason}.", reason=one.reason))
    for one in judged.rejected:
        yield Fact(about=one.label, id=one.id, text=_("Left out: the team rejected its advice."))


def headline(judged: Judged, total: Row, verdict: str | None) -> Fact:
    count, counts = len(judged.rows), ""
    if count:
        counts = sentences(*_verdict_counts(total, count, verdict))
    elif not (judged.standbys or judged.rejected):
        counts = _(_NONE_SIZED if total["instances"] else _NONE_RUNNING)
    saving = amounts(total["accepted_saving"], total["currency"])
    accepted = (
        _(_ACCEPTED, instances=count_instances(total["accepted"]), **saving) if total["accepted"] else ""
    )
    text = sentences(counts, accepted, *_left_out(judged), unjudged(judged.no_data))
    return Fact(text=text, figures=_total_figures(total, count, verdict))


def summary(judged: Judged, headline: Fact, named: bool, *, is_listed: bool) -> str:
    """A lone instance gets its working, and an answer with no advice gets its reasons."""
    if not judged.rows:
        return sentences(headline.text, first_reasons([*judged.standbys, *judged.no_data]))
    if not named or len(judged.rows) > 1:
        return headline.text
    advice = advice_for_one(judged.rows[0])
    if is_listed:
        return sentences(advice, *_left_out(judged), unjudged(judged.no_data))
    return sentences(headline.text, advice)


def _left_out(judged: Judged) -> Iterator[str]:
    if count := len(judged.standbys):
        yield ngettext("{count:,} standby is left out.", "{count:,} standbys are left out.", count)
    if count := len(judged.rejected):
        yield _(
            "Advice that the team rejected is left out, for {instances}.", instances=count_instances(count)
        )


def _total_figures(total: Row, judged: int, verdict: str | None) -> dict[str, Figure]:
    if verdict == "undersized":
        return count_of(_("undersized instances"), total["undersized"], judged)
    currency = total["currency"]
    if verdict == "idle":
        return count_of(_("idle instances"), total["idle"], judged) | _saving_figures(
            total["stop_saving"], currency
        )
    figures = count_of(_("instances that can shrink"), total["shrink"], judged)
    title = _("estimated saving a month from stopping")
    stopping = {"stopping": Figure(title=title, value=total["stop_saving"], unit=currency)}
    return figures | _saving_figures(total["shrink_saving"], currency) | (stopping if total["idle"] else {})


def _verdict_counts(total: Row, judged: int, verdict: str | None) -> Iterator[str]:
    """The verdict that was asked for is counted even if no instance has it."""
    idle, undersized, currency = total["idle"], total["undersized"], total["currency"]
    if verdict in (None, "shrink"):
        saving = amounts(total["shrink_saving"], currency)
        message = _CAN_SAVE if total["shrink_saving"] else _CAN_SHRINK
        yield _(message, count=total["shrink"], instances=count_instances(judged), **saving)
    if verdict == "idle" or (idle and not total["shrink"]):
        yield ngettext(
            "{count:,} of {total:,} is idle.", "{count:,} of {total:,} are idle.", idle, total=judged
        )
    elif idle:
        yield ngettext("{count:,} other is idle.", "{count:,} others are idle.", idle)
    yield stopping(idle, total["stop_saving"], currency)
    if verdict == "undersized" or undersized:
        yield ngettext(
            "{count:,} of {total:,} is undersized.",
            "{count:,} of {total:,} are undersized.",
            undersized,
            total=judged,
        )


def sizing_rule() -> str:
    return _(
        "A new size holds the CPU peak, the busiest hour × {headroom}, and the memory peak × "
        "{headroom} + {spare} GB. Memory is cut only by {cut} GB or more.",
        headroom=sizing.HEADROOM,
        spare=sizing.SPARE_GB,
        cut=sizing.LEAST_CUT_GB,
    )


def price_basis(prices: Prices) -> str:
    if prices is LIST_PRICES:
        basis = _("Prices are Oracle's list prices. OCIMON_PRICES overrides them.")
    elif prices.rate:
        rate = f"{prices.currency} {prices.rate:,g}"
        basis = _("Prices are from your price file, with list prices at {rate} to the dollar.", rate=rate)
    elif prices.currency == LIST_CURRENCY:
        basis = _("Prices are from your price file, and Oracle's list prices where it gives none.")
    else:
        basis = _("Prices are from your price file.")
    return sentences(
        _("Amounts are estimates for running all month, without licences, storage or traffic."), basis
    )


def notes(rows: Sequence[Row], billed: Sequence[Resource]) -> Iterator[str]:
    yield _("Resizing reboots the instance, and fewer OCPUs also mean less network bandwidth.")
    yield _("Kubernetes requests are unseen: a node that looks empty may be fully reserved.")
    if count := sum(instance.capacity_type == "dedicated" for instance in billed):
        yield _("The spend leaves out the dedicated hosts of {instances}.", instances=count_instances(count))
    unknown = {instance.id for instance in billed if instance.vnics is None}
    if any(row["id"] in unknown and row["new_ocpus"] < row["ocpus"] for row in with_verdict(rows, "shrink")):
        yield _("VNICs could not be counted. An instance with three or more needs an OCPU for each.")
    if count := sum(bool(row["monthly_saving"]) and row["days"] < _DAYS_A_MONTH for row in rows):
        yield _(
            "For {count:,} of them the history is shorter than a month, so month-end may be unseen.",
            count=count,
        )
