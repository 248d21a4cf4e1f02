"""Fits a .cfg to a data set: classes, filters and anchors."""

from __future__ import annotations

import numpy as np

from .cfg import Section
from .labels import Floats
from .layers import read_mask

KMEANS_ROUNDS = 100


def concentric_iou(sizes: Floats, anchors: Floats) -> Floats:
    """[size, anchor]"""
    shared = np.minimum(sizes[:, None, 0], anchors[:, 0]) * np.minimum(sizes[:, None, 1], anchors[:, 1])
    overlap: Floats = shared / (sizes.prod(1)[:, None] + anchors.prod(1) - shared)
    return overlap


def fit_anchors(sizes: Floats, count: int) -> Floats:
    """k-means by IoU, in ascending area. Seeding at quantiles of area needs no luck, and works with few boxes."""
    sizes = np.maximum(sizes, 1)
    sizes = sizes[np.argsort(sizes.prod(1), kind="stable")]
    anchors = sizes[((np.arange(count) + 0.5) / count * len(sizes)).astype(int)]
    for _ in range(KMEANS_ROUNDS):
        owners = concentric_iou(sizes, anchors).argmax(1)
        before = anchors.copy()
        for owner in np.unique(owners):
            anchors[owner] = np.median(sizes[owners == owner], 0)
        if np.array_equal(before, anchors):
            break
    fitted: Floats = anchors[np.argsort(anchors.prod(1), kind="stable")]
    return fitted


def head_sections(sections: list[Section]) -> list[Section]:
    return [section for section in sections if section.kind == "yolo"]


def set_classes(sections: list[Section], classes: int) -> None:
    for before, section in zip(sections, sections[1:]):
        if section.kind == "yolo":
            section.values["classes"] = str(classes)
            section.values.pop("counters_per_class", None)  # Darknet aborts if it has another length.
            if before.kind == "convolutional":
                before.values["filters"] = str(len(read_mask(section)) * (classes + 5))


def set_anchors(sections: list[Section], sizes: Floats) -> None:
    """`sizes` are in pixels of the input. Only the anchors that a mask names are fitted, so none goes to waste."""
    heads = head_sections(sections)
    used = sorted({pair for head in heads for pair in read_mask(head)})
    anchors = fit_anchors(sizes, len(used))
    for head in heads:
        head.values["mask"] = ",".join(str(used.index(pair)) for pair in read_mask(head))
        head.values["anchors"] = ", ".join(f"{width:.0f},{height:.0f}" for width, height in anchors)
        head.values["num"] = str(len(used))
