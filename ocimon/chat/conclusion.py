"""A Conclusion is a model's last word on a question, with its facts looked up and its sentences checked."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from ocimon.chat.answer import Answer, Choice
from ocimon.chat.arithmetic import BadSum, calculate
from ocimon.chat.commentary import Part, Remark, remarks
from ocimon.chat.evidence import Entry, Evidence
from ocimon.chat.functions import as_list
from ocimon.chat.privacy.handles import HANDLE
from ocimon.core.i18n import _, listed, sentences
from ocimon.tools.kit.result import MOST_FACTS, Result
from ocimon.tools.kit.tool import names_instances
from ocimon.tools.registry import find_tool

_MAX_FACTS, _MAX_CHARTS, _MAX_QUESTIONS, _LONGEST_QUESTION = 12, 2, 3, 120
_TOPIC = re.compile(r"(?i)(?!any|.*(?:wrong|problem|issue|問題|異常))[\w '/・-]{1,60}")
"""A topic follows "ocimon cannot see", where "any problem" would read as an all-clear."""
_NOT_A_QUESTION = re.compile(r"\d\.\d|://|\b(?:at|to) \d+ ?%")
"""A button must not slip in a link or a measurement, as "Why is it at 99%?" would."""


@dataclass
class Conclusion:
    lines: dict[str, Sequence[Entry]] = field(default_factory=dict)
    """Each line is worded by code, from these facts."""
    stated: list[Entry] = field(default_factory=list)
    """The model chose these facts to be shown as they are, rather than in a sum."""
    remarks: list[Remark] = field(default_factory=list)
    unseen: list[str] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """These tell the model what had to be left out."""

    def text(self, part: Part) -> str:
        return sentences(*dict.fromkeys(remark.text for remark in self.remarks if remark.part == part))

    def adds_to(self, line: str, answer: Answer) -> bool:
        """A line adds nothing if it is a headline that the answer has, or a row that it quotes."""
        return not all(
            line.endswith(entry.fact.text)
            and entry.result in answer.results
            and entry.fact.about in answer.answer
            for entry in self.lines[line]
        )

    def caveats(self, results: Sequence[Result]) -> str:
        """Whatever limits any result is said, but an estimate only if it is quoted."""
        quoted = {id(entry.result) for entries in self.lines.values() for entry in entries}
        caveats = (c for r in results for c in r.caveats if c.kind != "estimate" or id(r) in quoted)
        return sentences(*dict.fromkeys(caveat.text for caveat in caveats))

    @property
    def results(self) -> list[Result]:
        """These show the leading facts."""
        sources = {id(entry.result): entry.result for entries in self.lines.values() for entry in entries}
        return list(sources.values())[:_MAX_CHARTS]


def conclude(given: Mapping[str, Any], evidence: Evidence, question: str) -> Conclusion:
    """The arguments are those of the `answer` function."""
    topics = (
        evidence.handles.plain(str(topic)[:_LONGEST_QUESTION]).strip()
        for topic in as_list(given.get("unseen"))
    )
    conclusion = Conclusion(unseen=list(filter(_TOPIC.fullmatch, topics))[:_MAX_FACTS])
    _choose(conclusion, given.get("facts"), evidence)
    written = [
        remark
        for part in get_args(Part)
        for remark in remarks("\n".join(map(str, as_list(given.get(part)))), part, evidence, question)
    ]
    conclusion.remarks = [remark for remark in written if not remark.fault]
    conclusion.faults += [remark.fault for remark in written if remark.fault]
    has_chosen = bool(conclusion.lines)
    # With nothing chosen, a single result is best told by its own sentence and table.
    is_a_lookup = not has_chosen and len({id(entry.result) for entry in evidence.entries.values()}) == 1
    for entry in () if is_a_lookup else _owed(conclusion, written, evidence):
        if entry not in conclusion.stated and not any(entry.line in line for line in conclusion.lines):
            aside = _("Also found: {count}", count=entry.line)
            conclusion.lines[aside if has_chosen and not entry.subject else entry.line] = [entry]
    for text in map(str, as_list(given.get("next_questions"))[:_MAX_QUESTIONS]):
        asked = evidence.handles.plain(text[:_LONGEST_QUESTION]).strip()
        is_plain = asked.isprintable() and not (HANDLE.search(asked) or _NOT_A_QUESTION.search(text))
        if asked and is_plain and len(text) <= _LONGEST_QUESTION:
            conclusion.choices.append(Choice(label=asked, question=asked))
    return conclusion


def _choose(conclusion: Conclusion, given: Any, evidence: Evidence) -> None:
    """Facts that say the same of several subjects share a line."""
    wanted = (one.strip() for text in as_list(given) for one in str(text).split(","))
    alike: dict[str, list[Entry]] = {}
    sums: dict[str, Sequence[Entry]] = {}
    for text in list(filter(None, wanted))[:MOST_FACTS]:
        if entry := evidence.entries.get(re.sub(r"^(f\d+)\.\w+$", r"\1", text.lower())):
            alike.setdefault(entry.fact.text, []).append(entry)
            continue
        try:
            total = calculate(text, evidence.entries)
            alike[total.words], sums[total.words] = [], total.sources
        except BadSum as fault:
            conclusion.faults.append(f'"{text[:60]}" {fault}.')
    if len(alike) > _MAX_FACTS:
        conclusion.faults.append(f"Choose at most {_MAX_FACTS} facts.")
    for text, entries in list(alike.items())[:_MAX_FACTS]:
        subjects = listed(dict.fromkeys(entry.fact.about for entry in entries))
        line = _("{subject}: {fact}", subject=subjects, fact=text) if subjects else text
        conclusion.lines[line] = entries or sums[text]
        conclusion.stated += entries


def _owed(conclusion: Conclusion, written: Sequence[Remark], evidence: Evidence) -> Iterator[Entry]:
    """These facts stand whatever the model chose.

    They are code's own count of trouble, and for each instance that it speaks of, the finding or else some
    fact. With no choice at all, they are every headline.
    """
    chosen, used = conclusion.stated, [entry for entries in conclusion.lines.values() for entry in entries]
    for subject in list(dict.fromkeys(one for remark in written for one in remark.subjects))[:_MAX_FACTS]:
        facts = evidence.about(subject)
        findings = [entry for entry in facts if _is_about_trouble(entry)]
        if not any(entry in (chosen if findings else used) for entry in findings or facts):
            yield from (findings or facts)[:1]
    headlines: dict[int, Entry] = {}
    for entry in evidence.entries.values():
        headlines.setdefault(id(entry.result), entry)
    for headline in headlines.values():
        if not used or (_is_about_trouble(headline) and _counts_more(headline.result, chosen)):
            yield headline


def _counts_more(result: Result, chosen: Sequence[Entry]) -> bool:
    """A count of a few named instances adds nothing once each has its fact."""
    is_of_a_few = names_instances(result.arguments) or result.narrows
    stated = {entry.fact.id for entry in chosen if entry.result is result}
    return not (
        is_of_a_few and stated and not result.no_data and stated >= {row.get("id") for row in result.rows}
    )


def _is_about_trouble(entry: Entry) -> bool:
    return find_tool(entry.result.tool).counts_trouble
