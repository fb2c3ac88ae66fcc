"""These limits on one question and on one tool call are checked before any work is done."""

import re

from ocimon.core.errors import InputError
from ocimon.core.i18n import N_, _

MAX_QUESTION = 2000
MAX_TEXT = 1000
"""A text argument has at most this many characters. OCI's longest names, tags and paths are shorter."""
MAX_ITEMS = 10_000
MAX_GLOBS = 200
"""A list may hold fewer globs than names, as each glob is tried against every name in the fleet."""
MAX_DIGITS = 19
MAX_EXCERPT = 60

# Python keeps each byte that it could not decode as a lone surrogate. UTF-16 read as UTF-8 is full of NULs.
_NOT_TEXT = re.compile(r"[\x00\ud800-\udfff]")
_LOST = "\N{REPLACEMENT CHARACTER}"


def excerpt(text: str, length: int = MAX_EXCERPT) -> str:
    """An excerpt is the start of some input, in a form that can be printed and stored."""
    start = _NOT_TEXT.sub(_LOST, text[:length])
    return f"{start}…" if len(text) > length else start


def check_question(question: str) -> None:
    """A question is refused if it is too long, or has lost some of its characters."""
    if len(question) > MAX_QUESTION:
        cause = N_("The question has {count:,} characters, and the limit is {limit:,}.")
        raise InputError(_(cause, count=len(question), limit=MAX_QUESTION), _("Shorten it."))
    if _NOT_TEXT.search(question) or _LOST in question:
        raise InputError(
            _("The question holds bytes that are not UTF-8 text."), _("Type or save it as UTF-8.")
        )


def check_argument(value: object) -> None:
    """This raises ValueError, as a validator does, for a value that is past a limit or is not text."""
    if isinstance(value, str):
        _check_count(len(value), MAX_TEXT, N_("has {count:,} characters, and the limit is {limit:,}"))
        if _NOT_TEXT.search(value):
            raise ValueError(_("holds bytes that are not UTF-8 text"))
    elif isinstance(value, int | float) and abs(value) >= 10**MAX_DIGITS:
        raise ValueError(_("is too large, and the limit is {limit} digits", limit=MAX_DIGITS))
    elif isinstance(value, list):
        _check_count(len(value), MAX_ITEMS, N_("has {count:,} items, and the limit is {limit:,}"))
        for item in value:
            check_argument(item)
        globs = sum(bool(re.search("[*?＊？﹡﹖]", item)) for item in value)
        _check_count(globs, MAX_GLOBS, N_("has {count:,} globs, and the limit is {limit:,}"))


def _check_count(count: int, limit: int, message: str) -> None:
    if count > limit:
        raise ValueError(_(message, count=count, limit=limit))
