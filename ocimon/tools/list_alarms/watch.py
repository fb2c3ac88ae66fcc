"""This module works out which alarms watch the instances in scope, as far as their definitions are read."""

from collections.abc import Sequence
from dataclasses import dataclass

from ocimon.analysis.coverage import Coverage, Mask, watches
from ocimon.catalog.alarm import Alarm
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Gap, Resource
from ocimon.core.i18n import N_, _
from ocimon.core.times import MINUTE, floor
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import format_duration
from ocimon.tools.kit.result import Caveat

_OLD = 15 * MINUTE
_NOT_READ = N_(
    "Alarms whose definitions are not read yet: {count:,}. "
    "What they may watch is not counted as having no alarm."
)
_READ_LONG_AGO = N_(
    "Whether an alarm on the root compartment watches those below was read up to {length} ago."
)


@dataclass(frozen=True)
class Watch:
    coverage: Coverage
    reaches: list[tuple[Alarm, Mask]]
    """Each alarm that is known to select any of the instances comes with those that it does."""
    doubtful: frozenset[str]
    """An alarm whose definition is unread may cover these."""
    is_whole: bool
    gaps: tuple[Gap, ...]
    caveats: list[Caveat]

    def covered(self, metric: Metric | None = None) -> set[str]:
        """An alarm could fire for these running instances: any alarm, or one on this metric."""
        found = self.coverage.nobody()
        for alarm, reach in self.reaches:
            if not metric or watches(alarm, metric):
                found |= reach & self.coverage.able_to_fire(alarm)
        return {instance.id for instance in self.coverage.among(found) if instance.running}


def watch_over(context: Context, instances: Sequence[Resource], *, wait: bool) -> Watch:
    """Only the definitions that could change the answer are read: if they are many, only given `wait`."""
    alarms, coverage = context.snapshot.alarms(), Coverage(instances, context.fleet)
    selecting = [(alarm, mask) for alarm in alarms.alarms if (mask := coverage.selected(alarm)).any()]
    undecided = {
        alarm.id: alarm
        for alarm, selected in selecting
        if alarm.subtree is None and (selected & ~coverage.placed(alarm, False)).any()
    }
    subtrees = alarms.read_subtrees(list(undecided.values()), wait)
    unread = undecided.keys() - subtrees.watched.keys()
    reaches, doubtful = [], coverage.nobody()
    for alarm, selected in selecting:
        subtree = subtrees.watched.get(alarm.id, bool(alarm.subtree))
        if (reach := selected & coverage.placed(alarm, subtree)).any():
            reaches.append((alarm, reach))
        if alarm.id in unread:
            doubtful |= selected & coverage.able_to_fire(alarm)

    caveats = []
    if unread and not subtrees.gaps:
        remedy = _("The list of instances without an alarm waits for them.")
        caveats.append(Caveat(kind="unseen", text=_(_NOT_READ, count=len(unread)), remedy=remedy))
    if subtrees.as_of and (age := context.snapshot.as_of - floor(subtrees.as_of, MINUTE)) > _OLD:
        caveats.append(Caveat(kind="unseen", text=_(_READ_LONG_AGO, length=format_duration(age))))
    doubtful_ids = frozenset(instance.id for instance in coverage.among(doubtful))
    return Watch(coverage, reaches, doubtful_ids, not unread, subtrees.gaps, caveats)
