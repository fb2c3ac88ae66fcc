"""This module words a triage finding, and draws the chart that backs it."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from ocimon.analysis import triage
from ocimon.analysis.departures import LEAST_BREAK, LEAST_STEP, LISTED_FOR, SATURATED
from ocimon.analysis.events import JointEvent, events
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.forecast import NEARLY_FULL
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.metric import CPU, HOST_DEFECT, METRICS
from ocimon.core.i18n import N_, _, listed, ngettext, sentences
from ocimon.core.times import DAY, HOUR, RETENTION, STALE_AFTER, Window
from ocimon.tools.kit.alarms import describe_firing
from ocimon.tools.kit.charts import capitalized, read_chart
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.forecasts import climbing, describe_trend, forecast_chart, trend_figures
from ocimon.tools.kit.numbers import format_duration, format_value
from ocimon.tools.kit.result import Chart, Fact, Figure, Level, Mark, Row, iso
from ocimon.tools.kit.selection import kind_title
from ocimon.tools.triage import catalogued_wording as catalogued

_FINDINGS = {
    "saturated": N_("CPU is at {value}, saturated since about {when}."),
    "memory_full": N_(
        "Memory is at {value}, nearly full since about {when}; it is often as low as {before}."
    ),
    "silent": N_("The agent has sent nothing since about {when} ({lasted})."),
    "throttled": N_(
        "CPU has sat at its burstable baseline of {before} since about {when}, so it may be throttled."
    ),
    "step": N_("{metric} stepped from {before} to {value} at about {when}."),
    "anomaly": N_(
        "{metric} is at {value}, against a usual {before} at this time of day, since about {when}."
    ),
    "outlier": N_("{metric} is at {value}, against {before} for its pool."),
    "host_down": N_("OCI reports the host down since about {when}."),
    "host_defect": N_("OCI reports a hardware defect since about {when}."),
}
_UNDATED_FINDINGS = _FINDINGS | {
    "saturated": N_("CPU is at {value}, saturated for at least {lasted}."),
    "memory_full": N_(
        "Memory is at {value}, nearly full for at least {lasted}; it is often as low as {before}."
    ),
    "throttled": N_(
        "CPU has sat at its burstable baseline of {before} for at least {lasted}, so it may be throttled."
    ),
    "host_down": N_("OCI reports that the host has been down for at least {lasted}."),
    "host_defect": N_("OCI reports a hardware defect that has lasted at least {lasted}."),
}
_GRADUAL_FINDINGS = _FINDINGS | {
    "saturated": N_("CPU is at {value}, saturated after a rise that began about {when}."),
    "memory_full": N_("Memory is at {value}, nearly full after a rise that began about {when}."),
    "step": N_("{metric} went from {before} to {value} around {when}."),
}
_COMPARED_WITH: dict[Kind, str] = {
    "step": N_("{metric} before the step"),
    "anomaly": N_("usual {metric} at this time of day"),
    "outlier": N_("median {metric} of its pool"),
    "degraded": N_("usual {metric} at this time of day"),
}

_RULES: dict[Kind, str] = {
    "saturated": N_("CPU at {percent} or more for {length}, other than a boot or its daily job."),
    "memory_full": N_("Memory at {percent} or more for {length}, where it does not usually sit."),
    "leak": N_("A steady rise, not a sawtooth or the daily rhythm, that fills memory within {length}."),
    "silent": N_("A running instance that was reporting has sent nothing for over {length}."),
    "throttled": N_("A burstable instance's CPU held at its baseline for {length}."),
    "step": N_("An unusual step of {level} points or more stays listed for {length} while it holds."),
    "anomaly": N_("{level} points or more outside all that this time of day saw in the week before."),
    "outlier": N_("A member under {length} old is {level} points or more from its pool's median."),
    "alarm": N_("An OCI alarm is firing and is not suppressed."),
    "host_down": N_("OCI's health metric for the host is above zero."),
    "maintenance": N_("OCI has scheduled maintenance for the host."),
}
_RULE_LIMITS: dict[Kind, tuple[int | None, timedelta | None]] = {
    "saturated": (SATURATED, triage.SUSTAINED),
    "memory_full": (NEARLY_FULL, triage.SUSTAINED),
    "leak": (None, triage.LEAK_HORIZON),
    "silent": (None, STALE_AFTER),
    "throttled": (None, triage.THROTTLED_FOR),
    "step": (LEAST_STEP, LISTED_FOR),
    "anomaly": (LEAST_BREAK, None),
    "outlier": (triage.FROM_POOL, triage.YOUNG),
}
"""These are the `level` and `length` that each rule quotes."""


def describe(context: Context, finding: Finding, end: datetime) -> str:
    when = context.time(finding.since) if finding.since else ""
    if finding.trend:
        return describe_trend(finding.trend, 100)
    if alarm := finding.alarm:
        return describe_firing(alarm, when, on_instance=bool(finding.id))
    lasted = format_duration(end - finding.since if finding.since else _at_least(finding, end))
    if finding.kind == "silent" and context.is_filed:  # Its length would be out of date by the next minute.
        if finding.metric.kind == INSTANCE:
            return _("The agent has sent nothing since about {when}.", when=when)
        return _("It has posted no metrics since about {when}.", when=when)
    if finding.metric.kind != INSTANCE:
        return catalogued.describe(finding, when, lasted)
    if finding.kind == "maintenance":
        if due := context.fleet.resources[finding.id].maintenance_due:
            return _("A maintenance reboot is due at {when}.", when=context.time(due))
        return _("OCI has scheduled maintenance.")
    messages = _GRADUAL_FINDINGS if finding.gradual else _FINDINGS if when else _UNDATED_FINDINGS
    text = _(
        messages["host_defect" if finding.metric == HOST_DEFECT else finding.kind],
        metric=capitalized(finding.metric.title),
        value=format_value(finding.value or 0, "%"),
        before=format_value(finding.before or 0, "%"),
        when=when,
        lasted=lasted,
    )
    if (latest := finding.moved_on_to) is None:
        return text
    return sentences(text, _("It has since gone to {level}.", level=format_value(latest, "%")))


def _at_least(finding: Finding, end: datetime) -> timedelta:
    """A lower bound is rounded down, to days once it is long."""
    length = end - (finding.known_from or end)
    return length - length % (DAY if length >= 2 * DAY else HOUR)


def finding_fact(context: Context, finding: Finding, text: str) -> Fact:
    """An alarm that names no instance is about nothing but itself, and its text names it."""
    if not finding.id:
        return Fact(text=text)
    row, metric, value = subject_row(context, finding), finding.metric, finding.value
    if finding.trend:
        return context.fact(row, text, shows=["rise"], figures=trend_figures(finding.trend, 100))
    if value is None or finding.kind not in (
        "saturated",
        "memory_full",
        "unhealthy",
        "threshold",
        *_COMPARED_WITH,
    ):
        return context.fact(row, text)
    figures = {"value": Figure(title=metric.title, value=value, unit=metric.unit)}
    shows = ["rise"] if finding.gradual and metric.bad == "high" else []
    if finding.kind in _COMPARED_WITH and finding.before is not None:
        title = _(_COMPARED_WITH[finding.kind], metric=metric.title)
        figures["before"] = Figure(title=title, value=finding.before, unit=metric.unit)
        if finding.kind != "outlier":
            shows = ["rise" if value > finding.before else "fall"]
    return context.fact(row, text, shows=shows, figures=figures)


def open_fact(context: Context, finding: Finding, end: datetime) -> Fact:
    start = climbing(context, finding.since) if finding.trend and finding.since else ""
    text = sentences(describe(context, finding, end), start)
    return finding_fact(context, finding, context.dated(text, end))


def rule(finding: Finding) -> str:
    if finding.metric.kind != INSTANCE and not finding.alarm:
        return catalogued.rule(finding)
    level, length = _RULE_LIMITS.get(finding.kind, (None, None))
    percent = f"{level}%"
    return _(_RULES[finding.kind], level=level, percent=percent, length=length and format_duration(length))


def unplaced_alarms(count: int) -> str:
    if not count:
        return ""
    return ngettext(
        "{count:,} firing alarm names no instance.", "{count:,} firing alarms name no instance.", count
    )


def subject_row(context: Context, finding: Finding) -> Row:
    """A finding's row begins with its resource. An alarm that names none stands in for it, with no `id`."""
    if finding.id or not finding.alarm:
        resource = context.fleet.resources[finding.id]
        return context.row(resource, resource_kind=resource.kind)
    alarm = finding.alarm
    compartment = context.fleet.compartments.get(alarm.metric_compartment_id, "")
    names = {"id": None, "name": alarm.name, "label": alarm.name}
    return names | {"compartment": compartment, "region": alarm.region, "resource_kind": None}


