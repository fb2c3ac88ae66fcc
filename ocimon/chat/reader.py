"""The built-in reader: it answers without a model, but only when it can account for every word."""

from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz, process

from ocimon.chat.call import Call
from ocimon.chat.examples import examples
from ocimon.chat.grammar.calls import compose
from ocimon.chat.grammar.sentence import Phrase, Sentence, Unread
from ocimon.chat.names import names_in
from ocimon.chat.vocabulary import Term, language_of, terms
from ocimon.fleet import Fleet
from ocimon.text import Language
from ocimon.tools.result import Result
from ocimon.tools.view import View

_ELSEWHERE = {
    "service": {
        "en": "ocimon covers compute instances only. It does not see managed databases, Kubernetes pods or "
        "other services.",
        "ja": "ocimon の対象はコンピュート・インスタンスのみです。マネージド・データベース、Kubernetes の Pod、"
        "その他のサービスは対象外です。",
    },
    "measure": {
        "en": "OCI's agent does not report that. For compute instances it reports CPU, memory, load average, "
        "and disk and network rates, but not disk space.",
        "ja": "OCI のエージェントはその値を報告しません。コンピュート・インスタンスについて取得できるのは CPU、メモリー、"
        "ロードアベレージ、ディスクとネットワークの転送速度で、ディスク容量は含まれません。",
    },
}


def read(question: str, fleet: Fleet, view: View, previous: Result | None = None) -> list[Call] | str:
    """The calls that answer a question, or why it is declined and what could be asked instead."""
    found = with_unknown_names(terms(question, fleet), fleet)
    try:
        return compose(found, view, previous)
    except Unread:
        return refusal(found, fleet, language_of(question))


def out_of_scope(question: str, fleet: Fleet) -> str | None:
    """The sentence that says so, for a question that is surely about what ocimon does not see."""
    found = Phrase(terms(question, fleet))
    # "Is web-01 slow because of its containers?" is still about web-01.
    about_instances = found.of("thing") or any(name.kind == "instance" for name in found.of("name"))
    answerable = {
        "service": about_instances,
        "measure": found.of("metric") or any(term.text in ("why", "なぜ") for term in found),
    }
    topics = (term.value for term in found.of("elsewhere") if not answerable.get(term.value, True))
    return next((_ELSEWHERE[topic][language_of(question)] for topic in topics), None)


def refusal(found: Sequence[Term], fleet: Fleet, language: Language) -> str:
    if topics := Phrase(found).of("elsewhere"):
        return _ELSEWHERE[topics[0].value.removeprefix("perhaps ")][language]
    strange = [term.text[:30] for term in found if term.kind in ("unknown", "beyond")][:3]
    return decline(fleet, language, strange)


def decline(fleet: Fleet, language: Language, strange: Sequence[str] = ()) -> str:
    if language == "ja":
        cause = f"（{'、'.join(strange)}）" if strange else ""
        samples = "".join(f"「{example}」" for example in examples(fleet, language))
        return f"質問のすべてを読み取れなかったため{cause}、回答を控えます。たとえば次のように質問できます: {samples}"
    cause = f" ({', '.join(strange)})" if strange else ""
    samples = " ".join(f'"{example}"' for example in examples(fleet, language))
    return f"I could not read all of that{cause}, and will not guess. You can ask, for example: {samples}"


def with_unknown_names(found: Sequence[Term], fleet: Fleet) -> list[Term]:
    """Take for a name an unknown word that is close to one or stands where one would: the tool says which."""
    sentence, meanings = Sentence(found), names_in(fleet).meanings
    kinds = {}
    for phrase in sentence.find(
        "place unknown(?!unknown) | (?<!unknown)unknown (?=thing) | unknown place metric"
    ):
        if phrase[0].text != "で":
            kinds[phrase.of("unknown")[0].start] = "compartment" if phrase[0].text == "in" else "instance"
    for [word] in sentence.find("unknown"):
        if close := process.extractOne(word.text, meanings.keys(), scorer=fuzz.ratio, score_cutoff=85):
            kinds[word.start] = next(iter(meanings[close[0]]))
    for phrase in sentence.find("place field unknown | place unknown field | unknown field place"):
        kinds[phrase.of("unknown")[0].start] = phrase.of("field")[0].value
    return [
        replace(term, kind=kinds[term.start]) if term.start in kinds and term.text[0].isalnum() else term
        for term in found
    ]
