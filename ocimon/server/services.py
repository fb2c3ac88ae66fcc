"""What all sessions share: one metrics layer, one assistant and one store."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache

from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import ModelSettings
from ocimon.core.errors import OcimonError
from ocimon.metrics.layer import MetricsLayer, open_layer
from ocimon.server.limits import Limits, LimitSettings
from ocimon.sources import oci_configured
from ocimon.storage.store import Store, StoreSettings, tenancy_of
from ocimon.tools.view import View

log = logging.getLogger(__name__)

Progress = Callable[[str], None] | None
_LOGGED_CHARACTERS = 2000


@dataclass(frozen=True)
class Services:
    layer: MetricsLayer
    assistant: Assistant
    store: Store
    limits: Limits
    demo: bool

    def ask(
        self,
        user: str,
        conversation: str,
        question: str,
        history: Sequence[Answer],
        view: View,
        *,
        explain: bool = False,
        progress: Progress = None,
        stop: threading.Event | None = None,
    ) -> Answer:
        """Within the limits, logged, and saved before it is returned. Blocks: call it from a worker."""
        answer = self._metered(
            user,
            question,
            lambda assistant: assistant.ask(
                question, history, view, explain=explain, progress=progress, stop=stop
            ),
        )
        self.store.append(user, conversation, answer)
        return answer

    def explain(
        self,
        user: str,
        conversation: str,
        answer: Answer,
        history: Sequence[Answer],
        view: View,
        *,
        progress: Progress = None,
        stop: threading.Event | None = None,
    ) -> Answer:
        """As `ask`, for commentary on an answer, which it replaces in the conversation."""
        explained = self._metered(
            user,
            f"Explain: {answer.question}",
            lambda assistant: assistant.explain(answer, history, view, progress=progress, stop=stop),
            paid=answer.tokens,
        )
        self.store.revise(user, conversation, answer, explained)
        return explained

    def _metered(
        self, user: str, question: str, work: Callable[[Assistant], Answer], paid: int = 0
    ) -> Answer:
        started = time.monotonic()
        # repr keeps whatever was typed on one line.
        asked = f"user={user!r} question={question[:_LOGGED_CHARACTERS]!r}"
        try:
            self.limits.count_question(user)
            if self.assistant.has_model and (notice := self.limits.out_of_tokens(self.store.tokens_today())):
                reader = Assistant(self.layer, ModelSettings(provider="off"))
                answer = work(reader).model_copy(update={"notice": notice})
            else:
                answer = work(self.assistant)
        except OcimonError as error:
            log.warning("refused %s cause=%r", asked, error.cause)
            raise
        tokens, tools = answer.tokens - paid, ",".join(result.tool for result in answer.results) or "none"
        seconds = time.monotonic() - started
        log.info(
            "answered %s by=%s tools=%s tokens=%d seconds=%.2f",
            asked,
            answer.answered_by,
            tools,
            tokens,
            seconds,
        )
        if tokens:
            self.store.spend(tokens)
        return answer


_opening = threading.Lock()
_open = ExitStack()
_services: Services | None = None


@cache
def is_demo() -> bool:
    """Decided once: a server that was let listen widely for the demo never turns to a real tenancy."""
    return "--demo" in sys.argv[1:] or not oci_configured()


def services() -> Services:
    """Raises OcimonError for broken settings or credentials, and tries again at the next call."""
    global _services
    with _opening, ExitStack() as parts:
        if _services is None:
            limits = Limits(LimitSettings.load())
            layer = parts.enter_context(open_layer(is_demo()))
            assistant = Assistant(layer)
            store = parts.enter_context(Store(tenancy_of(layer.source), StoreSettings.load()))
            layer.start()
            _services = Services(layer, assistant, store, limits, is_demo())
            _open.push(parts.pop_all())
        return _services


def opened_services() -> Services | None:
    """Never waits, and opens nothing."""
    return _services


def close_services() -> None:
    _open.close()
