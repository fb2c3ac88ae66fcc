"""This module draws the overview's charts, with the controls that choose their lines."""

import streamlit as st

from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_data import Past
from ocimon.ui.views.marks import changes_if_asked, draw_marks_switch
from ocimon.ui.widgets.brush import draw_brushable

_CONTROLS_HEIGHT, _TITLE_HEIGHT = 36, 28


def draw_fleet_charts(visit: Visit, past: Past, height: int = 400, *, wall: bool = False) -> None:
    """CPU and memory share `height` with their titles and one row of controls, Mark changes among them.

    A wall has large type and no controls. The page draws what changed in a dragged range itself.
    """
    events = changes_if_asked(visit)
    each = (height - (0 if wall else _CONTROLS_HEIGHT)) // 2 - _TITLE_HEIGHT
    draw_brushable(visit, past.result.charts, each, 110, events.value.marks if events.value else ())
    if not wall:
        with st.container(horizontal=True, vertical_alignment="center"):
            draw_marks_switch(visit, events)
