"""A conversation as Markdown, for a post-mortem."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo

from ocimon.chat.answer import Answer
from ocimon.core.text import escape_markdown
from ocimon.tools.kit.export import to_markdown
from ocimon.tools.kit.result import Result


def transcript(answers: Sequence[Answer], zone: tzinfo) -> str:
    blocks = (block for answer in answers for block in _turn(answer, zone) if block)
    return "\n\n".join(["# ocimon conversation", *blocks]) + "\n"


def _turn(answer: Answer, zone: tzinfo) -> Iterator[str]:
    yield f"## {escape_markdown(answer.question)}"
    yield escape_markdown(answer.notice)
    yield from map(escape_markdown, answer.answer.splitlines())
    for result in answer.results:
        yield from _evidence(result, zone)
    if answer.commentary:
        yield f"> Model's commentary: {escape_markdown(answer.commentary)}"


def _evidence(result: Result, zone: tzinfo) -> Iterator[str]:
    yield to_markdown(result, zone)
    for title, code in [("Query", result.query), *((s.title, s.text) for s in result.snippets)]:
        if code:
            # Indented, as no text can end such a block the way it can end a fenced one.
            yield f"{escape_markdown(title)}:"
            yield "\n".join(f"    {line}" for line in code.splitlines())
