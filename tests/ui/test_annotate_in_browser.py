"""Annotators and their host on a real server, which is killed midway."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from playwright.sync_api import expect

from pnlm.explain.encoded import encoded_test_row
from pnlm.explain.explanation import explain
from pnlm.study.answers import annotators_of, answers_by, answers_to, turns
from pnlm.study.design import Explainer, draw
from pnlm.study.records import SIMULATE, choices
from pnlm.study.store import add_flag, create_study, flags, item_of, studies
from tests.support.browser import Server, chromium, settle, visitor

SIZE = 6
KEYS = "abn"
PAST_A_DOUBLE_PRESS = 600  # milliseconds


@pytest.fixture(scope="module")
def server_home(tmp_path_factory):
    return tmp_path_factory.mktemp("studies") / "home"


@pytest.fixture
def home(server_home, monkeypatch):
    monkeypatch.setenv("PNLM_HOME", str(server_home))
    return server_home


@pytest.fixture(scope="module")
def server(server_home):
    with Server(server_home) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def guest_address(server):
    """Chromium takes any name under `localhost` to this machine. For the server it is another host name."""
    return f"http://room.localhost:{server.port}"


def test_the_form_of_a_new_study_survives_a_reload(home, server, browser):
    page, instructions = visitor(browser), "请仔细阅读。" * 300  # too long for an address
    page.goto(f"{server.url}/annotate?tab=New+study&task=rate&texts=4")
    page.get_by_label("Title, which").fill("Half made")
    page.get_by_label("Your instructions").fill(instructions)  # and the box is never left
    page.reload()
    expect(page.get_by_label("Your instructions")).to_have_value(instructions)
    settle(page)
    page.get_by_role("button", name="Make the study").click()
    page.get_by_text("Invite annotators").wait_for()
    made = next(study for study in studies() if study.title == "Half made")
    assert (made.instructions, made.size, made.design.task) == (instructions, 4, "rate")


def test_keys_comments_and_ways_out(home, server, browser, demo):
    draft = draw(SIMULATE, [Explainer("demo", demo(), "contribution")], SIZE, captions=5)
    numbered = replace(draft, design=replace(draft.design, labels=("0", "1", "2")))
    study = create_study("See https://example.org/a :smile:", numbered, "Read https://example.org/guide first.")
    page = visitor(browser, height=500)
    comment = page.get_by_role("textbox", name="Comment")

    def press(keys, then_item):
        page.keyboard.press(keys) if keys.startswith("Arrow") else page.keyboard.type(keys)
        expect(page.get_by_text(f"Item {then_item} of")).to_be_visible()
        settle(page)

    page.goto(f"{guest_address(server)}/annotate?study={study.id}")
    page.get_by_label("Your name").fill("Ann")
    shown = page.get_by_test_id("stMain").inner_text()
    assert study.title in shown and study.instructions in shown and not page.locator('[href*="example.org"]').count()
    press("\n", then_item=1)
    assert page.locator(".pn-sides").evaluate("list => list.scrollHeight <= list.clientHeight")

    press("1mtyped ahead: 0 1 s\n", then_item=2)
    expect(comment).to_have_value("typed ahead: 0 1 s")
    press("ArrowLeft", then_item=1)
    expect(comment).to_have_value("")
    page.reload()
    press("", then_item=1)
    press("ArrowRight", then_item=2)
    numeric_pad = {"type": "keyDown", "key": "2", "code": "Numpad2", "windowsVirtualKeyCode": 98, "location": 3}
    page.context.new_cdp_session(page).send("Input.dispatchKeyEvent", numeric_pad)
    press("", then_item=3)
    assert [(answer.value, answer.comment) for answer in answers_to(study)] == [("1", ""), ("2", "typed ahead: 0 1 s")]

    page.get_by_role("button", name="I am not Ann").click()
    expect(page).not_to_have_url(re.compile("me="))
    page.reload()
    expect(page.get_by_label("Your name")).to_be_visible()
    page.get_by_test_id("stSidebarNav").get_by_text("Annotate").click()
    expect(page.get_by_text("You can take part in")).to_be_visible()  # which only a guest is told
    page.context.close()


def test_all_flags_are_downloaded_and_only_those_seen_are_deleted(home, server, browser, demo):
    def flag(note):
        add_flag("demo", "A text.", explain(demo(), encoded_test_row(demo(), 0)), note)

    flag("early")
    page = visitor(browser)
    page.goto(f"{server.url}/annotate?tab=Flags")
    settle(page)
    flag("late")
    with page.expect_download() as download:
        page.get_by_role("button", name="All flags as CSV").click()
    assert b"late" in Path(download.value.path()).read_bytes()
    page.get_by_role("button", name="Delete all").click()
    confirm = page.get_by_role("button", name="Delete 2 flags for good")
    confirm.wait_for()
    flag("unseen")
    confirm.click()
    expect(page.get_by_text("1 flag from")).to_be_visible()
    assert [left.note for left in flags()] == ["unseen"]
    page.context.close()


def test_every_confirmed_answer_outlives_the_server_and_everyone_resumes(make_study, server, browser):
    study = make_study(size=SIZE)

    def wait_for_item(number, place):
        page, who = pages[number], people[number]
        expect(page.get_by_text(f"Item {place + 1} of {SIZE}", exact=True)).to_be_visible()
        expect(page.locator(".pn-input .pn-text")).to_have_text(item_of(study, turns(study, who)[place].item).text)
        expect(page.locator(f".st-key-skip_{who.id}_{place} button").first).to_be_enabled()

    def answer_together(*numbers):
        pages[0].wait_for_timeout(PAST_A_DOUBLE_PRESS)
        for number in numbers:
            pages[number].keyboard.press(KEYS[number])
        for number in numbers:
            confirmed[number] += 1
            wait_for_item(number, confirmed[number])

    def check_the_store():
        for number, who in enumerate(people):
            meant = [list(choices(study.design, turn.swapped))[number] for turn in turns(study, who)]
            stored = {place: answer.value for place, answer in answers_by(who).items()}
            assert stored == dict(enumerate(meant[: confirmed[number]]))

    link = f"{guest_address(server)}/annotate?study={study.id}"
    pages, confirmed = [visitor(browser) for _ in KEYS], [0, 0, 0]
    for page in pages:
        page.goto(link)
        page.get_by_label("Your name").fill("the same name")
        page.keyboard.press("Enter")
        expect(page).to_have_url(re.compile("&me="))
        settle(page)
    people = annotators_of(study)
    expect(pages[0].get_by_role("button", name="Help")).to_be_in_viewport(ratio=1)

    pages[2].keyboard.type("ma note, by key\n")
    answer_together(0, 1, 2)
    answer_together(1, 2)

    # The second half of a double click, and a held key's repeat, both arrive once the next item is up.
    button = pages[0].get_by_role("button", name="A is better")
    button.click()
    confirmed[0] += 1
    wait_for_item(0, confirmed[0])
    pages[0].mouse.down(click_count=2)
    pages[0].mouse.up(click_count=2)
    pages[1].wait_for_timeout(PAST_A_DOUBLE_PRESS)
    pages[1].keyboard.down("b")
    confirmed[1] += 1
    wait_for_item(1, confirmed[1])
    pages[1].keyboard.down("b")
    pages[1].keyboard.up("b")
    answer_together(2)
    answer_together(2)

    # Neither of these two has had a fragment run, after which Streamlit would run the page again by itself.
    flagger = visitor(browser)
    flagger.goto(f"{guest_address(server)}/explain")
    flagger.get_by_role("button", name="Flag this text").click()
    flagger.get_by_label("What did you notice?").fill("typed before the restart")
    pages[0].reload()
    wait_for_item(0, confirmed[0])
    settle(pages[0])

    server.kill()
    check_the_store()
    assert answers_by(people[2])[0].comment == "a note, by key"
    expect(button).to_be_disabled()
    server.start()
    expect(flagger.get_by_text("Connected again")).to_be_visible()
    settle(flagger)
    flagger.get_by_role("button", name="Send the flag").click()
    expect(flagger.get_by_text("Flagged.")).to_be_visible()
    assert flags()[0].note == "typed before the restart"

    # One waits for the tab to reconnect, one reloads, and one opens the bare link again.
    pages[1].reload()
    pages[2].goto(link)
    pages[2].get_by_role("button", name="Yes, continue").click()
    for number, page in enumerate(pages):
        wait_for_item(number, confirmed[number])
        settle(page)
    answer_together(0, 1, 2)
    check_the_store()
    assert annotators_of(study) == people
