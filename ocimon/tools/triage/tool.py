"""This tool ranks what needs attention."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain

from ocimon.analysis.findings import Finding
from ocimon.analysis.usage import RECENT, recent
from ocimon.catalog.fleet import Resource
from ocimon.catalog.metric import CPU, MEMORY
from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _, ngettext, pgettext, sentences
from ocimon.core.periods.sentences import whole_day_ago
from ocimon.core.times import FIVE_MINUTES, HOUR, Window
from ocimon.metrics.grid import steps_for
from ocimon.tools.kit.alarms import resource_column
from ocimon.tools.kit.arguments import Period, ScopeAt
from ocimon.tools.kit.charts import MOST_CHARTS, capitalized
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.numbers import FEW, QUOTED, SEVERAL, count_instances, format_value
from ocimon.tools.kit.reasons import first_reasons, unjudged
from ocimon.tools.kit.result import Column, Fact, Figure, Result, Row
from ocimon.tools.kit.statements import count_of, not_judged, with_asides
from ocimon.tools.kit.tool import ArgumentValues, Tool, names_instances
from ocimon.tools.triage.attention import Attention, attention
from ocimon.tools.triage.wording import (
    event_facts,
    event_titles,
    evidence,
    finding_fields,
    open_fact,
    subject_row,
    unplaced_alarms,
)


class TriageQuery(ScopeAt, AnyKindScope):
    pass


def triage(query: TriageQuery, context: Context) -> Result:
    """What is wrong, ranked: saturated CPU, memory filling, steps, anomalies, silent agents, host faults,
    firing alarms, ailing services. Also whether one is behaving normally.
    """
    return assess(query, context)[0]


def assess(query: TriageQuery, context: Context) -> tuple[Result, Attention]:
    """The Result comes with all that was judged, which a page needs to tell the healthy from the unknown."""
    end = context.window(Period(end=query.end), HOUR).end
    live = end >= context.snapshot.as_of
    if FIVE_MINUTES not in steps_for(end - RECENT, context.snapshot.as_of):
        raise InputError(_("Triage reaches back only 29 days."), _("Ask about a later time, or about now."))
    selection = context.select(query, None if live else Window(recent(end).start, end))
    found = attention(context, selection, end)
    leading = [findings[0] for findings in found.ranked]
    titles = event_titles(context, leading, found.judged)
    # An event stands where its most pressing member does.
    together: defaultdict[object, list[list[Finding]]] = defaultdict(list)
    for findings in found.ranked:
        together[titles.get(findings[0], findings[0])].append(findings)
    ranked = [findings for event in together.values() for findings in event]
    rows = []
    for findings in ranked:
        first, *others = (finding_fields(context, finding, end) for finding in findings)
        also = sentences(*(other["finding"] for other in others))
        rows.append(
            subject_row(context, findings[0])
            | first
            | {"event": titles.get(findings[0]), "others": others, "also": also}
        )

    charted = ranked[0] if len(ranked) == 1 else [findings[0] for findings in ranked]
    columns = [
        resource_column(context, rows),
        Column(key="finding", title=pgettext("column", "Finding")),
        *([Column(key="also", title=_("Also"))] if any(row["also"] for row in rows) else []),
        Column(key="since", title=pgettext("column", "Since"), kind="time"),
        *([Column(key="event", title=_("Event"))] if titles else []),
        Column(key="rule", title=_("Rule")),
    ]
    when = "" if live else context.time(end)
    judged = [*found.judged, *found.services]
    is_whole = bool(found.checked) and context.is_whole(selection, found.gaps) and not found.lacks_services
    counts = sentences(
        _headline(found, when, is_whole),
        unplaced_alarms(sum(not row["id"] for row in rows)),
    )
    troubled = sum(bool(row["id"]) for row in rows)
    told = _("Needs attention.") if selection.is_lone and len(rows) == troubled == 1 else counts
    headline = sentences(told if when in told else context.dated(told, end), found.unlisted)
    states_each = (selection.named or found.checked <= SEVERAL) and not selection.is_lone
    result = context.result(
        sentences(
            counts,
            *_first_findings(rows),
            unjudged(found.no_data) if judged else first_reasons(found.no_data),
            *(found.notes if selection.named else ()),
        ),
        selection=selection,
        read=found,
        caveats=found.caveats,
        until=end,
        read_as=_("What needs attention, {when}", when=when) if when else _("What needs attention, now"),
        headline=Fact(text=headline, figures=_figures(found)),
        facts=with_asides(
            chain(
                (open_fact(context, finding, end) for findings in ranked for finding in findings),
                _without_findings(context, found, end) if states_each else (),
                _usage(context, found, end) if len(found.judged) <= FEW else (),
                _service_values(context, found, end) if len(judged) <= FEW else (),
            ),
            event_facts(context, leading, found.judged),
            _memory_stopped(context, found, end),
            not_judged(found.no_data),
        ),
        checked=found.checked,
        rows=rows,
        muted=found.muted,
        no_data=found.no_data,
        notes=[] if selection.named else found.notes,
        columns=columns,
        charts=[evidence(context, finding, end) for finding in [f for f in charted if f.id][:MOST_CHARTS]],
    )
    return result, found


def _headline(found: Attention, when: str, is_whole: bool) -> str:
    """An all-clear is given only where everything could be read, and nothing is firing or muted.

    `when` is empty for the present.
    """
    if not (count := len(found.judged) + len(found.services)):
        return _("There is no data to judge from.")
    if any(findings[0].id for findings in found.ranked):
        return sentences(_instances_troubled(found, when), _services_troubled(found, when))
    if found.ranked:
        return ""  # Only alarms that name no instance are firing.
    if not is_whole:
        present = _("Nothing was found in what could be read ({count:,} checked).", count=count)
        past = _(
            "Nothing was found at {when} in what could be read ({count:,} checked).", when=when, count=count
        )
    elif found.muted:
        present = _("Only muted findings were found ({count:,} checked).", count=count)
        past = _("Only muted findings were found at {when} ({count:,} checked).", when=when, count=count)
    else:
        present = _("Nothing needs attention ({count:,} checked).", count=count)
        past = _("Nothing needed attention at {when} ({count:,} checked).", when=when, count=count)
    return past if when else present


def _troubled(found: Attention, among: Sequence[Resource]) -> int:
    return len({findings[0].id for findings in found.ranked} & {resource.id for resource in among})


def _instances_troubled(found: Attention, when: str) -> str:
    troubled, total = _troubled(found, found.judged), count_instances(len(found.judged))
    past = _("{count:,} of {total} needed attention at {when}.", count=troubled, total=total, when=when)
    present = ngettext(
        "{count:,} of {total} needs attention.", "{count:,} of {total} need attention.", troubled, total=total
    )
    return (past if when else present) if found.judged else ""


def _services_troubled(found: Attention, when: str) -> str:
    troubled, count = _troubled(found, found.services), len(found.services)
    if found.judged:
        total = ngettext("{count:,} other resource", "{count:,} other resources", count)
    else:
        total = ngettext("{count:,} resource", "{count:,} resources", count)
    # These differ from the sentences about instances only where a language counts machines in its own way.
    past = _(
        "{count:,} of {resources} needed attention at {when}.", count=troubled, resources=total, when=when
    )
    present = ngettext(
        "{count:,} of {resources} needs attention.",
        "{count:,} of {resources} need attention.",
        troubled,
        resources=total,
    )
    return (past if when else present) if count else ""


def _figures(found: Attention) -> dict[str, Figure]:
    instances = count_of(
        _("instances that need attention"), _troubled(found, found.judged), len(found.judged)
    )
    if not found.services:
        return instances
    troubled = Figure(title=_("other resources that need attention"), value=_troubled(found, found.services))
    total = Figure(title=_("other resources judged"), value=len(found.services))
    return (instances if found.judged else {}) | {"others": troubled, "others_total": total}


def _without_findings(context: Context, found: Attention, end: datetime) -> Iterator[Fact]:
    troubled = {finding.id for finding in found.all_findings}
    text = _("Nothing was found in what could be read.") if found.gaps else _("Nothing needs attention.")
    for instance in (*found.judged, *found.services):
        if instance.id not in troubled:
            yield context.fact(context.row(instance), context.dated(text, end))


def _usage(context: Context, found: Attention, end: datetime) -> Iterator[Fact]:
    """Whoever asks how an instance is doing wants its figures beside the verdict."""
    for instance in found.judged:
        usage = found.usage.reindex([instance.id]).iloc[0]
        if usage.notna().all():
            values = {key: format_value(usage[key], "%") for key in ("cpu", "memory")}
            text = _("CPU is at {cpu}, and memory is around {memory}.", **values)
            yield context.fact(context.row(instance), context.dated(text, end))


def _service_values(context: Context, found: Attention, end: datetime) -> Iterator[Fact]:
    for service in found.services:
        stated = [
            _(
                "{metric} is at {value}.",
                metric=capitalized(m.title),
                value=format_value(at[service.id], m.unit),
            )
            for m, at in found.values.items()
            if service.id in at and not m.internal
        ]
        if stated:
            yield context.fact(context.row(service), context.dated(sentences(*stated), end))


def _memory_stopped(context: Context, found: Attention, end: datetime) -> Iterator[Fact]:
    text = context.dated(_("Memory is no longer reported, so only CPU was judged."), end)
    return (context.fact(context.row(instance), text) for instance in found.memory_stopped)


def _first_findings(rows: Sequence[Row]) -> Iterator[str]:
    """The summary quotes a few alarms that name no instance, and the first row of the first few events."""
    firsts: dict[str, Row] = {}
    for row in (row for row in rows if row["id"]):
        firsts.setdefault(row["event"] or row["id"], row)
    yield from [row["finding"] for row in rows if not row["id"]][:QUOTED]
    for row in list(firsts.values())[:QUOTED]:
        if row["event"]:
            yield _("{event}.", event=row["event"])
        yield f"{row['label']}: {row['finding']}"


def _adapted(given: ArgumentValues) -> ArgumentValues:
    """A named instance is judged on its CPU and memory alike, and a whole day by its end."""
    given = dict(given)
    if names_instances(given) and given.get("metric_type") in (CPU.key, MEMORY.key):
        del given["metric_type"]
    if whole_day_ago(given.get("window", "")):
        given["end"] = given.pop("window")
    return given


TRIAGE = Tool(
    triage,
    counts_trouble=True,
    starters=[(1, N_("What needs attention?"))],
    role="findings",
    words={
        "": """triage, attention, wrong, problem, issue, trouble, unhealthy, healthy, health, ok, okay, fine,
        alright, broken, on fire, worry, worried, concern, anomaly, anomalies, anomalous, unusual, normal,
        abnormal, weird, strange, slow, incident, should i look (at|into), what('s| is) going on,
        who stopped (reporting|responding), 何が起きて(る|いる),
        (異常|問題)(|ない|なし), 障害, トラブル, (|要)対応, (|要)注意, 大丈夫, トリアージ,
        遅(い|かった|すぎる), 重(い|かった|たい|すぎる), もっさり, おかしい, 正常, 調子, 危ない"""
    },
    asides="where, recent, recently, lately, 最近, さっき",
    implied={"window": ["today", "tonight", "今日", "今夜"]},
    adapt=_adapted,
)
