"""When instances were past a level, as finely as OCI still knows and the budget allows."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import pandas as pd

from ocimon.analysis.stretches import held, stretches
from ocimon.fleet import Instance
from ocimon.metric import Metric
from ocimon.metrics.grid import Piece, finest_step, steps_for
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance, Snapshot, combined
from ocimon.metrics.statistics import level_of, summarize
from ocimon.times import HOUR, MINUTE, Window, floor
from ocimon.tools.charts import MOST_LINES, chart_of
from ocimon.tools.context import Context
from ocimon.tools.numbers import format_threshold
from ocimon.tools.reasons import estimated_from, without_data
from ocimon.tools.result import Chart, Level, Mark, NoData

Side = Literal["gt", "ge", "le", "lt"]

_POINT_BUDGET = 2_000_000
_MOST_MARKS = 30


@dataclass(frozen=True, kw_only=True)
class Breaches(Provenance):
    metric: Metric
    threshold: float
    window: Window
    step: timedelta
    stretches: pd.DataFrame
    """A row for each: `id`, `start`, `end` and `minutes`."""
    heard: pd.Index
    """The instances with any data in the window."""
    observed: "pd.Series[int]"
    """The minutes with data, for those that came near enough to be read closely."""

    def caveats(self, context: Context, no_data: Sequence[NoData]) -> str:
        estimate = estimated_from(context, self.step) * (self.step > MINUTE)
        return context.sentences(estimate, without_data(context, no_data)) * bool(len(self.heard))

    def charts(self, context: Context, ids: Sequence[str], shaded: pd.DataFrame) -> list[Chart]:
        """Lines for the first of `ids`, with the longest of their stretches in `shaded`."""
        if not (ids := ids[:MOST_LINES]):
            return []
        past = history(context.snapshot, self.metric, self.window, [context.fleet.instances[i] for i in ids])
        longest = shaded[shaded["id"].isin(ids)].nlargest(_MOST_MARKS, "minutes").to_dict("records")
        marks = [Mark(label=context.fleet.labels[s["id"]], start=s["start"], end=s["end"]) for s in longest]
        level = Level(value=self.threshold, label=format_threshold(self.threshold, self.metric.unit))
        return [chart_of(context, past, ids, levels=[level], marks=marks)]


def breaches(
    snapshot: Snapshot,
    metric: Metric,
    side: Side,
    threshold: float,
    window: Window,
    instances: Sequence[Instance],
) -> Breaches:
    """A few coarse points an instance show who ever crossed the level, and only those are read closely."""
    past_it = getattr(operator, side)
    extreme = summarize(snapshot, metric, "max" if side in ("gt", "ge") else "min", window, instances)
    crossed = past_it(extreme.values, threshold)
    suspects = [instance for instance, did in zip(instances, crossed, strict=True) if did]
    # "The last 7 days" starts just too long ago for minutes, which is no reason to read all of it coarsely.
    seam = min(floor(window.start + 1.5 * HOUR, HOUR), window.end)
    budget = _POINT_BUDGET / max(1, len(suspects))
    step = finest_step(Window(seam, seam + window.length), snapshot.as_of, budget)
    pieces = [Piece(step, window)]
    if (oldest := steps_for(window.start, snapshot.as_of)[0]) > step:
        pieces = [Piece(oldest, Window(window.start, seam)), Piece(step, Window(seam, window.end))]
    readings = snapshot.read_pieces(metric, level_of(metric), pieces, suspects)
    read = Provenance(**combined([extreme, *readings]))
    stamps = pd.date_range(floor(window.start, step) + step, floor(window.end, step), freq=step)
    frame = pd.concat([reading.frame for reading in readings]).reindex(stamps, method="bfill")
    frame = held(frame.drop(columns=list(read.unread), errors="ignore"), step)
    return Breaches(
        **combined([read]),
        metric=metric,
        threshold=threshold,
        window=window,
        step=step,
        stretches=stretches(past_it(frame, threshold), step),
        heard=extreme.values.dropna().index.difference(list(read.unread)),
        observed=frame.count() * (step // MINUTE),
    )
