"""The questions, and what each should be answered with. A model wrote both."""

import tomllib
from dataclasses import dataclass
from pathlib import Path

SETS = ("held_out", "development")


@dataclass(frozen=True)
class Question:
    """With none of `value`, `where`, `by` or `calls`, the right answer is to decline."""

    group: str
    ask: str
    after: tuple[str, ...] = ()
    """The questions that come before it in the conversation."""
    value: str = ""
    """A column of truth.Truth that the rows should hold, or several with commas between them."""
    where: str = ""
    """A pandas expression for the instances that the answer should list."""
    top: int = 0
    """Only the highest few, in order; or if negative the lowest."""
    by: str = ""
    """The column to group by. A group has its count, and the mean of `value`."""
    calls: tuple[dict, ...] = ()
    """For an analysis: calls whose results are right, each as its `tool` and arguments."""

    @property
    def answerable(self) -> bool:
        return bool(self.value or self.where or self.by or self.calls)


def load(name: str) -> list[Question]:
    groups = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    return [Question(group, **question) for group, questions in groups.items() for question in questions]
