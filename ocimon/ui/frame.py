"""This module draws what surrounds every page: sidebar, notices and chat. It also keeps the page live."""

import time
from collections.abc import Hashable, Sequence
from datetime import timedelta
from functools import partial
from importlib.resources import files

import streamlit as st
from pyrate_limiter import Limiter, Rate

from ocimon.chat.answer import Answer
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.i18n import _, sentences, set_language, translate
from ocimon.core.times import MINUTE, STALE_AFTER
from ocimon.metrics.layer import MetricsLayer
from ocimon.metrics.snapshot import Snapshot
from ocimon.server.internals import fragment_of_this_run, guard_against_late_messages
from ocimon.server.services import Services, services
from ocimon.storage.records import SharedView
from ocimon.tools.kit.numbers import format_duration
from ocimon.ui import plain
from ocimon.ui.sidebar import draw_sidebar
from ocimon.ui.state.conversation import Conversation
from ocimon.ui.state.url import HOME_PAGE, UrlState, setting_like, window_text
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.caveats import draw_caveats, page_caveats
from ocimon.ui.widgets.chat import draw_chat
from ocimon.ui.widgets.results import as_answer
from ocimon.ui.widgets.sharing import draw_link, draw_share, frozen_view

_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="7" '
    'fill="#0069A8"/><path d="M5 19h6l4-10 4 15 3-7h5" fill="none" stroke="#fff" stroke-width="2.5"/></svg>'
)
"""Without an icon of its own, Streamlit has the browser fetch each page's from Google."""

_STYLE = f"<style>{files(__package__).joinpath('style.css').read_text('utf-8')}</style>"
_RANGED_PAGES = ("overview", "instance", "heat_map")
_FLEET_PAGES = (*_RANGED_PAGES, "triage", "capacity", "alarms")
_MOST_UNKNOWN_SETTINGS = 5
_LONGEST_QUOTE = 60
_BEHIND = 3 * MINUTE
_TICK_SECONDS = 4
_LONGEST_REDRAW_WAIT_SECONDS = 30
_refreshes = Limiter(Rate(5, _TICK_SECONDS * 1000))


def set_up_page() -> None:
    """This sets the language and the style, which the sign-in page needs too."""
    guard_against_late_messages()
    language = UrlState(st.query_params.to_dict()).language(st.context.locale)
    set_language(language)
    st.set_page_config(page_title="ocimon", page_icon=_ICON, layout="wide", initial_sidebar_state=230)
    st.html(_STYLE)
    # The browser chooses the forms of Japanese characters, and where lines break, by this attribute.
    script = f"<script>document.documentElement.lang = '{language}'</script>"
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
    state = _state(shared)
    url = UrlState(st.query_params.to_dict())
    zone, name = url.zone(st.context.timezone), page.url_path or HOME_PAGE
    visit = Visit(user, shared, _snapshot_to_show(shared.layer), url, zone, name, page.title)
    st.session_state["visit"] = visit

    with st.sidebar:
        draw_sidebar(visit, listed)
    content, side = st.columns([64, 36], gap="medium")
    with content:
        _draw_page(visit, page)
    with side.container(key="chat", gap="xsmall"):
        conversation, revision = draw_chat(visit)
    busy = visit.pending or conversation.pending or conversation.revision != revision or not visit.snapshot
    poll = partial(_poll, visit, state, conversation, revision)
    fragment_of_this_run(poll, run_every=0.5 if busy else _TICK_SECONDS)


def _draw_page(visit: Visit, page: st.Page) -> None:
    # Each part has a container of its own: what comes and goes above a chart would otherwise redraw it anew.
    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(page.title, anchor=False, width="content")
        if visit.page != "shared":
            _draw_age(visit)
        st.container(key="to-chat", width="content").markdown(_("[Ask](#ask)"))
        if visit.page in _FLEET_PAGES:
            draw_share(visit, visit.page, lambda: _to_share(visit))
    notices = st.container(gap="xsmall")
    with notices:
        of_the_data = st.container(gap="xsmall")
        _draw_unknown_settings(visit.url)
        draw_link(visit.page)
    with st.container(key=f"page-{visit.page}"):
        try:
            visit.url.check()
            if visit.page in _FLEET_PAGES and not visit.live:
                with notices:
                    _draw_frozen(visit)
            page.run()
        except InputError as error:
            plain.alert("error", str(error))
            st.button(_("Show the whole fleet"), on_click=go, args=[visit.url.cleared(), HOME_PAGE])
        except OcimonError as error:
            plain.alert("error", str(error))
    with of_the_data:
        _draw_notices(visit)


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
    if visit.services.demo:
        demo = _(
            "**Demo fleet**, made up. To connect OCI, run `oci setup config` and restart without `--demo`."
        )
        st.info(demo, icon=":material/science:")
    if error:
        kept = _("Showing the last good data, from {time}.", time=visit.time(oldest)) if snapshot else ""
        retry = _("ocimon tries again each minute.")
        plain.alert("error", sentences(_("OCI could not be read."), kept, str(error), retry))
    elif snapshot and visit.services.layer.clock() - oldest > _BEHIND:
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
        st.badge(_("Not live"), icon=":material/pause:", color="orange")
        st.text(window_text(visit.window, visit.zone))
        resumed = visit.url.resumed(visit.as_of, visit.zone)
        st.button(_("Back to now"), size="small", on_click=go, args=[resumed])


def _snapshot_to_show(layer: MetricsLayer) -> Snapshot | None:
    """After a sleep or a restart, stale data is shown only if reading newer has failed."""
    snapshot = layer.peek()
    waking = snapshot and layer.clock() - snapshot.as_of > STALE_AFTER and not layer.status().error
    return None if waking else snapshot


def _state(shared: Services) -> Hashable:
    """The page is redrawn when this value changes. Peeking also keeps the layer's refresh awake."""
    layer, store, snapshot = shared.layer, shared.store, shared.layer.peek()
    behind = snapshot and layer.clock() - snapshot.as_of > _BEHIND
    faults = str(layer.status().error), store.problem, bool(shared.assistant.limitation)
    return snapshot and snapshot.version, behind, faults, *store.mutes()


def _poll(visit: Visit, state: Hashable, conversation: Conversation, revision: int) -> None:
    """This fragment reruns the page once there is something new. It draws nothing, so it disturbs nothing."""
    set_language(visit.language)
    if not visit.drawn:
        visit.drawn = True
    elif (
        # A click that was sent just before the URL changed has the page drawn for the old one.
        st.query_params.to_dict() != visit.url.params
        or conversation.revision != revision
        or any(future.done() for future in visit.pending)
        or (_state(visit.services) != state and _may_refresh(visit))
    ):
        st.rerun()


def _may_refresh(visit: Visit) -> bool:
    """Viewers take turns. Were all to redraw at each new minute, an answer would queue behind them."""
    visit.outdated_at = visit.outdated_at or time.monotonic()
    overdue = visit.snapshot is None or time.monotonic() - visit.outdated_at > _LONGEST_REDRAW_WAIT_SECONDS
    return overdue or bool(_refreshes.try_acquire("refresh", blocking=False))
