"""Everything in a fleet that a question can name, by the folded words that name it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ocimon.catalog.fleet import Fleet
from ocimon.chat.reader.words import PLACES
from ocimon.core.text import fold


@dataclass(frozen=True)
class Names:
    meanings: dict[str, dict[str, str]]
    """For each name, its value as an argument for each kind of thing that bears it, the likeliest first."""
    lengths: list[int]


@lru_cache(maxsize=2)
def names_in(fleet: Fleet) -> Names:
    meanings: dict[str, dict[str, str]] = {}
    for word, kind, value in _named(fleet):
        if word := fold(word):
            meanings.setdefault(word, {}).setdefault(kind, value)
    for english, japanese in PLACES.items():
        if known := next((meanings[word] for word in english.split() if word in meanings), None):
            for word in f"{english} {japanese}".split():
                meanings.setdefault(word, known)
    return Names(meanings, sorted({len(word) for word in meanings}, reverse=True))


def _named(fleet: Fleet) -> Iterator[tuple[str, str, str]]:
    instances = fleet.instances.values()
    names = {instance.name for instance in instances}
    for name in names.union(fleet.labels.values()):
        yield name, "instance", name
    for path in fleet.compartments.values():
        yield path, "compartment", path
        yield path.rpartition("/")[2], "compartment", path.rpartition("/")[2]
    for pool in {instance.pool for instance in instances}:
        yield pool, "pool", pool
    for region in fleet.regions:
        for word in (region, *region.split("-")[1:2]):
            yield word, "region", region
    for shape in {instance.shape for instance in instances}:
        for word in (shape, *re.findall(r"(?<=\.)[A-Z]\d+(?=\.)", shape)):
            yield word, "shape", word
    for address in {address for instance in instances for address in instance.addresses}:
        yield address, "instance", address
    # A family of names: "web" for web-01 and web-02.
    for stem in sorted({m[0] for name in names if (m := re.match(r"[^*?\[]{2,}?[-_](?=\d+$)", name))}):
        yield stem[:-1], "instance", f"{stem}*"
    tags = sorted({tag for instance in instances for tag in instance.tags.items()})
    for key, value in tags:
        for word in (f"{key}={value}", f"{key} = {value}", f"{key}:{value}", f"{key}: {value}"):
            yield word, "tag", f"{key}={value}"
    for key, value in tags:
        if len(value) > 1 and not re.fullmatch(r"[\d.:%]+", value):
            for word in (value, f"{key} {value}", f"{value} {key}"):
                yield word, "tag", f"{key}={value}"
    for key in {key for key, _ in tags}:
        yield key, "tag", key
