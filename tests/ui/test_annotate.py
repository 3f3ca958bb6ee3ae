"""The Annotate page, as the host, a guest and an annotator see it."""

import html
import re
from dataclasses import replace

import pytest

from pnlm.common import sharing
from pnlm.model import library
from pnlm.model.file import model_bytes
from pnlm.study.answers import annotators_of, answers_by, answers_to, join, turns
from pnlm.study.design import Explainer, draw
from pnlm.study.records import SIMULATE
from pnlm.study.store import create_study, flags, item_of, items_of, set_open, studies
from pnlm.ui.shell import page as shell
from tests.support.screen import Screen


@pytest.fixture(autouse=True)
def no_encoder(monkeypatch):
    monkeypatch.setattr(shell, "warm_up", lambda visit: None)


@pytest.fixture
def room(monkeypatch):
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")


def started(study, name="script"):
    screen = Screen("annotate", study=study.id)
    screen.widget("text_input", "Your name").set_value(name)
    return screen.click("Start")


def all_that_is_sent(screen):
    """Every element with its keys and ids, the sidebar's too, and the address."""
    elements = [str(getattr(node, "proto", "")) for root in (screen.app.main, screen.app.sidebar) for node in root]
    return re.sub(r"<(style|script)>.*?</\1>", "", " ".join(elements), flags=re.S) + str(screen.app.query_params)


def progress(screen):
    return screen.app.get("progress")[0].proto.text


def test_a_new_host_sees_an_item_and_one_click_makes_its_study(home):
    screen = Screen("annotate")
    preview = screen.words
    screen.click("Make the study")
    (study,) = studies()
    assert items_of(study)[0].text in preview
    assert [(side.stage, side.ranking) for side in study.design.sides] == [
        ("trained", "distance"),
        ("trained", "contribution"),
    ]
    assert screen.app.code[0].value.endswith(f"/annotate?study={study.id}")
    assert "No answers yet to its 20 items" in screen.words


@pytest.mark.parametrize(
    ("contrast", "differing"), [("Two stages", ["trained", "refit"]), ("Two models", ["Proto-lm", "ProtoTEx"])]
)
def test_the_host_compares_stages_or_models(home, contrast, differing):
    screen = Screen("annotate")
    screen.run(screen.widget("selectbox", "What to compare").select(contrast)).click("Make the study")
    for side, word in zip(studies()[0].design.sides, differing, strict=True):
        assert word in f"{side.model} {side.stage}"


def test_the_host_reads_the_results_then_closes_and_deletes(make_study, answer_items):
    study = make_study()
    answer_items(study, join(study, "one"), ["second"] * 6)
    answer_items(study, join(study, "two"), ["second"] * 5 + ["neither"], comment="![x](y.png)")
    screen = Screen("annotate")
    assert "prefer “by contribution” to “by distance”: it gets 96%" in screen.words
    assert items_of(study)[5].text in screen.words
    assert screen.app.dataframe[0].value.answered.tolist() == [6, 6]
    said = [text.value for text in screen.app.markdown]
    assert any("α = 0.00" in text for text in said)
    assert r"**two**: !\[x\](y.png)" in said
    screen.click("Close")
    assert not studies()[0].is_open
    screen.click("Delete")
    assert studies()
    screen.click("Delete for good")
    assert not studies()


def test_the_hosts_tabs_keep_their_place_and_the_form(make_study):
    older, _ = make_study(title="Older"), make_study(title="Newer")
    screen = Screen("annotate")
    screen.run(screen.widget("selectbox", "Study").set_value(older.id)).open_tab("annotate_tab", "New study")
    screen.run(screen.widget("text_input", "Title").set_value("Half typed")).open_tab("annotate_tab", "Results")
    assert screen.widget("selectbox", "Study").value == older.id
    assert screen.open_tab("annotate_tab", "New study").widget("text_input", "Title").value == "Half typed"
    assert "Find out with a blind study" in Screen("annotate", **screen.app.query_params).words


def test_a_guest_sees_open_studies_and_nothing_of_the_host(make_study, answer_items, room):
    study = make_study(title="For the room", name="private model")
    answer_items(study, join(study, "someone else"), ["first"] * 6)
    set_open(make_study(title="Not yet"), False)
    screen = Screen("annotate")
    sent = all_that_is_sent(screen)
    assert "For the room" in sent
    assert not re.search("Not yet|private model|someone else|distance", sent)
    assert [button.label for button in screen.app.main.button] == ["Take part"]
    assert screen.click("Take part").app.title[0].value == "For the room"


def test_a_host_who_locks_cannot_use_a_dialog_left_open(make_study, monkeypatch):
    make_study()
    screen = Screen("annotate").click("Delete")
    monkeypatch.setenv(sharing.PROXY_VARIABLE, "1")
    screen.click("Delete for good")
    assert studies()


