"""A decision is what the team resolved about one piece of sizing advice."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ocimon.catalog.fleet import Resource

Choice = Literal["accepted", "rejected"]


@dataclass(frozen=True)
class Decision:
    key: str
    """This is the `advice_key` of what was decided."""
    label: str
    choice: Choice
    reason: str
    author: str
    made: datetime


def advice_key(instance: Resource, verdict: str) -> str:
    """Advice is the same until its verdict or the present size changes. A pool's outlasts its members."""
    size = f"{instance.shape}/{instance.ocpus or 0:g}/{instance.memory_gb or 0:g}"
    return f"{instance.sized_as}/{size}/{verdict}"


def subject_of(key: str) -> str:
    """This is the OCID of the pool or the instance that the advice is about."""
    return key.partition("/")[0]


def verdict_of(key: str) -> str:
    return key.rpartition("/")[2]
