"""This module tells which instances wait to take over from others, and so are idle on purpose."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal

from ocimon.catalog.fleet import Resource
from ocimon.core.text import fold

Sign = Literal["name", "tag", "pool", "compartment"]

_MARK = re.compile(
    r"stand ?by|fail ?over|disaster|\b(stby|sby|dr|bcp|passive|pilot ?light|(hot|warm|cold) ?spare)\b"
    r"|待機|スタンバイ|フェ[イー]ルオーバ|災対|災害|ディザスタ|予備"
)
_DENIAL = re.compile(
    r"false|no|n|0|off|none|n a|na|disabled|never|primary|active|(no|non|not) ?(dr|stand ?by|fail ?over).*"
    r"|(not|no) (required|needed|applicable)|なし|無し?|いいえ|不要|対象外|現用系?|稼働系"
)
"""A tag with one of these values says that the instance is not what the tag's key names."""
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+")
_RUNS = re.compile(r"[a-z]+|\d+|[^a-z\d ]+")
_OF_ITS_MAKER = "oracle-tags."
"""OCI's own tags name the person who launched it, who may well be a Dr."""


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
    if fold(key).startswith(_OF_ITS_MAKER) or "@" in value:
        return False
    if not value.strip():  # A tag with no value is a plain label.
        return _is_marked(key)
    return not _DENIAL.fullmatch(_words(value)) and (_is_marked(key) or _is_marked(value))


@lru_cache(maxsize=2**16)
def _is_marked(text: str) -> bool:
    return bool(_MARK.search(_words(text)))


def _words(text: str) -> str:
    """`appDR01` has three words, and `drupal` has one."""
    return " ".join(_RUNS.findall(fold(_BREAK.sub(" ", unicodedata.normalize("NFKC", text)))))
