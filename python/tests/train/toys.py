"""Small networks and data sets."""

import numpy as np
import torch
from detector.train.cfg import read_cfg
from detector.train.network import Network
from PIL import Image, ImageDraw


def conv(filters=8, size=3, activation="leaky", more=""):
    return f"[convolutional] {more} filters={filters} size={size} pad=1 batch_normalize=1 activation={activation} "


def head(classes=2, more="", activation="linear"):
    return (
        f"[convolutional] filters={2 * (classes + 5)} size=1 activation={activation} "
        f"[yolo] {more} mask=0,1 anchors=12,14,22,20,30,40 num=3 classes={classes} "
    )


def write_cfg(path, layers, net=""):
    """Words become lines. The first of two equal keys counts, so `net` and `more` override."""
    path.write_text("\n".join(f"[net] {net} width=64 height=64 channels=3 {layers}".split()) + "\n")
    return path


def learner_layers(classes=2):
    return conv(8, more="stride=2") + conv(16, more="stride=2") * 2 + conv(16) * 2 + head(classes, "scale_x_y=2")


def seeded_network(cfg, seed=0):
    """No value is at its default, and the signal neither fades nor grows on its way."""
    torch.manual_seed(seed)
    network = Network(read_cfg(cfg))
    for index, layer in network.convolutions().items():
        *vectors, kernel = layer.arrays()
        kernel.normal_(0, (0.5 if index + 1 in network.heads else 1.3) / kernel[0].numel() ** 0.5)
        for vector, middle in zip(vectors, (0, 1, 0, 1)):
            vector.uniform_(middle - 0.3, middle + 0.3)
    return network.eval()


def write_shapes(pictures, labels=None, count=40):
    """Red (class 0) and blue (class 1) rectangles on noise."""
    labels = labels or pictures
    for folder in (pictures, labels):
        folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(1)
    for number in range(count):
        picture = Image.fromarray(random.integers(90, 160, (60, 96, 3), np.uint8))
        lines = []
        for start in (0, 48):
            label, (w, h) = random.integers(2), random.integers(16, 32, 2)
            x, y = start + random.integers(48 - w), random.integers(60 - h)
            ImageDraw.Draw(picture).rectangle((x, y, x + w - 1, y + h - 1), ("red", "blue")[label])
            lines.append(f"{label} {(x + w / 2) / 96} {(y + h / 2) / 60} {w / 96} {h / 60}\n")
        picture.save(pictures / f"{number}.png")
        (labels / f"{number}.txt").write_text("".join(lines))
    return pictures
