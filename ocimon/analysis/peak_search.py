"""This module narrows down a group's busiest five minutes from its members' hourly means and maxima."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import compress
from math import inf

import numpy as np
import pandas as pd

from ocimon.analysis import failover
from ocimon.analysis.groups import Group
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE

BUCKETS = HOUR // FIVE_MINUTES
_BOOT = 15 * MINUTE
"""For this long after its launch, a member's CPU is spent on starting up."""
_KNOWN_AFTER = 24
"""A member's own past tells what it may have used in a gap, once it has this many hours of data."""
_LIKELY_HOURS = 3
"""This many more hours are wanted where they may hold a higher peak, though no other verdict."""


@dataclass(frozen=True)
class Peak:
    """A Peak is the most that a group's members used together in five minutes, in OCPUs, GB or GPUs."""

    load: float
    time: datetime | None
    members: int
    """This many reported at that time."""
    possible: float
    """The load may have been this high, with what the `unheard` members could have used."""
    unheard: Sequence[Resource]
    hours: int
    """The group has data for this many."""
    means: "pd.Series[float]"
    """This is the summed load by the hour."""


class PeakSearch:
    """A PeakSearch says which hours it wants by five minutes, and keeps the highest sum that it is given.

    Its arrays have a row for each hour since `start`, and where they have columns, one for each member.
    """

    def __init__(
        self, group: Group, metric: Metric, start: datetime, means: np.ndarray, maxima: np.ndarray
    ) -> None:
        self.members, self._start = group.members, start
        self._sizes = np.array(failover.sizes(self.members, metric)) / 100
        lefts = (loss.left for loss in failover.losses(group.running, metric).values() if loss.left)
        self._limits = [left * at / 100 for left in lefts for at in (failover.TIGHT, failover.FULL)]
        starts = np.arange(len(means))[:, None] * BUCKETS
        launched = np.array([self._bucket(member.created) for member in self.members])
        # An unlisted member has no launch time, but came at some point in the hour of its first data.
        first = np.isfinite(means).argmax(axis=0)
        came = np.where(first > 0, (first + 1) * BUCKETS, -inf)
        self._booted = np.where(np.isfinite(launched), launched, came) + _BOOT // FIVE_MINUTES

        # Percentages from before a resize are of another size.
        self._resized = np.array([self._bucket(member.resized) for member in self.members])
        heard = np.isfinite(means) & (starts >= self._resized)
        used = np.where(heard, means, 0) * self._sizes
        self._means = np.where(heard.any(axis=1), used.sum(axis=1), np.nan)
        # An hour's highest five minutes lie between these, which meet once it has been read.
        self._floors = used.sum(axis=1)
        highest = np.nan_to_num(np.fmin(maxima, means * BUCKETS))
        self._ceilings = np.where(starts + BUCKETS > self._resized, highest, 0) @ self._sizes
        self._unread = self._ceilings > 0

        # A member that was silent may have been stopped, or as busy as it has ever been for an hour.
        is_due = np.array([member.running for member in self.members]) & (starts >= launched + BUCKETS)
        self._silent = is_due & ~heard & heard.any(axis=1, keepdims=True)
        most = np.where(heard.sum(axis=0) >= _KNOWN_AFTER, used.max(axis=0), 100 * self._sizes)
        self._unheard = self._silent @ most
        self._load, self._at, self._reporting = 0.0, -1, 0

    def _bucket(self, moment: datetime | None) -> float:
        return (moment - self._start) / FIVE_MINUTES if moment else -inf

    def _next_limit(self, load: float) -> float:
        return min((limit for limit in self._limits if limit >= load), default=inf)

    def likeliest(self) -> np.ndarray:
        """These are the hours with the highest mean and with the highest ceiling."""
        wanted = np.zeros_like(self._unread)
        wanted[[np.nan_to_num(self._means, nan=-1).argmax(), self._ceilings.argmax()]] = True
        return np.asarray(wanted & np.isfinite(self._means))

    def doubtful(self) -> np.ndarray:
        """These hours could change a verdict or surely hold a higher peak, or are the likeliest to."""
        load, floors, ceilings = self._load, self._floors, self._ceilings
        guesses = np.where(self._unread & (ceilings > load), floors + ceilings, 0)
        wanted = np.zeros_like(self._unread)
        wanted[np.argsort(-guesses, kind="stable")[:_LIKELY_HOURS]] = True
        wanted &= guesses > 0
        wanted |= (floors > load) | (ceilings > self._next_limit(load))
        possible = max(load, (floors + self._unheard)[~self._unread].max(initial=0))
        wanted |= ceilings + self._unheard > self._next_limit(possible)
        return np.asarray(wanted & self._unread)

    def take(self, hour: int, percents: np.ndarray) -> None:
        """This takes in each member's five-minute means, from the start of an hour on."""
        starts = hour * BUCKETS + np.arange(len(percents))[:, None]
        percents = np.where(starts >= self._resized, percents, np.nan)
        # A first boot is not demand, so a new member counts for no more than the busiest of the others.
        booting = starts < self._booted
        busiest = np.fmax.reduce(np.where(booting, np.nan, percents), axis=1, keepdims=True)
        percents = np.where(booting & (percents > busiest), busiest, percents)
        reporting = np.isfinite(percents).sum(axis=1)
        loads = np.nansum(percents * self._sizes, axis=1)
        if hour < len(self._means):
            hours = slice(hour, hour + len(loads) // BUCKETS)
            by_hour, known = (
                loads.reshape(-1, BUCKETS),
                np.count_nonzero(reporting.reshape(-1, BUCKETS), axis=1),
            )
            self._means[hours] = by_hour.sum(axis=1) / np.where(known, known, np.nan)
            self._floors[hours], self._unread[hours] = by_hour.max(axis=1), False
        if reporting.any():
            best = int(np.where(reporting, loads, -1).argmax())
            load, at = float(loads[best]), hour * BUCKETS + best
            if self._at < 0 or (load, -at) > (self._load, -self._at):
                self._load, self._at, self._reporting = load, at, int(reporting[best])

    def peak(self) -> Peak:
        possible = self._floors + self._unheard
        if self._at >= len(possible) * BUCKETS:  # It lies in the minutes after the last whole hour.
            possible[-1] = max(possible[-1], self._load + self._unheard[-1])
        unheard = list(compress(self.members, self._silent[possible.argmax()]))
        time = self._start + (self._at + 1) * FIVE_MINUTES if self._at >= 0 else None
        means = pd.Series(self._means, pd.date_range(self._start + HOUR, periods=len(possible), freq=HOUR))
        hours = int(np.isfinite(self._means).sum())
        return Peak(self._load, time, self._reporting, float(possible.max()), unheard, hours, means)
