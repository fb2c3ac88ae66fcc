"""This module words findings in a line each, and chooses the few that fit. It draws nothing."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from ocimon.analysis.events import JointEvent, events
from ocimon.analysis.findings import Finding
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.metric import HOST_DEFECT
from ocimon.core.i18n import N_, _, listed, pgettext, sentences
from ocimon.core.times import DAY
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.forecasts import rounded_hours
from ocimon.tools.kit.numbers import format_duration, format_value
from ocimon.tools.kit.selection import kind_title
from ocimon.tools.kit.terms import term
from ocimon.tools.triage.attention import Attention
from ocimon.tools.triage.catalogued_wording import backends
from ocimon.tools.triage.wording import describe, place_name, subject_row
from ocimon.ui.standings import Severity, finding_title, severity_of
from ocimon.ui.state.url import Changes
from ocimon.ui.widgets.onward import inquiry_into

NEW_FOR = DAY
_CHANGES = ("step", "anomaly", "outlier")
_BRIEFLY = {
    "host_down": N_("The host is down"),
    "unavailable": N_("OCI reports it unavailable"),
    "memory_full": N_("Memory is nearly full, at {value}"),
    "saturated": N_("CPU is saturated, at {value}"),
    "unhealthy": N_("{backends} unhealthy"),
    "degraded": N_("{metric} is at {value}, usually {before}"),
    "threshold": N_("{metric} is at {value}, past its threshold"),
    "silent": N_("Stopped reporting"),
    "throttled": N_("CPU is held at its baseline of {before}"),
    "step": N_("{metric} stepped from {before} to {value}"),
    "anomaly": N_("{metric} is at {value}, usually {before}"),
}


@dataclass(frozen=True)
class Headline:
    """A Headline tells of one resource, one event, or one alarm that names no resource."""

    subject: str
    text: str
    detail: str
    severity: Severity
    since: datetime | None
    is_new: bool
    inquiry: Changes
    """These settings open its investigation."""
    also: str = ""
    at_least: str = ""
    """A finding that began before the history that was read has lasted so long."""
    count: int = 1
    """It tells of this many resources."""
    has_alarm: bool = False


def headlines_of(context: Context, found: Attention, end: datetime) -> list[Headline]:
    """The worst come first. Whatever is new on a resource is told, even if an old finding there is worse."""
    behind = {first: others for first, *others in found.ranked}
    event_of = {one: event for event in events(list(behind), found.judged) for one in event.findings}
    lines, told = [], set()
    for findings in found.ranked:
        event, new = event_of.get(findings[0]), [one for one in findings if _is_new(one, end)]
        if event and id(event) not in told:
            told.add(id(event))
            others = [other for one in event.findings for other in behind[one]]
            lines.append(_of_event(context, event, others, end))
        if not event or (new and end - event.since >= NEW_FOR):
            lines.append(_of_resource(context, min(new or findings, key=_severity), findings, end))
    return sorted(lines, key=lambda line: (line.severity, -line.count, not line.has_alarm))


def chosen(lines: Sequence[Headline], room: int) -> tuple[list[Headline], list[Headline]]:
    """This returns the new and the ongoing lines that fit. The latest, and the worst ongoing, always do."""
    new, ongoing = [one for one in lines if one.is_new], [one for one in lines if not one.is_new]
    shown = new[: room - 1 if ongoing else room]
    latest = max((one for one in new if one.since), key=lambda one: one.since or 0, default=None)
    if latest and latest not in shown:
        shown[-1] = latest
    return shown, ongoing[: room - len(shown)]


def _severity(finding: Finding) -> Severity:
    return severity_of(finding.kind, finding.severity)


def _is_new(finding: Finding, end: datetime) -> bool:
    """What has no known beginning, such as a failed database, may have begun just now."""
    began = finding.since or finding.known_from
    return end - began < NEW_FOR if began else finding.kind != "maintenance"


def _inquiry(finding: Finding, end: datetime) -> Changes:
    return inquiry_into(finding.id, finding.key, finding.metric.key, finding.since, end)


def _of_resource(context: Context, told: Finding, findings: Sequence[Finding], end: datetime) -> Headline:
    days = (end - told.known_from).days if told.known_from and not told.since else 0
    return Headline(
        subject=subject_row(context, told)["label"],
        text=_briefly(context, told, end),
        detail=sentences(*(describe(context, one, end) for one in findings)),
        severity=min(map(_severity, findings)),
        since=told.since,
        is_new=_is_new(told, end),
        inquiry=_inquiry(told, end),
        also=_kinds(one for one in findings if one is not told),
        at_least=_("{days}+ days", days=days) if days > 1 else "",
        has_alarm=any(one.alarm for one in findings),
    )


def _of_event(context: Context, event: JointEvent, others: Sequence[Finding], end: datetime) -> Headline:
    """`others` are what else was found on its instances."""
    count, worst = len(event.ids), min(event.findings, key=lambda one: (_severity(one), one.rank))
    # A word such as "saturated" can speak for all. A change needs its metric and levels, so one is quoted.
    if all(one.kind == worst.kind for one in event.findings) and worst.kind not in _CHANGES:
        text = _("{count:,} instances together: {findings}", count=count, findings=finding_title(worst.kind))
    else:
        name, what = context.fleet.labels[worst.id], _briefly(context, worst, end)
        text = _("{count:,} instances together. {name}: {finding}", count=count, name=name, finding=what)
    findings = [*event.findings, *others]
    return Headline(
        subject=_place(context, event),
        text=text,
        detail=context.some_labels(event.ids),
        severity=min(map(_severity, [worst, *others])),
        since=event.since,
        is_new=end - event.since < NEW_FOR,
        inquiry=_inquiry(worst, end),
        also=_kinds(one for one in findings if _kind(one) != _kind(worst)),
        count=count,
        has_alarm=any(one.alarm for one in findings),
    )


def _place(context: Context, event: JointEvent) -> str:
    """No place stands out on a page that is filtered to it, so a shared compartment is named anyway."""
    if event.place in (None, "compartment"):
        first, *others = {one.compartment for one in context.fleet.of(event.ids)}
        return _("Several compartments") if others else first
    kind = capitalized(kind_title(str(event.place)))
    return pgettext("place", "{kind} {name}", kind=kind, name=place_name(context, event))


def _kinds(findings: Iterable[Finding]) -> str:
    return listed(dict.fromkeys(map(_kind, findings)))


def _kind(finding: Finding) -> str:
    """Alone, "step" would not say what stepped."""
    title = finding_title(finding.kind)
    if finding.kind not in _CHANGES:
        return title
    return pgettext("finding", "{metric} {kind}", metric=finding.metric.title, kind=title)


def _briefly(context: Context, finding: Finding, end: datetime) -> str:
    """The time is left out, since a line shows it apart."""
    metric, trend = finding.metric, finding.trend
    if alarm := finding.alarm:
        severity = term("severity", alarm.severity)
        return _("{severity} alarm {name} is firing", severity=severity, name=alarm.name)
    if trend and (hours := trend.hours_to(100)) and (left := rounded_hours(hours[1])):
        level = format_value(trend.now, "%")
        return _("Memory is at {value}, full in about {time}", value=level, time=format_duration(left))
    if metric == HOST_DEFECT:
        return _("The host has a hardware defect")
    if finding.state or finding.kind not in _BRIEFLY:
        return describe(context, finding, end)
    message = _BRIEFLY[finding.kind]
    if finding.moved_on_to is not None:
        message = N_("{metric} went from {before} to {value}, then {latest}")
    elif finding.kind == "step" and finding.gradual:
        message = N_("{metric} went from {before} to {value}")
    return _(
        message,
        latest=format_value(finding.latest or 0, metric.unit),
        metric=capitalized(metric.title),
        value=format_value(finding.value or 0, metric.unit),
        before=format_value(finding.before or 0, metric.unit),
        backends=backends(finding) if metric.kind != INSTANCE else "",
    )
