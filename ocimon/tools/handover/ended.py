"""This module reads and words the trouble that came and went within a shift."""

from collections.abc import Sequence
from dataclasses import replace

from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended, ended
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, RECENT, Usage, recent, settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Gap, Resource, gaps_about
from ocimon.catalog.metric import CPU, HOST_DEFECT, HOST_DOWN, MEMORY
from ocimon.core.i18n import N_, _
from ocimon.core.times import FIVE_MINUTES, HOUR, Window, clock_time, floor
from ocimon.metrics.grid import Segment
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.kit.baselines import read_pool_pasts, with_pool_mates
from ocimon.tools.kit.breaches import breaches
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.kit.onsets import with_onsets
from ocimon.tools.kit.result import Row, iso
from ocimon.tools.triage.catalogued_wording import backends
from ocimon.tools.triage.wording import describe, rule, subject_row


def ended_in(context: Context, asked: Sequence[Resource], shift: Window) -> tuple[list[Ended], list[Gap]]:
    everyone = with_pool_mates(context, asked, settled(shift.start, CPU_HISTORY), shift)
    snapshot = context.snapshot
    key = ("ended", shift, tuple(i.id for i in asked), tuple((i.id, i.pool_id) for i in everyone))
    return snapshot.once(key, lambda: _look_back(snapshot, asked, everyone, shift))


def _look_back(
    snapshot: Snapshot, instances: Sequence[Resource], everyone: Sequence[Resource], shift: Window
) -> tuple[list[Ended], list[Gap]]:
    fine = Segment(FIVE_MINUTES, Window(recent(shift.start).start, shift.end))
    cpu_hours, memory_hours = (
        Segment(HOUR, Window(settled(shift.start, history).start, settled(shift.end, history).end))
        for history in (CPU_HISTORY, MEMORY_HISTORY)
    )
    cpu = snapshot.read_segments(CPU, "mean", [cpu_hours, fine], everyone)
    memory = snapshot.read_segments(MEMORY, "mean", [memory_hours, fine], everyone)
    peaks = snapshot.read(CPU, "max", HOUR, cpu_hours.window, everyone)
    pasts, pools_read = read_pool_pasts(snapshot, everyone, shift)
    read = Provenance.combine([*cpu, *memory, peaks, pools_read])
    cpu_usage, memory_usage = (Usage(hourly.frame, lately.frame) for hourly, lately in (cpu, memory))
    over = ended({i.id: i for i in everyone}, cpu_usage, peaks.frame, memory_usage, shift, pasts)
    asked = {instance.id for instance in instances} - read.unread
    over = [one for one in over if one.finding.id in asked]
    gaps = list(read.gaps)
    for metric in (HOST_DOWN, HOST_DEFECT):
        faults, lacking = _host_faults(snapshot, metric, instances, shift)
        over += faults
        gaps += gaps_about("host_health", lacking, besides=read.gaps)
    findings = with_onsets(snapshot, [one.finding for one in over], shift.end)
    return [replace(one, finding=finding) for one, finding in zip(over, findings, strict=True)], gaps


def _host_faults(
    snapshot: Snapshot, metric: Metric, instances: Sequence[Resource], shift: Window
) -> tuple[list[Ended], tuple[Gap, ...]]:
    """These are the stretches in which OCI reported a host unhealthy, and that ended in the shift."""
    window = Window(shift.start - RECENT, shift.end)
    # Whole hours and the rest take two requests, where the exact window would take five.
    last_hour = floor(shift.end, HOUR)
    pieces = [
        Segment(HOUR, Window(shift.start, last_hour)),
        Segment(FIVE_MINUTES, Window(last_hour, shift.end)),
    ]
    screens = snapshot.read_segments(metric, "max", pieces, instances)
    raised = {ocid for screen in screens for ocid in screen.frame.columns[(screen.frame > 0).any()]}
    suspects = [instance for instance in instances if instance.id in raised]
    found = breaches(snapshot, MetricCondition(metric, "gt", 0), window, suspects)
    over = found.stretches[found.stretches["end"].between(shift.start, shift.end, inclusive="neither")]
    return [
        Ended(Finding(ocid, "host_down", 1, start if start > window.start else None, metric), end)
        for ocid, start, end in zip(over["id"], over["start"], over["end"], strict=True)
    ], Provenance.combine([*screens, found]).gaps


def describe_ended(context: Context, one: Ended) -> str:
    finding = one.finding
    if one.aged_out:
        return describe(context, finding, one.until)
    since, until = (clock_time(t, context.view.zone) if t else "" for t in (finding.since, one.until))
    return _(
        _message(finding),
        metric=capitalized(finding.metric.title),
        value=format_value(finding.value or 0, finding.metric.unit),
        usual=format_value(finding.before or 0, finding.metric.unit),
        latest=format_value(finding.latest or 0, finding.metric.unit),
        backends=backends(finding),
        period=_("from about {since} until about {until}", since=since, until=until)
        if since
        else _("until about {until}", until=until),
    )


def ended_row(context: Context, one: Ended) -> Row:
    finding = one.finding
    fields = {
        "status": "ended",
        "kind": finding.kind,
        "key": finding.key,
        "metric": finding.metric.key,
        "value": finding.value,
        "before": finding.before,
        "finding": describe_ended(context, one),
        "rule": rule(finding),
        "since": iso(finding.since),
        "until": None if one.aged_out else iso(one.until),
    }
    return subject_row(context, finding) | fields


def _message(finding: Finding) -> str:
    if finding.kind == "silent":
        return N_("Sent no data {period}.")
    if finding.kind == "unavailable":
        return N_("OCI reported it unavailable {period}.")
    if finding.kind == "unhealthy":
        return N_("{backends} unhealthy {period}.")
    if finding.metric == HOST_DOWN:
        return N_("OCI reported the host down {period}.")
    if finding.metric == HOST_DEFECT:
        return N_("OCI reported a hardware defect {period}.")
    if finding.gradual and finding.kind in ("saturated", "memory_full"):
        return N_("{metric} rose to {value} {period}.")
    if finding.kind == "leak":
        return N_("Memory was climbing, at {value} {period}.")
    if finding.kind == "memory_full":
        return N_("Memory was nearly full {period}, and reached {value}.")
    if finding.kind in ("saturated", "throttled") or finding.before is None:
        return N_("{metric} held at {value} {period}.")
    if finding.kind == "anomaly":
        return N_("{metric} was away from its usual {usual} {period}, and reached {value}.")
    if finding.moved_on_to is not None:
        return N_("{metric} was at {value} and then {latest}, instead of {usual}, {period}.")
    return N_("{metric} was at {value} instead of {usual} {period}.")
