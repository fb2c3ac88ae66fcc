"""A Reading is what the built-in reader makes of a question."""

from collections.abc import Sequence
from dataclasses import dataclass

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Answer, Call, Choice
from ocimon.chat.reader.read import read
from ocimon.tools.view import View


@dataclass(frozen=True)
class Reading:
    calls: Sequence[Call] = ()
    """These answer the question. There are none if it is declined, or is answered by `text` alone."""
    exact: bool = False
    """Every word is accounted for. Without calls, the question surely needs no query."""
    text: str = ""
    """This opens the answer: that the calls are the closest reading, why there are none, or help."""
    choices: Sequence[Choice] = ()
    """These are other readings, the closest first. Each question has an exact reading."""
    unseen: Sequence[str] = ()
    """The question is about these topics of `unseen.py`, which `text` leaves out."""


def interpret(question: str, fleet: Fleet, view: View, history: Sequence[Answer] = ()) -> Reading:
    earlier = [result for answer in history for result in answer.results]
    calls = read(question, fleet, view, earlier[-1] if earlier else None)
    return Reading(text=calls) if isinstance(calls, str) else Reading(calls, exact=True)
