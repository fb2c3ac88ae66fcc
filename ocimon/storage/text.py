"""This module tidies what people type before it is stored."""

MAX_REASON = 500


def one_line(text: str) -> str:
    """PostgreSQL takes no NUL in text."""
    return " ".join(text.replace("\0", " ").split())
