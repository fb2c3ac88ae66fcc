"""What the grammar cannot read in full gets the closest reading, choices or an honest "cannot see"."""

import pytest

from benchmarks.evaluation.questions import SETS, load
from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Call
from ocimon.chat.reader.intents import INTENTS
from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.phrasing import Subject, templates, worded
from ocimon.chat.reader.reading import interpret
from ocimon.chat.reader.words import MEANINGS
from ocimon.chat.suggestions import next_questions
from ocimon.chat.unseen import ACTING, OTHER, TOPICS
from ocimon.core.i18n import LANGUAGES, using_language
from ocimon.core.text import fold
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief

STATE = "triage instances=web-01; cpu instances=web-01; memory instances=web-01"
WHY = "investigate instances=web-01"


@pytest.fixture
def ask(fleet):
    def reading(question, fleet=fleet):
        with using_language(language_of(question, fleet) or "en"):
            return interpret(question, fleet, View())

    return reading


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("why on earth is web-01 maxed out", WHY),
        ("web-01 いつから張り付いたまま？", WHY),
        ("web-01 frobnitz", STATE),
        ("why no data for web-01", STATE),
        ("why is data not showing on web-01", STATE),
        ("no hosts in prod reporting?", "triage compartment=prod"),
        ("is 64% mem normal for web-01", STATE),
        ("problems? skip dev, don't care", "triage exclude=dev"),
        ("Sorry if it is a silly one, can dev downsize?", "rightsize verdict=shrink compartment=dev"),
        ("shift is ending, write up what happened since 7am", "handover window=since 7am"),
        ("web-01 メモリ95%いくの何時ごろ", "forecast_memory 95 instances=web-01"),
        ("anything melting in prod except web-01?", "triage exclude=web-01 compartment=prod"),
        ("did something break in prod overnight", "handover compartment=prod window=overnight"),
        ("is it only web-01 or the whole of prod", WHY),
        (
            "compare prod cpu to the same time last week",
            "what_changed cpu against=last_week compartment=prod",
        ),
        ("14時のリリース前後でprodのCPU比べて", "investigate cpu compartment=prod start=14時"),
        ("web-01 メモリリークしてない？", "forecast_memory instances=web-01"),
        ("使ってないマシンどれ？", "rightsize verdict=idle"),
        ("web-01のIPとシェイプ", "list_instances instances=web-01"),
        ("How much memory does web-01 have?", "list_instances instances=web-01"),
        ("メモリ高いやつ上から3台", "memory desc 3"),
        ("kindly dig up boxes over 70% memory in dev", "memory gt 70 compartment=dev"),
        (
            "how many times did web-01 top over 75% cpu today",
            "time_above 75 cpu instances=web-01 window=today",
        ),
        ("what should we shut down", "rightsize verdict=idle"),
        ("アラーム仕込み忘れてるサーバ", "list_alarms state=uncovered"),
        ("アラート出てる？", "list_alarms"),
        ("85%を10分超えたら通知して", "draft_alarm cpu gt 85 minutes=10"),
        ("Sorry to bother you. CPU over 80% in prod?", "cpu gt 80 compartment=prod"),
        ("how many GB are free in prod", "memory amount=free compartment=prod"),
        ("busiest hour of the day for web", "get_history cpu profile=hour instances=web-*"),
        ("are cpu and load related on web-01", "get_history cpu correlate_with=load instances=web-01"),
    ],
)
def test_the_closest_reading_keeps_the_scope_and_the_time_and_says_that_it_is_one(ask, question, expected):
    reading = ask(question)
    assert (brief(reading.calls), reading.exact, reading.unseen) == (expected, False, [])
    assert reading.text


@pytest.mark.parametrize(
    ("question", "offered"),
    [
        ("servers shy of 12% CPU in prod", "cpu lt 12 compartment=prod"),
        ("let me know when web-01 passes 90% memory", "draft_alarm memory gt 90 instances=web-01"),
        ("Which are over 80%?", "memory gt 80"),
        ("Which Windows machines are over 50% CPU?", "cpu gt 50"),
        ("先月の部門別CPU平均", "cpu group_by=tag group_tag=team mean window=先月"),
        ("which hosts in prod are not leaking memory", "forecast_memory compartment=prod"),
        ("median CPU in dev", "triage compartment=dev"),
    ],
)
def test_nothing_runs_if_a_figure_a_negation_or_a_qualifier_would_be_lost(ask, question, offered):
    reading = ask(question)
    assert not reading.calls and not reading.exact
    assert offered in [brief(ask(choice.question).calls) for choice in reading.choices]


@pytest.mark.parametrize(
    ("question", "unseen", "expected", "exact"),
    [
        ("Which pods are over 80% CPU?", ["kubernetes"], "", True),
        ("which disks are nearly full", ["disk_space"], "", True),
        ("Autonomous DatabaseのCPUは？", ["databases"], "", True),
        ("How much disk space is left on web-01?", ["disk_space"], "", False),
        ("Which Kubernetes nodes are busy?", ["kubernetes"], "", False),
        ("Latency is up in prod, what changed?", ["latency"], "what_changed compartment=prod", False),
        ("5xx on the prod lb", ["errors", "load_balancers"], "triage compartment=prod", False),
        ("Is web-01 slow because of its containers?", ["kubernetes"], WHY, False),
        ("did web-01 restart?", ["restarts"], "timeline instances=web-01", False),
        ("CPU and latency of web-01", ["latency"], "cpu instances=web-01", False),
        ("which things depend on web-01?", ["dependencies"], "", False),
        ("web-01のアラートの通知先ってどこ", ["notifications"], "", False),
        ("restart web-01", [ACTING], "", False),
        ("kill both web boxes, nobody uses them", [ACTING], "", False),
        ("web-01止めたの誰？", [], "timeline instances=web-01 only=changes", False),
        ("which version is on web-01?", ["versions"], "", False),
        ("disk read on web-01", [], "disk_read instances=web-01", True),
    ],
)
def test_what_ocimon_cannot_see_is_named_and_never_replaced(ask, question, unseen, expected, exact):
    reading = ask(question)
    assert (reading.unseen, brief(reading.calls), reading.exact) == (unseen, expected, exact)


