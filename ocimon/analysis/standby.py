"""This module tells which instances wait to take over from others, and so are idle on purpose."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from ocimon.catalog.fleet import Resource
from ocimon.core.text import fold

Sign = Literal["name", "tag", "pool", "compartment"]

_MARK = re.compile(
    r"stand ?by|stby|fail ?over|disaster|data ?guard|secondary"
    r"|\b(sby|bcp|passive|replica|slave|witness|spare|pilot ?light)\b"
    r"|\b(prod|prd|app|web|db|sql)?dr(app|web|db|sql)?\b|dr(db|sql)\b"
    r"|待機|スタンバイ|フェ[イー]ルオーバ|セカンダリ|レプリカ|災対|災害|ディザスタ|予備(?!校)|[副従]系"
)
_DENIAL = re.compile(r"(no|non|not) .*|.*(なし|無し|不要|対象外)")
_YES = re.compile(r"|true|yes|y|1|on|enabled|はい|あり")
_OF_ANOTHER = re.compile(r".* (of|for)")
"""A key such as `standby-for` marks its instance whatever the value. `dr-tier` is on the primary too."""
_PERSON = re.compile(r"@|\bDr\. ")
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?<!\bD)(?=[A-Z][a-z])|[\W_]+")
_RUNS = re.compile(r"[a-z]+|\d+|[^a-z\d ]+")
_OF_ITS_MAKER = "oracle-tags."
"""OCI's own tags name whoever launched it, and not what it is for."""


def standby_sign(instance: Resource) -> Sign | None:
    """This says what marks the instance as a standby, for failover or for disaster recovery."""
    if _is_marked(instance.name):
        return "name"
    if any(_is_marking_tag(key, value) for key, value in instance.tags.items()):
        return "tag"
    if _is_marked(instance.pool) or _is_marked(instance.node_pool):
        return "pool"
    return "compartment" if _is_marked(instance.compartment) else None


@lru_cache(maxsize=2**16)
def _is_marking_tag(key: str, value: str) -> bool:
    if fold(key).startswith(_OF_ITS_MAKER) or _PERSON.search(value):
        return False
    is_affirmed = _YES.fullmatch(_words(value)) or _OF_ANOTHER.fullmatch(_words(key))
    return _is_marked(value) or bool(is_affirmed and _is_marked(key))


@lru_cache(maxsize=2**16)
def _is_marked(text: str) -> bool:
    words = _words(text)
    return bool(_MARK.search(words)) and not _DENIAL.fullmatch(words)


def _words(text: str) -> str:
    """`appDR01` has three words, and `drupal` has one."""
    return " ".join(_RUNS.findall(fold(_BREAK.sub(" ", unicodedata.normalize("NFKC", text)))))
