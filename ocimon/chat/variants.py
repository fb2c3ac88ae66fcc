"""This module finds a name that was typed with other separators, as "legacy erp 1" is for legacy-erp-01."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from rapidfuzz import fuzz

from ocimon.catalog.fleet import Fleet
from ocimon.chat.privacy import lookalikes
from ocimon.chat.privacy.spans import Span, fold_in_place, inside_word, longest, normal, replaced
from ocimon.chat.reader.vocabulary import NAME_KINDS, Term, terms
from ocimon.chat.reader.words import MEANINGS
from ocimon.tools.kit.names import PUBLIC_KINDS, names_in

# Whatever is no part is a separator. A full stop before a space ends a sentence, and so is a part.
_PART = re.compile(r"[a-z]+|\d+|[ァ-ヺ][ァ-ヺー]*|\. |[^\s._/#・ー‐-―−-]")
_COUNTED = re.compile(r" ?(?:[台件個]|コア|ocpus?\b|cores?\b)")
_VERB = re.compile(r"[a-z]+ (?:in|out|on|off|up|down|over|by)")
_MOST_PARTS = 100
"""No search reads further from one place, so that the work grows in step with the text."""
_INDIVISIBLE = (*NAME_KINDS, "number", "time")


def respelled(question: str, fleet: Fleet) -> str:
    """This is the question with each such name as the fleet spells it. Only an alarm's stays as typed."""
    text = normal(question)
    found = [(v.start, v.end, v) for v in variants(text, fleet, terms(text, fleet)) if v.kind != "alarm"]
    return replaced(text, longest(found), lambda name, _typed: name.text) if found else question


def variants(text: str, fleet: Fleet, read: Sequence[Term]) -> Iterator[Term]:
    """This yields the names that were missed when a normal text was `read`. They may overlap."""
    folded, meanings = fold_in_place(text), names_in(fleet).meanings
    term_at = {place: term for term in read for place in range(term.start, term.end)}
    for start, end, spellings in _matches(folded, fleet):
        typed = folded[start:end]
        # Of web-1 and web-01, "web 01" is the second.
        spelling = max(spellings, key=partial(fuzz.ratio, typed))
        senses = meanings.get(spelling) or {"alarm": spelling}
        name = Term(*next(iter(senses.items())), spelling, start, end, names=senses)
        if name.kind == "alarm" and lookalikes.reads_as_words(typed, fleet):
            if lookalikes.means_the_alarm(text, start, end, spelling):
                yield name
        elif _is_meant(name, folded, [term_at[place] for place in range(start, end) if place in term_at]):
            yield name


def _is_meant(name: Term, folded: str, covered: Sequence[Term]) -> bool:
    """A match is a name unless the terms that it covers are a better reading."""
    typed = folded[name.start : name.end]
    # The 3 is not the name's in "web 3 days ago", nor in 「web 3台」.
    if any(t.kind in _INDIVISIBLE and (t.start < name.start or t.end > name.end) for t in covered):
        return False
    if typed[-1].isdigit() and _COUNTED.match(folded, name.end):
        return False
    if any(term.names and (term.start, term.end) == (name.start, name.end) for term in covered):
        return False  # It was not missed.
    # "Check out" is not checkout.
    if lookalikes.looks_like_a_word(typed, name.kind) or (name.text.isalpha() and _VERB.fullmatch(typed)):
        return False
    if covered and (covered[0].kind, covered[-1].kind) == ("resource", "number"):  # "server 1"
        return True
    # "The web pool" has been read as that pool already.
    return not all(_is_plain(t) or (t.names and t.value in name.names.values()) for t in covered)


def _is_plain(term: Term) -> bool:
    is_a_word = term.text in MEANINGS and term.kind not in (*NAME_KINDS, "elsewhere")
    return is_a_word or term.kind in ("number", "time")


def _matches(folded: str, fleet: Fleet) -> Iterator[Span[list[str]]]:
    """This yields each run of whole words that has the key of some spellings."""
    spellings, keys = _index(fleet)
    parts = list(_PART.finditer(folded))
    for number, first in enumerate(parts):
        key, start = "", first.start()
        for last in parts[number : number + _MOST_PARTS]:
            key += _key(last[0])
            place = bisect_left(keys, key)
            if place == len(keys) or not keys[place].startswith(key):
                break
            if key in spellings and not (inside_word(folded, start) or inside_word(folded, last.end())):
                yield start, last.end(), spellings[key]


@lru_cache(maxsize=2)
def _index(fleet: Fleet) -> tuple[dict[str, list[str]], list[str]]:
    """This gives the private spellings that have each key, and the keys in order."""
    names = names_in(fleet)
    spellings: dict[str, list[str]] = {}
    for word, senses in names.meanings.items():
        if PUBLIC_KINDS.isdisjoint(senses) and not word.startswith("ocid1."):
            is_family = senses.get("instance", "").endswith("*")
            for ending in ("", "s", "es") if is_family else ("",):
                spellings.setdefault(_key(word + ending), []).append(word)
    for _, word, written, _ in names.selecting("alarm"):
        spellings.setdefault(_key(word), []).append(written)
    return spellings, sorted(spellings)


def _key(folded: str) -> str:
    """A key has no separator, leading zero or long vowel mark. A space ends a number, so 1-2 is not 12."""
    parts = _PART.findall(folded.casefold())
    return "".join(f"{part.lstrip('0')} " if part.isdigit() else part.replace("ー", "") for part in parts)
