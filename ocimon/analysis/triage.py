"""This module holds the rules that say what needs attention. Each looks at the whole fleet at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from functools import cache
from typing import Literal

import numpy as np
import pandas as pd

from ocimon.analysis.alarms import Firing, metric_of
from ocimon.analysis.departures import SATURATED, departures
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.forecast import NEARLY_FULL, climbing_since, trends
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.releases import release_steps
from ocimon.analysis.usage import PoolPast, Usage, median, spans
from ocimon.catalog.alarm import gravity
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, STALE_AFTER

SUSTAINED = 15 * MINUTE
BOOT = 30 * MINUTE
LONGEST_JOB = 12 * HOUR
LEAK_HORIZON = 3 * DAY
"""A leak is listed a weekend and a day before memory is full."""
THROTTLED_FOR = 30 * MINUTE
YOUNG = 2 * DAY
"""Until then an instance has no daily rhythm of its own."""
FROM_POOL = 25
_ABOVE_USUAL = 4

Excuse = Literal["boot", "cpu_job", "cpu_brief", "memory_job", "memory_brief", "memory_usual"]


def in_usage(
    instances: Mapping[str, Resource],
    cpu: Usage,
    cpu_peaks: pd.DataFrame,
    memory: Usage,
    pool_pasts: Mapping[str, PoolPast] | None = None,
) -> list[Finding]:
    """This finds all that CPU and memory show. Stopped instances count only as their pool's history."""
    pools, pasts = _pools(instances), pool_pasts or {}
    young = {
        ocid: instance.pool_id
        for ocid, instance in instances.items()
        if instance.pool_id and instance.running and _age(instance, cpu) < YOUNG / HOUR
    }
    at_limits = [
        *_saturated(cpu, cpu_peaks, pools, young, pasts),
        *_throttled(cpu, instances),
        *_memory_full(memory),
        *_leaks(memory),
    ]
    explained = {(finding.id, finding.metric) for finding in at_limits}
    members = {pool: [instances[ocid] for ocid in ids] for pool, ids in pools.items()}
    scalings = {pool: _scalings(members[pool], cpu, pasts.get(pool)) for pool in pools}
    changes = [
        *(
            finding
            for finding in (*departures(cpu, CPU), *departures(memory, MEMORY))
            if finding.id not in young and not _is_planned(finding, instances[finding.id], scalings)
        ),
        *(step for pool in pools for step in release_steps(members[pool], young, memory, pasts.get(pool))),
        *_outliers(cpu, CPU, pools, young),
        *_outliers(memory, MEMORY, pools, young),
    ]
    changes = [finding for finding in changes if (finding.id, finding.metric) not in explained]
    return [
        finding
        for finding in (*at_limits, *changes)
        if instances[finding.id].running and _age(instances[finding.id], cpu) >= BOOT / HOUR
    ]


def excuses(
    instances: Mapping[str, Resource], cpu: Usage, cpu_now: pd.Series, memory: Usage, found: Iterable[Finding]
) -> dict[str, list[Excuse]]:
    """This says why an instance at a limit is not among what `in_usage` found."""
    listed = {(finding.id, finding.kind) for finding in found}
    memory_now = memory.recent.tail(3).ffill().iloc[-1]
    reasons: dict[str, list[Excuse]] = defaultdict(list)
    for usage, now, level, kind in (
        (cpu, cpu_now, SATURATED, "saturated"),
        (memory, memory_now, NEARLY_FULL, "memory_full"),
    ):
        held = {ocid: value for ocid, value, _since in _held_above(usage, level)}
        for ocid in usage.ids.intersection(now.index[now >= level]):
            if (ocid, kind) in listed or not instances[ocid].running or "boot" in reasons[ocid]:
                continue
            if _age(instances[ocid], usage) < BOOT / HOUR or _has_just_started(usage, ocid):
                reasons[ocid].append("boot")
            elif usage is cpu:
                reasons[ocid].append("cpu_job" if ocid in held else "cpu_brief")
            elif held.get(ocid, now[ocid]) - _usual_memory(memory, ocid) < _ABOVE_USUAL:
                reasons[ocid].append("memory_usual")
            else:
                reasons[ocid].append("memory_job" if ocid in held else "memory_brief")
    return dict(reasons)


def silent(quiet: Usage, exact: Mapping[str, datetime]) -> Iterator[Finding]:
    """An instance is silent if it once had a value and now has none. `exact` may know better since when."""
    return (Finding(ocid, "silent", 1, exact.get(ocid, last)) for ocid, last in _last_heard(quiet).items())


