"""Where an encoder runs, on a machine that may have no GPU."""

import os

import pytest
import torch

from pnlm import PnlmError, PnlmWarning
from pnlm.architectures.pooling import Pooling, PoolingSpec
from pnlm.cli import main
from pnlm.common import devices
from pnlm.common.devices import DEVICE_VARIABLE, chosen_device, is_out_of_memory, share_of_cores, using_device
from pnlm.encoders import Encoder, describe_encoder, encoder
from pnlm.encoders.encoder import load_network
from tests.support.gpu import simulated_gpu

MEMORY_ERRORS = [
    torch.OutOfMemoryError(),
    torch.AcceleratorError("CUDA error: out of memory\nCUDA kernel errors might be asynchronously reported"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    RuntimeError("MPS backend out of memory (MPS allocated: 8.90 GiB, other allocations: 1.02 GiB)"),
]
NO_KERNEL = torch.AcceleratorError("CUDA error: no kernel image is available for execution on the device")


@pytest.fixture
def gpus(monkeypatch):
    def pretend(kind, count=1, error=None):
        def ones(*shape, device=None):
            if device and error:
                raise error
            return real_ones(*shape)

        devices._working_device.cache_clear()
        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda: torch.device(kind))
        monkeypatch.setattr(torch.accelerator, "is_available", lambda: kind is not None)
        monkeypatch.setattr(torch.accelerator, "device_count", lambda: count)

    real_ones = torch.ones
    monkeypatch.delenv(DEVICE_VARIABLE, raising=False)
    yield pretend
    devices._working_device.cache_clear()


@pytest.fixture
def tf32_allowed():
    products = torch.backends.cuda.matmul
    before, products.fp32_precision = products.fp32_precision, "tf32"
    yield
    products.fp32_precision = before


def test_the_best_device_is_taken_unless_another_is_chosen(gpus, monkeypatch):
    gpus(None)
    assert chosen_device() == torch.device("cpu")
    gpus("cuda", 2)
    monkeypatch.setenv("LOCAL_RANK", "1")
    with using_device("cpu"), using_device(None):
        assert (chosen_device(), os.environ[DEVICE_VARIABLE]) == (torch.device("cpu"), "cpu")
    assert chosen_device() == torch.device("cuda:1") and DEVICE_VARIABLE not in os.environ


@pytest.mark.parametrize(
    ("found", "asked", "message"),
    [(None, "cuda", "no cuda device"), ("cuda", "mps", "no mps device"), ("cuda", "gpu", "Choose auto, cpu, cuda")],
)
def test_a_device_that_is_not_there_is_refused(gpus, found, asked, message):
    gpus(found)
    with pytest.raises(PnlmError, match=message), using_device(asked):
        pytest.fail("the work began")


@pytest.mark.parametrize(
    ("error", "cause"), [(NO_KERNEL, "can't run on the GPU .*no kernel image"), (MEMORY_ERRORS[1], "memory is full")]
)
def test_a_gpu_that_does_not_work_is_passed_over_or_refused_with_the_cause(gpus, error, cause):
    gpus("cuda", error=error)
    with pytest.warns(PnlmWarning, match=f"{cause}.*the processor is used") as said:
        assert chosen_device() == chosen_device() == torch.device("cpu")
    assert len(said) == 1
    with pytest.raises(PnlmError, match=cause), using_device("cuda"):
        pytest.fail("the work began")


def test_another_fault_is_no_lack_of_memory():
    assert not is_out_of_memory(NO_KERNEL) and not is_out_of_memory(ValueError("out of memory"))


def test_the_commands_and_the_call_take_a_device(train, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv(DEVICE_VARIABLE, "abacus")
    train(device="cpu").save(tmp_path / "model.pnlm")
    explain = ["explain", str(tmp_path / "model.pnlm"), "Good"]
    assert main([*explain, "--device", "cpu"]) == 0
    assert main(explain) == 2 and "no device 'abacus'" in capsys.readouterr().err


@pytest.mark.usefixtures("home", "tf32_allowed")
def test_a_model_made_on_a_gpu_has_no_gap_on_the_cpu(train, tiny_encoder, monkeypatch):
    spec, precisions = describe_encoder(tiny_encoder, window=31), set()
    network = load_network(spec)
    network.register_forward_pre_hook(lambda *_: precisions.add(torch.backends.cuda.matmul.fp32_precision))
    with monkeypatch.context() as patch, simulated_gpu() as gpu:
        patch.setattr(encoder, "chosen_device", lambda: gpu)
        patch.setattr(encoder, "load_network", lambda spec: network)  # transformers has its own use for `meta`
        model = train("protovote", encoder=spec.name, window=31)
        assert torch.backends.cuda.matmul.fp32_precision == "tf32"
    assert network.device == gpu and precisions == {"ieee"}
    captions = [caption.text for caption in model.head.captions]
    assert model.distances(model.encode(captions).encodings).diagonal().max() < 1e-3


def test_pooling_by_the_first_token_stays_on_the_gpu():
    pooling, states = Pooling(PoolingSpec("first", 4, 4)), torch.rand(2, 3, 4)
    with simulated_gpu() as gpu:
        weights = pooling.token_weights(states.to(gpu), torch.ones(2, 3, dtype=torch.bool).to(gpu)).cpu()
    assert weights.tolist() == [[[1, 0, 0]]] * 2


@pytest.mark.parametrize("error", MEMORY_ERRORS)
def test_a_full_gpu_is_answered_with_the_remedies(tiny_encoder, monkeypatch, error):
    def full(module, device):
        raise error

    spec = describe_encoder(tiny_encoder)
    network = load_network(spec)
    monkeypatch.setattr(encoder, "load_network", lambda spec: network)
    monkeypatch.setattr(type(network), "to", full)
    with pytest.raises(PnlmError, match=r"too little free memory.*--device cpu"):
        Encoder(spec, torch.device("meta"))


def test_launched_processes_divide_the_cores_among_them(monkeypatch):
    threads = [1]
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads[-1])
    monkeypatch.setattr(torch, "set_num_threads", threads.append)
    monkeypatch.setattr("joblib.cpu_count", lambda **_: 8)
    with share_of_cores():
        assert threads == [1]
    monkeypatch.setenv("ACCELERATE_DYNAMO_BACKEND", "NO")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with share_of_cores():
        assert threads[-1] == 4
    assert threads[-1] == 1
