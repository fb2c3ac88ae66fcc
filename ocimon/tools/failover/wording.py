"""This module words whether groups would survive a loss."""

from collections import Counter
from collections.abc import Sequence

from ocimon.analysis import failover
from ocimon.analysis.failover import LossKind, Verdict
from ocimon.analysis.groups import GroupKind
from ocimon.catalog.entries import Metric
from ocimon.catalog.metric import CPU, GPU, MEMORY
from ocimon.core.i18n import N_, _, listed, ngettext, pgettext, sentences
from ocimon.tools.failover.judging import LOSSES, Doubt, Judged, Outcome
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import decimals_for, format_threshold, format_value
from ocimon.tools.kit.result import Figure

UNITS = {CPU: "OCPUs", MEMORY: "GB", GPU: "GPUs"}
KINDS: dict[GroupKind, str] = {
    "pool": N_("Instance pool"),
    "node_pool": N_("Node pool"),
    "name": N_("Named alike"),
}
_OUTCOMES: dict[tuple[LossKind, Verdict], str] = {
    ("member", "survives"): N_("Survives losing one member: {metric} on the rest would peak at {percent}."),
    ("member", "tight"): N_(
        "Is tight after losing one member: {metric} on the rest would peak at {percent}."
    ),
    ("member", "fails"): N_(
        "Does not survive losing one member: {metric} on the rest would peak at {percent}."
    ),
    ("domain", "survives"): N_("Survives losing {domain}: {metric} on the rest would peak at {percent}."),
    ("domain", "tight"): N_("Is tight after losing {domain}: {metric} on the rest would peak at {percent}."),
    ("domain", "fails"): N_(
        "Does not survive losing {domain}: {metric} on the rest would peak at {percent}."
    ),
}
_NONE_LEFT: dict[LossKind, str] = {
    "member": N_("Does not survive losing one member: no other could take its load."),
    "domain": N_("Does not survive losing {domain}: no member outside it could take the load."),
}
_UNKNOWN = {
    ("member",): N_("Whether it survives losing one member is unknown: {reason}."),
    ("domain",): N_("Whether it survives losing a fault domain is unknown: {reason}."),
    ("member", "domain"): N_("Whether it survives losing a member or a fault domain is unknown: {reason}."),
}
_DOUBTS: dict[Doubt, str] = {
    "unread": N_("some of its metrics could not be read"),
    "unsized": N_("the size of a member is not known"),
    "unplaced": N_("the fault domain of a member is not known"),
    "no_data": N_("it has no {metric} data"),
    "young": N_("it has under {days} days of {metric} data"),
    "unheard": N_("{metric} data is missing for {count:,} of its members"),
}
_REMEDIES: dict[LossKind, str] = {
    "member": N_("Staying within {limit} takes {count:,} more of its largest size."),
    "domain": N_("Staying within {limit} takes {count:,} more, in its emptiest fault domains."),
}
_COUNTS: dict[LossKind, str] = {
    "member": N_("Losing one member: {counts}."),
    "domain": N_("Losing one fault domain: {counts}."),
}


def verdict_word(verdict: Verdict) -> str:
    return {
        "fails": pgettext("failover", "Fails"),
        "tight": pgettext("failover", "Tight"),
        "unknown": pgettext("failover", "Unknown"),
        "survives": pgettext("failover", "Survives"),
    }[verdict]


def amount(value: float, metric: Metric) -> str:
    if metric == GPU:
        return _("{count:,.1f} GPUs", count=value)
    return format_value(value, "OCPUs" if metric == CPU else "GB", 2 if 0 < value < 1 else 1)


def percent_decimals(percents: Sequence[float]) -> int:
    """A load just over a limit is not shown as that limit."""
    limits = (failover.TIGHT, failover.FULL)
    return max(
        decimals_for([one for one in percents if one > limit], "%", float(limit).__lt__, 0)
        for limit in limits
    )


def verdicts(judged: Judged) -> list[str]:
    """Each kind of loss gets a statement, which ends with what would mend the group."""
    reasons = {kind: _reason(outcome) for kind, outcome in judged.outcomes.items()}
    if reasons["member"] and reasons["member"] == reasons["domain"]:
        return [_(_UNKNOWN[LOSSES], reason=reasons["member"])]
    return [
        _(_UNKNOWN[(kind,)], reason=reason)
        if reason
        else sentences(_outcome(kind, judged.outcomes[kind]), _remedy(kind, judged.more[kind]))
        for kind, reason in reasons.items()
    ]


def peaks(context: Context, judged: Judged) -> dict[Metric, str]:
    """Each peak that a verdict rests on gets a statement."""
    outcomes = (one for one in judged.outcomes.values() if one.has_peak)
    return {one.metric: _peak(context, judged, one) for one in outcomes}


def _reason(outcome: Outcome) -> str:
    if not outcome.doubt:
        return ""
    days = failover.LEAST_HOURS // 24
    return _(_DOUBTS[outcome.doubt], metric=outcome.metric.title, days=days, count=len(outcome.peak.unheard))


