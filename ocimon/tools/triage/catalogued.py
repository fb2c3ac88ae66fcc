"""This module judges services at one moment, by the metrics that the catalogue has triage watch."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding
from ocimon.analysis.triage import SUSTAINED
from ocimon.analysis.usage import CPU_HISTORY, RECENT, recent
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, STALE_AFTER, Window
from ocimon.metrics.silence import last_heard
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import latest
from ocimon.tools.kit.baselines import read_usage
from ocimon.tools.triage.catalogued_reader import MetricReader, dated, readers_of


@dataclass(frozen=True, kw_only=True)
class Watched(Provenance):
    findings: list[Finding]
    values: Mapping[Metric, Mapping[str, float]]
    """Each metric has the current value of those that reported it, by OCID."""
    stopped: Mapping[Metric, Sequence[str]]
    """These reported it in the last hours, and no longer do."""
    without_normal: frozenset[str]

    @property
    def heard(self) -> frozenset[str]:
        """These services report, and all of them could be read."""
        signs = (ids for metric, ids in self.values.items() if metric in signs_of_life(metric.kind))
        return frozenset().union(*signs) - self.unread


def signs_of_life(kind: str) -> list[Metric]:
    """An hourly level stands long after its service has fallen silent, so only the most frequent count."""
    metrics = rules.watched(kind)
    shortest = min((metric.interval_minutes for metric in metrics), default=0)
    frequent = (metric for metric in metrics if metric.interval_minutes == shortest)
    return sorted(frequent, key=_needs_traffic)


def _needs_traffic(metric: Metric) -> bool:
    """An idle service has no error rate and no latency."""
    return bool(metric.divided_by) or metric.trouble_at is None


def watch(snapshot: Snapshot, resources: Sequence[Resource], end: datetime) -> Watched:
    parts = in_parallel(lambda reader: _watch_one(reader, end), readers_of(snapshot, resources))
    watched = Watched.combine(
        parts,
        findings=[finding for part in parts for finding in part.findings],
        values={metric: values for part in parts for metric, values in part.values.items()},
        stopped={metric: ids for part in parts for metric, ids in part.stopped.items()},
        without_normal=frozenset().union(*(part.without_normal for part in parts)),
    )
    if end < snapshot.as_of:  # Nothing says what state a service was in earlier.
        return watched
    services, accounted = [one for one in resources if one.kind != INSTANCE], watched.heard | watched.unread
    quiet = [one for one in services if one.state == "RUNNING" and one.id not in accounted]
    states = rules.in_bad_state(services, watched.findings)
    return replace(watched, findings=[*watched.findings, *states, *_silent(snapshot, quiet)])


def _silent(snapshot: Snapshot, quiet: Sequence[Resource]) -> Iterator[Finding]:
    """A database that is down may show it only by posting nothing."""
    for kind in SERVICE_KINDS:
        if (signs := signs_of_life(kind)) and not _needs_traffic(signs[0]):
            heard = last_heard(snapshot, signs[0], [one for one in quiet if one.kind == kind]).times
            overdue = snapshot.as_of - STALE_AFTER
            yield from (
                Finding(ocid, "silent", 1, at, signs[0]) for ocid, at in heard.items() if at < overdue
            )


def _watch_one(reader: MetricReader, end: datetime) -> Watched:
    snapshot, metric = reader.snapshot, reader.metric
    lately = reader.read(FIVE_MINUTES, recent(end), reader.ids)
    values, sustained = rules.present(lately, metric)
    held = pd.DataFrame([sustained], pd.DatetimeIndex([end]))
    far, typical = reader.far_from_normal(held)
    raised = list(dict.fromkeys([*far.columns, *reader.past_limit(held).columns]))
    if raised and metric.divided_by:
        totals = reader.read(FIVE_MINUTES, Window.ending(recent(end).end, HOUR), raised, "count")
        last = {ocid: lately[ocid].dropna().tail(SUSTAINED // FIVE_MINUTES) for ocid in raised}
        raised = [ocid for ocid in raised if rules.rests_on_enough(last[ocid], totals[ocid], metric)]

    findings = []
    if raised:
        usage, history = read_usage(
            snapshot, metric, snapshot.fleet.of(raised), end, CPU_HISTORY, metric.level
        )
        reader.readings.append(history)
        unread = reader.unread
        findings = [
            rules.degraded(usage, metric, ocid, float(values[ocid]), float(typical[ocid].iloc[0]))
            if ocid in far
            else rules.at_limit(usage, metric, ocid, float(values[ocid]))
            for ocid in raised
            if ocid not in unread
        ]
    stopped = values.isna() & lately.notna().any()
    findings = _with_wholes(snapshot, metric, findings, end)
    return Watched.combine(
        reader.readings,
        findings=dated(snapshot, findings, Window.ending(end, RECENT - 2 * HOUR)),
        values={metric: {str(ocid): value for ocid, value in values.dropna().items()}},
        stopped={} if _needs_traffic(metric) else {metric: list(stopped.index[stopped])},
        without_normal=frozenset(typical.columns[typical.isna().any()]),
    )


def _with_wholes(snapshot: Snapshot, metric: Metric, findings: list[Finding], end: datetime) -> list[Finding]:
    whole = RESOURCE_KINDS[metric.kind].all_metrics.get(rules.OUT_OF.get(metric.key, ""))
    if not (whole and findings):
        return findings
    counts = latest(snapshot, whole, snapshot.fleet.of(finding.id for finding in findings), end).values
    return [replace(f, out_of=float(counts[f.id])) if counts[f.id] >= (f.value or 0) else f for f in findings]
