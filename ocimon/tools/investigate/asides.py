"""This module tells a scope's other troubles, which neither a suspect nor an all-clear may hide."""

from collections.abc import Collection, Iterable, Iterator

from ocimon.analysis.alarms import Firing
from ocimon.catalog.entries import Metric
from ocimon.core.i18n import _, sentences
from ocimon.tools.investigate import wording
from ocimon.tools.investigate.symptom import Search, Symptom
from ocimon.tools.kit.alarms import describe_firing
from ocimon.tools.kit.charts import capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Fact


def alarms(context: Context, firing: Iterable[Firing]) -> list[Fact]:
    return [
        wording.about(
            context, [one.instance.id], describe_firing(one.alarm, context.time(one.since), on_instance=True)
        )
        for one in firing
        if one.instance and not one.alarm.suppressed
    ]


def other_troubles(context: Context, search: Search, told: Collection[tuple[str, Metric]]) -> Iterator[Fact]:
    """Each series is told once, and not at all if it is among those `told`."""
    seen, end = set(told), search.window.end
    for move, _past in search.found:
        if (move.id, move.metric) not in seen:
            seen.add((move.id, move.metric))
            text = sentences(wording.onset(context, move, end), _("That is a separate change."))
            yield wording.move_fact(context, move, text)
    for (ocid, metric), value in search.bad_levels.items():
        if (ocid, metric) not in seen:
            words = {"metric": capitalized(metric.title), "value": wording.level(metric, value)}
            text = _("{metric} is at {value}, past the threshold for trouble.", **words)
            yield wording.about(context, [ocid], context.dated(text, end))


def lesser_moves(context: Context, search: Search) -> Iterator[Fact]:
    """These were passed over, and the asker may yet have meant one of them."""
    moves: dict[tuple[str, Metric], Symptom] = {}
    for symptom in search.passed_over:
        moves.setdefault((symptom.move.id, symptom.move.metric), symptom)
    listed = {(finding.id, finding.metric) for finding in search.findings}
    for series, (move, past) in moves.items():
        if series in listed:
            remark = ""
        elif past.is_routine:
            remark = _("That level is normal for this time of day.")
        elif past.is_untimely:
            remark = _("That level is not normal for this time of day.")
        else:
            remark = _("It has been there before.") if past.has_been_there else ""
        yield wording.move_fact(
            context, move, sentences(wording.onset(context, move, search.window.end), remark)
        )
