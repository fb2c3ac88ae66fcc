"""Each viewer sees the whole dashboard in their own language, and never in another viewer's."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from ocimon.core.times import DAY, MINUTE
from ocimon.sources.demo import DemoSource
from ocimon.ui.state.url import stamp
from tests.browser.driving import ask, button, charts, choose, params, settled, type_into, visit
from tests.stand_ins.oci import Vm

FLEET = [Vm("web-01", cpu=97), Vm("web-02", cpu=8)]
JAPANESE = re.compile("[ぁ-んァ-ヶ一-龠]")
NAMES = [
    "ocimon",
    "English",
    "Markdown",
    "Kubernetes",
    "Oracle",
    "Excel",
    "primary",  # It is quoted as a word in an instance's name.
    "MySQL",
    "Autonomous Database",
    "Asia/Tokyo",
]
ACRONYMS = [
    "OCI",
    "OCID",
    "CPU",
    "GPU",
    "OCPU",
    "IP",
    "CSV",
    "MQL",
    "UTC",
    "JST",
    "GB",
    "MB",
    "kB",
    "ms",
    "IOPS",
    "USD",
]
# Streamlit draws a sparkline's address, and says the rest to screen readers in English only.
IGNORED = ("data:image", "Skip to main content", "Selected Date")
# This is all that a person or a screen reader gets, but for icons' names, commands and queries.
READ_PAGE = """() => {
    const copy = document.body.cloneNode(true)
    const skipped = 'script, style, noscript, code, [data-testid=stIconMaterial], [translate=no]'
    copy.querySelectorAll(skipped).forEach(element => element.remove())
    copy.querySelectorAll('td:has(> wbr)').forEach(cell => cell.replaceChildren(cell.textContent))
    const walker = document.createTreeWalker(copy, NodeFilter.SHOW_TEXT), texts = [document.title]
    while (walker.nextNode()) texts.push(walker.currentNode.data)
    return texts.concat([...copy.querySelectorAll('[placeholder]')].map(box => box.placeholder))
}"""


def texts(page):
    return [text for text in page.evaluate(READ_PAGE) if not text.startswith(IGNORED)]


def english_on(page, names=()):
    """A word that holds a digit or is joined by punctuation, such as `web-01`, is an identifier."""
    allowed = sorted([*names, *NAMES, *ACRONYMS], key=len, reverse=True)
    found, known = set(), "|".join(map(re.escape, allowed))
    for text in texts(page):
        rest = re.sub(rf"(?<![\w./=-])({known})(?![\w./=-])", " ", text, flags=re.ASCII)
        words = {word.strip(".-") for word in re.findall(r"[\w./=@…*-]+", rest, re.ASCII)}
        if any(word.isalpha() and len(word) > 1 for word in words):
            found.add(text)
    return found


def japanese_on(page):
    return [text for text in texts(page) if JAPANESE.search(text) and text != "日本語"]


def switch(page, name):
    settled(page)
    page.get_by_test_id("stSidebar").get_by_text(name, exact=True).click()


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


@pytest.fixture
def japanese(new_page):
    return new_page(locale="ja-JP")


def demo_names():
    source = DemoSource()
    fleet = source.inventory()
    names = {*fleet.compartments.values()}
    names |= {text for alarm in source.alarms(fleet).alarms for text in (alarm.name, alarm.query)}
    for instance in fleet.instances.values():
        names |= {instance.name, instance.availability_domain, *instance.tags, *instance.tags.values()}
    return names


def test_no_page_has_english_for_a_japanese_browser(japanese, demo_url):
    now, names, found = datetime.now(UTC), demo_names(), {}
    paths = [
        "/?pool=web-pool",
        f"/?focus={stamp(now - 30 * MINUTE)}/{stamp(now - 5 * MINUTE)}",
        f"/heat_map?from={stamp(now - 2 * DAY)}&to={stamp(now - DAY)}",
        "/triage",
        "/instance",
        "/instance?instance=web-0*",
        "/instance?instance=render-01",
        "/capacity",
        "/alarms",
        "/conversations",
        "/status",
        "/shared?link=0",
        "/?tag=0&q1=0",
    ]
    for path in paths:
        visit(japanese, demo_url + path)
        found[path] = english_on(japanese, names)
    lines = [f"{path}: {text}" for path in found for text in sorted(found[path])]
    assert not lines, "\n".join(lines)


def test_the_switch_outlasts_navigation_a_damaged_link_back_and_a_reload(page, url):
    visit(page, f"{url}/?range=3h")
    switch(page, "日本語")
    expect(page).to_have_title("概要 · ocimon")
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    expect(page.get_by_role("combobox", name="リージョン")).to_have_value("すべて")
    expect(charts(page).first).to_contain_text(re.compile(r"\d+月\d+日"))
    choose(page, "期間", "過去6時間")
    page.wait_for_url(re.compile("range=6h"))
    settled(page)
    page.get_by_role("link", name="アラーム").click()
    expect(heading(page, "発報中")).to_be_visible()
    assert params(page) == {"range": "6h", "lang": "ja"}
    page.go_back()
    expect(heading(page, "概要")).to_be_visible()
    page.reload()
    type_into(page, "検索", "nothing")
    button(page, "フリート全体を表示").click()
    expect(charts(page)).to_have_count(2)
    assert params(page) == {"lang": "ja"}
    switch(page, "English")
    expect(heading(page, "Overview")).to_be_visible()
    expect(page.locator("html")).to_have_attribute("lang", "en")


def test_a_language_that_ocimon_lacks_is_refused_in_the_browsers(japanese, url):
    visit(japanese, f"{url}/?lang=fr")
    expect(japanese.get_by_test_id("stAlert")).to_contain_text("言語「fr」")
    button(japanese, "フリート全体を表示").click()
    expect(charts(japanese)).to_have_count(2)


def test_a_shared_view_opens_in_its_readers_language(page, new_page, url):
    visit(page, f"{url}/?lang=ja")
    button(page, "共有").click()
    link, reader = page.locator("code", has_text="/shared?link=").inner_text(), new_page()
    reader.goto(link)
    expect(heading(reader, "Overview")).to_be_visible()
    reader.goto(f"{link}&lang=ja")
    expect(heading(reader, "概要")).to_be_visible()


def test_downloads_and_callbacks_follow_the_page_and_an_answer_its_question(japanese, url):
    visit(japanese, f"{url}/triage")
    with japanese.expect_download() as download:
        button(japanese, "CSV").click()
    assert "インスタンス" in download.value.path().read_text("utf-8-sig")
    chat = ask(japanese, "Which instances are over 80% CPU?")
    expect(chat).to_contain_text("1 of 2")
    expect(chat).to_contain_text(re.compile("解釈: .*Answered by the built-in reader", re.S))
    visit(japanese, f"{url}/conversations")
    with japanese.expect_download() as download:
        button(japanese, "エクスポート").click()
    assert "1 of 2" in download.value.path().read_text()

    visit(japanese, f"{url}/?range=0m")
    ask(japanese, "CPU?")
    expect(japanese.get_by_test_id("stToast")).to_contain_text(JAPANESE)


def test_two_viewers_never_see_each_others_language_even_in_an_outage(page, japanese, serving):
    def look_at_each_page():
        for first, second, path in [
            (japanese, page, "/"),
            (page, japanese, "/triage"),
            (japanese, page, "/status"),
        ]:
            visit(first, oci.url + path)
            visit(second, oci.url + path)
            assert not japanese_on(page)
            # OCI's own words are not translated.
            shared = set(texts(page)) & english_on(japanese)
            assert not {text for text in shared if " " in text.strip()}

    with serving(FLEET) as oci:
        look_at_each_page()
        oci.fail(503)
        oci.clock.advance(5 * MINUTE)
        expect(page.get_by_test_id("stAlert")).to_contain_text("OCI could not be read")
        expect(japanese.get_by_test_id("stAlert")).to_contain_text("OCI から読み取れませんでした")
        look_at_each_page()
        # The age is redrawn by a fragment, on a thread of its own.
        oci.clock.advance(MINUTE)
        expect(japanese.get_by_text("時点（6分前）")).to_be_visible()
        expect(page.get_by_text(", 6 min ago")).to_be_visible()