def test_a_stays_with_what_was_shown_as_a_and_nothing_names_a_side(make_study, room, monkeypatch):
    study = make_study(name="private model", size=4)
    monkeypatch.delattr(shell, "open_visit")
    screen = started(study)
    (who,) = annotators_of(study)
    for place, turn in enumerate(turns(study, who)):
        sent = re.sub(r'dir=\\"auto\\">.*?</div>|important first', "", all_that_is_sent(screen))
        assert not re.search(
            rf"private model|distance|contribution|trained|first|second(?!ary)|{who.shuffle}", sent, re.I
        )
        left, right = (
            [html.unescape(text) for text in re.findall(r'dir="auto">(.*?)</div>', section)]
            for section in re.findall("<section>.*?</section>", screen.markup, re.S)
        )
        screen.click("A is better")
        chosen = ["first", "second"].index(answers_by(who)[place].value)
        sides = [[example.text for example in side] for side in item_of(study, turn.item).sides]
        assert (left, right) == (sides[chosen], sides[1 - chosen])
    assert progress(screen) == "Saved: 4 answers"


def test_back_skip_and_comments(make_study):
    study = make_study("rate", size=3)
    screen = started(study)
    screen.widget("text_input", "Comment").set_value("unsure")
    screen.click("Skip").click("Well").click("Back")
    assert progress(screen) == "Item 2 of 3 · answered"
    screen.widget("text_input", "Comment").set_value("an afterthought")
    screen.click("Forward").click("Partly").click("Return to the skipped").click("A little")
    assert [(answer.value, answer.comment) for answer in answers_to(study)] == [
        ("2", "unsure"),
        ("4", "an afterthought"),
        ("3", ""),
    ]


def test_a_second_tab_answers_the_item_that_it_shows(make_study):
    study = make_study("rate")
    first = started(study)
    (who,) = annotators_of(study)
    second = Screen("annotate", study=study.id, me=who.code)
    assert not second.app.get("progress")  # a copied address asks who you are
    second.click("Yes, continue")
    first.click("Well").click("Well")
    second.click("Partly")
    assert [answer.value for answer in answers_to(study)] == ["3", "4"]
    assert progress(second) == "Item 3 of 6"


def test_a_resume_code_brings_an_annotator_back(make_study):
    study = make_study("rate")
    code = started(study).click("Well").app.code[0].value
    screen = Screen("annotate", study=study.id)
    screen.widget("text_input", "Your resume code").set_value("wrong")
    assert "Nobody in this study" in screen.click("Resume").errors[0]
    screen.widget("text_input", "Your resume code").set_value(code)
    assert progress(screen.click("Resume")) == "Item 2 of 6"


def test_an_answer_that_was_not_saved_is_not_confirmed(make_study):
    study = make_study("rate")
    screen = started(study)
    set_open(study, False)
    assert "closed" in screen.click("Well").errors[0]
    assert progress(screen) == "Item 1 of 6"
    assert "no such study" in Screen("annotate", study="' OR ''='").errors[0]


def test_simulating_hides_every_class_and_offers_many_in_a_list(home, demo):
    draft = draw(SIMULATE, [Explainer("demo", demo(), "contribution")], size=2)
    labels = (*draft.design.labels, *(f"class {number}" for number in range(74)))
    study = create_study("Many classes", replace(draft, design=replace(draft.design, labels=labels)))
    screen = started(study)
    assert "pn-card" in screen.markup
    assert not re.search(r'class="pn-chip"|The model\'s answer', screen.markup)
    assert "No class is chosen" in screen.click("Answer").errors[0]
    screen.app.selectbox[0].select("class 70")
    screen.click("Answer")
    assert [answer.value for answer in answers_to(study)] == ["class 70"]


def test_a_study_outlives_its_model_and_shows_markup_as_text(home, tiny_model):
    name = library.add("doomed", model_bytes(tiny_model(task="markup")))
    host = Screen("annotate", model=name)
    host.run(host.app.segmented_control[0].set_value("rate")).click("Make the study")
    library.delete(name)
    (study,) = studies()
    screen = started(study, "<b>name</b>")
    (who,) = annotators_of(study)
    for turn in turns(study, who):
        item = item_of(study, turn.item)
        for typed in (item.text, item.prediction, *(example.text for example in item.sides[0])):
            assert " ".join(typed.split()) in screen.words
        screen.click("Well")
    assert screen.app.button(key="leave").label == r"I am not \<b\>name\</b\>"


def test_a_guest_flags_a_text_and_the_host_reads_it(home, demo, monkeypatch):
    text = demo().corpus.test.texts[3]
    with monkeypatch.context() as room:
        room.setenv(sharing.PROXY_VARIABLE, "1")
        guest = Screen("explain", text=text)
        guest.widget("text_area", "What did you notice?").set_value("An odd caption")
        assert guest.click("Send the flag").app.success
    host = Screen("annotate").open_tab("annotate_tab", "Flags")
    assert text in host.words
    assert host.app.markdown[0].value == "**No name**: An odd caption"
    host.app.query_params["tab"] = "Flags"
    host.run(host.app.button(key=f"delete_flag_{flags()[0].id}").click())
    assert not flags()
