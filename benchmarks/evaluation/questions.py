"""This module loads the questions and their expected answers. A model wrote both."""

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
    """These questions come before it in the conversation."""
    value: str = ""
    """The rows should hold this column of truth.Truth, or several with commas between them."""
    where: str = ""
    """This pandas expression picks the instances that the answer should list."""
    top: int = 0
    """Only this many of the highest are listed, in order; if it is negative, of the lowest."""
    by: str = ""
    """This column groups the rows. A group has its count, and the mean of `value`."""
    calls: tuple[dict, ...] = ()
    """For an analysis, these calls give right results. Each has its `tool` and arguments."""

    @property
    def answerable(self) -> bool:
        return bool(self.value or self.where or self.by or self.calls)


def load(name: str) -> list[Question]:
    groups = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))
    return [Question(group, **question) for group, questions in groups.items() for question in questions]
