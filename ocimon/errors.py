"""The one kind of failure that users are meant to read."""


class OcimonError(Exception):
    """A cause and, where there is one, its remedy. Shown without a traceback."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class InputError(OcimonError):
    """The question or the arguments are at fault, so asking differently can succeed."""
