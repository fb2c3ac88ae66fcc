"""This module writes a hand-over's rows as Markdown, in which every name stays text."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from ocimon.core.i18n import N_, _, sentences, some_of
from ocimon.core.text import escape_markdown
from ocimon.core.times import Window, clock_time
from ocimon.tools.kit.context import Context
from ocimon.tools.kit.events import Event, foremost
from ocimon.tools.kit.result import Result, Row, iso

_MOST_LINES = 50
_MOST_NAMES = 5
_QUOTED_IN_FULL = 3
SECTIONS = {"open": N_("Still open"), "running_out": N_("About to run out"), "ended": N_("Ended")}
"""Each `status` of a row has a title."""


def note(context: Context, result: Result, shift: Window, events: Sequence[Event]) -> str:
    zone, result = context.view.zone, context.for_filing(result, shift)

    def when(row: Row) -> datetime | None:
        """This is the moment in the shift at which it began, or else ended."""
        moments = (datetime.fromisoformat(text) for text in (row["since"], row.get("until")) if text)
        return next((moment for moment in moments if moment >= shift.start), None)

    def section(title: str, lines: Sequence[str], left_out: int = 0) -> str:
        count = max(0, len(lines) - _MOST_LINES) + left_out
        more = [_("…and {count:,} more.", count=count)] if count > 0 else []
        items = "\n".join(f"- {line}" for line in (*lines[:_MOST_LINES], *more))
        return f"## {title}\n\n{items or _empty_section(result)}"

    def with_status(status: str) -> str:
        groups = _grouped([row for row in result.rows if row["status"] == status])
        return section(_(SECTIONS[status]), [_line(rows) for rows in groups])

    timeline = [
        (min(filter(None, map(when, rows))), _line(rows))
        for rows in _grouped([row for row in result.rows if when(row)])
    ]
    # An alarm that is still firing has its line already.
    firing = {(row["id"], row["since"]) for row in result.rows if row["kind"] == "alarm"}
    others = [e for e in events if e.type != "alarm_fired" or (e.id, iso(e.time)) not in firing]
    shown = foremost(others, max(0, _MOST_LINES - len(timeline)))
    timeline = sorted([*timeline, *((event.time, escape_markdown(event.text)) for event in shown)])
    muted = [
        f"**{escape_markdown(m.label)}**: {escape_markdown(sentences(m.finding, m.text))}"
        for m in result.muted
    ]
    unjudged = [escape_markdown(f"{missing.label}: {missing.reason}") for missing in result.no_data]
    in_summary = {caveat.text for caveat in result.caveats}
    start, end = clock_time(shift.start, zone), clock_time(shift.end, zone)
    as_of = _("Levels and forecasts are as of {time}.", time=context.time(result.until or result.as_of))
    parts = [
        "# " + _("Hand-over: {start} – {end}", start=start, end=end),
        escape_markdown(result.summary),
        escape_markdown(sentences(as_of, *(note for note in result.notes if note not in in_summary))),
        section(
            _("Events"), [f"{clock_time(at, zone)} {line}" for at, line in timeline], len(others) - len(shown)
        ),
        with_status("open"),
        with_status("running_out"),
        section(_("Muted"), muted) if muted else "",
        section(_("Not judged"), unjudged) if unjudged else "",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _empty_section(result: Result) -> str:
    """A section may be read alone, so an empty one repeats that it cannot be trusted."""
    if result.incomplete:
        return _("Unknown: nothing was found, but not everything could be read.")
    return _("Nothing found that is not muted.") if result.muted else _("None found.")


def _grouped(rows: Sequence[Row]) -> list[list[Row]]:
    """There is one group for each event, instance, ended finding, or alarm that names no instance."""
    groups = defaultdict(list)
    for row in rows:
        alone = (row["id"] or row["key"], row["status"] == "ended" and row["since"])
        groups[row["event"] or alone].append(row)
    return list(groups.values())


def _line(rows: Sequence[Row]) -> str:
    """Under an event's title, the first few findings of each kind are quoted, and the others are named."""
    if len({row["id"] for row in rows}) == 1:
        return _quoted(rows)
    alike = defaultdict(list)
    for row in rows:
        alike[row["key"], row["status"], (row["value"] or 0) > (row["before"] or 0)].append(row)
    lines = [escape_markdown(rows[0]["event"])]
    for same_kind in alike.values():
        lines += (f"  - {_quoted([row])}" for row in same_kind[:_QUOTED_IN_FULL])
        if others := same_kind[_QUOTED_IN_FULL:]:
            lines.append(f"  - {_named(others)}")
    return "\n".join(lines)


def _quoted(rows: Sequence[Row]) -> str:
    findings = sentences(*(row["finding"] for row in rows))
    return f"**{escape_markdown(rows[0]['label'])}**: {escape_markdown(findings)}"


def _named(rows: Sequence[Row]) -> str:
    names = some_of([row["label"] for row in rows], _MOST_NAMES)
    return escape_markdown(_("Of the same kind, each with its own figures and times: {names}.", names=names))
