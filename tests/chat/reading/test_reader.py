import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ocimon.catalog.fleet import Fleet
from ocimon.chat.examples import examples
from ocimon.chat.reader.reading import interpret
from ocimon.chat.reader.words import LISTED
from ocimon.tools.view import View
from tests.chat.reading.conftest import brief

WEB_01, WEB_02 = "ocid1.instance.oc1..1", "ocid1.instance.oc1..2"


READINGS = {
    "cpu gt 80": [
        "CPU利用率が80%を超えているリソースはどれ？",
        "ＣＰＵが８０％超のもの",
        "CPUが8割を超えているサーバー",
        "Which instances are over 80% CPU?",
        "  CPU>80\r\n",
        "which instnaces are abvoe eighty percent cpu",
    ],
    "cpu": ["CPUの使用率を markdown の表形式で表示して", "show me CPU data"],
    "memory gt 30": ["メモリー使用率が30%を超えるリソースは？", "メモリーが30%を超えるリソースは？"],
    "memory gt 90": ["Which have less than 10% memory free?"],
    "list_instances sort=largest": ["biggest box", "一番大きいサーバーはどれ"],
    "memory instances=web-01": ["INC-4821: memory of web-01"],
    "list_instances sort=smallest": ["Which is the smallest instance?"],
    "list_instances sort=newest": ["newest instances"],
    "list_instances sort=newest 5": ["the 5 newest instances", "newest 5", "新しい順に5台"],
    "list_instances sort=largest 3": ["3 largest instances", "top three biggest servers"],
    "memory amount=free lt 4": ["hosts with under 4 GB free", "メモリの空きが4GB未満"],
    "memory gt 50": ["hosts using more than half of their RAM"],
    "cpu ge 80": ["CPUが80%以上", "CPU at least 80%", "80% CPU or more", "CPU not below 80%"],
    "cpu lt 80": ["CPUが80%未満", "CPU under 80", "CPUが80%以上ではないインスタンス"],
    "cpu le 80": ["CPUが80%以下", "Which don't have CPU over 80%?", "CPUが80%を超えていないサーバー"],
    "cpu between 20 40": ["CPU between 20 and 40%", "cpu 20-40%", "CPUが20%以上40%以下"],
    "network_in gt 10000000": ["network in over 10 MB/s", "inbound traffic above 80 Mbps"],
    "network_out between 1000000 5000000": ["network out 1 to 5 MB/s"],
    "cpu desc 1": [
        "What's the busiest instance?",
        "Of all hosts, which uses the most CPU?",
        "CPUが一番高いのは？",
    ],
    "cpu desc": ["Which are the busiest servers?", "CPUが高い順"],
    "memory asc 3": ["bottom three by memory", "top 3 lowest memory", "メモリーが低い順に3台"],
    "memory desc 5 compartment=prod": ["top5 mem in production", "本番環境のメモリー使用率トップ５"],
    "cpu gt 10 exclude=prod": [
        "non-prod hosts over 10% CPU",
        "CPU over 10%, not in prod",
        "prod以外でCPUが10%超",
    ],
    "cpu exclude=web-01+web-02": ["CPU except web-01 and web-02", "web-01とweb-02を除いたCPU"],
    "cpu exclude=web-01 compartment=prod": ["CPU without web-01, only prod"],
    "cpu region=ap-tokyo-1 tag=team=payments": ["CPU of the payments team in Tokyo"],
    "cpu instances=10.0.0.5": ["CPU of 10.0.0.5"],
    "cpu instances=web-01; memory instances=web-01": ["CPU and memory of web-01"],
    "triage instances=web-01; cpu instances=web-01; memory instances=web-01": [
        "How is web-01?",
        "web-01",
        "web-01どうなってる",
    ],
    "triage compartment=prod": ["How is prod?", "本番の状況は？"],
    "cpu instances=web-01; cpu compartment=staging": ["CPU of web-01 and staging"],
    "cpu compartment=prod; cpu compartment=dev": ["CPU in prod and dev"],
    "cpu gt 80; memory lt 50 within=previous": ["over 80% CPU but under 50% memory"],
    "cpu gt 50; cpu lt 80 within=previous": ["CPU over 50 and under 80", "CPU above 50% and less than 80%"],
    "cpu gt 80; memory gt 90": ["CPU over 80 or memory over 90"],
    "cpu gt 90 max window=yesterday": ["Which were over 90% CPU yesterday?"],
    "cpu gt 90 min window=the last hour": [
        "over 90% CPU for the last hour",
        "stayed over 90% CPU in the last hour",
    ],
    "cpu le 20 max window=this week": ["Which never went above 20% CPU this week?"],
    "cpu lt 5 min window=today": ["Which dropped below 5% CPU today?"],
    "cpu ge 40 mean window=過去24時間": ["過去24時間のCPU平均が40%以上"],
    "cpu mean desc 5 window=yesterday": ["CPU top 5 yesterday"],
    "cpu max desc 1 window=today": ["Which instance had the max CPU today?"],
    "cpu instances=web-01 end=at 3pm yesterday": ["What was the CPU of web-01 at 3pm yesterday?"],
    "memory group_by=tag group_tag=team mean": ["average memory by team"],
    "get_history cpu instances=web-01 window=the last 24 hours": ["CPU of web-01 over the last 24 hours"],
    "list_instances": ["How many instances do we have?", "インスタンスは何台ありますか"],
    "list_instances group_by=region": ["how many hosts per region", "リージョン別の台数"],
    "list_instances state=stopped": ["Which are not running?", "停止中のインスタンスは？"],
    "triage": ["What needs attention?", "is everything ok?", "何か異常はある？"],
    "what_changed window=between 2 and 3 last night": ["What changed between 2 and 3 last night?"],
    "what_changed window=around 3am": ["What happened at 3am?"],
    "what_changed against=yesterday instances=web-01": ["Compare web-01 with yesterday"],
    "what_changed memory 1": ["Whose memory changed the most?"],
    "cpu desc 3; what_changed cpu against=yesterday within=previous": [
        "compare the three busiest with yesterday",
        "compare the top 3 by CPU with yesterday",
    ],
    "cpu desc 1; get_history cpu within=previous": ["history of the busiest"],
    "memory desc 2; triage within=previous": ["Is anything wrong with the top 2 by memory?"],
    "forecast_memory": ["What will run out of memory?", "メモリーが枯渇しそうなインスタンスは？"],
    "rightsize verdict=shrink": ["What can shrink?", "縮小できるインスタンスは？"],
    "rightsize verdict=idle": ["Which instances can be stopped?", "停止できるインスタンスは？"],
    "rightsize verdict=shrink standbys=include": ["What can shrink including standbys?"],
    "rightsize group_by=region": ["What is the estimated spend by region?", "リージョン別の概算費用は？"],
    "rightsize verdict=idle compartment=dev": ["idle instances in dev"],
    "list_alarms": ["Which alarms are firing?", "発報中のアラームは？"],
    "list_alarms state=uncovered": ["Which instances have no alarm?"],
    "time_above 90 cpu instances=web-01": ["How long was web-01 above 90% CPU?"],
    "draft_alarm cpu gt 90 minutes=10 instances=web-01": [
        "Alert me if CPU on web-01 is over 90% for 10 minutes"
    ],
    "handover": ["Write the hand-over note", "引き継ぎメモを作って"],
    # An unknown name goes to the tool, which says what may have been meant.
    "cpu instances=web-99": ["CPU of web-99"],
    "cpu instances=host-a": ["CPU of host-a"],
    "cpu gt 80 instances=frodo": ["Is frodo over 80% CPU?", "frodoのCPUは80%を超えてる？"],
    "cpu compartment=finance": ["CPU in finance", "CPU of the finance compartment"],
}


