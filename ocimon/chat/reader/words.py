"""This module builds the vocabulary's tables."""

import re
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from itertools import product

from ocimon.catalog.metric import METRICS
from ocimon.core.text import fold
from ocimon.tools.registry import TOOLS

WORDS: dict[str, dict[str, str]] = tomllib.loads((files("ocimon.locales") / "words.toml").read_text("utf-8"))


def _spelled_out(entries: str) -> Iterator[str]:
    for entry in re.split(r",\s+", entries):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", entry))))


def _declared() -> Iterator[tuple[str, str, str]]:
    """This yields each kind, meaning and list of words, from words.toml, the catalogue and the tools."""
    yield from ((kind, *entry) for kind, meanings in WORDS.items() for entry in meanings.items())
    for key, metric in METRICS.items():
        yield "metric", key, fold(", ".join([key, *metric.titles.values(), *metric.words]))
    for name, tool in TOOLS.items():
        yield from (("intent", f"{name} {option}".strip(), words) for option, words in tool.words.items())
        yield "aside", name, tool.asides


def _listed() -> dict[str, tuple[str, str]]:
    """A word that several metrics or tools share, such as "network", means all of them."""
    found: dict[str, tuple[str, str]] = {}
    for kind, meaning, entries in _declared():
        for word in dict.fromkeys(filter(None, _spelled_out(entries))):
            is_shared = kind in ("metric", "aside") and word in found and found[word][0] == kind
            found[word] = kind, f"{found[word][1]} {meaning}" if is_shared else meaning
    return found


LISTED = _listed()
MEANINGS = {
    word + ending: LISTED[word]
    for word in LISTED
    if re.search("[a-z]{3}$|^[dg]o$", word)
    for ending in ("s", "es", "d", "ed", "ing")
} | LISTED
"""Each form of each word has a kind and a meaning."""

OPPOSITE = {"gt": "le", "ge": "lt", "lt": "ge", "le": "gt"}
SIDES = {"gt": "above", "ge": "above", "lt": "below", "le": "below"}
"""Each comparison asks for the values on this side of its level."""

_PREFIXES = {"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_BYTE_UNITS = {
    "b": (1, "B"),
    **dict.fromkeys(("b/s", "b/sec", "b/秒", "b per second"), (1, "B/s")),
    **dict.fromkeys(("bps", "bit/s"), (1 / 8, "B/s")),
}
UNITS: dict[str, tuple[float, str]] = {
    **dict.fromkeys(("%", "percent", "per cent", "pct", "パーセント", "パー"), (1, "%")),
    "割": (10, "%"),
    **dict.fromkeys(("iops", "ops/s"), (1, "ops/s")),
    **dict.fromkeys(("g", "gig", "gigs", "ギガ"), (1e9, "B")),
    **{
        prefix + word: (scale * size, unit)
        for prefix, scale in _PREFIXES.items()
        for word, (size, unit) in _BYTE_UNITS.items()
    },
}
"""A unit may follow a number. It has a scale, and the base unit that the number is then in."""
