"""This module mends the globs by which a model guesses at names that it cannot see."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ocimon.catalog.fleet import Fleet, Instance
from ocimon.core.text import fold
from ocimon.tools.kit.selection import UnknownName, find

_ANYWHERE = re.compile(r"\*([a-z]+)\*")


def mended(names: Sequence[str], fleet: Fleet) -> list[str]:
    """A guess that matches nothing is dropped beside one that does, and `*db*` does not take in "sandbox"."""
    guesses = {name: _matches(fleet, name) for name in names if _ANYWHERE.fullmatch(fold(name))}
    kept = [name for name in names if guesses.get(name, True)] or names
    return [glob for name in kept for glob in _as_a_word(name, guesses.get(name, ()))]


def _matches(fleet: Fleet, glob: str) -> list[Instance]:
    with suppress(UnknownName):
        return find(fleet, glob)
    return []


def _as_a_word(glob: str, matches: Sequence[Instance]) -> list[str]:
    """Where only some of the matches have the letters as a word, these globs pick out those."""
    word = re.compile(rf"(^|[^a-z]){re.escape(fold(glob).strip('*'))}($|[^a-z])")
    found = [word.search(fold(instance.name)) for instance in matches]
    if all(found) or not any(found):
        return [glob]
    return sorted({f"{'*' if one[1] else ''}{one[0]}{'*' if one[2] else ''}" for one in found if one})