def test_a_slip_in_a_term_of_two_words_is_mended_unless_it_is_a_name(ask, with_instances_named):
    assert brief(ask("count per fault domian").calls) == "list_instances group_by=fault_domain"
    assert "instances=averge" in brief(ask("load averge", with_instances_named("averge")).calls)


def test_a_polite_clause_keeps_its_time(ask):
    assert "3週間" in brief(ask("web-01の時間帯別のCPU負荷傾向を、過去3週間分でお願いいたします。").calls)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("we shipped at 13:30, what moved since", "investigate start=13:30"),
        ("13時にリリースした、それ以降の変化は？", "what_changed window=13時以降"),
    ],
)
def test_a_later_since_starts_the_window_at_the_time_that_was_named(ask, question, expected):
    assert brief(ask(question).calls) == expected


def test_talk_keeps_its_figure(ask):
    assert all(call.arguments.get("limit") == 3 for call in ask("who uses the most cpu, just gimme 3").calls)


def test_two_names_for_one_thing_are_not_each_left_out(ask):
    assert not ask("idle instances, excluding the staging web servers").calls


def test_no_piece_of_a_japanese_word_is_quoted(ask):
    reading = ask("CPUが50%をうろうろしがちなサーバー")
    assert not reading.calls and "ろ" not in reading.text


def test_a_name_of_the_fleet_is_not_taken_for_a_topic(ask, with_instances_named):
    reading = ask("is billing ok?", with_instances_named("billing"))
    assert (brief(reading.calls), reading.unseen) == ("triage instances=billing", [])


@pytest.mark.parametrize("question", ["is the db ok", "データベースは大丈夫？"])
def test_a_role_covers_every_name_that_has_it_and_is_not_exact(ask, with_instances_named, question):
    reading = ask(question, with_instances_named("db-01", "shop-db-01"))
    assert brief(reading.calls) == "triage instances=db-*+*-db-*"
    assert (reading.exact, reading.unseen) == (False, [])


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("What does load average mean?", "needs a language model"),
        ("what is load average", "needs a language model"),
        ("ロードアベレージって何？", "言語モデルが必要"),
        ("フォルトドメインって何でしたっけ", "言語モデルが必要"),
        ("What can you do?", "what needs attention"),
        ("使い方を教えて", "質問してください"),
        ("mute web-01 for 2h", "Triage page"),
    ],
)
def test_a_question_that_needs_no_query_gets_words_and_choices(ask, question, said):
    reading = ask(question)
    assert said in reading.text and reading.choices
    assert not (reading.calls or reading.unseen or (reading.exact and "model" in said))


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_plain_wording_is_read_exactly_by_its_own_tool_with_its_scope(fleet, language):
    scope = {"instances": ["web-01", "web-02"]}
    subject = Subject([scope], metrics=["memory"], level="over 80%")
    with using_language(language):
        for name, intent in INTENTS.items():
            assert not intent.plainly or intent.plainly.keys() == LANGUAGES.keys(), name
            wordings = [worded(template, intent, subject, fleet) for template in templates(intent)]
            for place, question in enumerate(filter(None, wordings)):
                reading = interpret(question, fleet, View())
                assert reading.exact and reading.calls[0].arguments["instances"] == scope["instances"], (
                    question
                )
                assert place or name.startswith(reading.calls[0].tool), question


def test_no_example_is_a_question_of_the_evaluation():
    asked = {fold(question.ask).rstrip("?") for name in SETS for question in load(name)}
    examples = {fold(question).rstrip("?") for intent in INTENTS.values() for question in intent.questions}
    assert not asked & examples


def test_the_examples_are_declared_soundly():
    topics = {meaning.removeprefix("perhaps ") for kind, meaning in MEANINGS.values() if kind == "elsewhere"}
    assert topics | {intent.unseen for intent in INTENTS.values()} == {*TOPICS, ACTING, ""} - {OTHER}
    for tool in TOOLS.values():
        assert [tool.validate(arguments) for arguments in tool.examples.values()], tool.name
        assert {name for names in tool.asked.next.values() for name in names} <= INTENTS.keys()


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("given", [{}, {"compartment": "prod/data", "window": "6h", "exclude": ["web-02"]}])
def test_any_result_has_next_questions_that_are_read_exactly(fleet, result_of, language, given):
    for tool in [*TOOLS, "overview"]:
        call = Call(tool, given)
        with using_language(language):
            choices = next_questions([result_of(call)], fleet)
        assert 2 <= len(choices) <= 3
        for choice in choices:
            reading = interpret(choice.question, fleet, View())
            assert reading.exact and reading.calls not in ([], [call]), choice.question
            assert language_of(choice.question, fleet) == language
    assert len(next_questions([], Fleet({}, {}, ()))) == 3


def test_next_questions_name_the_leader_and_keep_the_scope_and_the_time(fleet, result_of):
    call = Call("get_metrics", {"metric_type": "memory", "compartment": "prod", "window": "6h"})
    assert [choice.question for choice in next_questions([result_of(call)], fleet)] == [
        "Chart the memory on web-01 in the last 6 hours",
        "Investigate memory on web-01",
        "How did memory change in prod in the last 6 hours?",
    ]
