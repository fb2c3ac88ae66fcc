"""Calls from a model that is too small to call functions well, or whose server cannot.

The reply is held to a JSON schema that is narrowed for each question. The words that ocimon knows are
settled by the grammar, so none can be dropped or reversed. The model decides what the other words mean, by
choosing among the calls that they could complete, or declines. With no other words it has no choice.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from ocimon.catalog.fleet import Fleet
from ocimon.chat.call import Call
from ocimon.chat.reader.ambiguous import with_figures_read
from ocimon.chat.reader.calls import compose
from ocimon.chat.reader.parts import COMPARISON
from ocimon.chat.reader.read import refusal, understood
from ocimon.chat.reader.sentence import CannotRead, Sentence
from ocimon.chat.reader.vocabulary import Term, terms
from ocimon.chat.reader.words import OPPOSITE, WORDS
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_DECLINE = Call("none", {})
_NAMING = ("instances", "exclude", "compartment", "tag", "pool", "image", "group_tag")


def _metrics(metric: str, **more: Any) -> Call:
    return Call("get_metrics", {"metric_type": metric, **more})


EXAMPLES = {
    "Kindly point out servers whose CPU is upwards of 65%": _metrics("cpu", filter="gt", threshold=65),
    "What's the capital of Peru?": _DECLINE,
    "Anything misbehaving?": Call("triage", {}),
    "Which box is gobbling memory?": _metrics("memory", order="desc", limit=1),
    "Is memory creeping toward the ceiling anywhere?": Call("forecast_memory", {}),
    "Upgrade the kernel on instance_1": _DECLINE,
    "メモリーが15%に満たないマシンを挙げて": _metrics("memory", filter="lt", threshold=15),
    "Where are we overpaying?": Call("rightsize", {}),
    "Enumerate the servers in compartment_1": Call("list_instances", {"compartment": "compartment_1"}),
    "Who built the CPU in instance_1?": _DECLINE,
    "What shifted in the last 4 hours?": Call("what_changed", {"window": "the last 4 hours"}),
    "Got a reading for instance_1 memory?": _metrics("memory", instances=["instance_1"]),
    "おすすめの映画を教えて": _DECLINE,
    "Anything paging us?": Call("list_alarms", {}),
    "Servers shy of 12% CPU, mate": _metrics("cpu", filter="lt", threshold=12),
    "Brief my relief": Call("handover", {}),
}
"""Fixed, so that a server can reuse its work on them: reading the prompt is most of a small model's time."""


def request(
    question: str, fleet: Fleet, view: View, previous: Result | None, mask: Callable[[str], str]
) -> tuple[list[dict[str, str]], dict[str, Any]] | str:
    """The messages and the schema, with names masked; or the refusal, when no call could answer."""
    choices = readings(question, fleet, view, previous)
    if not choices:
        return refusal(with_figures_read(terms(question, fleet), question), fleet, question)
    tools = "\n".join(
        f"{tool.name}: {tool.description.split('. ')[0].rstrip('.')}." for tool in TOOLS.values()
    )
    system = f"Choose the query that answers a question about servers.\n{tools}\nnone: Anything else."
    messages = [{"role": "system", "content": system}]
    for example, call in EXAMPLES.items():
        messages += [{"role": "user", "content": example}, {"role": "assistant", "content": _reply(call)}]
    asked = mask(question)
    if previous:
        earlier = _reply(_masked(Call(previous.tool, previous.arguments), mask))
        messages += [{"role": "user", "content": "(earlier)"}, {"role": "assistant", "content": earlier}]
    # Where every word is known nothing is uncertain, and a small model would sometimes decline anyway.
    declining = [[_DECLINE]] if any(term.kind == "unknown" for term in terms(question, fleet)) else []
    options = [_schema([_masked(call, mask) for call in choice]) for choice in [*choices, *declining]]
    return [*messages, {"role": "user", "content": asked}], _closed({"call": {"anyOf": options}})


