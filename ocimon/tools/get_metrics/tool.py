"""This module reads, filters, orders and charts the values of `get_metrics`."""

from collections.abc import Sequence

import numpy as np

from ocimon.catalog.fleet import Instance
from ocimon.core.i18n import N_
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.metrics.history import history
from ocimon.metrics.percentile import Cutoff, p95
from ocimon.metrics.statistics import LIVE, Measured, latest, pinpointed, summarize
from ocimon.tools.get_metrics.facts import MetricFacts
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, chart_of
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import groups_of
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes
from ocimon.tools.kit.result import Chart, Level, Result, Row
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.tool import ArgumentValues, Tool


def get_metrics(query: MetricQuery, context: Context) -> Result:
    """One value per instance: the current one, or a statistic over a window.

    Use it for thresholds, rankings, the value of named instances, tables, and totals by group.
    """
    metric, condition, is_latest = query.metric, query.condition, query.statistic == "latest"
    if is_latest:
        window = Window.ending(context.window(query, HOUR).end, LIVE)
    else:
        window = context.window_or_page(query, HOUR)
    is_current = is_latest and window.end >= context.snapshot.as_of
    selection = context.select(query, None if is_current else window).having(metric)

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

    matches = np.flatnonzero(condition.holds(values) if condition else ~np.isnan(values))
    sign = 1 if query.ascending else -1
    matches = matches[np.argsort(sign * values[matches], kind="stable")]
    shown = matches[: query.limit]
    groups: list[Row] = []
    if query.group_by:
        groups = _group_rows(context, query, measured, context.fleet.of(ids[matches]))
        total, rows = len(groups), sorted(groups, key=lambda row: sign * row["value"])[: query.limit]
    else:
        if query.statistic == "max" or query.statistic == "min":
            quoted = context.fleet.of(ids[shown[:QUOTED]])
            measured = pinpointed(context.snapshot, metric, query.statistic, measured, quoted)
        total, rows = len(matches), _instance_rows(context, measured, shown)

    present = values[~np.isnan(values)]
    quoted_values = present.tolist() if len(present) == 1 else [row["value"] for row in rows]
    decimals = condition.decimals(quoted_values) if condition else 1
    wording = MetricWording(
        context, query, measured, decimals, no_data, bool(selection.gaps or measured.gaps)
    )
    facts = MetricFacts(wording, len(matches), groups)
    behind_rows = ids[matches if query.group_by else shown]
    hypervisor = hypervisor_notes(context, measured, behind_rows) if measured.from_hypervisor else []
    return context.result(
        wording.summary(rows, len(matches)),
        headline=facts.headline(),
        facts=facts.of_rows(rows),
        selection=selection,
        read=measured,
        caveats=[estimate(measured.sampled_at)] if wording.is_estimate and measured.sampled_at else [],
        until=window.end,
        read_as=wording.read_as(),
        total=total,
        rows=rows,
        no_data=no_data,
        notes=wording.notes() + hypervisor,
        columns=wording.columns(with_source=bool(hypervisor)),
        charts=_charts(wording, rows, list(ids[shown[:MOST_LINES]])),
    )


def _cutoff(query: MetricQuery) -> Cutoff:
    if query.threshold is not None:
        # The count of matches is stated, so a limit saves nothing.
        return Cutoff(at_most=query.threshold) if query.filter in ("le", "lt") else Cutoff(query.threshold)
    if query.group_by:
        return Cutoff()
    return Cutoff(lowest=query.limit) if query.ascending else Cutoff(highest=query.limit)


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
    values, statistic = measured.values, query.group_statistic
    return [
        {"group": name, "count": len(members), "value": float(values[[m.id for m in members]].agg(statistic))}
        for name, members in groups_of(context, query, instances).items()
    ]


def _charts(wording: MetricWording, rows: Sequence[Row], leaders: list[str]) -> list[Chart]:
    """The leading instances are drawn so that each value in the sentence can be seen."""
    context, query, window = wording.context, wording.query, wording.measured.window
    if not leaders:
        return []
    exact = query.statistic != "latest"
    if not exact:
        window = Window.ending(floor(min(window.end, context.snapshot.as_of), MINUTE), HOUR)
    instances = context.fleet.of(leaders)
    past = history(context.snapshot, query.metric, window, instances, exact=exact, peaks_of_minutes=exact)
    levels = query.condition.levels if query.condition else []
    on_a_line = query.statistic == "latest" or (query.statistic == "max" and past.peak is not None)
    if query.group_by or not on_a_line:
        for row in rows[:QUOTED]:
            label = f"{row.get('label') or row['group']}: {wording.value(row['value'])}"
            levels.append(Level(value=row["value"], label=label))
    return [chart_of(context, past, leaders, levels=levels)]


def _compared(metric: str, side: str, threshold: int) -> ArgumentValues:
    return {"metric_type": metric, "filter": side, "threshold": threshold}


GET_METRICS = Tool(
    get_metrics,
    worded=["source"],
    may_quote_alarms=False,
    starters=[
        (2, N_("Which instances are over 80% CPU?")),
        (3, N_("Top 5 by memory")),
        (3, N_("Top 5 by memory in compartment {compartment}")),
    ],
    examples={
        "Kindly point out servers whose CPU is upwards of 65%": _compared("cpu", "gt", 65),
        "Which box is gobbling memory?": {"metric_type": "memory", "order": "desc", "limit": 1},
        "メモリーが15%に満たないマシンを挙げて": _compared("memory", "lt", 15),
        "Got a reading for instance_1 memory?": {"metric_type": "memory", "instances": ["instance_1"]},
        "Servers shy of 12% CPU, mate": _compared("cpu", "lt", 12),
    },
    role="values",
)
