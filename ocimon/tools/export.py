"""A result's table as text: for the screen, as Markdown, and as CSV."""

import csv
import io
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from ocimon.text import escape_markdown
from ocimon.times import clock_time
from ocimon.tools.numbers import format_value
from ocimon.tools.result import Column, Result, Row

_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")


def cell(row: Row, column: Column, zone: tzinfo = UTC) -> str:
    value = row.get(column.key)
    if value is None or value == "":
        return ""
    if column.kind == "number":
        return format_value(value, column.unit, column.decimals)
    if column.kind == "time":
        return clock_time(datetime.fromisoformat(value), zone)
    return str(value)


def to_markdown(result: Result, zone: tzinfo = UTC) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    columns = result.columns
    lines = [
        line([escape_markdown(column.title) for column in columns]),
        line(["--:" if column.kind == "number" else "---" for column in columns]),
        *(line([escape_markdown(cell(row, column, zone)) for column in columns]) for row in result.rows),
    ]
    return "\n".join(lines) if columns else ""


def to_csv(result: Result, zone: tzinfo = UTC) -> bytes:
    """Every row, unrounded. The byte-order mark is what makes Excel read Japanese."""
    columns = list(result.columns)
    if any("id" in row for row in result.rows):
        columns.append(Column(key="id", title="OCID"))
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(_as_text(f"{c.title} ({c.unit})" if c.unit else c.title) for c in columns)
    for row in result.rows:
        writer.writerow(
            row.get(c.key) if c.kind == "number" else _as_text(cell(row, c, zone)) for c in columns
        )
    return out.getvalue().encode("utf-8-sig")


def _as_text(text: str) -> str:
    """A spreadsheet would run `=1+1`; after an apostrophe it is text."""
    return (
        f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
    )
