"""A conversation holds through buttons, double clicks, second tabs and restarts."""

import re
import threading
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from ocimon.chat.answer import Answer, Choice
from ocimon.chat.calling import FAILURES_TO_SWITCH
from ocimon.storage.store import Store, StoreSettings, new_id
from tests.browser.driving import ask, button, charts, column, params, running_server, settled, visit
from tests.stand_ins.model import ModelStandIn, calls, fails, says
from tests.storage.samples import analysis

USER = "local"
QUESTION = "Which instances are over 80% CPU?"
OVER_80 = calls("get_metrics", metric_type="cpu", filter="gt", threshold=80)
LONG = "Which of **all** the instances in the fleet, whatever their compartment, are over 80% CPU right now?"


@pytest.fixture(scope="module")
def model():
    with ModelStandIn(default=OVER_80) as model:
        yield model


@pytest.fixture(scope="module")
def environment(tmp_path_factory, model):
    database = f"sqlite:///{tmp_path_factory.mktemp('database')}/db"
    return model.environment | {"OCIMON_DATABASE_URL": database, "OCIMON_MODEL_TIMEOUT": "120"}


@pytest.fixture(scope="module")
def store(environment):
    return Store("demo", StoreSettings(database_url=environment["OCIMON_DATABASE_URL"]), timeout=60)


@pytest.fixture(scope="module")
def url(tmp_path_factory, environment):
    with running_server(tmp_path_factory.mktemp("server"), "--demo", environment=environment) as server:
        yield server.url
        assert "Traceback" not in server.log.read_text()


def saved(store, *answers):
    conversation = new_id()
    for answer in answers:
        store.append(USER, conversation, answer)
    return conversation


def offering(answer, question):
    return answer.model_copy(update={"choices": [Choice(label=question, question=question)]})


def questions(store, conversation):
    return [turn.question for turn in store.open(USER, conversation)]


def conclusion(fact):
    return calls("answer", facts=[fact], guess="It may be stuck.", next_steps="Check its jobs.")


def answered(chat, count):
    expect(chat.get_by_text("What was sent")).to_have_count(count)
    settled(chat.page)


def test_an_answer_opens_with_its_facts_and_a_query_unfolds_without_the_chart_above(page, url, store):
    visit(page, f"{url}/conversations?chat={saved(store, analysis(), analysis())}")
    last = page.get_by_test_id("stChatMessage").last
    expect(last.get_by_text("First fact.")).to_be_in_viewport()
    expect(column(last)).to_have_text(["db-01"])
    for query in ("the repeat", "the aside"):
        last.get_by_text(query, exact=True).click()
        expect(last).to_contain_text(f"Summary of {query}.")
    expect(column(last)).to_have_text(["db-01", "web-01", "ci-01"])
    expect(charts(last)).to_have_count(2)
    expect(button(last, "CSV")).to_have_count(2)
    expect(button(last, "Explain")).to_have_count(0)


def test_a_long_conversation_shows_its_end_and_earlier_turns_on_request(page, url, store):
    turns = [Answer(question=f"Q{n}?", answer=f"A{n}.", answered_by="built-in") for n in range(30)]
    visit(page, f"{url}/conversations?chat={saved(store, *turns)}")
    chat = page.locator(".st-key-messages")
    shown = chat.get_by_text(re.compile(r"^A\d+\.$"))
    for first in (26, 6):
        expect(shown).to_have_text([turn.answer for turn in turns[first:]])
        button(chat, f"Show earlier questions ({first})").click()
    expect(shown).to_have_count(30)
    expect(button(chat, "Show earlier")).to_have_count(0)
    answered(ask(page, QUESTION), 1)
    expect(shown).to_have_count(30)
    expect(chat.get_by_text(QUESTION)).to_be_in_viewport()


def test_a_choice_wraps_asks_once_and_stays_only_under_a_declined_question(new_page, url, store):
    declined = offering(Answer(question="app?", answer="Which one?", answered_by="built-in"), "app-01?")
    conversation = saved(store, declined, offering(analysis(), "Too late?"), offering(analysis(), LONG))
    page = new_page(viewport={"width": 390, "height": 844})
    visit(page, f"{url}/conversations?chat={conversation}")
    chat, choices = page.locator(".st-key-messages"), page.locator('[class*="-choice-"] button')
    expect(choices).to_have_text(["app-01?", LONG])
    size = choices.last.bounding_box()
    assert size["x"] + size["width"] <= 390 and size["height"] > 1.5 * choices.first.bounding_box()["height"]

    choices.last.dblclick(delay=30)
    answered(chat, 1)
    expect(button(chat, LONG)).to_have_count(0)
    expect(choices.first).to_have_text("app-01?")
    assert questions(store, conversation)[3:] == [LONG]


def test_a_choice_under_a_shared_answer_follows_on_from_that_answer(page, url, store, model):
    before = len(store.conversations(USER))
    visit(page, f"{url}/shared?link={store.share('colleague', offering(analysis(), QUESTION))}")
    button(page.locator(".st-key-page-shared"), QUESTION).dblclick(delay=30)
    answered(page.locator(".st-key-messages"), 1)
    assert questions(store, params(page)["chat"]) == ["What changed?", QUESTION]
    assert "What changed?" in model.requests[-1].text
    assert len(store.conversations(USER)) == before + 1


