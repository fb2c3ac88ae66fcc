"""How much a user may ask, and how much the team may spend on the model."""

import threading
from collections import defaultdict, deque
from datetime import timedelta
from math import ceil

from pydantic import Field

from ocimon.core.errors import OcimonError
from ocimon.core.settings import Settings
from ocimon.core.times import MINUTE, Clock, Stopwatch, utc_now


class LimitSettings(Settings):
    questions_per_minute: int = Field(30, gt=0, description="Questions that one user may ask in a minute.")
    tokens_per_day: int = Field(
        5_000_000, gt=0, description="Model tokens that all the dashboard's users may spend in a UTC day."
    )


class Limits:
    def __init__(self, settings: LimitSettings, clock: Clock = utc_now) -> None:
        self._settings = settings
        self._elapsed = Stopwatch(clock)
        self._asked: dict[str, deque[timedelta]] = defaultdict(
            lambda: deque(maxlen=settings.questions_per_minute)
        )
        self._lock = threading.Lock()

    def count_question(self, user: str) -> None:
        """Raises OcimonError past the limit. A refused question does not count."""
        with self._lock:
            now, asked = self._elapsed(), self._asked[user]
            if len(asked) == asked.maxlen and now - asked[0] < MINUTE:
                raise OcimonError(
                    f"You have reached the limit of {asked.maxlen} questions a minute.",
                    f"Ask again in {ceil((asked[0] + MINUTE - now).total_seconds())} s.",
                )
            asked.append(now)

    def out_of_tokens(self, spent_today: int) -> str:
        """Why the model may not be asked. Empty while it may."""
        if spent_today < self._settings.tokens_per_day:
            return ""
        return (
            f"The limit of {self._settings.tokens_per_day:,} model tokens a day is reached. "
            "Until 00:00 UTC only the built-in reader answers, unless OCIMON_TOKENS_PER_DAY is raised."
        )
