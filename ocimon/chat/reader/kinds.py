"""This module settles which kinds of resource a question is about, and makes a call for each."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pydantic import ValidationError

from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.catalog.kinds import METRICS_BY_KEY, RESOURCE_KINDS
from ocimon.chat.reader.sentence import CannotRead
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.kinds import AnyKindScope, KindScope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.selection import UnknownName, find, matching
from ocimon.tools.kit.tool import ArgumentValues, Tool


def metric_of(key: str) -> Metric:
    """Where only its title or unit matters, the first kind's metric stands for all of that key."""
    return METRICS_BY_KEY[key][0]


def having(key: str) -> list[str]:
    return [metric.kind for metric in METRICS_BY_KEY[key]]


def kinds_in(fleet: Fleet, scope: ArgumentValues | None = None) -> list[str]:
    """These kinds of service are in a scope. A name that is not known narrows nothing."""
    found = list(fleet.services.values())
    places = {k: v for k, v in (scope or {}).items() if k in Scope.model_fields and k != "instances"}
    if found and places:
        with suppress(UnknownName):
            found = [one for one in matching(fleet, AnyKindScope(**places)) if one.kind != INSTANCE]
    return _in_order({service.kind for service in found})


def kinds_named(name: str, fleet: Fleet) -> list[str]:
    with suppress(UnknownName):
        if fleet.services:
            return _in_order({resource.kind for resource in find(fleet, name, fleet.resources)})
    return []


def _scope_of(given: ArgumentValues) -> AnyKindScope:
    try:
        return AnyKindScope(**{key: value for key, value in given.items() if key in Scope.model_fields})
    except ValidationError:
        raise CannotRead from None


def _in_order(kinds: Collection[str]) -> list[str]:
    return [kind for kind in RESOURCE_KINDS if kind in kinds]


def _able(given: ArgumentValues) -> list[str]:
    return having(given["metric_type"]) if "metric_type" in given else list(RESOURCE_KINDS)


def _alike(kind: str, among: Sequence[str]) -> list[str]:
    """People say "the databases" of every kind that has that role."""
    role = RESOURCE_KINDS[kind].role
    return [other for other in among if other == kind or (role and RESOURCE_KINDS[other].role == role)]


