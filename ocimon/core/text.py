"""These functions compare and quote text that people typed."""

import re
import unicodedata
from collections.abc import Callable

_LINK = re.compile(r"([\w.:/@+%=-]+)", re.ASCII)
_LINK_SIGN = re.compile(r"://|www\.|[\w.+-]@[\w-]", re.IGNORECASE | re.ASCII)
# An underscore between two letters or digits never starts emphasis.
_MARKUP = re.compile(r"[\\`*\[\]<>|~$&#!]|(?<![^\W_])_|_(?![^\W_])")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff"))


def fold(text: str) -> str:
    """In folded text, case, width, spacing and the invisible marks of pasted text no longer matter."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_INVISIBLE))
    return " ".join(text.casefold().split())


def escape_markdown(text: str, escape_more: Callable[[str], str] = str) -> str:
    """The result is one line that Markdown shows as it is: no link, image, emphasis, HTML or formula.

    Renderers link a bare address even when it is escaped, so one is set as code.
    """
    parts, plain = [], ""
    for piece in _LINK.split(" ".join(text.split())):
        if _LINK_SIGN.search(piece):
            parts += [escape_more(_MARKUP.sub(r"\\\g<0>", plain)), f"`{piece}`"]
            plain = ""
        else:
            plain += piece
    return "".join([*parts, escape_more(_MARKUP.sub(r"\\\g<0>", plain))])
