"""Run trained weights on the fastest hardware that works."""

import logging
from collections.abc import Callable, Mapping

import numpy as np
import torch

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.parallel import in_worker
from napari_lymphcad.learn.streaming import RowStream
from napari_lymphcad.learn.torch_unet import TorchUNet

_STRIP_ROWS = 96
_log = logging.getLogger(__name__)


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def best_cpu_precision() -> torch.dtype:
    """bfloat16 where the processor has instructions for it; elsewhere it is emulated, and slow."""
    capabilities = torch.cpu.get_capabilities()
    return torch.bfloat16 if capabilities.get("avx512_bf16") or capabilities.get("amx_bf16") else torch.float32


class Predictor:
    """A U-Net ready to run, from any thread. If the GPU fails, the work goes on on the CPU."""

    def __init__(
        self,
        weights: Mapping[str, Floats],
        prepare: Callable[[Rgb], Floats],
        *,
        device: str | None = None,
        precision: torch.dtype | None = None,
    ) -> None:
        self._weights, self._prepare = weights, prepare
        self.device, self._cpu_precision = device or best_device(), precision or best_cpu_precision()
        self._models: dict[tuple[str, torch.dtype], TorchUNet] = {}

    def __call__(self, rgb: Rgb) -> Floats:
        """(outputs, H, W) maps for an image whose sides are multiples of the U-Net's stride."""
        if (device := self.device) != "cpu":
            try:
                return self._run(rgb, device, torch.float32, len(rgb))
            except (RuntimeError, AssertionError) as error:  # torch asserts when it was built without the device
                _log.warning("The %s device failed (%s); continuing on the CPU.", device, str(error).splitlines()[0])
                self.device = "cpu"
        if in_worker():
            torch.set_num_threads(1)
        return self._run(rgb, "cpu", self._cpu_precision, _STRIP_ROWS)

    @torch.inference_mode()
    def whole(self, rgb: Rgb) -> Floats:
        """In one pass on the CPU, for a network that sees too far to be run in strips."""
        if in_worker():
            torch.set_num_threads(1)
        image = torch.from_numpy(self._prepare(rgb))[None].permute(0, 3, 1, 2)
        return np.asarray(self._model("cpu", torch.float32)(image)[0].numpy())

    def _model(self, device: str, precision: torch.dtype) -> TorchUNet:
        if (device, precision) not in self._models:
            model = TorchUNet.from_weights(self._weights).channels_last().to(device, precision)
            self._models[device, precision] = model
        return self._models[device, precision]

    @torch.inference_mode()
    def _run(self, rgb: Rgb, device: str, precision: torch.dtype, strip_rows: int) -> Floats:
        stream = RowStream(self._model(device, precision))
        maps, done = np.empty((len(self._weights["head.bias"]) // 4, *rgb.shape[:2]), np.float32), 0
        for top in range(0, len(rgb), strip_rows):
            strip = torch.from_numpy(self._prepare(rgb[top : top + strip_rows]))[None].permute(0, 3, 1, 2)
            rows = stream.feed(strip.to(device, precision), last=top + strip_rows >= len(rgb))[0]
            torch.from_numpy(maps)[:, done : done + rows.shape[1]] = rows
            done += rows.shape[1]
        return maps
