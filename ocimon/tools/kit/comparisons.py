"""This module compares one metric over a window with an earlier window, or with peers."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime

import pandas as pd

from ocimon.analysis import changes
from ocimon.analysis.onset import SIDE, Estimate, move_starts
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import Metric
from ocimon.core.times import MINUTE, Window
from ocimon.metrics.grid import readable, steps_for
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import latest, summarize
from ocimon.tools.kit.onsets import RoughOnset, refine_onsets


@dataclass(frozen=True, kw_only=True)
class Comparison(Provenance):
    metric: Metric
    table: pd.DataFrame
    """Each OCID has the means `before` and `after`, either of which may be NaN, and whether it `moved`.

    It has `peak` and `peak_before` where only a burst moved it, and `members` and `replaced` where
    `before` is that of other instances.
    """
    fell_silent: Sequence[str] = ()


_COLUMNS = ["before", "after", "moved", "peak", "peak_before", "members", "replaced"]


def as_kept(window: Window, now: datetime) -> Window:
    """Where OCI no longer has minutes, the window grows to whole buckets, so that the answer names them."""
    return readable(window, now) if steps_for(window.end, now)[0] > MINUTE else window


def with_earlier(
    snapshot: Snapshot, metric: Metric, window: Window, earlier: Window, instances: Sequence[Instance]
) -> Comparison:
    pool_ids = {instance.pool_id for instance in instances} - {""}
    members = snapshot.present_in(
        earlier, (i for i in snapshot.fleet.instances.values() if i.pool_id in pool_ids)
    )
    everyone = list({instance.id: instance for instance in (*instances, *members)}.values())
    before = summarize(snapshot, metric, "mean", earlier, everyone)
    after = summarize(snapshot, metric, "mean", window, instances)
    peak = summarize(snapshot, metric, "max", window, instances)
    at_end = latest(snapshot, metric, everyone, window.end)
    table = pd.DataFrame({"after": after.values}).assign(before=before.values)

    # A peak can clear the earlier peak only where it clears the earlier mean, so few need theirs read.
    suspects = table.index[changes.burst(table["before"], peak.values, metric.unit)]
    peak_before = summarize(snapshot, metric, "max", earlier, snapshot.fleet.of(suspects))
    peaks = pd.DataFrame({"peak_before": peak_before.values, "peak": peak.values[suspects]})

    pools = pd.Series({i.id: i.pool_id for i in members if i.id not in before.unread}, dtype=object)
    models = changes.predecessors(before.values, pools, at_end.values.dropna().index)
    table = table.fillna(models[["before"]]).join(models[["members", "replaced"]])
    shifted = changes.moved(table["before"], table["after"], metric.unit)
    bursts = peaks[changes.burst(peaks["peak_before"], peaks["peak"], metric.unit) & ~shifted[suspects]]
    table = table.join(bursts).assign(moved=shifted | table.index.isin(bursts.index))
    quiet = table.index[table["before"].notna() & at_end.values[table.index].isna()]
    return Comparison.combine(
        [before, after, peak, peak_before],
        metric=metric,
        table=table[_COLUMNS],
        fell_silent=[ocid for ocid in quiet if ocid not in pools.index and ocid not in at_end.unread],
    )


def with_peers(
    snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Instance], *, as_one: bool
) -> Comparison:
    """The peers are `instances` themselves if `as_one`; otherwise each one's like in the fleet."""
    ids = pd.Index([instance.id for instance in instances], dtype=object)
    groups = pd.Series("", ids)
    if not as_one:
        groups = changes.peer_groups(snapshot.present_in(window, snapshot.fleet.instances.values()))
        groups = groups[groups.isin(groups.reindex(ids))]
    means = summarize(snapshot, metric, "mean", window, snapshot.fleet.of(ids.union(groups.index)))
    standing = changes.among_peers(means.values, groups, metric.unit)
    table = standing.rename(columns={"median": "before", "odd": "moved"}).reindex(ids, columns=_COLUMNS)
    table = table.assign(after=means.values, moved=table["moved"].eq(True))
    return Comparison.combine([means], metric=metric, table=table)


def beginnings(
    snapshot: Snapshot, metric: Metric, moves: pd.DataFrame, window: Window, since: datetime
) -> dict[Hashable, datetime]:
    """This is when each of these rows of a comparison began to move, if that was after `since`."""
    onsets = {}
    for is_burst, rows in moves.groupby(moves["peak"].notna()):
        instances, span = snapshot.fleet.of(rows.index), Window(since, window.end)
        past = history(snapshot, metric, span, instances, peaks_of_minutes=bool(is_burst))
        frame = past.highest if is_burst else past.mean
        change = rows["peak" if is_burst else "after"] - rows["before"]
        inside = frame.index[frame.index > window.start]
        if len(inside):
            slack, least = max(2 * past.step, SIDE), changes.LEAST_MOVE[metric.unit]
            for ocid, near in move_starts(frame, past.step, rows["before"], change, inside).dropna().items():
                onsets[ocid] = RoughOnset(
                    str(ocid), metric, Estimate(near, slack, change[str(ocid)] > 0, least)
                )
    return refine_onsets(snapshot, onsets)
