"""When an instance that has gone quiet last reported."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from ocimon.fleet import Instance
from ocimon.metric import Metric
from ocimon.metrics.snapshot import Snapshot
from ocimon.metrics.statistics import level_of
from ocimon.times import DAY, HOUR, MINUTE, Window, floor

EXACT_FOR = 3 * HOUR
SEARCHED = 7 * DAY


def last_heard(snapshot: Snapshot, metric: Metric, instances: Sequence[Instance]) -> Mapping[str, datetime]:
    """By OCID: to the minute within EXACT_FOR, then the end of the hour. Absent if not within SEARCHED."""

    def search() -> dict[str, datetime]:
        recent = Window(floor(snapshot.as_of - EXACT_FOR, HOUR), snapshot.as_of)
        heard: dict[str, datetime] = {}
        for step, window in ((MINUTE, recent), (HOUR, Window.ending(recent.start, SEARCHED))):
            if quiet := [instance for instance in instances if instance.id not in heard]:
                present = snapshot.read(metric, level_of(metric), step, window, quiet).frame.notna()
                heard |= present.loc[::-1, present.any()].idxmax().to_dict()  # type: ignore[arg-type]
        return heard

    return snapshot.once(("last heard", metric, tuple(instance.id for instance in instances)), search)
