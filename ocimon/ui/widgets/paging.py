"""A long list, a page at a time."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

T = TypeVar("T")


def page_of(items: Sequence[T], size: int, key: str) -> Sequence[T]:
    """The page numbers are drawn only where there are several."""
    pages = -(-len(items) // size)
    page = min(st.pagination(pages, key=key), pages) if pages > 1 else 1
    return items[(page - 1) * size : page * size]
