"""This module gives each group its verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ocimon.analysis import failover
from ocimon.analysis.failover import WORST_FIRST, Loss, LossKind, Verdict
from ocimon.analysis.groups import Group
from ocimon.analysis.peak_search import Peak
from ocimon.catalog.entries import Metric
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.group_peaks import Peaks, read_peaks

Doubt = Literal["", "unread", "unsized", "unplaced", "no_data", "young", "unheard"]
LOSSES: tuple[LossKind, ...] = ("member", "domain")


@dataclass(frozen=True)
class Outcome:
    """An Outcome is what one kind of loss would do to one metric of a group."""

    metric: Metric
    peak: Peak
    loss: Loss
    verdict: Verdict
    doubt: Doubt
    """This is why the verdict is unknown, if it is."""
    more: int
    """This many more members would make the group survive."""

    @property
    def percent(self) -> float:
        return self.loss.percent(self.peak.load)

    @property
    def has_peak(self) -> bool:
        return self.peak.time is not None and self.doubt != "unsized"

    @property
    def has_load(self) -> bool:
        """The survivors' load is known, and there are survivors."""
        return not self.doubt and bool(self.loss.left)

    @property
    def rank(self) -> tuple[int, float]:
        return WORST_FIRST.index(self.verdict), -self.percent


@dataclass(frozen=True)
class Judged:
    group: Group
    outcomes: Mapping[LossKind, Outcome]
    """Each is of the metric that fares worst."""
    more: Mapping[LossKind, int]
    """This many more members would be enough for every metric."""

    @property
    def worst(self) -> Outcome:
        return min(self.outcomes.values(), key=lambda outcome: outcome.rank)

    @property
    def rank(self) -> tuple[object, ...]:
        """Of two groups that fail, the one that cannot even lose a member is worse."""
        member, domain = (self.outcomes[kind].rank for kind in LOSSES)
        return self.worst.rank[0], member[0], member[1], domain[1], self.group.name


def judge(context: Context, groups: Sequence[Group]) -> tuple[list[Judged], Peaks]:
    """The worst group comes first."""
    read, judged = read_peaks(context.snapshot, groups), []
    for group in groups:
        is_unread = any(member.id in read.unread for member in group.members) or any(
            gap.hides(group.running[0]) for gap in context.snapshot.unsurveyed
        )
        each = [_outcomes(group, metric, peak, is_unread) for metric, peak in read.of[group].items()]
        worst = {kind: min((one[kind] for one in each), key=lambda one: one.rank) for kind in LOSSES}
        judged.append(Judged(group, worst, {kind: max(one[kind].more for one in each) for kind in LOSSES}))
    return sorted(judged, key=lambda one: one.rank), read


def _outcomes(group: Group, metric: Metric, peak: Peak, is_unread: bool) -> dict[LossKind, Outcome]:
    """What is missing could only add to the load, so a group that fails without it does fail."""
    running, outcomes = group.running, {}
    is_sized = all(failover.size_of(member, metric) is not None for member in running)
    more = failover.more_members(running, metric, peak.load) if is_sized else dict.fromkeys(LOSSES, 0)
    for kind, loss in failover.losses(running, metric).items():
        verdict = loss.verdict(peak.load)
        doubts: dict[Doubt, bool] = {
            "unsized": not is_sized and len(loss.lost) < len(running),
            "unplaced": kind == "domain" and not all(member.fault_domain for member in running),
        }
        if verdict != "fails":
            doubts |= {
                "unread": is_unread,
                "no_data": peak.time is None,
                "young": peak.hours < failover.LEAST_HOURS,
                "unheard": loss.verdict(peak.possible) != verdict,
            }
        doubt: Doubt = next((doubt for doubt, holds in doubts.items() if holds), "")
        outcomes[kind] = Outcome(metric, peak, loss, "unknown" if doubt else verdict, doubt, more[kind])
    return outcomes
