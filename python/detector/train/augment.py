"""Random batches. The host draws the numbers and moves the boxes; the device moves the pixels, all at once.

Four pictures are laid out two by two, each a unit square, and a window of random place, zoom and aspect is cut out.
A plain sample is the same with three of the pictures blank and the window over the first.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .labels import Floats
from .pictures import GREY, PictureSet, to_device

LEAST_VISIBLE = 0.2  # Of a box's area.
LEAST_PIXELS = 2
LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class Augmentation:
    mosaic: float = 0.5  # The share of samples made of four pictures.
    mixup: float = 0.0  # The share of samples blended with another.
    zoom: float = 1.4  # The largest factor, either way; likewise the next two.
    aspect: float = 1.2
    colour: float = 1.4
    hue: float = 0.03  # In turns.
    flip: bool = True


def _factors(random: np.random.Generator, largest: float, *shape: int) -> NDArray[Any]:
    return np.power(largest, random.uniform(-1, 1, shape))


def _move_boxes(
    pictures: PictureSet, tiles: NDArray[Any], shown: NDArray[Any], centre: NDArray[Any], span: NDArray[Any]
) -> Floats:
    """Rows of sample, class, centre and size. A negative span mirrors."""
    parts = [pictures.labels[tile] for tile in tiles[shown]]
    sample, tile = np.repeat(np.argwhere(shown), [len(part) for part in parts], 0).T
    labels = np.concatenate(parts)
    corners = np.stack([labels[:, 1:3] - labels[:, 3:5] / 2, labels[:, 1:3] + labels[:, 3:5] / 2]).clip(0, 1)
    corners = (corners + np.stack([tile % 2, tile // 2], 1) - centre[sample]) / span[sample] + 0.5
    whole = np.abs(corners[1] - corners[0])
    corners = corners.clip(0, 1)
    size = np.abs(corners[1] - corners[0])
    large = (size * (pictures.shape.w, pictures.shape.h)).min(1) >= LEAST_PIXELS
    kept = large & (size.prod(1) >= LEAST_VISIBLE * whole.prod(1))
    rows: Floats = np.column_stack([sample, labels[:, 0], corners.mean(0), size])[kept].astype(np.float32)
    return rows


def _move_pixels(
    pictures: PictureSet, tiles: NDArray[Any], shown: NDArray[Any], centre: NDArray[Any], span: NDArray[Any]
) -> Tensor:
    """[sample, channel, row, column] with grey as 0, which is what sampling gives beyond the edges."""
    count, (channels, height, width), device = len(tiles), pictures.shape, pictures.device
    pixels = pictures.take(tiles.ravel()).masked_fill_(to_device(~shown.reshape(-1, 1, 1, 1), device), GREY)
    sheet = pixels.view(count, 2, 2, height, width, channels).permute(0, 5, 1, 3, 2, 4)
    sheet = sheet.reshape(count, channels, 2 * height, 2 * width).float().sub_(GREY)
    window = to_device(np.stack([centre - 1, span]).astype(np.float32), device)
    across, down = (
        window[0, :, axis, None] + window[1, :, axis, None] * ((torch.arange(size, device=device) + 0.5) / size - 0.5)
        for axis, size in enumerate((width, height))
    )
    grid = torch.stack([across[:, None].expand(-1, height, -1), down[:, :, None].expand(-1, -1, width)], 3)
    return F.grid_sample(sheet, grid, align_corners=False)


def _recolour(pixels: Tensor, how: Augmentation, random: np.random.Generator) -> Tensor:
    """Hue, saturation, contrast and brightness as one affine map, which also scales to 0..1."""
    count, channels = pixels.shape[:2]
    saturation, contrast, brightness = _factors(random, how.colour, 3, count, 1, 1)
    matrix = np.ones((count, 1, 1))
    if channels == 3:
        angle = random.uniform(-1, 1, (count, 1, 1)) * how.hue * 2 * np.pi
        quarter_turn = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / np.sqrt(3)  # About the grey axis.
        turn = np.cos(angle) * np.eye(3) + np.sin(angle) * quarter_turn + (1 - np.cos(angle)) / 3
        matrix = (saturation * np.eye(3) + (1 - saturation) * LUMA) @ turn
    matrix = matrix * np.sqrt(contrast) * brightness / 255
    affine = np.concatenate([matrix, np.broadcast_to(brightness * GREY / 255, (count, channels, 1))], 2)
    terms = to_device(affine.astype(np.float32), pixels.device)[..., None, None]
    result = terms[:, :, channels]
    for channel in range(channels):
        result = torch.addcmul(result, terms[:, :, channel], pixels[:, channel, None])
    return result.clamp_(0, 1)


def augment(
    pictures: PictureSet, indices: NDArray[Any], how: Augmentation, random: np.random.Generator
) -> tuple[Tensor, Floats]:
    """The network's input, and rows of sample, class, centre and size."""
    count = len(indices)
    mosaic = random.random((count, 1)) < how.mosaic
    tiles = np.column_stack([indices, random.integers(len(pictures), size=(count, 3))])
    shown = mosaic | (np.arange(4) == 0)
    span = _factors(random, how.zoom, count, 1) * _factors(random, how.aspect, count, 1) ** np.array([0.5, -0.5])
    span *= np.where(mosaic, np.sqrt(how.zoom), 1)  # A mosaic is there to supply small objects.
    leeway = np.abs(np.where(mosaic, 2, 1) - span) / 2 + 0.05
    centre = np.where(mosaic, 1, 0.5) + random.uniform(-1, 1, (count, 2)) * leeway
    if how.flip:
        span[:, 0] *= random.choice([-1, 1], count)
    boxes = _move_boxes(pictures, tiles, shown, centre, span)
    pixels = _recolour(_move_pixels(pictures, tiles, shown, centre, span), how, random)

    blended = min(int(random.binomial(count, how.mixup)), count // 2)
    if blended:  # The first samples each take in one of the last.
        pixels[:blended].lerp_(pixels[-blended:], 0.5)
        borrowed = boxes[boxes[:, 0] >= count - blended]
        borrowed[:, 0] -= count - blended
        boxes = np.concatenate([boxes, borrowed])
    return pixels.contiguous(memory_format=torch.channels_last), boxes
