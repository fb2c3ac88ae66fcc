"""This module finds the instances that a scope means, however its names were typed."""

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from rapidfuzz import fuzz, process

from ocimon.catalog.fleet import GROUPS, Fleet, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.nouns import _, speaking_of
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, one_of
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.names import key_spellings, names_in

KINDS = {
    "instance": N_("instance"),
    "compartment": N_("compartment"),
    "region": N_("region"),
    "tag": N_("tag"),
    "pool": N_("pool"),
    "cluster": N_("cluster"),
    "node_pool": N_("node pool"),
    "shape": N_("shape"),
    "availability_domain": N_("availability domain"),
    "fault_domain": N_("fault domain"),
    "image": N_("image"),
}
_AS_CLOSE = 10
"""Suggestions that differ by no more than this in closeness are equally good, and the commoner kind wins."""


def kind_title(kind: str) -> str:
    return _(KINDS[kind])


class UnknownName(InputError):
    def __init__(self, kind: str, text: str, known: Iterable[str]) -> None:
        self.kind = kind
        self.text = text
        self.suggestions = _close_names(text, known)
        super().__init__(
            _('No {kind} matches "{text}".', kind=kind_title(kind), text=text),
            _("Did you mean {names}?", names=one_of(self.suggestions)) if self.suggestions else "",
        )


def _close_names(text: str, known: Iterable[str]) -> list[str]:
    names = sorted(set(known))
    close = process.extract(text, names, scorer=fuzz.WRatio, processor=fold, limit=3, score_cutoff=60)
    return [match[0] for match in close]


def nearest_kind(fleet: Fleet, text: str, kinds: Sequence[str]) -> str:
    """An unknown name was probably meant for this kind: that of the closest name, or else the first."""
    kind_of = {resource.name: kind for kind in reversed(kinds) for resource in fleet.of_kinds(kind).values()}
    return next((kind_of[name] for name in _close_names(text, kind_of)), kinds[0])


def find(fleet: Fleet, text: str, among: Mapping[str, Resource]) -> list[Resource]:
    """This finds resources by OCID, name, label, private IP or host name; failing those, by a glob."""
    index, wanted = names_in(fleet), fold(text)
    found = [wanted] if wanted in among else index.targets("instance", text, among=among)
    if (
        found and fleet.services
    ):  # An instance must not hide a service of its name, which may be the ailing one.
        found += [ocid for ocid in index.targets("instance", text, among=fleet.services) if ocid in among]
    if is_glob(fleet, text):
        glob = _glob(text)
        found = [
            ocid
            for _kind, word, written, ocids in index.selecting("instance")
            if glob.match(word)
            for ocid in ocids
            if ocid in among
            # OCIDs and twins' labels hold regions and compartments, which a glob does not mean.
            if written == among[ocid].name or written not in (ocid, fleet.labels[ocid])
        ]
    if not found:
        raise UnknownName("instance", text, (resource.name for resource in among.values()))
    return fleet.of(dict.fromkeys(found))


def _named(fleet: Fleet, text: str, scope: Scope, among: Mapping[str, Resource]) -> list[Resource]:
    """A name that only another kind has is no typo, and the error says so."""
    with suppress(UnknownName):
        return find(fleet, text, among)
    is_open = "kind" in type(scope).model_fields.keys() - scope.model_fields_set and fleet.services
    with speaking_of(nearest_kind(fleet, text, list(RESOURCE_KINDS) if is_open else scope.kinds)):
        other = find(fleet, text, fleet.resources)[0]
    kinds = one_of(RESOURCE_KINDS[kind].plural_title for kind in scope.kinds)
    message = N_('"{text}" is of the kind {kind}, and this is about {kinds}.')
    remedy = _("Ask about each kind apart.") if "kind" in type(scope).model_fields else ""
    raise InputError(_(message, text=text, kind=other.kind, kinds=kinds), remedy)


def _glob(text: str) -> re.Pattern[str]:
    """Brackets are common in names and rare in globs, so only `*` and `?` are special."""
    return re.compile(fnmatch.translate(fold(text).replace("[", "[[]")))


def _globbed(text: str, names: Iterable[str]) -> set[str]:
    glob = _glob(text)
    return {name for name in names if glob.match(fold(name))}


def is_glob(fleet: Fleet, text: str) -> bool:
    return bool(re.search("[*?]", fold(text))) and not names_in(fleet).targets("instance", text)


