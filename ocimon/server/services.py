"""This module holds what all sessions share: one metrics layer, one assistant and one store."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache

from ocimon.chat.answer import Answer
from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import ModelSettings
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import translate, using_language
from ocimon.metrics.layer import MetricsLayer, open_layer
from ocimon.server.limits import Limits, LimitSettings
from ocimon.sources import oci_configured
from ocimon.storage.records import AwaitedAnswer
from ocimon.storage.store import Store, StoreSettings, tenancy_of
from ocimon.tools.view import View

log = logging.getLogger(__name__)

_LOGGED_CHARACTERS = 2000


@dataclass(frozen=True)
class Services:
    layer: MetricsLayer
    assistant: Assistant
    store: Store
    limits: Limits
    demo: bool
    failed_checks: list[str] = field(default_factory=list)
    """These checks of OCI failed when Status last ran them."""

    @property
    def has_failed_check(self) -> bool:
        """This is known without a request: from the refresh, the last save and question, and Status."""
        snapshot = self.layer.peek()
        is_unread = self.layer.status().error or (snapshot and snapshot.fleet.gaps)
        return bool(is_unread or self.failed_checks or self.store.problem or self.assistant.has_failed)

    def ask(
        self,
        user: str,
        conversation: str,
        question: str,
        history: Sequence[Answer],
        view: View,
        *,
        awaited: AwaitedAnswer | None = None,
        progress: Callable[[str], None] | None = None,
        stop: threading.Event | None = None,
    ) -> Answer:
        """This answers within the limits, then logs and saves. It blocks, so call it from a worker."""

        def work(assistant: Assistant) -> Answer:
            return assistant.ask(question, history, view, progress=progress, stop=stop)

        answer = self._within_limits(user, question, work)
        self.store.append(user, conversation, answer, awaited)
        return answer

    def explain(
        self,
        user: str,
        conversation: str,
        answer: Answer,
        history: Sequence[Answer],
        view: View,
        *,
        progress: Callable[[str], None] | None = None,
        stop: threading.Event | None = None,
    ) -> Answer:
        """This does the same for commentary on an answer, and replaces the answer in the conversation."""

        def work(assistant: Assistant) -> Answer:
            return assistant.explain(answer, history, view, progress=progress, stop=stop)

        explained = self._within_limits(user, f"Explain: {answer.question}", work, paid=answer.tokens)
        self.store.revise(user, conversation, answer, explained)
        return explained

    def _within_limits(
        self, user: str, question: str, work: Callable[[Assistant], Answer], paid: int = 0
    ) -> Answer:
        started = time.monotonic()
        # repr keeps whatever was typed on one line.
        asked = f"user={user!r} question={question[:_LOGGED_CHARACTERS]!r}"
        try:
            self.limits.count_question(user)
            if self.assistant.has_model and (notice := self.limits.out_of_tokens(self.store.tokens_today())):
                answer = work(Assistant(self.layer, ModelSettings(provider="off")))
                with using_language(answer.language):
                    answer = answer.model_copy(update={"notice": str(translate(notice))})
            else:
                answer = work(self.assistant)
        except OcimonError as error:
            log.warning("refused %s cause=%r", asked, error.cause)
            raise
        tokens, tools = answer.tokens - paid, ",".join(result.tool for result in answer.results) or "none"
        outcome = f"by={answer.answered_by} tools={tools} tokens={tokens}"
        log.info("answered %s %s seconds=%.2f", asked, outcome, time.monotonic() - started)
        if tokens:
            self.store.spend(tokens)
        return answer


_opening = threading.Lock()
_exit_stack = ExitStack()
_services: Services | None = None


@cache
def is_demo() -> bool:
    """This is decided once, so that a demo that listens on any address never turns to a real tenancy."""
    return "--demo" in sys.argv[1:] or not oci_configured()


def services() -> Services:
    """The first call opens them. If settings or credentials are broken it raises, and the next retries."""
    global _services
    with _opening, ExitStack() as parts:
        if _services is None:
            limits = Limits(LimitSettings.load())
            layer = parts.enter_context(open_layer(is_demo()))
            assistant = Assistant(layer)
            store = parts.enter_context(Store(tenancy_of(layer.source), StoreSettings.load()))
            layer.start()
            _services = Services(layer, assistant, store, limits, is_demo())
            _exit_stack.push(parts.pop_all())
        return _services


def opened_services() -> Services | None:
    """Unlike `services`, this never waits and opens nothing."""
    return _services


def close_services() -> None:
    _exit_stack.close()
