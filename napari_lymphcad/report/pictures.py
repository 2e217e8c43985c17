"""The pictures of a report, as data URIs."""

import base64
from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
import shapely

from napari_lymphcad.core.arrays import Rgb
from napari_lymphcad.core.box import Box
from napari_lymphcad.slide.slide import Slide
from napari_lymphcad.workflows.grading.result import Result
from napari_lymphcad.workflows.grading.whole_slide import HEAT_UM, heat_map

CROP_UM = 28
HOTTEST = 30
"""CB/HPF at the top of the color scale."""


def data_uri(rgb: Rgb, kind: str = "jpeg") -> str:
    options = [cv2.IMWRITE_JPEG_QUALITY, 88] if kind == "jpeg" else []
    encoded = cv2.imencode(f".{kind}", rgb[..., [2, 1, 0, 3][: rgb.shape[2]]], options)[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"


def cell_picture(slide: Slide, mpp: float, x: float, y: float) -> str:
    return data_uri(slide.for_display(slide.read(*Box(int(x), int(y), 0, 0).padded(round(CROP_UM / 2 / mpp)))))


def heat_colors(per_hpf: np.ndarray) -> Rgb:
    levels = (np.nan_to_num(per_hpf) * 255 / HOTTEST).clip(0, 255).astype(np.uint8)
    return np.asarray(cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1])


def heat_picture(box: Box, result: Result) -> tuple[str, float, float]:
    """With its width and height in slide pixels. It is clear outside the follicles that are graded."""
    drawing = result["drawing"]
    graded = [
        shapely.Polygon(one["rings"][0], one["rings"][1:])
        for one in drawing["follicles"]
        if one["rings"] and not one["left_out"]
    ]
    heat, side = (
        heat_map(box, result["mpp"], graded, np.reshape(drawing["centroblasts"], (-1, 2)))[0],
        HEAT_UM / result["mpp"],
    )
    rgba = np.dstack([heat_colors(heat), np.isfinite(heat) * np.uint8(255)])
    return data_uri(rgba, "png"), heat.shape[1] * side, heat.shape[0] * side


def of_tasks(slide: Slide, mpp: float, tasks: Mapping[str, Any]) -> dict[str, list[tuple[str, str]]]:
    """By task, pictures with captions: the confirmed figures and deposits, and the most telling tiles."""

    def around(x: float, y: float, width_um: float) -> str:
        box = Box(int(x), int(y), 0, 0).padded(round(width_um / 2 / mpp)).clipped(slide.box)
        return data_uri(slide.for_display(slide.read_reduced(box, max(box.width / 240, 1))))

    deposits = [one for one in tasks.get("metastasis", {}).get("deposits", ()) if one["verdict"] == "confirmed"]
    return {
        "mitoses": [(cell_picture(slide, mpp, x, y), "") for x, y in tasks.get("mitoses", {}).get("figures", ())[:60]],
        "metastasis": [
            (around(one["x"], one["y"], 150 + 1300 * one["longest_mm"]), f"{one['longest_mm']:.2f} mm")
            for one in deposits[:12]
        ],
        "tissue": [(around(*Box(*box).center, box[2] * mpp), "") for box in tasks.get("tissue", {}).get("telling", ())],
    }
