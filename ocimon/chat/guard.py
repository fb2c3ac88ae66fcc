"""The guard makes two checks on a model's calls before they run. Where it is unsure, it lets a call pass.

Thresholds and names must come from the question, the history or the page, and a filter must match the
comparison word beside its number.
"""

import json
import re
from collections.abc import Iterator, Sequence
from math import isclose

from rapidfuzz import fuzz

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import CPU, METRICS
from ocimon.chat.answer import Answer, Call
from ocimon.chat.reader.ambiguous import with_figures_read
from ocimon.chat.reader.parts import COMPARISON, comparison_in
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.vocabulary import terms
from ocimon.chat.reader.words import OPPOSITE
from ocimon.core.text import fold
from ocimon.tools.kit.names import names_in
from ocimon.tools.kit.tool import Tool
from ocimon.tools.registry import find_tool
from ocimon.tools.view import View

_LEVELS = ("threshold", "upper")
_NAMING = ("instances", "exclude", "compartment", "region", "tag", "pool", "shape")
_FIGURE = re.compile(r"\d+(?:\.\d+)?")
_RATE_SCALES = (1, 1.024, 1.024**2, 1.024**3, 8)
_RESEMBLES = 75


def objection(
    calls: Sequence[Call], question: str, history: Sequence[Answer], fleet: Fleet, view: View
) -> str | None:
    """This says what is wrong with the calls, to the model that must repair them."""
    asked = Terms(with_figures_read(terms(question, fleet), question))
    said = Terms([*asked, *(term for answer in history for term in terms(answer.question, fleet))])
    for call in calls:
        for key in _LEVELS:
            level = call.arguments.get(key)
            if level is not None and not _level_is_given(level, call, question, asked, said, history):
                return f"The {key} {level:g} is not in the question. Use the number asked for, or no filter."
        if wanted := _other_comparison(call, question, asked):
            return f"The question's comparison is {wanted}, not {call.arguments['filter']}."
        for name in _names(call):
            if not (_is_seen(name, question, said, history, fleet, view) or _may_be_meant(name, said, fleet)):
                return f"{name} is not in the question, the history or the page. Use only the names given."
    return None


def _level_is_given(
    level: float, call: Call, question: str, asked: Terms, said: Terms, history: Sequence[Answer]
) -> bool:
    unknown = asked.of("unknown") + asked.of("unsupported")
    compared = Sentence(asked).find(COMPARISON)
    # It may be worked out: from a result ("busier than web-01"), or from words ("three quarters").
    if not compared and (unknown or asked.of("before") or _has_default_level(find_tool(call.tool))):
        return True
    investigating = bool(history) and history[-1].question == question and not compared
    if investigating or any(
        not words[0].value for words in Sentence(asked).find("number (unknown|unsupported)")
    ):
        return True
    numbers = [term.number for term in said.of("number")]
    numbers += [float(figure) for term in said.of("time") for figure in _FIGURE.findall(term.text)]
    earlier = (result.arguments for answer in history for result in answer.results)
    numbers += [arguments[key] for arguments in earlier for key in _LEVELS if key in arguments]
    # A fraction, what is left of 100%, or a rate in binary units is still the number that was asked for.
    numbers += [100 * number for number in numbers if number <= 1]
    numbers += [100 - number for number in numbers if unknown or asked.of("intent")]
    numbers += [0] if call.arguments.get("filter") == "ge" and not compared else []
    scales = (1,) if METRICS[call.arguments.get("metric_type", CPU.key)].unit == "%" else _RATE_SCALES
    return any(isclose(level, number * scale, rel_tol=1e-6) for number in numbers for scale in scales)


def _has_default_level(tool: Tool) -> bool:
    """Such a tool needs no level from the asker, so a model may as well choose one."""
    return not (tool.role or tool.arguments.model_fields["threshold"].is_required())


def _other_comparison(call: Call, question: str, asked: Terms) -> str | None:
    """This is the filter that the question gives the call's threshold, if the call has another."""
    level, chosen, rest = call.arguments.get("threshold"), call.arguments.get("filter"), Sentence(asked)
    stated = {
        comparison_in(phrase)
        for phrase in rest.take(COMPARISON)
        if phrase.of("number")[0].number == level and not phrase.of("reach")
    }
    if chosen not in OPPOSITE or chosen in stated or len(stated) != 1 or not stated <= OPPOSITE.keys():
        return None
    wanted = stated.pop()
    # "Above or below 50%", "over 80% inclusive", "went up to 90%", "under half free".
    if re.search("equal|inclu|含|up to", fold(question)) or rest.find("(before|after) (?!time)"):
        return None
    if level == 50 and rest.find("unsupported"):
        return None
    # Another negation can turn a comparison round, and so can "Are all under 80%?".
    turned = rest.find("not|excepted|unsupported|unknown|except (?!name|place|field)")
    of_all = re.search(
        r"^(?:is|are|was|were|do|does) (?:they )?(?:all|every)|全て|すべて|全部", fold(question)
    )
    return None if (turned or of_all) and chosen == OPPOSITE[wanted] else wanted


def _names(call: Call) -> Iterator[str]:
    for key in _NAMING:
        given = call.arguments.get(key) or []
        yield from [given] if isinstance(given, str) else given


def _is_instance(name: str, fleet: Fleet) -> bool:
    return bool(names_in(fleet).targets("instance", name))


def _is_seen(
    name: str, question: str, said: Terms, history: Sequence[Answer], fleet: Fleet, view: View
) -> bool:
    """An instance's whole name, or the telling part of a glob, a path or a tag, is in what the model saw."""
    if _is_instance(name, fleet):
        known = fleet.instances.get(name)
        spellings = "|".join(
            re.escape(fold(one)) for one in ((name, known.name, *known.addresses) if known else (name,))
        )
        pattern = rf"(?<![a-z0-9])(?:{spellings})(?!-?[a-z0-9])"
    else:
        pattern = re.escape(max(re.split("[/=]", fold(name))[-1].split("*"), key=len).strip("-_."))

    def sources() -> Iterator[str]:
        yield question
        yield from (value for term in said.of("name") for value in (term.value, *term.names.values()))
        yield view.filters.model_dump_json(exclude_none=True)
        yield repr(fleet.instances.get(view.instance_id or "", view.instance_id))
        for answer in reversed(history):
            yield answer.question
            for result in answer.results:
                yield json.dumps([result.arguments, result.rows], ensure_ascii=False)
                yield repr(result.no_data)

    return any(re.search(pattern, fold(source)) for source in sources())


def _may_be_meant(name: str, said: Terms, fleet: Fleet) -> bool:
    """A model may mend a typo, translate a word or spell out "web-01 to 04", but not swap real names."""
    unknown = [term.text for term in said.of("unknown") + said.of("name") if not term.names]
    if not _is_instance(name, fleet):
        return bool(unknown)
    stems = [term.value.strip("*") for term in said.of("name") if "*" in term.value]
    stems += [words[0].text for words in Sentence(said).find("name (and|to)? number | name to name")]
    wanted = fold(fleet.instances[name].name if name in fleet.instances else name)
    return any(len(word) > 2 and fuzz.partial_ratio(word, wanted) >= _RESEMBLES for word in unknown + stems)
