"""A Result's totals and what it left out are written wherever it is, and no model learns who decided what."""

import csv
import io
import json
import sys
from datetime import UTC

import pytest

from ocimon.chat.answer import Answer
from ocimon.chat.evidence import Evidence
from ocimon.chat.privacy.handles import Handles
from ocimon.terminal import show_answer
from ocimon.tools.kit.digest import digest
from ocimon.tools.kit.export import to_csv, to_markdown
from ocimon.tools.kit.result import Column, NoData, Result
from tests.stand_ins.source import fleet_of, instance
from tests.tools.stories import NOW

WHY = "Rejected by oncall: month-end zqj"
RESULT = Result(
    tool="rightsize",
    summary="Two can shrink.",
    as_of=NOW,
    total=2,
    rows=[
        {"group": "shop", "ocpus": 4, "saving": 10.25, "decided": "Accepted by oncall: zqj"},
        {"group": "data", "ocpus": 8, "saving": 1200},
    ],
    totals={"saving": 1210.25, "currency": "USD"},
    left_out=[NoData(id="ocid1.instance.db", name="db-02", label="db-02", reason=WHY)],
    columns=[
        Column(key="group", title="Team"),
        Column(key="ocpus", title="OCPUs", kind="number"),
        Column(key="saving", title="Saving", kind="number", decimals=2),
    ],
)


def test_markdown_and_csv_end_with_the_total_and_list_what_was_left_out():
    assert f"| Total |  | 1,210.25 |\n\n- Left out: db-02: {WHY}" in to_markdown(RESULT)
    assert list(csv.reader(io.StringIO(to_csv(RESULT).decode("utf-8-sig")))) == [
        ["Team", "OCPUs", "Saving", "Left out (whole table)"],
        ["shop", "4", "10.25", f"Left out: db-02: {WHY}"],
        ["data", "8", "1200", ""],
        ["Total", "", "1210.25", ""],
    ]


def test_a_table_without_a_column_for_any_total_has_no_total_row():
    assert "Total" not in to_markdown(RESULT.model_copy(update={"columns": RESULT.columns[:2]}))


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_terminal_has_both(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    show_answer(Answer(question="?", answer="", results=[RESULT], answered_by="built-in"), UTC)
    lines = capsys.readouterr().out.splitlines()
    assert sum("Total" in line and "1,210.25" in line for line in lines) == 1
    assert f"Left out: db-02: {WHY}" in lines


def test_no_model_reads_who_decided_or_why():
    short = digest(RESULT)
    assert (short["totals"], short["set_aside"][0]["label"]) == (RESULT.totals, "db-02")
    read = json.dumps(short) + Evidence(Handles(fleet_of([instance("db-02")]), "?")).show(RESULT)
    assert "Two can shrink." in read
    assert "zqj" not in read and "oncall" not in read
