"""A Call is a query that the model, or the built-in reader, chose."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
