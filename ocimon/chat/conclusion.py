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
from ocimon.chat.wording import split_sentences
from ocimon.core.i18n import _, listed, sentences
from ocimon.tools.kit.result import MOST_FACTS, Result

_MAX_LINES, _MAX_QUESTIONS, _LONGEST_QUESTION = 12, 3, 120
_TOPIC = re.compile(r"(?i)(?!any|.*(?:wrong|problem|issue|問題|異常))[\w '/・-]{1,60}")
"""A topic follows "ocimon cannot see", where "any problem" would read as an all-clear."""
_NOT_A_QUESTION = re.compile(r"\d\.\d|://|\b(?:at|to) \d+ ?%")
"""A button must not slip in a link or a measurement, as "Why is it at 99%?" would."""


@dataclass(frozen=True)
class Line:
    """A Line of the answer is worded by code, from these facts."""

    text: str
    entries: Sequence[Entry]
    is_a_sum: bool = False

    def adds_to(self, answer: Answer) -> bool:
        return self.is_a_sum or not all(entry.is_told_by(answer) for entry in self.entries)


@dataclass(frozen=True)
class Conclusion:
    lines: Sequence[Line] = ()
    remarks: Sequence[Remark] = ()
    unseen: Sequence[str] = ()
    choices: Sequence[Choice] = ()
    faults: Sequence[str] = field(default_factory=list)
    """These tell the model what had to be left out."""

    def text(self, part: Part) -> str:
        return sentences(*dict.fromkeys(remark.text for remark in self.remarks if remark.part == part))

    @property
    def quoted(self) -> list[Result]:
        """The lines come from these results, the leading one first."""
        return list({id(e.result): e.result for line in self.lines for e in line.entries}.values())


def conclude(given: Mapping[str, Any], evidence: Evidence, question: str) -> Conclusion:
    """The arguments are those of the `answer` function."""
    lines, faults = _chosen(given.get("facts"), evidence)
    written = [
        remark
        for part in get_args(Part)
        for remark in remarks("\n".join(map(str, as_list(given.get(part)))), part, evidence, question)
    ]
    # With nothing chosen, a single result is best told by its own sentence and table.
    if lines or len(evidence.headlines) > 1:
        lines += _about_those_named(lines, written, evidence)
        lines += _counts(lines, evidence)
    topics = filter(_TOPIC.fullmatch, _short_texts(given.get("unseen"), evidence))
    questions = (
        Choice(label=text, question=text)
        for text in _short_texts(given.get("next_questions"), evidence)
        if not (HANDLE.search(text) or _NOT_A_QUESTION.search(text))
    )
    return Conclusion(
        lines,
        [remark for remark in written if not remark.fault],
        list(topics),
        list(questions)[:_MAX_QUESTIONS],
        faults + [remark.fault for remark in written if remark.fault],
    )


def _short_texts(given: Any, evidence: Evidence) -> Iterator[str]:
    for text in map(str, as_list(given)[:_MAX_LINES]):
        if text.strip() and text.isprintable() and len(text) <= _LONGEST_QUESTION:
            yield evidence.handles.plain(text).strip()


def _chosen(given: Any, evidence: Evidence) -> tuple[list[Line], list[str]]:
    """This returns the lines, and what was wrong with the rest. Facts that say the same share a line."""
    wanted = (one.strip() for text in as_list(given) for one in str(text).split(","))
    lines: dict[str, Line] = {}
    faults = []
    for text in list(dict.fromkeys(filter(None, wanted)))[:MOST_FACTS]:
        if entry := evidence.entries.get(re.sub(r"^(f\d+)\.\w+$", r"\1", text.lower())):
            alike = lines[entry.fact.text].entries if entry.fact.text in lines else ()
            lines[entry.fact.text] = _line([*alike, entry])
            continue
        try:
            lines[text] = Line(*calculate(text, evidence.entries), is_a_sum=True)
        except BadSum as fault:
            faults.append(f'"{text[:60]}" {fault}.')
    if len(lines) > _MAX_LINES:
        faults.append(f"Choose at most {_MAX_LINES} facts.")
    return list(lines.values())[:_MAX_LINES], faults


def _line(entries: Sequence[Entry]) -> Line:
    """The facts have one text."""
    fact = entries[0].fact
    subjects = list(dict.fromkeys(entry.fact.about for entry in entries if entry.fact.about))
    subject = listed(subjects)
    if len(subjects) > 1 and fact.figures:
        subject = _("{subjects} (each)", subjects=subject)
    return Line(_("{subject}: {fact}", subject=subject, fact=fact.text) if subject else fact.text, entries)


def _about_those_named(lines: Sequence[Line], written: Sequence[Remark], evidence: Evidence) -> list[Line]:
    """Each instance that the model speaks of has its finding shown, or else some fact."""
    used = [entry for line in lines for entry in line.entries]
    owed = []
    for subject in list(dict.fromkeys(one for remark in written for one in remark.subjects))[:_MAX_LINES]:
        facts = evidence.about(subject)
        telling = [entry for entry in facts if entry.is_about_trouble] or facts
        if telling and not any(entry in used for entry in telling):
            owed.append(_line(telling[:1]))
    return owed


def _counts(lines: Sequence[Line], evidence: Evidence) -> list[Line]:
    """Code's own count of trouble stands whatever the model chose, and every headline if it chose nothing."""
    if not lines:
        return [_line([headline]) for headline in evidence.headlines]
    stated = [entry for line in lines if not line.is_a_sum for entry in line.entries]
    owed = [one for one in evidence.headlines if one.is_about_trouble and not _is_covered(one, stated)]
    said = {sentence for line in lines for sentence in split_sentences(line.text)}
    news = dict.fromkeys(s for one in owed for s in split_sentences(_line([one]).text) if s not in said)
    return [Line(_("Overall: {counts}", counts=sentences(*news)), owed)] if news else []


def _is_covered(headline: Entry, stated: Sequence[Entry]) -> bool:
    """A count adds nothing once each instance that it counts has its fact."""
    result = headline.result
    subjects = {entry.fact.id for entry in stated if entry.result is result and entry.fact.id}
    return headline in stated or (result.checked == len(subjects) and not result.no_data)
