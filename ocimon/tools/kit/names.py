"""This module is the one index of a fleet's names.

Selection resolves names through it, the chat's reader recognises them and masking hides them, so the three
cannot disagree. Another kind of name is one more source in `names_in`, and is private by default.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from importlib.resources import files
from itertools import accumulate, combinations
from operator import attrgetter
from typing import Any

from ocimon.catalog.fleet import GROUPS, Fleet, nickname
from ocimon.core.text import fold

PUBLIC_KINDS = frozenset({"region", "shape", "availability_domain", "fault_domain"})
"""These names are Oracle's, and say nothing about a tenancy."""

_PLACES = tomllib.loads((files("ocimon.locales") / "places.toml").read_text("utf-8"))
_SYNONYMS = [line.split(", ") for lines in _PLACES.values() for line in lines]
_OTHER_WORDS = {key: others for key, *others in (line.split(", ") for line in _PLACES["tags"])}
_CITIES = {city: others for city, *others in (line.split(", ") for line in _PLACES["cities"])}
_POOL_AFFIX = re.compile(r"^pool[-_ ]|[-_ ]pool$", re.IGNORECASE)

Spellings = Iterable[tuple[str, str, Any]]
"""A source yields each spelling as written, the argument that a question's use of it becomes, and a target.

The argument is empty if the spelling is too vague to read in a question. The target is an OCID, an
attribute's value or a tag that the spelling selects, or None if only questions use it.
"""


class _Table:
    """A table holds one source's spellings, folded."""

    def __init__(self, source: Callable[[], Spellings]) -> None:
        # Most spellings have one target. A list for each would keep the garbage collector busy.
        self.first: dict[str, tuple[str, str, Any]] = {}
        self._more_targets = defaultdict[str, list[Any]](list)
        for spelling in source():
            if (word := fold(spelling[0])) in self.first:
                self._more_targets[word].append(spelling[2])
            elif word:
                self.first[word] = spelling

    def targets(self, word: str) -> list[Any]:
        if word not in self.first or self.first[word][2] is None:
            return []
        return [self.first[word][2], *self._more_targets.get(word, ())]


class NameIndex:
    """A NameIndex has a table for each source, built at first use. Earlier sources outrank later ones."""

    def __init__(self, sources: Sequence[tuple[str, Callable[[], Spellings]]]) -> None:
        self._tables = [(kind, cache(partial(_Table, source))) for kind, source in sources]

    def _of_kind(self, kind: str | None = None) -> Iterator[tuple[str, _Table]]:
        return ((its_kind, table()) for its_kind, table in self._tables if kind in (its_kind, None))

    def targets(self, kind: str, *texts: str, among: Container[Any] | None = None) -> list[Any]:
        """This is what any of the texts selects, by the first source of that kind that knows one."""
        for _, table in self._of_kind(kind):
            known = (target for text in texts for target in table.targets(fold(text)))
            if found := [target for target in known if among is None or target in among]:
                return list(dict.fromkeys(found))
        return []

    def selecting(self, kind: str | None = None) -> Iterator[tuple[str, str, str, list[Any]]]:
        """This yields the kind, folded form, written form and targets of each spelling that has targets."""
        for its_kind, table in self._of_kind(kind):
            for word, (written, _, target) in table.first.items():
                if target is not None:
                    yield its_kind, word, written, table.targets(word)

    @cached_property
    def meanings(self) -> Mapping[str, Mapping[str, str]]:
        """Each folded word that a question can use has an argument for each kind, the likeliest first."""
        meanings: dict[str, dict[str, str]] = {}
        for kind, table in self._of_kind():
            for word, (_, argument, _) in table.first.items():
                if argument:
                    meanings.setdefault(word, {}).setdefault(kind, argument)
        for words in _SYNONYMS:
            if known := next((meanings[word] for word in words if word.isascii() and word in meanings), None):
                meanings |= {word: known for word in words if word not in meanings}
        return meanings

    @cached_property
    def lengths(self) -> list[int]:
        return sorted(set(map(len, self.meanings)), reverse=True)


@lru_cache(maxsize=2)
def names_in(fleet: Fleet) -> NameIndex:
    sources: list[tuple[str, Callable[[Fleet], Spellings]]] = [
        ("instance", _twin_labels),
        ("instance", _instance_names),
        ("compartment", _compartment_paths),
        ("compartment", _compartment_endings),
        *((group, partial(_groups, group)) for group in GROUPS),
        ("region", _regions),
        ("instance", _service_names),
        ("shape", partial(_attributes, "shape")),
        ("shape", _shape_parts),
        ("instance", _addresses),
        ("instance", _ocids),
        ("instance", _families),
        *((kind, partial(_attributes, kind)) for kind in ("availability_domain", "fault_domain")),
        ("tag", _tag_pairs),
        ("tag", _spoken_tags),
        ("tag", _tag_keys),
        ("tag", _tag_values),
        ("image", partial(_attributes, "image")),
        *((group, partial(_nicknames, group)) for group in GROUPS),
        ("pool", _pool_stems),
        ("alarm", _alarms),
    ]
    return NameIndex([(kind, partial(source, fleet)) for kind, source in sources])


def key_spellings(key: str) -> set[str]:
    """A defined tag also answers to its key without the namespace."""
    return {key, key.rpartition(".")[2]}


def _twin_labels(fleet: Fleet) -> Spellings:
    return ((label, label, key) for key, label in fleet.labels.items() if label != fleet.resources[key].name)


def _instance_names(fleet: Fleet) -> Spellings:
    return ((instance.name, instance.name, instance.id) for instance in fleet.instances.values())


