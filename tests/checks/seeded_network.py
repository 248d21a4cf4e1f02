"""Seeded weights for a .cfg, and generated pictures. Nothing here calls the program.

With plain random weights, a deep network's values die out or overflow, and its heads forget the picture. So each
convolution is scaled on what it really receives, layer by layer, as in LSUV initialisation (Mishkin and Matas, 2015).
The forward pass that this needs only sets scales: it judges nothing.
"""

from __future__ import annotations

import re
import struct
import sys
from pathlib import Path
from typing import Any, BinaryIO, Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rig import ROOT

sys.path.append(str(ROOT / "bench"))

from networks import read_sections  # noqa: E402

Array = Any
COMMON_CLASSES = 4  # The others are rare, as in a trained network.
# The share of each channel's mean that its bias takes away. With none the picture fades with depth, and with all of it
# rounding errors grow until 16-bit results cannot be judged.
CENTRING = 0.25
ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "leaky": lambda x: np.maximum(x, 0.1 * x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "linear": lambda x: x,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
}


def picture(width: int, height: int, seed: int) -> Array:
    """RGB bytes: ellipses of many sizes and colours, with grain."""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    pixels = np.full((height, width, 3), random.uniform(0, 255, 3))
    for radius in np.geomspace(0.5, 0.04, 40):
        centre, radii = random.uniform(0, 1, 2), radius * random.uniform(0.5, 1.5, 2)
        pixels[np.hypot((x - centre[0]) / radii[0], (y - centre[1]) / radii[1]) < 1] = random.uniform(0, 255, 3)
    return (pixels + random.normal(0, 12, pixels.shape)).clip(0, 255).astype(np.uint8)


def windows(maps: Array, size: int, stride: int, padding: int, fill: float) -> Array:
    """Indexed by channel, row, column, and the row and column within the window."""
    sides = (padding // 2, padding - padding // 2)
    padded = np.pad(maps, ((0, 0), sides, sides), constant_values=fill)
    return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]


def head_channels(filters: int, classes: int) -> tuple[Array, Array]:
    """The mean and the spread of each. Boxes are large and alike, so that many overlap and suppression has work."""
    means = np.r_[0, 0, 0.8, 0.8, 0, np.full(classes, -6)]
    means[5 + np.linspace(0, classes - 1, COMMON_CLASSES, dtype=int)] = 0
    spreads = np.r_[1, 1, 0.3, 0.3, 1, np.ones(classes)]
    return np.resize(means, filters), np.resize(spreads, filters)


def write_convolution(
    keys: dict[str, str], maps: Array, classes: int | None, random: np.random.Generator, file: BinaryIO
) -> Array:
    """Returns its output. `classes` is given if a head follows."""
    filters, size, groups = (int(keys.get(key, 1)) for key in ("filters", "size", "groups"))
    patches = windows(maps, size, int(keys.get("stride", 1)), size // 2 * 2 * int(keys.get("pad", 0)), 0)
    height, width = patches.shape[1:3]
    columns = patches.transpose(0, 3, 4, 1, 2).reshape(groups, -1, height * width)
    kernel = random.random((groups, filters // groups, columns.shape[1]), np.float32) - 0.5
    sums = (kernel @ columns).reshape(filters, -1)
    offsets = sums.mean(1) * (1 if classes else CENTRING)
    sums -= offsets[:, None]
    means, spreads = head_channels(filters, classes) if classes else (0, np.ones(filters))
    gains, biases = spreads / sums.std(), means + spreads * random.uniform(-0.3, 0.3, filters)
    if int(keys.get("batch_normalize", 0)):
        # Variances are large, because OpenCV adds 1e-6 to them where Darknet adds 1e-5.
        scales, variances = random.uniform(0.7, 1.3, filters), random.uniform(12, 20, filters)
        kernel_gains = 4 * gains
        parts = [biases, scales, kernel_gains * offsets, variances]
        gains = kernel_gains * scales / np.sqrt(variances)
    else:
        parts, kernel_gains = [biases - gains * offsets], gains
    kernel *= kernel_gains.astype(np.float32).reshape(groups, -1, 1)
    for part in (*parts, kernel):
        part.astype("<f4", copy=False).tofile(file)
    output = ACTIVATIONS[keys["activation"]](sums * gains[:, None] + biases[:, None])
    return output.astype(np.float32).reshape(filters, height, width)


def write_network(cfg: Path, width: int, height: int, folder: Path, seed: int) -> tuple[Path, Path]:
    """Writes a copy of the .cfg with that input size, and weights that are scaled for `picture(..., seed)`."""
    copy, weights = folder / cfg.name, folder / f"{cfg.stem}.weights"
    text = re.sub(r"(?m)^width *=.*", f"width={width}", cfg.read_text())
    copy.write_text(re.sub(r"(?m)^height *=.*", f"height={height}", text))
    layers = read_sections(copy)[1:]
    random = np.random.default_rng(seed)
    maps = picture(width, height, seed).transpose(2, 0, 1) / np.float32(255)
    outputs: list[Array] = []
    with weights.open("wb") as file:
        file.write(struct.pack("<iiiQ", 0, 2, 5, 0))
        for (kind, keys), (following, its_keys) in zip(layers, [*layers[1:], ("", {})]):
            if kind == "convolutional":
                classes = int(its_keys["classes"]) if following == "yolo" else None
                maps = write_convolution(keys, maps, classes, random, file)
            elif kind == "maxpool":
                size = int(keys["size"])
                maps = windows(maps, size, int(keys.get("stride", 1)), size - 1, -np.inf).max((3, 4))
            elif kind == "route":
                groups, chosen = int(keys.get("groups", 1)), int(keys.get("group_id", 0))
                maps = np.concatenate([np.split(outputs[int(i)], groups)[chosen] for i in keys["layers"].split(",")])
            elif kind == "shortcut":
                other = outputs[int(keys["from"])][: len(maps)]
                added = np.pad(other, ((0, len(maps) - len(other)), (0, 0), (0, 0)))
                maps = ACTIVATIONS[keys.get("activation", "linear")](maps + added)
            elif kind == "upsample":
                stride = int(keys.get("stride", 2))
                maps = maps.repeat(stride, 1).repeat(stride, 2)
            elif kind != "yolo":
                sys.exit(f"{cfg}: no weights can be scaled through [{kind}]; add it to {Path(__file__).name}")
            outputs.append(maps)
    return copy, weights
