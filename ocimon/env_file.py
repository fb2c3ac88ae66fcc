"""The `.env` file. Each of its lines is either understood or refused by its number."""

import io
import os
import re
import unicodedata
from functools import cache
from importlib.resources import files
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream
from rapidfuzz.distance import OSA

from ocimon.errors import OcimonError

NETWORK_VARIABLES = (
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
)
"""The SDKs and the sign-in libraries look for these in the process's environment."""

_UP_TO_THE_VALUE = re.compile(r"(?m)^[^=＝\n]*[=＝]?")
_DAMAGED_VALUE = re.compile(r"\0|\sOCIMON_\w+=", re.IGNORECASE)
"""A lost line end or a stray quote makes one setting part of another's value."""


def apply_env_file() -> dict[str, str]:
    """The result holds what `.env` adds to the environment, by upper-case name.

    The network's variables are also put into the environment itself.
    """
    # Names may be typed in full width. Values are left alone, as one may be a passphrase.
    text = _UP_TO_THE_VALUE.sub(lambda start: unicodedata.normalize("NFKC", start[0]), _read(Path(".env")))
    for binding in parse_stream(io.StringIO(text)):
        _check(binding)
    written = {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items()}
    taken = {name.upper() for name, value in os.environ.items() if value}
    added = {name: value for name, value in written.items() if value and name not in taken}
    os.environ.update({name: added[name] for name in NETWORK_VARIABLES if name in added})
    return added


def _read(path: Path) -> str:
    if not path.exists() or path.is_dir():  # A virtual environment may have this name.
        return ""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OcimonError("The .env file is not UTF-8 text.", "Save it as UTF-8.") from None
    except OSError as error:
        raise OcimonError(f"Cannot read the .env file: {error.strerror}.", "Check its permissions.") from None


def _check(binding: Binding) -> None:
    if binding.key is None and not binding.error:
        return
    # The parser counts from the blank lines above. No message quotes a value, which may be a key.
    source = binding.original.string
    line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
    name = (binding.key or "").upper()
    if (
        binding.value is None
        or _DAMAGED_VALUE.search(binding.value)
        or not re.fullmatch(r"[A-Z0-9_.-]+", name)
    ):
        raise OcimonError(
            f"Line {line} of .env cannot be read.",
            "Write one NAME=value a line, with any quotes closed, or begin it with # to make it a comment.",
        )
    if name in _known_names():
        return
    nearest = min(_known_names(), key=lambda known: OSA.distance(name, known))
    # Other programs may share the file, and name a second key OPENAI_API_KEY2.
    is_slip = OSA.distance(name, nearest) == 1 and not name.startswith(nearest)
    if is_slip or name.startswith("OCIMON"):
        raise OcimonError(
            f"Line {line} of .env sets {name}, which is not a setting.",
            f"Correct or remove it. The nearest setting is {nearest}.",
        )


@cache
def _known_names() -> tuple[str, ...]:
    """A command imports only some of the modules that declare settings, so `docs/generate.py` lists them."""
    return (*files("ocimon").joinpath("setting_names.txt").read_text("utf-8").split(), *NETWORK_VARIABLES)
