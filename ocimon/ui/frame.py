"""This module draws what surrounds every page: sidebar, notices and chat."""

import json
from collections.abc import Sequence
from datetime import timedelta
from importlib.resources import files

import streamlit as st

from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.chat.answer import Answer
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import _, sentences, set_language, translate
from ocimon.core.times import MINUTE
from ocimon.server.internals import run_page
from ocimon.server.services import services
from ocimon.storage.records import SharedView
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.numbers import format_duration
from ocimon.ui import plain
from ocimon.ui.ago import BEHIND
from ocimon.ui.live import Screen
from ocimon.ui.sidebar import draw_sidebar
from ocimon.ui.state.url import ALARM_LINK, HOME_PAGE, UrlState, setting_like, window_text
from ocimon.ui.state.visit import Visit, go, snapshot_to_show
from ocimon.ui.views.services import draw_instead_of_instances, only_services
from ocimon.ui.wall import draw_wall, watchdog
from ocimon.ui.widgets.caveats import draw_caveats, page_caveats
from ocimon.ui.widgets.chat_panel import draw_way_to_chat
from ocimon.ui.widgets.pointing import draw_relay
from ocimon.ui.widgets.results import as_answer
from ocimon.ui.widgets.sharing import draw_link, draw_share, frozen_view, redirect

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" '
    'fill="#0069A8"/><path d="M5 19h6l4-10 4 15 3-7h5" fill="none" stroke="#fff" stroke-width="2.5"/></svg>'
)
"""Without an icon of its own, Streamlit has the browser fetch each page's from Google."""

_SHEETS = sorted((file for file in files(__package__).iterdir() if file.name.endswith(".css")), key=str)
_STYLE = f"<style>{''.join(sheet.read_text('utf-8') for sheet in _SHEETS)}</style>"
_CHARTS = files(__package__).joinpath("charts.js").read_text("utf-8")
_HISTORY = files(__package__).joinpath("history.js").read_text("utf-8")
_LINKS = files(__package__).joinpath("links.js").read_text("utf-8")
_FRAME = files(__package__).joinpath("frame.js").read_text("utf-8")
_RANGED_PAGES = ("overview", "instance", "heat_map", "timeline")
_FLEET_PAGES = (*_RANGED_PAGES, "triage", "investigate", "capacity", "alarms")
_COMPUTE_PAGES = ("heat_map", "capacity")
_MOST_UNKNOWN_SETTINGS = 5
_LONGEST_QUOTE = 60


def set_up_page() -> None:
    """This sets the language and the style, which the sign-in page needs too."""
    url = UrlState(st.query_params.to_dict())
    language = url.language(st.context.locale)
    set_language(language)
    st.set_page_config(page_title="ocimon", page_icon=_ICON, layout="wide", initial_sidebar_state=230)
    st.html(_STYLE)
    # The browser chooses the forms of Japanese characters, and where lines break, by this attribute.
    calls = "; ".join(f"({source})()" for source in (_HISTORY, _LINKS, _CHARTS))
    skip = json.dumps(_("Skip to the chat (/)"))
    calls += f"; ({_FRAME})({skip})"
    script = f"<script>document.documentElement.lang = '{language}'; {calls}</script>"
    if url.is_wall:  # Even its sign-in page is watched.
        script += f"<script>{watchdog()}</script>"
    st.container(key="language").html(script, unsafe_allow_javascript=True)


def draw_frame(user: str, page: st.Page, listed: Sequence[st.Page]) -> None:
    st.set_page_config(page_title=f"{page.title} · ocimon")
    try:
        shared = services()
    except OcimonError as error:
        st.title(_("ocimon cannot start"))
        plain.alert("error", str(error))
        st.markdown(_("`ocimon doctor` checks every setting; `ocimon serve --demo` runs without an account."))
        st.button(_("Try again"))
        return
    url = UrlState(st.query_params.to_dict())
    zone, name = url.zone(st.context.timezone), HOME_PAGE if url.is_wall else page.url_path or HOME_PAGE
    visit = Visit(user, shared, snapshot_to_show(shared.layer), url, zone, name, page.title)
    st.session_state["visit"] = visit
    screen = Screen(visit)
    if url.is_wall:
        screen.draw_content(lambda: draw_wall(visit))
        screen.keep_live()
        return

    with st.sidebar:
        draw_sidebar(visit, listed)
    content, side = st.columns([64, 36], gap="medium")
    with content:
        screen.draw_content(lambda: _draw_page(visit, page))
    with side:
        screen.draw_chat()
    screen.keep_live()


