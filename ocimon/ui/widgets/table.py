"""This module draws a result's rows. All are sorted, at most 200 are drawn, and a click opens a resource."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from functools import lru_cache
from math import isnan
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import streamlit as st
from rich.cells import cell_len

from ocimon.catalog.realms import is_of_an_instance
from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.tools.kit.export import cell
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.ui.state.built import built_once
from ocimon.ui.state.visit import Visit, go, open_instance
from ocimon.ui.views.state_data import STATE, Severity

MOST_ROWS = 200
_STATE_COLOURS = {Severity.CRITICAL: "#C62F35", Severity.WARNING: "#F2B13C", Severity.UNKNOWN: "gray"}
_TYPES = {STATE: pa.list_(pa.string())}
_WIDEST = 900
_WIDEST_NAME = 230
_ROW_HEIGHT = 30
_HEADER_HEIGHT = 33
_SPARKLINE = (
    "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='264' height='72' viewBox='0 0 88 24'>"
    "<path d='{}' fill='none' stroke='rgb(31,131,195)' stroke-width='1.4' stroke-linecap='round'/></svg>"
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


def _grid(
    rows: Sequence[Row],
    columns: Mapping[str, Column],
    trends: Mapping[str, pd.DataFrame],
    order: tuple[str | None, bool],
    zone: tzinfo,
) -> tuple[pa.Table, dict[str, Any]]:
    """This returns the text of every cell, and the look of every column."""
    sorted_by, descending = order
    cells: dict[str, list[Any]] = {}
    config: dict[str, Any] = {}
    for name, column in columns.items():
        cells[name] = [cell(row, column, zone) for row in rows]
        title = column.title + ((" ↓" if descending else " ↑") if name == sorted_by else "")
        # Streamlit would size a column by its first rows alone.
        longest = max(map(cell_len, [title, *cells[name]]))
        width = min(_WIDEST_NAME if name == "label" else _WIDEST, 22 + int(6.3 * longest))
        alignment: Literal["left", "right"] = "right" if column.kind == "number" else "left"
        config[name] = st.column_config.TextColumn(title, width=width, alignment=alignment)
        if name == STATE:
            cells[name], config[name] = [[text] for text in cells[name]], _states(title, rows)
        if name in trends:
            lines = trends[name].reindex(columns=[row.get("id") for row in rows]).to_numpy().T
            cells[f"{name} trend"] = [sparkline(line) for line in lines]
            config[f"{name} trend"] = st.column_config.ImageColumn(_("Peaks"), width=96)
    return pa.table(
        {name: pa.array(texts, _TYPES.get(name, pa.string())) for name, texts in cells.items()}
    ), config


def _states(title: str, rows: Sequence[Row]) -> Any:
    """Only a list's items can have colours. The width is fixed, so nothing moves when the states come in."""
    colours = {row[STATE]: _STATE_COLOURS.get(row["rank"], "#00000000") for row in rows}
    return st.column_config.MultiselectColumn(title, width=150, options=colours, color=[*colours.values()])


def _has_a_page(visit: Visit, ocid: str) -> bool:
    """A row can also be about what ocimon does not watch, such as a deployment."""
    return is_of_an_instance(ocid) or bool(visit.snapshot and ocid in visit.snapshot.fleet.resources)


def draw_table(
    visit: Visit, result: Result, key: str, visible: int, trends: Mapping[str, pd.DataFrame] | None = None
) -> None:
    """This draws the rows. A column in `trends`, which has percentages by OCID, gains sparklines."""
    columns = {column.key: column for column in result.columns}
    url, table = visit.url, key.removesuffix("-table")
    order, descending = url.order(table)
    rows = sorted_rows(result.rows, columns[order], descending) if order in columns else result.rows
    rows = rows[:MOST_ROWS]
    ids = [row.get("id") for row in rows]
    trends = trends or {}
    sources = (*rows, *result.columns, *trends.values())
    identity = f"{visit.zone} {order} {descending} {[*map(id, sources)]}"
    # The sources are kept with the grid, so that nothing else can come to have their ids.
    (cells, config), _kept = built_once(
        identity, lambda: (_grid(rows, columns, trends, (order, descending), visit.zone), sources)
    )

    def clicked() -> None:
        # This closure is from the run that drew the table, so a later refresh cannot shift the rows under it.
        selection = st.session_state[key]["selection"]
        st.session_state[key] = {"selection": {"rows": [], "columns": [], "cells": []}}
        for name in selection["columns"]:
            name = name.removesuffix(" trend")
            highest_first = not descending if name == order else columns[name].kind != "text"
            go(url.reordered(table, name, highest_first))
        for position, _column in selection["cells"]:
            if position < len(ids) and (ocid := ids[position]) and _has_a_page(visit, ocid):
                open_instance(ocid)

    # Selectable columns turn off the browser's own sorting, which would sort only the rows drawn.
    st.dataframe(
        cells,
        key=key,
        hide_index=True,
        placeholder="",
        column_config=config,
        on_select=clicked,
        selection_mode=["single-cell", "single-column"],
        row_height=_ROW_HEIGHT,
        height=_HEADER_HEIGHT + _ROW_HEIGHT * min(visible, len(rows)),
        alt=result.read_as or _("Result"),
    )
    if len(result.rows) > MOST_ROWS:
        shown, total = MOST_ROWS, len(result.rows)
        st.caption(
            _(
                "The first {shown} of {total:,}. A heading sorts all; exports hold all.",
                shown=shown,
                total=total,
            )
        )
