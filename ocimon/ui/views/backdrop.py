"""This module puts last week and the peers behind the chart of one resource."""

import pandas as pd

from ocimon.analysis.changes import kin_of
from ocimon.analysis.usual import WEEK
from ocimon.catalog.fleet import Fleet, Resource
from ocimon.core.i18n import _, ngettext
from ocimon.core.times import HOUR, RETENTION, Window, ceil
from ocimon.metrics.history import History, history
from ocimon.tools.kit.charts import band_of, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Band, Chart, Series

_MOST_PEERS = 20


def with_backdrop(context: Context, chart: Chart, past: History, resource: Resource) -> Chart:
    """Whichever of the two has no data is left out."""
    series = [*chart.series, *_last_week(context, past, resource)]
    return chart.model_copy(update={"series": series, "band": _peers_band(context, past, resource)})


def _last_week(context: Context, past: History, resource: Resource) -> list[Series]:
    oldest = ceil(context.snapshot.as_of - RETENTION, HOUR) + HOUR
    start, end = max(oldest, past.window.start - WEEK), past.window.end - WEEK
    if start >= end:
        return []
    earlier = history(context.snapshot, past.metric, Window(start, end), [resource], peaks="never")
    means = _at_times_of(past, earlier, pd.Timedelta(WEEK))[resource.id]
    return [Series(label=_("Last week"), values=points(means), behind=True)] if means.notna().any() else []


def _peers_band(context: Context, past: History, resource: Resource) -> Band | None:
    if not (peers := _peers(context.fleet, resource, past.window)):
        return None
    theirs = history(context.snapshot, past.metric, past.window, peers, peaks="never")
    means = _at_times_of(past, theirs, pd.Timedelta(0)).dropna(axis=1, how="all")
    count = len(means.columns)
    return band_of(means.to_numpy(), ngettext("{count:,} peer", "{count:,} peers", count)) if count else None


def _peers(fleet: Fleet, resource: Resource, window: Window) -> list[Resource]:
    """They are looked for beside the resource, which keeps them to one request."""
    home = (resource.kind, resource.region, resource.compartment_id)
    mates = [
        one
        for one in fleet.resources.values()
        if (one.kind, one.region, one.compartment_id) == home and one.id != resource.id
        if one.existed_in(window)
    ]
    for group in ("pool_id", "node_pool_id"):
        if own := getattr(resource, group):
            return [mate for mate in mates if getattr(mate, group) == own][-_MOST_PEERS:]
    return kin_of(resource, mates)[:_MOST_PEERS]


def _at_times_of(past: History, other: History, later: pd.Timedelta) -> pd.DataFrame:
    """Each of the times of `past` gets the other's mean over the same interval, whichever step is longer."""
    means = other.mean.set_axis(other.mean.index + later)
    if other.step < past.step:
        means = means.rolling(past.step).mean()
    return means.reindex(past.mean.index, method="bfill", tolerance=other.step - pd.Timedelta("1s"))
