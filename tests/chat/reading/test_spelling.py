"""A name that is typed with other separators is read as the fleet spells it."""

import pytest

from ocimon.chat.assistant import Assistant
from ocimon.chat.privacy.handles import Handles
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("checkout api 3 memory", "checkout-api-03 memory"),
        ("CPU of legacy_erp_01", "CPU of legacy-erp-01"),
        ("prod api のCPUは？", "prod/api のCPUは？"),
        ("CPU of web 3 days ago", "CPU in web 3 days ago"),
    ],
)
def test_it_gets_the_same_answer(clock, typed, clean):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        first, second = (Assistant(layer).ask(question) for question in (typed, clean))
    assert first.results and first.answer == second.answer


def test_a_word_that_only_says_what_a_name_is_gets_no_handle(clock):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        assert Handles(layer.snapshot().fleet, "決済チームの台数").question == "tag_1 (team)チームの台数"


def test_next_questions_keep_to_a_family_of_names(clock):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        answer = Assistant(layer).ask("CPU of checkout api")
    assert len(answer.choices) == 3 and all("checkout-api-" in choice.question for choice in answer.choices)
