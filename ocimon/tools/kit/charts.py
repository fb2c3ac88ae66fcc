"""This module turns a history into a chart of bounded size."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from ocimon.catalog.entries import Metric
from ocimon.core.i18n import _
from ocimon.core.times import FIVE_MINUTES, Window
from ocimon.metrics.history import History, history
from ocimon.metrics.percentile import percentiles
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Band, Chart, Level, Mark, Series

MOST_LINES = 5
MOST_CHARTS = 3


def chart_of(
    context: Context,
    past: History,
    ids: Sequence[str],
    *,
    band: bool = False,
    levels: Iterable[Level] = (),
    marks: Iterable[Mark] = (),
) -> Chart:
    """The chart has a line for each of `ids`, and with `band` the spread of every instance in the history."""
    return Chart(
        title=chart_title(past),
        unit=past.metric.unit,
        start=past.window.start,
        end=past.window.end,
        times=list(pd.DatetimeIndex(past.mean.index).to_pydatetime()),
        series=series_of(past, ids, context.fleet.labels),
        band=band_of(past.mean.to_numpy(), _("All: median, 5th to 95th percentile")) if band else None,
        levels=list(levels),
        marks=list(marks),
        metric=past.metric.key,
    )


def series_of(past: History, ids: Sequence[str], labels: Mapping[str, str]) -> list[Series]:
    return [
        Series(
            label=labels[ocid],
            id=ocid,
            values=points(past.mean[ocid]),
            peaks=None if past.peak is None else points(past.peak[ocid]),
        )
        for ocid in ids
    ]


def read_chart(context: Context, metric: Metric, window: Window, ids: Sequence[str], **drawn: Any) -> Chart:
    """This reads a history of just these instances, and charts it with any `levels` and `marks`."""
    return chart_of(context, history(context.snapshot, metric, window, context.fleet.of(ids)), ids, **drawn)


def chart_title(past: History) -> str:
    metric, step = capitalized(past.metric.title), format_duration(spacing(past))
    if past.peak is None:
        return _("{metric}, mean per {step}", metric=metric, step=step)
    return _("{metric}, mean and max per {step}", metric=metric, step=step)


def spacing(past: History) -> timedelta:
    """Points are a step apart, unless the source regularly skips minutes, as the hypervisor does."""
    if past.step < FIVE_MINUTES:
        gaps = past.mean.index[past.mean.notna().any(axis=1)].to_series().diff().dropna()
        if len(gaps) > 2 and gaps.min() == gaps.median() <= FIVE_MINUTES:
            return timedelta(seconds=gaps.min().total_seconds())
    return past.step


def points(values: "np.ndarray | pd.Series[float]") -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def band_of(means: np.ndarray, label: str) -> Band:
    """`means` has a row for each time."""
    low, middle, high = map(points, percentiles(means.T, [5, 50, 95]))
    return Band(label=label, low=low, middle=middle, high=high)
