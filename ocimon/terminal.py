"""This module prints answers and checks. Nothing in a name can act as markup or a control code."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from textwrap import indent

from rich import box
from rich.cells import set_cell_size
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from ocimon.chat.answer import Answer
from ocimon.chat.outline import is_declined, method_of, model_texts, query_label, unfolded
from ocimon.core.errors import Check
from ocimon.core.i18n import N_, _, translate, using_language
from ocimon.core.times import clock_time
from ocimon.tools.kit.export import cell, left_out_lines, markdown_table, muted_lines, total_row
from ocimon.tools.kit.result import Result

_MARKS = {"ok": (N_("ok"), "green"), "warning": (N_("warn"), "yellow"), "failed": (N_("FAIL"), "bold red")}
_MARK_WIDTH = 6
_MOST_CHART_ROWS = 20


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def _show(text: str, style: str = "") -> None:
    if text:
        Console(soft_wrap=True).print(Text(printable(text), style))


def show_answer(answer: Answer, zone: tzinfo) -> None:
    """The labels are in the answer's language, whatever the locale."""
    with using_language(answer.language):
        _show(answer.notice, "yellow")
        _show(answer.answer, "bold")
        for result in unfolded(answer):
            # The points of a chart would push the chosen facts off the screen.
            is_series = answer.featured is not None and result.charts and len(result.rows) > _MOST_CHART_ROWS
            _show_result(result.model_copy(update={"rows": []}) if is_series else result, zone)
        for label, text in model_texts(answer):
            _show(f"\n{label}", "dim")
            _show(indent(text, "  "), "italic")
        if answer.choices and not is_declined(answer):
            _show("\n" + _("Ask next:"), "dim")
        for choice in answer.choices:
            _show(f"  - {choice.question}")
        if answer.results and answer.featured is not None:
            _show_queries(answer.results)
        _show(method_of(answer), "dim")


def show_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        mark, style = _MARKS[check.status]
        _show(
            set_cell_size(_(mark), _MARK_WIDTH) + f"{translate(check.name)}: {translate(check.detail)}", style
        )
        for line in translate(check.remedy).splitlines():
            _show(f"      {line}")


def _show_result(result: Result, zone: tzinfo) -> None:
    if result.rows and result.columns:
        print()
        if sys.stdout.isatty():
            Console().print(_table(result, zone))
        else:
            _show(markdown_table(result, zone))
    for snippet in result.snippets:
        _show(f"\n{snippet.title}\n{snippet.text}")
    print()
    for missing in result.no_data:
        _show(_("No data: {name}: {reason}", name=missing.label, reason=missing.reason))
    remedies = dict.fromkeys(caveat.remedy for caveat in result.caveats)
    for note in (*left_out_lines(result), *muted_lines(result), *result.notes, *remedies):
        _show(note)
    as_of = clock_time(result.as_of, zone)
    _show(_("Read as: {reading}; as of {time}", reading=result.read_as, time=as_of), "dim")
    _show(result.query, "dim")


def _show_queries(results: Sequence[Result]) -> None:
    """A terminal cannot fold, so the queries are listed without their tables."""
    _show("\n" + _("The queries behind this answer (--json has their rows):"), "dim")
    for result in results:
        _show(f"  {query_label(result)}")
        _show(indent(result.summary, "    "), "dim")


def _table(result: Result, zone: tzinfo) -> Table:
    total = total_row(result) or {}
    table = Table(box=box.SIMPLE, show_edge=False, show_footer=bool(total))
    for column in result.columns:
        justify: JustifyMethod = "right" if column.kind == "number" else "left"
        title, foot = Text(printable(column.title)), Text(printable(cell(total, column, zone)))
        table.add_column(title, foot, justify=justify, overflow="fold")
    for row in result.rows:
        table.add_row(*(Text(printable(cell(row, column, zone))) for column in result.columns))
    return table
