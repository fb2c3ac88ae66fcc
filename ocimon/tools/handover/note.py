"""A hand-over's rows as Markdown, in which every name stays text."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ocimon.core.i18n import sentences
from ocimon.core.text import escape_markdown
from ocimon.core.times import Window, clock_time
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.result import Result, Row

_MOST_LINES = 50
_MOST_NAMES = 5
_TOLD_IN_FULL = 3


def note(context: Context, result: Result, shift: Window) -> str:
    say, zone = context.say, context.view.zone

    def when(row: Row) -> datetime | None:
        """The moment in the shift at which it began, or else ended."""
        moments = (datetime.fromisoformat(text) for text in (row["since"], row.get("until")) if text)
        return next((moment for moment in moments if moment >= shift.start), None)

    def section(title: str, lines: Sequence[str]) -> str:
        left = len(lines) - _MOST_LINES
        more = [say(f"…and {left:,} more.", f"…ほか{left:,}件。")] if left > 0 else []
        items = "\n".join(f"- {line}" for line in (*lines[:_MOST_LINES], *more))
        return f"## {title}\n\n{items or _none(context, result)}"

    def with_status(status: str) -> list[str]:
        return [_line(context, rows) for rows in _grouped([r for r in result.rows if r["status"] == status])]

    timeline = sorted(
        (min(filter(None, map(when, rows))), _line(context, rows))
        for rows in _grouped([row for row in result.rows if when(row)])
    )
    optional = {
        say("Muted", "ミュート中"): [
            f"**{escape_markdown(one.label)}**: {escape_markdown(f'{one.finding} {one.text}')}"
            for one in result.muted
        ],
        say("Not judged", "判定できなかったもの"): [
            escape_markdown(f"{missing.label}: {missing.reason}") for missing in result.no_data
        ],
    }
    parts = [
        f"# {say('Hand-over', '引き継ぎ')}: {clock_time(shift.start, zone)} – {clock_time(shift.end, zone)}",
        escape_markdown(result.summary),
        escape_markdown(sentences(*(note for note in result.notes if note not in result.summary))),
        section(say("Events", "できごと"), [f"{clock_time(at, zone)} {line}" for at, line in timeline]),
        section(say("Still open", "未解決"), with_status("open")),
        section(say("About to run out", "枯渇の見込み"), with_status("running_out")),
        *(section(title, lines) for title, lines in optional.items() if lines),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _none(context: Context, result: Result) -> str:
    """A section may be read alone, so an empty one repeats that it cannot be trusted."""
    if result.incomplete:
        return context.say(
            "Unknown: nothing was found, but not everything could be read.",
            "不明です。見つかりませんでしたが、読み取れなかったものがあります。",
        )
    if result.muted:
        return context.say("Nothing found that is not muted.", "ミュート中のもの以外は見つかりませんでした。")
    return context.say("None found.", "見つかりませんでした。")


def _grouped(rows: Sequence[Row]) -> list[list[Row]]:
    """There is one group for each event, instance, ended finding, or alarm that names no instance."""
    groups = defaultdict(list)
    for row in rows:
        alone = (row["id"] or row["key"], row["status"] == "ended" and row["since"])
        groups[row["event"] or alone].append(row)
    return list(groups.values())


def _line(context: Context, rows: Sequence[Row]) -> str:
    """Under an event's title, the first few findings of each kind are told, and the others are named."""
    if len({row["id"] for row in rows}) == 1:
        return _told(context, rows)
    alike = defaultdict(list)
    for row in rows:
        alike[row["key"], row["status"], (row["value"] or 0) > (row["before"] or 0)].append(row)
    lines = [escape_markdown(rows[0]["event"])]
    for same_kind in alike.values():
        lines += (f"  - {_told(context, [row])}" for row in same_kind[:_TOLD_IN_FULL])
        if others := same_kind[_TOLD_IN_FULL:]:
            lines.append(f"  - {_named(context, others)}")
    return "\n".join(lines)


def _told(context: Context, rows: Sequence[Row]) -> str:
    findings = sentences(*(row["finding"] for row in rows))
    return f"**{escape_markdown(rows[0]['label'])}**: {escape_markdown(findings)}"


def _named(context: Context, rows: Sequence[Row]) -> str:
    names, more = ", ".join(row["label"] for row in rows[:_MOST_NAMES]), len(rows) - _MOST_NAMES
    if more > 0:
        names = context.say(f"{names} and {more:,} more", f"{names} ほか{more:,}台")
    said = context.say(
        f"Of the same kind, each with its own figures and times: {names}.",
        f"同種の検出（値と時刻はそれぞれ異なります）: {names}。",
    )
    return escape_markdown(said)
