"""This module holds the records that the store hands back, and reads them from JSON that may be damaged."""

from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel, TypeAdapter

from ocimon.chat.answer import Answer
from ocimon.core.i18n import _, current_language
from ocimon.core.input_limits import MAX_QUESTION, excerpt
from ocimon.storage.tables import EARLIEST, LATEST
from ocimon.tools.kit.result import Frozen


@dataclass(frozen=True)
class Entry:
    """An Entry is a conversation or a shared link, as a list shows it."""

    id: str
    title: str
    updated: datetime | None
    """It is None if the stored date is damaged."""


class DamagedAnswer(Answer):
    """This stands in the place of a stored answer that cannot be read."""

    @classmethod
    def to(cls, question: str) -> "DamagedAnswer":
        notice = _("This answer is damaged in the database and cannot be shown. Ask the question again.")
        language = current_language()
        return cls(question=question, answer="", notice=notice, answered_by="built-in", language=language)


class MissingAnswer(Answer):
    """This is stored when a question is asked, and the answer replaces it. If it stays, the answer was lost.

    An earlier release reads it as an Answer with a notice.
    """

    row_id: str

    @classmethod
    def to(cls, question: str, row_id: str) -> "MissingAnswer":
        return cls(
            question=excerpt(question, MAX_QUESTION),
            answer="",
            notice=_("The server stopped before it had answered this question."),
            answered_by="built-in",
            language=current_language(),
            row_id=row_id,
        )

    def awaited(self) -> "AwaitedAnswer":
        return AwaitedAnswer(**dict(self) | {"notice": _("This question is still being answered.")})


class AwaitedAnswer(MissingAnswer):
    """This is a MissingAnswer that a server is still working on."""


class SharedView(Frozen):
    """A SharedView is a page and its query parameters, with the time range given as from and to."""

    title: str
    page: str
    params: dict[str, str]


@dataclass(frozen=True)
class Share:
    id: str
    author: str
    created: datetime
    content: Answer | SharedView


_BODY: TypeAdapter[Answer | SharedView] = TypeAdapter(MissingAnswer | Answer | SharedView)


def read_body(body: str | bytes) -> Answer | SharedView | None:
    """This returns None if the body is damaged."""
    try:
        content = _BODY.validate_json(body)
    except ValueError:
        return None
    return content if _has_valid_times(content) else None


def read_answer(title: str, body: str | bytes) -> Answer:
    content = read_body(body)
    return content if isinstance(content, Answer) else DamagedAnswer.to(title)


def _has_valid_times(value: object) -> bool:
    if isinstance(value, datetime):
        return value.tzinfo is not None and EARLIEST <= value <= LATEST
    if isinstance(value, BaseModel):
        value = list(vars(value).values())
    return not isinstance(value, list) or all(map(_has_valid_times, value))
