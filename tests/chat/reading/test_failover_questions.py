"""Questions about surviving a failure, and those that only sound like them."""

import pytest

from ocimon.chat.reader.reading import interpret
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("can the front pool survive losing a node?", "failover pool=front"),
        ("Ｎ＋１？", "failover"),
        ("what if we lose a fault domain?", "failover"),
        ("Does each pool survive losing one member or one fault domain at last month's peak?", "failover"),
        ("can prod in Tokyo survive losing a host?", "failover compartment=prod region=ap-tokyo-1"),
        ("what if web-01 goes down?", "failover instances=web-01"),
        ("1台落ちても大丈夫？", "failover"),
        ("prodはFD障害に耐えられる？", "failover compartment=prod"),
        ("web-01が落ちたらどうなる？", "failover instances=web-01"),
    ],
)
def test_the_question_is_read(fleet, question, expected):
    assert brief(interpret(question, fleet, View()).calls) == expected


@pytest.mark.parametrize(
    ("question", "topic"),
    [
        ("can we survive losing Tokyo?", "what_if"),
        ("what if AD-1 goes down", "what_if"),
        ("東京リージョンが落ちても大丈夫？", "what_if"),
        ("can prod survive losing two nodes?", "what_if"),
        ("can prod survive double traffic?", "what_if"),
        ("failover web-01", "acting"),
    ],
)
def test_a_wider_failure_or_an_order_is_declined(fleet, question, topic):
    reading = interpret(question, fleet, View())
    assert (list(reading.calls), reading.unseen) == ([], [topic])


@pytest.mark.parametrize(
    "question", ["any host failures?", "which node died", "1台落ちてる？", "3台落ちても大丈夫？"]
)
def test_what_has_failed_is_another_question(fleet, question):
    assert "failover" not in brief(interpret(question, fleet, View()).calls)
