"""This module tabulates and charts the series of `get_history`."""

from typing import Any

import pandas as pd

from ocimon.catalog.metric import METRICS
from ocimon.catalog.nouns import _, pgettext
from ocimon.core.i18n import N_, listed, sentences
from ocimon.core.text import fold
from ocimon.core.times import HOUR
from ocimon.tools.get_history.correlation import correlation_of
from ocimon.tools.get_history.facts import history_facts, no_history
from ocimon.tools.get_history.profile import profile_of
from ocimon.tools.get_history.query import HistoryQuery
from ocimon.tools.get_history.subjects import ScopeHistory, subjects_of
from ocimon.tools.kit.caveats import estimate
from ocimon.tools.kit.charts import MOST_LINES, capitalized, chart_of, chart_title, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import of_any_kind
from ocimon.tools.kit.readings import value_column
from ocimon.tools.kit.reasons import hypervisor_notes, nothing_reported, without_data
from ocimon.tools.kit.result import ISO_TIME, Column, Level, Result, Row
from ocimon.tools.kit.tool import Tool


@of_any_kind
def get_history(query: HistoryQuery, context: Context) -> Result:
    """A metric over time (default: the page's range, or 1h), with mean and peak. Averages a pool or many."""
    if query.profile:
        return profile_of(query, query.profile, context)
    if query.correlate_with:
        return correlation_of(query, query.metric_called(query.correlate_with), context)
    metric = query.metric
    window = context.window_or_page(query, HOUR)
    selection = context.select(query, window).having(metric)
    found = ScopeHistory.of(context, metric, window, selection)
    past, lines, no_data = found.past, list(found.means.index), found.no_data
    series = {
        subject: found.points(subject) for subject in subjects_of(context, selection, lines, bool(query.pool))
    }
    one_by_one = all(subject.scope is None for subject in series)

    rows: list[Row] = []
    parts, levels = [], []
    for subject, frame in series.items():
        if one_by_one:
            instance = context.fleet.resources[subject.ids[0]]
            rows += [context.row(instance, **row) for row in _rows(value=frame["mean"], max=frame["peak"])]
        else:
            rows = _rows(value=frame["mean"], max=frame["peak"], count=frame["count"])
            busiest = past.mean.mean().dropna().nlargest(MOST_LINES).index
            lines = list(dict.fromkeys([past.highest[lines].max().idxmax(), *busiest]))[:MOST_LINES]
        average, label = found.means[subject.ids].mean(), subject.label
        mean, peak = found.value(average), found.value(frame["peak"].max())
        measure = subject.named(capitalized(metric.title))
        time = context.time(frame["end"].iloc[frame["peak"].argmax()])
        words = {"subject": measure, "mean": mean, "period": found.period, "peak": peak, "time": time}
        parts.append(_("{subject} averaged {mean} over {period}, and peaked at {peak} by {time}.", **words))
        levels.append(Level(value=average, label=_("{label}: mean {mean}", label=label, mean=mean)))
    if lines:
        parts += [*hypervisor_notes(context, found.read, found.means.index), without_data(no_data)]
    else:
        parts.append(nothing_reported(context, metric, window, no_data))
    headline, facts = history_facts(found, series) if lines else no_history(metric, found.period, no_data)
    reporting = Column(key="count", title=pgettext("column", "Reporting"), kind="number", decimals=0)
    return context.result(
        sentences(*parts),
        selection=selection,
        gaps=found.read.gaps,
        caveats=[estimate(past.step)] if lines and found.is_estimate else [],
        until=window.end,
        read_as=listed([chart_title(past), found.period]),
        headline=headline,
        facts=facts,
        read=past,
        rows=rows,
        no_data=no_data,
        columns=[
            Column(key="timestamp", title=_("Interval ending"), kind="time"),
            context.column("instance") if one_by_one else reporting,
            value_column("value", _("Mean"), metric, rows),
            value_column("max", _("Max"), metric, rows),
        ],
        charts=[chart_of(context, past, lines, band=not one_by_one, levels=levels)] if lines else [],
    )


def _rows(**series: "pd.Series[Any]") -> list[Row]:
    """An interval with no value has no row."""
    frame = pd.DataFrame(series).dropna(subset="value")
    times = pd.DatetimeIndex(frame.index).strftime(ISO_TIME).tolist()
    cells = {"timestamp": times, **{key: points(frame[key]) for key in series}}
    return [dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True)]


GET_HISTORY = Tool(
    get_history,
    starters=[(4, N_("Show the CPU of {instance} over the last 24 hours"))],
    role="history",
    words={
        "": "history, trend, chart, graph, plot, over time, 推移, 履歴, グラフ, 傾向",
        "profile=hour": "(by hour|time) of (|the )day, 時間帯(別|ごと)",
        "profile=weekday": "by (weekday|day of week|day of the week), 曜日(別|ごと)",
        **{
            f"correlate_with={key}": fold(
                f"correlate with {metric.titles['en']}, {metric.titles['ja']}との相関"
            )
            for key, metric in METRICS.items()
        },
    },
    outranks=["what_changed"],
)
