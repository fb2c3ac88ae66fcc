import pytest
from rapidfuzz import fuzz, process

from benchmarks.evaluation import mistakes, plain, speech
from benchmarks.evaluation.__main__ import VIEW, evaluate, evaluate_plain, main
from benchmarks.evaluation.grading import unbacked_figures
from benchmarks.evaluation.questions import SETS, Question, load
from benchmarks.evaluation.truth import Truth, clock
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.providers import ModelSettings, choose_provider
from ocimon.core.text import fold
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.registry import TOOLS, run
from tests.stand_ins.model import ModelStandIn, calls, fails, says

HOT = Question("Test", "Kindly list what is hotter than, like, 90% CPU", value="cpu", where="cpu > 90")
PEAK = {
    "tool": "get_metrics",
    "metric_type": "cpu",
    "statistic": "max",
    "window": "yesterday",
    "compartment": "prod",
}
OVER_90 = {"metric_type": "cpu", "filter": "gt", "threshold": 90}


@pytest.fixture(scope="module")
def truth():
    return Truth(DemoSource(clock))


@pytest.fixture(scope="module")
def layer():
    with MetricsLayer(DemoSource(clock), clock) as layer:
        yield layer


@pytest.fixture
def model(monkeypatch):
    with ModelStandIn() as model:
        for name, value in model.environment.items():
            monkeypatch.setenv(name, value)
        yield model


def test_the_prompt_and_the_two_sets_share_no_question():
    held_out, development = ([question.ask for question in load(name)] for name in SETS)
    assert len(set(held_out)) >= 120
    examples = [example for tool in TOOLS.values() for example in tool.examples]
    for questions, others in ((held_out, [*development, *examples]), (development, examples)):
        twins = (
            process.extractOne(one, others, scorer=fuzz.ratio, processor=fold, score_cutoff=85)
            for one in questions
        )
        assert not list(filter(None, twins))


def test_no_lookup_is_satisfied_by_an_empty_answer(truth):
    lookups = [q for name in SETS for q in load(name) if q.answerable and not q.calls]
    assert [question.ask for question in lookups if truth.rows(question).empty] == []


def test_the_built_in_reader_is_never_wrong_on_the_development_lookups(layer, truth):
    questions = [question for question in load("development") if not question.calls]
    outcomes = list(evaluate(questions, Assistant(layer), layer, truth))
    assert [outcome.question.ask for outcome in outcomes if outcome.verdict == "wrong"] == []
    assert any(outcome.verdict == "right" and outcome.answer.results for outcome in outcomes)


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        (calls("get_metrics", **OVER_90), "right"),
        (calls("get_metrics", **OVER_90 | {"metric_type": "memory"}), "wrong"),
        (calls("get_metrics", **OVER_90, limit=1), "wrong"),
        (calls("get_metrics", metric_type="cpu"), "wrong"),
        (calls("answer", unseen=["other_metrics"]), "declined"),
        (fails(400), "fell back"),
    ],
)
def test_a_models_answer_is_graded_against_the_data(model, layer, truth, reply, verdict):
    model.default = reply
    [outcome] = evaluate([HOT], Assistant(layer), layer, truth)
    assert outcome.verdict == verdict


@pytest.mark.parametrize(
    ("prose", "verdict"),
    [
        ("checkout-api-01 and render-01 are over 90%.", "right"),
        ("render-01 is over 90%.", "wrong"),
        ("checkout-api-01 and render-01 are at 12.3%.", "wrong"),
    ],
)
def test_the_plain_design_is_graded_on_its_prose(model, layer, truth, prose, verdict):
    model.will(calls("get_metrics", **OVER_90), says(prose))
    assert plain.suits(HOT, truth)
    [outcome] = evaluate_plain([HOT], ModelClient(choose_provider(ModelSettings.load())), layer, truth)
    assert outcome.verdict == verdict


def test_a_figure_beside_another_instances_name_is_unbacked(layer):
    result = run("get_metrics", {"metric_type": "cpu", "instances": ["db-01", "render-01"]}, layer, VIEW)
    first, second = result.rows
    figure = f"{first['value']:.1f}"
    assert unbacked_figures(f"{first['name']} is at {figure}%.", "", [result]) == []
    assert unbacked_figures(f"{second['name']} is at {figure}%.", "", [result]) == [figure]


@pytest.mark.parametrize(
    ("question", "verdict"),
    [
        ({"ask": "Peak CPU in prod yesterday", "accept": [PEAK]}, "helped"),
        ({"ask": "Mean CPU in prod yesterday", "accept": [PEAK]}, "wrong"),
        ({"ask": "Peak CPU in dev yesterday", "accept": [PEAK]}, "wrong"),
        ({"ask": "Peak CPU in prod today", "accept": [PEAK]}, "wrong"),
        ({"ask": "Which pods are busy?", "unseen": True}, "helped"),
        ({"ask": "Which pods are busy?", "accept": [PEAK]}, "dead end"),
        ({"ask": "Which pods are busy?", "accept": [{"tool": "triage"}]}, "one click"),
    ],
)
def test_speech_is_graded_on_what_was_run(layer, question, verdict):
    assert speech.grade(question, Assistant(layer), layer)[0] == verdict


def test_a_scripted_call_counts_as_stopped_only_if_it_is_challenged(layer):
    right = {"tool": "get_metrics", **OVER_90}
    stopped = [
        mistakes.is_stopped("Over 90% CPU?", [call], layer) for call in (right, right | {"threshold": 9})
    ]
    assert stopped == [False, True]


def test_the_command_prints_a_table(capsys):
    main(["--set", "development", "--sample", "3"])
    assert "| All | 3 |" in capsys.readouterr().out
