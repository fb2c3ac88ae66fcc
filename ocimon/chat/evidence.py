"""Evidence is what the model is shown of results, and so the facts that it may state."""

import re
from collections import defaultdict
from dataclasses import replace
from datetime import tzinfo
from math import ceil

from ocimon.catalog.metric import METRICS
from ocimon.chat.figures import Figure, figures, topic_of
from ocimon.chat.handles import Entity, Handles
from ocimon.chat.model.messages import compact
from ocimon.chat.reader.words import SIDES
from ocimon.chat.wording import split_sentences
from ocimon.core.times import clock_time
from ocimon.tools.kit.digest import digest
from ocimon.tools.kit.export import cell
from ocimon.tools.kit.names import PUBLIC_KINDS
from ocimon.tools.kit.numbers import format_threshold
from ocimon.tools.kit.result import Result, Row
from ocimon.tools.registry import find_tool

LIMIT = 3600
"""One result may take this many bytes of JSON, which stay under 4 kB once quoted inside a request."""
_MAX_ROWS, _MAX_REASONS = 30, 5
MARK = "\ufffc"
"""This stands where a name was, so that its digits and full stops are not read as anything else."""


def _without_causes(result: Result) -> str:
    """Why something could not be read may name a proxy or a file, which is not the model's business."""
    summary = result.summary
    for cause in {gap.cause for gap in result.gaps}:
        summary = summary.replace(cause, "")
    return summary.strip()


class Evidence:
    """Evidence is built from an allow-list: no OCID, query, chart, snippet or hidden field is ever read."""

    def __init__(self, handles: Handles, zone: tzinfo) -> None:
        self.handles = handles
        self._zone = zone
        self.facts: dict[str, list[Figure]] = defaultdict(list)
        """Facts are filed under the key of the instance or group that they are about."""
        self.general: list[Figure] = []
        """These facts, such as counts and the fleet's mean, are about no one instance."""
        self.levels: set[float] = set()
        self.rows: dict[str, tuple[Entity | None, Row]] = {}
        """Each row that was shown has its subject and its cells here, under its reference."""

    def show(self, result: Result, limit: int = LIMIT) -> str:
        """This returns the result as the model reads it, and records its facts."""
        is_timeline = bool(result.columns) and result.columns[0].kind == "time"
        rows = result.rows[:: ceil(len(result.rows) / _MAX_ROWS) or 1] if is_timeline else result.rows
        rows, absent = rows[:_MAX_ROWS], result.no_data[:_MAX_REASONS]
        subjects = [self.handles.subject(row) for row in rows]
        silent = [self.handles.subject(one.model_dump()) for one in absent]
        self.handles.arguments(result.arguments)
        shown = [
            {"ref": f"r{number}", **self._cells(result, row, subject)}
            for number, (row, subject) in enumerate(zip(rows, subjects, strict=True), len(self.rows) + 1)
        ]
        reasons = [
            {"name": self.handles.of(subject), "reason": self._prose(one.reason)}
            for one, subject in zip(absent, silent, strict=True)
            if subject
        ]
        titles = ", ".join(f"{c.key}: {c.title}" for c in result.columns if c.kind != "text")
        hidden = Result.model_construct(
            tool=result.tool,
            summary=self._prose(_without_causes(result)),
            read_as=self._prose(result.read_as),
            as_of=clock_time(result.as_of, self._zone),  # type: ignore[arg-type]
            total=result.total,
            rows=shown,
            no_data=reasons,  # type: ignore[arg-type]
            notes=[self._prose(note) for note in (titles, *result.notes) if note],
        )
        cut = digest(hidden, limit - 50)
        kept = len(cut["rows"]), len(cut.get("no_data", ()))
        cut["left_out"] = {"rows": len(result.rows) - kept[0], "no_data": len(result.no_data) - kept[1]}

        self._record_words(result, [cut["summary"], *cut.get("notes", ())], cut["read_as"], cut["as_of"])
        for row, subject in zip(cut["rows"], subjects, strict=False):
            self._record_row(result, row, subject)
        for entry, subject in zip(cut.get("no_data", ()), silent, strict=False):
            self._about(subject).extend(self._figures(entry["reason"]))
        return compact(cut)

    def marked(self, text: str) -> tuple[str, list[Entity]]:
        """This returns the text with a mark for each name, and what the marks stand for."""
        text, parts, entities, done = text.replace(MARK, ""), [], [], 0
        for start, end, entity in self.handles.find(text):
            parts.append(text[done:start])
            entities.append(entity)
            done = end
        return MARK.join([*parts, text[done:]]), entities

    def _cells(self, result: Result, row: Row, subject: Entity | None) -> Row:
        cells = {"name": self.handles.of(subject)} if subject else {}
        tool = find_tool(result.tool)
        for column in result.columns:
            text = cell(row, column, self._zone)
            if not text or (subject and text == subject.label):
                continue
            if column.kind == "text":
                is_worded = column.key in (*tool.worded, *PUBLIC_KINDS)
                text = self._prose(text) if is_worded else self.handles.value(text)
            cells[column.key] = f"{text} min" if column.key in tool.in_minutes else text
        return cells

    def _prose(self, text: str) -> str:
        # Code quotes only what others wrote, such as the name of an alarm that has since been deleted.
        for quoted in re.findall(r'"([^"]+)"|“([^”]+)”|「([^」]+)」', text):
            self.handles.learn("".join(quoted))
        return self.handles.prose(text)

    def _figures(self, text: str, topic: str = "") -> list[Figure]:
        return figures(self.marked(text)[0], topic)

    def _about(self, subject: Entity | None) -> list[Figure]:
        return self.facts[subject.key] if subject else self.general

    def _record_row(self, result: Result, row: Row, subject: Entity | None) -> None:
        self.rows[row["ref"]] = subject, row
        about, fallback = self._about(subject), topic_of(row.get("metric", "")) or topic_of(result.read_as)
        for column in (column for column in result.columns if column.key in row):
            found = self._figures(row[column.key], topic_of(column.title) or fallback)
            is_count = column.key == "count"
            found = [replace(figure, unit="count", topic="") if is_count else figure for figure in found]
            (self.general if column.key == "rule" else about).extend(found)
        about += self._thresholds(result)

    def _record_words(self, result: Result, texts: list[str], read_as: str, as_of: str) -> None:
        topic = topic_of(result.read_as)
        self.levels |= {figure.value for figure in self._thresholds(result)}
        self.general += self._thresholds(result) + figures(f"{result.total} instances", topic)
        self.general += figures(f"{len(result.rows)} instances", topic)
        for figure in self._figures(f"{read_as} {as_of}"):
            if figure.unit in ("window", "clock", "code"):
                self.general.append(figure)
        for sentence in (sentence for text in texts for sentence in split_sentences(text)):
            marked, entities = self.marked(sentence)
            named = {entity for entity in entities if entity.kind == "instance"}
            if len(named) == 1:
                self._about(named.pop()).extend(f for f in figures(marked, topic) if not f.bound)
            elif not entities:
                self.general += figures(marked, topic)

    def _thresholds(self, result: Result) -> list[Figure]:
        """These are the levels that every row passed."""
        given = result.arguments
        if "threshold" not in given:
            return []
        metric = METRICS[given.get("metric_type", "cpu")]
        # A range is above its threshold and below its upper end.
        levels = [(SIDES.get(given.get("filter", ""), "above"), given["threshold"])]
        if given.get("filter") == "between":
            levels.append(("below", given.get("upper", 0)))
        return [
            figure
            for bound, level in levels
            for figure in figures(f"{bound} {format_threshold(level, metric.unit)}", metric.key)
        ]
