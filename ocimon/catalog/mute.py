"""A mute silences, for a while, a finding that the team knows of."""

from dataclasses import dataclass
from datetime import datetime

WORSE = 0.05
"""A finding has got worse once its severity is this much above what was muted. Less is jitter."""


@dataclass(frozen=True)
class Mute:
    instance_id: str
    """Empty for an alarm that names no instance."""
    key: str
    """The finding's key, such as `step/cpu`. A kind alone, such as `step`, covers every finding of it."""
    label: str
    severity: float
    reason: str
    author: str
    until: datetime

    def is_on(self, instance_id: str, key: str) -> bool:
        return instance_id == self.instance_id and self.key in (key, key.partition("/")[0])

    def covers(self, instance_id: str, key: str, severity: float) -> bool:
        """A mute covers its finding until that gets worse."""
        return self.is_on(instance_id, key) and severity <= self.severity + WORSE * abs(self.severity)
