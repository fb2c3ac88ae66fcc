"""This module suggests what to ask next. The built-in reader understands every suggestion."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.kinds import METRICS_BY_KEY, SERVICE_KINDS
from ocimon.chat.answer import Call, Choice
from ocimon.chat.examples import starters
from ocimon.chat.reader.intents import INTENTS
from ocimon.chat.reader.phrasing import Subject, templates, worded
from ocimon.chat.reader.read import read, understood
from ocimon.chat.reader.scopes import names_one
from ocimon.chat.reader.sentence import Terms
from ocimon.core.periods.sentences import length_of
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_MOST = 3
_MOST_ABOUT_THE_LEADER = 2
_MOST_NAMES = 3
"""A list of more names than this would make too long a question."""

Suggestion = tuple[str, list[Call]]


def next_questions(results: Sequence[Result], fleet: Fleet) -> list[Choice]:
    """There are two or three, and they follow from the results if there are any."""
    answered = [Call(result.tool, result.arguments) for result in results]
    questions: list[str] = []
    for about, most in (("leader", _MOST_ABOUT_THE_LEADER), ("scope", _MOST), ("anything", _MOST)):
        for readings in _readings(about, results, fleet):
            if len(questions) >= most:
                break
            question, calls = next(readings, ("", []))
            if any(call not in answered for call in calls):
                questions.append(question)
                answered += calls
    return [Choice(label=question, question=question) for question in questions]


def _readings(about: str, results: Sequence[Result], fleet: Fleet) -> Iterator[Iterator[Suggestion]]:
    """This yields the wordings of each question that the results' tools suggest."""
    if about == "anything":
        yield from (iter([(one.question, read(one.question, fleet, View()))]) for one in starters(fleet))
    steps = {place - 1 for place, result in enumerate(results) if result.narrows}
    for result in (result for place, result in enumerate(results) if place not in steps):
        subject = _leader(result, fleet) if about == "leader" else _subject(result)
        if subject is None or result.tool not in TOOLS:
            continue
        for name in TOOLS[result.tool].asked.next.get(about, ()):
            yield _wordings(name, subject, fleet)


def _wordings(name: str, subject: Subject, fleet: Fleet) -> Iterator[Suggestion]:
    """Each asks the intent's own tool, without the time if that tool takes none."""
    intent = INTENTS[name]
    # Only memory can be forecast, so that follows no result about CPU.
    fits = not intent.metrics or set(intent.metrics) == set(subject.metrics)
    # What shows in the last hours began at some time that is still to be found.
    if TOOLS[name.partition(".")[0]].explains and length_of(subject.time):
        subject = replace(subject, time="")
    usable = [template for template in templates(intent) if fits or "{metric}" in template]
    for one, template in product((subject, replace(subject, time="")), usable):
        text = worded(template, intent, one, fleet)
        # Nobody asks "which instances" of one instance.
        if not text or (names_one(subject.scopes) and Terms(understood(text, fleet)).of("resource")):
            continue
        if (calls := read(text, fleet, View())) and name.startswith(f"{calls[0].tool}."):
            yield text, calls


def _subject(result: Result) -> Subject | None:
    """There is none if the scope is nothing that a person would say. A wider one would not follow."""
    given = result.arguments
    scope = {key: given[key] for key in Scope.model_fields if key in given and key != "within"}
    names = [*scope.get("instances", ()), *scope.get("exclude", ())]
    if len(names) > _MOST_NAMES or any(name.startswith("*") for name in names):
        return None
    kinds = [given["kind"]] if given.get("kind") in SERVICE_KINDS else []
    return Subject([scope], given.get("window", ""), _metrics(given), kinds=kinds)


def _metrics(given: Mapping[str, Any]) -> list[str]:
    return [given[key] for key in ("metric_type", "metric") if given.get(key) in METRICS_BY_KEY][:1]


def _leader(result: Result, fleet: Fleet) -> Subject | None:
    row = next((row for row in result.rows if row.get("id") in fleet.resources), None)
    if row is None:
        return None
    given = result.arguments
    return Subject([{"instances": [row["id"]]}], given.get("window", ""), _metrics(row) or _metrics(given))
