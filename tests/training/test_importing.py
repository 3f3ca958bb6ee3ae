"""A PNLM written in plain PyTorch, opened with `pnlm.import_model`."""

import pytest
import torch
from pytest import approx
from torch import nn

import pnlm
from pnlm import PnlmError
from pnlm.audit import audit

LABELS = ["positive", "negative", "mixed"]  # not the order in which the data would put them
TEXTS = ["good", "a slow start, but worth it", "the food was cold and the room was loud"]
SIMILARITIES = {
    "inverse": lambda d: 1 / (d + 0.3),
    "log": lambda d: torch.log((d**2 + 1) / (d**2 + 0.3)),
    "gaussian": lambda d: torch.exp(-(d**2) / 0.3),
    "distance": lambda d: d,
    "negative_distance": lambda d: -d,
}


class Plain(nn.Module):
    def __init__(self, folder, pooling="mean", similarity="inverse", linear=True):
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        torch.manual_seed(0)
        self.tokenizer, self.encoder = AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder)
        self.pooling, self.similarity = pooling, SIMILARITIES[similarity]
        self.linear = nn.Linear(24, 5) if linear else None
        near_texts = self.encode(TEXTS * 2).detach()
        self.prototypes = nn.Parameter(near_texts + 0.05 * torch.randn_like(near_texts))
        self.head = nn.Linear(6, 3, bias=False)

    def encode(self, texts):
        inputs = self.tokenizer(texts, padding=True, return_tensors="pt")
        states, mask = self.encoder(**inputs).last_hidden_state, inputs.attention_mask[..., None]
        pooled = states[:, 0] if self.pooling == "first" else (states * mask).sum(1) / mask.sum(1)
        return self.linear(pooled) if self.linear else pooled

    def forward(self, texts):
        return self.head(self.similarity((self.encode(texts)[:, None] - self.prototypes).norm(dim=2)))


@pytest.fixture
def imported(tiny_encoder, tables):
    def run(plain, **changes):
        parts = {"prototypes": plain.prototypes, "weights": plain.head.weight, "linear": plain.linear, "epsilon": 0.3}
        given = {"encoder": tiny_encoder, "data": tables["single"].head(36), "labels": LABELS}
        return pnlm.import_model(**parts | given | changes)

    return run


@pytest.fixture(scope="module")
def plain(tiny_encoder):
    return Plain(tiny_encoder)


@pytest.mark.parametrize(
    ("pooling", "similarity", "linear"),
    [*(("mean", name, True) for name in SIMILARITIES), ("first", "inverse", True), ("mean", "inverse", False)],
)
def test_the_scores_agree_also_after_saving(tiny_encoder, imported, tmp_path, pooling, similarity, linear):
    plain = Plain(tiny_encoder, pooling, similarity, linear)
    imported(plain, pooling=pooling, similarity=similarity).save(tmp_path / "imported.pnlm")
    model, scores = pnlm.load(tmp_path / "imported.pnlm").at("trained"), plain(TEXTS).detach()
    assert model.labels == LABELS
    assert model.predict_proba(TEXTS) == approx(scores.softmax(1).numpy(), abs=1e-4)
    assert list(model.explain(TEXTS[1]).scores.values()) == approx(scores[1].tolist(), abs=1e-4)


def protolm(states):
    """Token attention as wide as the encoder, inverse distances with a tiny ε, and a dense layer with a bias."""
    attention, query, prototypes, dense = nn.Linear(24, 24), torch.randn(24, 1), torch.randn(6, 24), nn.Linear(6, 3)
    encodings = torch.stack([(attention(h).tanh() @ query).softmax(0)[:, 0] @ h for h in states])
    probabilities = dense(1 / ((encodings[:, None] - prototypes).norm(dim=2) + 1e-8)).softmax(1)
    parts = {"pooling": "attention", "attention": attention, "query": query, "prototype_labels": LABELS * 2}
    return probabilities, parts | {"prototypes": prototypes, "weights": dense, "epsilon": 1e-8}


def prototex(states):
    """The mean of the tokens, and raw distances into a free layer."""
    prototypes, dense = torch.randn(5, 24), nn.Linear(5, 3, bias=False)
    encodings = torch.stack([h.mean(0) for h in states])
    probabilities = dense((encodings[:, None] - prototypes).norm(dim=2)).softmax(1)
    return probabilities, {"prototypes": prototypes, "weights": dense, "similarity": "distance"}


def protopatient(states):
    """A narrower layer, an attention vector and a prototype for each label, and a sigmoid of minus the distance."""
    linear, queries, prototypes = nn.Linear(24, 8), torch.randn(3, 8), torch.randn(3, 8) / 4
    encodings = torch.stack([(queries @ tokens.T).softmax(1) @ tokens for tokens in map(linear, states)])
    probabilities = (-(encodings - prototypes).norm(dim=2)).sigmoid()
    return probabilities, {"pooling": "label_attention", "linear": linear, "query": queries, "prototypes": prototypes}


