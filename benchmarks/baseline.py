"""The plain scikit-image recipe that every figure is compared with."""

import numpy as np
from scipy import ndimage
from skimage import color, feature, filters, measure, segmentation

from napari_lymphcad.core.arrays import Labels, Rgb


def plain_recipe(rgb: Rgb, mpp: float) -> Labels:
    stain = filters.gaussian(color.rgb2hed(rgb)[..., 0], 0.75 / mpp)
    mask = ndimage.binary_fill_holes(stain > filters.threshold_otsu(stain))
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(mask), 0.5 / mpp)
    peaks = feature.peak_local_max(distance, min_distance=round(3 / mpp), labels=mask, exclude_border=False)
    seeds = np.zeros(mask.shape, np.int32)
    seeds[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    labels = segmentation.watershed(-distance, seeds, mask=mask)
    labels[(np.bincount(labels.ravel()) < 10 / mpp**2)[labels]] = 0
    return np.asarray(labels, np.int32)


def plain_measurements(rgb: Rgb, labels: Labels, mpp: float, *, texture: bool = True) -> dict[str, np.ndarray]:
    """The columns of `measure_nuclei` from `regionprops_table`; without `texture`, only those that it has built in."""
    vectors = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], np.cross([0.65, 0.70, 0.29], [0.07, 0.99, 0.11])])
    unmix = np.linalg.inv(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    stains = np.log10(255 / rgb.clip(1)) @ unmix[:, :2]
    lag = max(round(0.75 / mpp), 1)

    def chromatin(mask: np.ndarray, stain: np.ndarray) -> tuple[float, ...]:
        values, offsets = stain[mask], np.argwhere(mask) - np.argwhere(mask).mean(0)
        spread = offsets.T @ offsets / len(offsets)
        inverse = np.array([[spread[1, 1], -spread[0, 1]], [-spread[0, 1], spread[0, 0]]]) / max(
            np.linalg.det(spread), 1e-9
        )
        central = ((offsets @ inverse) * offsets).sum(1) / 4 <= 0.45
        across = (stain[:, lag:] - stain[:, :-lag])[mask[:, lag:] & mask[:, :-lag]]
        steps = np.r_[across, (stain[lag:] - stain[:-lag])[mask[lag:] & mask[:-lag]]] ** 2
        return (
            (values[central] if central.any() else values).mean(),
            (values if central.all() else values[~central]).mean(),
            ((values - values.mean()) ** 3).mean() / values.std() ** 3 if values.std() > 1e-3 else 0.0,
            steps.mean() if len(steps) else 0.0,
            (1 / (1 + steps / 0.05**2)).mean() if len(steps) else 1.0,
        )

    shape = [
        "label",
        "centroid",
        "area",
        "perimeter",
        "axis_major_length",
        "axis_minor_length",
        "eccentricity",
        "solidity",
    ]
    intensity = [f"intensity_{name}" for name in ("mean", "std", "min", "max")]
    table = measure.regionprops_table(labels, stains, shape + intensity)
    columns = {
        "label": table["label"],
        "x": table["centroid-1"] + 0.5,
        "y": table["centroid-0"] + 0.5,
        "area_um2": table["area"] * mpp**2,
        "perimeter_um": table["perimeter"] * mpp,
        "major_axis_um": table["axis_major_length"] * mpp,
        "minor_axis_um": table["axis_minor_length"] * mpp,
        "eccentricity": table["eccentricity"],
        "solidity": table["solidity"],
        "circularity": (4 * np.pi * table["area"] / table["perimeter"].clip(1) ** 2).clip(0, 1),
        **{f"hematoxylin_{name}": table[f"intensity_{name}-0"] for name in ("mean", "std", "min", "max")},
        **{f"eosin_{name}": table[f"intensity_{name}-1"] for name in ("mean", "std")},
    }
    if texture:
        extra = measure.regionprops_table(labels, stains[..., 0], [], extra_properties=[chromatin])
        names = ["chromatin_center", "chromatin_rim", "chromatin_skewness", "texture_contrast", "texture_homogeneity"]
        columns |= {name: extra[f"chromatin-{index}"] for index, name in enumerate(names)}
    return columns
