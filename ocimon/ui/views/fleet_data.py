"""This module computes the overview's charts. It runs in the background and draws nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import numpy as np
import pandas as pd

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.i18n import _
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.metrics.history import History, history
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit.arguments import PlainScope
from ocimon.tools.kit.caveats import unread
from ocimon.tools.kit.charts import chart_of, points, spacing
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import event_marks, events_in
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Chart, Mark, Result, Series
from ocimon.tools.registry import run
from ocimon.ui.views.lines import LINES, Candidates, candidates_in, choose

_MOST_TAG_KEYS = 20
_VALUES_IN_A_ROW = 100
_SPARK_POINTS = 30


@dataclass(frozen=True)
class Past:
    result: Result
    """Its charts have the lines that are drawn while no finding or pin is known."""
    trends: dict[str, pd.DataFrame]
    histories: Sequence[History]
    candidates: Sequence[Candidates]
    fleet: Fleet
    tag_keys: Sequence[str]

    @property
    def ids(self) -> "pd.Index[str]":
        return self.histories[0].mean.columns

    @property
    def has_lines(self) -> bool:
        return any(chart.series for chart in self.result.charts)

    @property
    def rows(self) -> range:
        """The background weighs what it keeps in table rows."""
        return range(sum(past.mean.size for past in self.histories) // _VALUES_IN_A_ROW)


@dataclass(frozen=True)
class Marked:
    marks: Sequence[Mark] = ()
    limits: Sequence[str] = ()
    """These sentences say why an event may be missing."""
    until: datetime | None = None


def page_window(context: Context) -> Window:
    return context.view.window or Window.ending(context.snapshot.as_of, HOUR)


def past_values(context: Context) -> Past:
    window = page_window(context)
    selection = context.select(PlainScope(), window)
    instances = selection.instances
    # The refresh has read the minutes' means already, and their peaks would double every minute's requests.
    read = partial(history, context.snapshot, window=window, instances=instances, peaks="of_coarse_steps")
    histories = in_parallel(read, LIVE_METRICS.values())
    candidates = [candidates_in(past) for past in histories]
    charts = [
        chart_of(context, past, choose(best, (), (), ()), band=len(instances) > LINES)
        for past, best in zip(histories, candidates, strict=True)
    ]
    if context.view.filters.pool:
        charts.append(_members(histories[0], charts[0]))
    trends = {past.metric.key: highest_in(past, _SPARK_POINTS)[0] for past in histories}
    gaps = Provenance.combine(histories).gaps
    result = context.result("", selection=selection, gaps=gaps, charts=charts)
    tags = Counter(key for instance in instances for key in instance.tags).most_common(_MOST_TAG_KEYS)
    return Past(result, trends, histories, candidates, context.fleet, sorted(key for key, _count in tags))


def events_of(context: Context, ocid: str | None = None) -> Marked:
    """These mark what happened to one resource, or what was changed in the page's scope.

    Alarm history takes a request for each alarm, so only one resource's is read.
    """
    window = page_window(context)
    resources = context.fleet.of([ocid]) if ocid else context.select(PlainScope(), window).instances
    found = events_in(context, resources, window, alarms=bool(ocid))
    # An alarm's history names no resource, so what it tells may have happened to a peer.
    own = [event for event in found.events if event.source != "alarm" or event.id == ocid]
    marks, limits = event_marks(own, window), [caveat.text for caveat in unread(found.gaps)]
    if len(own) < len(found.events):
        limits.append(_("Alarm changes that may be another resource's are not marked. Timeline lists them."))
    if not found.audited:
        limits.append(_("Without Audit, only launches, terminations and resizes are marked."))
    if len(marks) < sum(not event.failed for event in own):
        limits.append(_("Only {count:,} events are marked. Timeline lists them all.", count=len(marks)))
    return Marked(marks, limits, window.end)


def page_timeline(context: Context) -> Result:
    """Given no time, the tool takes the page's range, which can then follow the clock."""
    return run("timeline", {}, context.snapshot, context.view)


def highest_in(past: History, buckets: int) -> tuple[pd.DataFrame, timedelta]:
    """This returns the peaks in at most this many equal intervals, stamped by end, and their length."""
    frame = past.highest
    size = max(1, -(-len(frame) // buckets))
    if past.step == MINUTE and not past.unread and frame.isna().all(axis=1).mean() > 0.5:
        size = max(size, 5)  # The source reports less often than each minute.
    if size == 1:
        return frame, past.step
    ends = np.arange(len(frame), 0, -size)[::-1]
    highest = np.fmax.reduceat(frame.to_numpy(), np.maximum(ends - size, 0))
    return pd.DataFrame(highest, frame.index[ends - 1], frame.columns), size * past.step


def _members(cpu: History, like: Chart) -> Chart:
    counts = cpu.mean.count(axis=1).astype(float)
    # Where a read failed, or OCI has yet to ingest, a low count would be false.
    counts = counts.where(counts[::-1].cummax()[::-1] > 0) * (np.nan if cpu.unread else 1)
    title = _("Members reporting, count per {step}", step=format_duration(spacing(cpu)))
    series = [Series(label=_("Members"), values=points(counts))]
    return like.model_copy(update={"title": title, "unit": "", "series": series, "band": None})
