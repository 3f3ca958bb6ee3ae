"""Each method against something that it doesn't share code with."""

import copy
import gc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

import pytest
import torch
from pytest import approx

from pnlm.architectures import ARCHITECTURES
from pnlm.common.progress import silent
from pnlm.encoders import describe_encoder, get_encoder
from pnlm.words import FACTORS, METHODS, Probe, Verdict, judge, methods, tracing
from pnlm.words.tracing import Attention, Trace
from tests.support.encoders import FAMILIES

TEXT = "The soup was cold, but the staff were kind."


def weights(probe, name):
    return METHODS[name].weigh(probe, silent)


def layer(a, g=None, r=None, norms=None):
    a = torch.tensor(a)
    return Attention(a, *(a * 0 if part is None else torch.tensor(part) for part in (g, r, norms)))


def by_hand(*layers, pooling=None):
    """Two tokens. Unless the pooling attends, it takes the first token 3 times as much as the second."""
    return Trace(layers, pooling or layer([[[0.75, 0.25]]]), pooling is not None, torch.zeros(2, 1), torch.zeros(2))


FIRST = layer([[[1.0, 0], [0.5, 0.5]]], g=[[[2.0, 9], [-4, 2]]], r=[[[1.0, 0], [-1, 3]]])
LAST = layer(
    [[[0.2, 0.8], [0.6, 0.4]], [[0.4, 0.6], [1.0, 0.0]]],
    g=[[[5.0, -1], [0, 5]], [[0.0, 5], [-2, 7]]],
    r=[[[2.0, -2], [4, 0]], [[0.0, -2], [0, 4]]],
    norms=[[[1.0, 2]], [[3.0, 1]]],
)


@pytest.mark.parametrize(
    ("method", "matrix"),
    [
        (methods.raw_attention, [[0.3, 0.7], [0.8, 0.2]]),
        (methods.attention_times_gradient, [[1, 2.2], [-2, 2]]),
        (methods.attention_times_size, [[1, 3.8], [2, 2]]),
        (methods.attention_times_sign, [[0.2, -0.2], [-1, 0.4]]),
        (methods.attention_times_value_norm, [[0.7, 1.1], [1.8, 0.4]]),
        (methods.last_layer_relevance, [[1, -2], [2, 2]]),
        # [[.65, .35], [.4, .6]] · [[1, 0], [.25, .75]]
        (methods.rollout, [[0.7375, 0.2625], [0.55, 0.45]]),
        # [[1.5, 1.5], [0, 2]] · [[3, 0], [0, 2]] − I
        (methods.generic_attention, [[3.5, 3], [0, 3]]),
        # [[6, 1], [0, 15]] · [[3, 0], [4, 7]] − I
        (methods.transformer_attribution, [[21, 7], [60, 104]]),
    ],
)
def test_a_case_worked_out_by_hand(method, matrix):
    expected = [0.75 * first + 0.25 * second for first, second in zip(*matrix, strict=True)]
    assert method(by_hand(FIRST, LAST)).tolist() == approx(expected, abs=1e-5)


def test_where_the_pooling_attends_that_is_the_attention():
    trace = by_hand(FIRST, LAST, pooling=layer([[[0.1, 0.9]]], g=[[[4.0, -1]]], norms=[[[5.0, 2]]]))
    assert methods.raw_attention(trace).tolist() == approx([0.1, 0.9])
    assert methods.attention_times_gradient(trace).tolist() == approx([0.4, -0.9])
    assert methods.attention_times_value_norm(trace).tolist() == approx([0.5, 1.8])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_trace_holds_the_attention_that_transformers_reports(tiny_model, family):
    model = tiny_model("prototex", "pairs", family)
    encoder, text = get_encoder(model.encoder), (TEXT, "A fine film.")
    network = copy.deepcopy(encoder.network)
    network.set_attn_implementation("eager")
    reported = network(**encoder.tokenizer.inputs(encoder.tokenizer([text])), output_attentions=True).attentions
    for traced, expected in zip(Probe(model, text).trace.layers, reported, strict=True):
        assert torch.allclose(traced.weights, expected[0], atol=1e-6)


