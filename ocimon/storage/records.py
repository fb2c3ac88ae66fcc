"""What the store hands back."""

from dataclasses import dataclass
from datetime import datetime

from ocimon.chat.answer import Answer
from ocimon.tools.kit.result import Frozen


@dataclass(frozen=True)
class Entry:
    """A conversation or a shared answer, in a list."""

    id: str
    title: str
    updated: datetime | None
    """None if the stored date is damaged."""


class DamagedAnswer(Answer):
    """This stands in the place of a stored answer that cannot be read."""

    @classmethod
    def to(cls, question: str) -> "DamagedAnswer":
        notice = "This answer is damaged in the database and cannot be shown. Ask the question again."
        return cls(question=question, answer="", notice=notice, answered_by="built-in")


class SharedView(Frozen):
    """A page and its query parameters, with the time range given as from and to."""

    title: str
    page: str
    params: dict[str, str]


@dataclass(frozen=True)
class Share:
    id: str
    author: str
    created: datetime
    content: Answer | SharedView
