"""This module gathers what needs attention at one moment: findings and alarms, less what is muted."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain

import pandas as pd

from ocimon.analysis import triage as rules
from ocimon.analysis.findings import Finding, by_subject
from ocimon.analysis.usage import CPU_HISTORY, settled
from ocimon.catalog.entries import Metric
from ocimon.catalog.fleet import INSTANCE, Resource
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.catalog.metric import CPU
from ocimon.catalog.mute import Mute
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.core.threads import in_thread
from ocimon.core.times import Window, clock_time
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit import caveats
from ocimon.tools.kit.alarms import alarm_gaps, firing_on_instances, firing_on_other_resources, unsearched
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.reasons import explain_missing, unjudged
from ocimon.tools.kit.result import Caveat, Muted, NoData
from ocimon.tools.kit.scoping import Selection, nothing_read
from ocimon.tools.triage.catalogued import Watched, signs_of_life, watch
from ocimon.tools.triage.survey import Survey, survey_of
from ocimon.tools.triage.wording import describe, subject_row

_MEMORY_STOPPED = N_("Memory is no longer reported by {count:,}, so only CPU was judged there: {labels}.")
_STOPPED = N_("{metric} is no longer reported by {labels}, so it was not judged.")
_NEVER_REPORTED = N_("There is no {metric} data for {labels}, so it was not judged.")
_NO_RULE = N_("no metric of its kind has trouble_at or watch_normal in the catalogue")


@dataclass(frozen=True, kw_only=True)
class Attention(Provenance):
    ranked: list[list[Finding]]
    """Each list is one resource's findings, or one alarm that names none. The most urgent is first."""
    muted: list[Muted]
    all_findings: list[Finding]
    """This includes the muted ones."""
    excuses: Mapping[str, Sequence[rules.Excuse]]
    """These say, by OCID, why a high CPU or memory is no finding."""
    judged: list[Resource]
    """These are the instances that were judged."""
    services: list[Resource]
    """These are the services that were judged."""
    checked: int
    """This counts the instances that were judged, or the services in a scope without instances."""
    lacks_services: bool
    """The scope may have services that could not be searched for. A caveat says so."""
    no_data: list[NoData]
    caveats: list[Caveat]
    notes: list[str]
    memory_stopped: list[Resource]
    usage: pd.DataFrame
    values: Mapping[Metric, Mapping[str, float]]
    """These are the current values, by OCID, of the metrics that the catalogue has triage watch."""

    @property
    def unlisted(self) -> str:
        """A headline ends with these counts of what its own count leaves out."""
        return sentences(unjudged(self.no_data), *(c.text for c in self.caveats if c.kind == "muted"))


def attention(context: Context, selection: Selection, end: datetime) -> Attention:
    """Services are judged too, if the selection has any."""
    live = end >= context.snapshot.as_of
    asked = {i.id: i for i in selection.instances if not (i.created and i.created > end)}
    reporting = [resource for resource in asked.values() if resource.may_report or not live]
    before, ids = context.snapshot, tuple(resource.id for resource in reporting)
    watching = in_thread(
        lambda: before.once(("watch", end, ids), lambda: watch(before, reporting, end)), "ocimon-watch"
    )
    survey = surveyed(context, [one for one in reporting if one.kind == INSTANCE], end)
    watched = watching.result()
    fired = [
        *firing_on_instances(context, replace(selection, instances=list(asked.values()))),
        *firing_on_other_resources(context, selection),
    ]
    alarms = rules.from_alarms(f for f in fired if not f.alarm.suppressed and f.since <= end)
    findings = [*survey.findings, *watched.findings, *alarms]
    findings.sort(key=lambda finding: (context.fleet.labels.get(finding.id, ""), finding.key))
    read, heard = Provenance.combine([survey, watched]), survey.heard | watched.heard
    if read.gaps and not heard and not findings:
        raise nothing_read(read.gaps)

    # An alarm or a host's fault can be known of a resource whose own usage could not be read.
    judged = asked.keys() & (heard | {f.id for f in findings} - read.unread)
    missing = [i for i in selection.other_than(judged) if i.id in asked or selection.named]
    ranked, muted, limits = _apply_mutes(context, by_subject(findings), end)
    if stopped := [ocid for ocid in asked if ocid in survey.memory_stopped and ocid in judged]:
        text = _(_MEMORY_STOPPED, count=len(stopped), labels=context.some_labels(stopped))
        limits.append(Caveat(kind="unseen", text=text))
    posting = judged - {finding.id for finding in findings if finding.kind == "silent"}
    limits += _no_longer_reported(context, watched, posting)
    limits += (unfound := unsearched(context, selection))
    if not live:
        limits.append(caveats.cleared_alarms())
    accounted = judged | {finding.id for finding in findings}
    instances = [i for i in asked.values() if i.id in accounted and i.kind == INSTANCE]
    services = [i for i in asked.values() if i.id in accounted and i.kind != INSTANCE]
    has_instances = instances or any(one.kind == INSTANCE for one in missing)
    return Attention(
        ranked=ranked,
        muted=muted,
        all_findings=findings,
        excuses=survey.excuses,
        judged=instances,
        services=services,
        checked=len(instances if has_instances else services),
        lacks_services=bool(unfound),
        no_data=_reasons(context, missing, survey, watched, end),
        gaps=(*read.gaps, *alarm_gaps(context, selection), *survey.health_gaps),
        caveats=limits,
        notes=[
            *_notes(survey, judged & {i.id for i in instances}),
            *_service_notes(context, watched, posting),
        ],
        memory_stopped=list(context.fleet.of(stopped)),
        usage=survey.usage,
        values=watched.values,
        queries=read.queries,
    )


