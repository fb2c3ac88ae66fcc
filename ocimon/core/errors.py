"""These are the failures that users are meant to read, and the checks that look for them."""

from dataclasses import dataclass
from typing import Literal

from ocimon.core.i18n import sentences


class OcimonError(Exception):
    """An OcimonError has a cause and perhaps a remedy, and is shown without a traceback."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        """The text is in its reader's language, which may not be that of whoever met the error."""
        return sentences(self.cause, self.remedy)


class InputError(OcimonError):
    """The question or the arguments are at fault, so asking differently can succeed."""


@dataclass(frozen=True)
class Check:
    """A Check is one line of `ocimon doctor` and of the status page."""

    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str = ""
