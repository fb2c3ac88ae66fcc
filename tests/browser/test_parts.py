"""The page's content and the chat are each redrawn alone, and what they share stays in step."""

import re

from playwright.sync_api import expect

from ocimon.core.times import HOUR, MINUTE, floor
from ocimon.ui.state.url import stamp
from tests.browser.driving import ask, button, charts, choose, drawn, eventually, params, settled, visit
from tests.stand_ins.oci import Vm
from tests.stand_ins.viewer import Viewer

FLEET = [Vm("web-01", cpu=90)]
QUESTION = "Which instances are over 80% CPU?"


def next_minutes(page, clock, count):
    clock.advance(count * MINUTE)

    def check():
        assert [moment for moment, _ in drawn(charts(page).first)[-1:]] == [floor(clock(), MINUTE)]

    eventually(check)
    settled(page)


def test_new_data_redraws_the_content_alone_and_a_question_the_chat_alone(url, clock):
    def answers():
        return sum("Answered by" in caption.body for caption in viewer.elements("markdown"))

    with Viewer(url) as viewer:
        viewer.ask(QUESTION)
        assert viewer.wait(
            lambda: answers() == 1 and viewer.shows("attention") and not viewer.shows("shimmer")
        )
        assert viewer.sent["button_group"]  # It is the sidebar's switch of language.

        viewer.sent.clear()
        viewer.ask(QUESTION)
        assert viewer.wait(lambda: answers() == 2)
        assert viewer.sent["chat_input"]
        assert viewer.sent["page_link"] == viewer.sent["selectbox"] == 0

        viewer.sent.clear()
        clock.advance(3 * MINUTE)
        assert viewer.wait(lambda: viewer.sent["vega_lite_chart"] and viewer.shows("3 min ago"))
        assert viewer.sent["chat_input"] == viewer.sent["button_group"] == 0


def test_the_chat_share_and_the_sidebar_follow_the_contents_new_minute(page, url, clock):
    visit(page, url)
    chat = ask(page, QUESTION)
    expect(chat).to_contain_text("Answered by")
    next_minutes(page, clock, 4)
    expect(chat).to_contain_text(re.compile("Data as of [^,]+, 4 min ago"))
    expect(page.locator(".st-key-chat textarea")).to_be_in_viewport()

    button(page, "Share").first.click()
    link = page.locator("code", has_text="/shared?link=")
    address = link.text_content()
    button(chat, "Share").click()
    expect(chat.locator(link)).to_have_count(1)
    expect(link).to_have_count(1)

    shared_end = floor(clock(), MINUTE)
    next_minutes(page, clock, 1)
    choose(page, "Time range", "From and to…")
    page.wait_for_url(lambda address: "to=" in address)
    assert params(page)["to"] == stamp(shared_end + MINUTE)

    page.goto(address)
    page.wait_for_url(lambda address: "to=" in address)
    assert (params(page)["from"], params(page)["to"]) == (stamp(shared_end - HOUR), stamp(shared_end))


def test_the_sidebar_offers_what_a_later_listing_finds(serving):
    def offered():
        return [option for box in viewer.elements("selectbox") for option in box.options]

    later = Vm("late-01", tags={"team": "new"}, listed=False)
    with serving([*FLEET, later]) as oci, Viewer(oci.url) as viewer:
        assert viewer.wait(lambda: viewer.elements("vega_lite_chart"))
        assert "team=new" not in offered()
        later.listed = True
        oci.clock.advance(5 * MINUTE)
        assert viewer.wait(lambda: "team=new" in offered())


def test_the_sidebars_links_carry_the_conversation_that_a_question_began(page, url):
    visit(page, url)
    chat = ask(page, QUESTION)
    expect(chat).to_contain_text("Answered by")
    settled(page)
    page.get_by_role("link", name="Alarms").click()
    expect(page.get_by_role("heading", name="Firing")).to_be_visible()
    settled(page)
    expect(chat).to_contain_text("Answered by")


def test_a_refusal_in_the_chat_is_shown_each_time_and_leaves_the_style_alone(page, url):
    visit(page, f"{url}/?tz=Mars")
    for _ in range(2):
        ask(page, QUESTION)
        toast = page.get_by_test_id("stToast")
        expect(toast).to_contain_text('asks for the zone "Mars"')
        expect(page.locator(".st-key-to-chat")).to_be_hidden()
        toast.get_by_role("button").last.click()
        expect(toast).to_have_count(0)


def test_more_filters_are_drawn_when_unfolded_and_stay_while_one_is_in_use(page, url):
    visit(page, url)
    shape = page.get_by_role("combobox", name="Shape")
    expect(shape).to_have_count(0)
    page.get_by_text("More filters").click()
    expect(shape).to_be_visible()
    # While it unfolds, a click would scroll it, which closes the list.
    page.wait_for_function("!document.getAnimations().length")
    choose(page, "Shape", FLEET[0].shape)
    page.wait_for_url(lambda address: "shape=" in address)
    settled(page)
    expect(shape).to_be_visible()
    page.reload()
    expect(shape).to_have_value(FLEET[0].shape)
