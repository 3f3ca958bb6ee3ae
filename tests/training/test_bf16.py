"""A frozen encoder in bf16. Where the processor lacks it, torch emulates it."""

import pytest
import torch

import pnlm
from pnlm.architectures import ARCHITECTURES


def afresh(model, texts, views):
    return model.encode(texts).encodings[torch.arange(len(texts)), views]


def largest_gap(model):
    head = model.head
    views = torch.arange(len(head)) * model.arch.one_per_class
    return (afresh(model, [caption.text for caption in head.captions], views) - head.prototypes).norm(dim=1).max()


@pytest.mark.parametrize("arch", [name for name, arch in ARCHITECTURES.items() if not arch.aligned_by_design])
def test_the_training_rows_are_approximate_but_all_that_is_shown_is_exact(train, tmp_path, arch):
    train(arch, mixed_precision="bf16").save(tmp_path / "bf16.pnlm")
    model = pnlm.load(tmp_path / "bf16.pnlm")
    bank = model.bank
    assert (afresh(model, bank.texts, bank.row_views) - bank.encodings).norm(dim=1).max() > 1e-3
    assert max(largest_gap(model.at(stage)) for stage in ("fp", "fa", "refit")) < 1e-4
    assert torch.allclose(model.encode(model.corpus.test.texts).encodings, model.held_out["test"], atol=1e-4)

    editor = pnlm.Editor(model)
    editor.swap(0, editor.candidates(0)[-1].text)
    assert largest_gap(editor.model) < 1e-4


def test_fp16_is_for_fine_tuning_only(train):
    with pytest.raises(pnlm.PnlmError, match="or choose bf16"):
        train(mixed_precision="fp16")
