"""Answers and checks as a terminal shows them. Nothing in a name can act as markup or a control code."""

import re
import sys
from collections.abc import Iterable
from datetime import tzinfo

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ocimon.chat.answer import Answer
from ocimon.core.check import Check
from ocimon.core.times import clock_time
from ocimon.tools.kit.export import cell, markdown_table, muted_lines
from ocimon.tools.kit.result import Result

_MARKS = {"ok": ("ok  ", "green"), "warning": ("warn", "yellow"), "failed": ("FAIL", "bold red")}


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", text)


def show(text: str, style: str = "") -> None:
    if text:
        Console(soft_wrap=True).print(Text(printable(text), style))


def show_answer(answer: Answer, zone: tzinfo) -> None:
    japanese = answer.language == "ja"
    show(answer.notice, "yellow")
    show(answer.answer, "bold")
    for choice in answer.choices:
        show(f"  - {choice.question}")
    for result in answer.results:
        _show_result(result, zone, japanese)
    if answer.commentary:
        show(
            f"\n{'モデルのコメント' if japanese else 'Commentary from the model'}: {answer.commentary}",
            "italic",
        )
    if answer.answered_by == "built-in":
        show("内蔵リーダーが回答しました。" if japanese else "Answered by the built-in reader.", "dim")


def show_checks(checks: Iterable[Check]) -> None:
    for check in checks:
        mark, style = _MARKS[check.status]
        show(f"{mark}  {check.name}: {check.detail}", style)
        for line in check.remedy.splitlines():
            show(f"      {line}")


def _show_result(result: Result, zone: tzinfo, japanese: bool) -> None:
    if result.rows and result.columns:
        print()
        if sys.stdout.isatty():
            Console().print(_table(result, zone))
        else:
            show(markdown_table(result, zone))
    for snippet in result.snippets:
        show(f"\n{snippet.title}\n{snippet.text}")
    print()
    for missing in result.no_data:
        show(f"{'データなし' if japanese else 'No data'}: {missing.label}: {missing.reason}")
    for note in (*muted_lines(result), *result.notes, *dict.fromkeys(c.remedy for c in result.caveats)):
        show(note)
    as_of = clock_time(result.as_of, zone)
    show(
        f"解釈: {result.read_as}（{as_of} 時点）"
        if japanese
        else f"Read as: {result.read_as}; as of {as_of}",
        "dim",
    )
    show(result.query, "dim")


def _table(result: Result, zone: tzinfo) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column in result.columns:
        justify = "right" if column.kind == "number" else "left"
        table.add_column(Text(printable(column.title)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in result.rows:
        table.add_row(*(Text(printable(cell(row, column, zone))) for column in result.columns))
    return table
