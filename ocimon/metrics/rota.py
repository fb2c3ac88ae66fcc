"""The Rota takes places in turn, where each needs its own query and a minute is too short for them all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import islice

import numpy as np

from ocimon.catalog.fleet import Gap, Resource
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.core.i18n import _
from ocimon.core.threads import Urgency, at_urgency, current_urgency
from ocimon.core.times import FIVE_MINUTES, MINUTE, STALE_AFTER, is_recent
from ocimon.metrics.block import Block, Mask, Values, rows_with
from ocimon.sources.protocol import MetricRequest

PROMPT_PLACES = 16
"""A question waits for this many places to be read afresh, as that takes only about two seconds."""
_SHARE_OF_RATE = 0.8
"""The rest is left for questions."""
_LIVE = {(key, metric.level) for metric in LIVE_METRICS.values() for key in (metric.key, metric.fallback)}

Place = tuple[str, str]
"""A place is a region and a compartment's OCID."""


def by_place(instances: Iterable[Resource]) -> dict[Place, list[Resource]]:
    places = defaultdict(list)
    for instance in instances:
        places[instance.region, instance.compartment_id].append(instance)
    return dict(places)


class Rota:
    def __init__(self, queries_a_second: float) -> None:
        self.ration = max(1, int(_SHARE_OF_RATE * queries_a_second * 60 / len(LIVE_METRICS)))
        """This many places can be refreshed in a minute."""
        self.in_force = False
        self._viewed: dict[Place, datetime] = {}
        self._turns: dict[Place, float] = {}

    def due(self, places: Iterable[Place], now: datetime) -> list[Place]:
        """Viewed places get up to a third of a minute's ration, and the longest waiting get the rest."""
        waiting = sorted(places, key=lambda place: self._turns.get(place, 0))
        viewed = (p for p in waiting if p in self._viewed and is_recent(self._viewed[p], now, FIVE_MINUTES))
        return list(dict.fromkeys([*islice(viewed, self.ration // 3), *waiting]))[: self.ration]

    def note_turn(self, place: Place, now: datetime) -> None:
        self._turns[place] = now.timestamp()

    def note_view(self, block: Block, now: datetime) -> None:
        """A view of more than a ration says nothing about which places matter most."""
        is_view = self.concerns(block, now) and current_urgency() == Urgency.QUESTION
        if is_view and len(places := by_place(block.instances)) <= self.ration:
            self._viewed |= dict.fromkeys(places, now)

    def giving_way(self, requests: Sequence[MetricRequest]) -> AbstractContextManager[None]:
        """The past of many places takes minutes to read, so current values and small scopes go before it."""
        places = {(request.region, request.compartment_id) for request in requests if request.step > MINUTE}
        is_long = self.in_force and len(places) > PROMPT_PLACES
        return at_urgency(Urgency.BACKFILL) if is_long else nullcontext()

    def concerns(self, block: Block, now: datetime) -> bool:
        """It is true of the points that the rota keeps current."""
        is_live = (block.metric.id, block.aggregate) in _LIVE and block.step == MINUTE
        return self.in_force and is_live and block.window.end == now


def left_behind(block: Block, values: Values, missing: Mask, known: Mask) -> tuple[Mask, list[Gap]]:
    """Some rows can wait for their turn, and each of their places has a Gap with its age, oldest first.

    Such a row lacks only its newest minutes. It has a current value, unless none is expected of it.
    """
    lacking = missing.any(axis=1)
    if len(by_place(block.instances[row] for row in rows_with(missing).tolist())) <= PROMPT_PLACES:
        return np.zeros_like(lacking), []
    current = STALE_AFTER // MINUTE
    ages = known[:, ::-1].argmax(axis=1)
    is_whole = known.sum(axis=1) + ages == known.shape[1]
    is_expected = np.array([i.running and i.monitoring == block.metric.from_agent for i in block.instances])
    has_value = ~np.isnan(values[:, -current:]).all(axis=1)
    waiting = lacking & is_whole & (ages > 0) & (ages < current) & (has_value | ~is_expected)
    oldest: dict[tuple[str, str], int] = {}
    for row in sorted(np.flatnonzero(waiting).tolist(), key=lambda row: -ages[row]):
        oldest.setdefault((block.instances[row].region, block.instances[row].compartment), int(ages[row]))
    causes = {age: _("{minutes} min behind", minutes=age) for age in set(oldest.values())}
    return waiting, [Gap(*place, causes[age], subject="delayed") for place, age in oldest.items()]
