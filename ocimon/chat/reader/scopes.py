"""This module reads which instances a question is about, and how it groups them."""

from collections import defaultdict
from itertools import product
from typing import Any

from ocimon.chat.reader.sentence import CannotRead, Sentence
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_NAME = "field? name field? resource?"
_NAMES = f"{_NAME} (and? {_NAME})*"
_EXCLUSION = (
    f"(except|not) (resource|place|named)* {_NAMES} | {_NAMES} (place? resource)? (excepted|place not)"
)


def scopes_in(
    sentence: Sentence, view: View, previous: Result | None
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """This returns a scope for each call ("in prod and staging" takes two), and the grouping."""
    grouping = _by_tag(sentence)
    scope = _referred_to(sentence, view, previous)
    for phrase in sentence.take(_EXCLUSION):
        # "Isn't web-01 busy?" leaves nothing out.
        if phrase[0].text.endswith(("n't", "nt")) and phrase[0].kind == "not" and not phrase.of("place"):
            raise CannotRead
        scope.setdefault("exclude", []).extend(name.value for name in phrase.of("name"))
    places = defaultdict[str, list[str]](list)
    for [name] in sentence.take("name"):
        values = scope.setdefault("instances", []) if name.kind == "instance" else places[name.kind]
        if name.value not in values:
            values.append(name.value)
    # A word such as "region" groups, unless it only says what a name is.
    kinds = {name.kind for name in sentence.all.of("name")}
    grouped = {phrase.value("field") for phrase in sentence.take("by field | field by")}
    grouped |= {word.value for [word] in sentence.take("field")} - kinds
    sentence.take("by")
    if len(grouped) + bool(grouping) > 1 or len({tag.partition("=")[0] for tag in places.get("tag", ())}) > 1:
        raise CannotRead
    grouping |= {"group_by": grouped.pop()} if grouped else {}
    return [scope | dict(zip(places, one, strict=True)) for one in product(*places.values())], grouping


def _by_tag(sentence: Sentence) -> dict[str, Any]:
    """A tag's key alone groups, as in "by team" or "which team", but selects in "tagged team"."""
    for phrase in sentence.find("by? field? name field? by?"):
        [name] = phrase.of("name")
        if name.kind == "tag" and "=" not in name.value and (phrase.of("by") or not phrase.of("field")):
            sentence.discard([*phrase.of("field"), name])
            return {"group_by": "tag", "group_tag": name.value}
    return {}


def _referred_to(sentence: Sentence, view: View, previous: Result | None) -> dict[str, Any]:
    rows = [row["id"] for row in previous.rows if "id" in row] if previous else []
    one_resource = any(phrase[-1].value == "one" for phrase in sentence.find("refer resource"))
    refer, ordinal = sentence.take_one("refer"), sentence.take_one("ordinal")
    if ordinal:
        if not rows or int(ordinal) > len(rows) or sentence.all.of("rank") or sentence.all.of("sort"):
            raise CannotRead
        if rows[int(ordinal) - 1] is None:  # That row is an alarm that names no instance.
            raise CannotRead
        return {"instances": [rows[int(ordinal) - 1]]}
    if refer == "fleet":
        return {"within": "fleet"}
    # "Those over 80%" needs no earlier answer, and "of those" does.
    if refer == "those" and (previous or any(word.text != "those" for word in sentence.all.of("refer"))):
        return {"within": "previous"}
    if refer is None or sentence.all.of("name") or refer == "those":
        return {}
    candidates = [rows[0] if len(set(rows)) == 1 else None, view.instance_id]
    if refer == "here":
        candidates = candidates[::-1] if one_resource else [view.instance_id]
    if instance := next(filter(None, candidates), None):
        return {"instances": [instance]}
    if refer == "here" and not one_resource:
        return {}
    raise CannotRead
