"""Three browsers at once on a real server, which is killed midway."""

import re

from playwright.sync_api import expect

from pnlm.study.answers import annotators_of, answers_by
from pnlm.study.order import turns
from pnlm.study.store import item_of
from pnlm.study.tasks import choices
from tests.support.browser import Server, chromium, settle, visitor

SIZE = 6
KEYS = "abn"
PAST_A_DOUBLE_PRESS = 600  # milliseconds


def test_every_confirmed_answer_outlives_the_server_and_everyone_resumes(make_study, home):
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

    with Server(home, PNLM_BEHIND_PROXY="1") as server, chromium() as browser:
        link = f"{server.url}/annotate?study={study.id}"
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

        server.kill()
        check_the_store()
        assert answers_by(people[2])[0].comment == "a note, by key"
        expect(button).to_be_disabled()
        server.start()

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