def finding_fields(context: Context, finding: Finding, end: datetime) -> Row:
    return {
        "kind": finding.kind,
        "key": finding.key,
        "severity": finding.severity,
        "finding": describe(context, finding, end),
        "rule": rule(finding),
        "since": iso(finding.since),
        "metric": finding.metric.key,
        "value": finding.value,
        "before": finding.before,
    }


def event_titles(
    context: Context, findings: Sequence[Finding], judged: Collection[Resource]
) -> dict[Finding, str]:
    """Each finding that began together with others gets the title of their event."""
    titles: dict[Finding, str] = {}
    for event in events(findings, judged):
        titles |= dict.fromkeys(event.findings, _event_title(context, event))
    return titles


def event_facts(
    context: Context, findings: Sequence[Finding], judged: Collection[Resource]
) -> Iterator[Fact]:
    for event in events(findings, judged):
        count, when = len(event.ids), context.time(event.since)
        if event.place is None:
            yield Fact(
                text=_(
                    "Findings began together on {count:,} instances, at about {when}.", count=count, when=when
                )
            )
        else:
            text = _(
                "Findings began together on {count:,} instances in this {kind}, at about {when}.",
                count=count,
                kind=kind_title(event.place),
                when=when,
            )
            yield Fact(about=place_name(context, event), text=text)