@pytest.mark.parametrize(("question", "expected"), [(q, e) for e, asked in READINGS.items() for q in asked])
def test_a_question_is_read(fleet, question, expected):
    reading = interpret(question, fleet, View())
    assert brief(reading.calls) == expected
    assert reading.exact != any(guess in expected for guess in ("host-a", "frodo", "finance"))


@pytest.mark.parametrize(
    "question",
    [
        "",
        "Which use more than 8 GB of memory?",
        "メモリーを8GB以上使っているインスタンス",
        "network in over 80%",
        "Which are over 80%?",
        "CPU over 80% for more than 10 minutes",
        "CPU of everything except those over 80%",
        "Isn't web-01 over 80% CPU?",
        "What is the second busiest?",
        "the memory of the busiest instance",
        "memory of instances over 80% CPU",
        "at least 3 instances by CPU",
        "median CPU",
        "compare the busy hosts with yesterday",
        "CPU != 80",
        "CPU 10-20% and 40-50%",
        "CPU today and yesterday",
        "top 3 by CPU in prod and dev",
        "CPU of stopped instances",
        "Restart web-01",
        "this instance",
    ],
)
def test_a_word_that_cannot_be_accounted_for_runs_nothing_and_offers_choices(fleet, question):
    reading = interpret(question, fleet, View())
    assert not reading.calls and not reading.exact
    assert len(reading.choices) >= 2


@pytest.mark.parametrize(
    "question", ["CPU of this instance", "このインスタンスのCPUは？", "What is its CPU?"]
)
def test_this_instance_is_the_open_one(fleet, question):
    assert brief(interpret(question, fleet, View(instance_id=WEB_01)).calls) == f"cpu instances={WEB_01}"


@pytest.mark.parametrize("language", ["en", "ja"])
def test_every_example_can_be_answered_without_a_model(fleet, language):
    for one in (fleet, Fleet({}, {}, ())):
        assert all(interpret(example, one, View()).exact for example in examples(one, language))


WORDS = st.sampled_from(
    [*LISTED, "80", "5%", "8 GB", "web-01", "prod", "team", "yesterday", "3pm", "xyzzy", "'"]
)
COMMON = st.sampled_from(["cpu", "memory", "over", "80%", "top", "3", "in", "prod", "and", "not", "between"])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(WORDS | COMMON | st.text(max_size=3), max_size=7).map(" ".join))
def test_any_text_is_read_or_gets_choices_that_are(fleet, after, question):
    for history in ([], after("top 3 over 80% CPU in prod yesterday")):
        reading = interpret(question, fleet, View(), history)
        assert reading.calls or (reading.choices and (reading.text or reading.unseen))
        for choice in reading.choices:
            chosen = interpret(choice.question, fleet, View(), history)
            assert chosen.exact and chosen.calls, choice.question
