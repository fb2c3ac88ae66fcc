"""A Check is one line of `ocimon doctor` and of the status page."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str = ""
