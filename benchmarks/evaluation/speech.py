"""Ask questions as people type them on call, and count the helped, the dead ends and the wrong."""

import argparse
import sys
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from benchmarks.evaluation.truth import ZONE, clock
from benchmarks.trace import print_table
from ocimon.catalog.fleet import INSTANCE
from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.metrics.layer import MetricsLayer
from ocimon.sources.demo import DemoSource
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS, run
from ocimon.tools.view import View

VIEW = View(zone=ZONE)
VERDICTS = ("helped", "one click", "dead end", "wrong")
_SHRUGS = ("I am not sure", "I cannot take", "絞り込めません", "反映できません")
_SCOPE = Scope.model_fields.keys() - {"within"}
_NEVER_ADDED = {"filter", "statistic", "group_by"}
_ADMISSIONS = ("ocimon cannot see", "ocimon only reads", "は確認できません", "読み取り専用")


def load(path: Path) -> list[dict]:
    """A question has `ask`, and `accept` (the calls that would help), `unseen` or `words` (no query).

    Those in `after` come before it in the conversation.
    """
    return tomllib.loads(path.read_text("utf-8"))["questions"]


def is_like(result: Result, call: dict, layer: MetricsLayer) -> bool:
    """The result has the call's tool, instances, time and other arguments, however they are spelled.

    It may add a limit or an order of its own, but no condition, statistic, grouping or time.
    """
    wanted = {key: value for key, value in call.items() if key != "tool"}
    if result.tool != call["tool"]:
        return False
    context = Context(layer.snapshot(), VIEW)
    got, right = (TOOLS[result.tool].validate(given).model_dump() for given in (result.arguments, wanted))
    scopes = (
        AnyKindScope(**{key: one[key] for key in _SCOPE}, kind=one.get("kind", INSTANCE))
        for one in (got, right)
    )
    first, second = ({instance.id for instance in context.select(scope).instances} for scope in scopes)
    period = {key: right[key] for key in Period.model_fields if key in right}
    asked, retimed = (run(result.tool, result.arguments | more, layer, VIEW) for more in ({}, period))
    compared = (wanted.keys() | _NEVER_ADDED & got.keys()) - {*Scope.model_fields, *Period.model_fields}
    got["order"] = got.get("order") or "desc"
    for one in (got, right):  # A drafted alarm with a level and no side watches above it.
        one["filter"] = one.get("filter") or ("gt" if one.get("threshold") else None)
    is_same_time = (asked.rows, asked.until) == (retimed.rows, retimed.until)
    return first == second and is_same_time and all(got[key] == right[key] for key in compared)


def helps(question: dict, answer: Answer, layer: MetricsLayer) -> bool:
    accepted = any(is_like(one, call, layer) for one in answer.results for call in question.get("accept", ()))
    if question.get("unseen"):
        return any(admission in answer.answer for admission in _ADMISSIONS)
    if question.get("words"):
        return not answer.results and not any(shrug in answer.answer for shrug in _SHRUGS)
    return accepted


def grade(question: dict, assistant: Assistant, layer: MetricsLayer) -> tuple[str, Answer]:
    history: list[Answer] = []
    for text in (*question.get("after", ()), question["ask"]):
        history.append(answer := assistant.ask(text, history, VIEW))
    if helps(question, answer, layer):
        return "helped", answer
    if answer.results:
        return "wrong", answer
    clicked = (assistant.ask(choice.question, history, VIEW) for choice in answer.choices)
    return "one click" if any(helps(question, one, layer) for one in clicked) else "dead end", answer


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, nargs="?", default=Path(__file__).with_name("speech.toml"))
    verdicts = Counter[str]()
    with MetricsLayer(DemoSource(clock), clock) as layer:
        assistant = Assistant(layer)
        for question in load(parser.parse_args(arguments).file):
            verdict, answer = grade(question, assistant, layer)
            verdicts[verdict] += 1
            calls = [(result.tool, result.arguments) for result in answer.results]
            print(
                f"{verdict:9} {question['ask']}\n{'':10}{calls or answer.answer} {answer.method}",
                file=sys.stderr,
            )
    print(f"{assistant.destination} The questions and their labels are model-written.\n")
    shares = (f"{verdicts[verdict]} ({verdicts[verdict] / verdicts.total():.0%})" for verdict in VERDICTS)
    print_table(["Asked", *map(str.capitalize, VERDICTS)], [verdicts.total(), *shares])


if __name__ == "__main__":
    main()
