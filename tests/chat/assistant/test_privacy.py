import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from ocimon.catalog.fleet import Gap
from ocimon.chat.assistant import Assistant
from ocimon.chat.evidence import Evidence
from ocimon.chat.model.providers import ModelSettings, Provider
from ocimon.chat.privacy.handles import HANDLE, Handles
from ocimon.chat.privacy.roles import COPIED_ROLES
from ocimon.core.i18n import _
from ocimon.core.text import fold
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.sources.protocol import Details
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View
from tests.chat.assistant.naming import with_names
from tests.stand_ins.model import calls, says
from tests.stand_ins.source import MemorySource, fleet_of, instance

SECRET = "zqj"
"""In every generated name and in no word, so that even part of a name shows if it leaves."""
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
affixes = st.text("abX019-_. ()[]*$\"'/=経理サß", max_size=5)
secrets = st.builds(lambda a, b: f"{a}{SECRET}{b}".strip(), affixes, affixes)
spellings = st.sampled_from([str, str.upper, str.title, lambda text: text.translate(FULL_WIDTH)])
questions = st.sampled_from(
    ["CPU of {}?", "{}のCPUは？", "Is {}, by chance, slow?", "{}-related/cpu", '"{}"']
)


@settings(
    max_examples=12,
    derandomize=True,
    phases=[Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(secrets, min_size=6, max_size=6), st.integers(0, 7), spellings, questions)
def test_no_name_leaves(clock, model, names, chosen, spell, question):
    name, twin, compartment, pool, key, value = names
    compartment = compartment.replace("/", "")
    source = MemorySource(clock)
    details = {
        "pool": pool,
        "pool_id": "p",
        "tags": {key: value},
        "addresses": ("10.77.1.2", f"{SECRET}host.sub.example"),
    }
    first = source.add(instance(name, compartment, **details), cpu=90, memory=5)
    source.add(instance(twin, "prod"), cpu=50)
    source.add(instance(twin, compartment + "2"))
    typed = [name, twin, compartment, pool, f"{key}={value}", first.id, "10.77.1.2", f"{SECRET}host"][chosen]
    view = View(filters=Scope(compartment=compartment), instance_id=first.id)
    everything = {"within": "fleet", "read_result": True}
    model.requests.clear()
    model.script.clear()
    model.will(
        calls("get_metrics", metric_type="cpu", instances=["instance_1"], window="never"),
        calls("get_metrics", metric_type="memory", **everything)
        + calls("get_history", read_result=True)
        + calls("list_instances", **everything)
        + calls("list_instances", group_by="pool", **everything),
    )
    model.default = says("Looks calm.")
    with MetricsLayer(source, clock) as layer:
        assistant = Assistant(layer, provider=Provider("compatible", model.url, "m", "chat", lambda *_: {}))
        answer = assistant.ask(question.format(spell(typed)), view=view)
        by_tag = run("list_instances", {"group_by": "tag", "group_tag": key}, layer)
        assistant.explain(answer.model_copy(update={"results": [by_tag]}), [answer], view)
    assert len(model.requests) >= 3
    for request in model.requests:
        assert (
            re.findall(f".{{0,60}}(?:{SECRET}|10\\.77|{first.id[-20:]}).{{0,20}}", fold(request.text)) == []
        )


@settings(max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(secrets, min_size=4, max_size=4, unique=True), st.integers(0, 3), spellings, questions)
def test_no_typed_name_leaves(names, chosen, spell, question):
    name, compartment, pool, value = names
    fleet = fleet_of([instance(name, compartment, pool=pool, tags={"team": value})])
    asked = question.format(spell(names[chosen]))
    assert SECRET not in fold(Handles(fleet, asked).typed(asked))


def test_no_tool_shows_the_model_a_name(clock, model):
    required, reading = {"metric_type": "cpu", "threshold": 80}, {"read_result": True}
    queries = [
        calls(name, **{key: required[key] for key in tool.schema()["required"]}, **reading)
        for name, tool in TOOLS.items()
        if name != "draft_alarm"
    ]
    queries += [calls("list_alarms", state="all", **reading)]
    queries += [calls("draft_alarm", instances=["instance_1"], **required, **reading)]
    with MetricsLayer(DemoSource(clock), clock) as layer:
        assistant = Assistant(layer, provider=Provider("compatible", model.url, "m", "chat", lambda *_: {}))
        for query in queries:
            model.will(query, says("Looks calm."))
            answer = assistant.ask("Ponder render-01, 80 and so forth", explain=True)
            assert answer.commentary == "Looks calm."
        instances, alarms = layer.snapshot().fleet.instances.values(), layer.snapshot().alarms().alarms
    names = {
        name for i in instances for name in (i.name, i.compartment, i.pool, *i.addresses, *i.tags.values())
    }
    names |= {text for alarm in alarms for text in (alarm.name, alarm.query)} | {"ocid1"}
    shown = " ".join(output for request in model.requests for output in request.outputs)
    shown = re.sub(HANDLE.pattern + COPIED_ROLES, "", shown)
    assert [
        name for name in names - {"", "root", "data"} if re.search(rf'\b{re.escape(name)}\b(?!":)', shown)
    ] == []


@pytest.mark.parametrize(
    ("question", "sent"),
    [
        ("Which use over 30% memory?", "Which use over 30% memory?"),
        ("CPU of memory?", "CPU of instance_1?"),
        ("ＷＥＢ－０１ or web-01 or Web-02", "instance_1 or instance_1 or instance_2"),
        ("経理ｻｰﾊﾞｰ80%?", "instance_1 80%?"),
        ("経理*のCPU", "instance_1のCPU"),
        ("instance_1 and web-01", None),
        ("top 5 in staging in ap-tokyo-1", "top 5 in compartment_1 in ap-tokyo-1"),
        ("Who has 192.0.2.7 or ocid1.instance.oc1..abc?", "Who has instance_1 or instance_2?"),
    ],
)
def test_questions_are_not_garbled(layer, question, sent):
    handles = Handles(layer.snapshot().fleet, question)
    hidden = re.sub(f"({HANDLE.pattern}){COPIED_ROLES}", r"\1", handles.question)
    assert hidden == sent or (sent is None and with_names(handles, hidden) == question)


def test_a_handle_is_never_a_real_name():
    handles = Handles(fleet_of([instance("instance_1"), instance("web-01")]), "web-01")
    assert (handles.typed("web-01"), with_names(handles, "instance_1")) == ("instance_2", "instance_1")


def test_a_name_stays_hidden_after_its_instance_is_renamed(connect, model, source, clock):
    source.add(instance("ledger"), cpu=1)
    model.will(
        calls("get_metrics", metric_type="cpu", instances=["instance_1"]), says("instance_1 looks idle.")
    )
    assistant = connect()
    answer = assistant.ask("CPU of ledger")
    ocid = answer.results[0].rows[0]["id"]
    source.listed[ocid] = replace(source.listed[ocid], name="books")
    clock.now += timedelta(hours=1)
    assert assistant.explain(answer, [answer]).commentary == "ledger looks idle."
    assert "ledger" not in model.requests[-1].text


def test_one_setting_shares_names(layer, connect, model):
    model.will(calls("get_metrics", metric_type="cpu", instances=["web-01"]))
    model.will(says("web-01 looks busy."))
    assistant = connect(OCIMON_SHARE_NAMES="true")
    assert assistant.ask("CPU of web-01", explain=True).commentary == "web-01 looks busy."
    assert model.requests[0].question == "CPU of web-01"
    assert "web-01" in model.requests[1].outputs[0]
    assert "real names" in assistant.destination
    assert "handles" in Assistant(layer, ModelSettings(share_names=False)).destination


@pytest.mark.parametrize("share", [False, True])
def test_a_result_is_at_most_8_kb_at_any_size(source, layer, share):
    for number in range(200):
        source.add(instance(f"{'長' * 200}{number}"), cpu=50)
    result = run("get_metrics", {"metric_type": "cpu"}, layer, View(language="ja"))
    shown = Evidence(Handles(layer.snapshot().fleet, "", share)).show(result)
    assert len(shown.encode()) <= 8000
    assert "207 in all" in shown and "93.4" in shown


@pytest.mark.parametrize("name", TOOLS)
def test_japanese_gets_as_many_facts_as_english(clock, name):
    arguments = {
        k: v
        for k, v in {"metric_type": "cpu", "threshold": 40}.items()
        if k in TOOLS[name].schema()["required"]
    }
    counts = []
    with MetricsLayer(DemoSource(clock), clock) as layer:
        for language in ("en", "ja"):
            evidence = Evidence(Handles(layer.snapshot().fleet, ""))
            evidence.show(run(name, arguments, layer, View(language=language)))
            counts.append(len(evidence.entries))
    assert counts[0] == counts[1] > 1


@pytest.mark.parametrize("name", [f'say "hi" {SECRET}', f"a」{SECRET}「b", f"{SECRET}. And more", "High CPU"])
@pytest.mark.parametrize("question", ["Which alarms are firing?", "発報中のアラームは？"])
def test_an_alarm_s_name_cannot_break_out_of_its_quotes(clock, model, name, question):
    source = DemoSource(clock)
    alarms = source.alarms

    def renamed(*given):
        found = alarms(*given)
        return replace(found, alarms=[replace(alarm, name=name) for alarm in found.alarms])

    source.alarms = renamed
    model.will(
        calls("list_alarms", read_result=True), calls("answer", facts=["f2"], next_steps="Tune alarm_1.")
    )
    with MetricsLayer(source, clock) as layer:
        provider = Provider("compatible", model.url, "m", "chat", lambda *_: {})
        answer = Assistant(layer, provider=provider).ask(question)
    assert name in answer.answer and answer.next_steps == f"Tune {name}."
    assert SECRET not in model.requests[1].text and len(model.requests) == 2


@pytest.mark.parametrize("name", ["frontdoor", "renderfarm"])
def test_host_and_pool_names_are_hidden_from_the_very_first_question(assistant, model, source, name):
    member = source.add(instance("inst-1", pool_id="p"), cpu=5)
    source.extra = Details({member.id: ("frontdoor",)}, {"p": "renderfarm"})
    model.will(calls("get_metrics", metric_type="cpu"))
    assistant.ask(f"How is {name} doing?")
    assert name not in json.dumps(model.requests[0].body)


@pytest.mark.parametrize(
    ("question", "caveat"),
    [
        ("CPU of all instances", "ap-osaka-1 could not be read"),
        ("全インスタンスのCPU使用率は？", "ap-osaka-1 を読み取れなかった"),
    ],
)
def test_the_cause_of_a_gap_stays_on_the_server(source, assistant, model, question, caveat):
    cause = _("The proxy at {proxy} could not be reached.", proxy=f"{SECRET}.example:3128")
    source.inventory = lambda: fleet_of(list(source.listed.values()), gaps=(Gap("ap-osaka-1", "", cause),))
    model.will(calls("get_metrics", metric_type="cpu"), says("Some may be busy."))
    answer = assistant.ask(question, explain=True)
    sent = "".join(exchange.sent for exchange in answer.exchanges)
    assert SECRET in answer.answer
    assert caveat in sent and SECRET not in sent
