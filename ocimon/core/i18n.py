"""This module words messages in the reader's language, through gettext.

The source holds each message whole, in English, with `{named}` placeholders. `ocimon/locales` holds the rest.
"""

import gettext
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, reduce
from pathlib import Path

Language = str
"""A key of LANGUAGES."""

ENGLISH = "en"
LANGUAGES = {ENGLISH: "English", "ja": "日本語"}
"""Each language is listed under its own name for itself."""
LOCALES = Path(__file__).parents[1] / "locales"

_language: ContextVar[Language | None] = ContextVar("language", default=None)


class Message(str):
    """A Message is worded text that `translate` can word again, for a reader of another language.

    Errors, gaps and checks need this, since one thread makes them for every viewer. Whatever builds a new
    string from a Message, such as an f-string, leaves plain text.
    """

    word: Callable[[], str]

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


def current_language() -> Language:
    return _language.get() or ENGLISH


def set_language(language: Language) -> None:
    """The language holds for the rest of this thread."""
    _language.set(language)


@contextmanager
def using_language(language: Language) -> Iterator[None]:
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def language_of_locale(locale: str | None) -> Language | None:
    """This reads a locale such as `ja`, `ja-JP` or `ja_JP.UTF-8`. It is None for a language ocimon lacks."""
    language = re.split(r"[-_.@]", (locale or "").strip().lower())[0]
    return language if language in LANGUAGES else None


def _(message: str, /, **values: object) -> str:
    return worded(lambda: _filled(_translations().gettext(message), values))


def ngettext(singular: str, plural: str, count: int, /, **values: object) -> str:
    """The count chooses the form, and fills `{count}`."""
    values = {"count": count, **values}
    return worded(lambda: _filled(_translations().ngettext(singular, plural, count), values))


def pgettext(context: str, message: str, /, **values: object) -> str:
    """The context tells apart two uses of one English text."""
    return worded(lambda: _filled(_translations().pgettext(context, message), values))


def N_(message: str) -> str:
    """This marks a constant for translation. Whoever shows it passes it to `_`."""
    return message


def translate(text: str) -> str:
    """A Message is worded again in the language that was set, if one was. Other text stays as it is."""
    return worded(text.word) if isinstance(text, Message) and _language.get() else text


def sentences(*parts: str) -> str:
    """The parts that are not empty follow one another, spaced as the language spaces sentences."""
    return _joined(parts, lambda a, b: pgettext("sentences", "{first} {second}", first=a, second=b))


def listed(items: Iterable[str]) -> str:
    """The items that are not empty are joined as in "a, b, c"."""
    return _joined(items, lambda a, b: pgettext("list", "{first}, {second}", first=a, second=b))


def all_of(items: Iterable[str]) -> str:
    """The items are joined as in "a, b and c"."""
    *others, last = items
    return _("{others} and {last}", others=listed(others), last=last) if others else last


def one_of(items: Iterable[str]) -> str:
    """The items are joined as in "a, b or c"."""
    *others, last = items
    return _("{others} or {last}", others=listed(others), last=last) if others else last


def some_of(items: Sequence[str], most: int) -> str:
    """The first few items are joined as in "a, b and 3 more"."""
    names, count = listed(items[:most]), len(items) - most
    return _("{names} and {count:,} more", names=names, count=count) if count > 0 else names


def _joined(parts: Iterable[str], join: Callable[[str, str], str]) -> str:
    present = list(filter(None, parts)) or [""]
    # Each step leaves plain text, or a long list would nest as deep as it is long.
    return worded(lambda: reduce(lambda a, b: join(str(a), b), map(translate, present)))


def worded(word: Callable[[], str]) -> Message:
    """The function words the text now, and again for each reader of another language."""
    message = Message(word())
    message.word = word
    return message


def _filled(template: str, values: Mapping[str, object]) -> str:
    if not values:
        return template
    return template.format_map({k: translate(v) if isinstance(v, str) else v for k, v in values.items()})


def _translations() -> gettext.NullTranslations:
    return _load(current_language())


@cache
def _load(language: Language) -> gettext.NullTranslations:
    return gettext.translation("messages", LOCALES, [language], fallback=True)
