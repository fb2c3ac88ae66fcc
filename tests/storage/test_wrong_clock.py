"""A wrong clock loses nothing, and under a right one the retention still deletes."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ocimon.core.times import DAY, HOUR
from tests.storage.samples import ANA, answer, finding

YEAR = 366 * DAY


def write(store, clock, name):
    store.append(ANA, name, answer(name))
    store.share(ANA, answer(name))
    store.mute(ANA, [finding(id=name)], name, clock.now + DAY)
    store.spend(10)


def kept(store):
    conversations, links = ({e.title for e in listed(ANA)} for listed in (store.conversations, store.shares))
    assert conversations == links
    return conversations


def run(store, clock, steps, step=HOUR):
    for _ in range(steps):
        clock.now += step
        store.upkeep()


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize("error", [YEAR, -YEAR])
def test_a_clock_that_is_wrong_for_hours_loses_nothing(url, open_store, clock, error, restart):
    store, began = open_store(url, retention_days=30), clock.now
    write(store, clock, "before")
    for step, name in ((error, "meanwhile"), (-error, "after")):
        clock.now += step
        store = open_store(url, retention_days=30) if restart else store
        write(store, clock, name)
        run(store, clock, 5)
    assert [entry.id for entry in store.conversations(ANA)] == ["after", "meanwhile", "before"]
    assert {mute.reason: mute.until - began for mute in store.mutes()} == {
        "before": DAY,
        "meanwhile": DAY,
        "after": DAY + 5 * HOUR,
    }
    assert store.tokens_today() == 30
    run(store, clock, 1, 29 * DAY)
    assert (kept(store), store.mutes()) == ({"before", "meanwhile", "after"}, [])
    run(store, clock, 1, DAY)
    assert kept(store) == set()


@pytest.mark.parametrize("error", [YEAR, -YEAR, -50 * YEAR])
def test_a_database_begun_under_a_wrong_clock_keeps_things_for_the_retention(url, open_store, clock, error):
    clock.now += error
    write(open_store(url, retention_days=30), clock, "first")
    clock.now -= error
    store = open_store(url, retention_days=30)
    assert [mute.until for mute in store.mutes()] == [clock.now + DAY]
    run(store, clock, 1, 29 * DAY)
    assert kept(store) == {"first"}
    run(store, clock, 2, DAY)
    assert kept(store) == set()


def test_what_is_written_after_a_shorter_step_back_is_not_born_old(url, open_store, clock):
    store = open_store(url, retention_days=30)
    clock.now -= 60 * DAY
    write(store, clock, "meanwhile")
    run(store, clock, 1)
    assert (len(store.mutes()), open_store(url).tokens_today()) == (1, 10)
    run(store, clock, 1, 60 * DAY)
    assert kept(store) == {"meanwhile"}


def test_a_released_database_first_opened_a_year_ahead_loses_nothing(tmp_path, open_store, clock):
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    clock.now += YEAR
    store = open_store(f"sqlite:///{tmp_path}/db", retention_days=30)
    assert (len(store.conversations(ANA)), len(store.shares(ANA)), len(store.mutes())) == (1, 2, 1)
    run(store, clock, 1, 31 * DAY)
    assert kept(store) == set()


@pytest.mark.parametrize("starts", [[8 * DAY] * 4, [80 * DAY], [YEAR, 31 * DAY]])
def test_a_server_that_is_mostly_off_still_deletes(tmp_path, open_store, clock, starts):
    url = f"sqlite:///{tmp_path}/db"
    write(open_store(url, retention_days=30), clock, "regretted")
    for pause in starts:
        clock.now += pause
        open_store(url, retention_days=30)
    assert b"regretted" not in (tmp_path / "db").read_bytes()


def test_a_step_over_midnight_and_back_gives_no_tokens_back(url, open_store, clock):
    store = open_store(url)
    store.spend(700)
    run(store, clock, 1, DAY)
    assert store.tokens_today() == 0
    clock.now -= DAY
    assert store.tokens_today() == open_store(url).tokens_today() == 700