def _service_names(fleet: Fleet) -> Spellings:
    """A balancer is often named after its compartment or pool, which the word goes on meaning."""
    return ((service.name, service.name, service.id) for service in fleet.services.values())


def _ocids(fleet: Fleet) -> Spellings:
    return ((ocid, ocid, ocid) for ocid in fleet.resources)


def _addresses(fleet: Fleet) -> Spellings:
    """An instance answers to its IP addresses, and to its host names with or without their domain."""
    for instance in fleet.instances.values():
        hosts = (address.partition(".")[0] for address in instance.addresses if address[:1].isalpha())
        yield from ((address, address, instance.id) for address in (*instance.addresses, *hosts))


def _families(fleet: Fleet) -> Spellings:
    """A question may say "web" for web-01 and web-02."""
    stems = (re.match(r"[^*?\[]{2,}?[-_](?=\d+$)", instance.name) for instance in fleet.instances.values())
    return ((stem[:-1], f"{stem}*", None) for stem in sorted({stem[0] for stem in stems if stem}))


def _lineage(fleet: Fleet) -> list[str]:
    """A path can lead through a compartment that is not itself listed."""
    paths = {*fleet.compartments.values(), *(instance.compartment for instance in fleet.instances.values())}
    return sorted({top for path in paths for top in accumulate(path.split("/"), "{}/{}".format)})


def _compartment_paths(fleet: Fleet) -> Spellings:
    yield from ((ocid, ocid, path) for ocid, path in fleet.compartments.items())
    yield from ((text, path, path) for path in _lineage(fleet) for text in (path, f"root/{path}"))


def _compartment_endings(fleet: Fleet) -> Spellings:
    for path in _lineage(fleet):
        endings = (path[slash.end() :] for slash in re.finditer("/", path))
        yield from ((ending, ending, path) for ending in endings)


def _names_and_ocids(group: str, fleet: Fleet) -> list[tuple[str, str]]:
    return sorted(set(map(attrgetter(group, f"{group}_id"), fleet.instances.values())))


def _groups(group: str, fleet: Fleet) -> Spellings:
    return ((text, text, name) for name, ocid in _names_and_ocids(group, fleet) for text in (name, ocid))


def _nicknames(group: str, fleet: Fleet) -> Spellings:
    """Links and earlier answers may date from before a group's name was known."""
    return ((nickname(group, ocid), name, name) for name, ocid in _names_and_ocids(group, fleet) if ocid)


def _pool_stems(fleet: Fleet) -> Spellings:
    """A question may say "the web pool" for web-pool or pool-web."""
    for name in sorted({instance.pool for instance in fleet.instances.values()}):
        if (stem := _POOL_AFFIX.sub("", name)) != name and len(stem) > 1 and not stem.isdigit():
            yield stem, name, name


def _alarms(fleet: Fleet) -> Spellings:
    """They have no argument, so that a question's "checkout CPU high" is still read word by word."""
    return ((name, "", name) for name in fleet.alarm_names)


def _regions(fleet: Fleet) -> Spellings:
    for region in fleet.regions:
        city = "".join(region.split("-")[1:2])
        for text in (*_runs(region, "-"), *_CITIES.get(city, ())):
            yield text, region if text in (region, city) else "", region
    # The three-letter key, such as nrt, stands in most OCIDs.
    for key, region in {("".join(i.id.split(".")[3:4]), i.region) for i in fleet.instances.values()}:
        yield key, region, region


def _shape_parts(fleet: Fleet) -> Spellings:
    for shape in sorted({instance.shape for instance in fleet.instances.values()}):
        series = re.findall(r"(?<=\.)[A-Z]\d+(?=\.)", shape)
        yield from ((text, text if text in series else "", shape) for text in _runs(shape, "."))


def _runs(name: str, separator: str) -> Iterator[str]:
    """This yields each run of a name's parts: "a", "a-b" and "b" for "a-b". A bare number names nothing."""
    parts = name.split(separator)
    runs = (separator.join(parts[start:end]) for start, end in combinations(range(len(parts) + 1), 2))
    return (run for run in runs if not run.isdigit())


def _attributes(kind: str, fleet: Fleet) -> Spellings:
    return ((value, value, value) for value in sorted({getattr(i, kind) for i in fleet.instances.values()}))


@lru_cache(maxsize=2)
def _tags(fleet: Fleet) -> list[tuple[str, str]]:
    return sorted({tag for instance in fleet.resources.values() for tag in instance.tags.items()})


def _tag_pairs(fleet: Fleet) -> Spellings:
    for key, value in _tags(fleet):
        for spelled in key_spellings(key):
            pair = f"{spelled}={value}"
            yield from ((text, pair, (key, value)) for text in (pair, f"{spelled}:{value}"))


def _spoken_tags(fleet: Fleet) -> Spellings:
    """A question may say "team: payments", "payments team" or "payments", but a number stays a number."""
    for key, value in _tags(fleet):
        texts = [f"{key} = {value}", f"{key}: {value}"]
        if len(value) > 1 and not re.fullmatch(r"[\d.:%]+", value):
            texts += [value, f"{key} {value}", f"{value} {key}"]
            texts += [f"{value}{gap}{word}" for word in _OTHER_WORDS.get(key, ()) for gap in ("", " ")]
            texts += [f"{key}タグが{value}", f"{key} tag is {value}"]
        yield from ((text, f"{key}={value}", None) for text in texts)


def _tag_keys(fleet: Fleet) -> Spellings:
    return ((text, text, tag) for tag in _tags(fleet) for text in key_spellings(tag[0]))


def _tag_values(fleet: Fleet) -> Spellings:
    return ((tag[1], "", tag) for tag in _tags(fleet))
