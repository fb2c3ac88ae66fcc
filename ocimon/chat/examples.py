"""An empty chat offers these questions, which fit the fleet and need no model."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from ocimon.catalog.fleet import Fleet
from ocimon.chat.answer import Choice
from ocimon.core.i18n import Language, _, current_language, using_language
from ocimon.tools.registry import TOOLS


@lru_cache(maxsize=4)
def examples(fleet: Fleet, language: Language) -> Sequence[str]:
    running = [instance for instance in fleet.instances.values() if instance.running and instance.monitoring]
    # A name with a digit cannot be taken for an ordinary word.
    names = (
        i.name for i in running if fleet.labels[i.id] == i.name and i.name[-1:].isdigit() and len(i.name) < 40
    )
    places = Counter(i.compartment.partition("/")[0] for i in running).most_common()
    named = {
        "instance": min((name for name in names if name[0].isalpha()), default=None),
        "compartment": places[0][0] if len(places) > 1 else None,
    }
    questions = {}
    with using_language(language):
        for place, question in (starter for tool in TOOLS.values() for starter in tool.starters):
            with suppress(KeyError):
                questions[place] = _(question).format_map({key: name for key, name in named.items() if name})
    return [questions[place] for place in sorted(questions)]


def starters(fleet: Fleet) -> list[Choice]:
    """These are the first few examples, in the current language."""
    return [Choice(label=question, question=question) for question in examples(fleet, current_language())[:3]]
