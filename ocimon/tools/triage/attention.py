"""This module gathers what needs attention at one moment: findings and alarms, less what is muted."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

import pandas as pd

from ocimon.analysis import triage as rules
from ocimon.analysis.findings import Finding, by_subject
from ocimon.analysis.usage import CPU_HISTORY, settled
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU
from ocimon.catalog.mute import Mute
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import N_, _, ngettext, sentences
from ocimon.core.times import Window, clock_time
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.kit import caveats
from ocimon.tools.kit.alarms import alarm_gaps, firing_on, firing_on_other_resources
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.reasons import explain_missing, unjudged
from ocimon.tools.kit.result import Caveat, Muted, NoData
from ocimon.tools.kit.scoping import Selection, nothing_read
from ocimon.tools.triage.survey import Survey, survey_of
from ocimon.tools.triage.wording import describe, subject_row

_MEMORY_STOPPED = N_("Memory is no longer reported by {count:,}, so only CPU was judged there: {labels}.")


@dataclass(frozen=True, kw_only=True)
class Attention(Provenance):
    ranked: list[list[Finding]]
    """Each list is one instance's findings, or one alarm that names none. The most urgent is first."""
    muted: list[Muted]
    all_findings: list[Finding]
    """This includes the muted ones."""
    judged: list[Resource]
    no_data: list[NoData]
    caveats: list[Caveat]
    notes: list[str]
    memory_stopped: list[Resource]
    usage: pd.DataFrame

    @property
    def unlisted(self) -> str:
        """A headline ends with these counts of what its own count leaves out."""
        return sentences(unjudged(self.no_data), *(c.text for c in self.caveats if c.kind == "muted"))


def attention(context: Context, selection: Selection, end: datetime) -> Attention:
    live = end >= context.snapshot.as_of
    asked = {i.id: i for i in selection.instances if not (i.created and i.created > end)}
    candidates = [instance for instance in asked.values() if instance.may_report or not live]
    then = None if live else Window.ending(end, rules.BOOT)
    everyone = with_pool_mates(context, candidates, settled(end, CPU_HISTORY), then)
    snapshot = context.snapshot
    key = ("triage", end, tuple(asked), tuple((i.id, i.pool_id) for i in everyone))
    survey = snapshot.once(key, lambda: survey_of(snapshot, candidates, everyone, end))
    fired = [*firing_on(context, list(asked.values())), *firing_on_other_resources(context, selection)]
    alarms = rules.from_alarms(f for f in fired if not f.alarm.suppressed and f.since <= end)
    findings = [*survey.findings, *alarms]
    findings.sort(key=lambda finding: (context.fleet.labels.get(finding.id, ""), finding.key))
    if survey.gaps and not survey.heard and not findings:
        raise nothing_read(survey.gaps)

    # An alarm or a host's fault can be known of an instance whose own usage could not be read.
    judged = asked.keys() & (survey.heard | {f.id for f in findings} - survey.unread)
    missing = [i for i in selection.other_than(judged) if i.id in asked or selection.named]
    ranked, muted, limits = _apply_mutes(context, by_subject(findings), end)
    if stopped := [ocid for ocid in asked if ocid in survey.memory_stopped and ocid in judged]:
        text = _(_MEMORY_STOPPED, count=len(stopped), labels=context.some_labels(stopped))
        limits.append(Caveat(kind="unseen", text=text))
    if not live:
        limits.append(caveats.cleared_alarms())
    accounted = judged | {finding.id for finding in findings}
    return Attention(
        ranked=ranked,
        muted=muted,
        all_findings=findings,
        judged=[i for i in asked.values() if i.id in accounted],
        no_data=explain_missing(context, CPU, missing, survey, Window(end, end)),
        gaps=(*survey.gaps, *alarm_gaps(context, selection), *survey.health_gaps),
        caveats=limits,
        notes=_notes(survey, judged),
        memory_stopped=list(context.fleet.of(stopped)),
        usage=survey.usage,
        queries=survey.queries,
    )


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
        covering = (m for m in by_instance[finding.id] if m.covers(finding.id, finding.key, finding.severity))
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
        id=subject["id"],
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
