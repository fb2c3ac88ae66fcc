"""This module holds the rules on the catalogue's `trouble_at` and `watch_normal`, and on states."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from math import log2

import numpy as np
import pandas as pd

from ocimon.analysis.departures import LEAST_STEP
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.triage import SUSTAINED
from ocimon.analysis.usage import Usage, median, spans
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, STALE_AFTER

TIMES_AS_FAR = 2
"""A metric is far from its normal at twice that, or at half of it where low is bad."""
LEAST_FAILURES = 20
"""A share that rests on fewer bad events than this says nothing, however large it is."""
WEEK = 7 * DAY
AROUND = 2 * HOUR
"""A time of day takes in this long either way, since jobs and people do not keep exact time."""
_LEAST_DAYS = 2
_LEAST_HISTORY = 6 * HOUR
_BUCKETS = SUSTAINED // FIVE_MINUTES

OUT_OF = {"unhealthy_backends": "backends"}
"""A count is told as a part of this other metric, if its kind has that."""
_KINDS: dict[str, Kind] = {"availability": "unavailable", "unhealthy_backends": "unhealthy"}
"""A metric of one of these keys means the same of any service."""
_STATES: dict[str, Kind] = {
    **dict.fromkeys(("FAILED", "FAULTY", "INACCESSIBLE", "RESTORE_FAILED", "UNAVAILABLE"), "unavailable"),
    **dict.fromkeys(("AVAILABLE_NEEDS_ATTENTION", "NEEDS_ATTENTION"), "unhealthy"),
}


def watched(kind: str) -> list[Metric]:
    return [
        m for m in RESOURCE_KINDS[kind].all_metrics.values() if m.trouble_at is not None or m.watch_normal
    ]


def sign(metric: Metric) -> int:
    """Multiplied by this, a higher value is always worse."""
    return 1 if metric.bad == "high" else -1


@dataclass(frozen=True)
class Present:
    """This is where some resources stand now. Each series is by OCID."""

    value: "pd.Series[float]"
    """It is NaN without a current point."""
    held: "pd.Series[float]"
    """The metric has been at least this bad for the sustained time. It is NaN with too few points."""

    @classmethod
    def of(cls, recent: pd.DataFrame, metric: Metric) -> "Present":
        # A bucket may be missing, or not in yet, and then an earlier one stands in for it.
        last = recent.to_numpy()[::-1][: (SUSTAINED + STALE_AFTER) // FIVE_MINUTES]
        counted = np.isfinite(last).cumsum(axis=0)
        last = np.where(counted <= _BUCKETS, last, np.nan)
        value = np.where(counted[STALE_AFTER // FIVE_MINUTES] > 0, median(last), np.nan)
        held = np.where(counted[-1] >= _BUCKETS, sign(metric) * np.fmin.reduce(sign(metric) * last), np.nan)
        return cls(pd.Series(value, recent.columns), pd.Series(held, recent.columns))

    def reaching(self, metric: Metric, levels: "float | pd.Series[float]") -> list[str]:
        """These have stayed at their level, or on its bad side."""
        # A mean of equal samples can miss them in its last bits.
        excess = (sign(metric) * (self.held - levels)).round(9)
        return list(excess.index[excess >= 0])


def far_from(metric: Metric, normal: "pd.Series[float]") -> "pd.Series[float]":
    """A metric is far from its normal once it reaches this level."""
    move = normal.abs() * (TIMES_AS_FAR - 1 if metric.bad == "high" else 1 - 1 / TIMES_AS_FAR)
    # A percentage that is usually high has no room to double.
    move = move.clip(upper=LEAST_STEP) if metric.unit == "%" else move
    return normal + sign(metric) * move.clip(lower=metric.noise)


def may_be_far(present: Present, metric: Metric) -> list[str]:
    """The rest are too near zero to be far above any normal, so their history need not be read."""
    return present.reaching(metric, metric.noise if metric.bad == "high" else np.inf)


def normal(past: pd.DataFrame, metric: Metric, end: datetime) -> pd.DataFrame:
    """Each OCID gets its `typical` value at this time of day, and the `worst` that most days see around it.

    Medians over days keep earlier incidents out of it. With too few days, both are the overall median.
    """
    step = past.index[1] - past.index[0]
    signed = sign(metric) * past
    lasting = signed.rolling(max(1, SUSTAINED // step), min_periods=1).median()
    days = [end - number * DAY for number in range(1, WEEK // DAY + 1)]
    typical = pd.DataFrame([signed.loc[day - HOUR : day + HOUR].median() for day in days])
    worst = pd.DataFrame([lasting.loc[day - AROUND : day + AROUND].max() for day in days])
    overall = signed.median().where(signed.count() >= _LEAST_HISTORY / step)
    has_rhythm = worst.count() >= _LEAST_DAYS
    usual = {"typical": typical.median().fillna(worst.median()), "worst": worst.median()}
    return sign(metric) * pd.DataFrame({k: by_day.where(has_rhythm, overall) for k, by_day in usual.items()})


def rests_on_enough(shares: pd.DataFrame, totals: pd.DataFrame, metric: Metric) -> list[str]:
    """These shares are made of more than a handful of bad events. `totals` counts all events by bucket."""
    bad = (shares if metric.bad == "high" else 100 - shares)[totals.columns] / 100 * totals
    lately = bad.apply(lambda column: column.dropna().tail(_BUCKETS).sum())
    return [ocid for ocid in totals.columns if round(lately[ocid]) >= LEAST_FAILURES]


def at_limit(usage: Usage, metric: Metric, ocid: str, value: float) -> Finding:
    """The value is at or past `trouble_at`."""
    level = metric.trouble_at or 0
    kind = "threshold" if metric.kind == INSTANCE else _KINDS.get(metric.key, "threshold")
    severity = 1 + abs(value - level) / max(abs(level), metric.noise)
    since = _since(usage, metric, ocid, level)
    return Finding(ocid, kind, severity, since, metric, value, known_from=usage.first_heard(ocid))


def degraded(usage: Usage, metric: Metric, ocid: str, value: float, typical: float) -> Finding:
    """The value is far from its normal. It has got worse each time that its distance doubles."""
    severity = 1 + int(log2(1 + abs(value - typical) / max(abs(typical), metric.noise)))
    far = float(far_from(metric, pd.Series([typical])).iloc[0])
    # Trouble may have grown since it began, and a day's usual swing must not pass for its start.
    level = min((far + value) / 2, far + abs(far - typical), key=lambda level: sign(metric) * level)
    since, first = _since(usage, metric, ocid, level), usage.first_heard(ocid)
    return Finding(ocid, "degraded", severity, since, metric, value, typical, known_from=first)


def _since(usage: Usage, metric: Metric, ocid: str, level: float) -> datetime | None:
    """This is when the run at or past a level began, or None if nothing before it is known."""
    times, values = usage.timeline.index, usage.timeline[ocid].to_numpy()
    excess = np.round(sign(metric) * (values - level), 9)
    # A short dip does not end a run, but an earlier run of like length is another one.
    row = int(run_start(np.where(np.isnan(excess), np.nan, np.where(excess >= 0, 1, -3)), spans(times)))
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
