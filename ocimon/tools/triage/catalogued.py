"""This module reads the metrics that the catalogue has triage watch, and a history only where it matters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import pandas as pd

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import SIDE, Estimate
from ocimon.analysis.usage import CPU_HISTORY, RECENT, recent, settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, Window
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import latest
from ocimon.sources.protocol import Aggregate
from ocimon.tools.kit.baselines import read_usage
from ocimon.tools.kit.onsets import RoughOnset, refine_onsets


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
    metrics = rules.watched(kind) if kind != INSTANCE else []
    shortest = min((metric.interval_minutes for metric in metrics), default=0)
    frequent = (metric for metric in metrics if metric.interval_minutes == shortest)
    return sorted(frequent, key=_needs_traffic)


def _needs_traffic(metric: Metric) -> bool:
    """An idle service has no error rate and no latency."""
    return bool(metric.divided_by) or metric.trouble_at is None


def watch(snapshot: Snapshot, resources: Sequence[Resource], end: datetime) -> Watched:
    having = {
        metric: [one for one in resources if metric.applies_to(one) and not metric.is_turned_off(one)]
        for kind in RESOURCE_KINDS
        for metric in rules.watched(kind)
    }
    metrics = [metric for metric in having if having[metric]]
    parts = in_parallel(lambda metric: _watch_one(snapshot, metric, having[metric], end), metrics)
    findings = [finding for part in parts for finding in part.findings]
    if end >= snapshot.as_of:  # Nothing says what state a service was in earlier.
        findings += rules.in_bad_state([one for one in resources if one.kind != INSTANCE], findings.copy())
    return Watched.combine(
        parts,
        findings=findings,
        values={metric: values for part in parts for metric, values in part.values.items()},
        stopped={metric: ids for part in parts for metric, ids in part.stopped.items()},
        without_normal=frozenset().union(*(part.without_normal for part in parts)),
    )


def _watch_one(snapshot: Snapshot, metric: Metric, resources: Sequence[Resource], end: datetime) -> Watched:
    reads: list[Provenance] = []

    def read(step: timedelta, window: Window, ids: Sequence[str], aggregate: Aggregate) -> pd.DataFrame:
        reads.append(reading := snapshot.read(metric, aggregate, step, window, snapshot.fleet.of(ids)))
        return reading.frame

    def normal(step: timedelta, window: Window, ids: Sequence[str]) -> pd.DataFrame:
        return rules.normal(read(step, window, ids, metric.level), metric, end)

    lately = read(FIVE_MINUTES, recent(end), [one.id for one in resources], metric.level)
    present = rules.Present.of(lately, metric)
    past_limit = [] if metric.trouble_at is None else present.reaching(metric, metric.trouble_at)
    far, usual = list[str](), pd.DataFrame({"typical": []})
    if metric.watch_normal and (far := rules.may_be_far(present, metric)):
        usual = normal(HOUR, settled(end, CPU_HISTORY), far)
        far = present.reaching(metric, rules.far_from(metric, usual["worst"]))
    week = Window.ending(settled(end, HOUR).end, rules.WEEK + rules.AROUND)
    if far and FIVE_MINUTES in steps_for(week.start, snapshot.as_of):
        # An hour's mean flattens a short daily job, which would then look like news each day.
        far = present.reaching(metric, rules.far_from(metric, normal(FIVE_MINUTES, week, far)["worst"]))
    raised = list(dict.fromkeys([*far, *past_limit]))
    if raised and metric.divided_by:
        totals = read(FIVE_MINUTES, Window.ending(recent(end).end, HOUR), raised, "count")
        raised = rules.rests_on_enough(lately, totals, metric)

    findings = []
    if raised:
        usage, history = read_usage(
            snapshot, metric, snapshot.fleet.of(raised), end, CPU_HISTORY, metric.level
        )
        reads.append(history)
        unread = Provenance.combine(reads).unread
        findings = [
            rules.degraded(usage, metric, ocid, float(present.value[ocid]), float(usual["typical"][ocid]))
            if ocid in far
            else rules.at_limit(usage, metric, ocid, float(present.value[ocid]))
            for ocid in raised
            if ocid not in unread
        ]
    stopped = present.value.isna() & lately.notna().any()
    return Watched.combine(
        reads,
        findings=_dated(snapshot, _with_wholes(snapshot, metric, findings, end), end),
        values={metric: {str(ocid): value for ocid, value in present.value.dropna().items()}},
        stopped={} if _needs_traffic(metric) else {metric: list(stopped.index[stopped])},
        without_normal=frozenset(usual.index[usual["typical"].isna()]),
    )


def _dated(snapshot: Snapshot, findings: list[Finding], end: datetime) -> list[Finding]:
    """Each start is refined to the minute. Trouble may have grown since, so its present value is no guide."""

    def rough(finding: Finding, since: datetime) -> RoughOnset:
        metric = finding.metric
        slack = SIDE if end - since < RECENT - 2 * HOUR else HOUR + SIDE
        reaches = None if finding.kind == "degraded" else metric.trouble_at
        return RoughOnset(
            finding.id, metric, Estimate(since, slack, metric.bad == "high", metric.noise, reaches)
        )

    began = refine_onsets(snapshot, {f: rough(f, f.since) for f in findings if f.since})
    return [
        replace(f, since=min(began[f], end), gradual=f.since - began[f] > SIDE) if f.since else f
        for f in findings
    ]


def _with_wholes(snapshot: Snapshot, metric: Metric, findings: list[Finding], end: datetime) -> list[Finding]:
    whole = RESOURCE_KINDS[metric.kind].all_metrics.get(rules.OUT_OF.get(metric.key, ""))
    if not (whole and findings):
        return findings
    counts = latest(snapshot, whole, snapshot.fleet.of(finding.id for finding in findings), end).values
    return [replace(f, out_of=float(counts[f.id])) if counts[f.id] >= (f.value or 0) else f for f in findings]
