"""This module declares the investigation, and turns its arguments into a Search."""

from pydantic import Field

from ocimon.analysis.usual import WEEK
from ocimon.catalog.kinds import AnyMetricType
from ocimon.core.errors import InputError
from ocimon.core.i18n import _
from ocimon.core.times import DAY, FIVE_MINUTES, HOUR, LOOK_BACK, MINUTE, Window, floor
from ocimon.tools.investigate import wording
from ocimon.tools.investigate.elders import elders_of
from ocimon.tools.investigate.neighbours import MOST_SERVICES, services_beside
from ocimon.tools.investigate.reading import SeriesReader
from ocimon.tools.investigate.report import calm, explained
from ocimon.tools.investigate.symptom import NARROW, OLDER, RECENT, Search, Timing
from ocimon.tools.kit.arguments import Period
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.kinds import AnyKindScope
from ocimon.tools.kit.result import Result
from ocimon.tools.kit.scoping import nothing_read
from ocimon.tools.kit.tool import Tool
from ocimon.tools.triage.wording import open_fact

_REACH = LOOK_BACK[FIVE_MINUTES] - WEEK - 2 * DAY
"""Before this, OCI no longer has the five-minute buckets of the week to compare with."""
_LONGEST = OLDER[-1]


class InvestigationQuery(Period, AnyKindScope):
    metric_type: AnyMetricType | None = Field(None, description="The symptom, if known.")

    @property
    def needs_sizes(self) -> bool:
        return False


def investigate(query: InvestigationQuery, context: Context) -> Result:
    """Why, since when, how far: finds the onset, what moved with it, and what was changed just before.

    Give start alone to compare before and after that time.
    """
    search = _searched(query, context)
    if search.found:
        return explained(context, search)
    return calm(context, search, is_moment=bool(query.start and not query.end))


def first_lines(query: InvestigationQuery, context: Context) -> Result:
    """This is the opening of `investigate`, for a page to show while the rest is read."""
    search = _searched(query, context)
    moves, end = [one.move for one in search.found[:1]], search.window.end
    facts = [
        *(open_fact(context, finding, end) for finding in search.opening),
        *(wording.move_fact(context, move, wording.onset(context, move, end)) for move in moves),
    ]
    return context.result(wording.in_a_row(facts[:1]), until=end)


def _searched(query: InvestigationQuery, context: Context) -> Search:
    now = context.snapshot.as_of
    window = context.window(query, RECENT)
    window = Window(floor(window.start, MINUTE), floor(min(window.end, now), MINUTE))
    is_window = query.window or (query.start and query.end)
    timing: Timing = "window" if is_window else "moment" if query.start else "open"
    if window.start - (OLDER[-1] if timing == "open" else 0 * DAY) < now - _REACH:
        cause = _("An investigation reaches back only {days} days.", days=(_REACH - OLDER[-1]).days)
        raise InputError(cause, _("Ask about a later time, or about now."))
    if timing == "moment":
        window = Window(window.start, min(window.end, window.start + RECENT))
    if window.length > _LONGEST + HOUR:
        cause = _("An investigation searches at most {days} days at once.", days=_LONGEST.days)
        raise InputError(cause, _("Give a shorter window, or the time at which it began."))
    # Whatever has gone is of interest only if the question is about the past.
    selection = context.select(query, None if window.end >= now and timing == "open" else window)
    resources = [one for one in selection.instances if one.may_report or window.end < now or selection.named]
    if len(selection.instances) <= NARROW and not query.kind:
        resources += services_beside(context.fleet, resources)[:MOST_SERVICES]
    # A move may begin a little before the moment that is given.
    elders = elders_of(context, resources, Window(window.start - FIVE_MINUTES, window.end))
    reader = SeriesReader(context.snapshot, elders)
    is_clicked = [one.id for one in selection.instances] == [context.view.instance_id]
    symptom = query.metric_type or (context.view.metric_type if is_clicked else None)
    search = Search(context, reader, selection, resources, window, timing, symptom)
    search.run()
    if not search.heard and (gaps := search.reader.provenance.gaps):
        raise nothing_read(gaps)
    return search


INVESTIGATE = Tool(
    investigate,
    counts_trouble=True,
    words={
        "": """investigate, investigation, diagnose, (root|the) cause, why, why's, y is, how come,
        what('s| is|s| was) (causing|behind), what caused, what happened (to|with),
        what('s| is|s| was| went) (wrong|the matter) with,
        since when, when did (it|this|that) (start|begin), how long has (it|this|that) been going on,
        is it (only|just), 調査, 診断, (|根本)原因, なぜ, 何故, なんで, 何で, どうして, どうした,
        いつから(|なの),
        この(ホスト|サーバ|サーバー|インスタンス|マシン|1台)だけ(|の問題|なの)""",
        "start=": """before (and|vs|versus) after, before/after, pre and post, we (deployed|released),
        前と後, 前後で(比べ|比較), (デプロイ|リリース)(前後|の前後|したけど|したんだけど),
        (ロールバック|切り戻し|再起動)(|は|が|の|で|して|したら)(効いた|効果|効果あった|直った|治った|改善した)""",
    },
    asides="deploy, deployment, release, rollout, デプロイ, リリース",
    complaints="""slow, slower, sluggish, laggy, lagging, crawling, throwing, erroring, wtf,
        遅(い|かった|すぎる), 重(い|かった|たい|すぎる), もっさり""",
    outranks=["triage", "what_changed", "timeline"],
    explains=True,
)
FIRST_LINES = Tool(first_lines)
