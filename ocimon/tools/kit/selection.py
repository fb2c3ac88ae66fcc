"""Finding the instances that a scope means, however its names were typed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from rapidfuzz import fuzz, process

from ocimon.catalog.fleet import Fleet, Instance
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _, one_of
from ocimon.core.text import fold
from ocimon.tools.kit.arguments import Scope

Test = Callable[[Instance], bool]

KINDS = {
    "instance": N_("instance"),
    "compartment": N_("compartment"),
    "region": N_("region"),
    "tag": N_("tag"),
    "pool": N_("pool"),
    "shape": N_("shape"),
    "availability_domain": N_("availability domain"),
    "fault_domain": N_("fault domain"),
    "image": N_("image"),
}
_AS_CLOSE = 10
"""Suggestions that differ by no more than this in closeness are equally good, and the commoner kind wins."""
_CITIES = {"東京": "tokyo", "大阪": "osaka", "アッシュバーン": "ashburn", "フェニックス": "phoenix"}


def kind_title(kind: str) -> str:
    return _(KINDS[kind])


class UnknownName(InputError):
    def __init__(self, kind: str, text: str, known: Iterable[str]) -> None:
        self.kind = kind
        self.text = text
        close = process.extract(
            text, sorted(set(known)), scorer=fuzz.WRatio, processor=fold, limit=3, score_cutoff=60
        )
        self.suggestions = [match[0] for match in close]
        super().__init__(
            _('No {kind} matches "{text}".', kind=kind_title(kind), text=text),
            _("Did you mean {names}?", names=one_of(self.suggestions)) if self.suggestions else "",
        )


def find(fleet: Fleet, text: str) -> list[Instance]:
    """By OCID, name, label, private IP or host name; failing those, as a glob."""
    wanted, names = fold(text), _spoken_names(fleet)
    if instance := fleet.instances.get(wanted) or _twin_labels(fleet).get(wanted):
        return [instance]
    if found := names.get(wanted):
        return [instance for instance in found if fold(instance.name) == wanted] or found
    if is_glob(fleet, text):
        glob = _glob(*(re.escape(piece).replace(r"\?", ".") for piece in re.split(r"\*+", wanted)))
        if matches := {i.id: i for name in names if glob.fullmatch(name) for i in names[name]}:
            return list(matches.values())
    raise UnknownName("instance", text, (i.name for i in fleet.instances.values()))


def is_glob(fleet: Fleet, text: str) -> bool:
    """Brackets are common in names and rare in globs, so only `*` and `?` are special."""
    wanted = fold(text)
    return ("*" in wanted or "?" in wanted) and not (
        wanted in _spoken_names(fleet) or wanted in _twin_labels(fleet)
    )


def compartment_paths(fleet: Fleet, text: str) -> set[str]:
    """The compartments meant, with all those below them."""
    paths = set(fleet.compartments.values())
    wanted = fold(fleet.compartments.get(fold(text), text)).replace(" / ", "/").strip("/")
    if wanted == "root":
        return paths | {i.compartment for i in fleet.instances.values()}
    wanted = wanted.removeprefix("root/")
    # A path can lead through a compartment that may not itself be listed.
    lineage = {
        "/".join(parts[:n]) for parts in (p.split("/") for p in paths) for n in range(1, len(parts) + 1)
    }
    tops = [p for p in lineage if fold(p) == wanted] or [p for p in lineage if fold(p).endswith(f"/{wanted}")]
    if not tops:
        raise UnknownName("compartment", text, paths)
    return {path for path in paths if f"{path}/".startswith(tuple(f"{top}/" for top in tops))}


def regions(fleet: Fleet, text: str) -> set[str]:
    wanted = _CITIES.get(fold(text), fold(text).replace(" ", ""))
    found = {region for region in fleet.regions if f"-{wanted}-" in f"-{region}-"}
    # The three-letter key, such as nrt, stands in most OCIDs.
    found = found or {i.region for i in fleet.instances.values() if i.id.split(".")[3:4] == [wanted]}
    if not found:
        raise UnknownName("region", text, fleet.regions)
    return found


def tag_value(instance: Instance, key: str) -> str | None:
    """A defined tag also answers to its key without the namespace."""
    wanted = fold(key)
    values = (value for name, value in instance.tags.items() if wanted in _tag_keys(name))
    return next(values, None)


def matching(fleet: Fleet, scope: Scope) -> list[Instance]:
    instances: Iterable[Instance] = fleet.instances.values()
    if scope.instances:
        instances = {i.id: i for text in scope.instances for i in find(fleet, text)}.values()
    for kind in list(KINDS)[1:]:
        if text := getattr(scope, kind):
            instances = filter(_test(fleet, kind, text), instances)
    excluded: set[str] = set()
    for text in {fold(text): text for text in scope.exclude or ()}.values():
        excluded.update(instance.id for instance in _excluded(fleet, text))
    return [instance for instance in instances if instance.id not in excluded]


def _test(fleet: Fleet, kind: str, text: str) -> Test:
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


def _excluded(fleet: Fleet, text: str) -> Iterable[Instance]:
    unknown = []
    for kind in ("instance", "compartment", "region", "pool", "tag", "shape"):
        try:
            if kind == "instance":
                return find(fleet, text)
            return filter(_test(fleet, kind, text), fleet.instances.values())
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
    pairs = {pair for instance in fleet.instances.values() for pair in instance.tags.items()}
    wanted = re.sub(r" ?([=:]) ?", r"\1", fold(text))
    for spellings in (
        lambda key, value: [f"{name}{sign}{fold(value)}" for name in _tag_keys(key) for sign in "=:"],
        lambda key, value: _tag_keys(key),
        lambda key, value: [fold(value)],
    ):
        if found := {pair for pair in pairs if {wanted, fold(text)} & set(spellings(*pair))}:
            return found
    raise UnknownName("tag", text, (f"{key}={value}" for key, value in pairs))


@lru_cache(maxsize=4096)
def _tag_keys(name: str) -> tuple[str, str]:
    return fold(name), fold(name).rpartition(".")[2]


def _attribute_values(fleet: Fleet, kind: str, text: str) -> set[str]:
    values = {getattr(instance, kind) for instance in fleet.instances.values()} - {""}
    wanted = fold(text)
    found = {value for value in values if fold(value) == wanted}
    if kind == "pool":
        found |= {i.pool for i in fleet.instances.values() if i.pool_id == wanted}
    elif kind == "shape":
        found = found or {value for value in values if f".{wanted}." in f".{fold(value)}."}
    elif short := re.fullmatch(r"(?:([a-z]+-)ad|ad|fd|\w+[ -]domain)?[ -]?(\d)", wanted):
        ending = f"{short[1]}ad-{short[2]}" if short[1] else f"-{short[2]}"
        found = found or {value for value in values if kind != "image" and fold(value).endswith(ending)}
    if not found:
        raise UnknownName(kind, text, values)
    return found


def _glob(first: str, *rest: str) -> re.Pattern[str]:
    """Atomic groups keep a pattern with many stars from taking exponential time."""
    if not rest:
        return re.compile(first)
    return re.compile(first + "".join(f"(?>.*?{piece})" for piece in rest[:-1]) + f".*{rest[-1]}")


@lru_cache(maxsize=2)
def _spoken_names(fleet: Fleet) -> Mapping[str, list[Instance]]:
    """What people call each instance: its name, addresses and host names, also without their domain."""
    names = defaultdict(list)
    for instance in fleet.instances.values():
        hosts = (address.split(".")[0] for address in instance.addresses if address[:1].isalpha())
        for name in {fold(name) for name in (instance.name, *instance.addresses, *hosts)}:
            names[name].append(instance)
    return dict(names)


@lru_cache(maxsize=2)
def _twin_labels(fleet: Fleet) -> Mapping[str, Instance]:
    return {fold(fleet.labels[i.id]): i for i in fleet.instances.values() if fleet.labels[i.id] != i.name}
