"""A decision on advice is shared, lasts until it is undone, and is never half saved."""

import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ocimon.catalog.decision import Decision
from ocimon.core.errors import InputError
from ocimon.core.times import DAY, HOUR
from ocimon.storage.database import DatabaseUnavailable
from ocimon.storage.team import with_mutes
from ocimon.tools.view import View
from tests.storage.samples import ANA, BEN
from tests.storage.test_damage import execute

WEB, DB = {"web/E4/4/32/shrink": "web-01"}, {"db/E4/8/64/idle": "経理サーバー"}


def labels(store):
    return [decision.label for decision in store.decisions.all()]


def test_a_decision_is_shared_replaced_kept_and_undone(url, open_store, clock):
    one, other = open_store(url), open_store(url)
    one.decisions.decide(ANA, WEB | DB, "accepted")
    clock.now += HOUR
    # This server has not yet heard of the first decision.
    other.decisions.decide(BEN, DB, "rejected", " 月末に\0使う\n=1+1 ")
    seen = one.decisions.revision
    one.upkeep()
    expected = (
        Decision(*DB, "経理サーバー", "rejected", "月末に 使う =1+1", BEN, clock.now),
        Decision(*WEB, "web-01", "accepted", "", ANA, clock.now - HOUR),
    )
    assert one.decisions.all() == expected
    for _day in range(3):
        clock.now += 30 * DAY
        one.upkeep()
        assert open_store(url, retention_days=1).decisions.all() == expected
    assert one.decisions.revision == seen + 1
    elsewhere = open_store(url, tenancy="another")
    elsewhere.decisions.undo(WEB)
    other.decisions.undo([*DB, "never decided"])
    one.upkeep()
    assert (labels(one), labels(other), labels(elsewhere)) == (["web-01"], ["web-01"], [])


@pytest.mark.parametrize(
    ("advice", "choice", "reason", "error"),
    [
        (WEB, "rejected", " \u3000", "needs a reason"),
        (WEB, "accepted", "x" * 501, "at most 500"),
        ({}, "accepted", "", "Choose the advice"),
    ],
)
def test_a_bad_decision_is_refused(tmp_path, open_store, advice, choice, reason, error):
    store = open_store(f"sqlite:///{tmp_path}/db")
    with pytest.raises(InputError, match=error):
        store.decisions.decide(ANA, advice, choice, reason)
    assert labels(store) == []


@pytest.mark.parametrize("damage", ["choice = 'maybe'", "made = 'infinity'"])
def test_a_damaged_decision_costs_only_itself(url, open_store, damage):
    store = open_store(url)
    store.decisions.decide(ANA, WEB | DB, "accepted")
    execute(url, f"UPDATE ocimon_decisions SET {damage} WHERE label = 'web-01'")
    store.upkeep()
    assert (labels(store), store.problem) == (["経理サーバー"], "")
    store.decisions.decide(ANA, WEB, "accepted")
    assert labels(store) == ["web-01", "経理サーバー"]


def test_without_the_database_old_decisions_hold_and_unread_ones_are_not_none(tmp_path, open_store):
    path = tmp_path / "db"
    store = open_store(f"sqlite:///{path}")
    store.decisions.decide(ANA, WEB, "accepted")
    saved = path.read_bytes()
    path.write_text("not a database" * 100)
    late = open_store(f"sqlite:///{path}")
    for attempt in (
        lambda: store.decisions.decide(ANA, DB, "rejected", "Needed"),
        lambda: store.decisions.undo(WEB),
        late.decisions.all,
    ):
        with pytest.raises(DatabaseUnavailable, match="Saving has stopped"):
            attempt()
    assert labels(store) == ["web-01"]
    path.write_bytes(saved)
    late.upkeep()
    assert labels(late) == ["web-01"]


def test_format_1_gains_the_table_and_a_script_reads_it(tmp_path, open_store, clock, monkeypatch):
    url = f"sqlite:///{tmp_path}/db"
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    store = open_store(url)
    store.decisions.decide(ANA, WEB, "accepted")
    assert (len(store.conversations(ANA)), len(store.mutes())) == (1, 1)
    assert execute(url, "SELECT format FROM ocimon_version") == [(1,)]
    monkeypatch.setenv("OCIMON_DATABASE_URL", url)
    view = with_mutes(View(), SimpleNamespace(source=SimpleNamespace(tenancy_id="tenancy"), clock=clock))
    assert [decision.label for decision in view.decisions()] == ["web-01"]
