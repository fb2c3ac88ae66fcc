"""Pages, filters, time range and zone. Each control shows the URL's value and writes changes back to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import streamlit as st

from ocimon.catalog.fleet import Fleet
from ocimon.core.times import MINUTE
from ocimon.tools.kit.selection import kind_title
from ocimon.ui import plain
from ocimon.ui.account import account
from ocimon.ui.state.address import DEFAULT_RANGE, DIMENSIONS, FILTERS, Changes, stamp
from ocimon.ui.state.visit import Visit, go
from ocimon.ui.widgets.controls import bound

_FIXED = "from and to"
_RANGES = {
    "15m": "Last 15 minutes",
    "1h": "Last hour",
    "3h": "Last 3 hours",
    "6h": "Last 6 hours",
    "24h": "Last 24 hours",
    "3d": "Last 3 days",
    "7d": "Last 7 days",
    "30d": "Last 30 days",
    "90d": "Last 90 days",
    _FIXED: "From and to…",
}
_ALWAYS_SHOWN = ("region", "compartment", "tag")
_MOST_OPTIONS = 500


def draw_sidebar(visit: Visit, pages: Sequence[st.Page]) -> None:
    address = visit.address
    options = _options(visit.snapshot.fleet) if visit.snapshot else {}
    with st.container(gap="xxsmall"):
        for page in pages:
            st.page_link(page, query_params=address.changed({"link": None}), width="stretch")
    with st.container(gap="xsmall"):
        _range(visit)
        _zone(visit)
    with st.container(gap="xsmall"):
        st.text_input(
            "Search",
            address["search"],
            type="search",
            placeholder="Name, IP or host name",
            **bound(visit, "search", _searched),
        )
        for kind in _ALWAYS_SHOWN:
            _filter(visit, kind, options.get(kind, []))
        others = [kind for kind in DIMENSIONS if kind not in _ALWAYS_SHOWN]
        with st.expander("More filters", expanded=any(address.only(*others)), type="compact"):
            for kind in others:
                _filter(visit, kind, options.get(kind, []))
        if any(address.only(*FILTERS)):
            clear = [dict.fromkeys(FILTERS)]
            st.button("Clear filters", icon=":material/close:", type="tertiary", on_click=go, args=clear)
    account(visit.user)


def _searched(text: str) -> Changes:
    """The Instance page shows what was looked for last, so a search closes the instance that was open."""
    return {"search": text.strip(), "instance": None} if text.strip() else {"search": None}


@lru_cache(maxsize=1)
def _options(fleet: Fleet) -> Mapping[str, list[str]]:
    """The commonest values of each filter. Any other can be typed."""
    instances = fleet.instances.values()
    uses = {kind: Counter(getattr(i, kind) for i in instances) for kind in DIMENSIONS if kind != "tag"}
    uses["tag"] = Counter(f"{key}={value}" for i in instances for key, value in i.tags.items())
    uses["region"].update(fleet.regions)
    uses["compartment"].update(fleet.compartments.values())
    return {
        kind: sorted(value for value, _ in counts.most_common(_MOST_OPTIONS) if value)
        for kind, counts in uses.items()
    }


def _filter(visit: Visit, kind: str, options: list[str]) -> None:
    value = visit.address[kind]
    options = list(dict.fromkeys(filter(None, [*options, value])))
    st.selectbox(
        kind_title(kind).capitalize(),
        ["", *options],
        index=options.index(value) + 1 if value else 0,
        format_func=lambda option: f"…{option[-12:]}" if option.startswith("ocid1.") else option or "All",
        accept_new_options=True,
        **bound(visit, kind),
    )


def _range(visit: Visit) -> None:
    def chosen(name: str) -> Changes:
        if name == _FIXED:
            return visit.address.paused(visit.window, visit.as_of, visit.zone)
        return {"range": name, "from": None, "to": None, "focus": None}

    value = _FIXED if any(visit.address.only("from", "to")) else visit.address["range"] or DEFAULT_RANGE
    options = list(dict.fromkeys([*_RANGES, value]))
    control = bound(visit, "range", chosen, shown=value)
    st.selectbox("Time range", options, options.index(value), lambda name: _RANGES.get(name, name), **control)
    if value == _FIXED:
        _edge(visit, "from")
        _edge(visit, "to")


def _edge(visit: Visit, edge: str) -> None:
    """Each end is read alone, so that one can be moved past the other on the way to a new range."""
    shown = None
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(visit.address[edge])
        shown = moment.replace(tzinfo=moment.tzinfo or visit.zone).astimezone(visit.zone).replace(tzinfo=None)

    def moved(local: datetime | None) -> Changes:
        if local is None:
            # Beside one end alone, `range` would set the other.
            return {edge: None, "range": None}
        return {edge: stamp(local.replace(tzinfo=visit.zone))}

    st.datetime_input(edge.title(), shown, step=5 * MINUTE, **bound(visit, edge, moved, shown=shown))


def _zone(visit: Visit) -> None:
    st.toggle(
        "UTC", bool(visit.address["tz"]), **bound(visit, "tz", lambda on: {"tz": "UTC" if on else None})
    )
    name = visit.as_of.astimezone(visit.zone).tzname()
    plain.caption("Times are in UTC." if visit.zone is UTC else f"Times are in {visit.zone} ({name}).")
