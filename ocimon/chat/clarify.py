"""This module asks the user back, with buttons that put the question more exactly."""

import re
from collections.abc import Sequence

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Choice
from ocimon.chat.reader.vocabulary import mentions
from ocimon.core.i18n import _, listed, pgettext
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.selection import UnknownName, find, matching

_MAX_CHOICES = 8
"""More instances than this under one name are a group, such as a pool, and are answered for together."""


class Unanswered(Exception):
    """The turn ends with these words in place of a result."""

    def __init__(self, text: str, choices: Sequence[Choice] = ()) -> None:
        super().__init__(text)
        self.choices = list(choices)


def did_you_mean(unknown: UnknownName, question: str, fleet: Fleet) -> Unanswered:
    asked = ((name, _with_name(question, unknown.text, name, fleet)) for name in unknown.suggestions)
    return Unanswered(str(unknown), [Choice(label=name, question=text) for name, text in asked if text])


def ask_which_one(scope: Scope, question: str, fleet: Fleet) -> None:
    """This raises Unanswered if the rest of the scope does not tell a named instance from its twins."""
    for name in scope.instances or ():
        try:
            named = {i.id for i in find(fleet, name, fleet.resources) if "*" not in name and "?" not in name}
            twins = [i for i in matching(fleet, scope) if i.id in named] if len(named) > 1 else []
        except UnknownName:
            continue  # The tool looks further for it.
        labels = sorted(fleet.labels[twin.id] for twin in twins if twin.gone_by is None)
        if 1 < len(labels) <= _MAX_CHOICES and _with_name(question, name, name, fleet):
            # The reader must be able to read this list, since it becomes part of a question.
            everyone = pgettext("between names in a question", " and ").join(labels)
            buttons = {label: label for label in labels} | {_("All {count}", count=len(labels)): everyone}
            raise Unanswered(
                _(
                    "{count} instances are named {name}: {labels}. Which do you mean?",
                    count=len(labels),
                    name=name,
                    labels=listed(labels),
                ),
                [Choice(label=k, question=_with_name(question, name, v, fleet)) for k, v in buttons.items()],
            )


def _with_name(question: str, old: str, new: str, fleet: Fleet) -> str:
    """This puts another name in the question. It is empty if the question lacks the old one."""
    spans = [(m.start, m.end) for m in mentions(question, fleet) if fold(m.value) == fold(old)]
    spans += [found.span() for found in re.finditer(re.escape(old), question, re.IGNORECASE)]
    return question[: spans[0][0]] + new + question[spans[0][1] :] if spans else ""
