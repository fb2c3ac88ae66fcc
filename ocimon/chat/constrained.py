"""This module gets calls from a model that is too small to call functions well, or whose server cannot.

The reply is held to a JSON schema that is narrowed for each question. The words that ocimon knows are
settled by the grammar, so none can be dropped or reversed. The model decides what the other words mean, by
choosing among the calls that they could complete, or declines. With no other words it has no choice.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any
from zlib import crc32

from ocimon.catalog.fleet import Fleet
from ocimon.catalog.metric import LIVE_METRICS
from ocimon.chat.answer import Call
from ocimon.chat.handles import Handles
from ocimon.chat.model.messages import ChatMessage, ModelRequest, compact
from ocimon.chat.reader.ambiguous import with_figures_read
from ocimon.chat.reader.calls import compose
from ocimon.chat.reader.parts import COMPARISON
from ocimon.chat.reader.read import refusal, understood
from ocimon.chat.reader.sentence import CannotRead, Sentence
from ocimon.chat.reader.vocabulary import Term, terms
from ocimon.chat.reader.words import OPPOSITE
from ocimon.tools.kit.result import Result
from ocimon.tools.registry import TOOLS
from ocimon.tools.view import View

_DECLINE = Call("none", {})
_UNANSWERABLE = (
    "What's the capital of Peru?",
    "Upgrade the kernel on instance_1",
    "Who built the CPU in instance_1?",
    "おすすめの映画を教えて",
)
_SHOWN = {text: Call(name, given) for name in TOOLS for text, given in TOOLS[name].examples.items()}
_SHOWN |= dict.fromkeys(_UNANSWERABLE, _DECLINE)
EXAMPLES = {text: _SHOWN[text] for text in sorted(_SHOWN, key=lambda text: crc32(text.encode()))}
"""They are mixed, since a small model would carry on a run of one tool.

The order is fixed so that a server can cache them: reading the prompt is most of such a model's time.
"""


def request(
    question: str, fleet: Fleet, view: View, previous: Result | None, handles: Handles
) -> ModelRequest | str:
    """This builds the request with names masked, or returns the refusal if no call could answer."""
    choices = readings(question, fleet, view, previous)
    if not choices:
        return refusal(with_figures_read(terms(question, fleet), question), fleet, question)
    tools = "\n".join(
        f"{tool.name}: {tool.description.split('. ')[0].rstrip('.')}." for tool in TOOLS.values()
    )
    system = f"Choose the query that answers a question about servers.\n{tools}\nnone: Anything else."
    shown = dict(EXAMPLES)
    if previous:
        shown["(earlier)"] = Call(previous.tool, handles.arguments(previous.arguments))
    messages = [ChatMessage("system", system)]
    for example, call in shown.items():
        reply = compact({"call": {"tool": call.tool, **call.arguments}})
        messages += [ChatMessage("user", example), ChatMessage("assistant", reply)]
    # Where every word is known nothing is uncertain, and a small model would sometimes decline anyway.
    declining = [[_DECLINE]] if any(term.kind == "unknown" for term in terms(question, fleet)) else []
    schema = _closed({"call": {"anyOf": [_schema(choice, handles) for choice in [*choices, *declining]]}})
    return ModelRequest([*messages, ChatMessage("user", handles.question)], schema=schema, small=True)


def calls(reply: str) -> list[Call]:
    """There are no calls in a reply that declines, or that the schema would not have allowed."""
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
    """A reading is a list of calls that uses all the known words, given some meaning for the others."""
    choices: list[list[Call]] = []
    for guess in _guesses(understood(question, fleet)):
        with suppress(CannotRead):
            if (choice := compose(guess, view, previous)) not in choices:
                choices.append(choice)
    return choices


def _guesses(found: Sequence[Term]) -> Iterator[list[Term]]:
    """A guess is the known terms, plus something that the question lacks and unknown words might mean."""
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
        bodies += [[*known, Term("intent", name)] for name, tool in TOOLS.items() if tool.words]
        bodies += [[*known, Term("rank", order)] for order in ("desc", "asc") if sentence.find("metric")]
    sentence.take(COMPARISON)
    for [level] in sentence.find("(?<!rank|sort) number (?!rank|resource)")[:1]:
        at = known.index(level)
        bodies += [[*known[:at], Term("before", side), *known[at:]] for side in OPPOSITE]
    yield from bodies[1:]
    if not sentence.all.of("metric") and (sentence.all.of("number") or sentence.all.of("rank")):
        yield from ([*body, Term("metric", key)] for body, key in product(bodies, LIVE_METRICS))


def _is_unguessable(found: Sequence[Term]) -> bool:
    """An unknown word can stand where it changes the answer in a way that no guess here can mend."""
    sentence = Sentence(found)
    units = [words for words in sentence.find("before number unknown") if not words[1].value]
    exclusions = [words for words in sentence.find("unknown name") if words[0].text.endswith("ing")]
    subjects = (
        sentence.find("by unknown | count unknown | unknown count") if not sentence.find("metric") else []
    )
    counted = [words for words in subjects if words.unbroken]
    return bool(units or counted or (exclusions and sentence.find("number|rank")))


def _schema(choice: Sequence[Call], handles: Handles) -> dict[str, Any]:
    """This is a tool's schema with one value left for each argument. A further call stands under `then`."""
    call, *rest = choice
    declared = TOOLS[call.tool].schema()["properties"] if call.arguments else {}
    properties = {"tool": {"type": "string", "enum": [call.tool]}}
    for key, value in handles.arguments(call.arguments).items():
        properties[key] = {"type": declared[key]["type"], "enum": [value]}
    return _closed(properties | ({"then": _schema(rest, handles)} if rest else {}))


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
