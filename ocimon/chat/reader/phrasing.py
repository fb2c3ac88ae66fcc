"""This module words an intent as a plain question about a given scope, time and metric."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.chat.reader.kinds import having, kinds_named, metric_of
from ocimon.chat.reader.scopes import names_one
from ocimon.chat.reader.vocabulary import NAME_KINDS, terms
from ocimon.core.i18n import ENGLISH, current_language
from ocimon.core.periods.sentences import is_moment, length_of
from ocimon.tools.kit.examples import Intent

_PHRASES = tomllib.loads((files("ocimon.locales") / "phrases.toml").read_text("utf-8"))
_USUAL_COUNT = 5
_WIDEST = ("compartment", "region")
_NARROWEST_FIRST = (*(kind for kind in NAME_KINDS if kind not in _WIDEST), *_WIDEST)
_SHORT_LENGTH = re.compile(r"(\d+)([mhdw])")
_AROUND_A_MOMENT = re.compile("^(?:at|around|about|since|after|from) |(?:ごろ|頃|の?前後|以降|から)$")


@dataclass(frozen=True)
class Subject:
    """A Subject is what a question is about, apart from what it wants to know."""

    scopes: Sequence[Mapping[str, Any]] = ({},)
    time: str = ""
    metrics: Sequence[str] = ()
    level: str = ""
    """This is a comparison in words, such as "over 80%"."""
    count: int | None = None
    grouping: Mapping[str, str] = field(default_factory=dict)
    kinds: Sequence[str] = ()
    """It is about these kinds of service, if it says so."""
    is_implied: bool = False
    """With no scope, it is whatever was last asked about, and not everything."""
    noun: str = ""
    """This word for the kinds means more than their titles would, as "db" does."""


def templates(intent: Intent) -> list[str]:
    return intent.plainly.get(current_language(), intent.plainly.get(ENGLISH, []))


def phrase(key: str, *values: str, **named: str) -> str:
    return str(_phrases()[key]).format(*values, **named)


def worded(template: str, intent: Intent, subject: Subject, fleet: Fleet) -> str | None:
    """This is None if the template needs what the subject lacks."""
    if "{count}" in template and names_one(subject.scopes):
        return None
    instances = _names(subject.scopes, "instance", fleet)
    group = subject.grouping.get("group_tag") or _phrases()["fields"].get(subject.grouping.get("group_by"))
    kinds = _kinds(subject, fleet)
    resources = subject.noun or phrase("and").join(RESOURCE_KINDS[kind].plural_title for kind in kinds)
    is_told = instances or "{resources}" in template
    slots = {
        "resources": resources,
        "scope": _scope(subject.scopes, fleet, kinds=resources if subject.kinds and not is_told else ""),
        "subject": _subject(subject, fleet, resources if subject.kinds and not instances else ""),
        "time": _time(subject.time),
        "group": phrase("group", group) if group else "",
        "count": str(subject.count or _USUAL_COUNT),
    }
    usual = [key if kinds[0] in having(key) else _first_metric(kinds[0]) for key in intent.metrics]
    titles = [metric_of(key).title for key in subject.metrics or dict.fromkeys(usual)]
    needed = {
        "metric": phrase("and").join(titles),
        "first": "".join(titles[:1]),
        "second": "".join(titles[-1:]),
        "instances": instances,
        "named": instances and _scope(subject.scopes, fleet, lead="bare"),
        "level": subject.level,
        "moment": _moment(subject.time),
    }
    try:
        return template.format_map(slots | {name: text for name, text in needed.items() if text})
    except KeyError:
        return None


def _kinds(subject: Subject, fleet: Fleet) -> Sequence[str]:
    names = [name for scope in subject.scopes for name in scope.get("instances", ())]
    named = [kind for name in names[:1] for kind in kinds_named(name, fleet)]
    return subject.kinds or named[:1] or [having(key)[0] for key in subject.metrics[:1]] or [INSTANCE]


def _first_metric(kind: str) -> str:
    return next(iter(RESOURCE_KINDS[kind].metrics))


def _phrases() -> Any:
    return _PHRASES.get(current_language(), _PHRASES[ENGLISH])


def _scope(
    scopes: Sequence[Mapping[str, Any]], fleet: Fleet, lead: str = "instances", kinds: str = ""
) -> str:
    named = {kind: names for kind in _NARROWEST_FIRST if (names := _names(scopes, kind, fleet))}
    # Scopes of different kinds stand side by side, where the parts of one scope narrow each other.
    if len({frozenset(scope) for scope in scopes}) > 1:
        named = {"instance": phrase("and").join(named.values())}
    parts = [phrase(lead if kind == "instance" else "place", names) for kind, names in named.items()]
    if kinds:
        parts.insert(0, phrase(lead, kinds))
    if excluded := scopes[0].get("exclude"):
        parts.append(phrase("exclude", phrase("and").join(fleet.labels.get(one, one) for one in excluded)))
    if within := scopes[0].get("within"):
        parts.append(phrase(within))
    # Japanese puts the widest first.
    return "".join(parts if phrase("place", "").startswith(" ") else reversed(parts))


def _subject(subject: Subject, fleet: Fleet, kinds: str) -> str:
    """This is a scope as the object of a verb: "prod in Tokyo", and not "in prod in Tokyo"."""
    before, _, after = phrase("place", "|").partition("|")
    scope = _scope(subject.scopes, fleet, lead="bare", kinds=kinds).removeprefix(before).removesuffix(after)
    return scope if scope[:1].strip() else phrase("that" if subject.is_implied else "everything") + scope


def _names(scopes: Sequence[Mapping[str, Any]], kind: str, fleet: Fleet) -> str:
    if kind == "instance":
        names = [fleet.labels.get(name, name) for scope in scopes for name in scope.get("instances", ())]
    else:
        names = [scope[kind] for scope in scopes if kind in scope]
    return phrase("and").join(_unmistakable(name, kind, fleet) for name in dict.fromkeys(names))


def _unmistakable(name: str, kind: str, fleet: Fleet) -> str:
    """A name that could be read as something else is quoted, or given its kind."""
    if [term.kind for term in terms(name, fleet)] == [kind] and (kind != "tag" or "=" in name):
        return name
    return f'"{name}"' if kind == "instance" else phrase("field", field=_phrases()["fields"][kind], name=name)


def _time(time: str) -> str:
    if not time:
        return ""
    if not length_of(time):
        return phrase("time", time)
    if short := _SHORT_LENGTH.fullmatch(time):
        one, several = _phrases()["lengths"][short[2]]
        time = (one if short[1] == "1" else several).format(short[1])
        return phrase("bare_length", time)
    return phrase("bare_length" if time[0].isdigit() else "length", time)


def _moment(time: str) -> str:
    moment = _AROUND_A_MOMENT.sub("", time)
    return moment if is_moment(moment) else ""
