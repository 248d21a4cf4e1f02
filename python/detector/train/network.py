"""The network that a .cfg describes."""

from __future__ import annotations

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from .cfg import Section
from .errors import TrainError
from .layers import LAYERS, Convolution, Layer, Shape, Upsample, Yolo

LARGEST_SIDE = 8192
FIRST_OBJECTNESS = -5.0  # Nearly all slots are empty; starting there spares the first steps a huge loss.
NECK_CONVOLUTIONS = 3


def read_sources(section: Section, index: int) -> list[int]:
    """The layers that layer `index` reads; -1 is the picture."""
    key = {"route": "layers", "shortcut": "from", "sam": "from", "scale_channels": "from"}.get(section.kind)
    if key is None:
        return [index - 1]
    named = [number if number >= 0 else index + number for number in section.integers(key)]
    if not named or min(named) < 0 or max(named) >= index:
        raise section.error(key, f"`{key}` must name layers from 0 to {index - 1}", "correct it")
    return named if section.kind == "route" else [index - 1, *named]


class Network(nn.Module):
    """From pictures of values from 0 to 1 to the raw [picture, slot, field] of all heads, in the engine's order."""

    geometry: Tensor

    def __init__(self, sections: list[Section]) -> None:
        super().__init__()
        self.sections = sections
        net = sections[0]
        height, width = (net.integer(key, 0, 1, LARGEST_SIDE) for key in ("height", "width"))
        self.input = Shape(net.integer("channels", 0, 1, 3), height, width)
        if self.input.c == 2:
            raise net.error("channels", "channels=2 is neither grey nor colour", "use 1 or 3")
        self.letterbox = bool(net.real("letter_box", 0))
        self.layers: list[Layer] = []
        self.sources: list[list[int]] = []
        self.heads: dict[int, Yolo] = {}
        for section in sections[1:]:
            self._append(section)
        if not self.heads:
            raise TrainError(net.path, "there is no [yolo] layer", "use the .cfg of a detector")
        self.registered = nn.ModuleList(self.layers)
        self.last_reader = {source: index for index, sources in enumerate(self.sources) for source in sources}
        self.classes = self.heads[max(self.heads)].classes
        self.register_buffer("geometry", torch.from_numpy(self._slot_geometry()), persistent=False)

    def _append(self, section: Section) -> None:
        if section.kind not in LAYERS:
            raise section.error("", "layers cannot be trained here", f"use a .cfg made of {', '.join(LAYERS)}")
        index = len(self.layers)
        sources = read_sources(section, index)
        if any(source in self.heads or source + 1 in self.heads for source in sources):
            raise section.error("", "it reads a head's output", "put a [route] to an earlier layer after each [yolo]")
        layer = LAYERS[section.kind](section, [self.layers[at].shape if at >= 0 else self.input for at in sources])
        if isinstance(layer, Yolo):
            self._prepare_head(section, layer)
            self.heads[index] = layer
        self.layers.append(layer)
        self.sources.append(sources)

    def _prepare_head(self, section: Section, head: Yolo) -> None:
        before = self.layers[-1] if self.layers else None
        needed = "logistic" if head.new_coords else "linear"
        if not isinstance(before, Convolution) or before.activation != needed:
            raise section.error("", f"it must follow a convolution with activation={needed}", "correct that layer")
        if any(other.classes != head.classes for other in self.heads.values()):
            raise section.error("classes", "the heads differ in classes", "set classes alike for every head")
        before.activation = "linear"  # The loss needs logits, and `boxes` applies the logistic of new_coords.
        bias = before.arrays()[0].view(len(head.anchors), -1)
        bias[:, :4] = 0
        bias[:, 4] = FIRST_OBJECTNESS
        bias[:, 5:] = -math.log(max(head.classes - 1, 1))

    def _slot_geometry(self) -> NDArray[np.float32]:
        """For each slot: where its centre's range starts (2), that range's extent (2), its anchor (2), new_coords."""
        tables = []
        for head in self.heads.values():
            grid = np.array([head.shape.w, head.shape.h])
            row, column, anchor = np.indices((head.shape.h, head.shape.w, len(head.anchors))).reshape(3, -1)
            table = np.empty((len(row), 7), np.float32)
            table[:, 0:2] = (np.stack([column, row], 1) - (head.scale_xy - 1) / 2) / grid
            table[:, 2:4] = head.scale_xy / grid
            table[:, 4:6] = np.array(head.anchors)[anchor] / (self.input.w, self.input.h)
            table[:, 6] = head.new_coords
            tables.append(table)
        return np.concatenate(tables)

    def convolutions(self) -> dict[int, Convolution]:
        return {index: layer for index, layer in enumerate(self.layers) if isinstance(layer, Convolution)}

    def backbone_layers(self) -> int:
        """A .cfg does not mark its backbone. It ends a few convolutions before the first head or upsampling."""
        turn = min(index for index, layer in enumerate(self.layers) if isinstance(layer, (Yolo, Upsample)))
        before = [index for index in self.convolutions() if index < turn]
        return before[-NECK_CONVOLUTIONS] if len(before) >= NECK_CONVOLUTIONS else 0

    def advance(self, known: dict[int, Tensor], end: int) -> dict[int, Tensor]:
        """Runs from after the last known layer up to `end`, and returns the outputs that are still needed."""
        outputs = dict(known)
        for index in range(max(known) + 1, end):
            layer, sources = self.layers[index], self.sources[index]
            outputs[index] = layer(*(outputs[source] for source in sources))
            for source in sources:
                if self.last_reader[source] == index:
                    outputs.pop(source, None)
        return outputs

    def forward(self, start: Tensor | dict[int, Tensor]) -> Tensor:
        outputs = self.advance(start if isinstance(start, dict) else {-1: start}, len(self.layers))
        return torch.cat([outputs[index] for index in self.heads], 1)

    def boxes(self, raw: Tensor, slots: Tensor) -> Tensor:
        """Centres and sizes, in fractions of the input, from the raw fields of the given slots."""
        geometry = self.geometry[slots]
        squashed = raw[:, :4].sigmoid()
        growth = torch.where(geometry[:, 6:] > 0, 4 * squashed[:, 2:] ** 2, raw[:, 2:4].clamp(max=20).exp())
        return torch.cat([geometry[:, :2] + squashed[:, :2] * geometry[:, 2:4], growth * geometry[:, 4:6]], 1)
