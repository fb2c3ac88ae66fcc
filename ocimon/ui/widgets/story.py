"""This module cuts an investigation's summary, which is many facts in a row, into a line for each."""

from collections.abc import Iterator
from typing import NamedTuple

from ocimon.tools.kit.result import Result


class StoryLine(NamedTuple):
    text: str
    about: str = ""
    """The summary names this resource before the text."""
    goes_on: bool = False
    """It is about the resource that an earlier line named."""

    def __str__(self) -> str:
        return f"{self.about}: {self.text}" if self.about else self.text


def lines_of(summary: str, result: Result) -> Iterator[StoryLine]:
    """The facts say only where to cut, so no word of the summary is lost, and none is added."""
    for fact in result.facts[1:]:
        before, found, after = summary.partition(fact.text)
        if not found:
            continue
        unnamed = before.removesuffix(f"{fact.about}: ") if fact.about else before
        if unnamed.strip():
            yield StoryLine(unnamed.strip())
        is_named = unnamed != before
        yield StoryLine(fact.text, fact.about if is_named else "", bool(fact.about) and not is_named)
        summary = after
    if summary.strip():
        yield StoryLine(summary.strip())
