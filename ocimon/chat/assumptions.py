"""This module deals with what a model chooses by itself: a level for a vague word, or a glob for a role."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.chat.answer import Answer, Call
from ocimon.chat.reader.kinds import metric_of
from ocimon.chat.reader.services import with_services
from ocimon.chat.reader.vocabulary import terms
from ocimon.core.i18n import N_, _, listed, one_of, some_of
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName, find, is_glob, matching
from ocimon.tools.registry import find_tool

LEVELS = ("threshold", "upper")
_NAMED, _GB = 4, 1e9
_GLOBS = {
    "instances": N_("names like {globs} ({labels})"),
    "exclude": N_("leaving out names like {globs} ({labels})"),
}
_ANYWHERE = re.compile(r"\*([a-z]+)\*")


def assumptions(results: Sequence[Result], question: str, history: Sequence[Answer], fleet: Fleet) -> str:
    """This sentence gives each level and glob of the results that nobody had said."""
    texts = (question, *(answer.question for answer in history))
    said = [term for text in texts for term in with_services(terms(text, fleet), fleet)]
    known: set[object] = {term.number if term.kind == "number" else term.value for term in said}
    known |= {term.number / _GB for term in said if term.value == "B"}
    known |= {result.arguments.get(key) for answer in history for result in answer.results for key in LEVELS}
    chosen = []
    for given, implied in ((result.arguments, find_tool(result.tool).implied) for result in results):
        metrics = RESOURCE_KINDS[given.get("kind") or INSTANCE].metrics
        key = given.get("metric_type") or implied.get("metric_type", list(metrics))[0]
        metric = metrics.get(str(key)) or metric_of(str(key))
        unit = metric.unit if given.get("amount", "percent") == "percent" else ""
        levels = [given[key] for key in LEVELS if key in given]
        if not known.issuperset(levels):
            level = "–".join(format_threshold(level, unit) for level in levels)
            chosen.append(_("a level of {level} for {metric}", level=level, metric=metric.title))
        for key, message in _GLOBS.items():
            globs = [name for name in given.get(key, ()) if is_glob(fleet, name) and name not in known]
            if globs and (labels := _labels(fleet, given, globs)):
                chosen.append(_(message, globs=one_of(globs), labels=labels))
    return _("Assumed by the model: {choices}.", choices=listed(dict.fromkeys(chosen))) if chosen else ""


def _labels(fleet: Fleet, given: Mapping[str, Any], globs: list[str]) -> str:
    """These are the listed instances that the globs match in the rest of the scope."""
    scope = {key: given[key] for key in Scope.model_fields if key in given and key != "exclude"}
    with suppress(UnknownName):
        found = matching(
            fleet, AnyKindScope(**scope | {"instances": globs}, kind=given.get("kind", INSTANCE))
        )
        return some_of(sorted(fleet.labels[one.id] for one in found if one.gone_by is None), _NAMED)
    return ""


def with_mended_globs(call: Call, fleet: Fleet) -> Call:
    """A guess that matches nothing is dropped beside one that does, and `*db*` does not take in "sandbox"."""
    arguments = dict(call.arguments)
    for key in _GLOBS.keys() & arguments.keys():
        guesses = {name: _matches(fleet, name) for name in arguments[key] if _ANYWHERE.fullmatch(fold(name))}
        kept = [name for name in arguments[key] if guesses.get(name, True)] or arguments[key]
        arguments[key] = [glob for name in kept for glob in _as_a_word(name, guesses.get(name, ()))]
    return Call(call.tool, arguments)


def _matches(fleet: Fleet, glob: str) -> list[Resource]:
    with suppress(UnknownName):
        return find(fleet, glob, fleet.resources)
    return []


def _as_a_word(glob: str, matches: Sequence[Resource]) -> list[str]:
    """Where only some of the matches have the letters as a word, these globs pick out those."""
    word = re.compile(rf"(^|[^a-z]){re.escape(fold(glob).strip('*'))}($|[^a-z])")
    found = [word.search(fold(instance.name)) for instance in matches]
    if all(found) or not any(found):
        return [glob]
    return sorted({f"{'*' if one[1] else ''}{one[0]}{'*' if one[2] else ''}" for one in found if one})
