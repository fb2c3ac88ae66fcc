"""This module finds trouble that came and went, by applying triage's rules at past moments."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ocimon.analysis import triage
from ocimon.analysis.departures import LEAST_BREAK, LISTED_FOR, SATURATED
from ocimon.analysis.findings import Finding
from ocimon.analysis.stretches import stretches
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, PoolPast, Usage, recent, settled
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, STALE_AFTER, Window

_MOST_MOMENTS = 100


@dataclass(frozen=True)
class Ended:
    finding: Finding
    until: datetime
    aged_out: bool = False
    """Triage stopped listing this step for its age alone, so it may well still hold."""

    def began_before(self, moment: datetime) -> bool:
        return self.finding.since is None or self.finding.since < moment


def ended(
    instances: Mapping[str, Resource],
    cpu: Usage,
    cpu_peaks: pd.DataFrame,
    memory: Usage,
    shift: Window,
    pool_pasts: Mapping[str, PoolPast] | None = None,
) -> list[Ended]:
    """This returns what triage would have listed during a shift, if it was over by the shift's end.

    Here `recent` spans the shift and the hours before it, and `hourly` the history before those.
    """

    def judge(moment: object, seen: pd.DataFrame) -> list[Finding]:
        """This applies the rules, as of a past moment, to the instances in `seen` and their pool mates."""
        then, ids = pd.Timestamp(str(moment)), set(seen["id"])
        pools = {instances[ocid].pool_id for ocid in ids} - {""}
        # Whatever has become of them since, those that were reporting were running.
        judged = {
            ocid: replace(i, state="RUNNING") if ocid in ids else i
            for ocid, i in instances.items()
            if ocid in ids or i.pool_id in pools
        }

        def cut(frame: pd.DataFrame, window: Window) -> pd.DataFrame:
            return frame.loc[window.start + MINUTE : window.end, list(judged)]

        cpu_then, memory_then = (
            Usage(cut(usage.hourly, settled(then, history)), cut(usage.recent, recent(then)))
            for usage, history in ((cpu, CPU_HISTORY), (memory, MEMORY_HISTORY))
        )
        peaks_then = cut(cpu_peaks, settled(then, CPU_HISTORY))
        return triage.in_usage(judged, cpu_then, peaks_then, memory_then, pool_pasts)

    odd = pd.concat(
        [_odd_stretches(cpu).assign(metric=CPU.key), _odd_stretches(memory).assign(metric=MEMORY.key)]
    )
    odd = odd[(odd["end"] > shift.start) & (odd["end"] < cpu.end - FIVE_MINUTES)]
    stride = FIVE_MINUTES * -(-shift.length // (_MOST_MOMENTS * FIVE_MINUTES))
    # Trouble that fades has stopped looking like trouble by its end, so its middle is judged too.
    middles = odd["start"] + (odd["end"] - odd["start"]) / 2
    middles = middles.where(middles > shift.start, shift.start)
    checks = pd.concat([odd.assign(at=odd["end"]), odd.assign(at=middles)])
    found = list(_silences(instances, cpu, shift))
    for moment, seen in checks.groupby(checks["at"].dt.floor(stride)):
        until = dict(zip(zip(seen["id"], seen["metric"], strict=True), seen["end"], strict=True))
        found += [Ended(f, until[key]) for f in judge(moment, seen) if (key := (f.id, f.metric.key)) in until]
    # In a shift of several days, a step can come and be forgotten without ever going.
    old = odd[odd["end"] < cpu.end - LISTED_FOR]
    for moment, seen in old.groupby((old["end"] + 2 * HOUR).dt.ceil(6 * HOUR)):
        steps = (replace(f, latest=None) for f in judge(moment, seen) if f.kind == "step")
        found += [Ended(step, step.since + HOUR, True) for step in steps if step.since]
    return _without_overlaps([one for one in found if one.until > shift.start])


def _odd_stretches(usage: Usage) -> pd.DataFrame:
    """These stretches were high, or unlike the end, or like the end but unlike the start."""
    frame = usage.recent
    from_start, from_end = (frame - frame.bfill().iloc[0]).abs(), (frame - frame.ffill().iloc[-1]).abs()
    unlike = from_end >= LEAST_BREAK
    repeats = (from_end < LEAST_BREAK) & (from_start >= LEAST_BREAK)
    found = pd.concat([stretches(holds, FIVE_MINUTES) for holds in (unlike, repeats, frame >= SATURATED)])
    return found[found["minutes"] >= triage.SUSTAINED / MINUTE].reset_index(drop=True)


def _silences(instances: Mapping[str, Resource], cpu: Usage, shift: Window) -> Iterator[Ended]:
    has_data = cpu.timeline.notna()
    gaps = stretches(cpu.recent.isna(), FIVE_MINUTES)
    over = (gaps["end"] > shift.start) & (gaps["end"] < cpu.end)
    for gap in gaps[over & (gaps["minutes"] >= STALE_AFTER / MINUTE)].to_dict("records"):
        before = has_data.index[has_data[gap["id"]] & (has_data.index <= gap["start"])]
        if len(before) and instances[gap["id"]].monitoring:
            yield Ended(Finding(gap["id"], "silent", 1, before[-1]), gap["end"])


def _without_overlaps(found: list[Ended]) -> list[Ended]:
    """Of findings that overlap on one instance and metric, only the most urgent is kept."""
    kept: dict[tuple[str, str], list[Ended]] = {}
    for one in sorted(found, key=_precedence):
        others = kept.setdefault((one.finding.id, one.finding.metric.key), [])
        if not any(one.began_before(other.until) and other.began_before(one.until) for other in others):
            others.append(one)
    return [one for others in kept.values() for one in others]


def _precedence(one: Ended) -> tuple[float, ...]:
    """One step is judged at several moments, and only the later ones have seen its second level."""
    return one.finding.rank[0], one.aged_out, -one.until.timestamp(), one.finding.moved_on_to is None
