"""This module holds the rules on the catalogue's `trouble_at`, `watch_normal` and `watch_collapse`."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from math import log2
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from ocimon.analysis.departures import LEAST_STEP
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.stretches import runs, stretches
from ocimon.analysis.triage import SUSTAINED
from ocimon.analysis.usage import Usage, median, spans
from ocimon.analysis.usual import WEEK, Usual
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, STALE_AFTER

Levels = TypeVar("Levels", "pd.Series[float]", pd.DataFrame)

TIMES_AS_FAR = 2
"""A metric is far from its normal at twice that, or at half of it where low is bad."""
COLLAPSE = 10
"""A metric has collapsed at this many times less than its normal. Traffic often halves for no bad reason."""
LEAST_FAILURES = 20
"""A share that rests on fewer bad events than this says nothing, however large it is."""
AROUND = 2 * HOUR
"""A time of day takes in this long either way, since jobs and people do not keep exact time."""
_RECOVERY = 2 * SUSTAINED
"""Trouble before this long at a normal level is another incident, however long it lasted."""
_LEAST_DAYS = 2
_LEAST_HISTORY = 6 * HOUR
_BUCKETS = SUSTAINED // FIVE_MINUTES
_DIP = _BUCKETS - 1

OUT_OF = {"unhealthy_backends": "backends"}
"""A count is told as a part of this other metric, if its kind has that."""
_KINDS: dict[str, Kind] = {"availability": "unavailable", "unhealthy_backends": "unhealthy"}
"""A metric of one of these keys means the same of any service."""
_STATES: dict[str, Kind] = {
    **dict.fromkeys(("FAILED", "FAULTY", "INACCESSIBLE", "RESTORE_FAILED", "UNAVAILABLE"), "unavailable"),
    **dict.fromkeys(("AVAILABLE_NEEDS_ATTENTION", "NEEDS_ATTENTION"), "unhealthy"),
}


def watched(kind: str) -> list[Metric]:
    metrics = RESOURCE_KINDS[kind].all_metrics.values()
    return [m for m in metrics if m.trouble_at is not None or m.watch_normal or m.watch_collapse]


def sign(metric: Metric) -> int:
    """Multiplied by this, a higher value is always worse."""
    return 1 if metric.watched_side == "high" else -1


def present(recent: pd.DataFrame, metric: Metric) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """Each OCID gets its current value, and what it has held for the sustained time. Either may be NaN."""
    # A bucket may be missing, or not in yet, and then an earlier one stands in for it.
    last = recent.to_numpy()[::-1][: (SUSTAINED + STALE_AFTER) // FIVE_MINUTES]
    counted = np.isfinite(last).cumsum(axis=0)
    last = np.where(counted <= _BUCKETS, last, np.nan)
    value = np.where(counted[STALE_AFTER // FIVE_MINUTES] > 0, median(last), np.nan)
    held = np.where(counted[-1] >= _BUCKETS, sign(metric) * np.fmin.reduce(sign(metric) * last), np.nan)
    return pd.Series(value, recent.columns), pd.Series(held, recent.columns)


def held(fine: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """At each moment, the metric had been at least this bad for the sustained time."""
    return sign(metric) * (sign(metric) * fine).rolling(_BUCKETS).min()


def reaching(held: pd.DataFrame, metric: Metric, levels: float | pd.DataFrame) -> pd.DataFrame:
    """This is true where a value is at its level, or on its bad side. It keeps only OCIDs that ever are."""
    # A mean of equal samples can miss them in its last bits.
    reaches = (sign(metric) * (held - levels)).round(9) >= 0
    return reaches.loc[:, reaches.any()]


def far_from(metric: Metric, normal: Levels) -> Levels:
    """A metric is far from its normal once it reaches this level."""
    times = COLLAPSE if metric.watch_collapse else TIMES_AS_FAR
    move = normal.abs() * (times - 1 if metric.watched_side == "high" else 1 - 1 / times)
    # A percentage that is usually high has no room to double.
    move = move.clip(upper=LEAST_STEP) if metric.unit == "%" and not metric.watch_collapse else move
    return normal + sign(metric) * move.clip(lower=metric.noise)


def may_be_far(held: pd.DataFrame, metric: Metric) -> list[str]:
    """The rest are too near zero to be far above any normal, so their history need not be read."""
    return list(reaching(held, metric, metric.noise if metric.watched_side == "high" else np.inf).columns)


class Normal(NamedTuple):
    """Each frame has a row for every moment that is judged, and a column by OCID."""

    typical: pd.DataFrame
    """This is the usual value at that time of day."""
    worst: pd.DataFrame
    """Most days see this around that time."""


def normal(past: pd.DataFrame, metric: Metric, moments: pd.DatetimeIndex) -> Normal:
    """Medians over days keep earlier incidents out of it. With too few days, both are the overall median."""
    step = past.index[1] - past.index[0]
    signed = sign(metric) * past
    lasting = signed.rolling(max(1, SUSTAINED // step), min_periods=1).median()
    around = lasting.rolling(2 * (AROUND // step) + 1, min_periods=1, center=True).max()
    days = (moments - number * DAY for number in range(1, WEEK.days + 1))
    daily_worst = np.stack([around.reindex(day, method="nearest", tolerance=step) for day in days])
    typical, worst = Usual(signed, moments).typical, median(daily_worst)
    if metric.watch_collapse:
        # The second quietest day allows for a weekend, and still keeps one earlier outage out.
        worst = -np.sort(-daily_worst, axis=0)[1]
    overall = signed.median().where(signed.count() >= _LEAST_HISTORY / step).to_numpy()
    has_rhythm = np.isfinite(daily_worst).sum(axis=0) >= _LEAST_DAYS
    usual = (np.where(np.isnan(typical), worst, typical), worst)
    return Normal(
        *(
            sign(metric) * pd.DataFrame(np.where(has_rhythm, each, overall), moments, past.columns)
            for each in usual
        )
    )


def rests_on_enough(shares: "pd.Series[float]", totals: "pd.Series[float]", metric: Metric) -> bool:
    """At some time, the shares are made of more than a handful of bad events. `totals` counts all events."""
    bad = ((shares if metric.watched_side == "high" else 100 - shares) / 100 * totals).dropna()
    return bool((bad.rolling(_BUCKETS, min_periods=1).sum().round() >= LEAST_FAILURES).any())


def spells(troubled: pd.DataFrame) -> Iterator[tuple[str, datetime | None, datetime]]:
    """Each has an OCID, a start unless the frame begins in it, and an end. A short dip does not end one."""
    ahead = troubled.iloc[::-1].rolling(_BUCKETS + _DIP, min_periods=1).max().iloc[::-1]
    for ocid, start, end, _minutes in stretches(ahead > 0, FIVE_MINUTES).itertuples(index=False):
        yield ocid, start + _DIP * FIVE_MINUTES if start >= troubled.index[0] else None, end


def limit_kind(metric: Metric) -> Kind:
    return _KINDS.get(metric.key, "threshold")


def at_limit(usage: Usage, metric: Metric, ocid: str, value: float) -> Finding:
    """The value is at or past `trouble_at`."""
    level = metric.trouble_at or 0
    severity = 1 + abs(value - level) / max(abs(level), metric.noise)
    since = _since(usage, ocid, _votes(usage, metric, ocid, level))
    return Finding(
        ocid, limit_kind(metric), severity, since, metric, value, known_from=usage.first_heard(ocid)
    )


def degraded(usage: Usage, metric: Metric, ocid: str, value: float, typical: float) -> Finding:
    """The value is far from its normal. It has got worse each time that its distance doubles."""
    severity = 1 + int(log2(1 + abs(value - typical) / max(abs(typical), metric.noise)))
    far = float(far_from(metric, pd.Series([typical])).iloc[0])
    # Trouble may have grown since it began, and a day's usual swing must not pass for its start.
    level = min((far + value) / 2, 2 * far - typical, key=lambda level: sign(metric) * level)
    votes, is_far = _votes(usage, metric, ocid, level), _far_at_the_time(usage, metric, ocid)
    hours = spans(usage.timeline.index)
    for start, stop in runs((votes < 0) & ~is_far):
        if round(hours[start:stop].sum(), 6) >= _RECOVERY / HOUR:
            votes[:start] = 0
    # A quiet night is as low as a collapse, and says nothing either way. The present has been judged.
    votes[:-_BUCKETS][((votes > 0) & ~is_far)[:-_BUCKETS]] = 0
    since, first = _since(usage, ocid, votes), usage.first_heard(ocid)
    return Finding(ocid, "degraded", severity, since, metric, value, typical, known_from=first)


def _far_at_the_time(usage: Usage, metric: Metric, ocid: str) -> np.ndarray:
    """This is true where a value was far from what is typical of its own time of day, or that is unknown."""
    values = usage.timeline[ocid]
    typical = pd.Series(Usual(usage.hourly[[ocid]], values.index).typical[:, 0], values.index)
    return np.asarray(~(sign(metric) * (values - far_from(metric, typical)) < 0))


def _votes(usage: Usage, metric: Metric, ocid: str, level: float) -> np.ndarray:
    """Each row of the timeline counts for a run at or past a level, or against it."""
    excess = np.round(sign(metric) * (usage.timeline[ocid].to_numpy() - level), 9)
    # A short dip does not end a run, but an earlier run of like length is another one.
    return np.where(np.isnan(excess), np.nan, np.where(excess >= 0, 1, -3))


def _since(usage: Usage, ocid: str, votes: np.ndarray) -> datetime | None:
    """This is when the run began, or None if nothing before it is known."""
    times, values = usage.timeline.index, usage.timeline[ocid].to_numpy()
    row = int(run_start(votes, spans(times)))
    if np.isnan(values[:row]).all() and times[row] < usage.end - DAY:
        return None
    return time_of_run(values, times, row)


def in_bad_state(services: Iterable[Resource], besides: Iterable[Finding]) -> Iterator[Finding]:
    """A state has no start and no figure, so it is left out where a metric already says as much."""
    said = {(finding.id, finding.kind) for finding in besides}
    for service in services:
        if (kind := _STATES.get(service.state)) and (service.id, kind) not in said:
            yield Finding(
                service.id, kind, 1, metric=RESOURCE_KINDS[service.kind].main_metrics[0], state=service.state
            )
