"""The Assistant answers a question through the model if there is one, or else the built-in reader."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from threading import Event
from typing import TYPE_CHECKING

from ocimon.chat.answer import Answer
from ocimon.chat.calling import CallingMode
from ocimon.chat.clarify import Unanswered
from ocimon.chat.dialogue import Dialogue, NoUsableCall
from ocimon.chat.functions import functions
from ocimon.chat.model.messages import CannotCall, ChatMessage, ModelError, ModelRequest
from ocimon.chat.model.providers import ModelSettings, Provider, choose_provider
from ocimon.chat.reader.language import language_of
from ocimon.chat.reader.reading import Reading, interpret
from ocimon.chat.turn import Turn
from ocimon.chat.waiting import Stopped
from ocimon.core.errors import Check, OcimonError
from ocimon.core.i18n import Language, _, set_language, using_language
from ocimon.core.input_limits import check_question
from ocimon.metrics.layer import MetricsLayer
from ocimon.tools.view import View

if TYPE_CHECKING:
    from ocimon.chat.model.client import ModelClient


class Assistant:
    """An Assistant is thread-safe. It keeps no conversation: callers pass the earlier Answers back."""

    def __init__(
        self, layer: MetricsLayer, settings: ModelSettings | None = None, provider: Provider | None = None
    ) -> None:
        self._layer = layer
        self._settings = settings or ModelSettings.load()
        self._provider = provider or choose_provider(self._settings)
        self._mode = CallingMode(self._settings.calls == "constrained", lambda: layer.clock())
        self.has_failed = False
        """The model failed the last question or check that was put to it."""

    @property
    def has_model(self) -> bool:
        return self._provider is not None

    @property
    def destination(self) -> str:
        """This sentence says where questions go."""
        if self._provider is None:
            return _("No model is in use: the built-in reader answers, and questions stay on this server.")
        where = {"model": self._provider.model, "place": self._provider.place}
        if self._settings.share_names:
            return _("Questions go to {model} on {place}, with real names.", **where)
        return _("Questions go to {model} on {place}, with names replaced by handles.", **where)

    @property
    def limitation(self) -> str:
        """This sentence says that the model was moved to constrained calls, if it was."""
        return self._mode.limitation

    def ask(
        self,
        question: str,
        history: Sequence[Answer] = (),
        view: View | None = None,
        *,
        explain: bool = False,
        progress: Callable[[str], None] | None = None,
        stop: Event | None = None,
    ) -> Answer:
        """This raises OcimonError only if the question is too long or not text, or nothing can be read."""
        check_question(question)
        view = view or View()
        usual = history[-1].language if history else view.language
        # Until the fleet is read, a name counts as a word.
        view = replace(view, language=language_of(question) or usual)
        turn = Turn(self._layer, question.strip(), history, view, progress, stop)
        return self._answer(turn, explain, usual)

    def explain(
        self,
        answer: Answer,
        history: Sequence[Answer] = (),
        view: View | None = None,
        *,
        progress: Callable[[str], None] | None = None,
        stop: Event | None = None,
    ) -> Answer:
        """This adds the model's commentary to an answer, and any further results that it asked for."""
        if not answer.results:
            return answer
        view = replace(view or View(), language=answer.language)
        turn = Turn(self._layer, answer.question, history, view, progress, stop, explained=answer)
        turn.results, turn.exchanges = list(answer.results), list(answer.exchanges)
        turn.answered_by, turn.method = answer.answered_by, answer.method
        return self._answer(turn, True, answer.language)

    def check(self) -> Check:
        """This makes one small request, which holds nothing of the fleet."""
        name = _("Model")
        if self._provider is None:
            return Check(name, "ok", self.destination)
        greeting = [ChatMessage("user", "Reply with the word OK.")]
        small = self._mode.always_constrained
        self.has_failed = False
        try:
            self._client.send(ModelRequest(greeting, () if small else functions()[-1:], small=small), [])
        except CannotCall as error:
            return Check(name, "warning", error.cause, _("Set OCIMON_CALLS=constrained to skip trying."))
        except ModelError as error:
            self.has_failed = True
            return Check(name, "failed", error.cause, error.remedy or _("Check the model's settings."))
        return Check(name, "ok", self.destination)

    @cached_property
    def _client(self) -> "ModelClient":
        from ocimon.chat.model.client import ModelClient  # The SDK is slow to import.

        assert self._provider is not None
        return ModelClient(self._provider, self._settings.model_timeout)

    def _answer(self, turn: Turn, explain: bool, usual: Language) -> Answer:
        """The usual language holds if the question's words tell none."""
        with using_language(turn.view.language):
            fleet = None
            try:
                turn.learn_names()
                fleet = turn.fleet
                if not turn.results:
                    turn.view = replace(turn.view, language=language_of(turn.question, fleet) or usual)
                    set_language(turn.view.language)
                self._work_out(turn, explain)
            except Unanswered as ending:
                turn.opening, turn.choices = str(ending), ending.choices
            except Stopped:
                if turn.results:
                    turn.notice = _("Stopped.")
                else:
                    turn.opening, turn.method, turn.unseen, fleet = _("Stopped."), "", [], None
            except OcimonError as error:
                if not turn.results:
                    raise
                turn.notice = str(error)
            return turn.answer(fleet)

    def _work_out(self, turn: Turn, explain: bool) -> None:
        last = turn.history[-1] if turn.history else None
        wants_other_reading = bool(last and last.question == turn.question and last.offers(turn.question))
        if wants_other_reading:
            turn.history = turn.history[:-1]
        reading = Reading() if turn.results else interpret(turn.wording, turn.fleet, turn.view, turn.history)
        turn.unseen = list(reading.unseen)
        small_model = None
        if self._provider and turn.question and not wants_other_reading:
            dialogue = Dialogue(turn, reading, self._client, self._settings.share_names)
            with self._noting_failure(turn):
                if not self._calls_functions(dialogue, turn, explain):
                    dialogue.choose_reading()
                    small_model = dialogue
        elif explain and not self._provider:
            turn.notice = _("Commentary needs a model, and none is configured.")
        if not turn.is_answered:
            self._leave_to_reader(turn, reading)
        if small_model and explain and turn.results:
            with self._noting_failure(turn):
                small_model.comment()

    def _calls_functions(self, dialogue: Dialogue, turn: Turn, explain: bool) -> bool:
        """This is false if the model is not offered functions, or turns out unable to call them."""
        if not self._mode.tries_functions():
            return False
        try:
            dialogue.call_functions(explain)
        except (CannotCall, NoUsableCall) as error:
            if not (isinstance(error, CannotCall) or self._client.provider.profile.may_ignore_tools):
                raise
            turn.notice = str(error)
            self._mode.failed(turn.notice)
            return False
        if dialogue.has_called:
            self._mode.succeeded()
        return True

    def _leave_to_reader(self, turn: Turn, reading: Reading) -> None:
        turn.answered_by, turn.opening, turn.choices = "built-in", reading.text, list(reading.choices)
        turn.method = _("Answered by the built-in reader, without a model.")
        if self._provider and turn.exchanges:
            turn.method = _(
                "Answered by the built-in reader, since the model gave no query that it could use."
            )
        elif self._provider and reading.calls:
            turn.method = _("Answered by the built-in reader, which left the model nothing to decide.")
        turn.run_or_decline(reading.calls)

    @contextmanager
    def _noting_failure(self, turn: Turn) -> Iterator[None]:
        """The turn goes on without a model that fails."""
        try:
            yield
            self.has_failed = self.has_failed and not turn.exchanges
        except ModelError as error:
            turn.notice, self.has_failed = str(error), True
