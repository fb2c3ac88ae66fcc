"""Two checks on a model's calls before they run. Where it is unsure, the guard lets a call pass.

Thresholds and names must come from the question, the history or the page, and a filter must match the
comparison word beside its number.
"""

import json
import re
from collections.abc import Iterator, Sequence
from math import isclose

from rapidfuzz import fuzz

from ocimon.chat.answer import Answer
from ocimon.chat.call import Call
from ocimon.chat.grammar.parts import COMPARISON, OPPOSITE, comparison_in
from ocimon.chat.grammar.sentence import Phrase, Sentence
from ocimon.chat.names import names_in
from ocimon.chat.vocabulary import terms
from ocimon.fleet import Fleet
from ocimon.text import fold
from ocimon.tools.view import View

_NAMING = ("instances", "exclude", "compartment", "region", "tag", "pool", "shape")
_FIGURE = re.compile(r"(?<![\w.-])\d+(?:\.\d+)?", re.ASCII)
_RESEMBLES = 75


def objection(
    calls: Sequence[Call], question: str, history: Sequence[Answer], fleet: Fleet, view: View
) -> str | None:
    """What is wrong with the calls, worded for the model that must repair them."""
    asked = Phrase(terms(question, fleet))
    said = Phrase([*asked, *(term for answer in history for term in terms(answer.question, fleet))])
    for call in calls:
        for key in ("threshold", "upper"):
            level = _as_number(call.arguments.get(key))
            if level is not None and not _level_is_given(level, call, asked, said, history):
                return f"The {key} {level:g} is not in the question. Use the number asked for, or no filter."
        if wanted := _other_comparison(call, asked):
            return f"The question's comparison is {wanted}, not {call.arguments['filter']}."
        for name in _names(call):
            if not _name_is_given(name, question, said, history, fleet, view):
                return f"{name} is not in the question, the history or the page. Use only the names given."
    return None


def _as_number(given: object) -> float | None:
    try:
        return float(str(given).removesuffix("%"))
    except ValueError:
        return None


def _level_is_given(level: float, call: Call, asked: Phrase, said: Phrase, history: Sequence[Answer]) -> bool:
    numbers = [term.number for term in said.of("number")]
    if not asked.of("number") and (asked.of("unknown") or asked.of("beyond") or call.tool == "draft_alarm"):
        return True
    numbers += [
        float(figure)
        for term in said.of("unknown") + said.of("time")
        for figure in _FIGURE.findall(term.text)
    ]
    results = [result for answer in history for result in answer.results]
    numbers += [
        _as_number(result.arguments.get(key)) or 0 for result in results for key in ("threshold", "upper")
    ]
    # A fraction, what is left of 100%, or a rate in another unit is still the number that was asked for.
    scales = (
        [1]
        if call.arguments.get("metric_type") in ("cpu", "memory", None)
        else [1, 1.024, 1.024**2, 1.024**3, 8]
    )
    candidates = [number * scale for number in numbers for scale in scales]
    candidates += [100 * number for number in numbers if number <= 1]
    if asked.of("beyond") or asked.of("unknown") or asked.value("intent") == "rightsize":
        candidates += [100 - number for number in numbers]
    if any(isclose(level, candidate, rel_tol=1e-6) for candidate in candidates):
        return True
    if len(scales) > 1 and any(not term.value for term in asked.of("number")) and asked.of("unknown"):
        return True
    # "Busier than web-01" or "10 points higher" is worked out from a result.
    return bool(results) and not any(phrase.of("number") for phrase in Sentence(asked).find(COMPARISON))


def _other_comparison(call: Call, asked: Phrase) -> str | None:
    """The filter that the question gives this call's threshold, if it is not the call's."""
    level, chosen = _as_number(call.arguments.get("threshold")), fold(str(call.arguments.get("filter")))
    sentence = Sentence(asked)
    stated = {
        comparison_in(phrase)
        for phrase in sentence.take(COMPARISON)
        if phrase.of("number")[0].number == level and not phrase.of("reach")
    }
    if chosen not in OPPOSITE or chosen in stated or len(stated) != 1 or not stated <= OPPOSITE.keys():
        return None
    wanted = stated.pop()
    # Another negation can turn a comparison round ("are all under 80%?"), and "free" can mirror it.
    turned = sentence.find("not|except|excepted|beyond|unknown") or asked.of("not")
    turned = turned or any(
        word.text in ("all", "every", "everything", "全て", "すべて", "全部") for word in asked
    )
    if (turned and chosen == OPPOSITE[wanted]) or (level == 50 and asked.of("beyond")):
        return None
    # "Over 80%, inclusive" or "over or equal to 80%".
    return (
        None
        if chosen[0] == wanted[0] and any(re.match("equal|inclu|含", word.text) for word in asked)
        else wanted
    )


def _names(call: Call) -> Iterator[str]:
    for key in _NAMING:
        given = call.arguments.get(key)
        yield from (name for name in (given if isinstance(given, list) else [given]) if isinstance(name, str))


def _name_is_given(
    name: str, question: str, said: Phrase, history: Sequence[Answer], fleet: Fleet, view: View
) -> bool:
    wanted = fold(name)
    spellings = {wanted, *re.split(r"[*/=]", wanted)[-2:]} - {""} if re.search("[*/=]", wanted) else {wanted}
    if instance := fleet.instances.get(name):
        spellings |= {fold(text) for text in (instance.name, *instance.addresses)}
    opened = fleet.instances.get(view.instance_id or "")
    sources = [
        question,
        *(value for term in said for value in (term.value, *term.names.values()) if term.kind != "filler"),
        view.filters.model_dump_json(exclude_none=True),
        repr(opened),
    ]
    known = wanted in names_in(fleet).meanings and names_in(fleet).meanings[wanted].get("instance") == name
    if not spellings or _holds(sources, spellings, whole=known or bool(instance)):
        return True
    for answer in reversed(history):
        seen = [
            [result.arguments, result.rows, [gap.label for gap in result.no_data]]
            for result in answer.results
        ]
        if _holds(
            [answer.question, answer.answer, json.dumps(seen, ensure_ascii=False)], spellings, whole=known
        ):
            return True
    # A model may mend a typo, or translate a word, but not swap one real name for another.
    strange = [
        term.text for term in said if term.kind == "unknown" or (term in said.of("name") and not term.names)
    ]
    if known or instance:
        globs = [term.value.strip("*") for term in said.of("name") if "*" in term.value]
        return any(
            fuzz.partial_ratio(word, one) >= _RESEMBLES
            for word in strange + globs
            for one in spellings
            if len(word) > 2
        )
    return bool(strange)


def _holds(texts: Sequence[str], spellings: set[str], whole: bool) -> bool:
    edges = ("(?<![a-z0-9-])", "(?![a-z0-9]|-[a-z0-9])") if whole else ("", "")
    pattern = re.compile("|".join(re.escape(one.strip("-_") or one).join(edges) for one in spellings))
    return any(pattern.search(fold(text)) for text in texts)
