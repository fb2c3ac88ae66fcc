"""This module finds people's names, which come from Audit and are in no inventory."""

import re
from collections.abc import Iterator

from ocimon.chat.reader.words import MEANINGS

EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+", re.ASCII)
_ACTOR = re.compile(r'(?:done|tried) by "([^"]+)"|実行者「([^「」]+)」')
"""An event's sentence names its actor so, in each language."""
_SHORTEST_PART = 3


def quoted_in(text: str) -> Iterator[tuple[int, int]]:
    return (found.span(found.lastindex or 0) for found in _ACTOR.finditer(text))


def short_forms(spelling: str) -> list[str]:
    """A question may say `given.family`, "given" or "family" for `domain/given.family@example.com`.

    A name such as `deploy-pipeline` is a program's, and its parts are ordinary words.
    """
    account = spelling.rpartition("/")[2]
    own = account.partition("@")[0]
    if account.startswith("ocid1."):
        return []
    words = re.split(r"[ .,_+-]+" if "@" in account else r"[ .,]+", own)
    forms = [account, own, " ".join(words), "".join(words), *words]
    long_enough = (form for form in forms if len(form) >= (_SHORTEST_PART if form.isascii() else 2))
    return [form for form in long_enough if form not in MEANINGS and not form.isdigit()]
