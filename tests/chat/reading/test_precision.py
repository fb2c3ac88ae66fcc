"""Talk around a question stays out of its query, and a doubtful reading is offered rather than run."""

from dataclasses import replace

import pytest

from ocimon.chat.answer import Call
from ocimon.chat.reader.reading import interpret
from ocimon.chat.suggestions import next_questions
from ocimon.core.i18n import using_language
from ocimon.core.times import DAY, Window
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief
from tests.conftest import FakeClock

PAST = View(window=Window.ending(FakeClock()() - DAY, DAY))


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("prod cpu over 70, skip web-01, it's always busy", "cpu gt 70 exclude=web-01 compartment=prod"),
        ("朝会用に引き継ぎメモ作って", "handover"),
        ("最大手の顧客から苦情、web-01のCPU見せて", "cpu instances=web-01"),
        ("things self-cleared, is anything broken?", "triage"),
        ("paymentsチームのサーバー一覧", "list_instances tag=team=payments"),
        ("which region is web-02 in", "list_instances instances=web-02"),
        ("how low did web-01 memory go yesterday", "memory min asc instances=web-01 window=yesterday"),
        ("can you check on staging", "triage compartment=staging"),
        ("check the servers in staging", "list_instances compartment=staging"),
        ("web-01のCPUいくつ？", "cpu instances=web-01"),
        ("止まってるインスタンスないか確認して", "list_instances state=stopped"),
        ("I haven't had a chance to eat, is anything on fire?", "triage"),
        ("who's got the worst jitter", ""),
        ("QD多いやつ", ""),
        ("draw the frobnitz of web-01", ""),
        ("tokyo vs ashburn cpu", "cpu group_by=region"),
        ("which hosts are shut down", "list_instances state=stopped"),
        ("CPUガラガラな順に3台", ""),
        ("is auth-gw melting down?", ""),
        ("cpu of web-01, the peak season starts soon", ""),
        ("is our reserved capacity expiring soon", ""),
    ],
)
def test_only_what_was_asked_is_run(fleet, question, expected):
    assert brief(interpret(question, fleet, View()).calls) == expected


@pytest.mark.parametrize(
    ("question", "view", "expected"),
    [
        ("CPU in prod right now", PAST, "cpu latest compartment=prod end=now"),
        ("今なんかやばいのある？", PAST, "triage end=now"),
        ("which alarms are firing now", PAST, "list_alarms"),
        ("CPU in prod", PAST, "cpu compartment=prod"),
        ("CPU in prod right now", replace(PAST, about_now=True), "cpu latest compartment=prod"),
        ("CPU in prod right now", View(), "cpu latest compartment=prod"),
    ],
)
def test_now_is_passed_on_only_beside_a_page_in_the_past(fleet, question, view, expected):
    assert brief(interpret(question, fleet, view).calls) == expected


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("under 4 GB free memory", "and load?", {"metric_type": "load"}),
        ("under 4 GB free memory", "and CPU?", {"metric_type": "cpu", "amount": "free"}),
        ("memory over 80%", "and free?", {"metric_type": "memory", "amount": "free"}),
        ("free memory", "and over 80%?", {"metric_type": "memory", "filter": "gt", "threshold": 80}),
    ],
)
def test_a_follow_up_keeps_no_amount_or_level_of_another_unit(fleet, after, first, second, expected):
    assert interpret(second, fleet, View(), after(first)).calls == [Call("get_metrics", expected)]


@pytest.mark.parametrize(
    ("question", "kept"),
    [("servers shy of 12% CPU in prod", {"threshold": 12}), ("wtf is an OCPU", None), ("CPU in Q3", None)],
)
def test_a_plausible_choice_loses_no_figure_and_is_no_starter(fleet, question, kept):
    reading = interpret(question, fleet, View())
    assert reading.choices and bool(reading.plausible) == bool(kept)
    assert all(kept.items() <= call.arguments.items() for one in reading.plausible for call in one.calls)


@pytest.mark.parametrize(
    ("tool", "given", "unwanted"),
    [
        ("get_history", {"window": "7d", "profile": "hour"}, ("7d", "引き継ぎ")),
        ("list_instances", {"instances": ["web-01"]}, ("トップ", "縮小できる")),
        ("list_alarms", {"instances": ["web-01"]}, ("web-01のアラーム未設定",)),
        ("triage", {"instances": ["*web*", "*app*"]}, ("*",)),
        ("triage", {"pool": "front", "region": "ap-tokyo-1"}, ("frontのap-tokyo-1",)),
    ],
)
def test_next_questions_make_sense(fleet, result_of, tool, given, unwanted):
    with using_language("ja"):
        questions = [choice.question for choice in next_questions([result_of(Call(tool, given))], fleet)]
    assert len(questions) > 1
    assert not [question for question in questions for words in unwanted if words in question]


@pytest.mark.parametrize(
    ("question", "argument", "value"),
    [
        ("list all alarms", "state", "all"),
        ("アラームを全部見せて", "state", "all"),
        ("[FIRING:1] resourceDisplayName=web-01", "instances", ["web-01"]),
        ("searchチームのCPU", "tag", "team=search"),
        ("LA高いやつ教えて", "metric_type", "load"),
        ("teamタグがsearchのマシン一覧", "tag", "team=search"),
    ],
)
def test_what_is_pasted_or_clipped_keeps_its_meaning(fleet, question, argument, value):
    [call] = interpret(question, fleet, View()).calls
    assert (call.arguments[argument], call.arguments.get("group_by")) == (value, None)


def test_mins_are_minutes_and_no_minimum(fleet):
    [call] = interpret("how many mins was web-01 over 95% cpu yesterday", fleet, View()).calls
    assert call.tool == "time_above"


@pytest.mark.parametrize("remark", ["Leave web-01 out of it, that one is for DR.", "Please keep web-01 out."])
def test_a_name_that_is_left_out_never_becomes_the_scope(fleet, remark):
    [call] = interpret(f"What can shrink? {remark}", fleet, View()).calls
    assert (call.arguments["exclude"], call.arguments.get("instances")) == (["web-01"], None)
