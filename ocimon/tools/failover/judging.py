"""This module finds the groups that some instances are in, and gives each its verdicts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ocimon.analysis import failover
from ocimon.analysis.failover import WORST_FIRST, Loss, LossKind, Verdict
from ocimon.analysis.groups import Group, sharing_groups
from ocimon.analysis.peak_search import Peak
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.tools.failover.peaks import Peaks, month_before, read_peaks
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.resizes import with_resizes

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


def groups_with(context: Context, instances: Iterable[Resource]) -> tuple[list[Group], list[str]]:
    """These are the groups of any of the instances, each with all the members that it had this month.

    The notes say where a resize may be unknown.
    """
    ids, window = {instance.id for instance in instances}, month_before(context.snapshot.as_of)

    def chosen(everyone: Iterable[Resource]) -> list[Group]:
        return [group for group in sharing_groups(everyone) if any(one.id in ids for one in group.members)]

    known = chosen(i for i in context.fleet.instances.values() if i.existed_in(window))
    # Only metrics show which pool a stopped instance was in.
    if not known and all(instance.running for instance in context.fleet.of(ids)):
        return [], []
    context.with_group_names([group.running[0] for group in known])
    churns = context.snapshot.churning()
    context.include_departed(window, churns)
    steady = (i for i in context.fleet.instances.values() if i.running or not any(c.holds(i) for c in churns))
    groups = chosen(context.snapshot.present_in(window, steady))
    running, notes = with_resizes(context, [one for group in groups for one in group.running], window.start)
    dated = {member.id: member for member in running}
    return [replace(g, members=[dated.get(one.id, one) for one in g.members]) for g in groups], notes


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


def least_sizes(
    context: Context, wanted: Mapping[Metric, Mapping[str, float]]
) -> tuple[dict[Metric, dict[str, float]], Peaks]:
    """The sizes that are wanted, by metric and OCID, are raised until no group would fare worse for them.

    Only the groups of these instances are read. A load that is in doubt is taken at its highest.
    """
    groups, _notes = groups_with(
        context, context.fleet.of({ocid for sizes in wanted.values() for ocid in sizes})
    )
    read = read_peaks(context.snapshot, groups)
    least = {metric: dict(sizes) for metric, sizes in wanted.items()}
    for group, peaks in read.of.items():
        for metric in peaks.keys() & wanted.keys():
            for load in (peaks[metric].load, peaks[metric].possible):
                least[metric] |= failover.least_sizes(group.running, metric, load, least[metric])
    return least, read
