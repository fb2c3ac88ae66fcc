"""This module compares one metric over a window with an earlier window, or with peers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pandas as pd

from ocimon.analysis import changes
from ocimon.analysis.onset import LONGEST_STEP, SIDE, Estimate, climb_start, move_starts, steady_pace
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Resource
from ocimon.core.times import DAY, HOUR, MINUTE, RETENTION, Window, floor
from ocimon.metrics.grid import readable, steps_for
from ocimon.metrics.history import history
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import latest, summarize, summarize_each
from ocimon.tools.kit.onsets import RoughOnset, refine_onsets


@dataclass(frozen=True, kw_only=True)
class Comparison(Provenance):
    metric: Metric
    table: pd.DataFrame
    """Each OCID has the means `before` and `after`, either of which may be NaN, and whether it `moved`.

    It has `peak` and `peak_before` where only a burst moved it, and `members` and `replaced` where
    `before` is that of other instances. Against peers it also has their `lowest` and `highest`.
    """
    fell_silent: Sequence[str] = ()


_COLUMNS = ["before", "after", "moved", "peak", "peak_before", "members", "replaced"]
_LONG = 2 * HOUR
_LOOK_BACKS = (6 * HOUR, 2 * DAY, 15 * DAY)
"""The foot of a climb is sought this far before the data compared, and further only if it is not found."""
_LEVEL_BEFORE = 3
"""A foot has this many points before it. With fewer, the climb may be older than the data."""


class _Climb(NamedTuple):
    """A Climb is a steady move that was under way at `seen`. A fall has a `sign` of -1."""

    seen: datetime
    sign: int
    pace: float


def as_kept(window: Window, now: datetime) -> Window:
    """Where OCI no longer has minutes, the window grows to whole buckets, so that the answer names them."""
    return readable(window, now) if steps_for(window.end, now)[0] > MINUTE else window


def with_earlier(
    snapshot: Snapshot, metric: Metric, window: Window, earlier: Window, instances: Sequence[Resource]
) -> Comparison:
    pool_ids = {instance.pool_id for instance in instances} - {""}
    members = snapshot.present_in(
        earlier, (i for i in snapshot.fleet.instances.values() if i.pool_id in pool_ids)
    )
    everyone = list({instance.id: instance for instance in (*instances, *members)}.values())
    before, after = summarize_each(snapshot, metric, "mean", [earlier, window], everyone)
    # Few peaks matter, so a long window is screened from the top of an hour, which saves a request.
    is_long = window.length > _LONG and "max" in metric.exact_statistics
    screened = Window(floor(window.start, HOUR), window.end) if is_long else window
    [ceiling] = summarize_each(snapshot, metric, "max", [screened], instances)
    at_end = latest(snapshot, metric, everyone, window.end)
    table = pd.DataFrame({"after": after.values[ceiling.values.index]}).assign(before=before.values)

    # A peak can clear the earlier peak only where it clears the earlier mean, so few need theirs read.
    suspects = table.index[changes.burst(table["before"], ceiling.values, metric)]
    peak_before, peak = summarize_each(
        snapshot, metric, "max", [earlier, window], snapshot.fleet.of(suspects)
    )
    peaks = pd.DataFrame({"peak_before": peak_before.values, "peak": peak.values})

    pools = pd.Series({i.id: i.pool_id for i in members if i.id not in before.unread}, dtype=object)
    models = changes.predecessors(before.values, pools, at_end.values.dropna().index)
    table = table.fillna(models[["before"]]).join(models[["members", "replaced"]])
    shifted = changes.moved(table["before"], table["after"], metric)
    bursts = peaks[changes.burst(peaks["peak_before"], peaks["peak"], metric) & ~shifted[suspects]]
    table = table.join(bursts).assign(moved=shifted | table.index.isin(bursts.index))
    quiet = table.index[table["before"].notna() & at_end.values[table.index].isna()]
    return Comparison.combine(
        [before, after, ceiling, peak, peak_before],
        metric=metric,
        table=table[_COLUMNS],
        fell_silent=[ocid for ocid in quiet if ocid not in pools.index and ocid not in at_end.unread],
    )


def with_peers(
    snapshot: Snapshot, metric: Metric, window: Window, instances: Sequence[Resource], *, as_one: bool
) -> Comparison:
    """The peers are `instances` themselves if `as_one`; otherwise each one's like in the fleet."""
    ids = pd.Index([instance.id for instance in instances], dtype=object)
    groups = pd.Series("", ids)
    if not as_one:
        groups = changes.peer_groups(
            snapshot.present_in(window, snapshot.fleet.of_kinds(metric.kind).values())
        )
        groups = groups[groups.isin(groups.reindex(ids))]
    means = summarize(snapshot, metric, "mean", window, snapshot.fleet.of(ids.union(groups.index)))
    standing = changes.among_peers(means.values, groups, metric)
    table = standing.rename(columns={"median": "before", "odd": "moved"}).reindex(
        ids, columns=[*_COLUMNS, "lowest", "highest"]
    )
    table = table.assign(after=means.values, moved=table["moved"].eq(True))
    return Comparison.combine([means], metric=metric, table=table)


