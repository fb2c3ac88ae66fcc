"""Which instances a question is about, and how it groups them."""

from collections import defaultdict
from itertools import product
from typing import Any

from ocimon.chat.sentence import Sentence, Unread
from ocimon.tools.result import Result
from ocimon.tools.view import View

_NAME = "field? name field? thing?"
_NAMES = f"{_NAME} (and? {_NAME})*"
_EXCLUSION = f"(except|not) (thing|place|named)* {_NAMES} | {_NAMES} (place? thing)? (excepted|place not)"


def scopes_in(
    sentence: Sentence, view: View, previous: Result | None
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A scope for each call ("in prod and staging" takes two), and the grouping."""
    grouping = _by_tag(sentence)
    scope = _referred_to(sentence, view, previous)
    for phrase in sentence.take(_EXCLUSION):
        # "Isn't web-01 busy?" leaves nothing out.
        if phrase[0].text.endswith(("n't", "nt")) and phrase[0].kind == "not" and not phrase.of("place"):
            raise Unread
        scope.setdefault("exclude", []).extend(name.value for name in phrase.of("name"))
    places = defaultdict[str, list[str]](list)
    for phrase in sentence.take("field? named? name field?", keep=["field"]):
        [name] = phrase.of("name")
        values = scope.setdefault("instances", []) if name.kind == "instance" else places[name.kind]
        values += [name.value] * (name.value not in values)
    kinds = {name.kind for name in sentence.all.of("name")}
    fields = {phrase.value("field") for phrase in sentence.find("field")}
    grouped = {phrase.value("field") for phrase in sentence.find("by field | field by")} | (fields - kinds)
    sentence.take("field | by")
    if len(grouped) + bool(grouping) > 1 or len({tag.partition("=")[0] for tag in places.get("tag", ())}) > 1:
        raise Unread
    grouping |= {"group_by": grouped.pop()} if grouped else {}
    return [scope | dict(zip(places, one, strict=True)) for one in product(*places.values())], grouping


def _by_tag(sentence: Sentence) -> dict[str, Any]:
    """A tag's key alone groups, as in "by team", unless it follows the word "tag", as in "tagged team"."""
    pattern = "by field? name field? | name field? by"
    keys = [name for phrase in sentence.find(pattern) for name in phrase.of("name")]
    if not keys:
        return {}
    if len(keys) > 1 or keys[0].kind != "tag" or "=" in keys[0].value:
        raise Unread
    sentence.take(pattern)
    return {"group_by": "tag", "group_tag": keys[0].value}


def _referred_to(sentence: Sentence, view: View, previous: Result | None) -> dict[str, Any]:
    rows = [row["id"] for row in previous.rows if "id" in row] if previous else []
    one_thing = any(phrase[-1].value == "one" for phrase in sentence.find("refer thing"))
    refer, ordinal = sentence.take_one("refer"), sentence.take_one("ordinal")
    if ordinal:
        if not rows or int(ordinal) > len(rows) or sentence.all.of("rank"):
            raise Unread
        return {"instances": [rows[int(ordinal) - 1]]}
    if refer == "fleet":
        return {"within": "fleet"}
    if refer == "those" and previous:
        return {"within": "previous"}
    if refer is None or sentence.all.of("name") or (refer == "those" and sentence.all.of("thing")):
        return {}
    candidates = [rows[0] if len(set(rows)) == 1 else None, view.instance_id]
    if refer == "here":
        candidates = candidates[::-1] if one_thing else [view.instance_id]
    if instance := next(filter(None, candidates), None):
        return {"instances": [instance]}
    if refer == "here" and not one_thing:
        return {}
    raise Unread
