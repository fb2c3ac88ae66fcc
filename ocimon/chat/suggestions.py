"""This module suggests what to ask next. The built-in reader understands every suggestion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import METRICS
from ocimon.chat.answer import Call, Choice
from ocimon.chat.examples import starters
from ocimon.chat.reader.intents import INTENTS
from ocimon.chat.reader.phrasing import Subject, templates, worded
from ocimon.chat.reader.read import read
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_MOST = 3
_MOST_ABOUT_THE_LEADER = 2
_MOST_NAMES = 3
"""A scope of more instances than this would make too long a question."""


def next_questions(results: Sequence[Result], fleet: Fleet) -> list[Choice]:
    """There are two or three, and they follow from the results if there are any."""
    answered = [Call(result.tool, result.arguments) for result in results]
    questions: list[str] = []
    for about, most in (("leader", _MOST_ABOUT_THE_LEADER), ("scope", _MOST), ("anything", _MOST)):
        for wordings in _wordings(about, results, fleet):
            if len(questions) >= most:
                break
            readings = ((text, read(text, fleet, View())) for text in wordings)
            question, calls = next(((text, calls) for text, calls in readings if calls), ("", []))
            if any(call not in answered for call in calls):
                questions.append(question)
                answered += calls
    return [Choice(label=question, question=question) for question in questions]


def _wordings(about: str, results: Sequence[Result], fleet: Fleet) -> Iterator[list[str]]:
    """This yields the wordings of each question that the results' tools suggest."""
    if about == "anything":
        yield from ([choice.question] for choice in starters(fleet))
    steps = {
        place - 1 for place, result in enumerate(results) if result.arguments.get("within") == "previous"
    }
    for result in (result for place, result in enumerate(results) if place not in steps):
        subject = _leader(result, fleet) if about == "leader" else _subject(result)
        if subject is None or result.tool not in TOOLS:
            continue
        for intent in map(INTENTS.__getitem__, TOOLS[result.tool].asked.next.get(about, ())):
            # Only memory can be forecast, so that follows no result about CPU.
            fits = not intent.metrics or set(intent.metrics) == set(subject.metrics)
            usable = (template for template in templates(intent) if fits or "{metric}" in template)
            yield list(filter(None, (worded(template, intent, subject, fleet) for template in usable)))


def _subject(result: Result) -> Subject:
    given = result.arguments
    scope = {key: given[key] for key in Scope.model_fields if key in given and key != "within"}
    if len(scope.get("instances", ())) > _MOST_NAMES:
        del scope["instances"]
    metrics = [given["metric_type"]] if "metric_type" in given else []
    return Subject([scope], given.get("window", ""), metrics)


def _leader(result: Result, fleet: Fleet) -> Subject | None:
    row = next((row for row in result.rows if row.get("id") in fleet.instances), None)
    if row is None:
        return None
    subject = _subject(result)
    metrics = [str(metric) for metric in (row.get("metric_type"), row.get("metric")) if metric in METRICS]
    return replace(subject, scopes=[{"instances": [row["id"]]}], metrics=metrics[:1] or subject.metrics)
