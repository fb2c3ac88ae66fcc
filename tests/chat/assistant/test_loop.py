import json
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import pytest

from ocimon.catalog.fleet import Gap
from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.chat.dialogue import MAX_STEPS
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.input_limits import MAX_QUESTION
from ocimon.core.times import HOUR, MINUTE, Window, floor
from ocimon.sources.protocol import SourceError
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View
from tests.stand_ins.model import Reply, calls, fails, says
from tests.stand_ins.source import fleet_of, instance

QUESTION = "Which instances are over 80% CPU?"
LATENCY = "the latency of an instance or an application"


def metrics(metric="cpu", **arguments):
    return calls("get_metrics", metric_type=metric, **arguments)


def over(threshold, metric="cpu", **arguments):
    return metrics(metric, filter="gt", threshold=threshold, **arguments)


def names(answer):
    return [row["label"] for row in answer.results[-1].rows]


@pytest.mark.parametrize("streamed", [True, False])
def test_a_lookup_is_one_request_with_no_fleet_data(assistant, model, streamed):
    model.will(over(80).but(streamed=streamed, text="web-02 is at 99%."))
    answer = assistant.ask(QUESTION)
    [request], [exchange] = model.requests, answer.exchanges
    assert names(answer) == ["web-01", "web-02"]
    assert answer.answer == answer.results[0].summary
    assert (answer.answered_by, answer.commentary, answer.notice) == ("model", "", "")
    assert not any(secret in request.text for secret in ("web-01", "93.4", "staging", "ocid1.instance"))
    assert json.loads(exchange.sent) == request.body
    assert (exchange.input_tokens, exchange.output_tokens) == (100, 20)
    assert Answer.model_validate_json(answer.model_dump_json()) == answer


def test_the_functions_are_small_and_each_has_one_optional_boolean(assistant, model):
    model.will(over(80))
    assistant.ask(QUESTION)
    tools = model.requests[0].body["tools"]
    assert len(json.dumps(tools, separators=(",", ":"))) < 11_000
    for tool in tools[:-1]:
        schema = tool.get("function", tool)["parameters"]
        assert [k for k, v in schema["properties"].items() if v["type"] == "boolean"] == ["read_result"]
        assert "read_result" not in schema.get("required", ())


@pytest.mark.parametrize(
    ("question", "reply", "expected"),
    [
        ("CPU利用率が80%を超えているリソースはどれ？", over(80), 2),
        ("CPUの使用率を markdown の表形式で表示して", metrics(), 7),
        ("メモリー使用率が30%を超えるリソースは？", over(30, "memory"), 2),
        ("メモリーが30%を超えるリソースは？", over(30, "memory"), 2),
    ],
)
def test_japanese_questions_get_japanese_answers(connect, model, question, reply, expected):
    model.will(reply)
    answer = connect().ask(question)
    assert model.requests[0].question.rstrip("?") == question.rstrip("？")
    assert (len(names(answer)), answer.language, answer.answered_by) == (expected, "ja", "model")
    assert "使用率" in answer.answer


def test_two_conditions_read_as_one_answer(assistant, model, source):
    source.add(instance("quiet-01"))
    model.will(over(80) + over(60, "memory", within="previous"))
    answer = assistant.ask("Over 80% CPU and over 60% memory?")
    assert names(answer) == ["web-02"]
    assert answer.answer == (
        "2 of 7 instances (29%) are over 80% CPU. Of those: 1 of 2 instances (50%) is over 60% memory. "
        "Highest: web-02 71.5%. 1 more has no data."
    )


def test_follow_ups_reach_the_last_result_without_sending_it(assistant, model):
    model.will(over(80), over(60, "memory", within="previous"))
    model.will(metrics("memory", instances=["row_2"]), metrics(instances=["row_3"]))
    history = [assistant.ask(QUESTION)]
    assert names(assistant.ask("Of those, which are over 60% memory?", history)) == ["web-02"]
    assert names(assistant.ask("Memory of the second one?", history)) == ["web-02"]
    assert assistant.ask("And the third one?", history).answer == "The last result has no such row."
    assert QUESTION in model.requests[1].text
    assert not any("web-0" in request.text or "93.4" in request.text for request in model.requests)


