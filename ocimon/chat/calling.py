"""This module decides whether a model is offered functions, or held to a schema instead."""

import threading
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ocimon.core.i18n import _, sentences

FAILURES_TO_SWITCH = 3
RETRY_AFTER = timedelta(minutes=15)


class CallingMode:
    """All users share one, so only failures in a row change it, and never for good."""

    def __init__(self, always_constrained: bool, clock: Callable[[], datetime]) -> None:
        self.always_constrained = always_constrained
        self._clock = clock
        self._lock = threading.Lock()
        self._failures = 0
        self._cause = ""
        self._tried = datetime.min.replace(tzinfo=UTC)

    @property
    def limitation(self) -> str:
        """These sentences say why the mode has changed. They are empty if it has not."""
        if self._failures < FAILURES_TO_SWITCH:
            return ""
        switched = _(
            "The model's function calls failed {count} times in a row, so it only chooses among the built-in "
            "reader's readings. Functions are tried again every {minutes} minutes.",
            count=self._failures,
            minutes=RETRY_AFTER // timedelta(minutes=1),
        )
        return sentences(switched, self._cause)

    def tries_functions(self) -> bool:
        """When it is time to try again, only one question does."""
        with self._lock:
            is_resting = (
                self._failures >= FAILURES_TO_SWITCH and abs(self._clock() - self._tried) < RETRY_AFTER
            )
            if self.always_constrained or is_resting:
                return False
            self._tried = self._clock()
            return True

    def succeeded(self) -> None:
        with self._lock:
            self._failures = 0

    def failed(self, cause: str) -> None:
        with self._lock:
            self._failures, self._cause, self._tried = self._failures + 1, cause, self._clock()
