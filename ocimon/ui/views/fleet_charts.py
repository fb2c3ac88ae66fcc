"""This module draws the overview's charts, with the controls that choose their lines."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import pandas as pd
import streamlit as st

from ocimon.core.i18n import _, ngettext, pgettext
from ocimon.tools.kit.charts import band_of, capitalized, points, series_of, spacing
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Chart, Mark, Row, Series
from ocimon.ui import plain
from ocimon.ui.standings import TAG, finding_title
from ocimon.ui.state.url import FILTERS, RANGE, Changes
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_data import Past
from ocimon.ui.views.fleet_state import AlarmMarks, state_of
from ocimon.ui.views.line_controls import Chosen, chosen_lines, draw_line_controls, grouping
from ocimon.ui.views.lines import (
    GROUP_LINES,
    LINES,
    choose,
    group_means,
    group_of,
    in_order_of,
    steady,
    varied,
)
from ocimon.ui.views.marks import changes_if_asked, draw_marks_switch
from ocimon.ui.widgets.brush import draw_brushable
from ocimon.ui.widgets.charts import Line, Look

_CONTROLS_HEIGHT, _TITLE_HEIGHT, _LARGE_TITLE_HEIGHT, _MEMBERS_HEIGHT = 40, 42, 76, 110
_MOST_ALARMS = 3
"""A line has strips for this many alarms, since the crosshair names each."""

Drawn = tuple[Chart, dict[str, Line]]


@dataclass
class _Memory:
    """A viewer's last lines, by metric, are kept while the view stays, so that a refresh changes few."""

    view: tuple[str, ...] = ()
    lines: dict[str, list[str]] = field(default_factory=dict)


def draw_fleet_charts(visit: Visit, past: Past, height: int = 400, *, wall: bool = False) -> None:
    """CPU and memory share `height` with their titles and one row of controls, Mark changes among them.

    A wall has large type and no controls. The page draws what changed in a dragged range itself.
    """
    memory: _Memory = st.session_state.setdefault("lines-drawn", _Memory())
    if memory.view != (view := visit.url.only(*FILTERS, *RANGE)):
        memory.view, memory.lines = view, {}
    with visit.unhurried():
        state = state_of(visit).value
    findings = varied([row for row in (state.result.rows if state else ()) if row["id"] in past.ids])
    alarms = state.alarms if state else {}
    by, chosen = grouping(visit), chosen_lines(visit, past)
    if by:
        drawn = _of_groups(past, by, findings, alarms, memory)
    else:
        drawn = _of_instances(past, chosen, findings, alarms, memory)
        visit.instance_id = chosen.isolated or visit.instance_id
    drawn += [(chart, {}) for chart in past.result.charts[len(drawn) :]]
    charts = [chart for chart, _lines in drawn]
    each = height // 2 - _LARGE_TITLE_HEIGHT if wall else (height - _CONTROLS_HEIGHT) // 2 - _TITLE_HEIGHT
    looks = [
        Look(each if chart.unit == "%" else _MEMBERS_HEIGHT, large=wall, smooth=True, lines=lines)
        for chart, lines in drawn
    ]
    events = changes_if_asked(visit)
    with st.container(gap="xxsmall"):
        draw_brushable(visit, charts, looks, events.value.marks if events.value else ())
        if not wall:
            with st.container(horizontal=True, vertical_alignment="center", gap="small"):
                draw_line_controls(visit, past, chosen)
                draw_marks_switch(visit, events)
        plain.caption(*chosen.problems)


