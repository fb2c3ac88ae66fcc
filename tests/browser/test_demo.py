"""Every page, and one incident from start to end, on the demo fleet."""

import re

from playwright.sync_api import expect

from tests.browser.driving import ask, button, column, open_from_menu, params, settled


def test_every_page_draws(page, demo_url):
    page.goto(f"{demo_url}/?instance=wiki-01&pool=web-pool")
    expect(page.get_by_text("Members reporting")).to_be_visible()
    page.get_by_role("button", name="Clear filters").click()
    expect(page.get_by_text("Members reporting")).to_have_count(0)
    for title, sign in {
        "Triage": "Rule: ",
        "Instance": "Network out, mean per",
        "Heat map": "CPU, max per 1 min",
        "Capacity": "can shrink, saving",
        "Alarms": "have no alarm",
        "Conversations": "Links you shared",
        "Status": "Points read",
    }.items():
        if title in ("Conversations", "Status"):
            open_from_menu(page, title)
        else:
            page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
        expect(page.get_by_test_id("stMain")).to_contain_text(sign)
        settled(page)
        expect(page.get_by_role("button", name="Demo fleet, made up")).to_be_in_viewport()
        expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_an_incident_goes_from_the_triage_row_to_the_hand_over_note(page, demo_url):
    page.goto(demo_url)
    page.locator(".fleet-map").get_by_role("link", name="prod/workers").press("Enter")
    expect(page.get_by_role("link", name="Back from prod/workers")).to_be_visible()
    expect(page.locator(".fleet-map a:focus")).to_have_count(1)
    expect(page.locator(".headlines")).not_to_contain_text("stg-web")
    finding = page.locator(".headlines").get_by_role("link", name="render-01")
    expect(finding).to_have_attribute("href", re.compile("/investigate.*resource=ocid1.*symptom=cpu"))
    page.get_by_role("link", name="need attention").click()
    page.get_by_role("button", name="render-01").click()
    expect(page.get_by_role("heading", name="render-01")).to_be_visible()
    page.get_by_text("Alert me if this happens again").click()
    expect(page.get_by_text("oci monitoring alarm create")).to_be_visible()

    chat = ask(page, "memory of this instance")
    expect(chat).to_contain_text("render-01")
    expect(chat).to_contain_text("built-in reader")
    page.get_by_role("button", name="Hand-over note").click()
    expect(page.get_by_test_id("stPopoverBody")).to_contain_text(re.compile("Still open.*render-01", re.S))


def test_a_phone_needs_no_sideways_scrolling(new_page, demo_url):
    page = new_page(viewport={"width": 390, "height": 844}, color_scheme="dark")
    page.goto(demo_url)
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(2)
    settled(page)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollWidth <= main.clientWidth")
    assert page.locator(".rows").first.evaluate("rows => rows.scrollWidth <= rows.clientWidth")
    button(page, "Ask").click()
    expect(page.get_by_test_id("stChatInputTextArea")).to_be_focused()


def test_an_answer_goes_to_the_dashboard_and_a_hidden_chat_keeps_its_question(page, demo_url):
    page.goto(f"{demo_url}/alarms")
    page.get_by_role("link", name="Draft an alarm").first.press("Enter")
    expect(page.get_by_text("oci monitoring alarm create")).to_be_visible()
    ask(page, "top 2 by memory over the last 6 hours")
    button(page, "Show on the dashboard").click()
    expect(column(page.locator(".st-key-fleet-table"))).to_have_count(2)
    expect(page.get_by_test_id("stSidebar")).to_contain_text("Only these (2)")
    assert params(page).keys() == {"chat", "instances", "range"}

    box = page.get_by_test_id("stChatInputTextArea")
    box.fill("half a quest")
    button(page, "Hide the chat").click()
    expect(box).to_be_hidden()
    page.go_back()
    expect(page.get_by_role("heading", name="Firing")).to_be_visible()
    page.keyboard.press("/")
    expect(box).to_be_focused()
    expect(box).to_have_value("half a quest")
