"""The chat answers in the question's language, whatever the page's is."""

import re
from threading import Event

import pytest

from ocimon.catalog.fleet import Gap
from ocimon.chat.assistant import Assistant
from ocimon.core.i18n import _, current_language, translate, using_language
from ocimon.tools.view import View
from tests.stand_ins.model import calls, fails, raw, says
from tests.stand_ins.source import fleet_of

JAPANESE = re.compile("[ぁ-ヺ一-鿿]")
ENGLISH = re.compile(r"[A-Za-z]{2,} [a-z]{2,}")


def is_japanese(text):
    return bool(JAPANESE.search(text)) and not ENGLISH.search(text)


@pytest.mark.parametrize(
    "question",
    ["おすすめの映画を教えて", "ポッドのCPUは？", "db-01 のCPUは？", "web-99 のCPUは？", "11月31日のCPU"],
)
def test_a_japanese_question_on_an_english_page_is_declined_in_japanese(layer, question):
    with using_language("en"):
        answer = Assistant(layer).ask(question)
        assert current_language() == "en"
        assert is_japanese(translate(answer.answer)) and not answer.results


def test_an_english_question_on_a_japanese_page_is_answered_in_english(layer):
    with using_language("ja"):
        answer = Assistant(layer).ask("Which are over 80% CPU?", view=View(language="ja"), explain=True)
        assert not JAPANESE.search(translate(answer.answer) + translate(answer.notice))


@pytest.mark.parametrize("name", ["web-01", "経理サーバー"])
@pytest.mark.parametrize(
    ("before", "page", "expected"),
    [(None, "en", "en"), (None, "ja", "ja"), ("CPUの上位3台", "en", "ja"), ("top 3 by CPU", "ja", "en")],
)
def test_a_name_alone_follows_the_conversation_and_then_the_page(layer, name, before, page, expected):
    assistant, view = Assistant(layer), View(language=page)
    history = [assistant.ask(before, view=view)] if before else []
    answer = assistant.ask(name, history, view)
    assert (answer.language, is_japanese(answer.answer)) == (expected, expected == "ja")


def test_the_button_for_all_twins_asks_a_question_that_can_be_read(layer):
    assistant = Assistant(layer)
    everyone = assistant.ask("db-01 のCPUは？").choices[-1]
    assert (everyone.label, len(assistant.ask(everyone.question).results[0].rows)) == ("2台すべて", 2)


def test_two_conditions_read_as_one_answer(layer):
    answer = Assistant(layer).ask("CPUが80%以上かつメモリーが50%以上のインスタンス").answer
    assert "そのうち、" in answer and "直前の結果" not in answer


def test_a_stopped_question_says_so_in_its_language(layer):
    stop = Event()
    stop.set()
    assert Assistant(layer).ask("CPUの上位3台", stop=stop).answer == "停止しました。"


@pytest.mark.parametrize("reply", [raw("<html>", "text/html"), fails(401), fails(404, "x"), says("Sure!")])
def test_a_model_s_failure_is_in_the_question_s_language(connect, model, reply):
    model.default = reply
    assert is_japanese(connect().ask("CPUの上位3台").notice)


def test_a_check_is_worded_for_whoever_reads_it(connect, model):
    model.default = raw("<html>", "text/html")
    check = connect().check()
    with using_language("ja"):
        assert all(is_japanese(translate(text)) for text in (check.name, check.detail, check.remedy))


def test_an_error_goes_back_to_the_model_masked_and_in_english(connect, model):
    model.will(calls("get_metrics", metric_type="cpu", window="instance_1"))
    model.will(calls("get_metrics", metric_type="cpu"))
    connect().ask("経理サーバーのCPUは？")
    [error] = model.requests[1].outputs
    assert "could not be read" in error and "instance_1" in error and "経理" not in error


def test_the_translated_cause_of_a_gap_stays_on_the_server(source, connect, model):
    gap = Gap("ap-osaka-1", "", _("Entra ID gave no token: {reason}", reason="zqj"))
    source.inventory = lambda: fleet_of(list(source.listed.values()), gaps=(gap,))
    model.will(calls("get_metrics", metric_type="cpu"), says("高負荷のようです。"))
    answer = connect().ask("すべてのインスタンスのCPUは？", explain=True)
    assert "取得できませんでした: zqj" in answer.answer
    assert len(model.requests) == 2 and "zqj" not in model.requests[1].text
