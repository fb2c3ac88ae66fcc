"""This module draws a result's rows as an HTML table, which wraps its text and works by keyboard."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from html import escape
from urllib.parse import urlencode

import streamlit as st

from ocimon.catalog.realms import is_of_an_instance
from ocimon.core.i18n import _
from ocimon.server.sign_in import base_path
from ocimon.tools.kit.export import cell
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.ui.ago import ago_html
from ocimon.ui.state.url import HOME_PAGE, Changes
from ocimon.ui.state.visit import Visit
from ocimon.ui.widgets.table import MOST_ROWS, sorted_rows

Action = Callable[[Row], str]
"""An Action returns the HTML of a last cell for the row."""

_SPARE_ROWS = 2
"""So few rows take no more room than the switch that would unfold them."""
_LONG_TEXT = 24
_EM_OF_A_LETTER, _EM_OF_A_GAP = 0.5, 1.2
_WIDTHS = (25, 35, 45, 60)
"""The style sheet stacks the cells of a table whose place is narrower than its width in em, one of these."""


def link(visit: Visit, text: str, changes: Changes, page: str | None = None) -> str:
    """This is a link to the same view with these changes. It is followed without loading the page again."""
    page = page or visit.page
    params = visit.url.on_page(page, changes if page == "shared" else {"link": None, **changes})
    address = f"{base_path()}/{'' if page == HOME_PAGE else page}?{urlencode(params)}"
    return f'<a class="in-app" href="{escape(address)}">{escape(text)}</a>'


def draw_rows(
    visit: Visit, result: Result, key: str, visible: int, *, ages: bool = False, action: Action | None = None
) -> None:
    """With `ages`, a time is drawn as how long ago it was."""
    table, columns = key.removesuffix("-table"), {column.key: column for column in result.columns}
    order, descending = visit.url.order(table)
    rows = sorted_rows(result.rows, columns[order], descending) if order in columns else result.rows
    with st.container(key=key, gap="xxsmall"):
        place, shown = st.container(), rows[:MOST_ROWS]
        if len(rows) > visible + _SPARE_ROWS:
            label = _("All {count:,} rows", count=len(rows))
            if len(rows) > MOST_ROWS:
                label = _("{shown} of {count:,} rows (exports hold all)", shown=MOST_ROWS, count=len(rows))
            shown = shown if st.toggle(label, key=f"{key}-all") else shown[:visible]
        texts = {name: [cell(row, columns[name], visit.zone) for row in shown] for name in columns}
        head = "".join(_heading(visit, table, column) for column in result.columns)
        body = "".join(
            f"<tr>{''.join(_cell(visit, row, column, ages) for column in result.columns)}"
            f"{f'<td>{action(row)}</td>' if action else ''}</tr>"
            for row in shown
        )
        place.html(
            f'<div class="rows needs-{_width(texts, bool(action))}">'
            f'<table aria-label="{escape(result.read_as or _("Result"))}">'
            f"<thead><tr>{head}{'<td></td>' if action else ''}</tr></thead>"
            f"<tbody>{body}</tbody></table></div>"
        )


def _width(texts: Mapping[str, Sequence[str]], has_action: bool) -> int:
    letters = [min(max(map(len, cells), default=0), _LONG_TEXT) for cells in texts.values()]
    letters += [_LONG_TEXT // 2] if has_action else []
    needed = sum(_EM_OF_A_GAP + _EM_OF_A_LETTER * count for count in letters)
    # Two columns fit anywhere, since the longer one wraps.
    return next((width for width in _WIDTHS if needed <= width), _WIDTHS[-1]) if len(letters) > 2 else 0


def _heading(visit: Visit, table: str, column: Column) -> str:
    order, descending = visit.url.order(table)
    highest_first = not descending if order == column.key else column.kind != "text"
    sort = f' aria-sort="{"descending" if descending else "ascending"}"' if order == column.key else ""
    title = link(visit, column.title, visit.url.reordered(table, column.key, highest_first))
    return f'<th scope="col" class="{column.kind}"{sort}>{title}</th>'


def _cell(visit: Visit, row: Row, column: Column, ages: bool) -> str:
    text, ocid = cell(row, column, visit.zone), row.get("id")
    if text and column.kind == "time" and ages:
        content = ago_html(visit, datetime.fromisoformat(row[column.key]))
    elif text and column.key == "label" and ocid and _has_a_page(visit, ocid):
        content = link(visit, text, {"instance": ocid}, "instance")
    else:
        content = escape(text)
    look = "long" if len(text) > _LONG_TEXT else column.kind
    return f'<td class="{look}" data-title="{escape(column.title)}">{content}</td>'


def _has_a_page(visit: Visit, ocid: str) -> bool:
    """A row can also be about what ocimon does not watch, such as a deployment."""
    return is_of_an_instance(ocid) or bool(visit.snapshot and ocid in visit.snapshot.fleet.resources)