def _of_instances(
    past: Past, chosen: Chosen, findings: Sequence[Row], alarms: AlarmMarks, memory: _Memory
) -> list[Drawn]:
    drawn, labels, pinned, isolated = [], past.fleet.labels, chosen.pinned, chosen.isolated
    for history, candidates, chart in zip(past.histories, past.candidates, past.result.charts, strict=False):
        key = history.metric.key
        troubles = {row["id"]: kind for row in findings if (kind := _trouble_with(key, row))}
        troubled = list(islice((ocid for ocid in troubles if history.mean[ocid].count()), 2 * LINES))
        ids = memory.lines[key] = choose(candidates, pinned, troubled, memory.lines.get(key, []))
        # The later of these wins. Where every instance is drawn, none is there for being busy.
        why = dict.fromkeys(ids if len(past.ids) > LINES else (), pgettext("line", "busy"))
        why |= dict.fromkeys(candidates.unusual, pgettext("line", "unusual"))
        why |= dict.fromkeys(pinned, pgettext("line", "pinned"))
        why |= {ocid: finding_title(kind) for ocid, kind in troubles.items()}
        ids = list(dict.fromkeys([*ids, isolated] if isolated else ids))
        lines = {
            labels[ocid]: Line(
                why.get(ocid, ""),
                {"line": None if ocid == isolated else ocid},
                ocid == isolated,
                _alarms_on(chart, [ocid], alarms),
            )
            for ocid in ids
        }
        drawn.append((chart.model_copy(update={"series": series_of(history, ids, labels)}), lines))
    return drawn


def _alarms_on(chart: Chart, ids: Iterable[str], alarms: AlarmMarks) -> list[Mark]:
    """These are the gravest and then the oldest. Triage can be a moment behind the chart."""
    firing = alarms.get(chart.metric, {})
    marks = [mark for ocid in ids for mark in firing.get(ocid, ())]
    marks.sort(key=lambda mark: (mark.kind != "critical_alarm", mark.start))
    return [mark.model_copy(update={"end": chart.end}) for mark in marks[:_MOST_ALARMS]]


def _trouble_with(metric: str, row: Row) -> str | None:
    """This is the kind of the row's worst finding about that metric."""
    return next((found["kind"] for found in (row, *row["others"]) if found["metric"] == metric), None)


def _of_groups(
    past: Past, by: str, findings: Sequence[Row], alarms: AlarmMarks, memory: _Memory
) -> list[Drawn]:
    """Both charts have the same groups: those with findings, and then the busiest."""
    groups = {ocid: group_of(past.fleet.instances[ocid], by) for ocid in past.ids}
    means = [group_means(history, groups) for history in past.histories]
    load = pd.concat([frame.mean() for frame in means], axis=1).max(axis=1).dropna()
    troubled = pd.Series([groups[row["id"]] for row in findings], dtype=object)
    ranked = dict.fromkeys([*troubled[troubled.isin(load.index)], *load.nlargest(2 * GROUP_LINES).index])
    before, counts = memory.lines.get(by, []), troubled.value_counts()
    names = in_order_of(before, steady(list(ranked), before, GROUP_LINES))
    names = memory.lines[by] = sorted(names, key=lambda name: name not in counts)
    labels = {name: name or pgettext("group", "(none)") for name in names}
    members = {name: [ocid for ocid, group in groups.items() if group == name] for name in names}
    drawn = []
    for history, frame, chart in zip(past.histories, means, past.result.charts, strict=False):
        metric, step = capitalized(history.metric.title), format_duration(spacing(history))
        every = _("All {count:,} groups: median, 5th to 95th percentile", count=len(load))
        parts = {
            "title": _("{metric}, mean of each group per {step}", metric=metric, step=step),
            "series": [Series(label=label, values=points(frame[name])) for name, label in labels.items()],
            "band": band_of(frame.to_numpy(), every) if len(load) > len(names) else None,
        }
        lines = {
            label: Line(
                _in_trouble(int(counts.get(name, 0))),
                _opening(by, name),
                alarms=_alarms_on(chart, members[name], alarms),
            )
            for name, label in labels.items()
        }
        drawn.append((chart.model_copy(update=parts), lines))
    return drawn


def _in_trouble(count: int) -> str:
    """The words say "instance", since the map's count has services too."""
    if not count:
        return ""
    return ngettext("{count:,} instance in trouble", "{count:,} instances in trouble", count)


def _opening(by: str, name: str) -> Changes | None:
    """These changes show the group's own instances."""
    if not name:
        return None
    return {"lines": None} | ({"tag": f"{by.removeprefix(TAG)}={name}"} if by.startswith(TAG) else {by: name})
