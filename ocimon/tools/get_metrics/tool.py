"""The central tool: one value for each instance, filtered, ordered and charted."""

from collections.abc import Sequence

import numpy as np

from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import METRICS
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.metrics.history import history
from ocimon.metrics.percentile import Cutoff, p95
from ocimon.metrics.statistics import LIVE, Measured, latest, pinpointed, summarize
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.get_metrics.wording import Wording
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import group_columns, groups_of
from ocimon.tools.kit.numbers import QUOTED, decimals_for
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes
from ocimon.tools.kit.result import Chart, Column, Level, Result, Row
from ocimon.tools.kit.scoping import nothing_read


def get_metrics(query: MetricQuery, context: Context) -> Result:
    """One value per instance: the current one, or a statistic over a window.

    Use it for thresholds, rankings, the value of named instances, tables, and totals by group.
    """
    metric, now = METRICS[query.metric_type], context.snapshot.as_of
    is_latest = query.statistic == "latest"
    window = context.window(query, HOUR) if is_latest else context.window_or_page(query, HOUR)
    is_current = is_latest and window.end >= now
    if is_latest:
        window = Window.ending(window.end, LIVE)
    selection = context.select(query, None if is_current else window)

    if is_current:
        live = [instance for instance in selection.instances if instance.may_report]
        measured = latest(context.snapshot, metric, live, context.asked_at)
    elif query.statistic == "latest":
        measured = latest(context.snapshot, metric, selection.instances, window.end)
    elif query.statistic == "p95":
        measured = p95(context.snapshot, metric, window, selection.instances, _cutoff(query))
    else:
        measured = summarize(context.snapshot, metric, query.statistic, window, selection.instances)
    ids, values = measured.values.index, measured.values.to_numpy()
    if measured.unread and np.isnan(values).all() and len(measured.unread) == len(ids):
        raise nothing_read(measured.gaps)

    missing = selection.other_than(set(ids[~np.isnan(values)]))
    no_data = explain_missing(context, metric, missing, measured, window)

    matches = np.flatnonzero(query.holds(values))
    sign = 1 if query.order == "asc" else -1
    matches = matches[np.argsort(sign * values[matches], kind="stable")]
    if query.group_by:
        rows = _group_rows(context, query, measured, [context.fleet.instances[i] for i in ids[matches]])
        rows.sort(key=lambda row: sign * row["value"])
        total, rows = len(rows), rows[: query.limit]
    else:
        if query.statistic == "max" or query.statistic == "min":
            quoted = [context.fleet.instances[ocid] for ocid in ids[matches[: query.limit][:QUOTED]]]
            measured = pinpointed(context.snapshot, metric, query.statistic, measured, quoted)
        total, rows = len(matches), _instance_rows(context, measured, matches[: query.limit])

    shown = (row["value"] for row in rows if query.filter)
    wording = Wording(context, query, measured, decimals_for(shown, metric.unit, query.holds))
    shown_ids = ids[matches if query.group_by else matches[: query.limit]]
    hypervisor = hypervisor_notes(context, measured, shown_ids) if measured.from_hypervisor else []
    partial = bool(selection.gaps or measured.gaps)
    return context.result(
        wording.summary(rows, len(matches), no_data, partial),
        selection=selection,
        gaps=measured.gaps,
        caveats=[estimate(measured.sampled_at)] if wording.is_estimate and measured.sampled_at else [],
        until=window.end,
        read_as=wording.read_as(),
        query=measured.query,
        total=total,
        rows=rows,
        no_data=no_data,
        notes=wording.notes() + hypervisor,
        columns=_columns(wording, bool(hypervisor)),
        charts=_charts(wording, rows, list(ids[matches[: query.limit][:MOST_LINES]])),
    )


def _cutoff(query: MetricQuery) -> Cutoff:
    if query.threshold is not None:
        # The count of matches is stated, so a limit saves nothing.
        return Cutoff(at_most=query.threshold) if query.filter in ("le", "lt") else Cutoff(query.threshold)
    if query.group_by:
        return Cutoff()
    return Cutoff(lowest=query.limit) if query.order == "asc" else Cutoff(highest=query.limit)


def _instance_rows(context: Context, measured: Measured, positions: np.ndarray) -> list[Row]:
    ids, values = measured.values.index[positions], measured.values.to_numpy()[positions].tolist()
    times = np.datetime_as_string(measured.times.to_numpy("datetime64[s]")[positions], "s", "UTC").tolist()
    return [
        context.row(
            context.fleet.instances[ocid],
            value=value,
            timestamp=time,
            source="hypervisor" if ocid in measured.from_hypervisor else "agent",
        )
        for ocid, value, time in zip(ids, values, times, strict=True)
    ]


def _group_rows(
    context: Context, query: MetricQuery, measured: Measured, instances: Sequence[Instance]
) -> list[Row]:
    how = query.statistic if query.statistic in ("max", "min") else "mean"
    return [
        {
            "group": name,
            "count": len(members),
            "value": float(measured.values[[m.id for m in members]].agg(how)),
        }
        for name, members in groups_of(context, query, instances).items()
    ]


def _columns(wording: Wording, with_source: bool) -> list[Column]:
    context, query = wording.context, wording.query
    value = Column(
        key="value",
        title=wording.column_title,
        kind="number",
        unit=wording.metric.unit,
        decimals=wording.decimals,
    )
    if query.group_by:
        return [*group_columns(context, query), value]
    columns = [context.column("instance"), value, context.column("compartment"), context.column("region")]
    if query.statistic == "latest":
        columns.append(Column(key="timestamp", title=context.say("At", "時刻"), kind="time"))
    elif query.statistic in ("max", "min"):
        columns.append(
            Column(key="timestamp", title=context.say("Reached by", "到達時刻（遅くとも）"), kind="time")
        )
    return columns + [Column(key="source", title=context.say("Source", "取得元"))] * with_source


def _charts(wording: Wording, rows: Sequence[Row], leaders: list[str]) -> list[Chart]:
    """The leading instances, drawn so that each value in the sentence can be seen."""
    context, query, window = wording.context, wording.query, wording.measured.window
    if not leaders:
        return []
    is_latest = query.statistic == "latest"
    if is_latest:
        window = Window.ending(floor(min(window.end, context.snapshot.as_of), MINUTE), HOUR)
    instances = [context.fleet.instances[ocid] for ocid in leaders]
    past = history(
        context.snapshot,
        wording.metric,
        window,
        instances,
        exact=not is_latest,
        peaks_of_minutes=not is_latest,
    )

    bounds = (bound for bound in (query.threshold, query.upper) if bound is not None)
    levels = [Level(value=bound, label=text) for bound, text in zip(bounds, wording.bounds, strict=True)]
    on_a_line = is_latest or (query.statistic == "max" and past.peak is not None)
    if query.group_by or not on_a_line:
        for row in rows[:QUOTED]:
            label = f"{row.get('label') or row['group']}: {wording.value(row['value'])}"
            levels.append(Level(value=row["value"], label=label))
    return [chart_of(context, past, leaders, levels=levels)]
