"""This module words messages about instances for whichever kind of resource is being spoken of.

A module whose messages can be about any kind takes `_`, `ngettext` and `pgettext` from here. Only a message's
own words are replaced, as `locales/nouns.toml` lists them, and never the values that fill it.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from importlib.resources import files

from ocimon.catalog.fleet import INSTANCE
from ocimon.catalog.kinds import RESOURCE_KINDS
from ocimon.core import i18n

_PHRASES = tomllib.loads((files("ocimon.locales") / "nouns.toml").read_text("utf-8"))
_kind: ContextVar[str] = ContextVar("kind", default=INSTANCE)


@contextmanager
def speaking_of(kind: str) -> Iterator[None]:
    token = _kind.set(kind)
    try:
        yield
    finally:
        _kind.reset(token)


def is_of_services() -> bool:
    """This says whether what is being spoken of is any other kind than instances."""
    return _kind.get() != INSTANCE


def counted(count: int) -> str:
    """A count names its kind in every language, as in "2 load balancers"."""
    kind = RESOURCE_KINDS[_kind.get()]
    return i18n._("{count:,} {kind}", count=count, kind=kind.title if count == 1 else kind.plural_title)


def _(message: str, /, **values: object) -> str:
    return _reworded(i18n._(message), values) if is_of_services() else i18n._(message, **values)


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    if is_of_services():
        # Numbers can be filled in at once, but texts must wait until the words have been replaced.
        later = {name: f"{{{name}}}" for name, value in values.items() if isinstance(value, str)}
        return _reworded(i18n.ngettext(singular, plural, count, **values | later), values)
    return i18n.ngettext(singular, plural, count, **values)


def pgettext(context: str, message: str, /, **values: object) -> str:
    if is_of_services():
        return _reworded(i18n.pgettext(context, message), values)
    return i18n.pgettext(context, message, **values)


def _reworded(message: str, values: Mapping[str, object]) -> str:
    kind = RESOURCE_KINDS[_kind.get()]
    nouns = {"noun": kind.title, "nouns": kind.plural_title}
    capitals = {key.capitalize(): noun[:1].upper() + noun[1:] for key, noun in nouns.items()}
    return _template(str(message), i18n.current_language()).format(**values, **nouns, **capitals)


@lru_cache(maxsize=1024)
def _template(message: str, language: i18n.Language) -> str:
    phrases = _PHRASES.get(language, {})
    whole = (rf"(?<![A-Za-z_]){re.escape(one)}(?![A-Za-z_])" if one.isascii() else one for one in phrases)
    # A placeholder is matched only so that its name is passed over.
    pattern = "|".join([*sorted(whole, key=len, reverse=True), r"\{[^}]*\}"])
    return re.sub(pattern, lambda found: phrases.get(found[0], found[0]), message)
