"""This module finds the trouble of services that came and went within a shift."""

from collections.abc import Sequence

from ocimon.analysis import catalogued as rules
from ocimon.analysis.findings import Finding
from ocimon.analysis.hindsight import Ended
from ocimon.analysis.usage import recent
from ocimon.catalog.fleet import Gap, Resource
from ocimon.core.threads import in_parallel
from ocimon.core.times import FIVE_MINUTES, Window
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.tools.triage.catalogued_reader import MetricReader, dated, readers_of


def look_back(
    snapshot: Snapshot, resources: Sequence[Resource], shift: Window
) -> tuple[list[Ended], list[Gap]]:
    """This is what triage would have found during a shift, if it was over by the shift's end."""
    readers = readers_of(snapshot, resources)
    parts = in_parallel(lambda reader: _ended(reader, shift), readers)
    read = Provenance.combine(reading for reader in readers for reading in reader.readings)
    return [one for part in parts for one in part], list(read.gaps)


def _ended(reader: MetricReader, shift: Window) -> list[Ended]:
    snapshot, metric, resources = reader.snapshot, reader.metric, reader.snapshot.fleet.resources
    window = Window(recent(shift.start).start, shift.end)
    fine = reader.read(FIVE_MINUTES, window, reader.ids)
    held = rules.held(fine, metric)
    far, typical = reader.far_from_normal(held)
    troubled = far.astype(int).add(reader.past_limit(held).astype(int), fill_value=0)
    if troubled.empty:
        return []
    totals = reader.read(FIVE_MINUTES, window, troubled.columns, "count") if metric.divided_by else None
    unread, findings, ends = reader.unread, [], []
    for ocid, since, until in rules.spells(troubled):
        during = slice(since and since + FIVE_MINUTES, until)
        values = fine[ocid].loc[during]
        # A service that has fallen silent in its trouble is not known to be out of it.
        is_over = fine[ocid].loc[until + FIVE_MINUTES :].count() > 0 or not resources[ocid].running
        is_real = totals is None or rules.rests_on_enough(values, totals[ocid], metric)
        if is_over and is_real and shift.start < until < recent(shift.end).end and ocid not in unread:
            is_far = ocid in far and far[ocid].loc[during].any()
            usual = float(typical[ocid].loc[during].median()) if is_far else None
            kind = "degraded" if is_far else rules.limit_kind(metric)
            findings.append(Finding(ocid, kind, 1, since, metric, float(values.median()), usual))
            ends.append(until)
    return list(map(Ended, dated(snapshot, findings, window), ends))
