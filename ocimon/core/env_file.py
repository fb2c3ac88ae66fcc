"""This module reads the `.env` file. Each of its lines is either understood or refused by its number."""

import io
import os
import re
import unicodedata
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import _
from ocimon.core.setting_names import KNOWN, NETWORK_VARIABLES, hides_a_setting, is_misspelt, name_remedy

_UP_TO_THE_VALUE = re.compile(r"(?m)^[^=＝\n]*[=＝]?")
_NAME = re.compile(r"[A-Z0-9_.-]+")
_DAMAGED_VALUE = re.compile(r"\0|(^|\s)OCIMON_\w+=", re.IGNORECASE)
"""A stray quote or a lost line end makes one setting part of another's value."""

_seen: set[tuple[str, str]] = set()
"""These names and values have stood in the file. The environment keeps some even after the file changes."""


def apply_env_file() -> dict[str, str]:
    """The result holds what `.env` adds to the environment, by upper-case name.

    The network's variables are also put into the environment itself.
    """
    # Names may be typed in full width. Values are left alone, as one may be a passphrase.
    text = _UP_TO_THE_VALUE.sub(lambda start: unicodedata.normalize("NFKC", start[0]), _read(Path(".env")))
    for binding in parse_stream(io.StringIO(text)):
        _check(binding)
    written = {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items()}
    _seen.update((name, value.strip()) for name, value in written.items() if value)
    # An empty variable is the usual way to turn a proxy off. For other settings, it counts as unset.
    taken = {name.upper() for name, value in os.environ.items() if value or name.upper() in NETWORK_VARIABLES}
    added = {name: value for name, value in written.items() if value and name not in taken}
    os.environ.update({name: added[name] for name in NETWORK_VARIABLES if name in added})
    return added


def is_from_env_file(name: str, value: str) -> bool:
    return (name, value.strip()) in _seen


def _read(path: Path) -> str:
    if not path.exists() or path.is_dir():  # A virtual environment may have this name.
        return ""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise OcimonError(_("The .env file is not UTF-8 text."), _("Save it as UTF-8.")) from None
    except OSError as error:
        raise OcimonError(
            _("Cannot read the .env file: {reason}.", reason=error.strerror), _("Check its permissions.")
        ) from None


def _check(binding: Binding) -> None:
    # The parser counts from the blank lines above. No message quotes a value, which may be a key.
    source = binding.original.string
    line = binding.original.line + source.removesuffix(source.lstrip()).count("\n")
    name = (binding.key or "").upper()
    value_and_comment = source.replace(binding.key or "", "", 1).rstrip()
    if hides_a_setting(name, binding.value or "") or hides_a_setting("", value_and_comment):
        raise OcimonError(
            _("Line {line} of .env cannot be read: another setting stands inside it.", line=line),
            _("Give each NAME=value a line of its own, with any quotes closed."),
        )
    if binding.key is None and not binding.error:
        return
    if binding.value is None or _DAMAGED_VALUE.search(binding.value) or not _NAME.fullmatch(name):
        raise OcimonError(
            _("Line {line} of .env cannot be read.", line=line),
            _(
                "Write one NAME=value a line, with any quotes closed, "
                "or begin it with # to make it a comment."
            ),
        )
    if is_misspelt(name) or (re.match(r"OCIMON[_.-]", name) and name not in KNOWN):
        raise OcimonError(
            _("Line {line} of .env sets {name}, which is not a setting.", line=line, name=name),
            name_remedy(name),
        )