def _outcome(kind: LossKind, outcome: Outcome) -> str:
    domain = domain_of(outcome)
    if not outcome.loss.left:
        return _(_NONE_LEFT[kind], domain=domain)
    percent = format_value(outcome.percent, "%", percent_decimals([outcome.percent]))
    return _(_OUTCOMES[kind, outcome.verdict], domain=domain, metric=outcome.metric.title, percent=percent)


def domain_of(outcome: Outcome) -> str:
    first = outcome.loss.lost[0]
    place = first.availability_domain.rpartition(":")[2]
    return _("{domain} of {place}", domain=first.fault_domain, place=place) if place else first.fault_domain


def _peak(context: Context, judged: Judged, outcome: Outcome) -> str:
    peak, now = outcome.peak, len(judged.group.running)
    used = ngettext(
        "Its peak in {count} day of data was {amount}, at {time}.",
        "Its peak in {count} days of data was {amount}, at {time}.",
        days_of(outcome),
        amount=amount(peak.load, outcome.metric),
        time=context.time(peak.time) if peak.time else "",
    )
    if peak.members == now:
        return sentences(used, _("Members: {count:,}.", count=now))
    return sentences(
        used, _("Members: {then:,} reporting then, {now:,} running now.", then=peak.members, now=now)
    )


def days_of(outcome: Outcome) -> int:
    return max(1, round(outcome.peak.hours / 24)) if outcome.peak.hours else 0


def _remedy(kind: LossKind, count: int) -> str:
    return _(_REMEDIES[kind], count=count, limit=format_threshold(failover.TIGHT, "%")) if count else ""


def more_members(judged: Judged, kind: LossKind) -> int | None:
    return None if judged.outcomes[kind].verdict == "unknown" else judged.more[kind]


def counts(judged: Sequence[Judged]) -> str:
    """Every verdict that some group has is counted, for each kind of loss."""
    opening = ngettext(
        "{count:,} group was judged at its peak of the last {days} days.",
        "{count:,} groups were judged at their peaks of the last {days} days.",
        len(judged),
        days=failover.HISTORY.days,
    )
    tallies = {kind: Counter(one.outcomes[kind].verdict for one in judged) for kind in LOSSES}
    return sentences(opening, *(_(_COUNTS[kind], counts=_tally(tally)) for kind, tally in tallies.items()))


def _tally(tally: Counter[Verdict]) -> str:
    words = {
        "fails": ngettext("{count:,} fails", "{count:,} fail", tally["fails"]),
        "tight": ngettext("{count:,} is tight", "{count:,} are tight", tally["tight"]),
        "unknown": ngettext("{count:,} is unknown", "{count:,} are unknown", tally["unknown"]),
        "survives": ngettext("{count:,} survives", "{count:,} survive", tally["survives"]),
    }
    return listed(words[verdict] for verdict in failover.WORST_FIRST if tally[verdict])


def count_figures(judged: Sequence[Judged]) -> dict[str, Figure]:
    member, domain = (sum(one.outcomes[kind].verdict == "fails" for one in judged) for kind in LOSSES)
    return {
        "fail_member": Figure(title=_("groups that fail without one member"), value=member),
        "fail_domain": Figure(title=_("groups that fail without one fault domain"), value=domain),
        "total": Figure(title=_("groups judged"), value=len(judged)),
    }


def load_figures(outcome: Outcome) -> dict[str, Figure]:
    title = _("{metric} on the surviving members", metric=outcome.metric.title)
    return {"load": Figure(title=title, value=outcome.percent, unit="%")} if outcome.has_load else {}


def peak_figures(judged: Judged, metric: Metric) -> dict[str, Figure]:
    peak = next(one.peak for one in judged.outcomes.values() if one.metric == metric)
    title = _("peak {metric} in use, summed over the members", metric=metric.title)
    return {
        "peak": Figure(title=title, value=peak.load, unit=UNITS[metric]),
        "members": Figure(title=_("running members"), value=len(judged.group.running)),
    }


def lone(count: int) -> str:
    text = ngettext(
        "{count:,} running instance is in no group, so nothing is known to take its load.",
        "{count:,} running instances are in no group, so nothing is known to take their load.",
        count,
    )
    return text if count else ""


def rules() -> list[str]:
    return [
        _(
            "A group is an instance pool, a node pool, or instances of one compartment and region whose "
            "names differ only in numbers or in words such as primary and standby. Each is judged whole."
        ),
        _(
            "Its load is what all members used in the same five minutes, departed ones included. That is "
            "set against the members running now, less the largest one or the fullest fault domain. "
            "Over {tight} of what is left is tight, and over {full} fails.",
            tight=format_threshold(failover.TIGHT, "%"),
            full=format_threshold(failover.FULL, "%"),
        ),
        _(
            "Load is taken to spread by size, with no scaling out. Memory counts only in node pools, where "
            "it is what pods use, not what they request. A burstable member counts for its baseline."
        ),
    ]
