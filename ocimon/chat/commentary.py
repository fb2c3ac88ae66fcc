"""This module holds a model's own sentences to guesses, advice and general knowledge.

Facts are worded by code. So nothing here asks whether a statement is true, only whether it is a statement.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from ocimon.chat.evidence import Entry, Evidence
from ocimon.chat.privacy.handles import HANDLE, Entity
from ocimon.chat.wording import split_sentences
from ocimon.core.numerals import KANJI_DIGITS, NUMBER_WORDS, number

Part = Literal["guess", "next_steps", "background"]

_MAX_TEXT, _MAX_SENTENCES, _LONGEST_SENTENCE = 4000, 10, 600
_MARK = "\ufffc"
"""This stands where a name was, so that its digits and full stops are not read as anything else."""
_QUOTED = 60
_SAME_TIME = 30
"""A time that is this many minutes from a fact's is that time, as "3am" is 03:10."""


def _any_of(words: str) -> re.Pattern[str]:
    """A choice that only looks around, as a joint does, is left as it is."""
    choices = re.split(r",\s+", words)
    whole = (rf"(?<![a-z]){word}(?![a-z])" if re.match(r"[(^]*[a-z]", word) else word for word in choices)
    return re.compile("|".join(whole))


_WORDS = tomllib.loads((files("ocimon.locales") / "prose.toml").read_text("utf-8"))
_CLAIMS = {claim: _any_of(words) for claim, words in _WORDS.pop("claims").items()}
_HAS = {kind: _any_of(words) for kind, words in _WORDS.items()}
_OPPOSITE = {"rise": "fall", "fall": "rise", "highest": "lowest", "lowest": "highest"}
_DECORATION = re.compile(r"(?m)^ *(?:[-*•#>]+|\d+[.)]) +|\*\*|`| ?[(\[]f\d+(?:, ?f\d+)*[)\]]")
_NOT_PROSE = re.compile(r"[{}]|\] ?[(\[:]|<[a-z/!]+[ >]|://|\bwww\.|\w@\w|\.(?:com|net|org|io)\b|\bf\d+\b")
_LIKE_A_HOST = re.compile(r"[a-z]-\d\d")
_NO_FIGURE = re.compile(
    r"\b(?:two|three) (?=separate|different|distinct|unrelated)|(?<![\d:.-])0\d\b(?![:.%-])"
)
"""These count no instance and measure nothing: "two separate causes", or the end of a name."""
_FIGURE = re.compile(
    r"(?<![a-z\d.,-])(?:(?P<clock>\d\d?(?::\d\d ?(?:[ap]m\b)?| ?[ap]m\b|時(?!間)))"
    r"|(?P<multiple>twice|doubled|tripled|halved|倍増|半減)"
    rf"|(?P<number>(?u:\d)[\d,]*+(?:\.\d+)?+(?!xx|th )|(?:{'|'.join(set(NUMBER_WORDS) - {'one'})})\b"
    rf"|[{KANJI_DIGITS}十百千]++(?=[台件倍割%]|パーセント))(?:[ -]?(?:"
    r"(?P<share>%|per ?cent|points?\b|パーセント|ポイント|割|x\b|times\b|倍)"
    r"|(?P<size>[kmgt]i?b\b|ocpus?\b|cores?\b|ops/s|usd\b|dollars?\b|ドル|コア)"
    r"|(?P<length>(?:s|seconds?|m|mins?|minutes?|h|hours?|d|days?|weeks?|months?)\b|[秒分日週月]|時間|[かヶ]月)))?)",
    re.ASCII,
)


@dataclass(frozen=True)
class Remark:
    """A Remark is one of the model's sentences, with real names in it."""

    part: Part
    text: str
    subjects: Sequence[Entity]
    fault: str
    """This tells the model why the sentence cannot be shown, and quotes it. It is empty if it can."""


def remarks(text: str, part: Part, evidence: Evidence, question: str) -> Iterator[Remark]:
    """Advice that is written among guesses is returned as advice."""
    text = unicodedata.normalize("NFKC", text[:_MAX_TEXT]).replace(_MARK, "")
    text = _DECORATION.sub("", "".join(c for c in text if c.isprintable() or c == "\n"))
    text, entities = _marked(text, evidence)
    for sentence in filter(None, map(str.strip, split_sentences(text)[:_MAX_SENTENCES])):
        named, entities = entities[: sentence.count(_MARK)], entities[sentence.count(_MARK) :]
        lower = sentence.lower()
        kind = "next_steps" if part == "guess" and _HAS["advice"].match(lower) else part
        fault = next(_faults(lower, kind, named, evidence, question), "")
        quoted = _filled(sentence, map(evidence.handles.of, named))
        written = _filled(sentence, (entity.label for entity in named))
        yield Remark(kind, written, named, fault and f'"{quoted}" {fault}.')


