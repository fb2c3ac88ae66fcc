"""This module finds the groups of instances that can be taken to carry one another's load."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile
from string import ascii_letters, digits
from typing import Literal

from ocimon.catalog.fleet import UNLISTED, Resource
from ocimon.core.text import fold

GroupKind = Literal["node_pool", "pool", "name"]

_ROLE = re.compile(
    r"(?<![a-z])(?:primary|secondary|master|slave|replica|leader|follower|active|passive|standby|stby"
    r"|sby|dr|failover|spare|[a-c])(?![a-z])|プライマリー?|セカンダリー?|スタンバイ|レプリカ|(?:現用|稼働|待機|予備)[系機]?|号機"
)
"""These parts of a name tell the members of one group apart, as numbers do."""
_WORD = re.compile(r"[^\W\d_]+")
_UNNAMED = ((), ("instance",), ("vm",))
"""A name such as `vm-012`, or the console's `instance-20250101-0900`, does not say what a machine is for."""
_DIVIDING_TAGS = frozenset({"env", "environment", "stage", "app", "application", "service"})
"""Instances that are named alike, but differ in one of these tags, do different work."""


@dataclass(frozen=True, eq=False)
class Group:
    name: str
    kind: GroupKind
    members: Sequence[Resource]
    """They are in any state, since those that have gone once carried part of the load."""

    @cached_property
    def running(self) -> list[Resource]:
        return [member for member in self.members if member.running]


def sharing_groups(instances: Iterable[Resource]) -> list[Group]:
    """A group is a node pool, an instance pool, or instances of one place that are named alike.

    Each has a running member. Unlike peers, instances are never grouped just for having one size.
    """
    alike: dict[tuple[GroupKind, Hashable], list[Resource]] = defaultdict(list)
    for one in instances:
        if one.node_pool_id:
            alike["node_pool", one.node_pool_id].append(one)
        elif one.pool_id:
            alike["pool", one.pool_id].append(one)
        elif (stem := _stem(one.name)) not in _UNNAMED:
            alike["name", (one.region, one.compartment_id, stem)].append(one)
    groups: list[Group] = []
    for (kind, _key), members in alike.items():
        members.sort(key=lambda member: (not member.running, member.name, member.id))
        groups += (
            _named_alike(members) if kind == "name" else [Group(getattr(members[0], kind), kind, members)]
        )
    return _told_apart([group for group in groups if group.running])


def _stem(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_ROLE.sub(" ", fold(name))))


def _named_alike(members: Sequence[Resource]) -> Iterator[Group]:
    """A member that lacks a tag goes with those that have it, unless they disagree about it."""
    tags = {member.id: _dividing_tags(member) for member in members}
    values = Counter(key for key, _value in {pair for its in tags.values() for pair in its.items()})
    disputed = sorted(key for key, count in values.items() if count > 1)
    parts = defaultdict(list)
    for member in (member for member in members if member.state != UNLISTED):
        parts[tuple(tags[member.id].get(key, "") for key in disputed)].append(member)
    # Nothing says which part an unlisted member was in, so its load counts in each.
    unlisted = [member for member in members if member.state == UNLISTED]
    for differences, part in parts.items():
        names = [member.name for member in part if not member.state.startswith("TERMINAT")]
        if len(names) > 1:
            yield Group(" ".join(filter(None, (_glob(names), *differences))), "name", [*part, *unlisted])


def _dividing_tags(instance: Resource) -> dict[str, str]:
    tags = ((key.rpartition(".")[2].casefold(), value) for key, value in instance.tags.items())
    return {key: fold(value) for key, value in tags if key in _DIVIDING_TAGS}


def _glob(names: Sequence[str]) -> str:
    """The names `web-01.prod` and `web-02.prod` give `web-*.prod`."""
    if len(set(names)) == 1:
        return names[0]
    start = _common_start(names)
    end = _common_start([name[len(start) :][::-1] for name in names])[::-1]
    return f"{start}*{end}" if start or end else f"*{_stem(names[0])[0]}*"


def _common_start(names: Sequence[str]) -> str:
    """It does not end inside a number or an English word that goes on differently."""
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = "".join(letters[0] for letters in shared).rstrip(digits)
    is_mid_word = any(name[len(start) : len(start) + 1].isalpha() for name in names)
    return start.rstrip(ascii_letters) if is_mid_word else start


def _told_apart(groups: Sequence[Group]) -> list[Group]:
    """Groups of one name are told apart as instances are."""
    names = [group.name for group in groups]
    for detail in ("{0.compartment}", "{0.compartment}, {0.region}", "{0.compartment}, …{1}"):
        uses = Counter(names)
        for at, group in enumerate(groups):
            if uses[names[at]] > 1:
                first = group.running[0]
                ocid = first.node_pool_id or first.pool_id or first.id
                names[at] = f"{group.name} ({detail.format(first, ocid[-8:])})"
    return [replace(group, name=name) for group, name in zip(groups, names, strict=True)]
