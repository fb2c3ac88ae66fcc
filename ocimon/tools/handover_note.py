"""A hand-over's rows as Markdown, in which every name stays text."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ocimon.text import escape_markdown
from ocimon.times import Window, clock_time
from ocimon.tools.context import Context
from ocimon.tools.result import Result, Row

_MOST_LINES = 50
_MOST_NAMES = 5


def note(context: Context, result: Result, shift: Window, alarms: Sequence[str]) -> str:
    """`alarms` are still open too, but have no row because they name no instance."""
    say, zone = context.say, context.view.zone

    def when(row: Row) -> datetime | None:
        """The moment in the shift at which it began, or else ended."""
        moments = (datetime.fromisoformat(text) for text in (row["since"], row.get("until")) if text)
        return next((moment for moment in moments if moment >= shift.start), None)

    def section(title: str, lines: Sequence[str]) -> str:
        left = len(lines) - _MOST_LINES
        more = [say(f"…and {left:,} more.", f"…ほか{left:,}件。")] * (left > 0)
        items = "\n".join(f"- {line}" for line in (*lines[:_MOST_LINES], *more))
        return f"## {title}\n\n{items or say('None found.', '見つかりませんでした。')}"

    def with_status(status: str) -> list[str]:
        return [line for _, line in _lines(context, [row for row in result.rows if row["status"] == status])]

    events = _lines(context, [row for row in result.rows if when(row)])
    timeline = sorted((when(row) or shift.start, line) for row, line in events)
    unjudged = [escape_markdown(f"{missing.label}: {missing.reason}") for missing in result.no_data]
    parts = [
        f"# {say('Hand-over', '引き継ぎ')}: {clock_time(shift.start, zone)} – {clock_time(shift.end, zone)}",
        escape_markdown(result.summary),
        section(
            say("Events", "できごと"), [f"{clock_time(moment, zone)} {line}" for moment, line in timeline]
        ),
        section(say("Still open", "未解決"), [*with_status("open"), *map(escape_markdown, alarms)]),
        section(say("About to run out", "枯渇の見込み"), with_status("running_out")),
        *([section(say("Not judged", "判定できなかったもの"), unjudged)] if unjudged else []),
    ]
    return "\n\n".join(parts) + "\n"


def _lines(context: Context, rows: Sequence[Row]) -> list[tuple[Row, str]]:
    """One line for each event, instance or ended finding, with the row that leads it."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.get("event") or (row["id"], row["status"] == "ended" and row["since"])].append(row)
    return [(group[0], _line(context, group)) for group in groups.values()]


def _line(context: Context, rows: Sequence[Row]) -> str:
    first = rows[0]
    findings = context.sentences(*(row["finding"] for row in rows if row["id"] == first["id"]))
    line = f"**{escape_markdown(first['label'])}**: {escape_markdown(findings)}"
    others = list(dict.fromkeys(row["label"] for row in rows if row["id"] != first["id"]))
    if not others:
        return line
    names = ", ".join(others[:_MOST_NAMES]) + "…" * (len(others) > _MOST_NAMES)
    shared = context.say(f"Also {names}: {first['event']}.", f"ほかに {names}: {first['event']}。")
    return f"{line} {escape_markdown(shared)}"
