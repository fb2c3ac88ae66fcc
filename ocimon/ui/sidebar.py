"""This module draws the sidebar. Each control shows the URL's value and writes changes back to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC
from functools import lru_cache

import streamlit as st

from ocimon.catalog.fleet import Fleet
from ocimon.core.i18n import LANGUAGES, N_, _, pgettext
from ocimon.core.periods.sentences import length_of
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.selection import kind_title
from ocimon.ui import plain
from ocimon.ui.account import draw_account
from ocimon.ui.state.url import ALARM_LINK, DEFAULT_RANGE, DIMENSIONS, FILTERS, Changes
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.controls import bound, draw_moment, draw_segments, draw_select

_FIXED = "from and to"
_RANGES = {
    "15m": N_("Last 15 minutes"),
    "1h": N_("Last hour"),
    "3h": N_("Last 3 hours"),
    "6h": N_("Last 6 hours"),
    "24h": N_("Last 24 hours"),
    "today": N_("Today"),
    "yesterday": N_("Yesterday"),
    "3d": N_("Last 3 days"),
    "7d": N_("Last 7 days"),
    "30d": N_("Last 30 days"),
    "90d": N_("Last 90 days"),
    _FIXED: N_("From and to…"),
}
_ALWAYS_SHOWN = ("region", "compartment", "tag")
_SHOWN_IF_USED = ("cluster", "node_pool")
_MOST_OPTIONS = 500
_IN_THE_MENU = ("conversations", "status")


def draw_sidebar(visit: Visit, pages: Sequence[st.Page]) -> None:
    url = visit.url
    options = filter_options(visit.snapshot.fleet) if visit.snapshot else {}
    with st.container(gap="xxsmall"):
        _draw_links(visit, [page for page in pages if page.url_path not in _IN_THE_MENU])
        _draw_menu(visit, [page for page in pages if page.url_path in _IN_THE_MENU])
    with st.container(gap="xsmall"):
        _draw_range(visit)
        _draw_zone(visit)
        control = bound(visit, "lang")
        draw_segments(_("Language"), LANGUAGES, visit.language, label_visibility="collapsed", **control)
    with st.container(gap="xsmall"):
        control, hint = bound(visit, "search", _searched), _("Name, IP or host name")
        st.text_input(_("Search"), url["search"], type="search", placeholder=hint, **control)
        _draw_list(visit)
        for kind in _ALWAYS_SHOWN:
            _draw_filter(visit, kind, options.get(kind, []))
        others = [kind for kind in DIMENSIONS if kind not in _ALWAYS_SHOWN]
        in_use = any(url.only(*others))
        # The browser would build the boxes, and all their options, even while they are folded away.
        more = st.expander(_("More filters"), in_use, type="compact", key=f"more-{in_use}", on_change="rerun")
        with more:
            for kind in others if more.open else []:
                if kind not in _SHOWN_IF_USED or options.get(kind) or url[kind]:
                    _draw_filter(visit, kind, options.get(kind, []))
        if any(url.only(*FILTERS)):
            clear = [dict.fromkeys(FILTERS)]
            st.button(_("Clear filters"), icon=":material/close:", type="tertiary", on_click=go, args=clear)
    draw_account(visit.user)


def _draw_links(visit: Visit, pages: Sequence[st.Page]) -> None:
    for page in pages:
        is_marked = page.url_path == "status" and visit.services.has_failed_check
        label = f"{page.title} {_failure_mark()}" if is_marked else None
        params = visit.url.on_page(page.url_path, {"link": None})
        st.page_link(page, label=label, query_params=params, width="stretch")


def _draw_menu(visit: Visit, pages: Sequence[st.Page]) -> None:
    label = " ".join([_("More"), _failure_mark()]) if visit.services.has_failed_check else _("More")
    # A new key closes the menu once one of its pages is open.
    menu = st.popover(label, icon=":material/more_horiz:", type="tertiary", key=f"menu-{visit.page}")
    with menu, st.container(gap="xxsmall"):
        _draw_links(visit, pages)


def _failure_mark() -> str:
    return ":red-badge[:material/error: {}]".format(_("Check failed"))


def _draw_list(visit: Visit) -> None:
    """An answer puts its instances here. Each can be taken out again."""
    if names := list(dict.fromkeys(visit.url.listed("instances"))):
        labels = visit.snapshot.fleet.labels if visit.snapshot else {}
        control = bound(visit, "instances", lambda kept: {"instances": ",".join(kept)})
        label = _("Only these ({count:,})", count=len(names))
        st.multiselect(label, names, names, format_func=lambda name: labels.get(name, name), **control)


def _searched(text: str) -> Changes:
    """A search also closes the open resource, since its page shows what was looked for last."""
    closed = dict.fromkeys(("instance", "instances", *ALARM_LINK)) if text.strip() else {}
    return {**closed, "search": text.strip()}


@lru_cache(maxsize=1)
def filter_options(fleet: Fleet) -> Mapping[str, list[str]]:
    """Each filter offers its commonest values. Any other can be typed."""
    resources = fleet.resources.values()
    uses = {kind: Counter(getattr(i, kind) for i in resources) for kind in DIMENSIONS if kind != "tag"}
    uses["tag"] = Counter(f"{key}={value}" for i in resources for key, value in i.tags.items())
    uses["region"].update(fleet.regions)
    uses["compartment"].update(fleet.compartments.values())
    return {
        kind: sorted(value for value, _count in counts.most_common(_MOST_OPTIONS) if value)
        for kind, counts in uses.items()
    }


def _draw_filter(visit: Visit, kind: str, options: list[str]) -> None:
    value = visit.url[kind]
    titles = {one: f"…{one[-12:]}" if one.startswith("ocid1.") else one for one in [*options, value] if one}
    label = kind_title(kind).capitalize()
    draw_select(label, {"": _("All"), **titles}, value, accept_new_options=True, **bound(visit, kind))


def _draw_range(visit: Visit) -> None:
    def chosen(name: str) -> Changes:
        if name == _FIXED:
            return visit.url.paused(visit.window, visit.as_of, visit.zone)
        return {"range": name, "from": None, "to": None, "focus": None}

    value = _FIXED if any(visit.url.only("from", "to")) else visit.url["range"] or DEFAULT_RANGE
    titles = {name: _(title) for name, title in _RANGES.items()}
    length = length_of(value) if value not in titles else None
    titles.setdefault(value, _("Last {length}", length=format_duration(length)) if length else value)
    draw_select(_("Time range"), titles, value, **bound(visit, "range", chosen, shown=value))
    if value == _FIXED:
        _draw_edge(visit, "from", pgettext("time range", "From"))
        _draw_edge(visit, "to", pgettext("time range", "To"))


def _draw_edge(visit: Visit, edge: str, label: str) -> None:
    """Each end is read alone, so that one can be moved past the other on the way to a new range."""

    def moved(moment: str | None) -> Changes:
        # Beside one end alone, `range` would set the other.
        return {edge: moment} if moment else {edge: None, "range": None}

    draw_moment(visit, label, edge, visit.url[edge], moved)


def _draw_zone(visit: Visit) -> None:
    control = bound(visit, "tz", lambda on: {"tz": "UTC" if on else None})
    name = visit.as_of.astimezone(visit.zone).tzname()
    local = _("Times are in {zone} ({abbreviation}).", zone=visit.zone, abbreviation=name)
    hint = _("Times are in UTC.") if visit.zone is UTC else plain.literal(local)
    st.toggle("UTC", bool(visit.url["tz"]), help=hint, **control)
