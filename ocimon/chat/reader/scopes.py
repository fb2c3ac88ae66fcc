"""This module reads which instances a question is about, and how it groups them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, pairwise, product
from typing import Any

from ocimon.chat.reader.sentence import CannotRead, Sentence, Terms
from ocimon.chat.reader.vocabulary import Term
from ocimon.tools.kit.result import Result
from ocimon.tools.view import View

_MOST_SCOPES = 16
"""This is more than any question may run, so the rest need not be listed."""
_NAME = "field? name field? resource?"
_NAMES = f"{_NAME} (and? {_NAME})*"
_EXCLUSION = (
    f"(except|not) (resource|place|named)* {_NAMES} | {_NAMES} (place? resource)? (excepted|place not)"
)
_LINKING = re.compile("the|an?|any|our|my|located|belongs?|belonging|sitting|run|は|に|属し|所属|し|てい?")
"""Only these small words may stand between a negation and the name that it leaves out."""


def scopes_in(
    sentence: Sentence, view: View, previous: Result | None
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """This returns a scope for each call ("in prod and staging" takes two), and the grouping."""
    grouping = grouping_by_tag(sentence)
    scope = referred_to(sentence, view, previous)
    if not all(_excludes(phrase, sentence) for phrase in sentence.find(_EXCLUSION)):
        raise CannotRead
    scopes = named_scopes(sentence, scope)
    # A word such as "region" groups, unless it says what a name is, or asks where one instance is.
    kinds = {name.kind for name in sentence.all.of("name")}
    grouped = {phrase.value("field") for phrase in sentence.take("by field | field by")}
    fields = {word.value for [word] in sentence.take("field")} - kinds
    grouped |= set() if names_one(scopes) else fields
    sentence.take("by")
    tag_keys = {scope["tag"].partition("=")[0] for scope in scopes if "tag" in scope}
    if len(grouped) + bool(grouping) > 1 or len(tag_keys) > 1:
        raise CannotRead
    # "Tokyo vs Ashburn" is one table, with a row for each region.
    rest = [{key: one[key] for key in one if key != "region"} for one in scopes]
    is_compared = compares(sentence.all) and sentence.all.of("metric")
    is_by_region = grouped == {"region"} or (is_compared and not grouped)
    if is_by_region and len(scopes) > 1 and all(one == rest[0] for one in rest) and not grouping:
        return rest[:1], {"group_by": "region"}
    return scopes, grouping | ({"group_by": grouped.pop()} if grouped else {})


def compares(terms: Terms) -> bool:
    return any(term.value == "compare" or term.text in ("vs", "versus") for term in terms)


def names_one(scopes: Sequence[Mapping[str, Any]]) -> bool:
    names = [name for scope in scopes for name in scope.get("instances", ())]
    return len(names) == 1 and "*" not in names[0]


def named_scopes(sentence: Sentence, scope: dict[str, Any]) -> list[dict[str, Any]]:
    """This adds a question's names to a scope. Names of different kinds narrow it, as "web in Tokyo" does."""
    for phrase in sentence.find(_EXCLUSION):
        if _excludes(phrase, sentence):
            sentence.discard(phrase)
            scope = scope | {
                "exclude": [*scope.get("exclude", ()), *(name.value for name in phrase.of("name"))]
            }
    side_by_side = any(
        map(_are_alternatives, sentence.find("name (field|resource)? and (place|field)* name"))
    )
    places = defaultdict[str, list[Any]](list)
    for [name] in sentence.take("name"):
        if name.value not in places[name.kind]:
            places[name.kind].append(name.value)
    if instances := places.pop("instance", None):
        places = defaultdict(list, instances=[[*scope.get("instances", ()), *instances]], **places)
    if side_by_side:
        return [scope | {kind: value} for kind, values in places.items() for value in values]
    combinations = islice(product(*places.values()), _MOST_SCOPES)
    return [scope | dict(zip(places, one, strict=True)) for one in combinations]


def _qualifies(first: Term, second: Term) -> bool:
    return first.kind != second.kind and first.clause == second.clause and 0 <= second.start - first.end <= 1


def _excludes(phrase: Terms, sentence: Sentence) -> bool:
    """A negation must be about the name. It is not in "no data for web-01" or "Isn't web-01 busy?"."""
    # "The standby database" is one thing, and an exclusion cannot say what two names have in common.
    if any(_qualifies(*pair) for pair in pairwise(phrase.of("name"))):
        return False
    if not phrase.of("not"):
        return True
    negation, names = phrase.of("not")[0], phrase.of("name")
    first, last = (negation, names[0]) if phrase[0] is negation else (names[-1], negation)
    between = Terms(term for term in sentence.all if first.start < term.start < last.start)
    if first.clause != last.clause or (negation.text == "no" and between):
        return False
    if negation.text.endswith(("n't", "nt")) and not phrase.of("place"):
        return False
    return all(_LINKING.fullmatch(word.text) for word in between.of("filler"))


def _are_alternatives(phrase: Terms) -> bool:
    """Both are meant in "web-01 and staging" and in "prod or Tokyo", and not what they have in common."""
    kinds, [joiner] = {name.kind for name in phrase.of("name")}, phrase.of("and")
    return len(kinds) > 1 and ("instance" in kinds or joiner.value == "or" or joiner.text in ("vs", "versus"))


def grouping_by_tag(sentence: Sentence) -> dict[str, Any]:
    """A tag's key alone groups, as in "by team" or "which team", but selects in "tagged team"."""
    for phrase in sentence.find("by? field? name field? by?"):
        [name] = phrase.of("name")
        if name.kind == "tag" and "=" not in name.value and (phrase.of("by") or not phrase.of("field")):
            sentence.discard([*phrase.of("field"), name])
            return {"group_by": "tag", "group_tag": name.value}
    return {}


def referred_to(sentence: Sentence, view: View, previous: Result | None) -> dict[str, Any]:
    rows = [row["id"] for row in previous.rows if "id" in row] if previous else []
    one_resource = any(phrase[-1].value == "one" for phrase in sentence.find("refer resource"))
    refer, ordinal = sentence.take_one("refer"), sentence.take_one("ordinal")
    if ordinal:
        # "The second highest" is no row, but "why is the second one high?" is about one.
        ranks = sentence.all.of("rank") or (sentence.all.of("sort") and not sentence.all.of("intent"))
        if not rows or int(ordinal) > len(rows) or ranks:
            raise CannotRead
        if rows[int(ordinal) - 1] is None:  # That row is an alarm that names no instance.
            raise CannotRead
        return {"instances": [rows[int(ordinal) - 1]]}
    if refer == "fleet":
        return {"within": "fleet"}
    # "Those over 80%" needs no earlier answer, and "of those" does.
    if refer == "those" and (previous or any(word.text != "those" for word in sentence.all.of("refer"))):
        return {"within": "previous"}
    if refer in (None, "those", "then") or sentence.all.of("name"):
        return {}
    named = previous.arguments["instances"] if previous and names_one([previous.arguments]) else [None]
    candidates = [rows[0] if len(set(rows)) == 1 else named[0], view.instance_id]
    if refer == "here":
        candidates = candidates[::-1] if one_resource else [view.instance_id]
    if instance := next(filter(None, candidates), None):
        return {"instances": [instance]}
    if refer == "here" and not one_resource:
        return {}
    raise CannotRead
