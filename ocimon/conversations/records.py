"""What the store hands back."""

from dataclasses import dataclass
from datetime import datetime

from ocimon.chat.answer import Answer
from ocimon.tools.result import Frozen, Row

WORSE = 0.05
"""A finding has got worse once its severity is this much above what was muted. Less is jitter."""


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


@dataclass(frozen=True)
class Mute:
    """One kind of triage finding on one instance."""

    instance_id: str
    kind: str
    label: str
    severity: float
    reason: str
    author: str
    until: datetime

    def covers(self, row: Row) -> bool:
        same = (row["id"], row["kind"]) == (self.instance_id, self.kind)
        return same and bool(row["severity"] <= self.severity + WORSE * abs(self.severity))
