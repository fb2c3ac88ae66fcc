"""This tool says whether each group would carry last month's peak without one member or fault domain."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ocimon.analysis import failover as analysis
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.times import HOUR, Window
from ocimon.metrics.snapshot import Provenance
from ocimon.tools.failover import wording
from ocimon.tools.failover.judging import Judged, judge
from ocimon.tools.kit.arguments import Scope
from ocimon.tools.kit.charts import capitalized, points
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.groups import groups_with
from ocimon.tools.kit.numbers import QUOTED, SEVERAL
from ocimon.tools.kit.reasons import explain_missing, first_reasons, hypervisor_notes
from ocimon.tools.kit.result import Chart, Column, Fact, Level, Mark, NoData, Result, Row, Series, iso
from ocimon.tools.kit.statements import not_judged, with_asides
from ocimon.tools.kit.tool import Tool


def failover(query: Scope, context: Context) -> Result:
    """Whether each pool or group survives losing a member (N+1) or fault domain at its 30-day peak."""
    # A window has the scope's metrics surveyed, and only they name an instance's pool.
    selection = context.select(query, Window.ending(context.snapshot.as_of, HOUR))
    groups, notes = groups_with(context, selection.expected)
    judged, read = judge(context, groups)
    members = {member.id for group in groups for member in group.members}
    context.require_some(read, members)
    # Only its metrics say which pool an instance is in, so one that could not be read may not be alone.
    others, outages = selection.other_than(members), context.snapshot.outages
    gaps = [gap for gap in outages if not gap.everywhere and any(map(gap.hides, others))]
    hidden = {instance.id: instance for instance in others if any(gap.hides(instance) for gap in gaps)}
    lone = [instance for instance in others if instance.id not in hidden]
    unread = hidden | {one.id: one for group in groups for one in group.running if one.id in read.unread}
    no_data = explain_missing(
        context, CPU, [*unread.values()], Provenance(unread=frozenset(unread)), read.window
    )
    no_data += _unheard(context, judged)
    left_out = [_alone(context, instance) for instance in lone if selection.named]

    rows = [_row(context, one) for one in judged]
    told = [_("{label}: {statement}", label=row["group"], statement=row["working"]) for row in rows[:QUOTED]]
    aside = first_reasons(left_out) if selection.named else wording.lone(len(lone))
    counts = wording.counts(judged) if judged else _("There is no pool or group to judge.")
    if len(judged) == 1 or (selection.named and len(judged) <= QUOTED):
        summary = sentences(*told, aside)
    else:
        summary = sentences(counts, *told[:1], aside)
    charted = [one for one in judged if one.worst.has_peak and one.worst.peak.hours]
    facts = (fact for one in judged for fact in _facts(context, one, with_peaks=len(judged) <= SEVERAL))
    return context.result(
        summary,
        headline=Fact(
            text=sentences(counts, wording.lone(sum(instance.running for instance in lone))),
            figures=wording.count_figures(judged),
        ),
        facts=with_asides(facts, not_judged(no_data), not_judged(left_out)),
        selection=selection,
        read=read,
        read_as=_(
            "Losing one member or one fault domain, at the peak of the last {days} days",
            days=analysis.HISTORY.days,
        ),
        rows=rows,
        gaps=gaps,
        no_data=no_data,
        left_out=left_out,
        rules=wording.rules(),
        notes=[*notes, *hypervisor_notes(context, read, sorted(members))],
        columns=_columns(rows),
        charts=[_chart(one, read.window) for one in charted[:1]],
    )


def _facts(context: Context, judged: Judged, with_peaks: bool) -> Iterator[Fact]:
    name = judged.group.name
    for text, outcome in zip(wording.verdicts(judged), judged.outcomes.values(), strict=False):
        yield Fact(about=name, text=text, figures=wording.load_figures(outcome))
    for metric, text in wording.peaks(context, judged).items() if with_peaks else ():
        yield Fact(about=name, text=text, figures=wording.peak_figures(judged, metric))


def _unheard(context: Context, judged: Sequence[Judged]) -> list[NoData]:
    """These members lack so much data that their group's verdict is unknown."""
    outcomes = (outcome for one in judged for outcome in one.outcomes.values() if outcome.doubt == "unheard")
    found = {member.id: (member, one.metric) for one in outcomes for member in one.peak.unheard}
    reason = N_("it has no {metric} data at its present size for some or all of the month")
    return [context.no_data(member, _(reason, metric=metric.title)) for member, metric in found.values()]


def _alone(context: Context, instance: Resource) -> NoData:
    if not instance.running:
        return context.no_data(instance, _("not running, and in no group that is"))
    reason = _("in no pool and named like no other of its compartment and region, so it has no known spare")
    return context.no_data(instance, reason)