def compartment_paths(fleet: Fleet, text: str) -> set[str]:
    """This returns the compartments that are meant, with all those below them."""
    paths = set(fleet.compartments.values())
    wanted = fold(fleet.compartments.get(fold(text), text)).replace(" / ", "/").strip("/")
    if wanted == "root":
        return paths | {instance.compartment for instance in fleet.instances.values()}
    wanted = wanted.removeprefix("root/")
    named = names_in(fleet).targets("compartment", wanted)
    tops = tuple(f"{top}/" for top in named or _globbed(wanted, paths) | _globbed(f"*/{wanted}", paths))
    if found := {path for path in paths if f"{path}/".startswith(tops)}:
        return found
    raise UnknownName("compartment", text, paths)


def regions(fleet: Fleet, text: str) -> set[str]:
    if found := names_in(fleet).targets("region", fold(text).replace(" ", "")) or _globbed(
        text, fleet.regions
    ):
        return set(found)
    raise UnknownName("region", text, fleet.regions)


def tag_value(instance: Resource, key: str) -> str | None:
    wanted = fold(key)
    return next((value for name, value in instance.tags.items() if wanted in _folded_keys(name)), None)


def matching(fleet: Fleet, scope: Scope) -> list[Resource]:
    among = fleet.of_kinds(*scope.kinds)
    instances: Iterable[Resource] = among.values()
    if scope.instances:
        instances = {i.id: i for text in scope.instances for i in _named(fleet, text, scope, among)}.values()
    for kind in list(KINDS)[1:]:
        if text := getattr(scope, kind):
            instances = filter(_predicate(fleet, kind, text), instances)
    excluded: set[str] = set()
    for text in {fold(text): text for text in scope.exclude or ()}.values():
        excluded.update(instance.id for instance in _excluded(fleet, text))
    return [instance for instance in instances if instance.id not in excluded]


def _predicate(fleet: Fleet, kind: str, text: str) -> Callable[[Resource], bool]:
    if kind == "tag":
        pairs = _tag_pairs(fleet, text)
        return lambda instance: not pairs.isdisjoint(instance.tags.items())
    if kind == "compartment":
        values = compartment_paths(fleet, text)
    elif kind == "region":
        values = regions(fleet, text)
    else:
        values = _attribute_values(fleet, kind, text)
    return lambda instance: getattr(instance, kind) in values


def _excluded(fleet: Fleet, text: str) -> Iterable[Resource]:
    unknown = []
    for kind in ("instance", "compartment", "region", *GROUPS, "tag", "shape"):
        try:
            if kind == "instance":
                return find(fleet, text, fleet.resources)
            return filter(_predicate(fleet, kind, text), fleet.resources.values())
        except UnknownName as error:
            unknown.append(error)
    if "=" in fold(text):
        raise next(error for error in unknown if error.kind == "tag")
    best = max(map(_closeness, unknown))
    raise next(error for error in unknown if _closeness(error) >= best - _AS_CLOSE)


def _closeness(error: UnknownName) -> float:
    """This is how alike, out of 100, the mistyped name and its best suggestion are."""
    # One word of a compartment's path or of a tag is enough to name it.
    spellings = (part for name in error.suggestions for part in (name, *re.split("[/=]", name)))
    return max((fuzz.ratio(fold(error.text), fold(spelling)) for spelling in spellings), default=0)


def _tag_pairs(fleet: Fleet, text: str) -> set[tuple[str, str]]:
    if found := names_in(fleet).targets("tag", text, re.sub(r" ?([=:]) ?", r"\1", fold(text))):
        return set(found)
    known = {
        f"{key}={value}": (key, value) for i in fleet.resources.values() for key, value in i.tags.items()
    }
    if "=" in text and (pairs := _globbed(text, known) | _globbed(f"*.{text}", known)):
        return {known[pair] for pair in pairs}
    raise UnknownName("tag", text, known)


@lru_cache(maxsize=4096)
def _folded_keys(key: str) -> set[str]:
    return key_spellings(fold(key))


def _attribute_values(fleet: Fleet, kind: str, text: str) -> set[str]:
    values = {getattr(instance, kind) for instance in fleet.resources.values()} - {""}
    found = set(names_in(fleet).targets(kind, text)) or _globbed(text, values)
    short = re.fullmatch(r"(?:([a-z]+-)ad|ad|fd|\w+[ -]domain)?[ -]?(\d)", fold(text))
    if short and not found and kind.endswith("_domain"):
        ending = f"{short[1]}ad-{short[2]}" if short[1] else f"-{short[2]}"
        found = {value for value in values if fold(value).endswith(ending)}
    if not found:
        raise UnknownName(kind, text, values)
    return found
