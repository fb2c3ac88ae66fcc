"""This module draws the overview for a large screen that nobody touches. wall.js watches over it."""

import json
from collections.abc import Callable
from functools import partial
from html import escape
from importlib.resources import files

import streamlit as st

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, listed, sentences, set_language
from ocimon.core.times import clock_time
from ocimon.ui import plain
from ocimon.ui.ago import BEHIND, ago
from ocimon.ui.state.url import FILTERS, HOME_PAGE, window_text
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_charts import draw_fleet_charts
from ocimon.ui.views.fleet_data import past_values
from ocimon.ui.views.fleet_state import state_of
from ocimon.ui.views.services import only_services
from ocimon.ui.views.state_panel import draw_headlines, draw_map, grouping
from ocimon.ui.widgets.caveats import page_caveats
from ocimon.ui.widgets.findings import attention_count
from ocimon.ui.widgets.links import link
from ocimon.ui.widgets.pulse import PULSE_SECONDS, banner, draw_beat

_WATCHDOG = files(__package__).joinpath("wall.js").read_text("utf-8")
_CHARTS_HEIGHT = 560


def watchdog() -> str:
    """The script takes its words along, since it needs them when the server is gone."""
    words = {
        "lost": _("No connection to ocimon"),
        "signedOut": _("Signed out"),
        "hours": _("This data is {hours} h old. The screen recovers by itself.", hours="{hours}"),
        "minutes": _("This data is {minutes} min old. The screen recovers by itself.", minutes="{minutes}"),
        "waiting": _("The screen recovers by itself."),
        "signIn": _("Click here to sign in again."),
    }
    return f"({_WATCHDOG})({json.dumps(words)})"


def draw_wall(visit: Visit) -> None:
    with st.container(key="wall", gap=None):
        pulse = st.container(key="wall-pulse")
        heading = st.container(key="wall-heading", horizontal=True, vertical_alignment="center", wrap=False)
        with heading:
            _draw_title(visit)
        with st.container(key="wall-body", gap=None):
            try:
                visit.url.check()
                _draw_body(visit, partial(heading.markdown, width="content"))
            except OcimonError as error:
                plain.alert("error", str(error))
        with heading:
            _draw_time(visit)
        with st.container(key="wall-caveats"):
            if caveats := page_caveats(visit.results):
                st.html(f"<p>{escape(sentences(*(caveat.text for caveat in caveats)))}</p>")
        with pulse:
            _draw_pulse(visit)


def _draw_title(visit: Visit) -> None:
    title = listed(filter(None, visit.url.only(*FILTERS))) or _("Whole fleet")
    notice = _("Demo fleet, made up")
    demo = f"<mark>{notice}</mark>" if visit.services.demo else ""
    st.html(f'<div class="wall-title"><h1>{escape(title)}</h1>{demo}</div>', width="content")


def _draw_time(visit: Visit) -> None:
    when = escape(_("as of {time}", time=visit.time(visit.as_of))) if visit.snapshot else ""
    way_out = link(visit, HOME_PAGE, {}, _("Exit"))
    st.html(f'<div class="wall-time">{when}{way_out}</div>')


def _draw_body(visit: Visit, show_count: Callable[[str], object]) -> None:
    by = grouping(visit)
    findings = st.container(key="findings")
    with st.container(key="wall-lower", horizontal=True, wrap=False):
        tiles, charts = st.container(key="map"), st.container(key="wall-charts", gap="xsmall")
    if not only_services(visit):
        with charts:
            if past := visit.ready(visit.read(past_values), _("Reading history")):
                draw_fleet_charts(visit, past, _CHARTS_HEIGHT, wall=True)
    with findings:
        if state := visit.ready(state_of(visit), _("Checking what needs attention")):
            draw_headlines(visit, state)
    if state:
        show_count(attention_count(state.result))
    with tiles:
        draw_map(visit, state, by)


@st.fragment(run_every=PULSE_SECONDS)
def _draw_pulse(visit: Visit) -> None:
    """The pulse tells the browser that the server lives and how old the data is. It warns if that is old."""
    set_language(visit.language)
    layer = visit.services.layer
    oldest = min([visit.as_of, *(result.as_of for result in visit.results)])
    age, error = layer.clock() - oldest, layer.status().error
    dated = _("Last read {age}, at {time}.", age=ago(age), time=clock_time(oldest, visit.zone, layer.clock()))
    if error:
        warning = banner(_("OCI cannot be read"), dated if visit.snapshot else str(error))
    elif not visit.snapshot:
        warning = banner(_("No data yet"), _("The screen recovers by itself."))
    elif age > BEHIND:
        warning = banner(_("This data is old"), dated)
    else:
        warning = _not_live(visit)
    seconds = f"{age.total_seconds():.0f}" if visit.snapshot else ""
    draw_beat(warning, seconds)


def _not_live(visit: Visit) -> str:
    try:
        return "" if visit.live else banner(_("Not live"), window_text(visit.window, visit.zone))
    except OcimonError:
        return ""  # The range is damaged, and the wall says so.
