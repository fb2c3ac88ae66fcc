import ast
import copy
import gettext
from pathlib import Path
from string import Formatter

import pytest
from babel.messages.extract import extract_from_file
from babel.messages.pofile import read_po

from ocimon.core.errors import OcimonError
from ocimon.core.i18n import (
    ENGLISH,
    LANGUAGES,
    LOCALES,
    _,
    language_of_locale,
    listed,
    one_of,
    translate,
    using_language,
)
from ocimon.core.threads import in_thread

ROOT = Path(__file__).parents[1]
SOURCE = [ROOT / "app.py", *ROOT.glob("pages/*.py"), *ROOT.glob("ocimon/**/*.py")]
MESSAGE_ARGUMENTS = {"_": 0, "ngettext": 1, "pgettext": 1}
each_language = pytest.mark.parametrize("language", [key for key in LANGUAGES if key != ENGLISH])


def written(language):
    with (LOCALES / language / "LC_MESSAGES" / "messages.po").open("rb") as file:
        return [message for message in read_po(file, abort_invalid=True) if message.id]


def forms(text):
    return [text] if isinstance(text, str) else list(text)


def placeholders(text):
    return {(name, form) for _text, name, form, _conversion in Formatter().parse(text) if name}


@each_language
def test_every_message_is_translated_and_none_is_stale(language):
    used = {(found[3], *forms(found[1])) for path in SOURCE for found in extract_from_file("python", path)}
    done = {(m.context, *forms(m.id)) for m in written(language) if all(forms(m.string)) and not m.fuzzy}
    assert used == done, "Run `make messages`, translate what is empty, and run it again."


@each_language
def test_a_translation_has_the_placeholders_of_its_message(language):
    for message in written(language):
        wanted = set().union(*map(placeholders, forms(message.id)))
        assert set().union(*map(placeholders, forms(message.string))) == wanted, message.id


@each_language
def test_the_compiled_messages_are_the_written_ones(language):
    compiled = gettext.translation("messages", LOCALES, [language])
    for message in written(language):
        key = f"{message.context}\x04" if message.context else ""
        assert compiled.gettext(key + forms(message.id)[0]) == forms(message.string)[0], (
            "Run `make messages`."
        )


@each_language
def test_babel_finds_no_fault_in_a_translation(language):
    """It reads a percent sign before a word as a format, and would then refuse to compile."""
    assert not {message.id: faults for message in written(language) if (faults := message.check())}


def test_every_message_can_be_found_and_filled():
    """Babel does not look inside f-strings, and a throwaway `_` would hide the function."""
    for path in SOURCE:
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        calls = [
            n for n in nodes if isinstance(n, ast.Call) and getattr(n.func, "id", "") in MESSAGE_ARGUMENTS
        ]
        hidden = {inner for n in nodes if isinstance(n, ast.JoinedStr) for inner in ast.walk(n)}
        assert not [n.lineno for n in calls if n in hidden and isinstance(n.args[0], ast.Constant)], path
        if any(call.func.id == "_" for call in calls):
            stores = [
                n.lineno
                for n in nodes
                if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store) and n.id == "_"
            ]
            assert not stores, path
        for call in calls:
            text = call.args[MESSAGE_ARGUMENTS[call.func.id]]
            given = {keyword.arg for keyword in call.keywords}
            if isinstance(text, ast.Constant) and None not in given:
                counted = {"count"} if call.func.id == "ngettext" else set()
                wanted = {name for name, _form in placeholders(text.value)}
                assert wanted - counted == given, (path, call.lineno)


def test_an_error_is_worded_for_whoever_reads_it():
    with using_language("ja"):
        error = OcimonError(one_of(["a", "b", "c"]))
    assert str(error) == "a、b または c"
    with using_language("en"):
        assert str(error) == "a, b or c"


def test_a_user_s_text_is_neither_translated_nor_filled():
    name = "{others} or {last}"
    with using_language("ja"):
        assert translate(name) == name
        assert translate(_("{others} or {last}", others=name, last="{0}")) == f"{name} または {{0}}"


def test_a_long_list_can_be_worded_again_and_copied():
    names = listed(map(str, range(5000)))
    with using_language("ja"):
        assert translate(names).startswith("0、1、2")
    assert copy.deepcopy(names) == names


def test_a_thread_keeps_its_caller_s_language():
    with using_language("ja"):
        future = in_thread(lambda: listed("ab"), "test")
    assert future.result() == "a、b"


@pytest.mark.parametrize(
    ("locale", "language"),
    [("ja", "ja"), (" JA-jp", "ja"), ("ja_JP.UTF-8", "ja"), ("en-GB", "en"), ("jam", None), (None, None)],
)
def test_locales(locale, language):
    assert language_of_locale(locale) == language
