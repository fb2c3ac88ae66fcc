"""This module computes what the page of one resource shows. It runs in the background and draws nothing."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from ocimon.analysis.findings import UNUSUAL, Kind
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.metric import CPU, METRICS
from ocimon.core.i18n import _, listed
from ocimon.core.threads import in_parallel
from ocimon.core.times import MINUTE
from ocimon.metrics.history import History, history
from ocimon.tools.kit.alarms import alarm_marks
from ocimon.tools.kit.baselines import anomaly_marks
from ocimon.tools.kit.charts import capitalized, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.numbers import format_duration, format_threshold, format_value
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Level, Mark, Result
from ocimon.tools.overview import needs_no_decimal
from ocimon.tools.registry import run
from ocimon.ui.standings import finding_title
from ocimon.ui.views.backdrop import with_backdrop
from ocimon.ui.views.fleet_data import page_window

OTHERS = tuple(metric for metric in METRICS.values() if not metric.live)


class _Dated(NamedTuple):
    metric: str
    kind: Kind
    since: datetime


def resources_called(context: Context, text: str) -> Sequence[Resource]:
    return context.select(AnyKindScope(instances=[text]), page_window(context)).instances


def metric_charts(context: Context, ocid: str, metrics: tuple[Metric, ...], marked: bool = False) -> Result:
    """The result has a chart for each metric that the instance can have, or a note if it has no data.

    Anomalies, alarms, last week and peers take more reading, so a page draws the unmarked charts first.
    """
    instance, window = context.fleet.resources[ocid], page_window(context)
    applicable = [metric for metric in metrics if metric.applies_to(instance)]
    histories = in_parallel(
        lambda metric: history(context.snapshot, metric, window, [instance], exact=True), applicable
    )
    findings = _dated_findings(context, ocid) if marked and window.end >= context.snapshot.as_of else []
    charts, notes, missing = [], [], {}
    for past in histories:
        if past.mean[ocid].isna().all():
            # CPU speaks for all of the agent's metrics, which saves a search for each.
            witness = CPU if past.metric.from_agent else past.metric
            reason = explain_missing(context, witness, [instance], past, window)[0].reason
            known = (
                past.metric.live
                or witness == past.metric
                or past.unread
                or not (instance.running and instance.monitoring)
            )
            missing[past.metric.title] = reason if known else _("the agent sent none in this range")
            continue
        if past.from_hypervisor:
            notes.append(_("CPU comes from the hypervisor, as the monitoring plugin is off."))
        marks = []
        if marked:
            own = [found for found in findings if found.metric == past.metric.key]
            unusual_since = min((found.since for found in own if found.kind in UNUSUAL), default=None)
            marks += anomaly_marks(context, past.metric, instance, window, unusual_since)
            if instance.kind != INSTANCE:
                marks = [mark.model_copy(update={"label": _("Unusual for it")}) for mark in marks]
            marks += alarm_marks(context, [instance], window, past.metric)
            marks += [
                Mark(label=_("Began: {finding}", finding=finding_title(found.kind)), start=found.since)
                for found in own
                if found.since > window.start
            ]
        chart = chart_of(context, past, [ocid], levels=_levels(past.metric, instance), marks=marks)
        if marked:
            chart = with_backdrop(context, chart, past, instance)
        title, posted = chart.title, past.metric.interval_minutes * MINUTE
        if posted > past.step:
            name, every = capitalized(past.metric.title), format_duration(posted)
            title = _("{metric}, posted every {interval}", metric=name, interval=every)
        charts.append(chart.model_copy(update={"title": f"{title} · {_peak(past, ocid)}"}))
    for reason in dict.fromkeys(missing.values()):
        titles = listed(title for title in missing if missing[title] == reason)
        notes.append(_("No {metrics} data: {reason}.", metrics=titles, reason=reason))
    gaps = [gap for past in histories for gap in past.gaps]
    return context.result("", gaps=gaps, charts=charts, notes=notes)


def _levels(metric: Metric, resource: Resource) -> list[Level]:
    if metric == CPU and resource.baseline:
        share = 100 * resource.baseline
        return [
            Level(value=share, label=_("Burstable baseline {share:g}%: may be throttled to it", share=share))
        ]
    if metric.trouble_at and metric.unit == "%":
        label = _("Needs attention at {level}", level=format_threshold(metric.trouble_at, metric.unit))
        return [Level(value=metric.trouble_at, label=label)]
    return []


def _peak(past: History, ocid: str) -> str:
    """OCI keeps no peak of a rate, so there it is the highest mean."""
    if past.unread or (past.peak is not None and past.peak[ocid].isna().all()):
        return _("peak unknown")
    highest, unit = past.highest[ocid].max(), past.metric.unit
    is_whole = past.metric.kind != INSTANCE and needs_no_decimal(past.metric, [highest])
    value = format_value(highest, unit, 0 if is_whole else 1)
    return _("highest {value}", value=value) if past.peak is None else _("peak {value}", value=value)


def _dated_findings(context: Context, ocid: str) -> list[_Dated]:
    """These are triage's findings that have a beginning. Alarms have marks of their own."""
    rows = run("triage", {"instances": [ocid]}, context.snapshot, context.view).rows
    return [
        _Dated(found["metric"], found["kind"], datetime.fromisoformat(found["since"]))
        for row in rows
        for found in (row, *row["others"])
        if found["since"] and found["kind"] != "alarm"
    ]


def alarm_draft(context: Context, ocid: str, metric: str | None, threshold: float | None) -> Result:
    """With no metric or threshold given, the draft would catch what triage finds on the instance now."""
    scope = {"instances": [ocid]}
    found = run("triage", scope, context.snapshot, context.view)
    arguments = {**scope, "metric_type": metric, "threshold": threshold}
    return run("draft_alarm", arguments, context.snapshot, context.view, found)
