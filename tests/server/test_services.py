"""Asking as the dashboard does: within the limits, logged and saved."""

import logging
from contextlib import ExitStack

import pytest

from ocimon.chat.assistant import Assistant
from ocimon.chat.model.providers import ModelSettings
from ocimon.core.errors import OcimonError
from ocimon.core.i18n import using_language
from ocimon.core.times import DAY, MINUTE
from ocimon.metrics.layer import MetricsLayer
from ocimon.server.limits import Limits, LimitSettings
from ocimon.server.logs import LogFormatter
from ocimon.server.services import Services
from ocimon.sources.demo import DemoSource
from ocimon.storage.store import Store, StoreSettings
from ocimon.tools.view import View
from tests.stand_ins.model import ModelStandIn, calls, says
from tests.storage.samples import ANA, BEN
from tests.storage.test_damage import execute

QUESTION = "Which instances are over 80% CPU?"


@pytest.fixture
def model():
    with ModelStandIn(default=calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)) as model:
        yield model


@pytest.fixture
def start(model, clock, tmp_path):
    with ExitStack() as parts:
        layer = parts.enter_context(MetricsLayer(DemoSource(clock), clock))
        assistant = Assistant(layer, ModelSettings(OPENAI_BASE_URL=model.url, model="stand-in"))

        def with_limits(**limits):
            store = Store("demo", StoreSettings(database_url=f"sqlite:///{tmp_path}/db"), clock, timeout=60)
            return Services(
                layer, assistant, parts.enter_context(store), Limits(LimitSettings(**limits), clock), True
            )

        yield with_limits


def ask(services, user=ANA, question=QUESTION):
    return services.ask(user, "c", question, [], View())


def test_an_answer_and_its_explanation_are_saved_and_paid_for_once(start, model):
    services = start()
    answer = ask(services)
    assert start().store.open(ANA, "c") == [answer]
    model.will(says("They may be busy."))
    explained = services.explain(ANA, "c", answer, [], View())
    assert [turn.commentary for turn in start().store.open(ANA, "c")] == ["They may be busy."]
    assert services.store.tokens_today() == explained.tokens == 240


def test_one_users_burst_is_refused_for_a_minute_and_costs_nothing(start, model, clock):
    services = start(questions_per_minute=2)
    ask(services), ask(services)
    clock.now += MINUTE * 0.75
    with pytest.raises(OcimonError, match=r"2 questions a minute\. Ask again in 15 s"):
        ask(services)
    assert len(model.requests) == 2
    assert ask(services, BEN).results
    clock.now += MINUTE * 0.25
    assert ask(services).results


def test_the_days_tokens_outlast_a_restart_and_a_deleted_conversation(start, model, clock):
    services = start(tokens_per_day=100)
    assert ask(services).answered_by == "model"
    services.store.delete(ANA, "c")
    services = start(tokens_per_day=100)
    answer = ask(services, BEN)
    assert "100 model tokens a day" in answer.notice
    assert (answer.answered_by, len(answer.results), len(model.requests)) == ("built-in", 1, 1)
    clock.now += DAY
    assert ask(services).answered_by == "model"


def test_a_conversation_goes_on_past_a_damaged_answer(start, tmp_path):
    services = start()
    ask(services)
    execute(f"sqlite:///{tmp_path}/db", "UPDATE ocimon_answers SET body = '{'")
    answer = services.ask(ANA, "c", QUESTION, services.store.open(ANA, "c"), View())
    assert (answer.answered_by, len(answer.results)) == ("model", 1)
    assert services.store.open(ANA, "c")[1:] == [answer]


def test_each_question_is_one_line_of_the_log(start, caplog):
    services = start(questions_per_minute=1)
    with caplog.at_level(logging.INFO, "ocimon.server.services"):
        ask(services, question=f"{QUESTION}\r\n\u2028INFO answered\x1b[2J")
        with pytest.raises(OcimonError):
            ask(services, question="メモリー\nは？" * 10_000)
    answered, refused = caplog.messages
    assert answered.isprintable() and refused.isprintable() and len(refused) < 3000
    assert answered.startswith(f"answered user='{ANA}' question='{QUESTION}")
    assert " by=model tools=get_metrics tokens=120 seconds=" in answered
    assert refused.startswith(f"refused user='{ANA}' question='メモリー")


def test_a_refusal_is_in_the_viewers_language_and_its_log_line_in_english(start, caplog, monkeypatch):
    services = start(questions_per_minute=1)
    monkeypatch.setattr(caplog.handler, "formatter", LogFormatter([]))
    ask(services)
    with using_language("ja"):
        with pytest.raises(OcimonError, match=r"^質問数の上限（1分あたり1件）に達しました。60秒後") as raised:
            ask(services)
        logging.getLogger("ocimon").error("%s", raised.value, exc_info=raised.value)
    assert "cause='You have reached the limit of 1 question a minute.'" in caplog.text
    assert caplog.text.count("Ask again in 60 s.") == 2
    assert "質問してください" not in caplog.text


@pytest.mark.parametrize(
    ("viewer", "question", "notice"),
    [("en", "CPUが80%を超えているのは？", "1日の上限（100）"), ("ja", QUESTION, "100 model tokens a day")],
)
def test_the_notice_of_spent_tokens_is_in_the_questions_language(start, viewer, question, notice):
    services = start(tokens_per_day=100)
    services.store.spend(100)
    with using_language(viewer):
        assert notice in ask(services, question=question).notice
    assert notice in services.store.open(ANA, "c")[0].notice
