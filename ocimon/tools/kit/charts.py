"""From a history to a chart of bounded size."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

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
    """Lines for `ids`, and with `band` the spread of every instance in the history."""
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
        title=chart_title(context, history),
        unit=history.metric.unit,
        start=history.window.start,
        end=history.window.end,
        times=list(pd.DatetimeIndex(history.mean.index).to_pydatetime()),
        series=series,
        band=_band(context, means) if band else None,
        levels=list(levels),
        marks=list(marks),
    )


def chart_title(context: Context, history: History) -> str:
    title = history.metric.title
    step = format_duration(history.step)
    if history.peak is None:
        return context.say(f"{capitalized(title)}, mean per {step}", f"{title}（{step}ごとの平均）")
    return context.say(f"{capitalized(title)}, mean and max per {step}", f"{title}（{step}ごとの平均と最大）")


def busiest(history: History, count: int = MOST_LINES) -> list[str]:
    """The OCIDs with the highest mean."""
    return list(history.mean.mean().dropna().nlargest(count).index)


def points(values: "np.ndarray | pd.Series[float]") -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def _band(context: Context, means: np.ndarray) -> Band:
    low, middle, high = map(points, percentiles(means.T, [5, 50, 95]))
    label = context.say("All: median, 5th to 95th percentile", "全体: 中央値と5〜95パーセンタイル")
    return Band(label=label, low=low, middle=middle, high=high)
