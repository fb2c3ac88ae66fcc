"""A Lookup repeats slow, optional work in the background, for as long as somebody wants it."""

from collections.abc import Callable
from datetime import datetime, timedelta

from ocimon.core.threads import Job, Urgency
from ocimon.core.times import is_recent


class Lookup:
    def __init__(self, name: str, work: Callable[[], None], every: timedelta) -> None:
        self._job, self._work, self.every = Job(name), work, every
        self._done_at: datetime | None = None

    @property
    def is_running(self) -> bool:
        return self._job.is_running

    @property
    def has_run(self) -> bool:
        return self._done_at is not None

    def keep_current(self, now: datetime, patience: float | None = None) -> None:
        """The work is done if it is due. Only its first run makes other callers wait.

        With `patience`, nobody waits once it has run for that many seconds.
        """
        done_at = self._done_at
        if done_at and (is_recent(done_at, now, self.every) or self.is_running):
            return

        def work() -> None:
            self._work()
            self._done_at = now

        run = self._job.start(
            work, Urgency.BACKFILL if done_at and patience is not None else Urgency.QUESTION
        )
        if patience is None:
            run.result()
        else:
            self._job.wait_until_aged(patience)
