"""This module judges whether an answer is right, and whether a model's own figures are backed."""

import re
from collections.abc import Sequence
from math import isclose

from benchmarks.evaluation.questions import Question
from benchmarks.evaluation.truth import Truth
from ocimon.chat.answer import Answer
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import run
from ocimon.tools.view import View

_FILTERS = {">": "gt", ">=": "ge", "<": "lt", "<=": "le"}
_FIGURE = re.compile(r"(?<![\w.:-])\d+(?:\.\d+)?(?![\w:-]|\.\d)", re.ASCII)


def grade(question: Question, answer: Answer, truth: Truth, layer: MetricsLayer, view: View) -> str:
    """The grade is `right`, `declined` or `wrong`. Declining is right where there is no answer."""
    if not answer.results:
        return "declined" if question.answerable else "right"
    if not question.answerable:
        return "wrong"
    if not question.calls:
        return "right" if _lists_the_truth(question, answer.results, truth) else "wrong"
    # An analysis is its own reference: what is graded is the choice of tool, scope and time.
    for call in question.calls:
        wanted = run(call["tool"], {key: call[key] for key in call if key != "tool"}, layer, view)
        if any((got.tool, got.rows) == (wanted.tool, wanted.rows) for got in answer.results):
            return "right"
    return "wrong"


def _lists_the_truth(question: Question, results: Sequence[Result], truth: Truth) -> bool:
    narrowed = [result.arguments.get("within") == "previous" for result in results[1:]] + [False]
    final = [result for result, is_a_step in zip(results, narrowed, strict=True) if not is_a_step]
    tool = "get_metrics" if question.value else "list_instances"
    wanted, rows = truth.rows(question), [row for result in final for row in result.rows]
    keys = [row.get("group" if question.by else "id") for row in rows]
    if any(result.tool != tool for result in final) or set(keys) != set(wanted.index):
        return False
    if question.top and keys != list(wanted.index):
        return False
    # No value falls exactly on a threshold, so the rows cannot tell "over" from "at least".
    signs = {_FILTERS[sign] for sign in re.findall(r"[<>]=?", question.where)}
    if not {result.arguments.get("filter") for result in results} <= signs | {"between", None}:
        return False
    columns = question.value.split(",") if question.value else []
    found = {
        (key, column)
        for key, row in zip(keys, rows, strict=True)
        for column in columns
        if isclose(row["value"], wanted.loc[key, column], rel_tol=0.02)
    }
    counted = all(row["count"] == wanted.loc[row["group"], "count"] for row in rows if question.by)
    # Under conditions on several metrics, an instance is listed with one of them.
    enough = len(set(keys)) * (min(len(columns), 1) if signs else len(columns))
    return counted and len(found) >= enough


def unbacked_figures(prose: str, question: str, results: Sequence[Result]) -> list[str]:
    """A figure is unbacked if no result or question has it, or it stands beside the wrong instance."""
    rows = [row for result in results for row in result.rows]
    general = _numbers(question, *((r.arguments, r.total, len(r.no_data), r.read_as) for r in results))
    anywhere = general + _numbers(*(r.model_dump(exclude={"charts"}) for r in results))
    unbacked = []
    for sentence in re.split(r"(?<=[.!?])\s+|[\n。]", re.sub(r"(?m)^\s*\d+[.)] ", "", prose)):
        named = [row for row in rows if row.get("name") and row["name"] in sentence]
        for figure in _FIGURE.finditer(sentence):
            paired = named and sentence[figure.end() :].startswith("%")
            decimals = len(figure[0].partition(".")[2])
            known = general + _numbers(named) if paired else anywhere
            if not any(round(number, decimals) == float(figure[0]) for number in known):
                unbacked.append(figure[0])
    return unbacked


def _numbers(*things: object) -> list[float]:
    return [float(figure) for figure in _FIGURE.findall(repr(things))]
