"""The limits on one question and on one tool call, checked before any work is done."""

import re

from ocimon.core.errors import InputError

MAX_QUESTION = 2000
"""The most characters in a question."""
MAX_TEXT = 1000
"""The most characters in a text argument. OCI's longest names, tags and compartment paths are shorter."""
MAX_ITEMS = 10_000
"""The most items in a list."""
MAX_GLOBS = 200
"""The most globs in a list. Each is tried against every name in the fleet."""
MAX_DIGITS = 19
"""The most digits before a number's decimal point."""
MAX_EXCERPT = 60
"""The most characters of the input that an error repeats."""

# Python keeps each byte that it could not decode as a lone surrogate. UTF-16 read as UTF-8 is full of NULs.
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
_LOST = "\N{REPLACEMENT CHARACTER}"


def excerpt(text: str, length: int = MAX_EXCERPT) -> str:
    """Return the start of some input, in a form that can be printed and stored."""
    start = _NOT_TEXT.sub(_LOST, text[:length])
    return f"{start}…" if len(text) > length else start


def check_question(question: str) -> None:
    """Raise InputError for a question that is too long, or that has lost some of its characters."""
    if len(question) > MAX_QUESTION:
        cause = f"The question has {len(question):,} characters, and the limit is {MAX_QUESTION:,}."
        raise InputError(cause, "Shorten it.")
    if _NOT_TEXT.search(question) or _LOST in question:
        raise InputError("The question holds bytes that are not UTF-8 text.", "Type or save it as UTF-8.")


def check_argument(value: object) -> None:
    """Raise ValueError, as a validator does, for a value that is past a limit or is not text."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise ValueError(f"has {len(value):,} characters, and the limit is {MAX_TEXT:,}")
        if _NOT_TEXT.search(value):
            raise ValueError("holds bytes that are not UTF-8 text")
    elif isinstance(value, int | float):
        if abs(value) >= 10**MAX_DIGITS:
            raise ValueError(f"is too large, and the limit is {MAX_DIGITS} digits")
    elif isinstance(value, list):
        if len(value) > MAX_ITEMS:
            raise ValueError(f"has {len(value):,} items, and the limit is {MAX_ITEMS:,}")
        for item in value:
            check_argument(item)
        globs = sum(bool(re.search("[*?＊？﹡﹖]", item)) for item in value)
        if globs > MAX_GLOBS:
            raise ValueError(f"has {globs:,} globs, and the limit is {MAX_GLOBS:,}")
