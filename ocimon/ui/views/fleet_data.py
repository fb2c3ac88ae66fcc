"""This module computes what the overview shows. It runs in the background and draws nothing."""

from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import numpy as np
import pandas as pd

from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.i18n import _
from ocimon.core.threads import in_parallel
from ocimon.core.times import HOUR, MINUTE, Window
from ocimon.metrics.history import History, history
from ocimon.metrics.snapshot import Provenance
from ocimon.metrics.statistics import LIVE, latest
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.charts import chart_of, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Chart, Column, Result, Row, Series

LINES = 4
"""Each of two charts has this many, so that no two instances need share one of the eight colours."""
_SPARK_POINTS = 30


@dataclass(frozen=True)
class Current:
    result: Result
    running: int
    reporting: int

    @property
    def rows(self) -> list[Row]:
        return self.result.rows


@dataclass(frozen=True)
class Past:
    result: Result
    trends: dict[str, pd.DataFrame]

    @property
    def has_lines(self) -> bool:
        return any(chart.series for chart in self.result.charts)

    @property
    def rows(self) -> range:
        return range(len(self.trends[CPU.key].columns) // 2)


def page_window(context: Context) -> Window:
    return context.view.window or Window.ending(context.snapshot.as_of, HOUR)


def current_values(context: Context) -> Current:
    """The table has a row for each instance at the end of the range, busiest first."""
    end = page_window(context).end
    moment = Window.ending(end, LIVE)
    selection = context.select(Scope(), None if end >= context.snapshot.as_of else moment)
    instances = [i for i in selection.instances if not (i.created and i.created > end)]
    asked = [i for i in instances if i.may_report or end < context.snapshot.as_of]
    cpu, memory = (latest(context.snapshot, metric, asked, end) for metric in (CPU, MEMORY))
    cpu_of, memory_of = (measured.values.dropna().to_dict() for measured in (cpu, memory))

    notes = dict.fromkeys(cpu.from_hypervisor, _("plugin off: CPU from the hypervisor"))
    for metric, measured, known in ((CPU, cpu, cpu_of), (MEMORY, memory, memory_of)):
        missing = [i for i in instances if i.id not in known and i.id not in notes]
        notes |= {one.id: one.reason for one in explain_missing(context, metric, missing, measured, moment)}
    rows = [
        context.row(i, cpu=cpu_of.get(i.id), memory=memory_of.get(i.id), note=notes.get(i.id), shape=i.shape)
        for i in sorted(instances, key=lambda instance: -cpu_of.get(instance.id, -1))
    ]
    read = Provenance.combine([cpu, memory])
    table = context.result(
        "",
        selection=selection,
        gaps=read.gaps,
        until=end,
        read_as=_("CPU and memory at {time}", time=context.time(end)),
        query=read.query,
        rows=rows,
        columns=[
            context.column("instance"),
            Column(key=CPU.key, title="CPU", kind="number", unit="%"),
            Column(key=MEMORY.key, title=_("Memory"), kind="number", unit="%"),
            context.column("compartment"),
            context.column("region"),
            *([Column(key="note", title=_("Note"))] if notes else []),
            context.column("shape"),
        ],
    )
    running = sum(instance.running or instance.id in cpu_of for instance in instances)
    return Current(table, running, len(cpu_of.keys() | memory_of.keys()))


def past_values(context: Context) -> Past:
    window = page_window(context)
    selection = context.select(Scope(), window)
    instances = selection.instances
    # The refresh has read the minutes' means already, and their peaks would double every minute's requests.
    read = partial(history, context.snapshot, window=window, instances=instances, peaks_of_minutes=False)
    cpu, memory = in_parallel(read, [CPU, MEMORY])
    charts = [chart_of(context, past, _lines(past), band=len(instances) > LINES) for past in (cpu, memory)]
    if context.view.filters.pool:
        charts.append(_members(cpu, charts[0]))
    trends = {past.metric.key: highest_in(past, _SPARK_POINTS)[0] for past in (cpu, memory)}
    return Past(
        context.result("", selection=selection, gaps=(*cpu.gaps, *memory.gaps), charts=charts), trends
    )


def _peaks(past: History) -> pd.DataFrame:
    return past.mean if past.peak is None else past.peak


def highest_in(past: History, buckets: int) -> tuple[pd.DataFrame, timedelta]:
    """This returns the peaks in at most this many equal intervals, stamped by end, and their length."""
    frame = _peaks(past)
    size = max(1, -(-len(frame) // buckets))
    if past.step == MINUTE and not past.unread and frame.isna().all(axis=1).mean() > 0.5:
        size = max(size, 5)  # The source reports less often than each minute.
    if size == 1:
        return frame, past.step
    ends = np.arange(len(frame), 0, -size)[::-1]
    highest = np.fmax.reduceat(frame.to_numpy(), np.maximum(ends - size, 0))
    return pd.DataFrame(highest, frame.index[ends - 1], frame.columns), size * past.step


def _lines(past: History) -> list[str]:
    """The busiest now, over the range and at their peak take turns: each is a reason to be paged."""
    measures = (past.mean.tail(5).mean(), past.mean.mean(), _peaks(past).max())
    leaders = [measure.dropna().nlargest(LINES).index for measure in measures]
    in_turn = (ranked[place] for place in range(LINES) for ranked in leaders if place < len(ranked))
    return list(dict.fromkeys(in_turn))[:LINES]


def _members(cpu: History, like: Chart) -> Chart:
    counts = cpu.mean.count(axis=1).astype(float)
    # Where a read failed, or OCI has yet to ingest, a low count would be false.
    counts = counts.where(counts[::-1].cummax()[::-1] > 0) * (np.nan if cpu.unread else 1)
    title = _("Members reporting, count per {step}", step=format_duration(cpu.step))
    series = [Series(label=_("Members"), values=points(counts))]
    return like.model_copy(update={"title": title, "unit": "", "series": series, "band": None})
