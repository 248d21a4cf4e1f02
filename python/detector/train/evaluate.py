"""mAP@0.5 by the rules of `detector map`."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .labels import Floats
from .network import Network
from .pictures import PictureSet

LEAST_SCORE = 0.005
NMS_LIMIT = 0.45
MATCH_IOU = 0.5
BATCH = 8
NMS_BLOCK = 256


def overlaps(a: Floats, b: Floats, exponent: float | None = None) -> Floats:
    """IoU as [a, b]. With an exponent, less the distance term of greedynms and diounms."""
    a_low, a_high = a[:, None, :2] - a[:, None, 2:] / 2, a[:, None, :2] + a[:, None, 2:] / 2
    b_low, b_high = b[:, :2] - b[:, 2:] / 2, b[:, :2] + b[:, 2:] / 2
    sides = np.maximum(np.minimum(a_high, b_high) - np.maximum(a_low, b_low), 0)
    shared = sides[..., 0] * sides[..., 1]
    iou: Floats = shared / np.maximum((a[:, 2] * a[:, 3])[:, None] + b[:, 2] * b[:, 3] - shared, 1e-20)
    if exponent is not None:
        diagonal = np.square(np.maximum(a_high, b_high) - np.minimum(a_low, b_low)).sum(2)
        iou -= (np.square(a[:, None, :2] - b[:, :2]).sum(2) / np.maximum(diagonal, 1e-20)) ** exponent
    return iou


def survivors(boxes: Floats, exponent: float | None) -> NDArray[np.bool_]:
    """Non-maximum suppression of boxes that come best first."""
    alive = np.ones(len(boxes), bool)
    for start in range(0, len(boxes), NMS_BLOCK):
        block = start + np.flatnonzero(alive[start : start + NMS_BLOCK])
        for at, spared in zip(block, overlaps(boxes[block], boxes[start:], exponent) <= NMS_LIMIT):
            if alive[at]:
                alive[at + 1 :] &= spared[at + 1 - start :]
    return alive


def judge(boxes: Floats, truths: Floats, difficult: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """For one class's boxes, best first: which are the first to claim their truth, and which count at all."""
    hits = np.zeros(len(boxes), bool)
    iou = overlaps(boxes, truths)
    matched = (iou > MATCH_IOU).any(1)
    if matched.any():
        _, first = np.unique(iou[matched].argmax(1), return_index=True)
        hits[np.flatnonzero(matched)[first]] = True
    return hits, matched | ~(overlaps(boxes, difficult) > MATCH_IOU).any(1)


def average_precision(scores: NDArray[Any], hits: NDArray[Any], truths: int) -> float:
    hits = hits[np.argsort(-scores, kind="stable")]
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / max(truths, 1))


def _records(network: Network, raw: Tensor) -> tuple[Floats, NDArray[Any], Floats]:
    """One picture's boxes, classes and scores, best first."""
    scores = raw[:, 4:5].sigmoid() * raw[:, 5:].sigmoid()
    slot, label = (scores > LEAST_SCORE).nonzero().unbind(1)
    score, order = scores[slot, label].sort(descending=True, stable=True)
    slot, label = slot[order], label[order]
    return network.boxes(raw[slot], slot).cpu().numpy(), label.cpu().numpy(), score.cpu().numpy()


def class_precisions(network: Network, pictures: PictureSet, most_boxes: int | None = None) -> list[float]:
    """The average precision of each class. `most_boxes`, per class and picture, bounds a half-trained network's NMS."""
    network.eval()
    scores: list[list[NDArray[Any]]] = [[np.empty(0)] for _ in range(network.classes)]
    hits: list[list[NDArray[Any]]] = [[np.empty(0, bool)] for _ in range(network.classes)]
    for start in range(0, len(pictures), BATCH):
        indices = np.arange(start, min(start + BATCH, len(pictures)))
        with torch.no_grad():
            batch = network(pictures.take(indices).permute(0, 3, 1, 2) / 255)
        for index, raw in zip(indices, batch):
            boxes, labels, score = _records(network, raw)
            unboxed = boxes / np.tile(pictures.extents[index], 2)  # NMS measures distances in the picture's own units.
            for label in np.unique(labels):
                own = np.flatnonzero(labels == label)[:most_boxes]
                own = own[survivors(unboxed[own], network.nms_exponent)]
                truths, hard = (
                    rows[index][rows[index][:, 0] == label, 1:] for rows in (pictures.labels, pictures.difficult)
                )
                hit, counted = judge(boxes[own], truths, hard)
                scores[label].append(score[own][counted])
                hits[label].append(hit[counted])
    counts = np.bincount(np.concatenate(pictures.labels)[:, 0].astype(int), minlength=network.classes)
    return [average_precision(np.concatenate(s), np.concatenate(h), int(n)) for s, h, n in zip(scores, hits, counts)]