@pytest.mark.parametrize(("arch", "family"), [*zip(ARCHITECTURES, FAMILIES, strict=False), ("protolm", "llama")])
def test_input_times_gradient_is_the_slope_of_shrinking_a_word(tiny_model, arch, family):
    probe = Probe(tiny_model(arch, family=family), TEXT)
    steps = [0.01 * probe.embeddings * probe.tokens_of([word])[:, None] for word in range(len(probe.words))]
    slopes = (
        probe.output(probe.embeddings + torch.stack(steps)) - probe.output(probe.embeddings - torch.stack(steps))
    ) / 0.02
    assert slopes.abs().max() > 1e-4
    assert torch.allclose(weights(probe, "InputGrad"), slopes, atol=0.02 * slopes.abs().max())


@pytest.mark.parametrize("arch", ["protolm", "protopatient"])
def test_attention_times_gradient_is_the_slope_of_scaling_the_poolings_attention(tiny_model, arch):
    model = tiny_model(arch)
    probe, (batch,) = Probe(model, TEXT), get_encoder(model.encoder).batches([TEXT])
    alpha, values = model.pooling.token_weights(batch.states, batch.mask), model.pooling.values(batch.states)
    slopes = []
    for word in range(len(probe.words)):
        pooled = (alpha * (1 + step * probe.tokens_of([word])) @ values for step in (0.01, -0.01))
        up, down = (probe.target(model.pooling.finished(one)) for one in pooled)
        slopes.append(float(up - down) / 0.02)
    assert weights(probe, "AttGrad").tolist() == approx(slopes, abs=0.01 * max(map(abs, slopes)))


def test_a_layers_gradient_is_the_slope_of_scaling_its_values(tiny_model):
    """Scaling one token's values scales every attention to it."""
    model = tiny_model("prototex")
    probe, encoder = Probe(model, TEXT), get_encoder(model.encoder)
    for block, traced in zip(encoder.network.encoder.layer, probe.trace.layers, strict=True):
        scales = 1 + 0.5 * torch.cat([torch.eye(len(probe.embeddings)), -torch.eye(len(probe.embeddings))])[..., None]
        with block.attention.self.value.register_forward_hook(lambda module, given, out, by=scales: out * by):
            up, down = probe.output(probe.embeddings.expand(len(scales), -1, -1)).chunk(2)
        found = (traced.weights * traced.gradient).sum((0, 1)).double()
        assert torch.allclose(found, up - down, atol=0.02 * found.abs().max())


def test_relevance_is_conserved_from_the_pooling_down_to_the_embeddings(tiny_model, make_encoder, tmp_path):
    """With no biases, no position embeddings and ReLU, nothing soaks up relevance on its way."""
    spec = describe_encoder(make_encoder(tmp_path, hidden_act="relu", initializer_range=0.3))
    embeddings = get_encoder(spec).network.embeddings
    embeddings.position_embeddings.weight.zero_()
    embeddings.token_type_embeddings.weight.zero_()
    model = tiny_model("protolm")
    pooling = copy.deepcopy(model.pooling)
    pooling.centre.zero_()
    pooling.linear.bias.zero_()
    probe = Probe(replace(model, encoder=spec, pooling=pooling), TEXT, lambda encodings: encodings[:, 0, 0])
    output, trace = float(probe.output(probe.embeddings[None])), probe.trace
    assert float(trace.pooling.relevance.sum()) == approx(output, rel=1e-3)
    assert float(trace.embedding_relevance.sum()) == approx(output, rel=1e-3)
    assert float((probe.embeddings * trace.embedding_gradient).sum()) != approx(output, rel=0.1)

    # What the last layer's attention carries is what its values were given.
    kept = []
    value = tracing._twin(get_encoder(spec)).encoder.layer[-1].attention.self.value

    def watch(module, given, out):
        out.register_hook(lambda gradient: kept.append(float((gradient * out.detach()).sum())))

    with value.register_forward_hook(watch):
        carried = Probe(probe.model, TEXT, probe.target).trace.layers[-1].relevance.sum()
    assert float(carried) == approx(kept[-1], rel=1e-3) and kept[-1] != approx(kept[0], rel=1e-3)


