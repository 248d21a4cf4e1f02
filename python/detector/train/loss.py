"""Which slots answer for which objects, and what their errors cost."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F

from .labels import Floats
from .network import Network
from .pictures import to_device

LARGEST_RATIO = 3.0  # Between an object's side and its anchor's.
BOX_WEIGHT = 5.0
TINY = 1e-9


def assign(network: Network, boxes: Floats) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pairs of a row of `boxes` (centre and size) and a slot.

    An object goes to its best anchor and to all of a like size, in its own cell and in the nearer neighbour along each
    axis, if scale_x_y lets that cell reach it. None of this depends on the network's output, so the host does it.
    """
    heads = list(network.heads.values())
    anchors = np.array([anchor for head in heads for anchor in head.anchors]) / (network.input.w, network.input.h)
    misfit = np.abs(np.log(boxes[:, None, 2:] / anchors)).max(2)
    fits = (misfit < math.log(LARGEST_RATIO)) | (misfit == misfit.min(1, keepdims=True))
    rows, slots = [], []
    first_anchor = first_slot = 0
    for head in heads:
        count, grid = len(head.anchors), np.array([head.shape.w, head.shape.h])
        row, anchor = np.nonzero(fits[:, first_anchor : first_anchor + count])
        centre = boxes[row, :2] * grid
        own = np.minimum(centre.astype(int), grid - 1)
        nearer = np.where(centre - own < 0.5, -1, 1)
        for axes in ((0, 0), (1, 0), (0, 1)):
            cell = own + nearer * axes
            reached = (np.abs(centre - cell - 0.5) < head.scale_xy / 2) | (cell == own)
            usable = (reached & (cell >= 0) & (cell < grid)).all(1)
            rows.append(row[usable])
            slots.append((first_slot + (cell[:, 1] * grid[0] + cell[:, 0]) * count + anchor)[usable])
        first_anchor += count
        first_slot += count * int(grid.prod())
    return np.concatenate(rows), np.concatenate(slots)


def complete_iou(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and CIoU (Zheng et al. 2020), which also counts the distance between centres and the aspect."""
    a_low, a_high = a[:, :2] - a[:, 2:] / 2, a[:, :2] + a[:, 2:] / 2
    b_low, b_high = b[:, :2] - b[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2
    overlap = (torch.minimum(a_high, b_high) - torch.maximum(a_low, b_low)).clamp(min=0)
    shared = overlap[:, 0] * overlap[:, 1]  # The gradient of prod() would make the host wait for the GPU.
    iou = shared / (a[:, 2] * a[:, 3] + b[:, 2] * b[:, 3] - shared + TINY)
    diagonal = (torch.maximum(a_high, b_high) - torch.minimum(a_low, b_low)).square().sum(1)
    distance = (a[:, :2] - b[:, :2]).square().sum(1) / (diagonal + TINY)
    aspect = (torch.atan2(a[:, 2], a[:, 3] + TINY) - torch.atan2(b[:, 2], b[:, 3])).square() * (4 / math.pi**2)
    return iou, iou - distance - aspect * (aspect / (1 - iou + aspect + 1e-6)).detach()


def detection_loss(network: Network, raw: Tensor, objects: Floats) -> Tensor:
    """`objects` has rows of sample, class, centre and size. Objectness learns the IoU, so better boxes rank higher."""
    rows, slots = assign(network, objects[:, 2:])
    places = objects[rows, 0].astype(np.int64) * raw.shape[1] + slots
    place, slot, label = to_device(np.stack([places, slots, objects[rows, 1].astype(np.int64)]), raw.device)
    raw = raw.flatten(0, 1)
    chosen, objectness = raw.index_select(0, place).float(), raw[:, 4].float()
    iou, complete = complete_iou(network.boxes(chosen, slot), to_device(objects[rows, 2:], raw.device))
    quality = torch.zeros_like(objectness).scatter_reduce_(0, place, iou.detach(), "amax")
    classes = torch.zeros_like(chosen[:, 5:]).scatter_(1, label[:, None], 1.0)
    # An object of a common size has many times the slots of an unusual one, and must not count for more.
    shares = 1 / np.bincount(rows)[rows]
    weight = to_device((shares * len(rows) / max(len(objects), 1)).astype(np.float32), raw.device)
    emphasis = torch.ones_like(objectness).scatter_reduce_(0, place, weight, "amax", include_self=False)
    total = (
        BOX_WEIGHT * (weight * (1 - complete)).sum()
        + F.binary_cross_entropy_with_logits(objectness, quality, emphasis, reduction="sum")
        + F.binary_cross_entropy_with_logits(chosen[:, 5:], classes, weight[:, None], reduction="sum")
    )
    return total / max(len(rows), len(raw) // len(network.geometry))
