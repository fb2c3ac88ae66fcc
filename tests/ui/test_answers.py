"""The chat, the terminal and a transcript show an answer's parts in one order, and as plain text."""

import re
from datetime import UTC

import pytest
from markdown_it import MarkdownIt
from streamlit.testing.v1 import AppTest

from ocimon.chat.answer import Answer
from ocimon.chat.outline import featured_charts
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.storage.markdown import transcript
from ocimon.terminal import show_answer
from ocimon.tools.registry import run
from ocimon.tools.view import View
from tests.storage.samples import analysis, answer
from tests.storage.test_damage_on_pages import draw

MODEL_TEXTS = [
    "a guess, not checked",
    "It may be a leak.",
    "next steps (not checked)",
    "Restart it.",
    "not about this fleet",
    "Leaks grow.",
]
FACTS = ["First fact.", "Second fact.", "1 finding is muted."]
QUERIES = ["the repeat", "the chart", "the table", "the aside", "The model chose these facts."]


@pytest.fixture
def chat(clock):
    """This returns the type and the text of each element that is drawn for an answer."""

    def drawn(turn):
        page = AppTest.from_function(draw, args=([turn], clock), default_timeout=60).run()
        assert not page.exception
        fields = ("body", "label", "code_text")
        return "\n".join(
            " ".join([node.type, *(getattr(node.proto, field, "") for field in fields)])
            for node in page.chat_message[1]
        )

    return drawn


def assert_in_order(text, parts):
    assert re.search(".*".join(map(re.escape, parts)), text, re.S), text


def test_the_chat_shows_what_is_featured_and_folds_the_queries(chat):
    shown = chat(analysis())
    assert_in_order(shown, [*FACTS, "vega_lite_chart", "<table", *MODEL_TEXTS, "button  Memory", *QUERIES])
    assert (shown.count("vega_lite_chart"), shown.count("<table"), "Summary of" in shown) == (1, 1, False)


def test_a_lookup_draws_every_table_but_no_chart_twice(chat):
    shown = chat(analysis().model_copy(update={"featured": None}))
    assert (shown.count("vega_lite_chart"), shown.count("<table")) == (2, 4)


def test_two_charts_are_featured_at_most_and_a_snippet_always(chat):
    results = [answer(name=name).results[0] for name in "abc"]
    assert chat(analysis().model_copy(update={"results": results, "featured": [0, 1, 2]})).count("vega") == 2
    assert "oci monitoring alarm list" in chat(answer().model_copy(update={"featured": [7]}))


def test_the_featured_chart_is_of_the_instance_that_the_facts_are_about(chat, clock):
    with MetricsLayer(DemoSource(clock), clock) as layer:
        triage = run("triage", {}, layer, View())
    charted = [chart.series[0].id for chart in triage.charts]

    def stating(fact):
        chosen = {"facts": [fact], "results": [triage], "featured": [0]}
        return analysis().model_copy(update=chosen)

    last = next(fact for fact in triage.facts if fact.id == charted[-1])
    assert featured_charts(stating(last)) == triage.charts[-1:] != triage.charts[:1]
    shown = chat(stating(next(fact for fact in triage.facts if fact.id and fact.id not in charted)))
    assert (shown.count("vega_lite_chart"), shown.count("<table")) == (0, 1)


def test_the_terminal_and_a_transcript_keep_that_order(capsys):
    show_answer(analysis(), UTC)
    printed, written = capsys.readouterr().out, transcript([analysis()], UTC)
    assert_in_order(printed, [*FACTS, "| web-01 |", "| db-01 |", *MODEL_TEXTS, "and memory?", *QUERIES])
    assert_in_order(written, [*FACTS, "| web-01 |", "| db-01 |", *MODEL_TEXTS, *QUERIES])
    assert ("| ci-01 |" in printed, "| ci-01 |" in written, written.count("| db-01 |")) == (False, True, 1)


def test_a_models_words_stay_text_in_a_transcript():
    page = MarkdownIt().render(transcript([analysis("![x](http://example.com/a)\n# <b>Yes")], UTC))
    assert not any(tag in page for tag in ("<img", "<a ", "<b>", "<h1>&lt;"))


@pytest.mark.parametrize(("results", "credited"), [(answer().results, True), ([], False)])
def test_without_a_method_the_reader_is_credited_only_for_results(chat, capsys, results, credited):
    old = Answer(question="CPU?", answer="Stopped.", results=results, answered_by="built-in")
    show_answer(old, UTC)
    for text in (chat(old), capsys.readouterr().out, transcript([old], UTC)):
        assert ("built-in reader" in text) == credited
