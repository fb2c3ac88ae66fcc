"""This module draws the wall's pulse, by which wall.js knows that the server lives, and its banners."""

import time
from html import escape

import streamlit as st

from ocimon.core.i18n import Language, _, set_language

PULSE_SECONDS = 5


@st.fragment(run_every=PULSE_SECONDS)
def draw_shut_out(language: Language, *, is_refused: bool) -> None:
    """The sign-in page has a pulse too. Without a timer, Streamlit would not rerun it after a restart."""
    set_language(language)
    if is_refused:
        draw_beat(banner(_("No access"), _("This screen is not allowed to show the fleet.")))
    else:
        draw_beat(banner(_("Signed out"), _("Sign in to see the fleet.")))


def draw_beat(warning: str, age: str = "") -> None:
    st.html(f'<div id="pulse" data-beat="{time.time()}" data-age="{age}">{warning}</div>')


def banner(title: str, text: str) -> str:
    return f'<div class="wall-warning" role="alert"><b>{escape(title)}</b> <span>{escape(text)}</span></div>'
