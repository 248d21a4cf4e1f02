"""Pictures decoded once and kept at the network's size, exactly as the engine would feed them."""

from __future__ import annotations

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from torch import Tensor

from .dataset import Sample
from .errors import TrainError, warn
from .labels import Floats
from .layers import Shape
from .progress import Progress

GREY = 128


def to_device(array: NDArray[Any], device: torch.device) -> Tensor:
    """A copy from ordinary memory would make the host wait for the GPU's queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def decode(path: Path, channels: int) -> NDArray[np.uint8]:
    """[row, column, channel], upright."""
    try:
        with Image.open(path) as file:
            picture = ImageOps.exif_transpose(file) or file
            if picture.mode.startswith("I"):  # Pillow would clip 16 bits instead of scaling them.
                picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
            return np.atleast_3d(np.asarray(picture.convert("RGB" if channels == 3 else "L")))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise TrainError(path, f"cannot decode this picture ({error})", "replace or remove it") from None


def resize(pixels: NDArray[np.uint8], width: int, height: int) -> NDArray[np.uint8]:
    """Darknet's: bilinear with the corners aligned, and no antialiasing."""
    values: NDArray[Any] = pixels
    for axis, size in enumerate((height, width)):
        last = pixels.shape[axis] - 1
        at = np.linspace(0, last, size, dtype=np.float32)
        first = at.astype(int)
        weight = (at - np.floor(at)).reshape((-1, 1, 1) if axis == 0 else (-1, 1))
        values = values.take(first, axis) * (1 - weight) + values.take(np.minimum(first + 1, last), axis) * weight
    planes: NDArray[np.uint8] = (values + 0.5).astype(np.uint8)
    return planes


def _storage(shape: tuple[int, ...], spill: Path) -> NDArray[np.uint8]:
    if np.prod(shape, dtype=np.int64) < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4:
        return np.empty(shape, np.uint8)
    with tempfile.TemporaryFile(dir=spill) as file:
        # Written out, because a full disk under a sparse mapping kills the process without a message.
        for _ in range(shape[0]):
            file.write(bytes(int(np.prod(shape[1:]))))
        file.flush()
        return np.memmap(file, np.uint8, "r+", shape=shape)


def warn_of_other_sizes(samples: list[Sample], sizes: list[tuple[int, int]]) -> None:
    others = [(one, size) for one, size in zip(samples, sizes) if min(one.stated_size) > 0 and one.stated_size != size]
    if others:
        sample, size = others[0]
        cause = "it is {}x{}, but its labels say {}x{}".format(*size, *sample.stated_size)
        remedy = "check that the labels belong to these pictures, after their EXIF rotation"
        warn(sample.picture, f"{cause}; boxes are stretched to fit {len(others)} such pictures", remedy)


class PictureSet:
    """Labels are in fractions of the network's input. A set too large for memory lies in a file under `spill`."""

    def __init__(self, samples: list[Sample], shape: Shape, letterbox: bool, spill: Path) -> None:
        self.samples, self.shape = samples, shape
        self.extents = np.ones((len(samples), 2), np.float32)  # The share of the input that each picture covers.
        pixels = _storage((len(samples), shape.h, shape.w, shape.c), spill)

        def load(index: int) -> tuple[int, int]:
            picture = decode(samples[index].picture, shape.c)
            (rows, columns), width, height = picture.shape[:2], shape.w, shape.h
            if letterbox and width * rows < height * columns:
                height = max(rows * width // columns, 1)
            elif letterbox:
                width = max(columns * height // rows, 1)
            left, top = (shape.w - width) // 2, (shape.h - height) // 2
            pixels[index] = GREY
            pixels[index, top : top + height, left : left + width] = resize(picture, width, height)
            self.extents[index] = width / shape.w, height / shape.h
            return columns, rows

        sizes = []
        with ThreadPoolExecutor(torch.get_num_threads()) as pool, Progress() as progress:
            for size in pool.map(load, range(len(samples))):
                sizes.append(size)
                if progress.due():
                    progress.show(len(sizes) / len(samples), "reading pictures")
        warn_of_other_sizes(samples, sizes)
        self.pixels = torch.from_numpy(pixels)
        self.device = torch.device("cpu")
        self.labels = [_placed(sample.labels, extent) for sample, extent in zip(samples, self.extents)]

    def __len__(self) -> int:
        return len(self.labels)

    def serve(self, device: torch.device) -> None:
        self.device = device
        if device.type == "cuda" and self.pixels.numel() < torch.cuda.mem_get_info(device)[0] // 4:
            self.pixels = self.pixels.to(device)

    def take(self, indices: NDArray[Any]) -> Tensor:
        """Bytes as [picture, row, column, channel], on the device that is served."""
        return self.pixels[to_device(indices, self.pixels.device)].to(self.device)


def _placed(labels: Floats, extent: Floats) -> Floats:
    placed = labels.copy()
    placed[:, 1:3] = (labels[:, 1:3] - 0.5) * extent + 0.5
    placed[:, 3:5] *= extent
    return placed
