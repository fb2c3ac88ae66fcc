"""An Answer records one turn of the chat, and a Call one query of it."""

from dataclasses import dataclass
from typing import Any, Literal

from ocimon.core.i18n import Language
from ocimon.tools.kit.result import Frozen, Result


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]


class Exchange(Frozen):
    """An Exchange is one request to the model, exactly as it was sent."""

    sent: str
    received: str
    input_tokens: int
    output_tokens: int
    seconds: float


class Choice(Frozen):
    """A Choice is a button under an answer, and the question that it asks."""

    label: str
    question: str


class Answer(Frozen):
    """Every text here is plain text, never Markdown."""

    question: str
    answer: str
    """Code words this, never the model."""
    results: list[Result] = []
    """There are none if the question was declined."""
    answered_by: Literal["model", "built-in"]
    language: Language = "en"
    commentary: str = ""
    """These are the model's own words, less any statement that no result backs."""
    notice: str = ""
    """This says why the model did not answer when it should have."""
    choices: list[Choice] = []
    exchanges: list[Exchange] = []

    @property
    def tokens(self) -> int:
        return sum(exchange.input_tokens + exchange.output_tokens for exchange in self.exchanges)