def reported(status: Usage, kind: Kind, metric: Metric) -> Iterator[Finding]:
    """This finds the hosts whose health metric was last above zero."""
    timeline = status.timeline
    for ocid in status.ids[status.recent.iloc[-3:].ffill().iloc[-1] > 0]:
        values = timeline[ocid]
        healthy = values.index[values == 0]
        began = healthy[-1] if len(healthy) else values.first_valid_index()
        since = None if began == values.index[0] else began
        yield Finding(ocid, kind, 1, since, metric, known_from=status.first_heard(ocid))


def from_alarms(firing: Iterable[Firing]) -> Iterator[Finding]:
    for one in firing:
        ocid, alarm = one.instance.id if one.instance else "", one.alarm
        yield Finding(ocid, "alarm", gravity(alarm), one.since, metric_of(alarm, one.instance), alarm=alarm)


def _pools(instances: Mapping[str, Resource]) -> dict[str, list[str]]:
    members = defaultdict(list)
    for instance in instances.values():
        if instance.pool_id:
            members[instance.pool_id].append(instance.id)
    return dict(members)


def _age(instance: Resource, usage: Usage) -> float:
    return (usage.end - instance.created) / HOUR if instance.created else np.inf


def _scalings(members: list[Resource], cpu: Usage, past: PoolPast | None) -> set[datetime]:
    """These are the moments when a pool gained or lost a member."""
    moments = {member.created for member in members if member.created}
    if departed := [member.id for member in members if not member.running]:
        moments.update(_last_heard(cpu.only(departed)).values())
    return moments | past.scalings if past else moments


def _is_planned(finding: Finding, instance: Resource, scalings: Mapping[str, set[datetime]]) -> bool:
    """A resize moves every percentage, and a pool that scales moves work between its members."""
    moments = [instance.resized, *(scalings.get(instance.pool_id, ()) if finding.metric == CPU else ())]
    return any(moment and finding.since and abs(finding.since - moment) <= HOUR for moment in moments)


def _last_heard(usage: Usage) -> dict[str, datetime]:
    has_data = usage.timeline.notna()
    return {
        str(ocid): pd.Timestamp(last) for ocid, last in has_data.loc[::-1, has_data.any()].idxmax().items()
    }


def _held_above(usage: Usage, level: float) -> Iterator[tuple[str, float, datetime | None]]:
    """This yields the OCID, present value and start of each run at or above a level."""
    # A bucket may be missing, or not in yet, and then an earlier one stands in for it.
    last, needed = usage.last(SUSTAINED + STALE_AFTER)[::-1], SUSTAINED // FIVE_MINUTES
    held = ((last >= level) & (np.isfinite(last).cumsum(axis=0) <= needed)).sum(axis=0) == needed
    times, values, now = usage.timeline.index, usage.timeline.to_numpy()[:, held], usage.level()[held]
    starts = run_start(values - (level - 5), spans(times))
    for column, ocid in enumerate(usage.ids[held]):
        row = int(starts[column])
        from_the_first = np.isnan(values[:row, column]).all() and times[row] < usage.end - DAY
        yield ocid, float(now[column]), None if from_the_first else time_of_run(values[:, column], times, row)


def _saturated(
    cpu: Usage,
    peaks: pd.DataFrame,
    pools: Mapping[str, list[str]],
    young: Mapping[str, str],
    pasts: Mapping[str, PoolPast],
) -> Iterator[Finding]:
    @cache
    def past(owner: str) -> tuple[np.ndarray, np.ndarray]:
        """These are the hourly means and peaks of an instance, or of a pool's typical member."""
        if pool := pasts.get(owner):
            hours = cpu.hourly.index
            return pool.cpu_mean.reindex(hours).to_numpy(), pool.cpu_peak.reindex(hours).to_numpy()
        columns = cpu.ids.get_indexer(pd.Index(pools.get(owner, [owner])))
        return median(cpu.hourly.to_numpy()[:, columns].T), median(peaks.to_numpy()[:, columns].T)

    for ocid, value, since in _held_above(cpu, SATURATED):
        if not (_is_daily_job(*past(young.get(ocid, ocid)), cpu, since) or _has_just_started(cpu, ocid)):
            yield Finding(ocid, "saturated", value, since, CPU, value, known_from=cpu.first_heard(ocid))


