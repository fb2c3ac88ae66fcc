"""A damaged row costs only itself, and a damaged file is named and left alone."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlalchemy import NullPool, create_engine, text

from ocimon.core.errors import OcimonError
from ocimon.core.times import DAY, HOUR
from ocimon.storage.database import DatabaseUnavailable
from ocimon.storage.store import Store
from tests.browser.driving import free_port
from tests.storage.samples import ANA, answer, finding

BODY = answer("b").model_dump_json()
NOT_UTF8 = f"CAST(x'{BODY.encode().replace(b'busy', bytes([255])).hex()}' AS TEXT)"
BAD_BODIES = {
    "cut short": f"'{BODY[:99]}'",
    "wrong shape": "'[1]'",
    "too deep": f"'{'[' * 5000}'",
    "not UTF-8": NOT_UTF8,
    "bytes": "x'ff00'",
    "no date": f"'{BODY.replace('2026-06-17', '2026-13-45')}'",
    "no zone": "'{}'".format(BODY.replace(':00Z"', ':00"')),
    "end of time": f"'{BODY.replace('2026-06-17T05', '9999-12-31T23')}'",
}


def execute(url, statement):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        result = connection.execute(text(statement.replace(":", r"\:")))
        return result.all() if result.returns_rows else None


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ocimon.db"


@pytest.fixture
def file_url(path):
    return f"sqlite:///{path}"


def converse(store):
    for question in "abc":
        store.append(ANA, "c", answer(question))
    return store


@pytest.mark.parametrize("damage", BAD_BODIES)
def test_a_damaged_answer_is_shown_in_its_place_and_left_alone(file_url, open_store, damage):
    store = converse(open_store(file_url))
    execute(file_url, f"UPDATE ocimon_answers SET body = {BAD_BODIES[damage]} WHERE title = 'b'")
    stored = execute(file_url, "SELECT hex(body) FROM ocimon_answers WHERE title = 'b'")
    explained = answer("a").model_copy(update={"commentary": "New."})
    store.revise(ANA, "c", answer("a"), explained)
    store.append(ANA, "c", answer("d"))

    first, damaged, *rest = store.open(ANA, "c")
    assert [first, *rest] == [explained, answer("c"), answer("d")]
    assert (damaged.question, damaged.results, "damaged" in damaged.notice) == ("b", [], True)
    exported = store.export(ANA, "c")
    assert (exported.count("damaged"), exported.count("As of")) == (1, 3)
    assert execute(file_url, "SELECT hex(body) FROM ocimon_answers WHERE title = 'b'") == stored
    assert store.problem == ""


def test_an_answer_that_cannot_be_exported_spoils_only_its_part(file_url, open_store):
    store, body = converse(open_store(file_url)), json.loads(BODY)
    body["results"][0]["rows"][0]["value"] = {"not": "a number"}
    execute(file_url, f"UPDATE ocimon_answers SET body = '{json.dumps(body)}' WHERE title = 'b'")
    exported = store.export(ANA, "c")
    assert all(f"## {question}" in exported for question in "abc")


@pytest.mark.parametrize("date", ["'yesterday'", "''", "7", "x'ff'", "'2026-13-45 00:00:00'"])
def test_a_damaged_date_or_title_spoils_no_list_and_expires_nothing_early(file_url, open_store, clock, date):
    store = converse(open_store(file_url, retention_days=30))
    link = store.share(ANA, answer())
    for table in ("answers", "shares"):
        execute(file_url, f"UPDATE ocimon_{table} SET created = {date}, title = CAST(x'61ff' AS TEXT)")
    clock.now += HOUR
    store.upkeep()
    for [entry] in (store.conversations(ANA), store.shares(ANA)):
        assert (entry.title, entry.updated) == ("a\ufffd", None)
    assert store.open(ANA, "c") == [answer(question) for question in "abc"]
    with pytest.raises(OcimonError, match="damaged"):
        store.open_share(link)
    clock.now += 31 * DAY
    store.upkeep()
    assert store.conversations(ANA) == store.shares(ANA) == []


def test_postgresql_rows_may_be_damaged_too(postgres, open_store, clock):
    url = postgres.new_database()
    store = converse(open_store(url))
    execute(url, "UPDATE ocimon_answers SET created = 'infinity', body = '{' WHERE title = 'c'")
    store = open_store(url)
    assert [entry.updated for entry in store.conversations(ANA)] == [clock.now]
    assert ["damaged" in turn.notice for turn in store.open(ANA, "c")] == [False, False, True]


@pytest.mark.parametrize("damage", ["wrong shape", "not UTF-8", "no zone"])
def test_a_damaged_link_says_so_and_can_be_revoked(file_url, open_store, damage):
    store = open_store(file_url)
    link = store.share(ANA, answer())
    execute(file_url, f"UPDATE ocimon_shares SET body = {BAD_BODIES[damage]}")
    with pytest.raises(OcimonError, match="damaged in the database"):
        store.open_share(link)
    store.revoke(ANA, link)
    assert (store.shares(ANA), store.problem) == ([], "")


@pytest.mark.parametrize("damage", ["until = 'soon'", "until = 7", "severity = 'high'"])
def test_a_damaged_mute_hides_nothing_and_spoils_no_other(file_url, open_store, clock, caplog, damage):
    store = open_store(file_url)
    for name in ("web", "db"):
        store.mute(ANA, [finding(id=name)], name, clock.now + DAY)
    store.spend(5)
    execute(file_url, f"UPDATE ocimon_mutes SET {damage} WHERE reason = 'web'")
    execute(file_url, "INSERT INTO ocimon_spending SELECT 'x', day, 'many' FROM ocimon_spending")
    store = open_store(file_url)
    store.upkeep()
    assert ([mute.reason for mute in store.mutes()], store.tokens_today(), store.problem) == (["db"], 5, "")
    assert "mute is damaged" in caplog.text
    assert len(execute(file_url, "SELECT reason FROM ocimon_mutes")) == 2


def spoil_a_page(data):
    """Only opening the conversation reads the page that holds the middle of its long answer."""
    page = data.index(b"y" * 4000) // 4096 * 4096 + 4096
    return data[:page] + b"\xff" * 4096 + data[page + 4096 :]


@pytest.mark.parametrize("damage", [lambda data: b"notes" * 99, lambda data: data[:9000], spoil_a_page])
def test_a_corrupt_file_is_named_and_left_alone_until_it_is_restored(path, file_url, open_store, damage):
    long = answer().model_copy(update={"commentary": "y" * 30_000})
    open_store(file_url).append(ANA, "c", long)
    backup = path.read_bytes()
    path.write_bytes(damage(backup))
    store = open_store(file_url)
    store.append(ANA, "c", answer("meanwhile"))
    store.upkeep()
    assert str(path) in store.problem and "backup" in store.problem and "by itself" not in store.problem
    assert path.read_bytes() == damage(backup)
    path.write_bytes(backup)
    store.upkeep()
    assert (store.problem, store.open(ANA, "c")) == ("", [long, answer("meanwhile")])


def test_damage_met_while_running_is_not_declared_over(path, file_url, open_store):
    store = open_store(file_url)
    store.append(ANA, "c", answer().model_copy(update={"commentary": "y" * 30_000}))
    path.write_bytes(spoil_a_page(path.read_bytes()))
    with pytest.raises(DatabaseUnavailable, match="backup"):
        store.open(ANA, "c")
    store.upkeep()
    assert "backup" in store.problem


def make_read_only(path):
    # SQLite only reads a file with a later write version. Unlike a mode, that holds for root too.
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE other (n)")
    data = path.read_bytes()
    path.write_bytes(data[:18] + b"\x03" + data[19:])


def make_foreign(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("CREATE TABLE ocimon_answers (n)")


@pytest.mark.parametrize(
    ("make", "remedy"),
    [(lambda path: path.mkdir(), "not a folder"), (make_read_only, "may write"), (make_foreign, "backup")],
)
def test_a_file_that_cannot_be_used_is_named_with_its_remedy(path, file_url, open_store, make, remedy):
    make(path)
    problem = open_store(file_url).problem
    assert str(path) in problem and remedy in problem and "by itself" not in problem


@pytest.mark.parametrize(
    "address", ["u:hunter2@{}/d", "u@{}/d?password=hunter2", "u:hunter2@{}/d?sslmode=hunter2"]
)
def test_postgresql_is_named_without_its_password(open_store, caplog, address):
    server = f"127.0.0.1:{free_port()}"
    problem = open_store(f"postgresql://{address.format(server)}").problem
    assert f"{server}/d" in problem
    assert "hunter2" not in problem + caplog.text


def test_a_password_with_an_at_sign_is_not_taken_for_the_host(open_store):
    with pytest.raises(OcimonError, match="%40") as raised:
        open_store("postgresql://u:my@127.0.0.1/x=hunter2@127.0.0.1/d")
    assert "hunter2" not in str(raised.value)


def test_a_read_only_postgresql_has_its_own_remedy(postgres, open_store):
    url = postgres.new_database()
    execute(url, f"ALTER DATABASE {url.rpartition('/')[2]} SET default_transaction_read_only = on")
    assert "may write" in open_store(url).problem


def test_a_damaged_format_number_stops_saving_but_not_the_start(file_url, open_store):
    execute(file_url, "CREATE TABLE ocimon_version AS SELECT 'one' AS format, NULL AS written")
    assert "ocimon.db" in open_store(file_url).problem


def test_no_fault_ends_the_upkeep(file_url, open_store, monkeypatch):
    monkeypatch.setattr("ocimon.storage.store._UPKEEP_SECONDS", 0.01, raising=False)
    store, rounds = open_store(file_url), threading.Semaphore(0)

    def fail(self):
        if self is store:
            rounds.release()
            raise RuntimeError("can't start new thread")

    monkeypatch.setattr(Store, "upkeep", fail)
    assert rounds.acquire(timeout=10) and rounds.acquire(timeout=5)
