"""This module defines what triage finds, and ranks it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, get_args

from ocimon.analysis.forecast import Trend
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import CPU

Kind = Literal[
    "host_down",
    "unavailable",
    "memory_full",
    "saturated",
    "unhealthy",
    "degraded",
    "threshold",
    "leak",
    "silent",
    "alarm",
    "throttled",
    "step",
    "anomaly",
    "outlier",
    "maintenance",
]
"""The most urgent kind comes first."""
CATALOGUED: tuple[Kind, ...] = ("unavailable", "unhealthy", "degraded", "threshold")
"""The catalogue says what these apply to."""
UNUSUAL: tuple[Kind, ...] = ("degraded", "step", "anomaly")
"""These say that a series is unlike its own past, so its chart is shaded."""
_MOVED_ON = 2
"""A series has left a level once it is this many times its metric's noise from it."""
_RANKS = {kind: rank for rank, kind in enumerate(get_args(Kind))}


@dataclass(frozen=True)
class Finding:
    id: str
    """This is the resource's OCID, or empty for an alarm that names none."""
    kind: Kind
    severity: float
    """Higher is worse, within one kind. It holds still while nothing changes, so that a mute holds."""
    since: datetime | None = None
    """This is None if it began before the history that was read, or has no beginning."""
    metric: Metric = CPU
    value: float | None = None
    before: float | None = None
    """`value` is compared with this: the level before, the usual one, the pool's, or the baseline."""
    trend: Trend | None = None
    alarm: Alarm | None = field(default=None, hash=False)
    gradual: bool = False
    """A gradual finding reached its level only some while after `since`."""
    known_from: datetime | None = None
    """The history that was read begins here, so a finding with no `since` is at least this old."""
    out_of: float | None = None
    """`value` counts some of this many."""
    state: str = ""
    """The finding is that OCI reports this state, and `metric` serves only for its chart."""
    latest: float | None = None
    """A step's `value` is the level that it reached, and this is the one that it holds now, if any."""

    @property
    def is_rise(self) -> bool:
        if self.kind in UNUSUAL:
            return (self.value or 0) > (self.before or 0)
        return self.metric.watched_side == "high"

    @property
    def moved_on_to(self) -> float | None:
        """This is the latest level, if the series has left the one that it stepped to."""
        if self.latest is None or self.value is None:
            return None
        return self.latest if abs(self.latest - self.value) >= _MOVED_ON * self.metric.noise else None

    @property
    def key(self) -> str:
        """The key tells it from the other findings on its instance. Mutes store it, so it has no wording."""
        about = self.alarm.id if self.alarm else "state" if self.state else self.metric.key
        return f"{self.kind}/{about}"

    @property
    def rank(self) -> tuple[int, float]:
        """The most urgent finding sorts first."""
        return _RANKS[self.kind], -self.severity


def by_subject(findings: Iterable[Finding]) -> list[list[Finding]]:
    """This groups findings by instance, ranks the groups and their members, and drops repeated keys.

    An alarm that names no instance is a group of its own. Equals keep their order.
    """
    ranked: dict[str, dict[str, Finding]] = defaultdict(dict)
    for finding in sorted(findings, key=lambda finding: finding.rank):
        ranked[finding.id or finding.key].setdefault(finding.key, finding)
    return [list(each.values()) for each in ranked.values()]