@dataclass(frozen=True)
class Kinds:
    fleet: Fleet
    said: Sequence[str]
    """The question has a word for these, such as "databases"."""
    previous: Result | None
    namesakes: ArgumentValues
    """That word also means the instances of this scope."""

    def meant(self, given: ArgumentValues) -> list[str]:
        """Names tell the kinds, or else a word, the earlier answer or the metric."""
        able = _able(given)
        told = self._named(given) or self._present(self.said, given) or self._shown(given)
        if kinds := [kind for kind in told or self._assumed(given, able) if kind in able]:
            return kinds
        raise CannotRead

    def _assumed(self, given: ArgumentValues, able: Sequence[str]) -> list[str]:
        """A follow-up stays with its kind, or else with its role. A fresh question is about instances."""
        earlier = given.get("kind", INSTANCE)
        if earlier in able:
            return [earlier]
        there = [kind for kind in (INSTANCE, *kinds_in(self.fleet, given)) if kind in able]
        return _alike(earlier, there) or (there and _alike(there[0], there))

    def main_metrics(self, given: ArgumentValues) -> list[str]:
        metrics = (metric for kind in self.meant(given) for metric in RESOURCE_KINDS[kind].main_metrics)
        return list(dict.fromkeys(metric.key for metric in metrics))

    def split(self, tool: Tool, given: ArgumentValues) -> Iterator[ArgumentValues]:
        """This yields the arguments of a call for each kind, and of one for the instances named after it."""
        hosts = self._hosts(tool, given)
        if hosts is None:
            yield from self._by_kind(tool, given)
            return
        managed: list[ArgumentValues] = []
        with suppress(CannotRead):  # Only instances may have the metric or the tool.
            if {*self.said} & {*kinds_in(self.fleet, given)}:
                managed = list(self._by_kind(tool, given))
        if managed and "instances" in managed[0] and "instances" in hosts:
            yield hosts | {"instances": [*managed[0]["instances"], *hosts["instances"]]}
        else:
            yield from (*managed, hosts)

    def _hosts(self, tool: Tool, given: ArgumentValues) -> ArgumentValues | None:
        """These arguments ask the same of the namesakes, if the scope has any and they have the metric."""
        is_taken = {"instances", *self.namesakes} & given.keys() or given.get("within") == "previous"
        if not self.namesakes or is_taken or INSTANCE not in _able(given):
            return None
        hosts = {key: value for key, value in given.items() if key != "kind"} | self.namesakes
        with suppress(UnknownName):
            if any(one.kind == INSTANCE for one in matching(self.fleet, _scope_of(hosts))):
                return hosts | ({"kind": INSTANCE} if issubclass(tool.arguments, AnyKindScope) else {})
        return None

    def _by_kind(self, tool: Tool, given: ArgumentValues) -> Iterator[ArgumentValues]:
        rest = {key: value for key, value in given.items() if key != "kind"}
        if not tool.takes("kind"):
            yield rest | {"instances": self._members(tool, rest)} if {*self.said} - {INSTANCE} else rest
        elif issubclass(tool.arguments, KindScope):
            kinds = self.meant(given)
            yield from (self._of_kind(rest, kind, is_alone=len(kinds) == 1) for kind in kinds)
        elif "instances" in given:
            yield rest
        elif {*self.said} - {INSTANCE}:
            yield from (rest | {"kind": kind} for kind in self._present(self.said, given))
        else:
            yield rest if self.said else given

    def _members(self, tool: Tool, given: ArgumentValues) -> list[str]:
        """A tool that covers every kind, but cannot be told one, is given the names of its members."""
        kinds = getattr(tool.arguments.model_construct(**given), "kinds", ())
        if INSTANCE in self.said or not {*self.said} <= {*kinds}:
            raise CannotRead
        if "instances" in given:
            return list(given["instances"])
        with suppress(UnknownName):
            members = [one for one in matching(self.fleet, _scope_of(given)) if one.kind in self.said]
            if members:
                return sorted(self.fleet.labels[one.id] for one in members)
        raise CannotRead

    def _of_kind(self, given: ArgumentValues, kind: str, is_alone: bool) -> ArgumentValues:
        if "instances" in given and not is_alone:
            own = [name for name in given["instances"] if kind in self._bearers(name, given)]
            given = given | {"instances": own}
        return given if kind == INSTANCE else given | {"kind": kind}

    def _named(self, given: ArgumentValues) -> list[str]:
        return _in_order({kind for name in given.get("instances", ()) for kind in self._bearers(name, given)})

    def _bearers(self, name: str, given: ArgumentValues) -> Sequence[str]:
        """A name is an instance's unless something says otherwise. The tool says what an unknown one is."""
        able = _able(given)
        kinds = kinds_named(name, self.fleet) or self.said or able[:1]
        kinds = [kind for kind in kinds if kind in self.said] or kinds
        kinds = [kind for kind in kinds if kind in able] or kinds
        return [INSTANCE] if INSTANCE in kinds else kinds

    def _shown(self, given: ArgumentValues) -> list[str]:
        rows = self.previous.rows if self.previous and given.get("within") == "previous" else ()
        shown = (self.fleet.resources.get(row.get("id") or "") for row in rows)
        return _in_order({resource.kind for resource in shown if resource})

    def _present(self, kinds: Sequence[str], given: ArgumentValues) -> list[str]:
        """One kind is kept in any case, so that the answer says that there is none."""
        there = [INSTANCE, *kinds_in(self.fleet, given)] if len(kinds) > 1 else kinds
        return [kind for kind in kinds if kind in there] or list(kinds[:1])
