"""This module gives the words for services their meaning, in a fleet that has what they name.

"Latency" is a load balancer's metric, but of an instance it stays something that ocimon cannot see.
"""

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import OSA

from ocimon.catalog.fleet import INSTANCE, Fleet
from ocimon.chat.reader.kinds import having, kinds_in, kinds_named, metric_of
from ocimon.chat.reader.scopes import named_scopes
from ocimon.chat.reader.sentence import Sentence, Terms
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term
from ocimon.chat.reader.words import (
    FINDS_CAUSES,
    FINDS_TROUBLE,
    KIND_WORDS,
    LOOSE_METRIC_WORDS,
    MEANINGS,
    SERVICE_METRIC_WORDS,
)
from ocimon.core.numerals import NUMBER, number
from ocimon.tools.kit.names import names_in

_SECONDS = re.compile(rf"({NUMBER}|an?|half a) ?(?:s|secs?|seconds?|秒)")
_FRACTIONS = {"a": 1, "an": 1, "half a": 0.5}
_MILLISECONDS = 1000
_KUBERNETES = re.compile("kube|k8s|oke|クバ")
_EVERY_CLUSTER = "*"
DATABASE = ("db", "dbs", "database", "databases", "データベース")
"""These words do not say whether a database is a managed one or runs on an instance."""
_DATABASE_HOSTS = [
    glob.replace("-", mark).replace("db", stem)
    for stem in ("db", "database")
    for mark in "-_"
    for glob in ("db-*", "*-db-*", "*-db")
]
_BACKEND = re.compile("(?:which|what|どの|どれの) ?(?:backends?|バックエンド)")
_AILING = ("down", "failing", "bad", "dead", "sick", "server", "servers", "サーバー")
_UNHEALTHY = "unhealthy_backends"
_VAGUE = ("filler", "unsupported", "unknown")


def may_need_services(found: Sequence[Term]) -> bool:
    """The question may read differently once the services are known, since any strange word may name one."""
    is_strange = (t.kind in NAME_KINDS and (not t.names or t.text in KIND_WORDS) for t in found)
    return any(is_strange) or any(t.kind in ("elsewhere", "unknown") or t.value == "ms" for t in found)


