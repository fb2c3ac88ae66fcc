"""This tool lists changes, alarms and findings in order of time, and writes them up for a post-mortem."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core.i18n import N_, _, pgettext, sentences
from ocimon.core.text import escape_markdown
from ocimon.core.times import DAY, Window, clock_time
from ocimon.tools.kit.alarms import unsearched
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.charts import MOST_CHARTS, MOST_LINES, read_chart
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Event, event_fact, event_marks, event_sentence, foremost, in_order
from ocimon.tools.kit.export import to_markdown
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.numbers import QUOTED
from ocimon.tools.kit.result import MOST_FACTS, Chart, Column, Fact, Figure, Result, Row, Snippet, iso
from ocimon.tools.kit.scope_events import scope_events
from ocimon.tools.kit.scoping import Selection
from ocimon.tools.kit.tool import ArgumentValues, Tool
from ocimon.tools.timeline.findings import FindingEvents, finding_events

MOST_ROWS = 1000
_ONE_SEARCH = 14 * DAY
"""Logging Search covers this long in one query."""
_COUNTED = {
    "changes": N_("changes"),
    "alarm_fired": N_("alarms that fired"),
    "alarm_cleared": N_("alarms that cleared"),
    "finding_began": N_("findings that began"),
    "finding_ended": N_("findings that ended"),
}
_SEEKS_A_CHANGE = re.compile(
    r"(?<![\w-])(?:who[ms]?e?|when|last|latest|most recent)(?![\w-])|誰|だれ|どなた|いつ|最後|直近|前回|最新"
)
_MORE_THAN_CHANGES = re.compile(
    "alarm|alert|fired|went off|timeline|mortem|アラー|鳴|発報|タイムライン|時系列|ポストモーテム"
)
_SHORTENED = N_("Only the newest {shown:,} of {total:,} events are listed, with routine ones left out first.")


class TimelineQuery(Period, AnyKindScope):
    only: Literal["changes"] | None = Field(None, description="For who or the last one. Default: 14d.")


def timeline(query: TimelineQuery, context: Context) -> Result:
    """Deployments, reboots and other changes, by whom; past alarms. Default: 24h."""
    context.is_filed = True
    asked = context.window(query, _ONE_SEARCH) if query.only else context.window_or_page(query, DAY)
    window = Window(asked.start, min(asked.end, context.snapshot.as_of))
    selection = context.select(query, window)
    found = scope_events(context, selection, window, alarms=not query.only)
    findings = FindingEvents(None) if query.only else finding_events(context, selection, window)
    events = in_order([*found.events, *(findings.events or ())])
    shown = foremost(events, MOST_ROWS)
    period, notes = context.period(window), []
    if len(shown) < len(events):
        notes.append(_(_SHORTENED, shown=len(shown), total=len(events)))
    gaps, unfound = [*found.gaps, *findings.gaps], unsearched(context, selection)
    limits = [*found.caveats, *findings.caveats, *unfound]
    is_whole = found.audited and not unfound and context.is_whole(selection, gaps, limits)
    sought = [
        "changes",
        *([] if query.only else ["alarm"]),
        *([] if findings.events is None else ["finding"]),
    ]
    headline = _headline(events, period, is_whole, tuple(sought))
    # Whoever asks for the last change often means the last deployment, whatever has followed it.
    deployed = [event for event in shown if query.only and event.type == "deployment"][-1:]
    quoted = in_order([*deployed, *foremost([e for e in shown if e not in deployed], QUOTED - len(deployed))])
    result = context.result(
        sentences(headline.text, *(event_sentence(context, e) for e in quoted)),
        headline=headline,
        facts=(event_fact(context, event) for event in foremost(shown, MOST_FACTS)),
        selection=selection,
        gaps=gaps,
        caveats=limits,
        until=window.end,
        read_as=_("changes in {period}", period=period)
        if query.only
        else _("timeline for {period}", period=period),
        rows=[_row(context, event) for event in shown],
        total=len(events),
        no_data=findings.no_data,
        notes=notes,
        columns=[
            Column(key="time", title=pgettext("column", "Time"), kind="time"),
            Column(key="text", title=pgettext("column", "What happened")),
            context.column("compartment"),
        ],
        charts=_charts(context, selection, window, events),
    )
    snippet = Snippet(
        title=_("Post-mortem timeline"), language="markdown", text=_note(context, result, window)
    )
    return result.model_copy(update={"snippets": [snippet]})


def _headline(events: Sequence[Event], period: str, is_whole: bool, sought: tuple[str, ...]) -> Fact:
    """What was not sought is not counted as none."""
    counted = Counter("changes" if event.source in ("audit", "inventory") else event.type for event in events)
    counts = {key: counted[key] for key in _COUNTED if key.startswith(sought)}
    failed = sum(event.failed for event in events)
    text = sentences(
        _("Timeline for {period}.", period=period),
        "" if is_whole else _("It counts only what could be read."),
        _("Changes: {changes:,}, of which {failed:,} failed.", failed=failed, **counts)
        if failed
        else _("Changes: {changes:,}.", **counts),
        _("Alarms fired: {alarm_fired:,}; cleared: {alarm_cleared:,}.", **counts)
        if "alarm" in sought
        else "",
        _("Findings began: {finding_began:,}; ended: {finding_ended:,}.", **counts)
        if "finding" in sought
        else "",
    )
    return Fact(text=text, figures={key: Figure(title=_(_COUNTED[key]), value=counts[key]) for key in counts})


def _row(context: Context, event: Event) -> Row:
    """Only what the fleet knows has an `id`, since that leads to its page and narrows a follow-up."""
    label = context.fleet.labels.get(event.id or "")
    return {
        "time": iso(event.time),
        "type": event.type,
        "source": event.source,
        "id": event.id if label else None,
        "resource_id": event.id,
        "name": event.name,
        "label": label or event.name,
        "compartment": event.compartment,
        "region": event.region,
        "actor": event.actor,
        "failed": event.failed,
        "text": event.text,
    }


def _charts(context: Context, selection: Selection, window: Window, events: Sequence[Event]) -> list[Chart]:
    """A few resources are charted by the first metric of each kind, with the events marked."""
    if not events or len(selection.instances) > MOST_LINES:
        return []
    marks, charts = event_marks(events), list[Chart]()
    for key, kind in RESOURCE_KINDS.items():
        if (ids := [one.id for one in selection.instances if one.kind == key]) and len(charts) < MOST_CHARTS:
            charts.append(read_chart(context, kind.main_metrics[0], window, ids, marks=marks))
    return charts


def _note(context: Context, result: Result, window: Window) -> str:
    zone, result = context.view.zone, context.for_filing(result, window)
    title = _(
        "Timeline: {start} – {end}", start=clock_time(window.start, zone), end=clock_time(window.end, zone)
    )
    return f"# {title}\n\n{escape_markdown(result.facts[0].text)}\n\n{to_markdown(result, zone)}\n"


def _undated(question: str) -> ArgumentValues:
    """ "Who deployed?" and "when was the last deploy?" are about a change, however long ago it was made."""
    seeks_one = _SEEKS_A_CHANGE.search(question) and not _MORE_THAN_CHANGES.search(question)
    return {"only": "changes"} if seeks_one else {}


TIMELINE = Tool(
    timeline,
    words={
        "": """timeline(| of events| of changes), post(|-| )mortem, audit (log|trail|events), change(| )log,
        (change|alarm|alert|deploy|deployment|release) history, (was|were|been|got) changed, fired, went off,
        deploys, deployments, releases, rollouts, (who|was|were|get|got) (deployed|released),
        (any|last|latest) (deploy|deployment|release), (have|did) we (deploy|release), changes (|were )made,
        who (rebooted|restarted|stopped|started|launched|created|terminated|deleted|resized|changed|touched),
        タイムライン, ポストモーテム(|用), 監査ログ, 変更され, 変更作業, 鳴った, 発報した,
        (変更|操作|アラーム|アラート|発報|デプロイ|リリース)(|の)履歴,
        (デプロイ|リリース)(|は)あ(った|りました)"""
    },
    asides="""deploy, deployment, release, rollout, incident, event, write, export, when, recent, recently,
        lately, デプロイ, リリース, 障害, 作成, 作っ, いつ, 最近""",
    undated=_undated,
    outranks=["get_history", "list_alarms"],
)
