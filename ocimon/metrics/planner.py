"""These pure functions turn missing points into requests that stay under OCI's caps."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, count
from math import ceil

from ocimon.catalog.fleet import INSTANCE, Fleet, Resource
from ocimon.catalog.metric import CPU
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, MINUTE, Window, floor
from ocimon.metrics.block import Block, Mask, rows_with
from ocimon.metrics.churn import Churn, Target
from ocimon.metrics.grid import cover
from ocimon.sources.protocol import MAX_FILTER_VALUES, MAX_POINTS, MAX_STREAMS, MetricRequest

# Renamed and unlisted instances add streams that the inventory cannot foresee.
_STREAMS = MAX_STREAMS * 95 // 100
_POINTS = MAX_POINTS * 98 // 100
# With this many known instances, every ending that an OCID can have is among theirs.
_ALL_ENDINGS = 500
# Each costs a few requests, and only its past could matter.
_EMPTY_SURVEYED = 30
# Over so short a time, coarser buckets would save few points, and cost two more requests.
_SURVEYED_HOURLY = 2 * DAY
_STREAMS_A_REQUEST = 1_000
"""One more request is worth making if it saves decoding the dimensions of this many streams."""
_BYSTANDERS = 500
"""A query may as well read this many departed members as take more requests to leave them out."""

_Filter = tuple[tuple[str, ...], int]
"""The patterns of a filter come with the number of instances that they select."""


def plan(
    block: Block,
    missing: Mask,
    fleet: Fleet,
    subtree_regions: Collection[str],
    churns: Mapping[Target, Churn] | None = None,
) -> list[MetricRequest]:
    """The requests between them read every missing point, and none twice.

    But a request that leaves out pools is not to be believed about any instance that they may have held.
    """

    def by_target(instances: Iterable[Resource]) -> dict[Target, list[str]]:
        targets = defaultdict(list)
        for instance in instances:
            if fleet.tenancy_id and instance.region in subtree_regions:
                targets[instance.region, fleet.tenancy_id, True].append(instance.id)
            else:
                # Points stay in the compartment that the instance was in when it sent them.
                for compartment_id in {instance.compartment_id, *instance.former_compartment_ids}:
                    targets[instance.region, compartment_id, False].append(instance.id)
        return targets

    requests = []
    for window in windows_lacking(block, missing):
        lacking = (block.instances[row] for row in rows_with(missing[:, block.columns(window)]).tolist())
        # The fleet may know of a former compartment that the asker's older copy does not.
        needed = by_target(fleet.instances.get(i.id, i) for i in lacking)
        residents = by_target(i for i in fleet.instances.values() if i.existed_in(window))
        for target, ids in needed.items():
            whole = MetricRequest(block.metric, block.aggregate, block.step, window, *target)
            everyone = list(dict.fromkeys([*residents[target], *ids]))
            if (churn := (churns or {}).get(target)) and _is_worth_avoiding(churn, whole, ids, fleet):
                known = {i.id: i for i in chain(block.instances, fleet.instances.values())}
                held = {ocid for ocid in everyone if churn.may_have_held(known[ocid])}
                requests += _filtered(whole, [ocid for ocid in ids if ocid in held])
                ids, everyone = ([ocid for ocid in some if ocid not in held] for some in (ids, everyone))
                broad = _unfiltered(replace(whole, without_pools=tuple(churn.pools)), everyone)
            else:
                broad = _unfiltered(whole, everyone)
            narrow = _filtered(whole, ids)
            # When most are needed, reading all also finds the instances that are no longer listed.
            requests += broad if 2 * len(ids) > len(everyone) or len(broad) < len(narrow) else narrow
    return requests


def _is_worth_avoiding(churn: Churn, request: MetricRequest, ids: Iterable[str], fleet: Fleet) -> bool:
    """It is, if a query of everything would mostly bring departed members that nobody asked for."""
    members = (i for ocid in ids if (i := fleet.instances.get(ocid)) and i.pool_id in churn.pools)
    wanted = sum(not member.running for member in members)
    names_pools = request.metric.namespace == CPU.namespace
    return names_pools and churn.departures(request.window.length) - wanted > max(_BYSTANDERS, 4 * wanted)


def plan_series(request: MetricRequest, churn: Churn, fleet: Fleet) -> list[MetricRequest]:
    """OCI's cap counts the members behind a pool's series, so it is read a stretch of time at once."""
    running = sum(i.running and i.pool_id in request.pools for i in fleet.instances.values())
    a_bucket = sum(churn.pools[pool] for pool in request.pools) * (request.step / DAY)
    return _by_time(request, max(1, min(_room(len(request.pools)), int((_STREAMS - running) / a_bucket))))


def survey_blocks(window: Window, region: str, fleet: Fleet, now: datetime) -> list[Block]:
    """These blocks show what ran in a window. They follow one another, oldest first."""
    known = [i for i in fleet.instances.values() if i.region == region and i.existed_in(window)]
    if now - window.start <= HOUR:
        # The overview charts these very points.
        return [Block(CPU, "mean", MINUTE, Window(floor(window.start, MINUTE), window.end), known)]
    # These are counts that a mean of CPU reads anyway.
    step = HOUR if now - window.start <= _SURVEYED_HOURLY else DAY
    whole = Window(floor(window.start, step), floor(now, FIVE_MINUTES))
    segments = cover(whole, now, step, thrifty=True)
    return [Block(CPU, "count", segment.step, segment.window, known) for segment in segments]


def plan_survey(
    block: Block, region: str, fleet: Fleet, subtree: bool, besides: Sequence[Churn] = ()
) -> list[MetricRequest]:
    """The requests span a region, even where no instance is known, to see what ran outside `besides`."""
    residents: dict[str, list[Resource]] = defaultdict(list)
    for instance in block.instances:
        residents[instance.compartment_id].append(instance)
    if subtree and fleet.tenancy_id:
        residents = {fleet.tenancy_id: list(block.instances)}
    elif residents and len(empty := fleet.compartments.keys() - residents.keys()) <= _EMPTY_SURVEYED:
        residents |= {compartment_id: [] for compartment_id in empty}
    whole = MetricRequest(block.metric, block.aggregate, block.step, block.window, region, "", subtree)
    pools, requests = {churn.target: tuple(churn.pools) for churn in besides}, []
    for at, instances in residents.items():
        request = replace(whole, compartment_id=at, without_pools=pools.get((region, at, subtree), ()))
        requests += _unfiltered(request, [i.id for i in instances if i.pool_id not in request.without_pools])
    return requests


def split(request: MetricRequest, fleet: Fleet) -> list[MetricRequest]:
    """Smaller requests replace one that was refused. There are none if it cannot be made smaller."""
    if pools := request.pools:
        if request.buckets > 1:
            return _by_time(request, ceil(request.buckets / 2))
        return [replace(request, pools=half) for half in (pools[::2], pools[1::2])] if pools[1:] else []
    if len(patterns := request.resource_ids) > 1:
        return [replace(request, resource_ids=half) for half in (patterns[::2], patterns[1::2])]
    ids = [i.id for i in fleet.instances.values() if request.covers(i) and i.existed_in(request.window)]
    if request.metric.kind != INSTANCE and len(ids) > 1:  # All are listed, and any may have many streams.
        return [part for half in (ids[::2], ids[1::2]) for part in _filtered(request, half)]
    if len(ids) < _ALL_ENDINGS and request.buckets > 1:
        return _by_time(request, ceil(request.buckets / 2))
    if len(ids) < _ALL_ENDINGS or patterns:
        return []
    most = len(ids) * 2 // 3
    return [replace(request, resource_ids=part) for part, _ in _dealt(_endings(ids, most), most)]


def windows_lacking(block: Block, missing: Mask) -> Iterator[Window]:
    """In each bucket of one of these windows, about the same number of rows lack points."""
    lacking = missing.sum(axis=0)
    while lacking.any():
        first = stop = int(lacking.argmax())
        alike = 2 * lacking > lacking[first]
        while first > 0 and alike[first - 1]:
            first -= 1
        while stop < len(alike) and alike[stop]:
            stop += 1
        lacking[first:stop] = 0
        yield Window(block.window.start + first * block.step, block.window.start + stop * block.step)


def _filtered(request: MetricRequest, ids: Sequence[str]) -> list[MetricRequest]:
    streams = request.metric.streams
    size = min(MAX_FILTER_VALUES, _STREAMS // streams)
    batches = (replace(request, resource_ids=tuple(ids[at : at + size])) for at in range(0, len(ids), size))
    return [part for batch in batches for part in _by_time(batch, _room(streams * len(batch.resource_ids)))]


def _unfiltered(request: MetricRequest, ids: Sequence[str]) -> list[MetricRequest]:
    if (streams := len(ids) * request.metric.streams) <= _STREAMS:
        return _by_time(request, _room(streams))
    if request.metric.streams > 1:
        return _filtered(request, ids)
    # Each slice of time sends every stream's dimensions again, while small filters leave replies part empty.
    endings, options = _endings(ids, _STREAMS), []
    for slices in range(1, max(1, request.buckets * _STREAMS // _POINTS) + 1):
        capacity = min(_STREAMS, _POINTS // (ceil(request.buckets / slices) + 1) - 1)
        options.append(list(_dealt(endings, capacity)))

    def cost(filters: list[_Filter]) -> int:
        return sum(ceil(request.buckets / _room(n)) * (n + _STREAMS_A_REQUEST) for _, n in filters)

    return [
        part
        for patterns, streams in min(options, key=cost)
        for part in _by_time(replace(request, resource_ids=patterns), _room(streams))
    ]


def _endings(ids: Sequence[str], capacity: int) -> Counter[str]:
    """OCIDs are counted by the shortest endings of which a filter of this capacity can take several.

    Unlike a shape or a fault domain, an OCID never changes, and its end is evenly spread.
    """
    by_length = (Counter(ocid[-length:] for ocid in ids) for length in count(1))
    return next(endings for endings in by_length if max(endings.values()) <= max(1, capacity // 4))


def _dealt(endings: Counter[str], capacity: int) -> Iterator[_Filter]:
    """The endings are dealt into filters. One that alone is over the capacity gets a filter to itself."""
    patterns: list[str] = []
    streams = 0
    for ending, size in sorted(endings.items()):
        if patterns and (streams + size > capacity or len(patterns) == MAX_FILTER_VALUES):
            yield tuple(patterns), streams
            patterns, streams = [], 0
        patterns.append(f"*{ending}")
        streams += size
    yield tuple(patterns), streams


def _room(streams: int) -> int:
    """One reply can hold this many buckets of so many streams."""
    # One stream to spare, because a reply that comes closer to the cap may have been cut short.
    stamps = _POINTS // (streams + 1)
    # Each stream also has a point stamped with the window's start.
    return stamps - 1


def _by_time(request: MetricRequest, buckets: int) -> list[MetricRequest]:
    start, end, length = request.window.start, request.window.end, buckets * request.step
    starts = (start + length * n for n in range(ceil(request.buckets / buckets)))
    return [replace(request, window=Window(at, min(at + length, end))) for at in starts]
