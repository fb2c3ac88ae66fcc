"""Trouble that came and went: triage's own rules, applied at the moments when something was different."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import get_args

import pandas as pd

from ocimon.analysis import triage
from ocimon.analysis.departures import LEAST_BREAK, LISTED_FOR, SATURATED
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.stretches import stretches
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, Usage, recent, settled
from ocimon.catalog.fleet import Instance
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.times import FIVE_MINUTES, HOUR, MINUTE, STALE_AFTER, Window

_MOST_MOMENTS = 100


@dataclass(frozen=True)
class Ended:
    finding: Finding
    until: datetime
    aged_out: bool = False
    """A step that triage stopped listing for its age alone, which says nothing of whether it still holds."""


def ended(
    instances: Mapping[str, Instance], cpu: Usage, cpu_peaks: pd.DataFrame, memory: Usage, shift: Window
) -> list[Ended]:
    """What triage would have listed during a shift, of the stretches that were over by its end.

    Here `recent` spans the shift and the hours before it, and `hourly` the history before those.
    """

    def judge(moment: object, seen: pd.DataFrame) -> list[Finding]:
        return _as_of(pd.Timestamp(str(moment)), set(seen["id"]), instances, cpu, cpu_peaks, memory)

    spells = pd.concat([_spells(cpu).assign(metric=CPU.key), _spells(memory).assign(metric=MEMORY.key)])
    spells = spells[(spells["end"] > shift.start) & (spells["end"] < cpu.end - FIVE_MINUTES)]
    stride = FIVE_MINUTES * -(-shift.length // (_MOST_MOMENTS * FIVE_MINUTES))
    # Trouble that fades has stopped looking like trouble by its end, so its middle is judged too.
    middles = spells["start"] + (spells["end"] - spells["start"]) / 2
    looks = pd.concat(
        [spells.assign(at=spells["end"]), spells.assign(at=middles.where(middles > shift.start, shift.start))]
    )
    found = list(_silences(instances, cpu, shift))
    for moment, seen in looks.groupby(looks["at"].dt.floor(stride)):
        until = dict(zip(zip(seen["id"], seen["metric"], strict=True), seen["end"], strict=True))
        found += [Ended(f, until[key]) for f in judge(moment, seen) if (key := (f.id, f.metric.key)) in until]
    # In a shift of several days, a step can come and be forgotten without ever going.
    old = spells[spells["end"] < cpu.end - LISTED_FOR]
    for moment, seen in old.groupby((old["end"] + 2 * HOUR).dt.ceil(6 * HOUR)):
        found += [Ended(f, f.since + HOUR, True) for f in judge(moment, seen) if f.kind == "step" and f.since]
    return _told_once([one for one in found if one.until > shift.start])


def _spells(usage: Usage) -> pd.DataFrame:
    """Stretches that were high, or unlike the end. Whatever looks the same at the end is not over."""
    frame = usage.recent
    unlike = (frame - frame.ffill().iloc[-1]).abs() >= LEAST_BREAK
    found = pd.concat([stretches(holds, FIVE_MINUTES) for holds in (unlike, frame >= SATURATED)])
    return found[found["minutes"] >= triage.SUSTAINED / MINUTE].reset_index(drop=True)


def _as_of(
    moment: datetime,
    ids: set[str],
    instances: Mapping[str, Instance],
    cpu: Usage,
    peaks: pd.DataFrame,
    memory: Usage,
) -> list[Finding]:
    pools = {instances[ocid].pool_id for ocid in ids} - {""}
    judged = {ocid: i for ocid, i in instances.items() if ocid in ids or i.pool_id in pools}

    def cut(frame: pd.DataFrame, window: Window) -> pd.DataFrame:
        return frame.loc[window.start + MINUTE : window.end, list(judged)]

    def then(usage: Usage, history: timedelta) -> Usage:
        return Usage(cut(usage.hourly, settled(moment, history)), cut(usage.recent, recent(moment)))

    # Whatever has become of them since, those that were reporting were running.
    running = {ocid: replace(i, state="RUNNING") if ocid in ids else i for ocid, i in judged.items()}
    peaks = cut(peaks, settled(moment, CPU_HISTORY))
    return triage.in_usage(running, then(cpu, CPU_HISTORY), peaks, then(memory, MEMORY_HISTORY))


def _silences(instances: Mapping[str, Instance], cpu: Usage, shift: Window) -> Iterator[Ended]:
    heard = cpu.timeline.notna()
    gaps = stretches(cpu.recent.isna(), FIVE_MINUTES)
    over = (gaps["end"] > shift.start) & (gaps["end"] < cpu.end)
    for gap in gaps[over & (gaps["minutes"] >= STALE_AFTER / MINUTE)].to_dict("records"):
        before = heard.index[heard[gap["id"]] & (heard.index <= gap["start"])]
        if len(before) and instances[gap["id"]].monitoring:
            yield Ended(Finding(gap["id"], "silent", 1, before[-1]), gap["end"])


def _told_once(found: list[Ended]) -> list[Ended]:
    """Of sightings that overlap on one instance and metric, the most pressing stands for all."""
    kept: dict[tuple[str, str], list[Ended]] = {}
    for one in sorted(
        found, key=lambda one: (get_args(Kind).index(one.finding.kind), one.aged_out, -one.until.timestamp())
    ):
        others = kept.setdefault((one.finding.id, one.finding.metric.key), [])
        if not any(_before(one, other) and _before(other, one) for other in others):
            others.append(one)
    return [one for others in kept.values() for one in others]


def _before(one: Ended, other: Ended) -> bool:
    """Whether the one began before the other ended."""
    return one.finding.since is None or one.finding.since < other.until
