"""This module draws the state of the fleet: the worst findings in words, and a map of its groups.

Each is one piece of HTML of a fixed height, so the charts below stay where they are when triage comes in.
"""

from collections import Counter
from collections.abc import Sequence
from html import escape

import streamlit as st

from ocimon.core.errors import InputError
from ocimon.core.i18n import _, pgettext
from ocimon.core.text import fold
from ocimon.tools.kit.selection import UnknownName, kind_title, tag_value
from ocimon.ui.ago import ago_html
from ocimon.ui.standings import TAG, Severity, Tile, groupings
from ocimon.ui.state.url import HOME_PAGE, Changes
from ocimon.ui.state.visit import Visit
from ocimon.ui.views.fleet_state import FleetState
from ocimon.ui.views.headlines import Headline, chosen
from ocimon.ui.widgets.controls import bound, draw_select
from ocimon.ui.widgets.links import link

_LINES = 5
_TILES, _UNFOLDED_TILES = 12, 120
_NO_GROUP = "(none)"
"""In the URL, `members` has this for the group without a name."""
_FOLDED: Changes = {"members": None, "tiles": None}


def _shape(severity: Severity) -> str:
    return f'<i class="{severity.name.lower()}" role="img" aria-label="{severity.title}">{severity.shape}</i>'


def draw_headlines(visit: Visit, state: FleetState) -> None:
    if not state.headlines:
        severity = Severity.OK if state.is_all_clear else Severity.UNKNOWN
        verdict = escape(state.result.facts[0].text)
        st.html(f'<div class="headlines verdict">{_shape(severity)}<p>{verdict}</p></div>')
        return
    new, ongoing = chosen(state.headlines, _LINES)
    count = sum(line.is_new for line in state.headlines)
    sections = [
        (pgettext("findings", "New"), _("Began in the last 24 hours"), new, count),
        (
            pgettext("findings", "Ongoing"),
            _("Began over 24 hours ago"),
            ongoing,
            len(state.headlines) - count,
        ),
    ]
    html = "".join(_section(visit, *section) for section in sections if section[2])
    st.html(f'<div class="headlines">{html}</div>')


def _section(visit: Visit, title: str, hint: str, lines: Sequence[Headline], total: int) -> str:
    left = total - len(lines)
    more = link(visit, "triage", {}, f"+{left:,}", hint=_("{count:,} more", count=left)) if left else ""
    items = "".join(_line(visit, line) for line in lines)
    style = "new" if lines[0].is_new else "ongoing"
    heading = f'<div><span title="{escape(hint)}">{title}</span> {more}</div>'
    return f'<section class="{style}" aria-label="{title}">{heading}{items}</section>'


def _line(visit: Visit, line: Headline) -> str:
    also = f" <small>+ {escape(line.also)}</small>" if line.also else ""
    age = ago_html(visit, line.since) if line.since else escape(line.at_least)
    words = f"<b>{escape(line.subject)}</b> <span>{escape(line.text)}{also}</span>"
    html = link(visit, "investigate", line.inquiry, f"{_shape(line.severity)}{words}", hint=line.detail)
    return f"<p>{html}<small>{age}</small></p>"


def grouping(visit: Visit) -> str:
    """The URL's `map` says what a tile stands for."""
    by = visit.url["map"] or "compartment"
    if fold(by) in ("compartment", "pool"):
        return fold(by)
    if not (fold(by[: len(TAG)]) == TAG and (key := by[len(TAG) :].strip())):
        options = "compartment, pool, tag:KEY"
        raise InputError(
            _('This link is damaged: its "{key}" must be one of {options}.', key="map", options=options)
        )
    if visit.snapshot and TAG + key not in groupings(fleet := visit.snapshot.fleet):
        resources = fleet.resources.values()
        if all(tag_value(one, key) is None for one in resources):
            raise UnknownName("tag", key, (name for one in resources for name in one.tags))
    return TAG + key


def _filter(by: str, name: str | None) -> Changes:
    if by.startswith(TAG):
        return {"tag": name and f"{by.removeprefix(TAG)}={name}"}
    return {by: name}


def _grouping_title(by: str) -> str:
    if by.startswith(TAG):
        return _("By tag {key}", key=by.removeprefix(TAG))
    return _("By {kind}", kind=kind_title(by))


