"""This module lists a timeline's events by day. A table would cut their sentences short."""

from collections.abc import Sequence
from datetime import datetime
from html import escape
from itertools import groupby

import streamlit as st

from ocimon.core.i18n import _
from ocimon.tools.kit.result import Row
from ocimon.ui.ago import ago_html, says_ages
from ocimon.ui.state.visit import Visit
from ocimon.ui.widgets.chart_data import ALERT, GREY, PALETTE
from ocimon.ui.widgets.controls import page_of
from ocimon.ui.widgets.links import link

_PER_PAGE = 50
_CHANGE = PALETTE[0]
_COLOURS = {"alarm_fired": ALERT, "finding_began": ALERT, "alarm_cleared": GREY, "finding_ended": GREY}


def draw_event_list(visit: Visit, rows: Sequence[Row]) -> None:
    """The newest comes first, so that what just happened is never on a later page."""
    place = st.container()
    shown = page_of(rows[::-1], _PER_PAGE, "events-page")
    timed = [(datetime.fromisoformat(row["time"]).astimezone(visit.zone), row) for row in shown]
    days = [
        f"<b>{day}</b>" + "".join(_line(visit, time, row) for time, row in events)
        for day, events in groupby(timed, lambda event: f"{event[0]:%Y-%m-%d}")
    ]
    if days:
        place.html(f'<div class="events-by-day">{"".join(days)}</div>')
    if len(rows) > 1:
        st.caption(
            _("The newest is first. A change is blue, trouble that began is red, and its end is grey.")
        )


def _line(visit: Visit, time: datetime, row: Row) -> str:
    text = escape(row["text"])
    if row["id"]:
        text = link(visit, "instance", {"instance": row["id"]}, text)
    # The order of events is told by their minutes, so the clock stays beside the age.
    age = f"<small>{ago_html(visit, time)}</small>" if says_ages(visit) else ""
    dot = f'<i style="background:{_COLOURS.get(row["type"], _CHANGE)}"></i>'
    where = f"<small>{escape(row['compartment'])}</small>"
    return f'<div><time title="{time:%Z}">{time:%H:%M}</time>{dot}<span>{text} {where}</span>{age}</div>'
