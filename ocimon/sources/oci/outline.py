"""This module describes instances from Search and their metrics, with no call for each compartment."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import ceil

from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU
from ocimon.core.times import LATE, MINUTE, Window, floor
from ocimon.sources.oci import streams
from ocimon.sources.oci.connection import Connection
from ocimon.sources.oci.tenancy import Place
from ocimon.sources.protocol import MAX_STREAMS, MetricRequest

_STREAMS = MAX_STREAMS * 3 // 4


def read_reporting(connection: Connection, region: str, indexed: Sequence[Resource]) -> list[Resource]:
    """These instances have sent their CPU lately. A large region is read in parts, by how OCIDs end."""
    window = Window.ending(floor(connection.clock(), MINUTE), LATE)
    endings, parts = sorted({f"*{instance.id[-1]}" for instance in indexed}), ceil(len(indexed) / _STREAMS)
    whole = MetricRequest(CPU, "mean", MINUTE, window, region, connection.tenancy_id, subtree=True)
    requests = [
        replace(whole, resource_ids=tuple(endings[n::parts]) if parts > 1 else ()) for n in range(parts)
    ]
    return [seen for request in requests for seen in streams.read(connection, request).sightings]


def outlines(indexed: Sequence[Resource], reporting: Sequence[Resource]) -> dict[Place, list[Resource]]:
    """Search can lag, so a place is outlined only if its metrics bear out all that Search says of it."""
    heard = _by_place(reporting)
    agreed = {}
    for place, found in _by_place(indexed).items():
        live, seen = [i for i in found.values() if i.state != "TERMINATED"], heard.get(place, {})
        if all(i.running for i in live) and {i.id: i.name for i in live} == {
            k: i.name for k, i in seen.items()
        }:
            agreed[place] = [_outlined(instance, seen[instance.id]) for instance in live]
    return agreed


def _outlined(indexed: Resource, seen: Resource) -> Resource:
    known = {key: getattr(indexed, key) for key in ("compartment", "state", "tags", "created")}
    return replace(seen, **known, outlined=True)


def _by_place(instances: Sequence[Resource]) -> Mapping[Place, dict[str, Resource]]:
    places = defaultdict[Place, dict[str, Resource]](dict)
    for instance in instances:
        places[Place(instance.region, instance.compartment_id)][instance.id] = instance
    return places
