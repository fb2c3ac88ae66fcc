"""This module writes a Result's table as text: for the screen, as Markdown, and as CSV."""

import csv
import io
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo

from ocimon.core.i18n import _, pgettext, sentences
from ocimon.core.text import escape_markdown
from ocimon.core.times import clock_time
from ocimon.tools.kit.numbers import format_value
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.tools.kit.terms import term

_FORMULA_STARTS = tuple("=+-@＝＋－＠\t\r\n")
_MOST_IN_A_CELL = 20


def cell(row: Row, column: Column, zone: tzinfo = UTC) -> str:
    value = row.get(column.key)
    if value is None or value == "":
        return ""
    if column.kind == "number":
        return format_value(value, column.unit, column.decimals)
    if column.kind == "time":
        return clock_time(datetime.fromisoformat(value), zone)
    return term(column.key, str(value))


def total_row(result: Result) -> Row | None:
    """The row has the totals that the table has columns for, and its title in the first column of text."""
    sums = {column.key: result.totals[column.key] for column in result.columns if column.key in result.totals}
    texts = [column.key for column in result.columns if column.kind == "text"]
    return sums | dict.fromkeys(texts[:1], pgettext("row", "Total")) if sums and result.rows else None


def with_total(result: Result) -> list[Row]:
    return [*result.rows, *filter(None, [total_row(result)])]


def markdown_table(result: Result, zone: tzinfo = UTC) -> str:
    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    columns = result.columns
    lines = [
        line([escape_markdown(column.title) for column in columns]),
        line(["--:" if column.kind == "number" else "---" for column in columns]),
        *(
            line([escape_markdown(cell(row, column, zone)) for column in columns])
            for row in with_total(result)
        ),
    ]
    return "\n".join(lines) if columns else ""


def to_markdown(result: Result, zone: tzinfo = UTC) -> str:
    """The table is followed by all that limits it, since it will be read far from its page."""
    facts = [
        *(caveat.text for caveat in result.caveats),
        *muted_lines(result),
        *_no_data_lines(result),
        *left_out_lines(result),
        *result.notes,
        *([_("Read as: {query}", query=result.read_as)] if result.read_as else []),
        _("As of {time}", time=clock_time(result.as_of, zone)),
    ]
    below = "\n".join(f"- {escape_markdown(fact)}" for fact in facts)
    return f"{markdown_table(result, zone)}\n\n{below}" if result.rows and result.columns else below


def to_csv(result: Result, zone: tzinfo = UTC) -> bytes:
    """Every row is written unrounded. The byte-order mark is what makes Excel read Japanese.

    What limits the table is in the last columns, on its first row, so that the file stays one rectangle.
    """
    columns, rows = list(result.columns), list(result.rows)
    if result.muted:
        columns.append(Column(key="muted", title=pgettext("column", "Muted")))
        rows += [one.model_dump(mode="json", exclude={"until"}) | {"muted": one.text} for one in result.muted]
    rows += filter(None, [total_row(result)])
    if any("id" in row for row in rows):
        columns.append(Column(key="id", title="OCID"))
    limits = [*(caveat.text for caveat in result.caveats), *_no_data_lines(result, _MOST_IN_A_CELL)]
    for key, title, text in (
        ("left_out", _("Left out (whole table)"), "\n".join(left_out_lines(result, _MOST_IN_A_CELL))),
        ("caveats", _("Caveats (whole table)"), sentences(*limits)),
    ):
        if text:
            columns.append(Column(key=key, title=title))
            rows[:1] = [(rows[0] if rows else {}) | {key: text}]
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(_as_text(f"{c.title} ({c.unit})" if c.unit else c.title) for c in columns)
    for row in rows:
        writer.writerow(
            row.get(c.key) if c.kind == "number" else _as_text(cell(row, c, zone)) for c in columns
        )
    return out.getvalue().encode("utf-8-sig")


def file_name(result: Result, prefix: str, extension: str) -> str:
    """A file is named for the time that it is about, in UTC."""
    return f"{prefix}-{(result.until or result.as_of).astimezone(UTC):%Y%m%dT%H%MZ}.{extension}"


def muted_lines(result: Result) -> list[str]:
    return [f"{one.label}: {sentences(one.finding, one.text)}" for one in result.muted]


def left_out_lines(result: Result, most: int | None = None) -> list[str]:
    lines = [
        _("Left out: {name}: {reason}", name=one.label, reason=one.reason) for one in result.left_out[:most]
    ]
    more = len(result.left_out) - len(lines)
    return [*lines, _("Left out: {count:,} more", count=more)] if more else lines


def _no_data_lines(result: Result, most: int | None = None) -> list[str]:
    lines = [
        _("No data for {label}: {reason}.", label=one.label, reason=one.reason)
        for one in result.no_data[:most]
    ]
    more = len(result.no_data) - len(lines)
    return [*lines, _("No data for {count:,} more.", count=more)] if more else lines


def _as_text(text: str) -> str:
    """A spreadsheet would run `=1+1`; after an apostrophe it is text."""
    is_formula = text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS)
    return f"'{text}" if is_formula else text
