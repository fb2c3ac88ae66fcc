"""What was done in the demo's tenancy. Each change follows from the story of a machine or a service."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ocimon.catalog.change import Change, ChangeType
from ocimon.catalog.fleet import Resource
from ocimon.sources.demo.signals import DAY, HOUR, Machine, minute_of
from ocimon.sources.demo.tenancy import GROUP_NAMES, RELEASE_EVERY, WEB_POOL, moment_of, ocid, pool_members

_PIPELINE, _ON_CALL, _DBA = "deploy-pipeline", "oncall@example.com", "dba@example.com"
_POOL_SERVICE, _AUTOSCALING = "instance-pool-service", "autoscaling-service"
_DEPLOYED_BEFORE = 3
_ROUTINES: dict[str, tuple[ChangeType, str, int, int, bool]] = {
    "loadtest-01": ("resize", _ON_CALL, 5 * DAY, 7 * HOUR + 12, False),
    "reporting-db": ("database", _DBA, 3 * DAY, HOUR + 40, False),
    "catalog-mysql": ("database", _DBA, 4 * DAY, 15 * HOUR + 25, True),
}
"""Each has a type, an actor, how often and from which minute it happens, and whether it fails."""


def changes(
    seed: int, machines: Sequence[Machine], services: Sequence[Resource], minutes: range
) -> Iterator[Change]:
    for machine in machines:
        yield from _story(machine, minutes)
    for resource in (*(machine.instance for machine in machines), *services):
        if resource.name in _ROUTINES:
            what, actor, every, first, failed = _ROUTINES[resource.name]
            for minute in _each(every, first, minutes):
                yield replace(_change(minute, what, resource, actor), failed=failed)
    for member in pool_members(seed, range(minutes.start - 1, minutes.stop + 1)):
        yield from (change for minute, change in _life(member) if minute in minutes)


def _each(every: int, first: int, minutes: range) -> range:
    return range(minutes.start + (first - minutes.start) % every, minutes.stop, every)


def _change(minute: int, what: ChangeType, on: Resource, actor: str) -> Change:
    return Change(moment_of(minute), what, on.region, on.compartment_id, on.id, on.name, actor)


def _deployment(minute: int, application: str, near: Resource) -> Change:
    name = f"{application}-{moment_of(minute):%y%m%d.%H%M}"
    deployment = replace(near, id=ocid("devopsdeployment", name, near.region), name=name)
    return _change(minute, "deployment", deployment, _PIPELINE)


def _story(machine: Machine, minutes: range) -> Iterator[Change]:
    """A deployment comes before each checkout incident and each step of the API. A reboot ends a silence."""
    instance = machine.instance
    application = instance.name.rpartition("-")[0]
    if application in ("checkout-api", "api") and (episode := machine.cpu_episode or machine.memory_episode):
        for minute in _each(episode.every, episode.start - _DEPLOYED_BEFORE, minutes):
            yield _deployment(minute, application, instance)
    if silence := machine.silence:
        for minute in _each(silence.every, silence.start + silence.points[-1][0] - 1, minutes):
            yield _change(minute, "reboot", instance, _ON_CALL)


def _life(member: Machine) -> Iterator[tuple[int, Change]]:
    """A member that stays under a day is autoscaling's. The others come and go with releases."""
    instance, launch, end = (
        member.instance,
        minute_of(member.instance.created or moment_of(0)),
        member.life.stop,
    )
    pool = replace(instance, id=WEB_POOL, name=GROUP_NAMES[WEB_POOL])
    steps: list[tuple[int, ChangeType, Resource, str]] = [
        (launch, "launch", instance, _POOL_SERVICE),
        (end, "termination", instance, _POOL_SERVICE),
    ]
    if len(member.life) < DAY:
        steps += [(launch - 1, "scale_out", pool, _AUTOSCALING), (end - 1, "scale_in", pool, _AUTOSCALING)]
    elif launch % RELEASE_EVERY == 0:
        steps.append((launch - 1, "pool_update", pool, _PIPELINE))
    return ((step[0], _change(*step)) for step in steps)
