"""The server's log, on standard error."""

import logging
import re
import time
from contextlib import suppress

from pydantic import SecretStr

from ocimon.core.errors import OcimonError
from ocimon.core.settings import Settings

_KEY_SHAPE = r"\bsk-[\w-]{16,}"


class KeylessFormatter(logging.Formatter):
    """A key can arrive in a question pasted by mistake, or in a server's error message."""

    converter = staticmethod(time.gmtime)

    def __init__(self, keys: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        self._keys = re.compile("|".join([*map(re.escape, keys), _KEY_SHAPE]))

    def format(self, record: logging.LogRecord) -> str:
        return self._keys.sub("[key]", super().format(record))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(KeylessFormatter(_configured_keys()))
    logger = logging.getLogger("ocimon")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)


def _configured_keys() -> list[str]:
    values: list[object] = []
    for kind in Settings.__subclasses__():
        # Whoever uses an invalid setting reports it.
        with suppress(OcimonError):
            values += dict(kind.load()).values()
    keys = [value.get_secret_value() for value in values if isinstance(value, SecretStr)]
    # A local model server's placeholder, such as "none", is no key and would blank out ordinary words.
    return [key for key in keys if len(key) >= 8]