def test_explain_in_two_tabs_and_with_a_double_click_explains_once(new_page, url, store, model):
    first, second, released = new_page(), new_page(), threading.Event()
    visit(first, f"{url}/conversations")
    chat = ask(first, QUESTION)
    answered(chat, 1)
    visit(second, first.evaluate("location.href"))
    model.will(lambda request: released.wait(120) and says("They may be busy."))
    requests = len(model.requests)
    button(first, "Explain").dblclick(delay=30)
    button(second, "Explain").click()
    expect(button(second, "Stop")).to_have_count(1)
    released.set()
    for page in (first, second):
        expect(page.get_by_text("They may be busy.")).to_have_count(1)
        expect(button(page, "Stop")).to_have_count(0)
    assert [turn.commentary for turn in store.open(USER, params(first)["chat"])] == ["They may be busy."]
    assert len(model.requests) == requests + 1

    chat.get_by_text("What was sent").click()
    expect(chat.get_by_text("Instructions (system)").first).to_be_visible()
    expect(chat.locator("code", has_text="metric_type: cpu").first).to_be_visible()
    chat.get_by_text("The exact request").last.click()
    assert (
        chat.locator("code", has_text='"messages":').last.text_content()
        == model.requests[-1].content.decode()
    )


def test_double_clicks_on_a_page_make_one_conversation_and_one_link(page, url, store, model):
    conversations, links = len(store.conversations(USER)), len(store.shares(USER))
    model.will(says("They may be busy."))
    visit(page, f"{url}/triage")
    button(page, "Explain").dblclick(delay=30)
    chat = page.locator(".st-key-messages")
    answered(chat, 1)
    button(chat, "Share").dblclick(delay=30)
    expect(button(chat, "Done")).to_be_visible()
    settled(page)
    assert questions(store, params(page)["chat"]) == ["What needs attention?"]
    assert (len(store.conversations(USER)), len(store.shares(USER))) == (conversations + 1, links + 1)


def test_several_steps_end_in_the_models_chosen_facts(page, url, model):
    steps = calls("triage", read_result=True) + calls("get_history", instances="*render*", read_result=True)
    model.will(steps, lambda request: conclusion(re.search(r"\bf\d+", request.outputs[-1])[0]))
    visit(page, f"{url}/conversations")
    chat = ask(page, "Whence the crawl?")
    answered(chat, 1)
    order = "render-01.*need attention.*not checked.*may be stuck.*Check its jobs.*queries behind"
    expect(chat).to_contain_text(re.compile(order, re.S))
    expect(column(chat)).to_have_count(0)
    expect(charts(chat).first).to_be_in_viewport()
    chat.locator('[class*="-choice-"] button').first.click()
    answered(chat, 2)


def test_a_move_to_constrained_calls_shows_on_status_and_under_the_input(page, start_server):
    with ModelStandIn(default=fails(400, "stand-in does not support tools")) as model:
        visit(page, f"{start_server('--demo', environment=model.environment).url}/status")
        for count in range(1, FAILURES_TO_SWITCH + 1):
            expect(ask(page, QUESTION).get_by_text("Answered by")).to_have_count(count)
        expect(page.locator(".st-key-page-status")).to_contain_text("failed 3 times in a row")
        expect(page.locator(".st-key-chat").get_by_text("failed 3 times in a row")).to_be_in_viewport(ratio=1)


def test_a_killed_server_is_noticed_by_a_question_and_by_a_wall(page, new_page, start_server, model):
    options = {"environment": model.environment | {"OCIMON_MODEL_TIMEOUT": "120"}}
    server, reached = start_server("--demo", **options), threading.Event()
    model.will(lambda request: reached.set() or OVER_80.but(delay=120))
    visit(page, f"{server.url}/conversations")
    chat = ask(page, QUESTION)
    expect(button(chat, "Stop")).to_be_visible()
    expect(page.locator(".st-key-page-conversations")).to_contain_text(QUESTION)
    assert reached.wait(60)
    wall = new_page(viewport={"width": 1920, "height": 1080})
    wall.clock.install()
    wall.goto(f"{server.url}/?wall=1&compartment=staging")
    warning = wall.locator(".wall-warning")
    expect(wall.locator(".headlines")).to_contain_text("stg-web")
    expect(charts(wall).last).to_be_in_viewport(ratio=1)
    expect(wall.get_by_test_id("stChatInput").or_(warning)).to_have_count(0)

    server.process.kill()
    server.process.wait()
    wall.clock.run_for("00:02")
    wall.clock.fast_forward("02:00:00")
    expect(warning).to_contain_text(re.compile("No connection.*is 2 h old"))
    start_server("--demo", port=urlsplit(server.url).port, **options)
    expect(warning).to_have_count(0)
    expect(wall.locator(".headlines")).to_contain_text("stg-web")
    expect(chat).to_contain_text("The server stopped before it had answered")
    button(chat, "Ask again").click()
    answered(chat, 1)
    page.reload()
    answered(chat, 1)
    expect(chat.get_by_test_id("stChatMessage")).to_have_count(2)


def test_an_answer_from_another_server_arrives_by_itself(page, url, store):
    conversation = new_id()
    awaited = store.expect(USER, conversation, "What changed?")
    page.goto(f"{url}/conversations?chat={conversation}")
    expect(page.get_by_text("Waiting for the server")).to_be_visible()
    store.append(USER, conversation, analysis(), awaited)
    expect(page.get_by_text("First fact.")).to_be_visible()
