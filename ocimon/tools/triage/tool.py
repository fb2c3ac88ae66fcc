"""What needs attention."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from pydantic import Field

from ocimon.analysis.findings import Finding
from ocimon.analysis.usage import RECENT, recent
from ocimon.core.errors import InputError
from ocimon.core.i18n import sentences
from ocimon.core.times import FIVE_MINUTES, HOUR, Window
from ocimon.metrics.grid import steps_for
from ocimon.tools.kit.arguments import Period, Scope
from ocimon.tools.kit.charts import MOST_CHARTS
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.numbers import QUOTED, count_instances
from ocimon.tools.kit.reasons import first_reasons, unjudged
from ocimon.tools.kit.result import Column, Result, Row
from ocimon.tools.triage.attention import Attention, attention
from ocimon.tools.triage.wording import event_titles, evidence, finding_fields, subject_row, unplaced_alarms


class TriageQuery(Scope):
    end: str | None = Field(
        None, description="A past moment to judge, such as 'yesterday 15:00'. Default: now."
    )


def triage(query: TriageQuery, context: Context) -> Result:
    """What is wrong or needs attention, ranked; also whether an instance is behaving normally.

    Finds saturated CPU, memory heading for full, steps and anomalies against an instance's own history,
    silent agents, hosts that are down or due for maintenance, and firing alarms.
    """
    say = context.say
    end = context.window(Period(end=query.end), HOUR).end
    live = end >= context.snapshot.as_of
    if FIVE_MINUTES not in steps_for(end - RECENT, context.snapshot.as_of):
        raise InputError(say("Triage reaches back only 29 days.", "トリアージは過去29日間までです。"))
    selection = context.select(query, None if live else Window(recent(end).start, end))
    found = attention(context, selection, end)
    titles = event_titles(context, [findings[0] for findings in found.ranked], found.judged)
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
    when = say("now", "現在") if live else context.time(end)
    is_whole = context.is_whole(selection, found.gaps)
    return context.result(
        sentences(
            _headline(context, found, "" if live else when, is_whole),
            *_leaders(context, rows),
            unjudged(context, found.no_data) if found.judged else first_reasons(context, found.no_data),
            *(found.notes if selection.named else ()),
        ),
        selection=selection,
        gaps=found.gaps,
        caveats=found.caveats,
        until=end,
        read_as=say(f"What needs attention, {when}", f"対応が必要なもの（{when}）"),
        query=found.query,
        checked=len(found.judged),
        rows=rows,
        muted=found.muted,
        no_data=found.no_data,
        notes=[] if selection.named else found.notes,
        columns=[
            context.column("instance"),
            Column(key="finding", title=say("Finding", "内容")),
            *(
                [Column(key="also", title=say("Also", "そのほか"))]
                if any(row["also"] for row in rows)
                else []
            ),
            Column(key="since", title=say("Since", "開始"), kind="time"),
            *([Column(key="event", title=say("Event", "イベント"))] if titles else []),
            Column(key="rule", title=say("Rule", "判定ルール")),
        ],
        charts=[evidence(context, finding, end) for finding in [f for f in charted if f.id][:MOST_CHARTS]],
    )


def _headline(context: Context, found: Attention, when: str, is_whole: bool) -> str:
    """An all-clear is given only where everything could be read, and nothing is firing or muted."""
    say, judged = context.say, len(found.judged)
    troubled = sum(bool(findings[0].id) for findings in found.ranked)
    alarms = len(found.ranked) - troubled
    at = say(f" at {when}", f"{when} の時点で、") if when else ""
    if not judged:
        counted = say("There is no data to judge from.", "判定に使えるデータがありません。")
    elif troubled:
        verb = "needed" if when else "needs" if troubled == 1 else "need"
        counted = say(
            f"{troubled:,} of {count_instances(judged)} {verb} attention{at}.",
            f"{at}{judged:,}台中{troubled:,}台に対応が必要です。",
        )
    elif alarms:
        counted = ""
    elif not is_whole:
        counted = say(
            f"Nothing was found{at} in what could be read ({judged:,} checked).",
            f"{at}読み取れた範囲では、{judged:,}台に問題は見つかりませんでした。",
        )
    elif found.muted:
        counted = say(
            f"Only muted findings were found{at} ({judged:,} checked).",
            f"{at}確認した{judged:,}台で見つかったのは、ミュート中のものだけです。",
        )
    else:
        counted = say(
            f"Nothing {'needed' if when else 'needs'} attention{at} ({judged:,} checked).",
            f"{at}確認した{judged:,}台に対応が必要なものはありません。",
        )
    return sentences(counted, unplaced_alarms(context, alarms))


def _leaders(context: Context, rows: Sequence[Row]) -> Iterator[str]:
    """The first few events are told, each by its first row. So are alarms that name no instance."""
    firsts: dict[str, Row] = {}
    for row in (row for row in rows if row["id"]):
        firsts.setdefault(row["event"] or row["id"], row)
    yield from [row["finding"] for row in rows if not row["id"]][:QUOTED]
    for row in list(firsts.values())[:QUOTED]:
        if row["event"]:
            yield row["event"] + context.say(".", "。")
        yield f"{row['label']}: {row['finding']}"
