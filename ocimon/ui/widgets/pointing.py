"""This module puts the line or range that is chosen on a chart in the URL, and says what to investigate."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime

import streamlit as st

from ocimon.catalog.kinds import METRICS_BY_KEY
from ocimon.core.times import MINUTE, Window, floor
from ocimon.tools.investigate.symptom import OLDER
from ocimon.tools.kit.result import Row
from ocimon.ui.state.url import Changes, stamp
from ocimon.ui.state.visit import go
from ocimon.ui.widgets.onward import inquiry_into

_RELAY = """
export default ({ setTriggerValue }) => {
  const relay = (event) => setTriggerValue("action", event.detail)
  addEventListener("chart-action", relay)
  return () => removeEventListener("chart-action", relay)
}
"""
_ACTIONS = "chart-actions"


def draw_relay() -> None:
    """This unseen part hears from every chart on the screen, those in the chat too."""
    st.components.v2.component("chart_actions", js=_RELAY)(key=_ACTIONS, on_action_change=_act)


def _act() -> None:
    match action := st.session_state[_ACTIONS].get("action"):
        case {"changes": dict(changes)}:
            pass
        case {"range": [int() | float() as one, int() | float() as other]}:
            start, end = sorted(datetime.fromtimestamp(edge / 1000, UTC) for edge in (one, other))
            start = floor(start + MINUTE / 2, MINUTE)
            end = max(floor(end + MINUTE / 2, MINUTE), start + MINUTE)
            changes = {"focus": f"{stamp(start)}/{stamp(end)}"}
        case _:
            return
    go(changes | {"chart": action["metric"] if action.get("metric") in METRICS_BY_KEY else None})


def inquiry_during(window: Window, ocid: str | None, metric: str | None) -> Changes:
    return {"resource": ocid, "symptom": metric, "start": stamp(window.start), "end": stamp(window.end)}


def moved_most(changes: Sequence[Row], metric: str | None, drawn: Collection[str]) -> str | None:
    """Of the rows of `what_changed`, this takes the first that has a line, or else the first.

    A search of a whole fleet passes over what a machine has done before, however plain it is on the chart.
    """
    moved = (row for row in changes if row["moved"] and metric in (None, row["metric_type"]))
    first = min(moved, key=lambda row: row["label"] not in drawn, default=None)
    return first["id"] if first else None


def inquiry_into_line(ocid: str, metric: str | None, findings: Sequence[Row], shown: Window) -> Changes:
    """A line leads to its finding on that metric, and without one to the time that is on the chart."""
    own = (found for row in findings if row["id"] == ocid for found in (row, *row["others"]))
    if found := next((found for found in own if metric in (None, found["metric"])), None):
        since = datetime.fromisoformat(found["since"]) if found["since"] else None
        return inquiry_into(ocid, found["key"], found["metric"], since, shown.end)
    return inquiry_during(Window.ending(shown.end, min(shown.length, OLDER[-1])), ocid, metric)