def _event_title(context: Context, event: JointEvent) -> str:
    count, when = len(event.ids), context.time(event.since)
    if event.place is None:
        return _("{count:,} instances together, from {when}", count=count, when=when)
    kind, name = kind_title(event.place), place_name(context, event)
    return _(
        "{count:,} instances in {kind} {name}, from {when}", count=count, kind=kind, name=name, when=when
    )


def place_name(context: Context, event: JointEvent) -> str:
    instance = context.fleet.resources[event.ids[0]]
    if event.place == "pool":
        [instance] = context.with_group_names([instance])
    name: str = getattr(instance, str(event.place))
    return listed([name, instance.availability_domain]) if event.place == "fault_domain" else name


def evidence(context: Context, finding: Finding, end: datetime) -> Chart:
    """The chart starts before the trouble began, and marks that moment and the levels that were quoted."""
    marks = [Mark(label=_("Began"), start=finding.since)] if finding.since else []
    if finding.trend:
        return forecast_chart(context, finding.id, finding.trend, 100, end, marks)
    length = min(RETENTION - DAY, max(3 * HOUR, 1.5 * (end - finding.since))) if finding.since else DAY
    if finding.kind in ("anomaly", "degraded"):
        length += DAY  # To show the same time yesterday.
    metric = finding.metric if finding.metric.kind != INSTANCE else METRICS.get(finding.metric.key, CPU)
    lines: dict[str, list[tuple[float | None, str]]] = {
        "saturated": [(SATURATED, N_("Saturated {value}"))],
        "memory_full": [(NEARLY_FULL, N_("Nearly full {value}"))],
        "throttled": [(finding.before, N_("Burstable baseline {value}"))],
        "step": [(finding.before, N_("Before {value}")), (finding.value, N_("After {value}"))],
        "anomaly": [(finding.before, N_("Usual at this time {value}"))],
        "outlier": [(finding.before, N_("Pool median {value}"))],
        "degraded": [(finding.before, N_("Usual at this time {value}"))],
        "threshold": [(metric.trouble_at, N_("Threshold {value}"))],
    }
    levels = [
        Level(value=value, label=_(label, value=format_value(value, metric.unit)))
        for value, label in lines.get(finding.kind, [])
        if value is not None
    ]
    return read_chart(context, metric, Window.ending(end, length), [finding.id], levels=levels, marks=marks)