@pytest.mark.parametrize("forward", [protolm, prototex, protopatient])
def test_a_published_architecture_answers_as_its_own_code_does(plain, tiny_encoder, tables, tmp_path, forward):
    torch.manual_seed(1)
    states = [plain.encoder(**plain.tokenizer(text, return_tensors="pt")).last_hidden_state[0] for text in TEXTS]
    probabilities, parts = forward(states)
    pnlm.import_model(encoder=tiny_encoder, data=tables["single"].head(36), labels=LABELS, **parts).save(
        tmp_path / "a.pnlm"
    )
    model = pnlm.load(tmp_path / "a.pnlm")
    assert model.at("trained").predict_proba(TEXTS) == approx(probabilities.detach().numpy(), abs=1e-5)
    mended = model.audit()
    assert mended.gap_max < 1e-3 and (mended.negative_weights, mended.replay_agreement) == (0, 1)
    assert ("fixed bias" in model.explain(TEXTS[0])._repr_html_()) == (forward is protolm)


def test_it_gets_the_five_stages_and_a_map(plain, imported, tables):
    weights = plain.head.weight.detach().clone()
    model = imported(plain, prototype_labels=LABELS * 2)
    found = {stage: result.values for stage, result in audit(model).items()}
    assert [stage for stage in found if found[stage]["gap_max"].value < 1e-3] == ["fp", "fa", "refit"]
    assert [stage for stage in found if not found[stage]["negative_weights"].value] == ["fr", "fa", "refit"]
    label_of = dict(tables["single"].to_numpy())
    assert [label_of[caption.text] for caption in model.head.captions] == LABELS * 2
    assert model.with_map().map.prototypes.shape == (6, 2) and not model.encoder.names_symbols
    assert torch.equal(plain.head.weight, weights)


def test_a_model_with_a_bias_can_be_edited(plain, imported):
    editor = pnlm.Editor(imported(plain, weights=(plain.head.weight, [0.5, 0, -0.5])))
    column = (editor.model.head.weights != 0).sum(0).tolist().index(2)  # it counts for some of the classes
    best = editor.candidates(column)[0]
    assert editor.swap(column, best.text).after.accuracy == approx(best.validation)


def test_numpy_arrays_will_do(plain, imported):
    layer = tuple(value.detach().numpy() for value in (plain.linear.weight, plain.linear.bias))
    model = imported(plain, linear=layer, prototypes=plain.prototypes.detach().double().numpy())
    assert model.at("trained").predict_proba(TEXTS) == approx(plain(TEXTS).softmax(1).detach().numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pooling": "max"}, "no pooling 'max'"),
        ({"pooling": "attention"}, "takes attention and query, but it was given neither"),
        ({"query": torch.ones(24)}, "takes no attention and no query"),
        ({"pooling": "attention", "attention": nn.Linear(24, 8), "query": torch.ones(9)}, r"query .* Give \(1, 8\)"),
        ({"pooling": "attention", "attention": nn.Linear(5, 8), "query": torch.ones(8)}, r"Give \(8, 24\)"),
        ({"pooling": "label_attention", "query": torch.ones(3, 5)}, "Give 3 prototypes"),
        ({"weights": (torch.ones(3, 6), torch.ones(2))}, "its bias has 2 numbers"),
        ({"weights": None}, "weights isn't an array"),
        ({"similarity": "cosine"}, "no similarity 'cosine'"),
        ({"epsilon": 0}, "above 0"),
        ({"window": -1}, "window"),
        ({"labels": ["good", "bad", "mixed"]}, "the data's classes are"),
        ({"weights": torch.ones(6, 3)}, "a row for each class"),
        ({"weights": torch.full((3, 6), torch.nan)}, "finite"),
        ({"prototypes": "prototypes.pt"}, "isn't an array"),
        ({"linear": None}, r"weight is \(5, 24\)"),
        ({"prototype_labels": LABELS}, "each of the 6 prototypes"),
        ({"prototypes": torch.ones(99, 5), "weights": torch.ones(3, 99)}, "fewer training texts"),
        (
            {
                "prototypes": torch.ones(20, 5),
                "weights": torch.ones(3, 20),
                "prototype_labels": LABELS + ["mixed"] * 17,
            },
            "'mixed' has 18 prototypes",
        ),
    ],
)
def test_parts_that_do_not_fit_are_refused(plain, imported, changes, message):
    with pytest.raises(PnlmError, match=message):
        imported(plain, **changes)


def test_a_refit_of_raw_distances_may_weigh_the_other_classes(imported, plain):
    head = imported(plain, similarity="distance", prototype_labels=LABELS * 2).head
    assert (head.weights[torch.arange(len(LABELS))[:, None] != head.owners] > 0).any()


def test_a_named_charset_is_used_for_the_data(imported, plain, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nA nice café,positive\n", encoding="cp1252")
    with pytest.raises(PnlmError, match="can't be read as utf-8"):
        imported(plain, data=tmp_path / "a.csv", charset="utf-8")


def test_a_named_column_says_which_rows_an_imported_model_is_tested_on(imported, plain, tables):
    rows = tables["single"].head(36).assign(part=["train", "train", "train", "test"] * 9)
    corpus = imported(plain, data=rows, split="part").corpus
    assert corpus.own_test and corpus.test.texts == tuple(rows.text[3::4])
