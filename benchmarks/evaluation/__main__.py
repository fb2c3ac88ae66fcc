"""Ask the configured model, or with none the built-in reader, a set of questions, and grade the answers."""

import argparse
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.evaluation import plain
from benchmarks.evaluation.grading import grade, unbacked_figures
from benchmarks.evaluation.questions import SETS, Question, load
from benchmarks.evaluation.truth import ZONE, Truth, clock
from benchmarks.trace import print_table
from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.client import ModelClient
from ocimon.chat.model.providers import ModelSettings, choose_provider
from ocimon.chat.reader.language import language_of
from ocimon.core.errors import OcimonError
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.view import View

VIEW = View(zone=ZONE)
VERDICTS = ("right", "declined", "wrong", "fell back")


@dataclass(frozen=True)
class Outcome:
    question: Question
    answer: Answer
    verdict: str
    seconds: float


def evaluate(
    questions: Sequence[Question],
    assistant: Assistant,
    layer: MetricsLayer,
    truth: Truth,
    explain: bool = False,
) -> Iterator[Outcome]:
    for question in questions:
        history: list[Answer] = []
        for earlier in question.after:
            history.append(assistant.ask(earlier, history, VIEW))
        answer, seconds = _timed(partial(assistant.ask, question.ask, history, VIEW, explain=explain))
        # Neither the reader's answer nor its refusal is the model's, when the model failed.
        fell_back = assistant.has_model and any(
            one.answered_by == "built-in" and (one.results or one.notice) for one in (*history, answer)
        )
        view = View(zone=ZONE, language=answer.language)
        verdict = "fell back" if fell_back else grade(question, answer, truth, layer, view)
        yield Outcome(question, answer, verdict, seconds)


def evaluate_plain(
    questions: Sequence[Question], connection: ModelClient, layer: MetricsLayer, truth: Truth
) -> Iterator[Outcome]:
    names = {instance.name for instance in layer.snapshot().fleet.instances.values()}
    for question in questions:
        answer, seconds = _timed(partial(plain.ask, question.ask, connection, layer, VIEW))
        yield Outcome(question, answer, plain.grade(question, answer, truth, names), seconds)


def _timed(ask: Callable[[], Answer]) -> tuple[Answer, float]:
    began = time.perf_counter()
    return ask(), time.perf_counter() - began


def report(groups: dict[str, Sequence[Outcome]]) -> None:
    titles = ["Questions", "Asked", *map(str.capitalize, VERDICTS), "Unbacked figures"]
    lines = [[*titles, "Requests per answer", "Median seconds", "Median tokens"]]
    for title, outcomes in filter(lambda group: group[1], groups.items()):
        verdicts, answers = Counter(o.verdict for o in outcomes), [o.answer for o in outcomes]
        requests = [len(answer.exchanges) for answer in answers if answer.results]
        lines.append(
            [
                title,
                len(outcomes),
                *(f"{verdicts[v]} ({verdicts[v] / len(outcomes):.0%})" for v in VERDICTS),
                sum(len(unbacked_figures(a.commentary, a.question, a.results)) for a in answers),
                f"{statistics.mean(requests):.2f}" if requests else "",
                f"{statistics.median(o.seconds for o in outcomes):.2f}",
                f"{statistics.median(answer.tokens for answer in answers):.0f}",
            ]
        )
    print_table(*lines)


def _groups(outcomes: list[Outcome]) -> dict[str, Sequence[Outcome]]:
    single = [o for o in outcomes if o.question.answerable and not o.question.after]
    groups = {"All": outcomes, "Single-step and answerable": single}
    for language, title in (("en", "English"), ("ja", "Japanese")):
        groups[title] = [o for o in outcomes if (language_of(o.question.ask) or "en") == language]
    for group in dict.fromkeys(o.question.group for o in outcomes):
        groups[group] = [o for o in outcomes if o.question.group == group]
    return groups


def _with_progress(outcomes: Iterator[Outcome]) -> list[Outcome]:
    seen = []
    for outcome in outcomes:
        calls = [(result.tool, result.arguments) for result in outcome.answer.results]
        detail = "" if outcome.verdict == "right" else f"\n{'':17}{calls or outcome.answer.answer[:80]}"
        prose = f"\n{'':17}{outcome.answer.commentary!r}" if outcome.answer.commentary else ""
        print(
            f"{outcome.verdict:9} {outcome.seconds:5.1f}s {outcome.question.ask}{detail}{prose}",
            file=sys.stderr,
        )
        seen.append(outcome)
    return seen


def _spread(questions: list[Question], count: int) -> list[Question]:
    count = min(count, len(questions))
    return [questions[place * len(questions) // count] for place in range(count)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default=SETS[0], help="tune on development only")
    parser.add_argument("--sample", type=int, default=sys.maxsize, metavar="N", help="ask only N questions")
    parser.add_argument("--plain", type=int, default=10, metavar="N", help="questions for the plain design")
    parser.add_argument("--explain", action="store_true", help="ask for commentary on every answer")
    options = parser.parse_args(arguments)
    source, settings = DemoSource(clock), ModelSettings.load()
    truth, questions = Truth(source), _spread(load(options.set), options.sample)
    with MetricsLayer(source, clock) as layer:
        assistant = Assistant(layer, settings)
        outcomes = _with_progress(evaluate(questions, assistant, layer, truth, options.explain))
        groups = _groups(outcomes)
        if provider := choose_provider(settings):
            sample = _spread(
                [question for question in questions if plain.suits(question, truth)], options.plain
            )
            connection = ModelClient(provider, settings.model_timeout)
            groups["Sample"] = [outcome for outcome in outcomes if outcome.question in sample]
            groups["Sample, plain design"] = _with_progress(evaluate_plain(sample, connection, layer, truth))
    print(f"{assistant.destination} The {options.set} questions and their truth are model-written.\n")
    report(groups)


if __name__ == "__main__":
    try:
        main()
    except OcimonError as error:
        sys.exit(str(error))
