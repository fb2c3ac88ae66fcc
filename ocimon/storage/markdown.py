"""This module writes a conversation as Markdown, for a post-mortem. Answers keep their own language."""

import logging
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from ocimon.chat.answer import Answer
from ocimon.chat.outline import is_declined, method_of, model_texts, query_label, unfolded
from ocimon.core.i18n import _
from ocimon.core.text import escape_markdown
from ocimon.storage.records import DamagedAnswer
from ocimon.tools.kit.export import to_markdown
from ocimon.tools.kit.result import Result

log = logging.getLogger(__name__)


def transcript(answers: Sequence[Answer], zone: tzinfo) -> str:
    blocks = ["# " + _("ocimon conversation")]
    for answer in answers:
        try:
            blocks += list(_blocks(answer, zone))
        except Exception:
            # A table's cells have no declared type, so damage to one shows only when it is written out.
            log.exception("A stored answer could not be exported")
            blocks += _blocks(DamagedAnswer.to(answer.question), zone)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _blocks(answer: Answer, zone: tzinfo) -> Iterator[str]:
    yield f"## {escape_markdown(answer.question)}"
    yield from map(escape_markdown, [answer.notice, *answer.answer.splitlines()])
    shown = unfolded(answer)
    for result in shown:
        yield from _evidence(result, zone)
    for label, text in model_texts(answer):
        yield "\n>\n".join(f"> {line}" for line in [f"**{label}**", *map(escape_markdown, text.splitlines())])
    if answer.choices and is_declined(answer):
        yield "\n".join(f"- {escape_markdown(choice.question)}" for choice in answer.choices)
    for result in answer.results if answer.featured is not None else ():
        yield f"### {escape_markdown(query_label(result))}"
        yield from map(escape_markdown, result.summary.splitlines())
        if result not in shown:
            yield from _evidence(result, zone)
    yield escape_markdown(method_of(answer))


def _evidence(result: Result, zone: tzinfo) -> Iterator[str]:
    yield to_markdown(result, zone)
    yield from _code(_("Query"), result.query)
    for snippet in result.snippets:
        yield from _code(snippet.title, snippet.text)


def _code(title: str, code: str) -> Iterator[str]:
    if code:
        yield f"{escape_markdown(title)}:"
        # The code is indented, as no text can end such a block the way it can end a fenced one.
        yield "\n".join(f"    {line}" for line in code.splitlines())
