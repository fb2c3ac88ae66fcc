"""This module reads the metrics that the catalogue has triage watch, and a history only where it matters."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

import pandas as pd

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended
from ocimon.analysis.onset import SIDE, Estimate
from ocimon.analysis.triage import SUSTAINED
from ocimon.analysis.usage import CPU_HISTORY, RECENT, recent, settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Gap, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, HOUR, STALE_AFTER, Window
from ocimon.metrics.grid import steps_for
from ocimon.metrics.silence import last_heard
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
    metrics = rules.watched(kind)
    shortest = min((metric.interval_minutes for metric in metrics), default=0)
    frequent = (metric for metric in metrics if metric.interval_minutes == shortest)
    return sorted(frequent, key=_needs_traffic)


def _needs_traffic(metric: Metric) -> bool:
    """An idle service has no error rate and no latency."""
    return bool(metric.divided_by) or metric.trouble_at is None


def watch(snapshot: Snapshot, resources: Sequence[Resource], end: datetime) -> Watched:
    parts = in_parallel(lambda reader: _watch_one(reader, end), _readers(snapshot, resources))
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


def look_back(
    snapshot: Snapshot, resources: Sequence[Resource], shift: Window
) -> tuple[list[Ended], list[Gap]]:
    """This is what `watch` would have found during a shift, if it was over by the shift's end."""
    readers = _readers(snapshot, resources)
    parts = in_parallel(lambda reader: _ended(reader, shift), readers)
    read = Provenance.combine(reading for reader in readers for reading in reader.readings)
    return [one for part in parts for one in part], list(read.gaps)


@dataclass
class _Reader:
    """A _Reader reads one metric of the resources that have it, and keeps where each reading came from."""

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
        if not (metric.watch_normal and (ids := rules.may_be_far(held, metric))):
            return held[[]], held[[]]

        def judged(step: timedelta, past: Window, ids: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
            usual = rules.normal(self.read(step, past, ids), metric, moments)
            return rules.reaching(held[ids], metric, rules.far_from(metric, usual.worst)), usual.typical

        first, last = (moment.to_pydatetime() for moment in moments[[0, -1]])
        hours = Window(settled(first, CPU_HISTORY).start, settled(last, CPU_HISTORY).end)
        far, typical = judged(HOUR, hours, ids)
        week = Window(settled(first, rules.WEEK + rules.AROUND).start, hours.end)
        if not far.empty and FIVE_MINUTES in steps_for(week.start, self.snapshot.as_of):
            # An hour's mean flattens a short daily job, which would then look like news each day.
            far, _typical = judged(FIVE_MINUTES, week, list(far.columns))
        return far, typical


def _readers(snapshot: Snapshot, resources: Sequence[Resource]) -> list[_Reader]:
    return [
        _Reader(snapshot, metric, ids)
        for kind in SERVICE_KINDS
        for metric in rules.watched(kind)
        if (ids := [one.id for one in resources if one.kind == kind])
    ]


def _watch_one(reader: _Reader, end: datetime) -> Watched:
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
        findings=_dated(snapshot, findings, Window.ending(end, RECENT - 2 * HOUR)),
        values={metric: {str(ocid): value for ocid, value in values.dropna().items()}},
        stopped={} if _needs_traffic(metric) else {metric: list(stopped.index[stopped])},
        without_normal=frozenset(typical.columns[typical.isna().any()]),
    )


def _ended(reader: _Reader, shift: Window) -> list[Ended]:
    snapshot, metric, resources = reader.snapshot, reader.metric, reader.snapshot.fleet.resources
    window = Window(recent(shift.start).start, shift.end)
    fine = reader.read(FIVE_MINUTES, window, reader.ids)
    held = rules.held(fine, metric)
    far, typical = reader.far_from_normal(held)
    troubled = far.astype(int).add(reader.past_limit(held).astype(int), fill_value=0)
    if troubled.empty:
        return []
    totals = reader.read(FIVE_MINUTES, window, troubled.columns, "count") if metric.divided_by else None
    unread, findings, ends = reader.unread, [], []
    for ocid, since, until in rules.spells(troubled):
        during = slice(since and since + FIVE_MINUTES, until)
        values = fine[ocid].loc[during]
        # A service that has fallen silent in its trouble is not known to be out of it.
        is_over = fine[ocid].loc[until + FIVE_MINUTES :].count() > 0 or not resources[ocid].running
        is_real = totals is None or rules.rests_on_enough(values, totals[ocid], metric)
        if is_over and is_real and shift.start < until < recent(shift.end).end and ocid not in unread:
            is_far = ocid in far and far[ocid].loc[during].any()
            usual = float(typical[ocid].loc[during].median()) if is_far else None
            kind = "degraded" if is_far else rules.limit_kind(metric)
            findings.append(Finding(ocid, kind, 1, since, metric, float(values.median()), usual))
            ends.append(until)
    return list(map(Ended, _dated(snapshot, findings, window), ends))


def _dated(snapshot: Snapshot, findings: list[Finding], finely_read: Window) -> list[Finding]:
    """Each start is refined to the minute. Trouble may have grown since, so its present value is no guide."""

    def rough(finding: Finding, since: datetime) -> RoughOnset:
        metric = finding.metric
        slack = SIDE if since > finely_read.start else HOUR + SIDE
        reaches = None if finding.kind == "degraded" else metric.trouble_at
        return RoughOnset(
            finding.id, metric, Estimate(since, slack, metric.bad == "high", metric.noise, reaches)
        )

    began = refine_onsets(snapshot, {f: rough(f, f.since) for f in findings if f.since})
    return [
        replace(f, since=min(began[f], finely_read.end), gradual=f.since - began[f] > SIDE) if f.since else f
        for f in findings
    ]


def _with_wholes(snapshot: Snapshot, metric: Metric, findings: list[Finding], end: datetime) -> list[Finding]:
    whole = RESOURCE_KINDS[metric.kind].all_metrics.get(rules.OUT_OF.get(metric.key, ""))
    if not (whole and findings):
        return findings
    counts = latest(snapshot, whole, snapshot.fleet.of(finding.id for finding in findings), end).values
    return [replace(f, out_of=float(counts[f.id])) if counts[f.id] >= (f.value or 0) else f for f in findings]
