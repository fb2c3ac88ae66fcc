"""What is picked on a chart is "this", and a level alone drafts an alarm."""

from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from ocimon.chat.answer import Answer
from ocimon.chat.reader.parts import dragged_period
from ocimon.chat.reader.reading import interpret
from ocimon.core.periods.windows import resolve
from ocimon.core.times import DAY, HOUR, Window
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief
from tests.tools.stories import NOW

WEB = "ocid1.instance.oc1..1"
DRAGGED = Window(NOW - 2 * HOUR, NOW - HOUR)
THEN = "window=2026-06-17 03:32 UTC to 04:32 UTC"
ROWS = [{"id": f"ocid1.instance.oc1..{number}"} for number in (2, 3)]
TOP = Result(
    tool="get_metrics",
    arguments={"metric_type": "memory", "limit": 2},
    summary="",
    as_of=NOW,
    total=2,
    rows=ROWS,
)
HISTORY = [Answer(question="top 2 by memory", answer="", results=[TOP], answered_by="built-in")]


@pytest.mark.parametrize("history", [[], HISTORY])
@pytest.mark.parametrize(
    ("question", "calls"),
    [
        ("what happened here?", f"what_changed instances={WEB} {THEN}"),
        ("why is this high?", f"investigate instances={WEB} {THEN}"),
        ("what's this spike?", f"investigate instances={WEB} {THEN}"),
        ("これは何？", f"investigate instances={WEB} {THEN}"),
        ("この期間に何があった？", f"what_changed {THEN}"),
        ("alert me if this goes over 80%", f"draft_alarm gt 80 instances={WEB}"),
    ],
)
def test_this_is_what_was_picked_whatever_was_asked_before(fleet, history, question, calls):
    view = View(instance_id=WEB, window=DRAGGED, dragged=True)
    assert brief(interpret(question, fleet, view, history).calls) == calls


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "Asia/Kolkata", "Asia/Shanghai", "America/Sao_Paulo"])
@pytest.mark.parametrize("window", [DRAGGED, Window(NOW - 3 * DAY, NOW - DAY)])
def test_a_dragged_range_is_written_so_that_any_zone_reads_it_back(zone, window):
    words = dragged_period(View(ZoneInfo(zone), window=window, dragged=True))["window"]
    for reader in (UTC, ZoneInfo(zone)):
        assert resolve(words, None, None, now=NOW, zone=reader, default=DAY) == window


@pytest.mark.parametrize(
    ("question", "history", "calls"),
    [
        ("alert at 85%", [], "draft_alarm gt 85"),
        ("85%でアラート", [], "draft_alarm gt 85"),
        ("page me at 85% memory in prod", [], "draft_alarm memory gt 85 compartment=prod"),
        ("alert at 85%", HISTORY, "draft_alarm gt 85 within=previous"),
        ("is there an alarm at 85%?", [], ""),
    ],
)
def test_a_level_alone_drafts_an_alarm(fleet, question, history, calls):
    assert brief(interpret(question, fleet, View(), history).calls) == calls
