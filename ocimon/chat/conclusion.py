"""A Conclusion is a model's last word on a question, with its facts looked up and its sentences checked."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from ocimon.chat.answer import Answer
from ocimon.chat.arithmetic import BadSum, calculate
from ocimon.chat.commentary import Part, Remark, remarks
from ocimon.chat.evidence import Entry, Evidence
from ocimon.chat.functions import as_list
from ocimon.chat.unseen import ACTING, OTHER, TOPICS
from ocimon.chat.wording import split_sentences
from ocimon.core.i18n import _, listed, sentences
from ocimon.tools.kit.result import MOST_FACTS, Result

_MAX_LINES, _WORST = 12, 3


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
    faults: Sequence[str] = ()
    """These tell the model what had to be left out."""

    def text(self, part: Part) -> str:
        return sentences(*dict.fromkeys(remark.text for remark in self.remarks if remark.part == part))

    @property
    def quoted(self) -> list[Result]:
        """The lines come from these results, the leading one first."""
        return list({id(e.result): e.result for line in self.lines for e in line.entries}.values())

    @property
    def leading(self) -> list[Result]:
        """These are the quoted results, with only the rows of instances that the lines are about.

        Their totals go, since those rows do not add up to them.
        """
        ids = {entry.fact.id for line in self.lines for entry in line.entries}
        rows = ([row for row in result.rows if row.get("id") in ids] for result in self.quoted)
        return [
            one.model_copy(update={"rows": kept, "totals": {}})
            for one, kept in zip(self.quoted, rows, strict=True)
        ]


def conclude(given: Mapping[str, Any], evidence: Evidence, question: str) -> Conclusion:
    """The arguments are those of the `answer` function."""
    lines, faults = _chosen(given.get("facts"), evidence)
    written = [
        remark
        for part in get_args(Part)
        for remark in remarks("\n".join(map(str, as_list(given.get(part)))), part, evidence, question)
    ]
    # With nothing chosen, a single result is best told by its own sentence and table.
    if not lines and len(evidence.headlines) > 1:
        lines = [_line([headline]) for headline in evidence.headlines]
    if lines:
        lines += _about_those_named(lines, written, evidence)
        lines += _counts(lines, evidence)
    return Conclusion(
        lines,
        [remark for remark in written if not remark.fault],
        [topic if topic in (*TOPICS, ACTING) else OTHER for topic in map(str, as_list(given.get("unseen")))],
        faults + [remark.fault for remark in written if remark.fault],
    )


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
            lines[text] = Line(*calculate(text, evidence), is_a_sum=True)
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
    """Each instance that the model speaks of has its finding shown, or else some fact.

    An all-clear that names nobody speaks of the worst.
    """
    subjects = [subject for remark in written for subject in remark.subjects]
    if any(remark.reassures and not remark.subjects for remark in written):
        troubled = (
            entry.subject for entry in evidence.entries.values() if entry.subject and entry.is_a_finding
        )
        subjects += list(dict.fromkeys(troubled))[:_WORST]
    used = [entry for line in lines for entry in line.entries]
    owed = []
    for subject in list(dict.fromkeys(subjects))[:_MAX_LINES]:
        facts = evidence.about(subject)
        telling = [entry for entry in facts if entry.is_a_finding] or facts
        if telling and not any(entry in used for entry in telling):
            owed.append(_line(telling[:1]))
    return owed


def _counts(lines: Sequence[Line], evidence: Evidence) -> list[Line]:
    """Code's own count of trouble stands whatever the model chose."""
    stated = [entry for line in lines if not line.is_a_sum for entry in line.entries]
    owed = [one for one in evidence.headlines if one.is_about_trouble and not _is_covered(one, stated)]
    said = {sentence for line in lines for sentence in split_sentences(line.text)}
    news = dict.fromkeys(s for one in owed for s in split_sentences(_line([one]).text) if s not in said)
    return [Line(_("Overall: {counts}", counts=sentences(*news)), owed)] if news else []


def _is_covered(headline: Entry, stated: Sequence[Entry]) -> bool:
    """A count of a few named instances adds nothing if it is zero, or once one of its facts is stated."""
    result = headline.result
    is_told = not result.total or any(entry.result is result for entry in stated)
    return headline in stated or bool(headline.fact.about and is_told and not result.no_data)