def _draw_page(visit: Visit, page: st.Page) -> None:
    # Each part has a container of its own: what comes and goes above a chart would otherwise redraw it anew.
    with st.container(horizontal=True, vertical_alignment="center"):
        heading = st.container(width="content")
        if visit.services.demo:
            _draw_demo()
        if visit.page != "shared":
            _draw_age(visit)
        if visit.page in _FLEET_PAGES:
            draw_share(visit, visit.page, lambda: _to_share(visit))
        draw_way_to_chat()
    draw_relay()
    notices = st.container(gap="xsmall")
    with notices:
        of_the_data = st.container(gap="xsmall")
        _draw_unknown_settings(visit.url)
        draw_link(visit.page)
    with st.container(key=f"page-{visit.page}"):
        try:
            visit.url.check()
            # An investigation can have a time of its own, and says so itself.
            if visit.page in _FLEET_PAGES and visit.page != "investigate" and not visit.live:
                with notices:
                    _draw_frozen(visit)
            if visit.page == HOME_PAGE and any(visit.url.only(*ALARM_LINK)):
                redirect("investigate", visit.url.params)
            elif visit.page in _COMPUTE_PAGES and (found := only_services(visit)):
                draw_instead_of_instances(visit, found)
            else:
                run_page(page)
        except InputError as error:
            plain.alert("error", str(error))
            st.button(_("Show the whole fleet"), on_click=go, args=[visit.url.cleared(), HOME_PAGE])
        except OcimonError as error:
            plain.alert("error", str(error))
        finally:
            heading.title(plain.literal(_heading(visit)), anchor=False, width="content")
    with of_the_data:
        _draw_notices(visit)


def _draw_demo() -> None:
    with st.popover(_("Demo fleet, made up"), icon=":material/science:", size="small", key="demo"):
        st.markdown(_("To connect OCI, run `oci setup config` and restart without `--demo`."))


def _heading(visit: Visit) -> str:
    """A service's page is headed by its kind, which is known only once the page has found it."""
    service = visit.snapshot and visit.snapshot.fleet.services.get(visit.instance_id or "")
    if service and visit.page == "instance":
        return capitalized(RESOURCE_KINDS[service.kind].title)
    return visit.title


def _to_share(visit: Visit) -> Answer | SharedView:
    if visit.page in _RANGED_PAGES:
        return frozen_view(visit)
    if not visit.shown:
        raise OcimonError(_("There is nothing to share yet."), _("Wait for the page to load."))
    return as_answer(visit.title, visit.shown)


@st.fragment(run_every=10)
def _draw_age(visit: Visit) -> None:
    set_language(visit.language)
    if visit.snapshot is None:
        st.caption(_("No data yet"))
        return
    # The clock may have been set back since the data was read.
    age = max(visit.services.layer.clock() - visit.as_of, timedelta())
    ago = _("{seconds} s", seconds=age.seconds) if age < 2 * MINUTE else format_duration(age)
    plain.caption(_("as of {time}, {age} ago", time=visit.time(visit.as_of), age=ago))


def _draw_notices(visit: Visit) -> None:
    """Notices are drawn last, since they cover every Result that the page drew, and the oldest one's age."""
    error, snapshot = visit.services.layer.status().error, visit.snapshot
    oldest = min([visit.as_of, *(result.as_of for result in visit.results)])
    if error:
        kept = _("Showing the last good data, from {time}.", time=visit.time(oldest)) if snapshot else ""
        retry = _("ocimon tries again each minute.")
        plain.alert("error", sentences(_("OCI could not be read."), kept, str(error), retry))
    elif snapshot and visit.services.layer.clock() - oldest > BEHIND:
        behind = _("This data is from {time}. Newer data is being read.", time=visit.time(oldest))
        plain.alert("warning", behind)
    draw_caveats(page_caveats(visit.results))
    if problem := visit.services.store.problem:
        plain.alert("warning", translate(problem))


def _draw_unknown_settings(url: UrlState) -> None:
    """An unknown setting stays in the URL, and so on the screen, until it is corrected or dismissed."""
    for number, key in enumerate(url.unknown[:_MOST_UNKNOWN_SETTINGS]):
        ignored = _('The link\'s setting "{name}" is ignored.', name=key[:_LONGEST_QUOTE])
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            if meant := setting_like(key):
                plain.alert("warning", sentences(ignored, _('Did you mean "{meant}"?', meant=meant)))
                label = _("Use {meant}", meant=meant)
                corrected = {key: None, meant: url[key] or url[meant]}
                st.button(label, f"correct-{number}", size="small", on_click=go, args=[corrected])
            else:
                plain.alert("info", sentences(ignored, _("ocimon has none of that name.")))
            st.button(_("Dismiss"), f"dismiss-{number}", size="small", on_click=go, args=[{key: None}])


def _draw_frozen(visit: Visit) -> None:
    if visit.page not in (*_RANGED_PAGES, "triage"):
        plain.alert("info", _("This page shows the present. The time range does not apply to it."))
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.badge(_("Not live"), icon=":material/pause:", color="blue")
        st.text(window_text(visit.window, visit.zone))
        resumed = visit.url.resumed(visit.as_of, visit.zone)
        st.button(_("Back to now"), size="small", on_click=go, args=[resumed])
