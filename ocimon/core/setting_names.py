"""These functions notice a setting that would be lost: by a slip in its name, or in another's value."""

import re
import unicodedata
from functools import cache
from importlib.resources import files

from rapidfuzz.distance import OSA

from ocimon.core.i18n import _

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

KNOWN = (*files(__package__).joinpath("setting_names.txt").read_text("utf-8").split(), *NETWORK_VARIABLES)
"""These are all the settings. `docs/generate.py` lists them, as a command imports only some of them."""

_PREFIX = "OCIMON"
_BASE_URL = "OPENAI_BASE_URL"
"""A slip in this shared name is reported too, or questions meant for a private server would go to OpenAI."""
_LOOKALIKES = ("OCIMON_MODE", "OPENAI_BASEURL", "OPENAI_BASE_URI", "OPENAI_BASE_URLS")
"""These names are close to a setting's, but are no slips: other programs may use them."""
_LONG_NAME = len("OCIMONPROVIDER")
"""A name of this many letters is still recognised after two slips."""

_ANY_SETTING = re.compile(rf"({_PREFIX}_\w+|{'|'.join(KNOWN)})[=＝]", re.IGNORECASE)
_APPENDED = re.compile(rf"[A-Za-z0-9./](?<!env\.)({_PREFIX}_\w+|{_BASE_URL})[=＝]\S*$")
"""This matches a setting that runs on from a word and ends the line, other than Helm's `env.NAME=value`."""


def name_remedy(name: str) -> str:
    return _("Correct or remove it. The nearest setting is {setting}.", setting=_nearest(name))


def _nearest(name: str) -> str:
    return min(KNOWN, key=lambda known: OSA.distance(_letters(name), _letters(known)))


@cache
def is_misspelt(name: str) -> bool:
    """A name is misspelt only if it was clearly meant for ocimon. Other programs have similar ones."""
    name, meant = name.upper(), _nearest(name)
    if name in (meant, *_LOOKALIKES) or re.match(rf"{meant}(\d|_\w)", name):
        return False
    typed, right = _letters(name), _letters(meant)
    slips = OSA.distance(typed, right)
    if meant.startswith(_PREFIX):
        return slips <= (2 if typed.startswith(_PREFIX) and len(right) >= _LONG_NAME else 1)
    return meant == _BASE_URL and name.startswith("OPENAI_") and slips <= 1


def hides_a_setting(name: str, text: str) -> bool:
    """A lost line end joins a setting to the value or the comment before it.

    No value of ocimon's own has a reason to mention a setting, but other text may.
    """
    return bool((_ANY_SETTING if name.upper() in KNOWN else _APPENDED).search(text))


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name)).upper()
