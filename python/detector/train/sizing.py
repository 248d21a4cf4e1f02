"""An input size that suits a data set."""

from __future__ import annotations

import math

import numpy as np

from .dataset import Sample
from .pictures import decode

STEP = 32
LEAST_OBJECT_SIDE = 32  # Two cells of the built-in model's finest grid.
LONGEST_SIDE = 640  # Beyond it, time grows faster than most would expect of a default.
PICTURES_MEASURED = 15


def fitting_size(samples: list[Sample], least_pixels: int) -> tuple[int, int]:
    """Of the pictures' usual shape, and large enough for the class with the smallest objects, if the pictures are."""
    measured = samples[:: math.ceil(len(samples) / PICTURES_MEASURED)]
    shapes = np.array([decode(sample.picture, 1).shape[1::-1] for sample in measured])
    aspect = float(np.clip(np.median(shapes[:, 0] / shapes[:, 1]), 1 / 4, 4))
    labels = np.concatenate([sample.labels for sample in samples])
    areas = (np.median(labels[labels[:, 0] == label, 3:].prod(1)) for label in np.unique(labels[:, 0]))
    wanted = LEAST_OBJECT_SIDE**2 / max(float(min(areas, default=1)), 1e-9)
    most = min(float(np.median(shapes.prod(1))), LONGEST_SIDE**2 * min(aspect, 1 / aspect))
    pixels = max(least_pixels, min(wanted, most))
    width, height = (STEP * max(round(math.sqrt(pixels * ratio) / STEP), 1) for ratio in (aspect, 1 / aspect))
    return width, height
