"""These functions prepare a text for searching, and replace the spans that were found in it."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import TypeVar

from ocimon.core.input_limits import MAX_QUESTION

Value = TypeVar("Value")
Span = tuple[int, int, Value]

_UNBROKEN = re.compile(rf"\S{{1,{MAX_QUESTION}}}")


def normal(text: str) -> str:
    """In normal text, width, spacing and invisible marks no longer matter, but case is kept."""
    if not text.isascii():
        visible = "".join(c for c in text if unicodedata.category(c) != "Cf")
        # Sorting a run of combining marks takes quadratic time, so no more than a question is done at once.
        text = _UNBROKEN.sub(lambda run: unicodedata.normalize("NFKC", run[0]), visible)
    return " ".join(text.split())


def fold_in_place(text: str) -> str:
    """This folds case, and each character stays in its place."""
    if text.isascii():
        return text.lower()
    return "".join(folded if len(folded := c.casefold()) == 1 else c for c in text)


def spelling_of(name: str) -> str:
    return fold_in_place(normal(name))


def inside_word(text: str, at: int) -> bool:
    pair = text[max(at - 1, 0) : at + 1]
    return len(pair) == 2 and pair.isascii() and pair.isalnum()


def longest(spans: Iterable[Span[Value]]) -> list[Span[Value]]:
    """Of spans that overlap, the longer is kept, or else the first given. They return in reading order."""
    taken: set[int] = set()
    kept = []
    for start, end, value in sorted(spans, key=lambda span: span[0] - span[1]):
        # A span can overlap one that is at least as long only at one of its own ends.
        if start not in taken and end - 1 not in taken:
            taken.update(range(start, end))
            kept.append((start, end, value))
    return sorted(kept, key=lambda span: span[0])


def replaced(text: str, spans: Iterable[Span[Value]], show: Callable[[Value, str], str]) -> str:
    """Each span is shown anew, with the spaces that a handle needs and a Japanese name did not."""
    parts, done = [""], 0
    for start, end, value in spans:
        new = show(value, text[start:end])
        if start > done:
            parts.append(text[done:start])
        if new != text[start:end]:
            if inside_word(parts[-1][-1:] + new[:1], 1):
                new = f" {new}"
            if inside_word(new[-1:] + text[end : end + 1], 1):
                new = f"{new} "
        parts.append(new)
        done = end
    return "".join([*parts, text[done:]])
