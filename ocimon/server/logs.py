"""This module writes the server's log to standard error."""

import logging
import re
import time
from contextlib import suppress

from pydantic import SecretStr

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import ENGLISH, translate, using_language
from ocimon.core.settings import Settings

_KEY_SHAPE = r"\bsk-[\w-]{16,}"
_SHORTEST_KEY = 8
"""A local model server's placeholder, such as "none", is no key and would blank out ordinary words."""


class LogFormatter(logging.Formatter):
    """Lines are in English whoever caused them, and hide any key that a question or an error holds."""

    converter = staticmethod(time.gmtime)

    def __init__(self, keys: list[str]) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%dT%H:%M:%SZ")
        self._keys = re.compile("|".join([*map(re.escape, keys), _KEY_SHAPE]))

    def format(self, record: logging.LogRecord) -> str:
        record.exc_text = None  # Another handler may have cached the traceback in its own language.
        with using_language(ENGLISH):
            if isinstance(record.args, tuple):
                record.args = tuple(translate(arg) if isinstance(arg, str) else arg for arg in record.args)
            return self._keys.sub("[key]", super().format(record))


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(LogFormatter(_configured_keys()))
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
    return [key for key in keys if len(key) >= _SHORTEST_KEY]
