"""Every test that takes `url` runs on SQLite and on PostgreSQL."""

import os
import resource
import signal
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from markdown_it import MarkdownIt
from sqlalchemy import NullPool, create_engine, text

from ocimon.core.errors import InputError, OcimonError
from ocimon.core.times import DAY, HOUR
from ocimon.storage.database import DatabaseUnavailable
from ocimon.storage.records import SharedView
from ocimon.storage.store import new_id
from tests.storage.samples import ANA, BEN, answer, finding


def execute(url, statement):
    with create_engine(url, poolclass=NullPool).begin() as connection:
        result = connection.execute(text(statement))
        return result.scalar() if result.returns_rows else None


def questions(store, conversation="c", user=ANA):
    return [turn.question for turn in store.open(user, conversation)]


def test_conversations_survive_a_restart_whole_and_in_order(url, open_store, clock):
    store = open_store(url)
    store.append(ANA, "old", answer("first"))
    store.append(ANA, "other", answer("別の\0話\n'); DROP TABLE"))
    clock.now += HOUR
    store.append(ANA, "old", answer("second"))

    store = open_store(url)
    assert store.open(ANA, "old") == [answer("first"), answer("second")]
    assert [(entry.id, entry.title, entry.updated) for entry in store.conversations(ANA)] == [
        ("old", "first", clock.now),
        ("other", "別の 話 '); DROP TABLE", clock.now - HOUR),
    ]
    store.delete(ANA, "old")
    assert [entry.id for entry in store.conversations(ANA)] == ["other"]
    assert store.open(ANA, "\0") == []
    assert store.problem == ""


def test_knowing_a_conversations_id_gives_another_user_nothing(url, open_store):
    store = open_store(url)
    store.append(ANA, "c", answer("mine"))
    assert store.open(BEN, "c") == store.conversations(BEN) == []
    assert "mine" not in store.export(BEN, "c")
    store.revise(BEN, "c", answer("mine"), answer("changed"))
    store.append(BEN, "c", answer("theirs"))
    store.delete(BEN, "c")
    assert questions(store) == ["mine"]


def test_tenancies_in_one_database_share_nothing(url, open_store, clock):
    real = open_store(url)
    real.append(ANA, "c", answer())
    link = real.share(ANA, answer())
    real.mute(ANA, [finding()], "known", clock.now + DAY)
    demo = open_store(url, "demo")
    assert demo.conversations(ANA) == demo.shares(ANA) == demo.mutes() == []
    with pytest.raises(InputError):
        demo.open_share(link)


def test_commentary_replaces_the_answer_that_it_explains(url, open_store):
    store = open_store(url)
    for question in "abc":
        store.append(ANA, "c", answer(question))
    store.revise(ANA, "c", answer("b"), answer("b").model_copy(update={"commentary": "New."}))
    assert [turn.commentary for turn in store.open(ANA, "c")] == ["It is busy.", "New.", "It is busy."]


def test_a_shared_answer_keeps_its_figures_and_only_its_author_revokes_it(url, open_store, clock):
    link = open_store(url).share(ANA, answer())
    clock.now += 100 * DAY
    store = open_store(url)
    shared = store.open_share(f" {link.upper()}\n")
    assert (shared.author, shared.content.results) == (ANA, answer().results)
    assert "an earlier question" not in shared.content.model_dump_json()
    assert ([entry.id for entry in store.shares(ANA)], store.shares(BEN)) == ([link], [])
    with pytest.raises(InputError, match="Only its author"):
        store.revoke(BEN, link)
    store.revoke(ANA, link)
    with pytest.raises(InputError, match="revoked"):
        store.open_share(link)


def test_a_shared_view_comes_back_and_a_mangled_link_is_named(url, open_store):
    store, view = open_store(url), SharedView(title="Overview", page="", params={"region": "tokyo"})
    link = store.share(ANA, view)
    assert store.open_share(link).content == view
    for mangled in ("", link[:-1], f"{link}).", "\0", "%"):
        with pytest.raises(InputError, match="damaged or cut short"):
            store.open_share(mangled)


def mute_of(store, row):
    return next((m for m in store.mutes() if m.covers(row["id"], row["key"], row["severity"])), None)


def test_a_mute_holds_for_its_finding_until_it_expires_or_gets_worse(url, open_store, clock):
    open_store(url).mute(ANA, [finding(50)], " load\ntest ", clock.now + HOUR)
    store = open_store(url)
    assert (mute_of(store, finding(51)).author, mute_of(store, finding(20)).reason) == (ANA, "load test")
    for other in (finding(60), finding(key="saturated/memory"), finding(id="ocid1.instance.db")):
        assert mute_of(store, other) is None

    store.mute(BEN, [finding(60)], "still the load test", clock.now + HOUR)
    assert store.mutes() == [mute_of(store, finding(60))]
    store.unmute(finding()["id"], finding()["key"])
    assert store.mutes() == open_store(url).mutes() == []

    store.mute(ANA, [finding()], "again", clock.now + HOUR)
    clock.now += HOUR
    assert store.mutes() == []


