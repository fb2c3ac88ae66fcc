"""This module words the findings of the catalogue's rules, which can be about any metric."""

from ocimon.analysis.catalogued import LEAST_FAILURES
from ocimon.analysis.findings import Finding
from ocimon.analysis.triage import SUSTAINED
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import format_duration, format_threshold, format_value

# Each has a form with its start, one for a start that is older than the history, and one for a slow start.
_ABOVE = (
    N_("{metric} is at {value}, and has been {level} or more since about {when}."),
    N_("{metric} is at {value}, and has been {level} or more for at least {lasted}."),
    N_("{metric} is at {value}, which is {level} or more, after a rise that began about {when}."),
)
_BELOW = (
    N_("{metric} is at {value}, and has been {level} or less since about {when}."),
    N_("{metric} is at {value}, and has been {level} or less for at least {lasted}."),
    N_("{metric} is at {value}, which is {level} or less, after a fall that began about {when}."),
)
_DEGRADED = (
    N_("{metric} is at {value}, against a usual {before}, since about {when}."),
    N_("{metric} is at {value}, against a usual {before}, for at least {lasted}."),
)
_UNAVAILABLE = (
    N_("OCI reports it unavailable since about {when}."),
    N_("OCI reports that it has been unavailable for at least {lasted}."),
)
_UNHEALTHY = (
    N_("{backends} unhealthy since about {when}."),
    N_("{backends} unhealthy for at least {lasted}."),
)

_PAST_LEVEL = {
    "high": N_("{metric} at {level} or more for {length}."),
    "low": N_("{metric} at {level} or less for {length}."),
}
_FAR_FROM_NORMAL = {
    "high": N_("{metric} far above what most days saw at this time, by {noise} at the least, for {length}."),
    "low": N_("{metric} far below what most days saw at this time, by {noise} at the least, for {length}."),
}
_COLLAPSED = N_("{metric} at a tenth or less of what even quiet days saw at this time, for {length}.")


def describe(finding: Finding, when: str, lasted: str) -> str:
    """`when` is empty if the start is unknown, and the finding has then `lasted` at least so long."""
    if finding.state:
        return _("OCI reports its state as {state}.", state=finding.state)
    if finding.kind == "silent":
        return _("It has posted no metrics since about {when} ({lasted}).", when=when, lasted=lasted)
    metric = finding.metric
    by_kind = {"degraded": _DEGRADED, "unavailable": _UNAVAILABLE, "unhealthy": _UNHEALTHY}
    dated, undated, *slow = by_kind.get(finding.kind, _ABOVE if metric.watched_side == "high" else _BELOW)
    return _(
        undated if not when else slow[0] if slow and finding.gradual else dated,
        metric=capitalized(metric.title),
        value=format_value(finding.value or 0, metric.unit),
        before=format_value(finding.before or 0, metric.unit),
        level=format_threshold(metric.trouble_at or 0, metric.unit),
        backends=backends(finding),
        when=when,
        lasted=lasted,
    )


def backends(finding: Finding) -> str:
    count = round(finding.value or 0)
    if finding.out_of is None:
        return ngettext("{count:,} backend", "{count:,} backends", count)
    return ngettext(
        "{some:,} of {count:,} backend", "{some:,} of {count:,} backends", round(finding.out_of), some=count
    )


def rule(finding: Finding) -> str:
    if finding.state:
        return _("OCI gives it a state of failure, or one that asks for attention.")
    if finding.kind == "silent":
        return _("OCI lists it as running, but its metrics have stopped.")
    metric = finding.metric
    if metric.watch_collapse:
        return _(_COLLAPSED, metric=capitalized(metric.title), length=format_duration(SUSTAINED))
    text = _(
        (_FAR_FROM_NORMAL if finding.kind == "degraded" else _PAST_LEVEL)[metric.watched_side],
        metric=capitalized(metric.title),
        level=format_threshold(metric.trouble_at or 0, metric.unit),
        noise=format_threshold(metric.noise, metric.unit),
        length=format_duration(SUSTAINED),
    )
    handful = _("It takes {count} failures or more in that time.", count=LEAST_FAILURES)
    return sentences(text, handful if metric.divided_by else "")
