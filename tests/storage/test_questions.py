"""A question is saved when it is asked, and is called lost only once its server has gone."""

import pytest

from ocimon.chat.answer import Answer
from ocimon.storage.heartbeat import MOST_MISSED_BEATS
from ocimon.storage.records import AwaitedAnswer, MissingAnswer
from ocimon.storage.store import Store, StoreSettings
from tests.storage.samples import ANA, BEN, answer
from tests.storage.test_damage import execute


@pytest.fixture
def server(url, clock):
    """Each call is a server that beats only when the test says so."""
    return lambda: Store("tenancy", StoreSettings(database_url=url), clock, timeout=60)


def kinds(store):
    return [type(turn) for turn in store.open(ANA, "c")]


def test_a_running_question_is_listed_and_its_answer_takes_its_place(url, server):
    store = server()
    first, second = store.expect(ANA, "c", "first"), store.expect(ANA, "c", "second")
    assert [entry.title for entry in server().conversations(ANA)] == ["first"]
    assert store.export(ANA, "c").count("still being answered") == 2
    store.append(ANA, "c", answer("second"), second)
    assert kinds(server()) == [AwaitedAnswer, Answer]
    store.append(ANA, "c", answer("first"), first)
    assert server().open(ANA, "c") == [answer("first"), answer("second")]
    assert execute(url, "SELECT * FROM ocimon_heartbeats") == []


def test_another_servers_question_is_lost_only_when_its_beats_stop(server):
    busy, other = server(), server()
    awaited = busy.expect(ANA, "c", "slow")
    for _ in range(3):
        for _ in range(MOST_MISSED_BEATS):
            other.upkeep()
        assert other.outcome(ANA, awaited) == awaited
        busy.upkeep()
    for _ in range(MOST_MISSED_BEATS + 1):
        other.upkeep()
    assert kinds(other) == kinds(server()) == [MissingAnswer]
    assert "The server stopped" in other.export(ANA, "c")

    busy.append(ANA, "c", answer("slow"), awaited)
    other.withdraw(ANA, awaited)
    assert other.open(ANA, "c") == [answer("slow")]


def test_a_server_that_shuts_down_gives_up_its_own_questions_at_once(url, server):
    server().expect(ANA, "c", "elsewhere")
    with server() as leaving:
        leaving.expect(ANA, "c", "here")
    assert kinds(server()) == [AwaitedAnswer, MissingAnswer]
    [(body,)] = execute(url, "SELECT body FROM ocimon_answers WHERE title = 'here'")
    assert "The server stopped" in Answer.model_validate_json(body).notice


def test_only_its_author_withdraws_a_question_whatever_it_holds(server):
    store = server()
    awaited = store.expect(ANA, "c", "\0\ud800" + "x" * 100_000)
    server().withdraw(BEN, awaited)
    assert len(store.conversations(ANA)) == 1
    assert store.outcome(BEN, awaited) is None
    store.withdraw(ANA, awaited)
    assert (store.conversations(ANA), store.problem) == ([], "")


def test_a_question_asked_without_the_database_is_saved_with_its_answer(tmp_path, open_store):
    (tmp_path / "db").write_text("no database" * 100)
    store = open_store(f"sqlite:///{tmp_path}/db")
    store.append(ANA, "c", answer("kept"), store.expect(ANA, "c", "kept"))
    (tmp_path / "db").unlink()
    store.upkeep()
    assert store.open(ANA, "c") == [answer("kept")]
