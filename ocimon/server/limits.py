"""This module limits how often a user may ask, and how many model tokens the team may spend."""

import threading
from collections import defaultdict
from datetime import timedelta
from math import ceil
from typing import cast

from pydantic import Field
from pyrate_limiter import Duration, InMemoryBucket, Rate, RateItem

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _, ngettext
from ocimon.core.settings import Settings
from ocimon.core.times import Clock, Stopwatch, utc_now


class LimitSettings(Settings):
    questions_per_minute: int = Field(30, gt=0, description="Questions that one user may ask in a minute.")
    tokens_per_day: int = Field(
        5_000_000, gt=0, description="Model tokens that all the dashboard's users may spend in a UTC day."
    )


class Limits:
    def __init__(self, settings: LimitSettings, clock: Clock = utc_now) -> None:
        self._settings = settings
        self._elapsed = Stopwatch(clock)
        # A bucket's window includes both of its ends, but a question of exactly a minute ago is over.
        rate = Rate(settings.questions_per_minute, Duration.MINUTE.value - 1)
        self._buckets: dict[str, InMemoryBucket] = defaultdict(lambda: InMemoryBucket([rate]))
        self._lock = threading.Lock()

    def count_question(self, user: str) -> None:
        """This raises OcimonError past the limit. A refused question does not count."""
        with self._lock:
            bucket = self._buckets[user]
            question = RateItem(user, self._elapsed() // timedelta(milliseconds=1))
            bucket.leak(question.timestamp)
            if bucket.put(question):
                return
            seconds = ceil(cast(int, bucket.waiting(question)) / Duration.SECOND.value)
        cause = ngettext(
            "You have reached the limit of {count} question a minute.",
            "You have reached the limit of {count} questions a minute.",
            self._settings.questions_per_minute,
        )
        raise OcimonError(cause, _("Ask again in {seconds} s.", seconds=seconds))

    def out_of_tokens(self, spent_today: int) -> str:
        """This says why the model may not be asked. It is empty while the model may be."""
        if spent_today < self._settings.tokens_per_day:
            return ""
        return _(
            "The limit of {limit:,} model tokens a day is reached. "
            "Until 00:00 UTC only the built-in reader answers, unless OCIMON_TOKENS_PER_DAY is raised.",
            limit=self._settings.tokens_per_day,
        )
