"""A pretrained image network, by its Hugging Face name or from a folder. No code comes with it."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from napari_lymphcad.core.arrays import Floats, Rgb
from napari_lymphcad.core.errors import InputError
from napari_lymphcad.core.parallel import in_worker
from napari_lymphcad.learn.inference import best_device

_SIDE_PX = 224
_TIMM_RESNETS = {"resnet18": ([2, 2, 2, 2], 1), "resnet34": ([3, 4, 6, 3], 1), "resnet50": ([3, 4, 6, 3], 4)}
_TIMM_NAMES = [
    (r"^conv1", "embedder.embedder.convolution"),
    (r"^bn1", "embedder.embedder.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
    (r"conv(\d)", lambda match: f"layer.{int(match[1]) - 1}.convolution"),
    (r"bn(\d)", lambda match: f"layer.{int(match[1]) - 1}.normalization"),
    (r"^layer(\d)", lambda match: f"encoder.stages.{int(match[1]) - 1}.layers"),
]


class Backbone(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            folder = _folder_of(name)
            config = json.loads((folder / "config.json").read_text("utf-8"))
            self.network = _network(folder, config).float().eval()
        except ImportError as error:
            raise InputError(
                f"The backbone {name} needs a package that is missing ({str(error).strip().splitlines()[0]}). "
                'Run `pip install "napari-lymphcad[backbones]"`, and for a timm model `pip install timm`.'
            ) from None
        except Exception as error:  # the hub, its HTTP client and each architecture have errors of their own
            raise InputError(
                f"The backbone {name} could not be downloaded or read "
                f"({(str(error).strip() or repr(error)).splitlines()[0][:160]}). "
                "Check its name and the network, or give a folder that holds its config.json and .safetensors."
            ) from None
        preparation = folder / "preprocessor_config.json"
        stated = (
            json.loads(preparation.read_text("utf-8")) if preparation.exists() else config.get("pretrained_cfg", {})
        )
        self._mean, self._spread = (
            255 * np.array(stated.get(f"image_{key}") or stated.get(key) or usual, np.float32)
            for key, usual in (("mean", (0.485, 0.456, 0.406)), ("std", (0.229, 0.224, 0.225)))
        )
        self.digest = hashlib.sha256(
            b"".join(p.detach().flatten()[:16].numpy().tobytes() for p in self.parameters())
        ).hexdigest()[:16]
        self.device = best_device()
        self.to(self.device)

    def forward(self, tiles: Sequence[Rgb]) -> Tensor:
        """The mean of the last layer, and for a transformer also its class token."""
        pixels = (np.stack([cv2.resize(tile, (_SIDE_PX,) * 2) for tile in tiles]) - self._mean) / self._spread
        hidden: Tensor = self.network(
            pixel_values=torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self.device)
        ).last_hidden_state
        return (hidden.mean((2, 3)) if hidden.ndim == 4 else torch.cat([hidden[:, 0], hidden[:, 1:].mean(1)], 1)).cpu()

    @torch.no_grad()
    def embedded(self, tiles: Sequence[Rgb]) -> Floats:
        if in_worker():
            torch.set_num_threads(1)
        return np.concatenate([self(tiles[at : at + 4]).numpy() for at in range(0, len(tiles), 4)])


@lru_cache(1)
def backbone_named(name: str) -> Backbone:
    return Backbone(name)


def _folder_of(name: str) -> Path:
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    try:
        if any((held := Path(snapshot_download(name, local_files_only=True))).glob("*.safetensors")):
            return held
    except OSError:
        pass
    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors"]))


def _network(folder: Path, config: Mapping[str, Any]) -> nn.Module:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if config.get("architecture") not in _TIMM_RESNETS:
        return transformers.AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    # timm needs torchvision, which the CPU builds of torch do not always have a match for.
    depths, growth = _TIMM_RESNETS[config["architecture"]]
    widths, kind = [growth * width for width in (64, 128, 256, 512)], "basic" if growth == 1 else "bottleneck"
    network, weights = (
        transformers.ResNetModel(transformers.ResNetConfig(depths=depths, hidden_sizes=widths, layer_type=kind)),
        {},
    )
    for key, values in safetensors.torch.load_file(folder / "model.safetensors").items():
        for old, new in _TIMM_NAMES:
            key = re.sub(old, new, key)  # type: ignore[call-overload]
        weights[key] = values
    network.load_state_dict({key: weights[key] for key in network.state_dict()})
    return network
