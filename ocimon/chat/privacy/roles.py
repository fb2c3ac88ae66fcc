"""Role words are the generic parts of a name, such as "db" and "standby", which a model may be told."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator
from importlib.resources import files

from ocimon.catalog.fleet import Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.text import fold

_LISTS = tomllib.loads((files("ocimon.locales") / "roles.toml").read_text("utf-8"))
_ROLE_OF = {word: line.partition(",")[0] for line in _LISTS["words"] for word in line.split(", ")}
ROLES = frozenset(_ROLE_OF.values())
_MOST_ROLES = 4

# Japanese has no spaces, so its words are looked for anywhere, the longest first.
_JAPANESE = sorted((word for word in _ROLE_OF if not word.isascii()), key=len, reverse=True)
_WORD = re.compile("|".join([*_JAPANESE, r"[A-Z]{2,}(?![a-zß-ɏ])", r"[A-ZÀ-Þ]?[a-zß-ɏ]+"]))
_ROLE = f"(?:{'|'.join(sorted(ROLES))})"
COPIED_ROLES = rf"(?: ?[(（]{_ROLE}(?:[,、，] ?{_ROLE}){{0,{_MOST_ROLES}}}[)）])?"
"""This pattern matches any role words that a model copied after a handle."""


def roles_in(*names: str) -> list[str]:
    """These are the role words of the names, in the order in which they stand."""
    roles = (role for name in names for role in _roles(name))
    return list(dict.fromkeys(roles))[:_MOST_ROLES]


def roles_of(resource: Resource) -> list[str]:
    """A balancer or a database is said to be one, whatever its name."""
    values = (value for key, value in resource.tags.items() if fold(key).rpartition(".")[2] in _LISTS["tags"])
    return roles_in(RESOURCE_KINDS[resource.kind].role or "", resource.name, *values)


def _roles(name: str) -> Iterator[str]:
    words = [word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name))]
    words.reverse()
    while words:
        word = words.pop()
        if words and word + words[-1] in _ROLE_OF:  # "non-prod" is not prod.
            word += words.pop()
        if word in _ROLE_OF:
            yield _ROLE_OF[word]
