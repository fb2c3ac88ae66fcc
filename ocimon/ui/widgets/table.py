"""This module draws a result's rows as an HTML table, which wraps its text and works by keyboard.

All the rows are sorted, and drawn in pages of 200.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from html import escape
from math import isnan

import numpy as np
import pandas as pd
import streamlit as st

from ocimon.catalog.alarm import GRAVITY
from ocimon.catalog.realms import is_of_an_instance
from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.tools.kit.export import cell, total_row
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.ui import plain
from ocimon.ui.ago import ago_html
from ocimon.ui.standings import STATE, Severity, severity_of
from ocimon.ui.state.visit import Visit
from ocimon.ui.widgets.controls import page_of
from ocimon.ui.widgets.links import link

Action = Callable[[Row], str]
"""An Action returns the HTML of a last cell for the row."""

MOST_ROWS = 200
_SPARE_ROWS = 2
"""So few rows take no more room than the switch that would unfold them."""
_LONG_TEXT = 24
_EM_OF_A_LETTER, _EM_OF_A_GAP = 0.5, 1.2
_WIDTHS = (22, 28, 35, 45, 60)
"""A table needs one of these widths, in em. In a narrower place, table.css stacks its cells."""
_SEVERITIES = {severity: severity.name.lower() for severity in Severity}
_OUTCOMES = {"fails": "critical", "tight": "warning", "survives": "ok"}
_SPARKLINE = (
    "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='264' height='72' viewBox='0 0 88 24'>"
    "<path d='{}' fill='none' stroke='rgb(135,145,158)' stroke-width='1.4' stroke-linecap='round'/></svg>"
)


def sorted_rows(rows: Sequence[Row], column: Column, descending: bool) -> list[Row]:
    """Rows without a value come last in either direction."""
    known = [row for row in rows if row.get(column.key) not in (None, "")]
    key = "rank" if column.key == STATE else column.key
    is_text = column.kind == "text" and key == column.key
    known.sort(key=lambda row: fold(str(row[key])) if is_text else row[key], reverse=descending)
    return known + [row for row in rows if row.get(column.key) in (None, "")]


def sparkline(percentages: np.ndarray) -> str | None:
    """A sparkline is an image, because Streamlit's own cannot have gaps."""
    return _sparkline(percentages.astype(float).tobytes())


@lru_cache(maxsize=10 * MOST_ROWS)
def _sparkline(packed: bytes) -> str | None:
    percentages, path = np.frombuffer(packed).tolist(), ""
    for place, value in enumerate(percentages):
        if not isnan(value):
            x, y = 2 + 84 * place // max(1, len(percentages) - 1), 22 - min(value, 100) / 5
            begins_line = place == 0 or isnan(percentages[place - 1])
            path += f"M{x} {y:.1f}h0" if begins_line else f"L{x} {y:.1f}"
    return _SPARKLINE.format(path) if path else None


def draw_table(
    visit: Visit,
    result: Result,
    key: str,
    visible: int,
    trends: Mapping[str, pd.DataFrame] | None = None,
    *,
    stored: bool = False,
    action: Action | None = None,
) -> None:
    """A column in `trends`, which has percentages by OCID, gains sparklines.

    A time is drawn as an age, unless the result is about the past, or is stored to be read later.
    """
    table = key.removesuffix("-table")
    columns = {column.key: column for column in result.columns if not _is_one_time(result, column)}
    order, descending = visit.url.order(table)
    rows: Sequence[Row] = result.rows
    if order in columns:
        rows = sorted_rows(rows, columns[order], descending)
    with st.container(key=key, gap="xxsmall"):
        place, look = st.container(), "rows"
        for column in (column for column in result.columns if column.key not in columns):
            plain.caption(_("{name}: {value}", name=column.title, value=cell(rows[0], column, visit.zone)))
        if STATE in columns:  # A note explains the state, and goes under it.
            columns.pop("note", None)
        if len(rows) > visible + _SPARE_ROWS:
            with st.container(horizontal=True, vertical_alignment="center"):
                if st.toggle(_("Show all {count:,} rows", count=len(rows)), key=f"{key}-all"):
                    # A new order begins at its first page, and a new page at its top.
                    pages = f"{key}-page-{order}-{descending}"
                    rows, look = page_of(rows, MOST_ROWS, pages), "rows unfolded"
                    place = place.container(key=f"{pages}-{st.session_state.get(pages, 1)}")
                else:
                    rows = rows[:visible]
        ages, ids = not (stored or result.until), [row.get("id") for row in rows]
        lines = {name: frame.reindex(columns=ids).to_numpy().T for name, frame in (trends or {}).items()}
        head = "".join(_heading(visit, table, column, name in lines) for name, column in columns.items())
        body = []
        for number, row in enumerate(rows):
            cells = [
                _cell(visit, row, column, ages, lines[name][number] if name in lines else None)
                for name, column in columns.items()
            ]
            body.append("".join(["<tr>", *cells, f"<td>{action(row)}</td>" if action else "", "</tr>"]))
        foot = _foot(visit, total_row(result), [*columns.values()], bool(action))
        width, title = _width(visit, rows, [*columns.values()], bool(action)), result.read_as or _("Result")
        sort_by = escape(_("Sort by"))
        place.html(
            f'<div class="{look} needs-{width}"><table aria-label="{escape(title)}">'
            f'<thead><tr data-title="{sort_by}">{head}</tr></thead>'
            f"<tbody>{''.join(body)}</tbody>{foot}</table></div>"
        )


