"""This module remembers the colours of a page's lines.

There are too few hues for each instance to own one, so a colour also depends on the lines beside it.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from itertools import islice

import streamlit as st

from ocimon.tools.kit.result import Chart
from ocimon.ui.widgets.chart_data import PALETTE, colours_for

_ON_SCREEN = "chart-colours"
_REMEMBERED = 2 * len(PALETTE)
"""A view's colours must outlast the lines that stand in while triage loads."""


@dataclass
class _Recent:
    colours: dict[str, str] = field(default_factory=dict)
    """The latest to be drawn are first. All viewers share this, so it is replaced and never changed."""


@st.cache_resource(max_entries=500, show_spinner=False)
def _recent_in(view: Hashable) -> _Recent:
    return _Recent()


def colours_on_screen() -> dict[str, str]:
    return dict(st.session_state.get(_ON_SCREEN, {}))


def kept_colours(view: Hashable, charts: Sequence[Chart]) -> dict[str, str]:
    """A line on this screen keeps its colour. A new one takes that which it last had in this view.

    A view that nobody has drawn yet starts from the latest colours in any.
    """
    here, anywhere = _recent_in(view), _recent_in(None)
    earlier = here.colours or anywhere.colours
    colours = st.session_state[_ON_SCREEN] = colours_for(charts, colours_on_screen(), earlier)
    gone = {label: colour for label, colour in earlier.items() if label not in colours}
    here.colours = anywhere.colours = dict(islice((colours | gone).items(), _REMEMBERED))
    return colours
