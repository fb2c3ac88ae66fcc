"""The workbook is read back as a spreadsheet would read it."""

import io
import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest
from click.testing import CliRunner
from openpyxl import load_workbook

from ocimon.catalog.decision import Decision, advice_key
from ocimon.chat.evidence import Evidence
from ocimon.chat.privacy.handles import Handles
from ocimon.cli import app
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY
from ocimon.metrics.layer import MetricsLayer
from ocimon.review.gather import gather
from ocimon.review.workbook import workbook
from ocimon.storage.store import Store, StoreSettings
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.digest import digest
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.conftest import FakeClock
from tests.stand_ins.source import MemorySource, instance

FORMULA, LINK, XML = "=1+1", "https://example.com/a", "<r>&</r>"
SIZE = {"shape": "VM.Standard.E4.Flex", "ocpus": 4, "memory_gb": 16}
COST = 730 * (4 * 0.025 + 16 * 0.0015)
SHRUNK = 730 * 3 * 0.025
WEB_1, WEB_2 = (instance(f"web-0{n}", tags={"team": "shop"}, **SIZE) for n in (1, 2))
IDLE = instance(FORMULA, "dev", tags={"team": LINK}, **SIZE)
STANDBY = instance("db-standby", tags={"team": "shop"}, **SIZE)
NOW = FakeClock().now
DECISIONS = [
    Decision(advice_key(WEB_1, "shrink"), "web-01", "accepted", XML, "@oncall", NOW),
    Decision(advice_key(WEB_2, "shrink"), "web-02", "rejected", "+月末", "dba", NOW),
    Decision(advice_key(IDLE, "shrink"), FORMULA, "accepted", "", "dba", NOW),
]


@pytest.fixture(scope="module")
def layer():
    source = MemorySource(clock := FakeClock())
    times = source.minutes(8 * DAY)[::-5].sort_values()
    for one, cpu in ((WEB_1, 10), (WEB_2, 10), (IDLE, 1), (STANDBY, 1)):
        source.add(one, cpu=pd.Series(float(cpu), times), memory=pd.Series(45.0, times))
    return MetricsLayer(source, clock)


def opened(layer, view, **options):
    return load_workbook(io.BytesIO(workbook(gather(layer.snapshot(), view, **options))))


def records(sheet):
    titles, *rows = sheet.values
    return {row[0]: dict(zip(titles, row, strict=True)) for row in rows if row[0]}


def test_it_holds_the_whole_review_and_adds_up(layer):
    book = opened(layer, View(ZoneInfo("Asia/Tokyo"), decisions=lambda: DECISIONS))
    summary, teams, advice = (records(book[name]) for name in ("Summary", "Spend by team", "Advice"))
    titles = ("Estimated spend", "Stopping would save", "Shrinking would save", "Accepted so far")
    for title, monthly in zip(titles, (4 * COST, COST, SHRUNK, SHRUNK), strict=True):
        amounts = summary[title]["USD a month"], summary[title]["USD a year"]
        assert amounts == pytest.approx((monthly, 12 * monthly))
    assert summary["Data as of"]["USD a month"] == "2026-06-17 14:32 JST"
    spend = {team: row["Spend (USD a month)"] for team, row in teams.items()}
    assert spend == pytest.approx({LINK: COST, "shop": 3 * COST, "Total": 4 * COST})
    assert list(advice) == [FORMULA, "web-01", "Total"]
    assert advice["Total"]["Saving (USD a year)"] == pytest.approx(12 * (COST + SHRUNK))
    decided = [advice["web-01"][title] for title in ("Decision", "Reason", "Decided by", "team")]
    assert decided == ["Accepted", XML, "@oncall", "shop"]
    assert advice["web-01"]["Decided at (Asia/Tokyo)"] == datetime.fromisoformat("2026-06-17 14:32:20")
    notes = {name: (row["Decision"], row["Note"]) for name, row in records(book["Decisions"]).items()}
    assert notes == {
        "web-01": ("Accepted", None),
        "web-02": ("Rejected", None),
        FORMULA: ("Accepted", "No longer advised"),
    }
    aside = {row[0]: row[3] for row in book["Left out"].values if row[1] == "Advice"}
    assert aside.keys() == {"db-standby", "web-02"} and "+月末" in aside["web-02"]
    assert records(book["Failover"])["web-*"]["Peak"] == pytest.approx(0.8)
    assert any("list prices" in note for _sheet, note in book["Notes"].values)
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_it_follows_the_language_and_the_scope(layer):
    view = View(language="ja", filters=Scope(compartment="prod"), decisions=lambda: DECISIONS)
    book = opened(layer, view, total_by="compartment", excluded=["web-02"], standbys=True)
    assert list(records(book["チーム別の費用"])) == ["prod", "合計"]
    assert list(records(book["提案"])) == ["db-standby", "web-01", "合計"]
    assert list(records(book["提案への判断"])) == ["web-01"]


def test_the_command_has_the_teams_decisions_and_fails_without_them(layer, tmp_path, monkeypatch):
    def review(*arguments):
        return CliRunner().invoke(app, ["review", *map(str, arguments)])

    monkeypatch.setattr(
        "ocimon.metrics.layer.open_layer", lambda _demo: MetricsLayer(layer.source, layer.clock)
    )
    monkeypatch.setenv("OCIMON_DATABASE_URL", f"sqlite:///{tmp_path}/db")
    assert isinstance(review("-o", tmp_path / "nowhere" / "review.xlsx").exception, InputError)

    failure = review("-o", tmp_path / "first.xlsx").exception
    assert isinstance(failure, OcimonError) and "There is no database" in failure.remedy
    assert "could not be read" in load_workbook(tmp_path / "first.xlsx")["Decisions"]["A2"].value

    with Store("demo", StoreSettings.load(), layer.clock) as store:
        store.decisions.decide("oncall", {advice_key(IDLE, "idle"): FORMULA}, "rejected", "Audit")
    outcome = review("-o", tmp_path)
    assert (outcome.exit_code, outcome.stdout) == (0, f"{tmp_path}/ocimon-review-20260617T0532Z.xlsx\n")
    assert list(records(load_workbook(outcome.stdout.strip())["Advice"])) == ["web-01", "web-02", "Total"]

    assert review("-o", tmp_path / "prod.xlsx", "--compartment", "prod").exit_code == 0
    cells = [
        str(cell) for sheet in load_workbook(tmp_path / "prod.xlsx") for row in sheet.values for cell in row
    ]
    assert "compartment prod" in cells and not any("page" in cell for cell in cells)


@pytest.mark.parametrize(
    "arguments", [{}, {"instances": ["web-01"]}, {"instances": ["web-02"]}, {"group_by": "compartment"}]
)
def test_what_the_workbook_says_of_people_reaches_no_model(layer, arguments):
    result = run("rightsize", arguments, layer, View(decisions=lambda: DECISIONS))
    read = Evidence(Handles(layer.snapshot().fleet, "?")).show(result) + str(digest(result, 16_000))
    personal = re.compile("oncall|dba|月末|<r>")
    assert personal.search(result.model_dump_json()) and not personal.search(read)