def beginnings(
    snapshot: Snapshot, metric: Metric, moves: pd.DataFrame, window: Window, since: datetime
) -> dict[str, datetime]:
    """This is when each of these rows of a comparison began to move, where that can be told."""
    onsets, climbs, span = {}, {}, Window(since, window.end)
    bursts, moved = moves["peak"].notna(), snapshot.fleet.of(moves.index)
    past = history(snapshot, metric, span, moved, peaks="always" if bursts.any() else "never")
    for is_burst, rows in moves.groupby(bursts):
        frame = (past.highest if is_burst else past.mean)[rows.index]
        change = rows["peak" if is_burst else "after"] - rows["before"]
        inside = frame.index[frame.index > window.start]
        if not len(inside):
            continue
        slack, least = max(2 * past.step, SIDE), metric.noise
        for key, near in move_starts(frame, past.step, rows["before"], change, inside).dropna().items():
            ocid = str(key)
            sign = 1 if change[ocid] > 0 else -1
            onsets[ocid] = RoughOnset(ocid, metric, Estimate(near, slack, sign > 0, least))
            if not is_burst and (pace := steady_pace(sign * frame[ocid].loc[near:])):
                climbs[ocid] = _Climb(near, sign, pace)
    began, feet = refine_onsets(snapshot, onsets), _feet(snapshot, metric, climbs, span)
    for ocid, climb in climbs.items():
        # A mean is left half way up a climb. Only a short one is dated as a step, to the minute.
        if ocid not in feet:
            del began[ocid]
        elif began[ocid] - feet[ocid] > SIDE or climb.seen - feet[ocid] > LONGEST_STEP:
            began[ocid] = feet[ocid]
    return began


def _feet(
    snapshot: Snapshot, metric: Metric, climbs: Mapping[str, _Climb], span: Window
) -> dict[str, datetime]:
    """This is where each climb began. One that is older than all that can be read is left out."""
    feet: dict[str, datetime] = {}
    for look_back in _LOOK_BACKS:
        if not (sought := [ocid for ocid in climbs if ocid not in feet]):
            break
        start = max(span.start - look_back, snapshot.as_of - RETENTION)
        past = history(snapshot, metric, Window(start, span.end), snapshot.fleet.of(sought), peaks="never")
        for ocid in sought:
            seen, sign, pace = climbs[ocid]
            series = sign * past.mean[ocid].loc[: seen + past.step].dropna()
            if len(series) <= _LEVEL_BEFORE:
                continue
            # Noise makes a foot of any dip near the start of the data.
            if (foot := climb_start(series, pace)) >= max(start + look_back / 2, series.index[_LEVEL_BEFORE]):
                feet[ocid] = min(foot, seen)
    return feet
