"""This module writes a conversation as Markdown, for a post-mortem. Answers keep their own language."""

import logging
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from ocimon.chat.answer import Answer
from ocimon.core.i18n import _
from ocimon.core.text import escape_markdown
from ocimon.storage.records import DamagedAnswer
from ocimon.tools.kit.export import to_markdown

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
    for result in answer.results:
        yield to_markdown(result, zone)
        for title, code in [(_("Query"), result.query), *((s.title, s.text) for s in result.snippets)]:
            if code:
                yield f"{escape_markdown(title)}:"
                # The code is indented, as no text can end such a block the way it can end a fenced one.
                yield "\n".join(f"    {line}" for line in code.splitlines())
    if answer.commentary:
        yield "> " + _("Model's commentary: {commentary}", commentary=escape_markdown(answer.commentary))
