"""This module loads the example questions of `tools/examples/<tool>.toml`.

A file has these tables:

- `shown` maps a few questions to their arguments, for a small model to imitate.
- `intents.<name>` each hold one Intent.
- `next` names, as `<tool>.<intent>`, what is worth asking after this tool's result: under `leader` about its
  first instance, and under `scope` about all that it covered.
"""

import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

from pydantic import ConfigDict

from ocimon.core.i18n import Language
from ocimon.tools.kit.result import Frozen


class Intent(Frozen):
    """An Intent is one thing that people ask, the many ways in which they ask it, and its plain wording."""

    model_config = ConfigDict(extra="forbid")

    examples: str = ""
    """These are separated by `|` or a new line. `@` stands for the name of an instance or a scope.

    An intent with none only lends its wording, to a next question or a choice.
    """
    cues: str = ""
    """These beginnings of words, separated by commas, hint at the intent. The examples settle how strongly.

    `^` stands for the start of the question, and `$` for the end of a word.
    """
    plainly: dict[Language, list[str]] = {}
    """The grammar reads these questions exactly, which gives the intent its arguments.

    The first that can hold all that was asked is used. They may have `{scope}`, `{subject}` (the scope with
    no preposition), `{time}`, `{group}`, `{count}`, `{resources}`, `{metric}`, and `{first}` and `{second}`
    for each of two metrics. One with `{moment}`, `{level}`, `{instances}` or `{named}`, which is the
    instances with the rest of the scope, needs a question that gives it.
    """
    metrics: list[str] = []
    """These are meant where the question names none."""
    explains: bool = False
    """It looks for causes, so it also helps with a symptom that ocimon cannot see."""
    fallback: bool = False
    """It is worth offering for any scope. The one that also explains is run when nothing else can be."""
    unseen: str = ""
    """It is about this topic of `chat/unseen.py`."""

    @property
    def questions(self) -> list[str]:
        return [
            question.strip() for line in self.examples.strip().splitlines() for question in line.split("|")
        ]


class Examples(Frozen):
    model_config = ConfigDict(extra="forbid")

    shown: dict[str, dict[str, Any]] = {}
    intents: dict[str, Intent] = {}
    next: dict[str, list[str]] = {}


def load(file: Traversable) -> Examples:
    return Examples(**tomllib.loads(file.read_text("utf-8")))


def examples_of(tool: str) -> Examples:
    """A tool needs no such file."""
    file = files("ocimon.tools") / "examples" / f"{tool}.toml"
    return load(file) if file.is_file() else Examples()