@pytest.mark.parametrize("has_model", [True, False])
def test_those_are_the_rows_of_both_lists(layer, connect, model, has_model):
    model.will(over(90) + over(60, "memory"), metrics("memory", within="previous", compartment="prod"))
    assistant = connect() if has_model else Assistant(layer)
    first = assistant.ask("over 90% CPU or over 60% memory")
    answer = assistant.ask("of those, which are in prod?", [first])
    assert set(names(answer)) == {"web-01", "web-02", "db-01 (prod/data)"}


def test_the_model_knows_the_page(assistant, model, source):
    opened = next(i for i in source.listed.values() if i.name == "db-01" and i.compartment == "staging")
    view = View(ZoneInfo("Asia/Tokyo"), filters=Scope(compartment="prod/shop"), instance_id=opened.id)
    model.will(metrics(instances=["instance_1"]), metrics())
    assert names(assistant.ask("CPU of this instance", view=view)) == ["db-01 (staging)"]
    assert names(assistant.ask("CPU of all instances", view=view)) == ["web-01", "web-02"]
    page = model.requests[0].messages[0]["content"]
    assert all(part in page for part in ("Asia/Tokyo", "is instance_1", "compartment=compartment_1"))


@pytest.mark.parametrize("question", ["what happened here?", "ここで何があった？"])
@pytest.mark.parametrize("forgets", [False, True])
def test_the_model_is_told_the_clicked_line_and_the_dragged_range(
    assistant, model, source, clock, question, forgets
):
    def as_told(request):
        page = request.messages[0]["content"]
        handle = re.search(r'"This instance" is (instance_\d+)\.', page)[1]
        window = re.search(r'For "this" or "here", pass .*?(\d{4}-.*JST)', page)[1]
        return calls("what_changed", instances=[handle], window=window)

    clicked = next(i for i in source.listed.values() if i.name == "db-01" and i.compartment == "staging")
    dragged = Window.ending(floor(clock(), MINUTE) - HOUR, 20 * MINUTE)
    view = View(ZoneInfo("Asia/Tokyo"), instance_id=clicked.id, window=dragged, dragged=True)
    model.will(*([calls("what_changed")] if forgets else []), as_told)
    answer = assistant.ask(question, view=view)
    [result] = answer.results
    assert ({row["id"] for row in result.rows}, result.until) == ({clicked.id}, dragged.end)
    assert (answer.answered_by, len(model.requests)) == ("model", 1 + forgets)
    assert not any(name in sent.text for sent in model.requests for name in ("db-01", "staging", clicked.id))


def test_an_investigation_opens_with_the_chosen_facts(assistant, model):
    model.will(
        metrics(limit=1, read_result=True) + metrics("memory", limit=1),
        calls("get_history", scope=["instances=instance_1"]),
        calls(
            "answer",
            facts=["f2", "f5"],
            guess="This looks like a runaway process on instance_1.",
            next_steps="Check again in 10 minutes.",
            unseen=["latency", "logs of the outage", "any trouble"],
            next_questions=["Why did instance_1 crash?"],
        ),
    )
    steps = []
    answer = assistant.ask("Why does the site crawl?", progress=steps.append)
    now, _, history = answer.results
    assert answer.answer.splitlines() == [
        f"web-01: {now.facts[1].text}",
        f"web-01: {history.facts[0].text}",
        f"ocimon cannot see {LATENCY} or some of what this question needs.",
    ]
    assert (answer.featured, answer.topic) == ([0, 2], now)
    assert answer.commentary == "This looks like a runaway process on web-01."
    assert (answer.next_steps, answer.notice) == ("Check again in 10 minutes.", "")
    assert len(answer.choices) == 3 and not any("crash" in choice.label for choice in answer.choices)
    model.will(metrics())
    assistant.ask("And its siblings?", [answer])
    assert "The answer was about instance_1 (web)." in model.requests[-1].text
    assert "93.4" not in model.requests[-1].text
    assert steps[-2:] == ["Running get_history", "Asking the model"]