def _marked(text: str, evidence: Evidence) -> tuple[str, list[Entity]]:
    parts, entities, done = [], [], 0
    for start, end, entity in evidence.handles.find(text):
        if entity.kind != "instance" and text[start:end].isalpha():
            continue  # The model's "standby" or "API" is a word, though a tag or a compartment has it too.
        parts.append(text[done:start])
        entities.append(entity)
        done = end
    return _MARK.join([*parts, text[done:]]), entities


def _filled(sentence: str, names: Iterable[str]) -> str:
    first, *pieces = sentence.split(_MARK)
    return first + "".join(name + piece for name, piece in zip(names, pieces, strict=True))


def _faults(
    sentence: str, part: Part, named: Sequence[Entity], evidence: Evidence, question: str
) -> Iterator[str]:
    if (
        len(sentence) > _LONGEST_SENTENCE
        or _NOT_PROSE.search(sentence)
        or not re.search(r"[^\W\d]", sentence)
    ):
        yield "is not a plain sentence"
    if HANDLE.search(sentence) or _LIKE_A_HOST.search(sentence) or evidence.handles.invents_a_name(sentence):
        yield "has a name that stands for nothing"
    if part == "background" and not named:
        if _HAS["fleet"].search(sentence) and not any(
            _HAS[kind].search(sentence) for kind in ("guess", "advice")
        ):
            yield "is about this fleet"
        return
    facts = [entry for entity in named for entry in evidence.about(entity)] or [*evidence.entries.values()]
    clauses = [
        clause for piece in _HAS["joint"].sub("\n", sentence).split("\n") if (clause := piece.strip(" ,、"))
    ]
    shown = {claim for entry in facts for claim in entry.fact.shows}
    for clause in clauses:
        is_a_guess, advises = _HAS["guess"].search(clause), _HAS["advice"].search(clause)
        instructs = advises or (part != "guess" and not _HAS["statement"].search(clause))
        if not (is_a_guess or (instructs and not _HAS["past"].search(clause))):
            yield f'states "{clause.replace(_MARK, "…")[:_QUOTED]}" as a fact'
        for claim in (claim for claim, words in _CLAIMS.items() if words.search(clause)):
            if claim not in shown and (not is_a_guess or _OPPOSITE[claim] in shown):
                yield "has a rise, a fall or a ranking that no fact shows"
        for figure in _FIGURE.finditer(_NO_FIGURE.sub("", clause)):
            is_chosen = instructs and part != "guess" and _is_round(figure, sentence)
            if not (is_chosen or _was_given(figure, facts, evidence, question)):
                yield f"has a figure, {figure[0]}"


def _is_round(figure: re.Match[str], sentence: str) -> bool:
    """Advice picks round figures of its own: "in 10 minutes", "alert above 90%"."""
    if "." in figure[0]:
        return False
    if figure["share"]:
        return bool(_HAS["level"].search(sentence))
    return not _points(figure)


def _was_given(figure: re.Match[str], facts: Sequence[Entry], evidence: Evidence, question: str) -> bool:
    """A sentence may repeat the question, a query's level or a fact's time, or point at "the other six"."""
    if figure["multiple"]:
        return False
    is_a_measure = figure["share"] or figure["size"]
    texts = [question, *(entry.result.read_as if is_a_measure else entry.fact.text for entry in facts)]
    known = [found for text in texts for found in _FIGURE.finditer(text.lower())]
    if figure["clock"]:
        times = (_minutes(found["clock"]) for found in known if found["clock"])
        return any(abs(_minutes(figure["clock"]) - time) <= _SAME_TIME for time in times)
    if figure.lastgroup != "number":
        return any(_value(found) == _value(figure) for found in known if found.lastgroup == figure.lastgroup)
    headlines = [question.lower(), *(e.fact.text for e in evidence.entries.values() if not e.subject)]
    counts = {_value(f) for text in headlines for f in _FIGURE.finditer(text) if f.lastgroup == "number"}
    remainders = {whole - part for whole in counts for part in (0, 1, 2, *counts)}
    return _points(figure) and _value(figure) in remainders


def _points(figure: re.Match[str]) -> bool:
    before = figure.string[: figure.start()].rstrip()
    return figure.lastgroup == "number" and any(
        w.end() == len(before) for w in _HAS["pointer"].finditer(before)
    )


def _value(figure: re.Match[str]) -> float:
    try:
        return number(figure["number"].rstrip(","))
    except (ValueError, KeyError):
        return float("nan")


def _minutes(clock: str) -> int:
    hour, minute, *_ = map(int, [*re.findall(r"\d+", clock), 0])
    return (hour % 12 + 12 * ("pm" in clock) if "m" in clock else hour) * 60 + minute
