"""This module builds the vocabulary's tables."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from importlib.resources import files
from itertools import product
from typing import TypeVar

from ocimon.catalog.entries import Metric, ResourceKind
from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import RESOURCE_KINDS, SERVICE_KINDS
from ocimon.catalog.metric import METRICS
from ocimon.chat.unseen import ROLE_TOPICS
from ocimon.core.text import fold
from ocimon.tools.registry import TOOLS

T = TypeVar("T")
WORDS: dict[str, dict[str, str]] = tomllib.loads((files("ocimon.locales") / "words.toml").read_text("utf-8"))
_ROLES, _LOOSE = WORDS.pop("role"), WORDS.pop("of_a_service")
_SERVICE_METRICS = [
    metric for kind in SERVICE_KINDS.values() for metric in kind.metrics.values() if metric.key not in METRICS
]


def _spelled_out(entries: str) -> Iterator[str]:
    for entry in re.split(r",\s+", entries):
        yield from map("".join, product(*(part.split("|") for part in re.split("[()]", entry))))


def _words_for(entry: Metric | ResourceKind) -> str:
    plural = [entry.plural] if isinstance(entry, ResourceKind) and entry.plural else []
    return fold(", ".join([entry.key, *entry.titles.values(), *plural, *entry.words]))


def _declared() -> Iterator[tuple[str, str, str]]:
    """This yields each kind, meaning and list of words, from words.toml, the catalogue and the tools."""
    # Until services.py finds that a fleet has such a service, its words are for what ocimon cannot see.
    for service in SERVICE_KINDS.values():
        yield "elsewhere", ROLE_TOPICS[service.role], _words_for(service)
    for metric in _SERVICE_METRICS:
        topic = metric.key if metric.key in WORDS["elsewhere"] else "other_metrics"
        yield "elsewhere", topic, _words_for(metric)
    yield "resource", "one", _words_for(RESOURCE_KINDS[INSTANCE])
    yield from ((kind, *entry) for kind, meanings in WORDS.items() for entry in meanings.items())
    for key, metric in METRICS.items():
        yield "metric", key, _words_for(metric)
    for name, tool in TOOLS.items():
        yield "aside", name, tool.asides
    for name, tool in TOOLS.items():
        yield from (("intent", f"{name} {option}".strip(), words) for option, words in tool.words.items())


def _listed() -> dict[str, tuple[str, str]]:
    """A word that several metrics or tools share, such as "network", means all of them."""
    found: dict[str, tuple[str, str]] = {}
    for kind, meaning, entries in _declared():
        for word in dict.fromkeys(filter(None, _spelled_out(entries))):
            is_shared = kind in ("metric", "aside") and word in found and found[word][0] == kind
            found[word] = kind, f"{found[word][1]} {meaning}" if is_shared else meaning
    return found


def _inflected(listed: Mapping[str, T]) -> dict[str, T]:
    stems = (word for word in listed if re.search("[a-z]{3}$|^[dg]o$", word))
    return {word + end: listed[word] for word in stems for end in ("s", "es", "d", "ed", "ing")} | {**listed}


def _table(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    return _inflected({word: meaning for meaning, words in entries for word in _spelled_out(words) if word})


def _kinds_with(role: str) -> str:
    return " ".join(key for key, kind in SERVICE_KINDS.items() if kind.role == role)


LISTED = _listed()
MEANINGS = _inflected(LISTED)
"""Each form of each word has a kind and a meaning."""
ASIDES = {name: set(_spelled_out(tool.asides)) for name, tool in TOOLS.items()}
"""These are each tool's asides, even those that are another tool's own words."""
FINDS_TROUBLE = next(name for name, tool in TOOLS.items() if tool.role == "findings")
FINDS_CAUSES = next(name for name, tool in TOOLS.items() if tool.explains)
COMPLAINTS = {word: name for name, tool in TOOLS.items() for word in _spelled_out(tool.complaints) if word}
"""Each of these asks for its tool when it is said of something that is named."""
KIND_WORDS = _table(
    [(key, _words_for(kind)) for key, kind in RESOURCE_KINDS.items()]
    + [(_kinds_with(role), words) for role, words in _ROLES.items()]
)
"""Each word means these kinds of resource, which spaces separate."""
SERVICE_METRIC_WORDS = _table((metric.key, _words_for(metric)) for metric in _SERVICE_METRICS)
LOOSE_METRIC_WORDS = _table(_LOOSE.items())
"""These mean a metric only in a question that names a service."""

EVERYTHING = {"everything", "anything", "things", "fleet", "全体", "全部", "すべて", "全て"}
"""These say that a question is about no one thing."""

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
    **dict.fromkeys(("req/s", "req/sec", "requests/s", "件/秒"), (1, "req/s")),
    **dict.fromkeys(("ms", "msec", "msecs", "millis", "millisecond", "milliseconds", "ミリ秒"), (1, "ms")),
    **dict.fromkeys(("g", "gig", "gigs", "ギガ"), (1e9, "B")),
    **{
        prefix + word: (scale * size, unit)
        for prefix, scale in _PREFIXES.items()
        for word, (size, unit) in _BYTE_UNITS.items()
    },
}
"""A unit may follow a number. It has a scale, and the base unit that the number is then in."""