def with_services(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    found = _with_kinds(_with_clusters(found, fleet), fleet)
    if not fleet.services:
        return found
    return _with_seconds(_with_metrics(_with_stems(_with_backend_sought(found, fleet), fleet), fleet))


def without_services(found: Sequence[Term]) -> list[Term]:
    """Each word that was read as a service's metric is again something that ocimon cannot see."""
    return [replace(term, kind="elsewhere", value=term.topic) if term.topic else term for term in found]


def _spelled(term: Term, words: Iterable[str]) -> str:
    """A word with a typing slip has been given the meaning of the right one, but not its text."""
    if term.kind != "elsewhere" or term.text in MEANINGS:
        return term.text
    near = process.extractOne(term.text, list(words), scorer=OSA.distance, score_cutoff=1)
    return near[0] if near else term.text


def _with_kinds(found: list[Term], fleet: Fleet) -> list[Term]:
    """A word such as "databases" then stands where "instances" can."""
    present = kinds_in(fleet)
    words = SERVICE_METRIC_WORDS | LOOSE_METRIC_WORDS
    keys = {words.get(term.text) for term in found if term.kind in ("elsewhere", "unsupported")}
    measured = {kind for key in filter(None, keys) for kind in having(key)}
    # What is left out is left out by name, and "database servers" are instances where some are so named.
    sentence = Sentence(found)
    kept = [words[-1] for words in sentence.find("(except|not) (elsewhere|name)")]
    kept += [words[0] for words in sentence.find("(elsewhere|name) excepted")]
    if "db" in names_in(fleet).meanings and not measured:
        pairs = (words for words in sentence.find("(elsewhere|name) resource") if words.unbroken)
        kept += [word for word, noun in pairs if word.text in DATABASE and INSTANCE in _kinds_of(noun)]
    read = []
    for term in found:
        meant = _kinds_of(term)
        kinds = tuple(kind for kind in meant if kind in present and term not in kept)
        if term.kind == "resource":
            term = replace(term, kinds=tuple(meant))
        elif kinds and (term.kind == "elsewhere" or _means_a_kind(term, found, fleet, measured & {*kinds})):
            many = "many" if term.text.endswith("s") else "one"
            term = replace(term, kind="resource", value=many, kinds=kinds, namesakes=_namesakes(term, fleet))
        read.append(term)
    return _without_apposition(read)


def _kinds_of(term: Term) -> list[str]:
    return KIND_WORDS.get(_spelled(term, KIND_WORDS), "").split()


def _means_a_kind(name: Term, found: list[Term], fleet: Fleet, wanted: set[str]) -> bool:
    """ "DB" stays a name as a host's own or in "the db pool", but not in 「DBの接続数」."""
    if name.kind not in NAME_KINDS:
        return False
    if wanted:
        return wanted.isdisjoint(kinds_named(name.value, fleet))
    place = found.index(name)
    beside = found[max(place - 1, 0) : place + 2]
    is_a_place = any((t.kind, t.value) == ("field", name.kind) for t in beside) or beside[0].text == "in"
    return name.text in DATABASE and not (is_a_place or (name.kind == "instance" and "*" not in name.value))


def _namesakes(word: Term, fleet: Fleet) -> dict[str, Any]:
    """People call db-01 and checkout-db-01 databases too, or else the members of a pool or tag so named."""
    if word.text not in DATABASE:
        return {}
    names = [one.name.lower() for one in fleet.instances.values()]
    if globs := [glob for glob in _DATABASE_HOSTS if fnmatch.filter(names, glob)]:
        return {"instances": globs}
    return {word.kind: word.value} if word.kind in NAME_KINDS and word.kind != "instance" else {}


def _without_apposition(found: list[Term]) -> list[Term]:
    """Only the first word tells the kind in "MySQL instances", and the narrower in "MySQL databases"."""
    for first, second in (pair for pair in Sentence(found).find("resource resource") if pair.unbroken):
        if first.kinds and INSTANCE not in first.kinds and second.start - first.end <= second.text.isascii():
            kinds = tuple(kind for kind in first.kinds if kind in second.kinds) or first.kinds
            both = replace(first, value=second.value, end=second.end, kinds=kinds, namesakes={})
            found = [both if term is first else term for term in found if term is not second]
    return found


def _with_backend_sought(found: list[Term], fleet: Fleet) -> list[Term]:
    """OCI's metrics only count unhealthy backends, so "which backend?" asks what moved with that count."""
    for which, backend in pairwise(found):
        if backend.kind == "unknown" and _BACKEND.fullmatch(f"{which.text} {backend.text}"):
            rest = [term for term in found if term not in (which, backend) and term.text not in _AILING]
            asks_more = Sentence(rest).find("(?!name|place|refer|and|time|resource|intent).")
            asks_more += [Terms([term]) for term in Terms(rest).of("intent") if term.value != FINDS_TROUBLE]
            if not asks_more and {*having(_UNHEALTHY)} & {*kinds_in(fleet)}:
                why = replace(which, kind="intent", value=FINDS_CAUSES)
                count = replace(backend, kind="metric", value=_UNHEALTHY)
                # As after "and", it is about the last answer.
                return [Term("and", ""), *sorted([why, count, *rest], key=lambda term: term.start)]
    return found


def _with_stems(found: list[Term], fleet: Fleet) -> list[Term]:
    """People say "storefront" for storefront-lb, and "the orders database" for orders-db."""
    names: dict[str, set[str]] = {}
    for service in fleet.services.values():
        names.setdefault(re.split("[-_ ]", service.name.lower())[0], set()).add(service.name)
    sentence = Sentence(found)
    subjects = sentence.find("unknown (?=place? (resource|metric|elsewhere|intent))")
    subjects += sentence.find("(?<=place|intent) unknown (?!unknown) | ^unknown$")
    # Before "database" a word may have a meaning of its own, as "orders" has.
    before_a_kind = (words for words in sentence.find("(?!name). resource") if words.unbroken)
    subjects += [Terms([word]) for word, kind in before_a_kind if {*kind.kinds} - {INSTANCE}]
    stems = {word: names[word.text] for [word] in subjects if len(names.get(word.text, ())) == 1}
    return [
        replace(t, kind="instance", value=min(stems[t]), guessed=True) if t in stems else t for t in found
    ]


def _with_metrics(found: list[Term], fleet: Fleet) -> list[Term]:
    terms = Terms(found)
    told = {kind for term in terms.of("resource") for kind in term.kinds}
    names = [term for term in terms.of("name") if term.kind == "instance"]
    scopes = named_scopes(Sentence(found), {})
    for name in (name for name in names if name.value not in scopes[0].get("exclude", ())):
        told |= set(kinds_named(name.value, fleet) or told or [INSTANCE])
    there = {kind for scope in scopes for kind in kinds_in(fleet, scope)}
    is_of_a_service = bool(told) and INSTANCE not in told
    words = SERVICE_METRIC_WORDS | (LOOSE_METRIC_WORDS if is_of_a_service else {})
    read = []
    for term in found:
        key = words.get(_spelled(term, words))
        is_free = term.kind == "elsewhere" or (is_of_a_service and term.kind in _VAGUE)
        if key and is_free and (told or there).intersection(having(key)):
            topic = term.value if term.kind == "elsewhere" else "other_metrics"
            term = replace(term, kind="metric", value=key, topic=topic)
        read.append(term)
    return read


def _with_seconds(found: list[Term]) -> list[Term]:
    """In "latency over 2 seconds" the time is a level, but not in "CPU over 30 seconds"."""
    sentence = Sentence(found)
    units = {metric_of(key).unit for term in sentence.all.of("metric") for key in term.value.split()}
    compared = "(before|reach) ((number|time) (and|to))? time | time (after|reach) | (number|time) to time"
    times = [time for phrase in sentence.find(compared) for time in phrase.of("time")]
    levels = {}
    for time in times if "ms" in units or not units else ():
        if match := _SECONDS.fullmatch(time.text):
            seconds = _FRACTIONS.get(match[1]) or number(match[1])
            levels[time] = replace(time, kind="number", value="ms", number=seconds * _MILLISECONDS)
    return [levels.get(term, term) for term in found] if levels else found


def _with_clusters(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """ "OKE nodes" are the workers of every cluster, but "the web cluster" is only the web servers."""
    words = [term for term in found if term.value == "perhaps kubernetes" or _is_bare_cluster(term, found)]
    if not words:
        return list(found)
    clusters = {instance.cluster for instance in fleet.instances.values()} - {""}
    cluster = min(clusters) if len(clusters) == 1 else _EVERY_CLUSTER
    is_named = any(term.kind in ("cluster", "node_pool") for term in found)
    read: list[Term] = []
    for term in found:
        if term in words:
            follows_a_name = bool(read) and read[-1].kind in NAME_KINDS
            if is_named or (follows_a_name and not _KUBERNETES.match(term.text)):
                term = replace(term, kind="filler", value="")
            elif clusters:
                term, is_named = replace(term, kind="cluster", value=cluster), True
            else:
                term = replace(term, kind="elsewhere", value="perhaps kubernetes")
        read.append(term)
    return read


def _is_bare_cluster(term: Term, found: Sequence[Term]) -> bool:
    """The word neither groups, as in "which cluster", nor says what an unknown name is."""
    if (term.kind, term.value) != ("field", "cluster") or term.text.endswith("s"):
        return False
    place = found.index(term)
    beside = found[max(place - 1, 0) : place + 2]
    groups = any(word.kind in ("by", "rank") or word.text in ("which", "what", "どの") for word in beside)
    return not groups and not any(
        t.kind == "unknown" or (t.kind == "instance" and not t.names) for t in beside
    )
