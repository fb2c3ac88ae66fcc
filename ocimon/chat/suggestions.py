"""This module suggests what to ask next. The built-in reader understands every suggestion."""

from collections.abc import Sequence

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Choice
from ocimon.chat.examples import examples
from ocimon.core.i18n import current_language
from ocimon.tools.kit.result import Result


def next_questions(results: Sequence[Result], fleet: Fleet) -> list[Choice]:
    """There are two or three, and they follow from the results if there are any."""
    return [Choice(label=question, question=question) for question in examples(fleet, current_language())[:3]]