def _foot(visit: Visit, total: Row | None, columns: Sequence[Column], has_action: bool) -> str:
    """The total is of every row, however the table is sorted or cut short."""
    if total is None:
        return ""
    cells = "".join(_cell(visit, total, column, False, None) for column in columns)
    return f"<tfoot><tr>{cells}{'<td></td>' if has_action else ''}</tr></tfoot>"


def _is_one_time(result: Result, column: Column) -> bool:
    """Values that are all of one minute say so once, below the table."""
    times = {row.get(column.key) for row in result.rows} if column.key == "timestamp" else set()
    return len(times) == 1 and all(times)


def _width(visit: Visit, rows: Sequence[Row], columns: Sequence[Column], has_action: bool) -> int:
    longest = (max((len(cell(row, column, visit.zone)) for row in rows), default=0) for column in columns)
    letters = [min(count, _LONG_TEXT) for count in longest] + ([_LONG_TEXT // 2] if has_action else [])
    needed = sum(_EM_OF_A_GAP + _EM_OF_A_LETTER * count for count in letters)
    # Two columns fit anywhere, since the longer one wraps.
    return next((width for width in _WIDTHS if needed <= width), _WIDTHS[-1]) if len(letters) > 2 else 0


def _heading(visit: Visit, table: str, column: Column, has_trend: bool) -> str:
    order, descending = visit.url.order(table)
    highest_first = not descending if order == column.key else column.kind != "text"
    sort = f' aria-sort="{"descending" if descending else "ascending"}"' if order == column.key else ""
    title = link(
        visit, visit.page, visit.url.reordered(table, column.key, highest_first), escape(column.title)
    )
    look = f"{column.kind} trend" if has_trend else column.kind
    return f'<th scope="col" class="{look}"{sort}>{title}</th>'


def _cell(visit: Visit, row: Row, column: Column, ages: bool, trend: np.ndarray | None) -> str:
    text, ocid = cell(row, column, visit.zone), row.get("id")
    content = escape(text)
    if text and column.kind == "time" and ages:
        content = ago_html(visit, datetime.fromisoformat(row[column.key]))
    elif text and column.key == "label" and ocid and _has_a_page(visit, ocid):
        content = link(visit, "instance", {"instance": ocid}, content, "opens")
    elif text and column.key == STATE:
        content = f'<span class="state {_SEVERITIES.get(row["rank"], "stopped")}">{content}</span>'
        content += f"<small>{escape(row['note'])}</small>" if row.get("note") else ""
    elif column.key in ("severity", "status") and "alarm_id" in row and row.get("status") == _("firing"):
        severity = severity_of("alarm", GRAVITY.get(row["severity"], 1))
        shape = f"{severity.shape} " if column.key == "severity" else ""
        content = f'<span class="state {_SEVERITIES[severity]}">{shape}{content}</span>'
    elif text and column.key.endswith("_outcome"):
        verdict = row.get(column.key.replace("_outcome", "_verdict"), "")
        content = f'<span class="state {_OUTCOMES.get(verdict, "unknown")}">{content}</span>'
    elif column.key in ("compartment", "shape"):  # These wrap before a column would be cut off.
        content = content.replace("/", "/<wbr>").replace(".", ".<wbr>")
    elif text and column.key == "working":  # It is the method behind one row.
        content = f"<details><summary>{escape(column.title)}</summary>{content}</details>"
    if trend is not None and (image := sparkline(trend)):
        hint = escape(_("Peaks"))
        content += f'<img src="{escape(image)}" alt="" title="{hint}">'
    look: str = "long" if len(text) > _LONG_TEXT else column.kind
    look += "" if trend is None else " trend"
    return f'<td class="{look}" data-title="{escape(column.title)}">{content}</td>'


def _has_a_page(visit: Visit, ocid: str) -> bool:
    """A row can also be about what ocimon does not watch, such as a deployment."""
    return is_of_an_instance(ocid) or bool(visit.snapshot and ocid in visit.snapshot.fleet.resources)