@pytest.mark.parametrize("family", ["bert", "bart"])
def test_integrated_gradients_sum_to_the_change_in_the_output(tiny_model, family, monkeypatch):
    monkeypatch.setattr(methods, "IG_TOLERANCE", 1e-4)
    probe = Probe(tiny_model("protolm", family=family), TEXT)
    blank = probe.embeddings.clone()
    blank[1:-1] = 0
    change = float(probe.output(probe.embeddings[None]) - probe.output(blank[None]))
    assert abs(change) > 0.01
    assert float(weights(probe, "IG").sum()) == approx(change, abs=1e-3)


def test_integrated_gradients_say_when_they_do_not_add_up(tiny_model, monkeypatch):
    probe = Probe(tiny_model(), TEXT)
    assert not judge(probe, [METHODS["IG"]])["IG"].note
    monkeypatch.setattr(methods, "IG_STEPS", (2,))
    monkeypatch.setattr(methods, "IG_TOLERANCE", 1e-9)
    assert "off after 2 steps" in judge(probe, [METHODS["IG"]])["IG"].note


def test_leaving_a_word_out_is_retyping_the_text_without_it(tiny_model):
    model = tiny_model("protovote")
    probe = Probe(model, TEXT)
    shorter = [f"{TEXT[: word.start]} {TEXT[word.end :]}" for word in probe.words]
    falls = (model.predict_proba([TEXT]) - model.predict_proba(shorter))[:, probe.predicted]
    assert weights(probe, "LeaveOneOut").tolist() == approx(falls.tolist(), abs=1e-5)


# A method meets the encoder's family and the architecture's pooling apart, so each of either is tried once.
@pytest.mark.parametrize(("arch", "family"), list(zip(cycle(ARCHITECTURES), FAMILIES)))
def test_every_method_works_on_pairs_in_every_architecture_and_family(tiny_model, arch, family):
    model, text = tiny_model(arch, "pairs", family), ("Cold soup.", "Kind staff!")
    probe = Probe(model, text)
    assert [(word.part, word.text) for word in probe.words] == list(
        zip([0, 0, 0, 1, 1, 1], ["Cold", "soup", ".", "Kind", "staff", "!"], strict=True)
    )
    assert float(probe.output(probe.embeddings[None])) == approx(model.predict_proba([text]).max(), abs=1e-4)
    for name, verdict in judge(probe, [*METHODS.values(), *FACTORS.values()]).items():
        found = torch.tensor([*verdict.weights, *verdict.falls.values()], dtype=torch.float64)
        assert found.isfinite().all() and found[:6].any(), name
        assert (METHODS | FACTORS)[name].signed or min(verdict.weights) >= 0, name


def test_an_encoder_that_hides_its_attention_makes_those_methods_unavailable(tiny_model, make_encoder, tmp_path):
    from transformers import AutoConfig, MPNetConfig, MPNetModel

    vocabulary = AutoConfig.from_pretrained(make_encoder(tmp_path)).vocab_size
    sizes = {"hidden_size": 24, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    MPNetModel(MPNetConfig(vocab_size=vocabulary, **sizes)).save_pretrained(tmp_path)
    model = replace(tiny_model(), encoder=describe_encoder(str(tmp_path)))
    found = judge(Probe(model, TEXT), list(METHODS.values()))
    reasons = {name: reason for name, reason in found.items() if not isinstance(reason, Verdict)}
    assert reasons.keys() == {"PLRP", "Rollout", "TransAtt", "GenAtt"}
    assert all("doesn't show its attention" in reason for reason in reasons.values())


def test_a_trace_leaves_nothing_behind(tiny_model):
    def recordings():
        return sum(type(found) is tracing._Recording for found in gc.get_objects())

    gc.collect()
    before = recordings()
    assert Probe(tiny_model(), TEXT).trace.layers
    assert recordings() == before


def test_methods_leave_the_shared_encoder_alone_and_agree_across_threads(tiny_model):
    model = tiny_model("prototex")
    network, texts = get_encoder(model.encoder).network, model.corpus.test.texts[:4]

    def state():
        modules = [(type(m), len(m._forward_hooks), m.training) for m in network.modules()]
        return network.config._attn_implementation, modules, [(p.requires_grad, p.grad) for p in network.parameters()]

    def work(text):
        return judge(Probe(model, text), list(METHODS.values())), model.predict_proba([text]).tolist()

    before, alone = state(), list(map(work, texts))
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(work, texts)) == alone
    assert state() == before and before[0] == "sdpa"
