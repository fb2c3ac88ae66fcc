import random

import pytest
from markdown_it import MarkdownIt

from ocimon.core.text import escape_markdown, fold

PIECES = [*"\\`*_[]<>|~$&#!:@. a1経", "http://", "www.", "example.com", "![x](y)", "&amp;"]


@pytest.mark.parametrize("name", ["ops@example.com", "www.example.com", "https://example.com/a_b", "db_1_a"])
def test_a_name_in_markdown_is_the_same_text(name):
    assert name in escape_markdown(f"on {name}: busy")


def test_any_text_renders_as_itself_and_no_address_is_left_to_be_linked():
    chance, parser = random.Random(0), MarkdownIt().enable("strikethrough")
    for _ in range(3000):
        text = " ".join("".join(chance.choices(PIECES, k=8)).split())
        tokens = parser.parseInline(escape_markdown(text))[0].children
        assert {token.type for token in tokens} <= {"text", "code_inline"}, text
        assert "".join(token.content for token in tokens) == text
        assert not [t for t in tokens if t.type == "text" and ("://" in t.content or "www." in t.content)]


def test_a_name_pasted_with_an_invisible_mark_still_matches():
    assert fold("db:\u2060Primary\u200b") == "db:primary"