def test_every_caveat_follows_the_chosen_facts(assistant, model, source):
    source.inventory = lambda: fleet_of(list(source.listed.values()), gaps=(Gap("ap-osaka-1", "", "Down."),))
    model.will(metrics(read_result=True), calls("answer", facts=["f2"]))
    fact, caveat = assistant.ask("Whence the crawl?").answer.splitlines()
    assert fact.startswith("web-01: ") and "ap-osaka-1 could not be read" in caveat


def test_explain_adds_commentary_to_a_lookup(assistant, model):
    guess = calls("answer", facts=["f1", "f2", "f2 - f3"], guess="instance_1 may be overloaded.")
    model.will(over(80), guess, over(80), guess)
    plain = assistant.ask(QUESTION)
    explained = assistant.explain(plain, [])
    assert (explained.results, explained.commentary) == (plain.results, "web-01 may be overloaded.")
    first, added = explained.answer.splitlines()
    assert first == plain.answer and "= 8.2 points." in added
    assert (len(explained.exchanges), explained.featured) == (2, None)
    assert assistant.ask(QUESTION, explain=True).commentary == "web-01 may be overloaded."


def test_a_failed_explanation_keeps_the_answer(assistant, model):
    model.will(over(80), fails(401))
    answer = assistant.ask(QUESTION, explain=True)
    assert (names(answer), answer.answered_by) == (["web-01", "web-02"], "model")
    assert "refused" in answer.notice


@pytest.mark.parametrize(
    ("topic", "words"), [("databases", "cannot see any managed database"), ("acting", "only reads")]
)
def test_the_model_can_say_what_is_not_covered(connect, model, topic, words):
    model.will(calls("answer", unseen=[topic]))
    answer = connect().ask("How is the flux capacitor?")
    assert (answer.results, answer.answered_by) == ([], "model")
    assert words in answer.answer and len(answer.choices) == 3


def test_no_word_keeps_a_question_from_the_model(connect, model):
    model.will(
        calls("what_changed", scope=["compartment=compartment_1"]) + calls("answer", unseen=["latency"])
    )
    answer = connect().ask("Latency is up in prod, what changed?")
    assert answer.answer == f"ocimon cannot see {LATENCY}.\n{answer.results[0].summary}"
    assert (answer.answered_by, len(model.requests)) == ("model", 1)


@pytest.mark.parametrize("reply", [says, lambda text: calls("answer", background=text)])
def test_a_general_question_gets_words(assistant, model, reply):
    words = "Steal is time that the hypervisor gave to others. Over 10% is worth a look."
    model.default = reply(f"{words} Your servers are all fine. web-01 is idle.")
    answer = assistant.ask("Whence cometh steal?")
    assert (answer.background, answer.answer, answer.results) == (words, "", [])
    assert (answer.answered_by, len(model.requests)) == ("model", 2)


def test_what_the_model_chose_for_vague_words_is_said(connect, model):
    model.will(over(85, scope=["instances=*web*"]), over(85, "memory", scope=["instances=*web*"]))
    assistant = connect()
    answer = assistant.ask("Which frontends are frazzled?")
    assert names(answer) == ["web-01", "web-02"]
    assert answer.answer.endswith(
        "Assumed by the model: a level of 85% for CPU, names like *web* (web-01, web-02)."
    )
    assert "level" not in assistant.ask("and memory?", [answer]).answer


def test_an_amount_that_was_asked_for_is_no_assumption(connect, model):
    model.will(over(40, "memory", amount="free"))
    answer = connect().ask("Which have more than 40 GB of memory free?")
    assert (answer.answered_by, answer.answer) == ("model", answer.results[0].summary)