def test_findings_are_muted_together_and_unmuted_alone(url, open_store, clock):
    store = open_store(url)
    rows = [
        finding(key="alarm/a"),
        finding(key="alarm/b"),
        finding(key="alarm/b", id=None),
        finding(key="step"),
    ]
    store.mute(ANA, rows, "known", clock.now + HOUR)
    store.unmute(rows[1]["id"], "alarm/b")
    store.unmute(rows[1]["id"], "step/memory")
    assert {(mute.instance_id, mute.key) for mute in store.mutes()} == {
        (rows[0]["id"], "alarm/a"),
        ("", "alarm/b"),
    }


@pytest.mark.parametrize(("reason", "length"), [(" ", HOUR), ("x" * 501, HOUR), ("known", timedelta(0))])
def test_a_mute_needs_a_reason_and_a_future(tmp_path, open_store, clock, reason, length):
    with pytest.raises(InputError):
        open_store(f"sqlite:///{tmp_path}/db").mute(ANA, [finding()], reason, clock.now + length)


def test_retention_drops_whole_conversations_by_their_last_question(url, open_store, clock):
    store = open_store(url, retention_days=0)
    store.append(ANA, "idle", answer())
    store.append(ANA, "c", answer("old"))
    store.share(ANA, answer())
    clock.now += 31 * DAY
    store.append(ANA, "c", answer("new"))
    store.upkeep()
    open_store(url, "another tenancy", retention_days=1)
    assert (len(store.conversations(ANA)), len(store.shares(ANA))) == (2, 1)

    store = open_store(url, retention_days=30)
    assert ([entry.id for entry in store.conversations(ANA)], store.shares(ANA)) == (["c"], [])
    assert questions(store) == ["old", "new"]


def test_tokens_are_counted_across_restarts_until_midnight(url, open_store, clock):
    open_store(url).spend(700)
    store = open_store(url)
    store.spend(50)
    store.upkeep()
    assert store.tokens_today() == 750
    clock.now += DAY
    assert store.tokens_today() == open_store(url).tokens_today() == 0


def test_many_users_save_at_once(url, open_store):
    store, conversations = open_store(url), [new_id() for _ in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda c: store.append(ANA, c, answer(c)), conversations))
    assert {entry.title for entry in store.conversations(ANA)} == set(conversations)


def test_a_newer_format_is_refused_and_left_alone(url, open_store, clock):
    open_store(url, retention_days=0).append(ANA, "c", answer())
    execute(url, "UPDATE ocimon_version SET format = 2")
    clock.now += 1000 * DAY
    store = open_store(url)
    store.append(ANA, "c", answer())
    assert "format 2, from a newer ocimon" in store.problem
    with pytest.raises(DatabaseUnavailable, match="Upgrade ocimon"):
        store.conversations(ANA)
    assert execute(url, "SELECT count(*) FROM ocimon_answers") == 1


def test_format_1_opens(tmp_path, open_store):
    """Never change this test or its file: users hold such databases. A new format adds its own."""
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    store = open_store(f"sqlite:///{tmp_path}/db")
    [entry] = store.conversations(ANA)
    [turn] = store.open(ANA, entry.id)
    assert (turn.question, turn.tokens) == ("CPUが80%を超えているのは？", 11)
    assert turn.results[0].rows[0]["value"] == turn.results[0].charts[0].series[0].values[1] == 93.4
    shared = {entry.title: store.open_share(entry.id).content for entry in store.shares(ANA)}
    assert shared[turn.question].results == turn.results
    assert shared["Overview"].params["from"] == "2026-06-17T04:32:00Z"
    assert (mute_of(store, finding()).reason, store.tokens_today()) == ("load test", 11)
    store.append(ANA, entry.id, answer("more"))
    assert questions(store, entry.id)[1] == "more"


def test_an_export_has_the_evidence_and_names_stay_text(tmp_path, open_store):
    store, name = open_store(f"sqlite:///{tmp_path}/db"), "![x](http://example.com/a) | <b>"
    store.append(ANA, "c", answer(f"Is {name} busy?\n# Yes", name))
    page = MarkdownIt().enable("table").render(store.export(ANA, "c", ZoneInfo("Asia/Tokyo")))
    for expected in (
        "<table>",
        "93.4",
        "2026-06-17 14:32 JST",
        "CpuUtilization[1m].mean()",
        "db-02: plugin off",
    ):
        assert expected in page
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "<h1>Yes"))


