"""One store serves viewers of every language."""

import re

import pytest

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import using_language
from ocimon.core.times import DAY
from tests.storage.samples import ANA, answer, finding
from tests.storage.test_damage import execute


def test_a_problem_is_worded_for_each_viewer_and_logged_once(tmp_path, open_store, caplog):
    url = f"sqlite:///{tmp_path}/db"
    open_store(url)
    execute(url, "UPDATE ocimon_version SET format = 2")
    with using_language("ja"):
        store = open_store(url)
        store.upkeep()
        with pytest.raises(OcimonError) as raised:
            store.conversations(ANA)
        for text in (store.problem, str(raised.value)):
            words = re.findall(r"[A-Za-z_]+", text.replace(f"{tmp_path}/db", ""))
            assert set(words) == {"ocimon", "OCIMON_DATABASE_URL"}
    with using_language("en"):
        store.upkeep()
        assert store.problem == str(raised.value)
    assert store.problem.isascii()
    assert caplog.messages.count(store.problem) == len(caplog.messages) == 1


def test_an_export_is_in_the_viewers_language_and_answers_stay_as_stored(tmp_path, open_store):
    url = f"sqlite:///{tmp_path}/db"
    store = open_store(url)
    for question in "ab":
        store.append(ANA, "c", answer(question))
    execute(url, "UPDATE ocimon_answers SET body = '{' WHERE title = 'b'")
    with using_language("ja"):
        exported = store.export(ANA, "c")
    for text in (
        "# ocimon の会話",
        "1 of 2 instances",
        "クエリ:",
        "> **モデルの解説（推測・未検証）**\n>\n> It is busy",
        "破損している",
    ):
        assert text in exported


def test_what_is_stored_is_the_same_in_every_language(tmp_path, open_store, clock):
    stored = []
    for language in ("en", "ja"):
        url = f"sqlite:///{tmp_path}/{language}"
        with using_language(language):
            store = open_store(url)
            store.append(ANA, "c", answer())
            store.mute(ANA, [finding()], "known", clock.now + DAY)
        stored.append((open_store(url).open(ANA, "c"), open_store(url).mutes()))
    assert stored[0] == stored[1] and all(stored[0])