def test_a_role_s_glob_takes_whole_words_and_idle_guesses_are_dropped(connect, model, source):
    source.add(instance("sandbox-01"), cpu=1)
    source.add(instance("shop_db"), cpu=2)
    model.will(metrics(scope=["instances=*db*", "instances=*sql*", "compartment=prod"]))
    answer = connect().ask("How hard are the databases toiling, cpu wise?")
    assert names(answer) == ["db-01 (prod/data)", "shop_db"]
    assert answer.answer.endswith("names like *_db or db-* (db-01 (prod/data), shop_db).")
    assert "cannot see" not in answer.answer


def test_several_views_of_one_list_each_see_all_of_it(connect, model):
    those = {"scope": ["within=previous"]}
    model.will(over(80), calls("list_alarms", state="all", **those) + calls("list_instances", **those))
    assistant = connect()
    answer = assistant.ask("Ponder them", [assistant.ask(QUESTION)])
    assert (names(answer), answer.answered_by) == (["web-01", "web-02"], "model")
    assert "Of those" not in answer.answer


def test_like_facts_share_a_line(connect, model):
    model.will(
        calls("list_alarms", state="uncovered", read_result=True), calls("answer", facts=["f1, f2, f3"])
    )
    answer = connect().ask("Where are we flying blind?")
    first, second = (row["label"] for row in answer.results[0].rows[:2])
    assert answer.answer.splitlines()[1:] == [f"{first}, {second}: No alarm coverage."]


def test_words_without_a_query_are_never_shown(assistant, model):
    model.default = says("web-02 is at 99% and all is well.")
    answer = assistant.ask(QUESTION)
    assert (names(answer), answer.answered_by) == (["web-01", "web-02"], "built-in")
    assert "called no function" in answer.notice
    assert "99%" not in answer.answer + answer.commentary + answer.notice


@pytest.mark.parametrize(
    "mistake",
    [
        over(80, scope=["prod"]),
        over(80, scope=["region=tokyo", "region=osaka"]),
        over(80, instances=["instance_9"]),
        over(80, colour="red"),
        over(80, "disk_space"),
        over(80) + over(80, "memory", window="whenever it was"),
        Reply(calls=(("get_metrics", '{"metric_type": "cpu", "thr'),)),
        Reply(calls=(("get_metrics", "[1]"),)),
        calls("multi_tool_use.parallel", tool_uses=[]),
    ],
)
def test_an_invalid_call_gets_one_repair(assistant, model, mistake):
    """The server refuses broken JSON and dotted names in a history, so none can have been replayed."""
    model.will(mistake, over(80), mistake, mistake, over(80))
    repaired, left = assistant.ask(QUESTION), assistant.ask(QUESTION)
    assert (len(repaired.results), names(repaired)) == (1, ["web-01", "web-02"])
    assert model.requests[1].outputs[0].startswith("Error")
    assert (names(left), left.answered_by, len(model.requests)) == (["web-01", "web-02"], "built-in", 4)


@pytest.mark.parametrize("nothing", ["", "null", " {} "])
def test_no_arguments_are_an_empty_object(assistant, model, nothing):
    model.will(Reply(calls=(("list_instances", nothing),)))
    assert assistant.ask("What is there?").results[0].total == 7


def test_an_unknown_name_gets_buttons(connect, model):
    model.default = metrics(instances=["instance_1"])
    answer = connect().ask("CPU of wbe-01?")
    assert (answer.results, len(model.requests)) == ([], 2)
    assert "Did you mean instance_2" in model.requests[1].outputs[0]
    assert "Did you mean web-01" in answer.answer
    assert names(connect().ask(answer.choices[0].question, [answer])) == ["web-01"]


def test_a_name_that_the_model_mends_is_said_to_be_its_choice(connect, model):
    model.will(metrics(instances=["instance_1"]), metrics(instances=["instance_2"]))
    assert connect().ask("CPU of wbe-01?").answer.splitlines() == [
        'No instance matches "wbe-01". The model chose what it may mean.',
        "CPU of web-01 is 93.4%.",
    ]