def _row(context: Context, judged: Judged) -> Row:
    group, worst = judged.group, judged.worst
    first, peak = group.running[0], worst.peak
    row: Row = {
        "group": group.name,
        "group_kind": group.kind,
        "grouped_as": _(wording.KINDS[group.kind]),
        "compartment": first.compartment,
        "region": first.region,
        "members": len(group.running),
        "member_ids": [member.id for member in group.running],
        "verdict": worst.verdict,
        "metric": worst.metric.key,
        "unit": wording.UNITS[worst.metric],
        "capacity": sum(analysis.capacity(member, worst.metric) for member in group.running),
        "peak": peak.load if worst.has_peak else None,
        "peak_used": wording.amount(peak.load, worst.metric) if worst.has_peak else "",
        "peak_time": iso(peak.time),
        "members_at_peak": peak.members,
        "days": wording.days_of(worst),
    }
    for kind, outcome in judged.outcomes.items():
        row |= {
            f"{kind}_verdict": outcome.verdict,
            f"{kind}_outcome": wording.verdict_word(outcome.verdict),
            f"{kind}_load": outcome.percent if outcome.has_load else None,
            f"{kind}_more": wording.more_members(judged, kind),
        }
    known = [more for more in (row["member_more"], row["domain_more"]) if more is not None]
    working = sentences(*wording.verdicts(judged), *wording.peaks(context, judged).values())
    return row | {"more": max(known, default=None), "working": working}


def _columns(rows: Sequence[Row]) -> list[Column]:
    loads = [row[key] for row in rows for key in ("member_load", "domain_load") if row[key] is not None]
    decimals = wording.percent_decimals(loads)
    return [
        Column(key="group", title=_("Group")),
        Column(key="members", title=_("Members"), kind="number", decimals=0),
        Column(key="member_outcome", title=_("Losing a member")),
        Column(key="member_load", title=_("Load, less a member"), kind="number", unit="%", decimals=decimals),
        Column(key="domain_outcome", title=_("Losing a fault domain")),
        Column(key="domain_load", title=_("Load, less a domain"), kind="number", unit="%", decimals=decimals),
        Column(key="more", title=_("Members to add"), kind="number", decimals=0),
        Column(key="peak_used", title=_("Peak")),
        Column(key="peak_time", title=_("Peak at"), kind="time"),
        Column(key="working", title=pgettext("column", "Working")),
    ]


def _chart(judged: Judged, window: Window) -> Chart:
    """The chart shows the group's summed load under its peak, and the capacity that each loss leaves."""
    metric, peak = judged.worst.metric, judged.worst.peak
    left = {kind: loss.left for kind, loss in analysis.losses(judged.group.running, metric).items()}
    highest = _("Five-minute peak: {amount}", amount=wording.amount(peak.load, metric))
    # Two labels on one line could not be read.
    lines = {
        left["domain"]: N_("Left without a fault domain: {amount}"),
        left["member"]: N_("Left without a member: {amount}"),
    }
    if len(lines) == 1:
        lines = {left["member"]: N_("Left without a member or a fault domain: {amount}")}
    means = peak.means[peak.means.first_valid_index() :]
    return Chart(
        title=_("{metric} in use, summed over the members, mean per hour", metric=capitalized(metric.title)),
        unit="OCPUs" if metric == CPU else "GB" if metric == MEMORY else "",
        start=max(window.start, means.index[0] - HOUR),
        end=window.end,
        times=list(pd.DatetimeIndex(means.index).to_pydatetime()),
        series=[Series(label=judged.group.name, values=points(means))],
        levels=[
            *(
                Level(value=at, label=_(label, amount=wording.amount(at, metric)))
                for at, label in lines.items()
            ),
            Level(value=peak.load, label=highest),
        ],
        marks=[Mark(label=_("Peak"), start=peak.time)] if peak.time else [],
    )


_PART = "(node|member|host|instance|server|machine|fault domain|fd)"
FAILOVER = Tool(
    failover,
    # "Failover" alone is an order or part of a name, and "did we lose a node?" asks about the past.
    words={
        "": f"""n(+| + )1, redundancy, single point(|s) of failure, spof, failover (capacity|headroom),
        (losing|if we lose|what if we lose|can we lose) (a|one) {_PART}, survive a {_PART} failure,
        冗長性, 単一障害点, (1|一)台(|が)(落ち|止まっ|死ん|壊れ|減っ)(ても|でも),
        (fd|フォルトドメイン|フォルト・ドメイン|ノード|1台|一台)(|の)障害に(|も)耐え(|られ)る"""
    },
    asides="survive, withstand, at last month's peak, or one fault domain, 先月のピーク",
    outranks=["triage"],
    implied={"group_by": ["pool", "node_pool", "cluster", "fault_domain"], "statistic": ["max"]},
)