def calls(reply: str) -> list[Call]:
    """No calls for a reply that declines, or that the schema would not have allowed."""
    try:
        step = json.loads(reply)["call"]
    except (ValueError, KeyError, TypeError, RecursionError):
        return []
    found = []
    while isinstance(step, dict) and isinstance(step.get("tool"), str) and step["tool"] != _DECLINE.tool:
        found.append(Call(step["tool"], {key: step[key] for key in step if key not in ("tool", "then")}))
        step = step.get("then")
    return found if step is None else []


def readings(question: str, fleet: Fleet, view: View, previous: Result | None) -> list[list[Call]]:
    """Each list of calls that uses all the known words of a question, given some meaning for the others."""
    choices: list[list[Call]] = []
    for guess in _guesses(understood(question, fleet)):
        with suppress(CannotRead):
            if (choice := compose(guess, view, previous)) not in choices:
                choices.append(choice)
    return choices


def _guesses(found: Sequence[Term]) -> Iterator[list[Term]]:
    """The known terms, with what the unknown ones might add: only what the question otherwise lacks."""
    known = [term for term in found if term.kind != "unknown"]
    if _is_unguessable(found):
        return
    sentence, bodies = Sentence(known), [known]
    if len(known) == len(found) or sentence.find("metric|intent|resource|count|state|rank|sort|follow|^and"):
        yield known
    elif any(term.kind == "instance" for term in known):
        return  # A name alone asks for CPU and memory; beside unknown words it may ask for anything.
    if len(known) == len(found):
        return
    if not sentence.find("intent|rank|sort|before|after|reach|count|state|statistic"):
        bodies += [[*known, Term("intent", name)] for name in WORDS["intent"] if name in TOOLS]
        bodies += [[*known, Term("rank", order)] for order in ("desc", "asc") if sentence.find("metric")]
    sentence.take(COMPARISON)
    for [level] in sentence.find("(?<!rank|sort) number (?!rank|resource)")[:1]:
        at = known.index(level)
        bodies += [[*known[:at], Term("before", side), *known[at:]] for side in OPPOSITE]
    yield from bodies[1:]
    if not sentence.all.of("metric") and (sentence.all.of("number") or sentence.all.of("rank")):
        yield from ([*body, Term("metric", key)] for body, key in product(bodies, ("cpu", "memory")))


def _is_unguessable(found: Sequence[Term]) -> bool:
    """Whether an unknown word stands where it changes the answer in a way that no guess here can mend."""
    sentence = Sentence(found)
    units = [words for words in sentence.find("before number unknown") if not words[1].value]
    exclusions = [words for words in sentence.find("unknown name") if words[0].text.endswith("ing")]
    subjects = (
        sentence.find("by unknown | count unknown | unknown count") if not sentence.find("metric") else []
    )
    counted = [words for words in subjects if words.unbroken]
    return bool(units or counted or (exclusions and sentence.find("number|rank")))


def _masked(call: Call, mask: Callable[[str], str]) -> Call:
    hidden = {
        key: [mask(name) for name in value] if isinstance(value, list) else mask(value)
        for key, value in call.arguments.items()
        if key in _NAMING and value
    }
    return Call(call.tool, call.arguments | hidden)


def _reply(call: Call) -> str:
    return json.dumps(
        {"call": {"tool": call.tool, **call.arguments}}, separators=(",", ":"), ensure_ascii=False
    )


def _schema(choice: Sequence[Call]) -> dict[str, Any]:
    """A tool's own schema, with one value left for each argument. A further call stands under `then`."""
    call, *rest = choice
    declared = TOOLS[call.tool].schema()["properties"] if call.arguments else {}
    properties = {"tool": {"type": "string", "enum": [call.tool]}}
    properties |= {
        key: {"type": declared[key]["type"], "enum": [value]} for key, value in call.arguments.items()
    }
    return _closed(properties | ({"then": _schema(rest)} if rest else {}))


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
