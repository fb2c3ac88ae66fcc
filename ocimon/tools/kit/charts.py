"""This module turns a history into a chart of bounded size."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ocimon.core.i18n import _
from ocimon.metrics.history import History
from ocimon.metrics.percentile import percentiles
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Band, Chart, Level, Mark, Series

MOST_LINES = 5
MOST_CHARTS = 3


def chart_of(
    context: Context,
    history: History,
    ids: Sequence[str],
    *,
    band: bool = False,
    levels: Iterable[Level] = (),
    marks: Iterable[Mark] = (),
) -> Chart:
    """The chart has a line for each of `ids`, and with `band` the spread of every instance in the history."""
    columns = history.mean.columns.get_indexer(pd.Index(ids, dtype=object))
    means = history.mean.to_numpy()
    peaks = None if history.peak is None else history.peak.to_numpy()
    series = [
        Series(
            label=context.fleet.labels[ocid],
            id=ocid,
            values=points(means[:, column]),
            peaks=None if peaks is None else points(peaks[:, column]),
        )
        for ocid, column in zip(ids, columns, strict=True)
    ]
    return Chart(
        title=chart_title(history),
        unit=history.metric.unit,
        start=history.window.start,
        end=history.window.end,
        times=list(pd.DatetimeIndex(history.mean.index).to_pydatetime()),
        series=series,
        band=_band(means) if band else None,
        levels=list(levels),
        marks=list(marks),
    )


def chart_title(history: History) -> str:
    metric, step = capitalized(history.metric.title), format_duration(history.step)
    if history.peak is None:
        return _("{metric}, mean per {step}", metric=metric, step=step)
    return _("{metric}, mean and max per {step}", metric=metric, step=step)


def points(values: "np.ndarray | pd.Series[float]") -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _band(means: np.ndarray) -> Band:
    low, middle, high = map(points, percentiles(means.T, [5, 50, 95]))
    return Band(label=_("All: median, 5th to 95th percentile"), low=low, middle=middle, high=high)
