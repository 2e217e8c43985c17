import numpy as np
import pytest
import safetensors.numpy
import torch

from napari_lymphcad.learn import inference
from napari_lymphcad.learn.inference import Predictor
from napari_lymphcad.learn.torch_unet import TorchUNet
from napari_lymphcad.learn.unet import REACH_PX, layer_shapes
from napari_lymphcad.nuclei.network_input import network_input
from napari_lymphcad.nuclei.segmenters import WEIGHTS


@pytest.fixture
def weights():
    return safetensors.numpy.load_file(WEIGHTS)


def plain(weights, **options):
    return Predictor(weights, network_input, **{"device": "cpu", "precision": torch.float32, **options})


@pytest.mark.parametrize("height", [8, 96, 104, 304])
def test_streaming_equals_one_pass(weights, rendered, height):
    rgb = rendered[0][:height, :64].copy()
    with torch.no_grad():
        whole = TorchUNet.from_weights(weights)(torch.from_numpy(network_input(rgb)).permute(2, 0, 1)[None])[0]
    assert np.allclose(plain(weights)(rgb), whole, atol=1e-3)


def test_nothing_beyond_the_stated_reach_matters(weights, rendered):
    rgb, other = rendered[0][:64, :208].copy(), rendered[0][:64, :208].copy()
    other[:, 96:104] = 0
    changed = np.flatnonzero((plain(weights)(rgb) != plain(weights)(other)).any((0, 1)))
    assert 96 - REACH_PX <= changed.min() < 80
    assert changed.max() < 104 + REACH_PX


def test_folding_the_normalization_keeps_the_output():
    model, image = TorchUNet(layer_shapes((4, 8, 8), 3), normalized=True), torch.randn(2, 3, 32, 32)
    model(image)
    assert torch.allclose(model.eval()(image), TorchUNet.from_weights(model.to_weights())(image), atol=1e-4)


def test_bfloat16_finds_the_same_pixels(weights, rendered):
    rgb = rendered[0][:128, :128].copy()
    assert ((plain(weights, precision=torch.bfloat16)(rgb)[0] > 0) == (plain(weights)(rgb)[0] > 0)).mean() > 0.99


@pytest.mark.parametrize(("capability", "precision"), [("avx2", torch.float32), ("avx512_bf16", torch.bfloat16)])
def test_precision_follows_the_processor(monkeypatch, capability, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {capability: True})
    assert inference.best_cpu_precision() == precision


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a GPU that fails")
def test_a_failing_gpu_falls_back_to_the_cpu(weights, rendered, monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    predictor, rgb = plain(weights, device=None), rendered[0][:64, :64].copy()
    monkeypatch.undo()
    assert predictor.device == "cuda"
    assert np.array_equal(predictor(rgb), plain(weights)(rgb))
    assert "continuing on the CPU" in caplog.text
