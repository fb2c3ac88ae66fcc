"""This module filters, orders and groups the values of `get_metrics`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ocimon.catalog.fleet import Resource
from ocimon.catalog.nouns import is_of_services
from ocimon.core.i18n import N_, sentences
from ocimon.metrics.statistics import Measured, pinpointed
from ocimon.tools.get_metrics.beside import look_beside
from ocimon.tools.get_metrics.chart import leaders_chart
from ocimon.tools.get_metrics.facts import MetricFacts
from ocimon.tools.get_metrics.query import MetricQuery
from ocimon.tools.get_metrics.reading import chosen, near_misses, nearest_misses, read_values
from ocimon.tools.get_metrics.sized import Sized, in_amounts
from ocimon.tools.get_metrics.totals import burstable_notes, left_out
from ocimon.tools.get_metrics.wording import MetricWording
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.grouping import groups_of
from ocimon.tools.kit.kinds import of_any_kind
from ocimon.tools.kit.numbers import FEW, QUOTED
from ocimon.tools.kit.reasons import explain_missing, hypervisor_notes
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.tool import Tool

_LEAST_DECIMALS = {"OCPUs": 2}


@of_any_kind
def get_metrics(query: MetricQuery, context: Context) -> Result:
    """One value per instance, now or over a window: thresholds, rankings, tables, totals by group."""
    condition = query.condition
    window, selection = chosen(query, context)
    others = look_beside(query, context, window, selection)
    usage = read_values(query, context, window, selection.instances)
    measured, sized = usage, None
    if amount := query.in_amount:
        measured, sized = in_amounts(context, query, amount, usage)
    ids, values = measured.values.index, measured.values.to_numpy()
    if measured.unread and np.isnan(values).all() and len(measured.unread) == len(ids):
        raise nothing_read(measured.gaps)
    unsized = sized.unsized if sized else []
    missing = selection.other_than({*ids[~np.isnan(values)], *(one.id for one in unsized)})
    silent = explain_missing(context, query.metric, missing, measured, window)

    matches = np.flatnonzero(condition.holds(values) if condition else ~np.isnan(values))
    sign = 1 if query.ascending else -1
    matches = matches[np.argsort(sign * values[matches], kind="stable")]
    shown = matches[: query.limit]
    groups: list[Row] = []
    dated: list[str] = []
    if query.group_by:
        groups = _group_rows(context, query, measured, sized, context.fleet.of(ids[matches]))
        total, rows = len(groups), sorted(groups, key=lambda row: sign * row["value"])[: query.limit]
    else:
        if (statistic := query.usage_statistic) == "max" or statistic == "min":
            dated = list(ids[shown[:QUOTED]])
            times = pinpointed(
                context.snapshot, query.metric, statistic, usage, context.fleet.of(dated)
            ).times
            measured = replace(measured, times=times)
        total, rows = len(matches), _instance_rows(context, measured, sized, shown)
    quoted, near = rows, []
    if condition and not len(matches):
        measured, nearest = nearest_misses(context, query, condition, measured)
        quoted = _instance_rows(context, measured, sized, nearest)
    elif condition and len(shown) == len(matches) <= FEW and not groups:
        near = _instance_rows(context, measured, sized, near_misses(query, condition, values))

    decimals = _LEAST_DECIMALS.get(query.measure.unit, 1)
    if condition:
        # A sum is not what the condition selected.
        selected = [] if groups and sized else [row["value"] for row in quoted]
        decimals = condition.decimals(selected, decimals)
    partial = bool(selection.gaps or measured.gaps)
    wording = MetricWording(context, query, measured, decimals, silent, unsized, partial)
    facts = MetricFacts(wording, ids[matches], groups, sized, dated)
    behind_rows = ids[matches if query.group_by or sized else shown]
    hypervisor = hypervisor_notes(context, measured, behind_rows) if measured.from_hypervisor else []
    caveats = [estimate(measured.sampled_at)] if wording.is_estimate and measured.sampled_at else []
    charts = leaders_chart(wording, rows, list(ids[shown[:MOST_LINES]]))
    notes = wording.notes() + hypervisor + (burstable_notes(wording, sized, behind_rows) if sized else [])
    summary, also = (
        wording.summary(quoted, near, len(matches), facts.total.text if facts.total else ""),
        others(),
    )
    return context.result(
        sentences(summary, *also.sentences),
        headline=facts.headline(),
        facts=facts.of_rows(quoted, near, also.facts),
        selection=selection,
        read=measured,
        caveats=caveats + (left_out(sized) if sized else []),
        until=window.end,
        read_as=wording.read_as(),
        total=total,
        rows=rows,
        no_data=wording.no_data,
        notes=[*notes, *also.notes],
        columns=wording.columns(rows, with_source=bool(hypervisor)),
        charts=charts,
    )


def _instance_rows(
    context: Context, measured: Measured, sized: Sized | None, positions: np.ndarray
) -> list[Row]:
    ids, values = measured.values.index[positions], measured.values.to_numpy()[positions].tolist()
    times = np.datetime_as_string(measured.times.to_numpy("datetime64[s]")[positions], "s", "UTC").tolist()
    usual = "service" if is_of_services() else "agent"
    rows = [
        context.row(
            context.fleet.resources[ocid],
            value=value,
            timestamp=time,
            source="hypervisor" if ocid in measured.from_hypervisor else usual,
        )
        for ocid, value, time in zip(ids, values, times, strict=True)
    ]
    if sized:
        for key, column in sized.table.loc[ids].items():
            for row, cell in zip(rows, column.tolist(), strict=True):
                row[str(key)] = cell
    return rows


def _group_rows(
    context: Context,
    query: MetricQuery,
    measured: Measured,
    sized: Sized | None,
    instances: Sequence[Resource],
) -> list[Row]:
    def combined(ids: list[str]) -> Row:
        return (
            sized.total(ids) if sized else {"value": float(measured.values[ids].agg(query.group_statistic))}
        )

    return [
        {"group": name, "count": len(members), **combined([member.id for member in members])}
        for name, members in groups_of(context, query, instances).items()
    ]


GET_METRICS = Tool(
    get_metrics,
    starters=[
        (2, N_("Which instances are over 80% CPU?")),
        (3, N_("Top 5 by memory")),
        (3, N_("Top 5 by memory in compartment {compartment}")),
    ],
    role="values",
    words={
        "amount=free": "free, 空き(|容量)",
        "amount=used": "used amount, (ocpu|core)(-| )hour, 実使用量, ocpu時間",
    },
)
