"""This module tells which language a question is in."""

import re

from ocimon.catalog.fleet import Fleet
from ocimon.chat.reader.vocabulary import NAME_KINDS, NO_FLEET, Term, terms
from ocimon.core.i18n import Language
from ocimon.core.text import fold

_ENGLISH_SMALL_WORD = re.compile(r"(?<![\w-])(?:what|which|how|is|are|show|of|the|for|on|in|and)(?![\w-])")
_ENGLISH_WORD = re.compile(r"(?<![a-z])(?!(?:cpu|gpu|ram|mem|iops|vm|oci|ok|utc|jst)(?![a-z]))[a-z]{2}")
"""Abbreviations are left out, since every language uses them."""


def language_of(question: str, fleet: Fleet = NO_FLEET) -> Language | None:
    """This is None if no word tells. Small words decide, since one language may quote the other."""
    text = question
    for term in filter(_is_neutral, terms(question, fleet)):
        text = text[: term.start] + " " * (term.end - term.start) + text[term.end :]
    text = fold(text)
    particles = re.findall("[ぁ-ゖ]+", text)
    if re.search("[ぁ-ヺ一-鿿]", text) and len(particles) >= len(_ENGLISH_SMALL_WORD.findall(text)):
        return "ja"
    return "en" if _ENGLISH_WORD.search(text) else None


def _is_neutral(term: Term) -> bool:
    """Names, levels and unknown Latin words say nothing, but 「東京」 for ap-tokyo-1 does."""
    if term.kind in NAME_KINDS:
        return term.text.isascii() or term.text in fold(term.value)
    return term.kind in ("number", "unknown") and term.text.isascii()
