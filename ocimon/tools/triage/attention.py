"""What needs attention at one moment: the findings of the rules and of OCI's alarms, less those muted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from ocimon.analysis import triage as rules
from ocimon.analysis.findings import Finding, by_subject
from ocimon.analysis.usage import CPU_HISTORY, settled
from ocimon.catalog.fleet import Gap, Instance
from ocimon.catalog.metric import CPU
from ocimon.catalog.mute import Mute
from ocimon.core.errors import OcimonError
from ocimon.core.times import Window, clock_time
from ocimon.tools.kit import caveats
from ocimon.tools.kit.baselines import with_pool_mates
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.reasons import explain_missing
from ocimon.tools.kit.result import Caveat, Muted, NoData
from ocimon.tools.kit.scoping import Selection, nothing_read
from ocimon.tools.list_alarms import alarm_gaps, needing_attention
from ocimon.tools.triage.survey import Survey, survey_of
from ocimon.tools.triage.wording import describe, subject_row


@dataclass(frozen=True)
class Attention:
    ranked: list[list[Finding]]
    """The findings of each instance, or of each alarm that names none, from the most pressing down."""
    muted: list[Muted]
    all_findings: list[Finding]
    """The muted ones too."""
    judged: list[Instance]
    no_data: list[NoData]
    gaps: tuple[Gap, ...]
    caveats: list[Caveat]
    notes: list[str]
    query: str


def attention(context: Context, selection: Selection, end: datetime) -> Attention:
    live = end >= context.snapshot.as_of
    asked = {i.id: i for i in selection.instances if not (i.created and i.created > end)}
    candidates = [instance for instance in asked.values() if instance.may_report or not live]
    everyone = with_pool_mates(context, candidates, settled(end, CPU_HISTORY))
    snapshot = context.snapshot
    key = ("triage", end, tuple(asked), tuple((i.id, i.pool_id) for i in everyone))
    survey = snapshot.once(key, lambda: survey_of(snapshot, candidates, everyone, end))
    alarmed = needing_attention(context, replace(selection, instances=list(asked.values())), end)
    findings = [*survey.findings, *rules.from_alarms(alarmed)]
    findings.sort(key=lambda finding: (context.fleet.labels.get(finding.id, ""), finding.key))
    if survey.gaps and not survey.heard and not findings:
        raise nothing_read(survey.gaps)

    # An alarm or a host's fault can be known of an instance whose own usage could not be read.
    judged = asked.keys() & (survey.heard | {f.id for f in findings} - survey.unread)
    missing = [i for i in selection.other_than(judged) if i.id in asked or selection.named]
    active, muted, limits = _sifted(context, [f for each in by_subject(findings) for f in each], end)
    if stopped := [ocid for ocid in asked if ocid in survey.memory_stopped and ocid in judged]:
        limits.append(caveats.memory_stopped(len(stopped), context.some_labels(stopped)))
    if not live:
        limits.append(caveats.cleared_alarms())
    accounted = judged | {finding.id for finding in findings}
    return Attention(
        ranked=by_subject(active),
        muted=muted,
        all_findings=findings,
        judged=[i for i in asked.values() if i.id in accounted],
        no_data=explain_missing(context, CPU, missing, survey, Window(end, end)),
        gaps=(*survey.gaps, *alarm_gaps(context, selection), *survey.health_gaps),
        caveats=limits,
        notes=_notes(context, survey, judged),
        query=survey.query,
    )


def _sifted(
    context: Context, findings: Sequence[Finding], end: datetime
) -> tuple[list[Finding], list[Muted], list[Caveat]]:
    """The findings are parted into those that stand and those that are muted, which stay counted."""
    try:
        mutes = context.view.mutes() if findings else ()
    except OcimonError as error:
        return list(findings), [], [caveats.mutes_unknown(error)]
    active, muted, by_instance = [], [], defaultdict(list)
    for each in mutes:
        by_instance[each.instance_id].append(each)
    for finding in findings:
        covering = (m for m in by_instance[finding.id] if m.covers(finding.id, finding.key, finding.severity))
        if mute := max(covering, key=lambda mute: mute.until, default=None):
            muted.append(_muted(context, finding, mute, end))
        else:
            active.append(finding)
    return active, muted, [caveats.muted(len(muted))] if muted else []


def _muted(context: Context, finding: Finding, mute: Mute, end: datetime) -> Muted:
    subject, until = subject_row(context, finding), clock_time(mute.until, context.view.zone)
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
        text=context.say(
            f"Muted by {mute.author} until {until}: {mute.reason}",
            f"{mute.author} が {until} までミュート: {mute.reason}",
        ),
    )


def _notes(context: Context, survey: Survey, judged: set[str]) -> list[str]:
    notes, total = [], len(judged)
    if count := len((survey.without_memory - survey.memory_stopped) & judged):
        english = f"No memory data, so judged on CPU alone: {count:,} of {total:,}."
        notes.append(context.say(english, f"メモリーのデータがなく CPU のみで判定: {count:,}台。"))
    if count := len(survey.without_rhythm & judged):
        english = f"Too little history to know what is normal: {count:,} of {total:,}."
        notes.append(context.say(english, f"履歴が短く普段の状態が不明: {count:,}台。"))
    return notes
