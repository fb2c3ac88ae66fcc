"""Evidence is the numbered facts that a model has been shown, and so all that it can choose from."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

from ocimon.chat.answer import Answer
from ocimon.chat.privacy.handles import Entity, Handles
from ocimon.core.i18n import sentences
from ocimon.core.times import clock_time
from ocimon.tools.kit.result import Fact, Result
from ocimon.tools.registry import find_tool

LIMIT = 8000
"""One result may take this many bytes of UTF-8, which hold all its facts in either language."""
_LONGEST_LINE = 400


@dataclass(frozen=True, eq=False)
class Entry:
    """An Entry is a fact as a model was shown it."""

    fact: Fact
    result: Result
    subject: Entity | None

    @property
    def is_about_trouble(self) -> bool:
        return find_tool(self.result.tool).counts_trouble

    @property
    def is_a_finding(self) -> bool:
        return self.is_about_trouble and any(row.get("id") == self.fact.id for row in self.result.rows)

    def is_told_by(self, answer: Answer) -> bool:
        """A lookup's sentence gives its headline, and the first fact of each subject that it names."""
        first = next((fact for fact in self.result.facts if fact.about == self.fact.about), self.fact)
        is_summed_up = self.result in answer.results and self.fact == first and first.about in answer.answer
        return self.fact in answer.facts or (is_summed_up and answer.featured is None)


class Evidence:
    """Evidence holds only facts and caveats: no row, OCID, query, chart or snippet is ever read."""

    def __init__(self, handles: Handles, zone: tzinfo = UTC) -> None:
        self._zone = zone
        self.handles = handles
        self.entries: dict[str, Entry] = {}
        self.headlines: list[Entry] = []

    def show(self, result: Result, limit: int = LIMIT) -> str:
        """This returns the result as the model reads it, and numbers its facts."""
        if any(headline.result is result for headline in self.headlines):
            return "You have read this result already."
        self.handles.arguments(result.arguments)
        # A Result that was stored by an earlier release has only its sentence.
        facts = result.facts or [Fact(text=_without_causes(result.summary, result))]
        for row in result.rows[: len(facts)]:
            self.handles.subject(row)
        entries = [Entry(fact, result, self._subject(fact, result)) for fact in facts]
        self.headlines.append(entries[0])
        limits = _without_causes(sentences(*(caveat.text for caveat in result.caveats)), result)
        ending = [self._masked(text) for text in (limits, sentences(*result.notes)) if text]
        lines = [f"{result.tool}: {result.total:,} in all, as of {clock_time(result.as_of, self._zone)}."]
        figures: list[str] = []
        for entry in entries:
            number = f"f{len(self.entries) + 1}"
            about = self.handles.described(entry.subject) if entry.subject else self._masked(entry.fact.about)
            line = f"{number} {about}{': ' if about else ''}{self._masked(entry.fact.text)}"
            if figures != (figures := list(entry.fact.figures)) and figures:
                line += f" [figures of this and of like facts: {', '.join(figures)}]"
            if len(lines) > 1 and len("\n".join([*lines, line, *ending]).encode()) > limit:
                break
            self.entries[number] = entry
            lines.append(line)
        return "\n".join([*lines, *ending])

    def about(self, *entities: Entity) -> list[Entry]:
        keys = {entity.key for entity in entities}
        return [entry for entry in self.entries.values() if entry.subject and entry.subject.key in keys]

    def _subject(self, fact: Fact, result: Result) -> Entity | None:
        """A fact about a scope, or about several instances, has no one subject."""
        if fact.id:
            return self.handles.learn(fact.about, "instance", fact.id)
        is_a_group = any(row.get("group") == fact.about for row in result.rows)
        return self.handles.learn(fact.about) if is_a_group else None

    def _masked(self, text: str) -> str:
        masked = self.handles.prose(text)
        return masked if len(masked) <= _LONGEST_LINE else f"{masked[:_LONGEST_LINE]}…"


def _without_causes(text: str, result: Result) -> str:
    """Why something could not be read may name a proxy or a file, which is not the model's business."""
    for cause in {gap.cause for gap in result.gaps}:
        text = text.replace(cause, "")
    return text.strip()
