"""The chat draws a conversation around its damaged answers."""

import json

from streamlit.testing.v1 import AppTest

from tests.storage.samples import ANA, answer
from tests.storage.test_damage import BODY, converse, execute


def draw(answers, clock):
    from datetime import UTC
    from types import SimpleNamespace

    from ocimon.ui.state.url import UrlState
    from ocimon.ui.state.visit import Visit
    from ocimon.ui.widgets.chat import draw_turn

    services = SimpleNamespace(layer=SimpleNamespace(clock=clock), assistant=SimpleNamespace(has_model=False))
    visit = Visit("oncall", services, None, UrlState({}), UTC, "overview", "Overview")
    for number, turn in enumerate(answers):
        draw_turn(visit, turn, str(number))


def test_each_damaged_answer_is_marked_and_the_rest_is_drawn(tmp_path, open_store, clock):
    url, body = f"sqlite:///{tmp_path}/db", json.loads(BODY)
    store = converse(open_store(url))
    body["results"][0]["charts"][0]["series"][0]["values"] = [1, 2, 3]
    body["results"][0]["rows"][0]["value"] = {"not": "a number"}
    execute(url, "UPDATE ocimon_answers SET body = '{' WHERE title = 'a'")
    execute(url, f"UPDATE ocimon_answers SET body = '{json.dumps(body)}' WHERE title = 'b'")

    page = AppTest.from_function(draw, args=(store.open(ANA, "c"), clock), default_timeout=60).run()

    assert not page.exception
    first, second, third = page.chat_message[1::2]
    assert "damaged" in first.warning[0].value and not first.caption
    assert "damaged" in second.warning[-1].value
    assert third.text[0].value == answer().answer
    assert not any("damaged" in warning.value for warning in third.warning)
