"""This module words the sum of the amounts of `get_metrics`, and what limits it."""

from collections.abc import Mapping

import pandas as pd

from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.core.times import HOUR, LATE
from ocimon.tools.get_metrics.sized import NEARLY_WHOLE, Sized
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.numbers import count_instances, format_threshold
from ocimon.tools.kit.result import Caveat, Fact, Figure

_REST = {
    "used": (N_("The other {rest} are free."), N_("The other {rest} were free.")),
    "free": (N_("The other {rest} are in use."), N_("The other {rest} were in use.")),
}
"""Each has a present and a past form."""
_HOURS = {
    "used": N_("In all, {hours:,.1f} {unit} were used."),
    "free": N_("In all, {hours:,.1f} {unit} went unused."),
}


def total(wording: MetricWording, sized: Sized, ids: pd.Index) -> Fact:
    """This adds up the instances that matched."""
    query, amount, sums = wording.query, sized.amount, sized.total(ids)
    members = wording.members(len(ids)) if query.condition else wording.instances
    value = _("{value} (the sum of {members})", value=of_size(wording, sums), members=members)
    rest = sums["size"] - sums["value"]
    present, past = _REST[amount.part]
    text = sentences(
        wording.statement(value),
        _(present if wording.is_now else past, rest=wording.value(rest)),
        in_hours(wording, sized, sums),
        _limits_of_sum(wording, sized, ids),
    )
    of_rest = Figure(title=wording.quantity_of(amount.rest.title), value=rest, unit=amount.unit)
    return Fact(text=text, figures={**figures(wording, sized, sums), amount.rest.part: of_rest})


def of_size(wording: MetricWording, row: Mapping[str, float]) -> str:
    size = format_threshold(row["size"], wording.query.measure.unit)
    return _("{value} of {size}", value=wording.hedged(row["value"]), size=size)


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
