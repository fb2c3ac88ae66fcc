"""This module holds a model's own sentences to guesses, advice and general knowledge.

A clause must be worded as one of those, and what it takes for granted must be in a fact or the question.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ocimon.chat import figures
from ocimon.chat.evidence import Entry, Evidence
from ocimon.chat.privacy.handles import HANDLE, Entity
from ocimon.chat.prose import CONDITIONS, MEASURED, NAME, WORDS
from ocimon.chat.wording import split_sentences

Part = Literal["guess", "next_steps", "background"]

_MAX_TEXT, _MAX_SENTENCES, _LONGEST_SENTENCE = 4000, 10, 600
_QUOTED = 60
_OPPOSITE = {"rise": "fall", "fall": "rise"}
_DECORATION = re.compile(r"(?m)^ *(?:[-*•#>]+|\d+[.)]) +|\*\*|`| ?[(\[]f\d+(?:, ?f\d+)*[)\]]")
_NOT_PROSE = re.compile(r"[{}]|\] ?[(\[:]|<[a-z/!]+[ >]|://|\bwww\.|\w@\w|\.(?:com|net|org|io)\b|\bf\d+\b")
_LETTER = re.compile(r"[^\W\d]")
_LIKE_A_HOST = re.compile(r"[a-z]-\d\d")


@dataclass(frozen=True)
class Remark:
    """A Remark is one of the model's sentences, with real names in it."""

    part: Part
    text: str
    subjects: Sequence[Entity]
    fault: str
    """This tells the model why the sentence cannot be shown, and quotes it. It is empty if it can."""

    @property
    def reassures(self) -> bool:
        return not self.fault and bool(CONDITIONS["well"].search(self.text.lower()))


def remarks(text: str, part: Part, evidence: Evidence, question: str) -> Iterator[Remark]:
    """Advice that is written among guesses is returned as advice."""
    text = unicodedata.normalize("NFKC", text[:_MAX_TEXT]).replace(NAME, "")
    text = _DECORATION.sub("", "".join(c for c in text if c.isprintable() or c == "\n"))
    text, entities = _without_names(text, evidence)
    for sentence in filter(None, map(str.strip, split_sentences(text)[:_MAX_SENTENCES])):
        named, entities = entities[: sentence.count(NAME)], entities[sentence.count(NAME) :]
        lower = sentence.lower()
        kind = "next_steps" if part == "guess" and WORDS["advice"].match(lower) else part
        fault = next(_faults(lower, kind, named, evidence, question.lower()), "")
        quoted = _with_names(sentence, map(evidence.handles.of, named))
        written = _with_names(sentence, (entity.label for entity in named))
        yield Remark(kind, written, named, fault and f'"{quoted}" {fault}.')


def _without_names(text: str, evidence: Evidence) -> tuple[str, list[Entity]]:
    parts, entities, done = [], [], 0
    for start, end, entity in evidence.handles.find(text):
        if entity.kind != "instance" and text[start:end].isalpha():
            continue  # The model's "standby" or "API" is a word, though a tag or a compartment has it too.
        parts.append(text[done:start])
        entities.append(entity)
        done = end
    return NAME.join([*parts, text[done:]]), entities


def _with_names(sentence: str, names: Iterable[str]) -> str:
    first, *pieces = sentence.split(NAME)
    return first + "".join(name + piece for name, piece in zip(names, pieces, strict=True))


def _faults(
    sentence: str, part: Part, named: Sequence[Entity], evidence: Evidence, question: str
) -> Iterator[str]:
    if len(sentence) > _LONGEST_SENTENCE or _NOT_PROSE.search(sentence) or not _LETTER.search(sentence):
        yield "is not a plain sentence"
    if HANDLE.search(sentence) or _LIKE_A_HOST.search(sentence) or evidence.handles.invents_a_name(sentence):
        yield "has a name that stands for nothing"
    if part == "background" and not named:
        if WORDS["fleet"].search(sentence):
            yield "is about this fleet"
        # Beside results, "The API tier runs hot" would be read as one of them.
        if evidence.entries and (
            WORDS["particular"].search(sentence) or not WORDS["general"].search(sentence)
        ):
            yield 'is not worded as a rule that holds "in general", for anybody'
        return
    names = iter(named)
    for clause in filter(None, (one.strip(" ,、") for one in WORDS["joint"].sub("\n", sentence).split("\n"))):
        subjects = [next(names) for _ in range(clause.count(NAME))] or named
        facts = evidence.about(*subjects) or list(evidence.entries.values())
        yield from _faults_of_clause(clause, part != "guess", facts, question)


def _faults_of_clause(clause: str, is_advice: bool, facts: Sequence[Entry], question: str) -> Iterator[str]:
    instructs = bool(WORDS["advice"].search(clause)) or (is_advice and not WORDS["statement"].search(clause))
    granted = _outside("guess", clause)
    if instructs:
        granted = _outside("doubt", granted)
    if (granted == clause and not instructs) or WORDS["past"].search(granted):
        yield f'states "{granted.replace(NAME, "…")[:_QUOTED].strip()}" as a fact'
    shown = {claim for entry in facts for claim in entry.fact.shows}
    for claim, words in MEASURED.items():
        # A guess may suppose a rise that was not measured, but never a ranking.
        may_guess = claim in _OPPOSITE and _OPPOSITE[claim] not in shown
        if claim not in shown and (found := words.search(granted if may_guess else clause)):
            yield f'has "{found[0]}", which no fact shows'
    stated = "\n".join(entry.fact.text.lower() for entry in facts if entry.subject)
    for words in CONDITIONS.values():
        if (found := words.search(granted)) and not words.search(f"{question}\n{stated}"):
            yield f'takes "{found[0]}" for granted'
    if clause.count(NAME) == 1 and CONDITIONS["idle"].search(clause) and CONDITIONS["busy"].search(stated):
        yield "calls idle what a fact shows to be busy"
    if WORDS["no_alarm"].search(clause) and CONDITIONS["firing"].search(stated):
        yield "denies an alarm that a fact shows"
    for figure in figures.made_up(clause, facts, question, instructs and is_advice):
        yield f"has a figure, {figure}"


def _outside(kind: str, clause: str) -> str:
    """This is the clause without the part that words of this kind leave open.

    In English that part follows them. In Japanese it comes before them, after the topic.
    """
    found = list(WORDS[kind].finditer(clause))
    if not found:
        return clause
    if found[0][0].isascii():
        return clause[: found[0].start()]
    return clause[: clause.rfind("は", 0, found[-1].start() - 3) + 1] + clause[found[-1].end() :]
