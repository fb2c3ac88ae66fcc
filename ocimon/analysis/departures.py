"""This module finds instances that left their own normal within the last day, and are still away from it.

Triage reads one week, and calls people, so a level that even one day of that week saw is not listed.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.usage import Usage, median, spans
from ocimon.analysis.usual import AROUND, WEEK, Usual, ever
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import MEMORY
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE

LISTED_FOR = DAY
LEAST_TIME = 30 * MINUTE
LEAST_BREAK = 15
"""An anomaly is this many points outside the usual range. A chart shades less, but nobody need act on it."""
LEAST_STEP = 20
LEAST_RELEASE = 30
"""Memory that is given back matters only when it is a great deal, as when a process has died."""
SATURATED = 90

_JUDGED = LISTED_FOR + 3 * HOUR
"""The judged period includes the hours before the oldest step that is still listed."""


def _off_hours(week: pd.DataFrame, judged: pd.DataFrame, is_up: np.ndarray) -> np.ndarray:
    """This is how far each value is outside the range of its time of day, on the side that it moved to."""
    hours = week.to_numpy()
    padded = np.pad(hours, ((1, 2), (0, 0)), constant_values=np.nan)
    # A short job that straddles two hours shows in each at half its height.
    bursts = np.fmax(hours, hours + padded[2:-1] - np.maximum(padded[:-3], padded[3:]))
    signed = pd.DataFrame(np.where(is_up, bursts, -hours), week.index)
    return np.asarray(
        np.where(is_up, judged, -judged) - Usual(signed, judged.index, AROUND, once_counts=True).high
    )


def departures(usage: Usage, metric: Metric) -> Iterator[Finding]:
    end = usage.end
    judged = usage.timeline.loc[end - _JUDGED :]
    values, times, hours = judged.to_numpy(), pd.DatetimeIndex(judged.index), spans(judged.index)
    week = usage.hourly.loc[end - _JUDGED - WEEK : end - _JUDGED]
    typical = Usual(week, times).typical
    known = np.isfinite(typical).mean(axis=0) > 0.9
    away = _away(values, np.where(known, typical, 0), known)
    shift = median(away[-3:])
    ahead = away * np.sign(shift)
    listed = _old_enough(ahead, np.abs(shift), hours)
    starts = run_start(ahead - listed / 2, hours)
    moved = (shift >= LEAST_BREAK) | (-shift >= (LEAST_RELEASE if metric == MEMORY else LEAST_BREAK))
    beyond = _off_hours(week.loc[:, moved], judged.loc[:, moved], shift[moved] > 0)
    last_hour = np.asarray(times > pd.Timestamp(end - HOUR))
    for column, miss in zip(np.flatnonzero(moved).tolist(), beyond.T, strict=True):
        row = int(starts[column])
        since = time_of_run(away[:, column], times, row)
        if since is None or not LEAST_TIME <= end - since <= LISTED_FOR:
            continue
        # The usual range is one of hours, so a shorter run is judged by the hour that holds it.
        parts = (last_hour, last_hour | (np.arange(len(times)) >= row))
        outside = known[column] and max(_mean(miss[p], hours[p]) for p in parts) >= LEAST_BREAK
        ocid, severity = usage.ids[column], float(abs(shift[column]) // 10)
        before, after = _either_side(values[:, column], np.asarray((times - since) / HOUR), hours)
        stepped = (after - before) * np.sign(shift[column]) >= max(LEAST_STEP, 0.6 * listed[column])
        before_it = usage.hourly.iloc[:, column].loc[since - WEEK - 3 * HOUR : since]
        if metric == MEMORY and before_it.min() - LEAST_BREAK < after < before:
            continue  # A restart, back to where it began.
        job_ended = before >= SATURATED > after  # The end of a long computation.
        if stepped and (
            outside
            or (not job_ended and _is_rare(before_it, since, after - before))
            or _is_record(before_it, judged.iloc[row:, column], end - since)
        ):
            latest = level_held(values[-3:, column], metric)
            yield Finding(ocid, "step", severity, since, metric, after, before, latest=latest)
        elif outside:
            now, normal = (float(median(rows[-3:, column])) for rows in (values, typical))
            # It may have got there in stages, and has been unusual since the first.
            first = int(run_start(ahead[:, column] - LEAST_BREAK, hours))
            left = time_of_run(away[:, column], times, min(first, row))
            since = left if left and end - left <= LISTED_FOR else since
            yield Finding(ocid, "anomaly", severity, since, metric, now, normal)


def level_held(last: np.ndarray, metric: Metric) -> float | None:
    """This is the level of the last few values. In the middle of a step, their median is no level at all."""
    level, heard = float(median(last)), last[np.isfinite(last)]
    return level if len(heard) and abs(heard[-1] - level) < metric.noise else None


def _old_enough(ahead: np.ndarray, size: np.ndarray, hours: np.ndarray) -> np.ndarray:
    """This is the size of each move to judge. A second step too new to be listed must not hide the first."""
    rows = LEAST_TIME // FIVE_MINUTES
    is_new = run_start(ahead - size / 2, hours) > len(ahead) - rows
    earlier = median(ahead[-rows - 3 : -rows])
    return np.where(is_new & (earlier >= LEAST_BREAK), earlier, size)


def _away(values: np.ndarray, typical: np.ndarray, known: np.ndarray) -> np.ndarray:
    """This is the distance from the typical day, or from where it stood a day ago if that is larger."""
    from_typical = values - typical
    at_first = median(np.where(np.isfinite(from_typical).cumsum(axis=0) <= 3, from_typical, np.nan))
    now = median(from_typical[-3:])
    moved = np.abs(now - at_first)
    # A move that ends at the typical level is a recovery.
    recovered = np.abs(now) < moved / 3
    return np.asarray(from_typical - np.where(~known | ((moved > np.abs(now)) & ~recovered), at_first, 0))


def _mean(values: np.ndarray, hours: np.ndarray) -> float:
    has_data = np.isfinite(values)
    return float(np.average(values[has_data], weights=hours[has_data])) if has_data.any() else -np.inf


def _either_side(values: np.ndarray, ended: np.ndarray, hours: np.ndarray) -> tuple[float, float]:
    """These are the levels just before and just after a moment, without the bucket that holds it.

    The buckets last so many `hours`, and `ended` so many after the moment.
    """
    began = (ended - hours).round(6)
    sides = np.column_stack([(ended > -2) & (ended <= 0), (began >= 0) & (began < 2)])
    before, after = median(np.where(sides, values[:, None], np.nan))
    return float(before), float(after)


def _is_record(before: pd.Series, run: pd.Series, lasted: timedelta) -> bool:
    """A run is a record if its level is well outside the usual range of means as long, at any time of day."""
    hours = lasted // HOUR
    if hours < 3:
        return False
    usual = ever(before.rolling(hours).mean())
    return bool(((usual.days >= 1) & (usual.outside(np.array(run.median())) >= LEAST_STEP / 2)).any())


def _is_rare(before: pd.Series, since: datetime, step: float) -> bool:
    """A step is rare if even half of it is outside the usual range of the series' jumps.

    It takes a few hours of history, to tell a step from the end of a start-up.
    """
    jumps, half = before.diff(2).abs(), abs(step) / 2
    settled = before.tail(6).count() >= 4 and not (jumps.tail(4) >= half).any()
    return bool(settled and not Usual(jumps.to_frame(), pd.DatetimeIndex([since])).high.item() >= half)