def draw_map_controls(visit: Visit, by: str) -> None:
    """These choose what a tile stands for, undo a click on one, and lead to the wall."""
    options = [*(groupings(visit.snapshot.fleet) if visit.snapshot else ()), by]
    titles = {option: _grouping_title(option) for option in options}
    control = bound(visit, "map", lambda choice: {"map": choice, **_FOLDED})
    draw_select(_("Map"), titles, by, label_visibility="collapsed", width=190, **control)
    [kind], back = _filter(by, None), ""
    if page := _page(visit):
        label = _("Previous tiles") if page > 1 else _("Fewer tiles")
        back = link(visit, HOME_PAGE, {"tiles": str(page - 1) if page > 1 else None}, f"← {label}")
    elif group := visit.url["members"]:
        name = pgettext("group", "(none)") if group == _NO_GROUP else group
        label = escape(_("Back from {filter}", filter=name))
        back = link(visit, HOME_PAGE, _FOLDED, f"← {label}")
    elif value := visit.url[kind]:
        label = escape(_("Back from {filter}", filter=value))
        back = link(visit, HOME_PAGE, _filter(by, None), f"← {label}")
    hint = _("Show this view on a large screen")
    wall = link(
        visit, HOME_PAGE, {"wall": "1", "chat": None, "focus": None}, _("Wall screen"), "to-wall", hint
    )
    st.html(f'<div class="map-links">{back}{wall}</div>')


def _page(visit: Visit) -> int:
    """The URL's `tiles` is the page of an unfolded map. A folded one, as the wall always is, has 0."""
    page = visit.url["tiles"] or "0"
    return int(page) if page.isdecimal() and not visit.url.is_wall else 0


def draw_map(visit: Visit, state: FleetState | None, by: str) -> None:
    """Until the state is in, an empty map holds its place."""
    html = map_tiles(visit, state, by) if state else ""
    st.html(f'<div class="fleet-map" role="group" aria-label="{escape(_grouping_title(by))}">{html}</div>')


def map_tiles(visit: Visit, state: FleetState, by: str) -> str:
    """Each tile is a link that leads to its members."""
    group = "" if visit.url.is_wall else visit.url["members"]  # Nothing on a wall would say what is left out.
    tiles = state.tiles(by, "" if group == _NO_GROUP else group or None)
    page = min(_page(visit), -(-len(tiles) // _UNFOLDED_TILES))
    if page:
        tiles, room = tiles[(page - 1) * _UNFOLDED_TILES :], _UNFOLDED_TILES
    else:
        room = _TILES if len(tiles) <= _TILES else _TILES - 1
    html = "".join(_tile(visit, tile, by) for tile in tiles[:room])
    if rest := tiles[room:]:
        counts: Counter[Severity] = Counter()
        for tile in rest:
            counts.update(tile.counts)
        others = Tile(_("{count:,} more", count=len(rest)), counts, any(tile.partial for tile in rest))
        html += _framed(visit, others, others.name, HOME_PAGE, {"tiles": str(page + 1)})
    return html


def _tile(visit: Visit, tile: Tile, by: str) -> str:
    if tile.standing:
        if one := tile.standing.resource:
            return _framed(visit, tile, tile.name, "instance", {"instance": one.id})
        return _framed(visit, tile, tile.name, "triage", {})
    changes = _filter(by, tile.name)
    # A filter on the root compartment is the whole fleet, and the filter in force would change nothing.
    is_futile = (by, tile.name) == ("compartment", "root") or visit.url.changed(changes) == visit.url.settings
    if is_futile or not tile.name:
        changes = {"members": tile.name or _NO_GROUP}
    name = tile.name or pgettext("group", "(none)")
    return _framed(visit, tile, name, HOME_PAGE, {**_FOLDED, **changes})


def _framed(visit: Visit, tile: Tile, name: str, page: str, changes: Changes) -> str:
    counts = (f"{severity.title}: {count:,}" for severity, count in sorted(tile.counts.items()))
    excuse = [tile.standing.excuse] if tile.standing and tile.standing.excuse else []
    hint, style = "\n".join([name, *counts, *excuse]), f"tile {tile.severity.name.lower()}"
    html = (
        f"<b><bdi>{escape(name)}</bdi></b> <span>{_shape(tile.severity)} {escape(_tile_words(tile))}</span>"
    )
    return link(visit, page, changes, html, style, hint)


def _tile_words(tile: Tile) -> str:
    counts, total = tile.counts, tile.counts.total()
    if tile.standing:
        return tile.standing.words
    if tile.severity < Severity.UNKNOWN:
        troubled = counts[Severity.CRITICAL] + counts[Severity.WARNING]
        return pgettext("tile", "{count:,} of {total:,}", count=troubled, total=total)
    if counts[Severity.UNKNOWN]:
        return _("{count:,} not judged", count=counts[Severity.UNKNOWN])
    if tile.partial:
        return _("Not fully read") if total else _("Not read")
    if counts[Severity.MUTED]:
        return _("{count:,} muted", count=counts[Severity.MUTED])
    return _("{count:,} OK", count=total)
