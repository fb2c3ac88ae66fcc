"""This module reads what triage needs, and applies the rules to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import pandas as pd

from ocimon.analysis import triage as rules
from ocimon.analysis.findings import Finding, Kind
from ocimon.analysis.usage import CPU_HISTORY, MEMORY_HISTORY, Usage, settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import Gap, Resource, gaps_about
from ocimon.catalog.metric import CPU, HOST_DEFECT, HOST_DOWN, MAINTENANCE, MEMORY
from ocimon.core.threads import in_parallel
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, Window
from ocimon.metrics.silence import last_heard
from ocimon.metrics.snapshot import Provenance, Snapshot
from ocimon.metrics.statistics import latest
from ocimon.tools.kit.baselines import read_pool_pasts, read_usage
from ocimon.tools.kit.onsets import with_onsets

_HEALTH: dict[Metric, Kind] = {HOST_DOWN: "host_down", HOST_DEFECT: "host_down", MAINTENANCE: "maintenance"}


@dataclass(frozen=True, kw_only=True)
class Survey(Provenance):
    findings: list[Finding]
    excuses: Mapping[str, Sequence[rules.Excuse]]
    heard: frozenset[str]
    """These instances had a current CPU value, and a history that could be read."""
    health_gaps: tuple[Gap, ...]
    without_memory: frozenset[str]
    memory_stopped: frozenset[str]
    """These are the instances `without_memory` that did report it earlier."""
    without_rhythm: frozenset[str]
    usage: pd.DataFrame
    """Each OCID has its `cpu` and `memory` at that moment, or NaN."""


def survey_of(
    snapshot: Snapshot, candidates: Sequence[Resource], everyone: Sequence[Resource], end: datetime
) -> Survey:
    """`everyone` is the candidates with their pool mates."""
    live = end >= snapshot.as_of
    current = latest(snapshot, CPU, everyone, end)
    cpu, cpu_read = read_usage(snapshot, CPU, everyone, end, CPU_HISTORY)
    memory, memory_read = read_usage(snapshot, MEMORY, everyone, end, MEMORY_HISTORY)
    peaks = snapshot.read(CPU, "max", HOUR, settled(end, CPU_HISTORY), everyone)
    pasts, pools_read = read_pool_pasts(snapshot, everyone, Window(end, end))
    read = Provenance.combine([current, cpu_read, memory_read, peaks, pools_read])

    heard = frozenset(current.values.dropna().index)
    # What reported at a past moment was running then, whatever has become of it since.
    as_then = {
        i.id: replace(i, state="RUNNING")
        if i.id in heard and not i.running and (i.may_report or not live)
        else i
        for i in everyone
    }
    # Against half a history, a nightly job would look like news.
    found = rules.in_usage(as_then, cpu, peaks.frame, memory, pasts)
    findings = [finding for finding in found if finding.id not in read.unread]
    excuses = rules.excuses(as_then, cpu, current.values, memory, found)
    running = [instance for instance in candidates if instance.running]
    quiet = [i for i in running if i.monitoring and i.id not in heard and i.id not in read.unread]
    quiet = [instance for instance in quiet if not snapshot.fleet.barrier(instance)]
    exact = last_heard(snapshot, CPU, quiet).times if live else {}
    findings += rules.silent(cpu.only([instance.id for instance in quiet]), exact)
    findings += (Finding(i.id, "maintenance", 1, metric=MAINTENANCE) for i in running if i.maintenance_due)

    health = in_parallel(lambda metric: _health(snapshot, metric, running, end), list(_HEALTH))
    for metric, (status, _) in zip(_HEALTH, health, strict=True):
        findings += rules.reported(status, _HEALTH[metric], metric)
    of_health, asked = (
        Provenance.combine(part for _, part in health),
        {instance.id for instance in candidates},
    )
    without_memory = heard & set(memory.ids[memory.recent.tail(3).count() == 0])
    return Survey(
        read.queries + of_health.queries,
        read.gaps,
        read.unread,
        findings=with_onsets(snapshot, [finding for finding in findings if finding.id in asked], end),
        excuses={ocid: why for ocid, why in excuses.items() if ocid not in read.unread},
        heard=heard - read.unread,
        health_gaps=gaps_about("host_health", of_health.gaps, besides=read.gaps),
        without_memory=without_memory,
        memory_stopped=without_memory & set(memory.ids[memory.timeline.count() > 0]),
        without_rhythm=heard & set(cpu.ids[cpu.hourly.count() < rules.YOUNG / HOUR]),
        usage=pd.DataFrame({"cpu": current.values, "memory": pd.Series(memory.level(), memory.ids)}),
    )


def _health(
    snapshot: Snapshot, metric: Metric, instances: Sequence[Resource], end: datetime
) -> tuple[Usage, Provenance]:
    """Nearly all are healthy, so only the others' history is worth its points."""
    now = snapshot.read(metric, "max", FIVE_MINUTES, Window.ending(end, rules.SUSTAINED), instances)
    raised = set(now.frame.columns[(now.frame > 0).any()])
    status, read = read_usage(snapshot, metric, [i for i in instances if i.id in raised], end, 7 * DAY, "max")
    return status, Provenance(now.queries, (*now.gaps, *read.gaps))
