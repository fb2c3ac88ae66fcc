"""This module writes tables as an Excel workbook. Numbers are numbers, and text is never anything else."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from typing import Any

from rich.cells import cell_len
from xlsxwriter import Workbook

from ocimon.tools.kit.export import cell
from ocimon.tools.kit.result import Column, Row

_NARROWEST, _WIDEST = 12, 70
"""A column is this many characters wide. Longer text wraps."""
_MARGIN = 3
_WIDEST_HEADING = 20
_ROWS_MEASURED = 200
_GAP_HEIGHT, _LINE_HEIGHT = 3, 15
_A4 = 9
_HEADING = {"bold": True, "bg_color": "#E8EEF4", "bottom": 1, "text_wrap": True, "valign": "bottom"}
_TOTAL = {"bold": True, "top": 1}


@dataclass(frozen=True)
class Table:
    columns: Sequence[Column]
    rows: Sequence[Row]
    total: Row | None = None


@dataclass(frozen=True)
class Sheet:
    name: str
    table: Table
    remarks: Sequence[tuple[str, str]] = ()
    """Each is a title and a text below the table. A sheet without any can be sorted and filtered."""


def to_xlsx(sheets: Sequence[Sheet], zone: tzinfo) -> bytes:
    out = io.BytesIO()
    with Workbook(out, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        writer = _Writer(book, zone)
        for sheet in sheets:
            writer.add(sheet)
    return out.getvalue()


class _Writer:
    def __init__(self, book: Workbook, zone: tzinfo) -> None:
        self._book, self._zone = book, zone
        self._style = cache(lambda **look: book.add_format({"valign": "top", **look}))

    def add(self, sheet: Sheet) -> None:
        page, table = self._book.add_worksheet(sheet.name), sheet.table
        widths = [self._width(table, column) for column in table.columns]
        for place, column in enumerate(table.columns):
            page.set_column(place, place, widths[place])
            side = "right" if column.kind == "number" and sheet.remarks else "left"
            self._text(page, 0, place, self._title(column), self._style(**_HEADING, align=side))
        for line, row in enumerate(table.rows, 1):
            self._row(page, line, table, row)
        last = len(table.rows)
        if table.total:
            # After an empty row, a sort or a filter leaves the total where it is.
            page.set_row(last + 1, _GAP_HEIGHT)
            self._row(page, last + 2, table, table.total, **_TOTAL)
        for line, (title, text) in enumerate(sheet.remarks, last + 3):
            wrapped = self._style(text_wrap=True)
            self._text(page, line, 0, title, self._style(bold=True, text_wrap=True))
            page.merge_range(line, 1, line, len(widths) - 1, "", wrapped)
            self._text(page, line, 1, text, wrapped)
            # Excel does not fit a row to a merged cell.
            page.set_row(line, _LINE_HEIGHT * (1 + cell_len(text) // (sum(widths[1:]) - _MARGIN)))
        if not sheet.remarks:
            page.autofilter(0, 0, last, len(widths) - 1)
            page.freeze_panes(1, 1)
            page.repeat_rows(0)
        page.set_paper(_A4)
        page.set_landscape()
        page.fit_to_pages(1, 0)

    def _row(self, page: Any, line: int, table: Table, row: Row, **look: object) -> None:
        for place, column in enumerate(table.columns):
            value = row.get(column.key)
            if value is None or value == "":
                page.write_blank(line, place, None, self._style(**look) if look else None)
            elif column.kind == "number":
                digits = f"#,##0.{'0' * column.decimals}".rstrip(".")
                page.write_number(line, place, value, self._style(num_format=digits, **look))
            elif column.kind == "time":
                local = datetime.fromisoformat(value).astimezone(self._zone).replace(tzinfo=None)
                page.write_datetime(line, place, local, self._style(num_format="yyyy-mm-dd hh:mm", **look))
            else:
                wraps = column.key not in (
                    "id",
                    "working",
                )  # These are for look-up, and would make rows tall.
                self._text(page, line, place, cell(row, column), self._style(text_wrap=wraps, **look))

    def _text(self, page: Any, line: int, place: int, text: str, style: object) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own XML. In pieces, it is escaped.
            page.write_rich_string(line, place, text[0], text[1], text[2:], style)
        else:
            page.write_string(line, place, text, style)

    def _title(self, column: Column) -> str:
        unit = str(self._zone) if column.kind == "time" else column.unit
        return f"{column.title} ({unit})" if unit else column.title

    def _width(self, table: Table, column: Column) -> int:
        rows = [*table.rows[:_ROWS_MEASURED], table.total or {}]
        longest = max(cell_len(cell(row, column, self._zone)) for row in rows)
        heading = min(cell_len(self._title(column)), _WIDEST_HEADING)
        return min(max(_NARROWEST, max(longest, heading) + _MARGIN), _WIDEST)
