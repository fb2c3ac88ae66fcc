import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import pytest

from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.chat.dialogue import MAX_STEPS
from ocimon.core.errors import InputError, OcimonError
from ocimon.core.input_limits import MAX_QUESTION
from ocimon.sources.protocol import SourceError
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.view import View
from tests.stand_ins.model import Reply, calls, fails, says
from tests.stand_ins.source import instance

QUESTION = "Which instances are over 80% CPU?"


def metrics(metric="cpu", **arguments):
    return calls("get_metrics", metric_type=metric, **arguments)


def over(threshold, metric="cpu", **arguments):
    return metrics(metric, filter="gt", threshold=threshold, **arguments)


def held_to_schema(**call):
    return says(json.dumps({"call": {"tool": "get_metrics", "metric_type": "cpu", **call}}))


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


def test_every_function_has_one_optional_boolean(assistant, model):
    model.will(over(80))
    assistant.ask(QUESTION)
    for tool in model.requests[0].body["tools"]:
        schema = tool.get("function", tool)["parameters"]
        assert [k for k, v in schema["properties"].items() if v["type"] == "boolean"] == ["read_result"]
        assert "read_result" not in schema["required"]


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
        "2 of 7 instances are over 80% CPU. Of those: 1 of 2 instances is over 60% memory. "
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


def test_the_model_knows_the_page(assistant, model, source):
    opened = next(i for i in source.listed.values() if i.name == "db-01" and i.compartment == "staging")
    view = View(ZoneInfo("Asia/Tokyo"), filters=Scope(compartment="prod/shop"), instance_id=opened.id)
    model.will(metrics(instances=["instance_1"]), metrics())
    assert names(assistant.ask("CPU of this instance", view=view)) == ["db-01 (staging)"]
    assert names(assistant.ask("CPU here", view=view)) == ["web-01", "web-02"]
    page = model.requests[0].messages[0]["content"]
    assert all(part in page for part in ("Asia/Tokyo", "is instance_1", '{"compartment":"compartment_1"}'))


def test_an_investigation_takes_steps_and_reports_them(assistant, model):
    model.will(
        metrics(order="desc", limit=1, read_result=True) + metrics("memory"),
        calls("get_history", instances=["instance_1"], read_result=True),
        says("instance_1 is at {r1.value}. It has been level."),
    )
    steps = []
    answer = assistant.ask("Why is the site slow?", progress=steps.append)
    assert [result.tool for result in answer.results] == ["get_metrics", "get_metrics", "get_history"]
    assert answer.commentary == "web-01 is at 93.4%. It has been level."
    assert "71.5" not in model.requests[-1].text
    assert steps[-2:] == ["Running get_history", "Asking the model"]


def test_explain_adds_commentary_to_a_lookup(assistant, model):
    model.will(over(80), says("instance_1 is at 93.4%."), over(80), says("instance_2 is at 85.2%."))
    plain = assistant.ask(QUESTION)
    explained = assistant.explain(plain, [])
    assert (explained.results, explained.commentary) == (plain.results, "web-01 is at 93.4%.")
    assert len(explained.exchanges) == 2
    assert assistant.ask(QUESTION, explain=True).commentary == "web-02 is at 85.2%."


def test_a_failed_explanation_keeps_the_answer(assistant, model):
    model.will(over(80), fails(401))
    answer = assistant.ask(QUESTION, explain=True)
    assert (names(answer), answer.answered_by) == (["web-01", "web-02"], "model")
    assert "refused" in answer.notice


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("not_compute", "compute instances only"),
        ("not_measured", "does not measure"),
        ("wants_change", "only reads"),
    ],
)
def test_the_model_can_decline(connect, model, reason, words):
    model.will(calls("decline", reason=reason))
    answer = connect().ask("How is the flux capacitor?")
    assert answer.results == []
    assert words in answer.answer


def test_what_is_surely_out_of_scope_is_never_answered_none(connect, model):
    model.default = over(80)
    answer = connect().ask("Which pods are over 80% CPU?")
    assert answer.results == []
    assert "compute instances" in answer.answer


def test_words_without_a_query_are_never_shown(assistant, model):
    model.default = says("web-02 is at 99% and all is well.")
    answer = assistant.ask(QUESTION)
    assert (names(answer), answer.answered_by) == (["web-01", "web-02"], "built-in")
    assert "chose no query" in answer.notice
    assert "99%" not in answer.answer + answer.commentary + answer.notice


@pytest.mark.parametrize(
    "mistake",
    [
        metrics(filter="ge", threshold=80),
        over(90),
        over(80, instances=["db-01"]),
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
    repaired, declined = assistant.ask(QUESTION), assistant.ask(QUESTION)
    assert (len(repaired.results), names(repaired)) == (1, ["web-01", "web-02"])
    assert model.requests[1].outputs[0].startswith("Error")
    assert (declined.results, len(model.requests)) == ([], 4)


@pytest.mark.parametrize("nothing", ["", "null", " {} "])
def test_no_arguments_are_an_empty_object(assistant, model, nothing):
    model.will(Reply(calls=(("list_instances", nothing),)))
    assert assistant.ask("What is there?").results[0].total == 7


def test_an_unknown_name_gets_buttons(connect, model):
    model.will(metrics(instances=["instance_1"]), metrics(instances=["instance_1"]))
    answer = connect().ask("CPU of wbe-01?")
    assert answer.results == []
    assert "Did you mean web-01" in answer.answer
    assert names(connect().ask(answer.choices[0].question, [answer])) == ["web-01"]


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
    assert "tools" not in model.requests[-1].body


def test_the_step_limit_holds(assistant, model):
    model.default = lambda _: metrics(limit=len(model.requests), read_result=True)
    answer = assistant.ask("Why is it slow?")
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
    assert (answer.answer, answer.results, len(answer.exchanges)) == ("Stopped.", [], 1)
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


def test_constrained_calls(connect, model):
    model.will(held_to_schema(instances=["instance_1"]), says("instance_1 is at 93.4%. It is 7% idle."))
    answer = connect(OCIMON_CALLS="Constrained").ask("CPU of web-01?", explain=True)
    body = model.requests[0].body
    assert (names(answer), answer.commentary) == (["web-01"], "web-01 is at 93.4%.")
    assert (body["temperature"], body["response_format"]["type"]) == (0, "json_schema")
    assert not any("tools" in request.body or "web-01" in request.text for request in model.requests)


def test_a_constrained_call_is_guarded_too(connect, model):
    model.default = held_to_schema(filter="ge", threshold=80)
    assert connect(OCIMON_CALLS="constrained").ask(QUESTION).results == []
    assert "gt, not ge" in model.requests[1].question


@pytest.mark.parametrize(
    "refusal",
    [
        fails(400, "registry.example/library/gemma:2b does not support tools"),
        fails(400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        fails(500, "tools param requires --jinja flag"),
        fails(400, "Function calling is not supported for this model."),
        says("I think that several are busy."),
    ],
)
def test_a_server_that_cannot_call_functions_gets_constrained_calls(connect, model, refusal):
    model.default = lambda r: refusal if "tools" in r.body else held_to_schema(filter="gt", threshold=80)
    assistant = connect()
    first, second = assistant.ask(QUESTION), assistant.ask(QUESTION)
    assert (names(first), first.answered_by, first.notice) == (["web-01", "web-02"], "model", "")
    assert len(second.exchanges) == 1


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
