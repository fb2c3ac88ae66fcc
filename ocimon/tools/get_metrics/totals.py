"""This module words the sum of the amounts of `get_metrics`, and what limits it."""

from collections.abc import Mapping
from math import ceil

import pandas as pd

from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.core.times import HOUR, LATE
from ocimon.tools.get_metrics.sized import NEARLY_WHOLE, Sized
from ocimon.tools.get_metrics.wording import MetricWording, closed_up
from ocimon.tools.kit.numbers import count_instances, format_share, format_threshold, format_value
from ocimon.tools.kit.result import Caveat, Fact, Figure

_REST = {
    "used": (N_("The other {rest} are free."), N_("The other {rest} were free.")),
    "free": (N_("The other {rest} are in use."), N_("The other {rest} were in use.")),
}
"""Each has a present and a past form."""
_NOW = {
    ("used", False): N_("{amount} are in use ({share})."),
    ("free", False): N_("{amount} are free ({share})."),
    ("used", True): N_("Across {members}, {amount} are in use ({share})."),
    ("free", True): N_("Across {members}, {amount} are free ({share})."),
}
"""The second key is whether the amount is a sum."""
_HOURS = {
    "used": N_("In all, {hours:,.1f} {unit} were used."),
    "free": N_("In all, {hours:,.1f} {unit} went unused."),
}


def total(wording: MetricWording, sized: Sized, ids: pd.Index) -> Fact:
    """This adds up the instances that matched."""
    query, amount, sums = wording.query, sized.amount, sized.total(ids)
    members = wording.members(len(ids)) if query.condition else wording.instances
    rest = sums["size"] - sums["value"]
    present, past = _REST[amount.part]
    text = sentences(
        statement(wording, sized, sums, members),
        _(present if wording.is_now else past, rest=wording.value(rest)),
        in_hours(wording, sized, sums),
        _limits_of_sum(wording, sized, ids),
    )
    of_rest = Figure(title=wording.quantity_of(amount.rest.title), value=rest, unit=amount.unit)
    return Fact(text=text, figures={**figures(wording, sized, sums), amount.rest.part: of_rest})


def statement(
    wording: MetricWording, sized: Sized, row: Mapping[str, float], members: str = "", ocid: str | None = None
) -> str:
    """This gives an amount with its share of the size. It is one instance's, or the sum of `members`."""
    unit, share = sized.amount.unit, format_share(row["value"], row["size"])
    if not wording.is_now:
        share = _("{share}, summed over {members}", share=share, members=members) if members else share
        size = format_threshold(row["size"], unit)
        value = _("{value} of {size} ({share})", value=wording.hedged(row["value"]), size=size, share=share)
        return wording.statement(wording.with_source(value, ocid))
    words = {
        "number": format_value(row["value"], "", wording.decimals),
        "size": format_threshold(row["size"], ""),
    }
    if unit == "GB":
        amount = _("{number} of {size} GB of memory", **words)
    else:
        amount = ngettext("{number} of {size} OCPU", "{number} of {size} OCPUs", ceil(row["size"]), **words)
    message = _NOW[sized.amount.part, bool(members)]
    return closed_up(_(message, amount=wording.with_source(amount, ocid), share=share, members=members))


def in_hours(wording: MetricWording, sized: Sized, row: Mapping[str, float]) -> str:
    if "value_hours" not in row:
        return ""
    return _(_HOURS[sized.amount.part], hours=row["value_hours"], unit=sized.amount.hours_unit)


def figures(wording: MetricWording, sized: Sized, row: Mapping[str, float]) -> dict[str, Figure]:
    found = {
        "value": wording.figure(row["value"]),
        "size": Figure(title=_("size"), value=row["size"], unit=sized.amount.unit),
    }
    if "value_hours" in row:
        period = wording.context.period(wording.measured.window)
        title = _("{metric} over {period}", metric=sized.amount.title, period=period)
        found["hours"] = Figure(title=title, value=row["value_hours"], unit=sized.amount.hours_unit)
    return found


def _limits_of_sum(wording: MetricWording, sized: Sized, ids: pd.Index) -> str:
    """A sum of statistics need not be that statistic of the sum."""
    if wording.query.statistic != "mean":
        return apart(wording, len(ids))
    whole = wording.measured.window.length / HOUR
    # A window that ends now lacks its last minutes for everyone.
    usual = min(NEARLY_WHOLE * whole, whole - LATE / HOUR)
    if not (partly := int((sized.table.loc[ids, "hours"] < usual).sum())):
        return ""
    return _(
        "{instances} reported for only part of that time, and the hours count only that part.",
        instances=count_instances(partly),
    )


def apart(wording: MetricWording, count: int) -> str:
    if count == 1 or wording.query.statistic in ("latest", "mean"):
        return ""
    return _("Each instance is taken at its own time, so this is not the total at any one moment.")


def left_out(sized: Sized) -> list[Caveat]:
    text = ngettext(
        "{count:,} instance reported but is left out, as its size at that time is unknown.",
        "{count:,} instances reported but are left out, as their sizes at that time are unknown.",
        len(sized.unsized),
    )
    remedy = _("Ask for percentages to include them.")
    return [Caveat(kind="left_out", text=text, remedy=remedy)] if sized.unsized and len(sized.table) else []


def burstable_notes(wording: MetricWording, sized: Sized, ids: pd.Index) -> list[str]:
    context = wording.context
    burstable = [i.id for i in context.fleet.of(ids) if i.baseline] if sized.amount.size == "ocpus" else []
    note = N_("A burstable instance counts at its full size, though only its baseline is assured: {labels}.")
    return [_(note, labels=context.some_labels(burstable))] if burstable else []