def _is_daily_job(means: np.ndarray, peaks: np.ndarray, usage: Usage, since: datetime | None) -> bool:
    """A run is a daily job if most days see one like it at this time, and it has not overrun them by half."""
    if since is None or usage.end - since > LONGEST_JOB:
        return False
    quiet = np.minimum(np.roll(means, 1), np.roll(means, -1)).clip(max=SATURATED - 1)
    share = np.where(
        means >= SATURATED, 1, ((means - quiet) / (100 - quiet)).clip(0, 1) * (peaks >= SATURATED)
    )
    first, last = int(usage.hourly.index.searchsorted(since - HOUR)), (usage.end - since) // HOUR + 3
    days = (share[start : start + last] for start in range(first - 24, max(0, first - 8 * 24), -24))
    hours = [np.nansum(day) for day in days if np.isfinite(day).any()]
    return len(hours) >= 2 and 1.5 * float(np.median(hours)) >= (usage.end - since) / HOUR


def _has_just_started(usage: Usage, ocid: str) -> bool:
    before_boot = usage.last(2 * BOOT)[: BOOT // FIVE_MINUTES, usage.ids.get_loc(ocid)]
    return bool(np.isnan(before_boot).all())


def _throttled(cpu: Usage, instances: Mapping[str, Resource]) -> Iterator[Finding]:
    baselines = np.array([100 * (instances[ocid].baseline or np.nan) for ocid in cpu.ids])
    baselines[baselines >= 100] = np.nan
    slack, last = np.maximum(1, baselines / 20), cpu.last(THROTTLED_FOR)
    pinned = (np.abs(last - baselines) <= slack).sum(axis=0) >= len(last) - 1
    times, values = cpu.timeline.index, cpu.timeline.to_numpy()[:, pinned]
    starts = run_start(np.sign(slack[pinned] - np.abs(values - baselines[pinned])), spans(times))
    values_now = cpu.level()[pinned].tolist()
    for ocid, row, value, base in zip(cpu.ids[pinned], starts, values_now, baselines[pinned], strict=True):
        since = times[row - 1] if row else None
        yield Finding(ocid, "throttled", 1, since, CPU, value, float(base), known_from=cpu.first_heard(ocid))


def _usual_memory(memory: Usage, ocid: str) -> float:
    """A database that fills its memory by design is there nearly all the time."""
    return float(memory.hourly[ocid].quantile(0.2))


def _memory_full(memory: Usage) -> Iterator[Finding]:
    for ocid, value, since in _held_above(memory, NEARLY_FULL):
        hourly, usual = memory.hourly[ocid], _usual_memory(memory, ocid)
        # Memory's peaks are not read, so every hour counts as having reached the level.
        routine = _is_daily_job(hourly.to_numpy(), np.full(len(hourly), 100), memory, since)
        if value - usual >= _ABOVE_USUAL and not routine and not _has_just_started(memory, ocid):
            severity, first = 1 + (value >= 99), memory.first_heard(ocid)
            yield Finding(ocid, "memory_full", severity, since, MEMORY, value, usual, known_from=first)


def _leaks(memory: Usage) -> Iterator[Finding]:
    for ocid, trend in trends(memory).items():
        if (hours := trend.hours_to(100)) and hours[1] <= LEAK_HORIZON / HOUR:
            severity = 1 + sum(hours[1] <= bound for bound in (24, 6, 1))
            foot = climbing_since(memory, ocid, trend)
            # A climb that is older than the history seems to begin at the low of its first day.
            since = foot if foot > memory.hourly.index[0] + DAY else None
            yield Finding(ocid, "leak", severity, since, MEMORY, trend.now, trend=trend, known_from=foot)


def _outliers(
    usage: Usage, metric: Metric, pools: Mapping[str, list[str]], young: Mapping[str, str]
) -> Iterator[Finding]:
    levels = pd.Series(usage.level(BOOT), usage.ids)
    for members in pools.values():
        values = levels[members].dropna()
        if len(values) < 3:
            continue
        typical = values.median()
        # Halfway through a rolling release a pool has two levels, and neither is odd.
        apart = (values - typical).abs()
        for ocid in young.keys() & set(values.index[apart >= max(FROM_POOL, 3 * apart.median())]):
            yield Finding(
                ocid, "outlier", apart[ocid] // 10, None, metric, float(values[ocid]), float(typical)
            )
