"""This module finds instances that left their own normal within the last day, and are still away from it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
import pandas as pd

from ocimon.analysis.findings import Finding
from ocimon.analysis.onset import run_start, time_of_run
from ocimon.analysis.stretches import runs
from ocimon.analysis.usage import Usage, median, spans
from ocimon.analysis.usual import WEEK
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import MEMORY
from ocimon.core.times import DAY, HOUR, MINUTE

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


def usual(hourly: pd.DataFrame, times: pd.Index, end: datetime) -> np.ndarray:
    """This gives the lowest, typical and highest hour at each time of day, in the week before the judged day.

    The range takes in two hours either way, since jobs and people do not keep exact time. Unknown is NaN.
    """
    week = hourly.loc[end - _JUDGED - WEEK : end - _JUDGED]
    values = week.to_numpy()
    padded = np.pad(values, ((1, 2), (0, 0)), constant_values=np.nan)
    # A short job that straddles two hours shows in each at half its height.
    bursts = np.fmax(values, values + padded[2:-1] - np.maximum(padded[:-3], padded[3:]))
    hours = pd.DatetimeIndex(week.index).hour.to_numpy()
    by_hour = []
    for hour in range(24):
        near = (hours - hour + 2) % 24 <= 4
        by_hour.append(
            (np.fmin.reduce(values[near]), median(values[hours == hour]), np.fmax.reduce(bursts[near]))
        )
    return np.array(by_hour).swapaxes(0, 1)[:, pd.DatetimeIndex(times).ceil("h").hour]


def departures(usage: Usage, metric: Metric) -> Iterator[Finding]:
    judged = usage.timeline.loc[usage.end - _JUDGED :]
    values, times, hours = judged.to_numpy(), judged.index, spans(judged.index)
    low, typical, high = usual(usage.hourly, times, usage.end)
    known = np.isfinite(typical).mean(axis=0) > 0.9
    away = _away(values, np.where(known, typical, 0), known)
    shift = median(away[-3:])
    starts = run_start(away * np.sign(shift) - np.abs(shift) / 2, hours)
    beyond = np.where(shift > 0, values - high, low - values)
    moved = (shift >= LEAST_BREAK) | (-shift >= (LEAST_RELEASE if metric == MEMORY else LEAST_BREAK))
    for column in np.flatnonzero(moved).tolist():
        row = int(starts[column])
        since = time_of_run(away[:, column], times, row)
        if since is None or not LEAST_TIME <= usage.end - since <= LISTED_FOR:
            continue
        # The usual range is one of hours, so a shorter run is judged by the hour that holds it.
        last_hour = np.asarray(times > usage.end - HOUR)
        parts = (last_hour, last_hour | (np.arange(len(times)) >= row))
        outside = known[column] and max(_mean(beyond[p, column], hours[p]) for p in parts) >= LEAST_BREAK
        ocid, severity = usage.ids[column], float(abs(shift[column]) // 10)
        before, after = _either_side(judged.iloc[:, column], since)
        stepped = (after - before) * np.sign(shift[column]) >= max(LEAST_STEP, 0.6 * abs(shift[column]))
        before_it = usage.hourly.iloc[:, column].loc[since - WEEK - 3 * HOUR : since]
        if metric == MEMORY and before_it.min() - LEAST_BREAK < after < before:
            continue  # A restart, back to where it began.
        job_ended = before >= SATURATED > after  # The end of a long computation.
        if stepped and (
            outside
            or (not job_ended and _is_rare(before_it, since, after - before))
            or _is_record(before_it, judged.iloc[row:, column], usage.end - since)
        ):
            yield Finding(ocid, "step", severity, since, metric, after, before)
        elif outside:
            now, normal = (float(median(rows[-3:, column])) for rows in (values, typical))
            yield Finding(ocid, "anomaly", severity, since, metric, now, normal)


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


def _either_side(series: pd.Series, moment: datetime) -> tuple[float, float]:
    """These are the levels just before and just after a moment, without the bucket that holds it."""
    began = series.index - pd.to_timedelta(spans(series.index), "h")
    before = series[(series.index <= moment) & (series.index > moment - 2 * HOUR)]
    after = series[(began >= moment) & (began < moment + 2 * HOUR)]
    return float(before.dropna().median()), float(after.dropna().median())


def _is_record(before: pd.Series, run: pd.Series, lasted: timedelta) -> bool:
    """A run is a record if no stretch as long, in the week before it, had a mean anywhere near its level."""
    hours = lasted // HOUR
    if hours < 3:
        return False
    means, level = before.rolling(hours).mean(), run.median()
    return bool(
        means.count() >= DAY / HOUR and max(level - means.max(), means.min() - level) >= LEAST_STEP / 2
    )


def _is_rare(before: pd.Series, since: datetime, step: float) -> bool:
    """A step is rare if its like came at most once in the week before, and not as a weekly job.

    It takes a few hours of history, to tell a step from the end of a start-up.
    """
    jumps = before.diff(2).abs() >= abs(step) / 2
    settled = before.tail(6).count() >= 4 and not jumps.tail(4).any()
    weekly = jumps.loc[: since - WEEK + 3 * HOUR].any()
    return bool(settled and len(runs(jumps.to_numpy())) <= 2 and not weekly)
