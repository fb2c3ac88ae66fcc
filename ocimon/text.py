"""Comparing and quoting text that people typed."""

import re
import unicodedata
from typing import Literal

Language = Literal["en", "ja"]


def fold(text: str) -> str:
    """The form in which case, width and spacing no longer matter."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def escape_markdown(text: str) -> str:
    """One line that a Markdown renderer shows as it is: no link, image, emphasis, HTML or formula."""
    escaped = re.sub(r"[\\`*_\[\]<>|~$&#!]", r"\\\g<0>", " ".join(text.split()))
    # Renderers link bare addresses even when escaped; an invisible word joiner stops that.
    return re.sub(r"(?i):(?=//)|(?<=www)\.|@", "\u2060\\g<0>", escaped)
