"""`gpus=0` keeps the driver off a GPU that torch reports."""

import os

import pytest
import torch

import newstune
from newstune.core.device_limits import restrict_gpu_access
from newstune.models.encoder import cache
from newstune.models.encoder.config import EncoderConfig
from newstune.models.nn.device import get_default_device


@pytest.fixture
def unusable_gpu(monkeypatch):
    """Make torch report a GPU in this process, and fail any attempt to initialize CUDA."""

    def fail_initialization():
        raise AssertionError("CUDA was initialized")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", fail_initialization)


@pytest.mark.parametrize(("gpus", "expected"), [(0, "cpu"), (0.5, "cuda"), (None, "cuda")])
@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("model_search.driver", "search_profiler"),
        ("model_search.driver", "search_pairs"),
        ("model_search.driver", "search_triggers"),
        ("weight_search.driver", "search_weights"),
        ("pipeline_search", "search_all"),
    ],
)
def test_gpus_setting_selects_driver_device_until_search_ends(
    module, function, gpus, expected, unusable_gpu, monkeypatch, tmp_path
):
    def raise_device(*_):
        raise RuntimeError(get_default_device().type)

    monkeypatch.setattr(f"newstune.search.{module}.{function}", raise_device)
    with pytest.raises(RuntimeError, match=f"^{expected}$"):
        getattr(newstune, function)(corpus="sample", gpus=gpus, out=tmp_path)
    assert get_default_device().type == "cuda"


@pytest.mark.parametrize(
    "command",
    [
        "search profiler --trials 1 --seeds 1 --set finalists=1 --set fixed.epochs=1",
        "reproduce profiler --seeds 1 --variant basic --set epochs=1 --set width=8",
    ],
)
def test_command_with_zero_gpus_never_initializes_cuda(
    command, ray_running, unusable_gpu, cli, tmp_path
):
    visible_devices = os.environ.get("CUDA_VISIBLE_DEVICES")
    exit_code, _, stderr = cli(
        *command.split(), "--corpus", "sample", "--gpus", 0, "--out", tmp_path
    )
    assert exit_code == 0, stderr
    assert get_default_device().type == "cuda"
    assert os.environ.get("CUDA_VISIBLE_DEVICES") == visible_devices


def test_load_encoder_does_not_reuse_encoder_across_devices(unusable_gpu, monkeypatch):
    monkeypatch.setattr(cache, "Encoder", lambda *_: get_default_device().type)
    config = EncoderConfig(name="unused/mock")
    device_before = cache.load_encoder(config)
    with restrict_gpu_access(0):
        device_inside = cache.load_encoder(config)
    assert (device_before, device_inside, cache.load_encoder(config)) == ("cuda", "cpu", "cuda")
