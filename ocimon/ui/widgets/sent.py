"""This module draws what was sent to the model for an answer, and what came back."""

from itertools import groupby

import streamlit as st

from ocimon.chat.answer import Answer, Exchange
from ocimon.core.i18n import _
from ocimon.ui import plain
from ocimon.ui.widgets.sent_text import Part, read_reply, read_request

_TALLEST = 260
_MOST_LINES = 12
_MOST_CHARACTERS = 500


def draw_sent(answer: Answer, key: str) -> None:
    if not answer.exchanges:
        return
    seconds = sum(exchange.seconds for exchange in answer.exchanges)
    label = _("What was sent: {tokens:,} tokens, {seconds:.1f} s", tokens=answer.tokens, seconds=seconds)
    sent = st.expander(label, type="compact", key=f"{key}-sent", on_change="rerun")
    shown: set[Part] = set()
    for number, exchange in enumerate(answer.exchanges if sent.open else [], 1):
        with sent, st.container(gap="xxsmall"):
            _draw_exchange(exchange, number, shown)


def _draw_exchange(exchange: Exchange, number: int, shown: set[Part]) -> None:
    """The parts that earlier requests have shown are folded, and this one's are added to them."""
    request = read_request(exchange.sent)
    title = _("Request {number}: {tokens:,} tokens", number=number, tokens=exchange.input_tokens)
    st.markdown(f"**{title}**")
    for repeated, run in groupby(request.parts, shown.__contains__):
        parts = list(run)
        label = _("Messages shown above, sent again: {count:,}", count=len(parts))
        with st.expander(label, type="compact") if repeated else st.container(), st.container(gap="xxsmall"):
            for part in parts:
                plain.caption(part.label)
                _draw_text(part.text)
    shown.update(request.parts)
    folded = [
        (_("Tool definitions"), request.tools),
        (_("Options"), request.options),
        (_("The exact request"), exchange.sent),
    ]
    for label, text in folded:
        if text:
            with st.expander(label, type="compact"):
                _draw_text(text)
    tokens, seconds = exchange.output_tokens, exchange.seconds
    st.caption(_("Reply: {tokens:,} tokens, after {seconds:.1f} s", tokens=tokens, seconds=seconds))
    _draw_text(read_reply(exchange.received))


def _draw_text(text: str) -> None:
    long = text.count("\n") > _MOST_LINES or len(text) > _MOST_CHARACTERS
    st.code(text, None, wrap_lines=True, height=_TALLEST if long else "content")
