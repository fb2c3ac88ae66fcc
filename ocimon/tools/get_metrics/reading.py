"""This module reads the values of `get_metrics`, in no more detail than its answer will show."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocimon.catalog.fleet import Resource
from ocimon.core.errors import InputError
from ocimon.core.times import HOUR, Window
from ocimon.metrics.percentile import Cutoff, p95
from ocimon.metrics.statistics import LIVE, Measured, latest, summarize
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.kit.conditions import MetricCondition
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.scoping import Selection

_NEAR = 0.1
"""A value just misses a threshold if it is within this share of it."""


def chosen(query: MetricQuery, context: Context) -> tuple[Window, Selection]:
    if query.statistic == "latest":
        window = Window.ending(context.window(query, HOUR).end, LIVE)
    else:
        window = context.window_or_page(query, HOUR)
    selection = context.select(query, None if _is_current(query, context, window) else window)
    return window, selection.having(query.metric)


def read_values(
    query: MetricQuery, context: Context, window: Window, instances: Sequence[Resource]
) -> Measured:
    snapshot, metric, statistic = context.snapshot, query.metric, query.usage_statistic
    if _is_current(query, context, window):
        return latest(snapshot, metric, [i for i in instances if i.may_report], context.asked_at)
    if statistic == "latest":
        return latest(snapshot, metric, instances, window.end)
    if statistic == "p95":
        return p95(snapshot, metric, window, instances, _cutoff(query))
    return summarize(snapshot, metric, statistic, window, instances)


def _is_current(query: MetricQuery, context: Context, window: Window) -> bool:
    return query.statistic == "latest" and window.end >= context.snapshot.as_of


def _cutoff(query: MetricQuery) -> Cutoff:
    if query.in_amount:
        return Cutoff()  # No percentage says which amounts will be shown.
    if query.threshold is not None:
        # The count of matches is stated, so a limit saves nothing.
        return Cutoff(at_most=query.threshold) if query.filter in ("le", "lt") else Cutoff(query.threshold)
    if query.group_by:
        return Cutoff()
    return Cutoff(lowest=query.limit) if query.ascending else Cutoff(highest=query.limit)


def near_misses(query: MetricQuery, condition: MetricCondition, values: np.ndarray) -> np.ndarray:
    """These are the positions of the few values that only just miss a threshold, nearest first."""
    # Outside its cutoff a percentile is only a bound.
    if condition.filter == "between" or (query.statistic == "p95" and not query.in_amount):
        return np.array([], int)
    if not condition.threshold:  # To have none of something is not nearly to have some.
        return np.array([], int)
    distances = condition.distance(values)
    near = np.flatnonzero(~condition.holds(values) & (distances <= _NEAR * condition.threshold))
    return near[np.argsort(distances[near], kind="stable")][:QUOTED]


def nearest_misses(
    context: Context, query: MetricQuery, condition: MetricCondition, measured: Measured
) -> tuple[Measured, np.ndarray]:
    """The result has the positions of the few values that miss the condition by least, which are exact."""
    values = measured.values
    if query.statistic == "p95" and not query.in_amount:
        # Outside its cutoff a percentile is only a bound, so the leaders on that side are read after all.
        if query.filter in ("le", "lt"):
            bounded, cutoff = values.notna(), Cutoff(lowest=QUOTED)
        else:
            bounded, cutoff = values <= condition.threshold, Cutoff(highest=QUOTED)
        if instances := context.fleet.of(values.index[bounded]):
            try:
                exact = p95(context.snapshot, query.metric, measured.window, instances, cutoff)
            except InputError:
                return measured, np.array([], int)  # That none matched is still worth saying.
            if exact.unread:
                return measured, np.array([], int)
            values = exact.values.combine_first(values)[values.index]
    distances = condition.distance(values.to_numpy())
    return replace(measured, values=values), np.argsort(distances, kind="stable")[
        : min(QUOTED, values.count())
    ]