def surveyed(context: Context, candidates: Sequence[Resource], end: datetime) -> Survey:
    """The candidates are judged beside their pool mates, once a minute however many ask."""
    then = None if end >= context.snapshot.as_of else Window.ending(end, rules.BOOT)
    everyone = with_pool_mates(context, candidates, settled(end, CPU_HISTORY), then)
    snapshot = context.snapshot
    key = ("triage", end, tuple(i.id for i in candidates), tuple((i.id, i.pool_id) for i in everyone))
    return snapshot.once(key, lambda: survey_of(snapshot, candidates, everyone, end))


def _reasons(
    context: Context, missing: Sequence[Resource], survey: Survey, watched: Watched, end: datetime
) -> list[NoData]:
    found = []
    for kind in RESOURCE_KINDS:
        alike = [one for one in missing if one.kind == kind]
        metrics, read = ([CPU], survey) if kind == INSTANCE else (signs_of_life(kind), watched)
        if metrics:
            found += explain_missing(context, metrics[0], alike, read, Window(end, end))
        else:
            found += (context.no_data(one, _(_NO_RULE)) for one in alike)
    return found


def _no_longer_reported(context: Context, watched: Watched, judged: set[str]) -> Iterator[Caveat]:
    for metric, stopped in watched.stopped.items():
        if ids := [ocid for ocid in stopped if ocid in judged]:
            text = _(_STOPPED, metric=capitalized(metric.title), labels=context.some_labels(ids))
            yield Caveat(kind="unseen", text=text)


def _service_notes(context: Context, watched: Watched, judged: set[str]) -> Iterator[str]:
    """These say which of a judged resource's rules could not be applied."""
    for metric, values in watched.values.items():
        services = (one.id for one in context.fleet.services.values() if one.kind == metric.kind)
        said = {*values, *watched.stopped.get(metric, ())}
        if ids := [ocid for ocid in services if ocid in judged and ocid not in said]:
            yield _(_NEVER_REPORTED, metric=metric.title, labels=context.some_labels(ids))
    if ids := sorted(watched.without_normal & judged):
        yield _("Too little history to know what is normal for {labels}.", labels=context.some_labels(ids))


def _apply_mutes(
    context: Context, ranked: list[list[Finding]], end: datetime
) -> tuple[list[list[Finding]], list[Muted], list[Caveat]]:
    """Muted findings are set aside and counted, and each instance is ranked by what it has left."""
    try:
        mutes = context.view.mutes() if ranked else ()
    except OcimonError as error:
        text = _("The mutes could not be read, so muted findings are listed too.")
        return ranked, [], [Caveat(kind="muted", text=text, remedy=str(error))]
    by_instance, muted = defaultdict(list), {}
    for each in mutes:
        by_instance[each.instance_id].append(each)
    for finding in chain.from_iterable(ranked):
        # An alarm may have been muted while its service was not known.
        owners = (finding.id, "") if finding.alarm and finding.id in context.fleet.services else (finding.id,)
        covering = (
            m for at in owners for m in by_instance[at] if m.covers(at, finding.key, finding.severity)
        )
        if mute := max(covering, key=lambda mute: mute.until, default=None):
            muted[finding] = _muted(context, finding, mute, end)
    left = filter(None, ([finding for finding in findings if finding not in muted] for findings in ranked))
    text = ngettext("{count:,} finding is muted.", "{count:,} findings are muted.", len(muted))
    limits = [Caveat(kind="muted", text=text)] if muted else []
    return sorted(left, key=lambda findings: findings[0].rank), list(muted.values()), limits


def _muted(context: Context, finding: Finding, mute: Mute, end: datetime) -> Muted:
    until = clock_time(mute.until, context.view.zone)
    text = _("Muted by {author} until {until}: {reason}", author=mute.author, until=until, reason=mute.reason)
    subject = subject_row(context, finding)
    return Muted(
        id=mute.instance_id or None,
        name=subject["name"],
        label=subject["label"],
        kind=finding.kind,
        key=finding.key,
        finding=describe(context, finding, end),
        since=finding.since,
        author=mute.author,
        reason=mute.reason,
        until=mute.until,
        text=text,
    )


def _notes(survey: Survey, judged: set[str]) -> list[str]:
    notes, total = [], len(judged)
    if count := len((survey.without_memory - survey.memory_stopped) & judged):
        notes.append(
            _("No memory data, so judged on CPU alone: {count:,} of {total:,}.", count=count, total=total)
        )
    if count := len(survey.without_rhythm & judged):
        notes.append(
            _("Too little history to know what is normal: {count:,} of {total:,}.", count=count, total=total)
        )
    return notes
