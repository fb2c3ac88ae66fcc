"""Reading stored answers and views, any of which may be damaged."""

import logging
from datetime import UTC, datetime

from pydantic import BaseModel, TypeAdapter

from ocimon.chat.answer import Answer
from ocimon.storage.markdown import transcript
from ocimon.storage.records import DamagedAnswer, SharedView
from ocimon.storage.tables import EARLIEST, LATEST

log = logging.getLogger(__name__)

_BODY: TypeAdapter[Answer | SharedView] = TypeAdapter(Answer | SharedView)


def read_body(body: str | bytes) -> Answer | SharedView | None:
    """Returns None if the body is damaged."""
    try:
        content = _BODY.validate_json(body)
    except ValueError:
        return None
    return content if _has_sound_times(content) else None


def read_answer(title: str, body: str | bytes) -> Answer:
    content = read_body(body)
    return content if isinstance(content, Answer) else DamagedAnswer.to(title)


def exportable(answer: Answer) -> Answer:
    """A table's cells have no declared type, so damage to one shows only when it is written out."""
    try:
        transcript([answer], UTC)
    except Exception:
        log.exception("A stored answer could not be exported")
        return DamagedAnswer.to(answer.question)
    return answer


def _has_sound_times(value: object) -> bool:
    if isinstance(value, datetime):
        return value.tzinfo is not None and EARLIEST <= value <= LATEST
    if isinstance(value, BaseModel):
        value = list(vars(value).values())
    return not isinstance(value, list) or all(map(_has_sound_times, value))