@pytest.mark.parametrize("question", ["CPU of DB-01?", "db-01のCPUは？"])
def test_a_shared_name_gets_a_question_back(layer, question):
    assistant = Assistant(layer)
    answer = assistant.ask(question)
    twins = ["db-01 (prod/data)", "db-01 (staging)"]
    assert answer.results == []
    assert [names(assistant.ask(c.question, [answer])) for c in answer.choices] == [
        twins[:1],
        twins[1:],
        twins,
    ]
    assert names(assistant.ask("CPU of db-01 in staging")) == twins[1:]


def test_repeated_calls_are_noticed(assistant, model):
    model.default = over(80, read_result=True) + over(80.0, read_result=True)
    answer = assistant.ask(QUESTION)
    assert (len(answer.results), len(model.requests)) == (1, 3)
    assert [tool.get("function", tool)["name"] for tool in model.requests[-1].body["tools"]] == ["answer"]


def test_the_step_limit_holds(assistant, model):
    model.default = lambda _: metrics(limit=len(model.requests), read_result=True)
    answer = assistant.ask("Why does it crawl?")
    assert (len(model.requests), len(answer.results)) == (MAX_STEPS, MAX_STEPS - 1)
    assert "limit of steps" in answer.notice


def test_history_is_bounded_and_never_parts_a_call_from_its_result(assistant, model):
    model.default = over(80) + over(80, "memory")
    long = assistant.ask(QUESTION + " please" * 250)
    assistant.ask(QUESTION, [long] * 100)
    first, last = model.requests
    assert len(last.outputs) in (2, 4)
    assert len(last.content) < len(first.content) + 6000


def test_stop_hangs_up_on_a_silent_model(assistant, model):
    stop = threading.Event()
    model.will(lambda _: (stop.set(), over(80).but(delay=600))[1])
    answer = assistant.ask(QUESTION, stop=stop)
    assert (answer.answer, answer.results, len(answer.exchanges), answer.method) == ("Stopped.", [], 1, "")
    assert model.hung_up.wait(30)


def test_after_a_stop_inside_a_batch_the_next_turn_is_valid(assistant, model, source, layer):
    stop, released = threading.Event(), threading.Event()
    layer.snapshot()
    source.before_read = lambda request: request.metric.key == "load" and (stop.set(), released.wait(60))
    model.will(over(80) + metrics("load") + metrics("memory"), over(80))
    stopped = assistant.ask(QUESTION, stop=stop)
    released.set()
    assert (stopped.answer, stopped.results) == ("Stopped.", [])
    assert names(assistant.ask(QUESTION, [stopped])) == ["web-01", "web-02"]


def test_askers_at_once_keep_their_own_handles(assistant, model):
    model.default = metrics(instances=["instance_1"]).but(delay=0.05)
    wanted = ["web-01", "web-02", "batch-01"] * 3
    with ThreadPoolExecutor(9) as pool:
        assert [names(a)[0] for a in pool.map(assistant.ask, [f"CPU of {n}" for n in wanted])] == wanted


def test_only_a_long_question_or_no_metrics_is_an_error(connect, model, source):
    with pytest.raises(InputError, match="limit is 2,000"):
        connect().ask("a" * (MAX_QUESTION + 1))

    def down():
        raise SourceError("OCI is down.")

    source.inventory = down
    with pytest.raises(OcimonError, match="OCI is down"):
        connect().ask(QUESTION)
    assert model.requests == []


@pytest.mark.parametrize("question", ["", " \n", "{0} %s \x01", "CPU over the last 900 days"])
def test_odd_questions_are_declined(layer, question):
    answer = Assistant(layer).ask(question, explain=True)
    assert answer.results == []
    assert Answer.model_validate_json(answer.model_dump_json()).answer


def test_without_a_model_no_sdk_is_imported():
    script = (
        "import sys; from ocimon.chat.assistant import Assistant; assert not Assistant(None).has_model;"
        "assert not {'openai', 'azure', 'oci'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
