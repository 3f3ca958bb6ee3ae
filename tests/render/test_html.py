"""The HTML downloads need nothing else, and show users' text as text."""

from dataclasses import replace
from html.parser import HTMLParser

import pytest

from pnlm import Editor
from pnlm.audit import MEASURES, audit
from pnlm.explain.encoded import encode_text
from pnlm.views.documents import audit_page, explanation_page

MARKUP = '<img src="x.png"> & </style><script>1</script>'


class Page(HTMLParser):
    def __init__(self, content):
        super().__init__()
        self.source, self.tags, self.attributes, self.text = content.decode(), set(), set(), ""
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data

    def assert_self_contained(self):
        assert not self.tags & {"script", "link", "img", "iframe", "object"}
        assert not self.attributes & {"src", "href"}
        assert "url(" not in self.source and "@import" not in self.source


@pytest.fixture
def marked_up(tiny_model):
    model = tiny_model("protovote", "markup")
    editor = Editor(replace(model, bank=replace(model.bank, corpus=replace(model.corpus, name=f"data {MARKUP}"))))
    editor.write(f"caption {MARKUP}", model.labels[0])
    return editor.model


def test_an_explanation_shows_markup_as_it_was_typed(marked_up):
    found = [marked_up.explain(f"typed {MARKUP}", label=label) for label in marked_up.labels]
    page = Page(explanation_page(marked_up, encode_text(marked_up, f"typed {MARKUP}"), found))
    page.assert_self_contained()
    for shown in (f"typed {MARKUP}", f"caption {MARKUP}", f"data {MARKUP}", "For **up** <i>$1$</i>", "(written)"):
        assert shown in page.text


def test_an_audit_shows_markup_as_it_was_typed(marked_up):
    page = Page(audit_page(f"name {MARKUP}", marked_up, audit(marked_up)))
    page.assert_self_contained()
    for shown in (f"name {MARKUP}", f"caption {MARKUP}", "**up** <i>$1$</i>", "(written)", *marked_up.record.edits):
        assert shown in page.text


def test_the_reports_hold_the_models_numbers_and_captions_but_not_its_encoders_folder(any_model):
    text, audits = any_model.corpus.test.texts[0], audit(any_model)
    found = any_model.explain(text)
    explanation, report = (
        Page(explanation_page(any_model, encode_text(any_model, text), [found])),
        Page(audit_page("m", any_model, audits)),
    )
    for item in found.by_contribution + found.by_distance:
        assert item.text in explanation.text and (item.text_pair or "") in explanation.text
        assert item.text in report.text
    assert all(f"distance {item.distance:.3f}" in explanation.text for item in found.by_distance)
    for measure in MEASURES:
        if estimate := audits["trained"].values.get(measure.key):
            assert measure.question in report.text and measure.show(estimate.value) in report.text
    assert any_model.encoder.name not in explanation.source + report.source
