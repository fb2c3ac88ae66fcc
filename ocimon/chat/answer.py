"""An Answer records one turn of the chat, and a Call one query of it."""

from dataclasses import dataclass
from typing import Any, Literal

from ocimon.core.i18n import Language
from ocimon.tools.kit.result import Fact, Frozen, Result


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]

    @property
    def narrows(self) -> bool:
        """The query keeps to the instances of an earlier result."""
        return self.arguments.get("within") == "previous"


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
    featured: list[int] | None = None
    """After several steps, these places in `results` show the answer, and the others are folded away."""
    facts: list[Fact] = []
    """After several steps, the answer states these facts of its results."""
    answered_by: Literal["model", "built-in"]
    method: str = ""
    """This sentence says how the answer was reached. A stopped question has none."""
    language: Language = "en"
    commentary: str = ""
    """These are the model's guesses at what the facts mean."""
    next_steps: str = ""
    """This is the model's advice."""
    background: str = ""
    """This is the model's general knowledge, which says nothing about the fleet."""
    notice: str = ""
    """This says why the model did not answer when it should have."""
    choices: list[Choice] = []
    """These are the questions that a declined one may have meant, or that could come next."""
    exchanges: list[Exchange] = []

    @property
    def topic(self) -> Result | None:
        """A later "of those" or "the second one" refers to this result."""
        places = [*(self.featured or ()), len(self.results) - 1]
        return next((self.results[place] for place in places if 0 <= place < len(self.results)), None)

    def offers(self, question: str) -> bool:
        return any(choice.question == question for choice in self.choices)

    @property
    def tokens(self) -> int:
        return sum(exchange.input_tokens + exchange.output_tokens for exchange in self.exchanges)