def test_the_default_file_is_its_owners_alone_and_forgets_what_is_deleted(open_store, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    store = open_store(None)
    store.append(ANA, "c", answer("a regretted question"))
    [file] = tmp_path.rglob("ocimon.db")
    assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parent.stat().st_mode)) == (0o600, 0o700)
    assert b"regretted" in file.read_bytes()
    store.delete(ANA, "c")
    assert b"regretted" not in file.read_bytes()


@pytest.mark.parametrize("bad", ["hunter2", "mysql://u:hunter2@h/d", "sqlite://", "postgresql://h:hunter2/d"])
def test_a_bad_url_is_named_but_not_quoted(open_store, bad):
    with pytest.raises(OcimonError, match="OCIMON_DATABASE_URL") as raised:
        open_store(bad)
    assert "hunter2" not in str(raised.value)


WRITER = """
import sys
from ocimon.storage.store import Store, StoreSettings
from tests.storage.samples import ANA, answer

with Store("tenancy", StoreSettings(database_url=sys.argv[1]), timeout=60) as store:
    for line in sys.stdin:
        store.upkeep()
        store.append(ANA, "c", answer(line.strip()))
        print(store.problem, flush=True)
"""


@pytest.fixture
def start_writer():
    """A process that saves each line it is told, and replies with the store's problem."""
    started = []

    def start(url):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        writer = subprocess.Popen(
            [sys.executable, "-c", WRITER, url], cwd=Path(__file__).parents[2], text=True, **pipes
        )
        started.append(writer)

        def tell(question):
            print(question, file=writer.stdin, flush=True)
            return writer.stdout.readline()

        return writer.pid, tell

    yield start
    for writer in started:
        writer.kill()
        writer.communicate()


def test_kill_9_loses_no_answer_that_was_handed_back(url, open_store, start_writer):
    pid, tell = start_writer(url)
    assert tell("one") == tell("two") == "\n"
    os.kill(pid, signal.SIGKILL)
    assert questions(open_store(url)) == ["one", "two"]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process's file size")
def test_a_full_disk_stops_saving_and_room_resumes_it(tmp_path, open_store, start_writer):
    url, long = f"sqlite:///{tmp_path}/db", "x" * 20_000
    pid, tell = start_writer(url)
    assert tell("before") == "\n"
    resource.prlimit(pid, resource.RLIMIT_FSIZE, ((tmp_path / "db").stat().st_size, resource.RLIM_INFINITY))
    assert "Saving has stopped" in tell(long)
    assert "Saving has stopped" in tell("short")
    assert questions(open_store(url)) == ["before"]
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    assert tell("after") == "\n"
    assert questions(open_store(url)) == ["before", long, "short", "after"]


def test_a_file_that_is_no_database_is_not_overwritten(tmp_path, open_store):
    (tmp_path / "db").write_text("somebody's notes" * 100)
    store = open_store(f"sqlite:///{tmp_path}/db")
    store.append(ANA, "c", answer("kept"))
    assert "not a database" in store.problem
    assert (tmp_path / "db").read_text() == "somebody's notes" * 100
    (tmp_path / "db").unlink()
    store.upkeep()
    assert (store.problem, questions(store)) == ("", ["kept"])


def test_without_its_server_the_store_says_so_keeps_counting_and_catches_up(postgres, open_store, clock):
    store = open_store(postgres.new_database())
    store.mute(ANA, [finding()], "known", clock.now + DAY)
    postgres.stop()
    try:
        store.append(ANA, "c", answer("meanwhile"))
        store.spend(5)
        assert "Saving has stopped" in store.problem
        assert "hunter2" not in store.problem
        assert (mute_of(store, finding()).reason, store.tokens_today()) == ("known", 5)
        with pytest.raises(DatabaseUnavailable):
            store.share(ANA, answer())
    finally:
        postgres.start()
    store.upkeep()
    assert (store.problem, questions(store), store.tokens_today()) == ("", ["meanwhile"], 5)


def test_a_server_that_never_answers_is_given_up_on_and_nothing_is_saved_twice(postgres, open_store):
    store = open_store(postgres.new_database(), timeout=2)
    store.upkeep()
    with postgres.frozen():
        store.append(ANA, "c", answer("meanwhile"))
        with pytest.raises(DatabaseUnavailable, match="does not answer"):
            store.conversations(ANA)
    for _ in range(10):
        store.upkeep()
    assert (store.problem, questions(store)) == ("", ["meanwhile"])
