"""This module reads a service's metric for the catalogue's rules, and its history only where that matters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import SIDE, Estimate
from ocimon.analysis.usage import CPU_HISTORY, settled
from ocimon.analysis.usual import WEEK
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import SERVICE_KINDS
from ocimon.core.times import FIVE_MINUTES, HOUR, Window
from ocimon.metrics.grid import steps_for
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.sources.protocol import Aggregate
from ocimon.tools.kit.onsets import RoughOnset, refine_onsets


@dataclass
class MetricReader:
    """A MetricReader reads one metric of the services that have it, and keeps every reading's provenance."""

    snapshot: Snapshot
    metric: Metric
    ids: Sequence[str]
    readings: list[Provenance] = field(default_factory=list)

    @property
    def unread(self) -> frozenset[str]:
        return Provenance.combine(self.readings).unread

    def read(
        self, step: timedelta, window: Window, ids: Iterable[str], aggregate: Aggregate | None = None
    ) -> pd.DataFrame:
        resources = self.snapshot.fleet.of(ids)
        reading = self.snapshot.read(self.metric, aggregate or self.metric.level, step, window, resources)
        self.readings.append(reading)
        return reading.frame

    def past_limit(self, held: pd.DataFrame) -> pd.DataFrame:
        level = self.metric.trouble_at
        return held[[]] if level is None else rules.reaching(held, self.metric, level)

    def far_from_normal(self, held: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The first frame says where the values were far from normal, and the second what was typical."""
        metric, moments = self.metric, pd.DatetimeIndex(held.index)
        if not ((metric.watch_normal or metric.watch_collapse) and (ids := rules.may_be_far(held, metric))):
            return held[[]], held[[]]

        def judged(step: timedelta, past: Window, ids: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
            usual = rules.normal(self.read(step, past, ids), metric, moments)
            return rules.reaching(held[ids], metric, rules.far_from(metric, usual.worst)), usual.typical

        first, last = (moment.to_pydatetime() for moment in moments[[0, -1]])
        hours = Window(settled(first, CPU_HISTORY).start, settled(last, CPU_HISTORY).end)
        far, typical = judged(HOUR, hours, ids)
        week = Window(settled(first, WEEK + rules.AROUND).start, hours.end)
        if not far.empty and FIVE_MINUTES in steps_for(week.start, self.snapshot.as_of):
            # An hour's mean flattens a short daily job, which would then look like news each day.
            far, _typical = judged(FIVE_MINUTES, week, list(far.columns))
        return far, typical


def readers_of(snapshot: Snapshot, resources: Sequence[Resource]) -> list[MetricReader]:
    return [
        MetricReader(snapshot, metric, ids)
        for kind in SERVICE_KINDS
        for metric in rules.watched(kind)
        if (ids := [one.id for one in resources if one.kind == kind])
    ]


def dated(snapshot: Snapshot, findings: list[Finding], finely_read: Window) -> list[Finding]:
    """Each start is refined to the minute. Trouble may have grown since, so its present value is no guide."""

    def rough(finding: Finding, since: datetime) -> RoughOnset:
        metric = finding.metric
        slack = SIDE if since > finely_read.start else HOUR + SIDE
        reaches = None if finding.kind == "degraded" else metric.trouble_at
        return RoughOnset(
            finding.id, metric, Estimate(since, slack, metric.watched_side == "high", metric.noise, reaches)
        )

    began = refine_onsets(snapshot, {f: rough(f, f.since) for f in findings if f.since})
    return [
        replace(f, since=min(began[f], finely_read.end), gradual=f.since - began[f] > SIDE) if f.since else f
        for f in findings
    ]
