"""Darknet's layers as PyTorch modules. Each is made from its section and its inputs' shapes, and knows its own."""

from __future__ import annotations

import math
from typing import Callable, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .cfg import Section

MOST_KERNEL_VALUES = 1 << 28

# Each is given a tensor that nothing else reads, so it may work in place.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "logistic": torch.sigmoid,
    "relu": torch.relu_,
    "relu6": F.relu6,
    "leaky": lambda x: F.leaky_relu(x, 0.1, inplace=True),
    "relie": lambda x: F.leaky_relu(x, 0.01),
    "swish": F.silu,
    "mish": F.mish,
    "hard_mish": lambda x: x * (x / 2 + 1).clamp(0, 1),
    "gelu": lambda x: F.gelu(x, approximate="tanh"),
    "elu": F.elu,
    "tanh": torch.tanh,
}


class Shape(NamedTuple):
    c: int
    h: int
    w: int


class Layer(nn.Module):
    shape: Shape


def read_activation(section: Section, default: str) -> str:
    name = section.values.get("activation", default)
    if name not in ACTIVATIONS:
        remedy = f"use one of {', '.join(ACTIVATIONS)}, with no comment after it"
        raise section.error("activation", f"activation={name} cannot be trained here", remedy)
    return name


def read_strides(section: Section) -> tuple[int, int]:
    stride = section.integer("stride", 1, 1)
    return section.integer("stride_y", stride, 1), section.integer("stride_x", stride, 1)


def slide(section: Section, channels: int, source: Shape, size: int, border: int, strides: tuple[int, int]) -> Shape:
    """`border` is the total of both sides."""
    if min(source.h, source.w) + border < size:
        raise section.error("size", f"size={size} exceeds its input of {source.w}x{source.h}", "use a larger -size")
    return Shape(channels, (source.h + border - size) // strides[0] + 1, (source.w + border - size) // strides[1] + 1)


def require_same_map(section: Section, key: str, inputs: list[Shape]) -> None:
    if any(shape[1:] != inputs[0][1:] for shape in inputs):
        sizes = " and ".join(f"{shape.w}x{shape.h}" for shape in inputs)
        raise section.error(key, f"it joins maps of {sizes}", f"use a size in multiples of 32, or correct `{key}`")


class Convolution(Layer):
    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        section.refuse("xnor", "binary", "coordconv", "antialiasing", "flipped", "dontload", "dontloadscales")
        if "share_index" in section.values:
            raise section.unsupported("share_index")
        channels = inputs[0].c
        filters, size, groups = (section.integer(key, 1, 1) for key in ("filters", "size", "groups"))
        dilation = section.integer("dilation", 1, 1) if size > 1 else 1
        border = size // 2 if section.real("pad", 0) else section.integer("padding", 0)
        if channels % groups or filters % groups:
            cause = f"groups={groups} does not divide both its {channels} input channels and filters={filters}"
            raise section.error("groups", cause, "correct groups or filters")
        if dilation > 1 and 2 * border != size - 1:
            raise section.error("dilation", f"dilation={dilation} needs an odd size and pad=1", "correct them")
        if filters * channels // groups * size * size > MOST_KERNEL_VALUES:
            raise section.error("filters", f"it has over {MOST_KERNEL_VALUES} weights", "correct filters or size")
        strides = read_strides(section)
        normalised = bool(section.real("batch_normalize", 0) or section.real("cbn", 0))
        self.shape = slide(section, filters, inputs[0], size, 2 * border, strides)
        self.activation = read_activation(section, "logistic")
        self.conv = nn.Conv2d(channels, filters, size, strides, border * dilation, dilation, groups, not normalised)
        self.norm = nn.BatchNorm2d(filters) if normalised else None

    def arrays(self) -> list[Tensor]:
        """In the order of a .weights file. Each has one row for each filter."""
        norm = self.norm
        first = [self.conv.bias] if norm is None else [norm.bias, norm.weight, norm.running_mean, norm.running_var]
        return [array.detach() for array in (*first, self.conv.weight) if array is not None]

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv(x)
        return ACTIVATIONS[self.activation](x if self.norm is None else self.norm(x))


class MaxPool(Layer):
    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        section.refuse("maxpool_depth", "antialiasing", "maxpool_zero_nonmax")
        self.strides = read_strides(section)
        self.size = section.integer("size", section.integer("stride", 1, 1), 1)
        self.border = section.integer("padding", self.size - 1, 0, 2 * (self.size - 1))
        self.shape = slide(section, inputs[0].c, inputs[0], self.size, self.border, self.strides)

    def forward(self, x: Tensor) -> Tensor:
        before, after = self.border // 2, self.border - self.border // 2
        if before == after and before <= self.size // 2:  # The only borders that PyTorch's pool takes by itself.
            return F.max_pool2d(x, self.size, self.strides, before)
        return F.max_pool2d(F.pad(x, (before, after, before, after), value=-math.inf), self.size, self.strides)


class AveragePool(Layer):
    def __init__(self, _: Section, inputs: list[Shape]) -> None:
        super().__init__()
        self.shape = Shape(inputs[0].c, 1, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x.mean((2, 3), keepdim=True)


class Upsample(Layer):
    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        self.factor = section.integer("stride", 2, 1, 64)
        self.scale = section.real("scale", 1)
        self.shape = Shape(inputs[0].c, inputs[0].h * self.factor, inputs[0].w * self.factor)

    def forward(self, x: Tensor) -> Tensor:
        larger: Tensor = F.interpolate(x, scale_factor=self.factor)
        return larger if self.scale == 1 else larger * self.scale


class Route(Layer):
    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        require_same_map(section, "layers", inputs)
        self.groups = section.integer("groups", 1, 1)
        self.group = section.integer("group_id", 0, 0, self.groups - 1)
        if any(shape.c % self.groups for shape in inputs):
            raise section.error("groups", f"groups={self.groups} does not divide its inputs' channels", "correct it")
        self.shape = inputs[0]._replace(c=sum(shape.c for shape in inputs) // self.groups)

    def forward(self, *inputs: Tensor) -> Tensor:
        parts = [x if self.groups == 1 else x.chunk(self.groups, 1)[self.group] for x in inputs]
        return parts[0] if len(parts) == 1 else torch.cat(parts, 1)


class Shortcut(Layer):
    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        if section.values.get("weights_type", "none") != "none":
            raise section.unsupported("weights_type")
        require_same_map(section, "from", inputs)
        self.activation = read_activation(section, "linear")
        self.shape = inputs[0]

    def forward(self, x: Tensor, *others: Tensor) -> Tensor:
        for other in others:
            lacking = x.shape[1] - other.shape[1]  # A negative border drops the surplus channels.
            x = x + (F.pad(other, (0, 0, 0, 0, 0, lacking)) if lacking else other)
        return ACTIVATIONS[self.activation](x)


class Product(Layer):
    """[sam] and [scale_channels]."""

    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        self.shape = needed = inputs[-1]
        if section.kind == "scale_channels":
            needed = needed._replace(c=1) if section.real("scale_wh", 0) else needed._replace(h=1, w=1)
        if inputs[:-1] != [needed]:
            cause = f"the previous layer must be {tuple(needed)} and `from` one layer, but it is {tuple(inputs[0])}"
            raise section.error("from", cause, "correct `from`, or the filters before it")
        self.activation = read_activation(section, "linear")

    def forward(self, factor: Tensor, x: Tensor) -> Tensor:
        return ACTIVATIONS[self.activation](x * factor)


class Dropout(Layer):
    """Drops nothing: the augmentation does the regularising."""

    def __init__(self, _: Section, inputs: list[Shape]) -> None:
        super().__init__()
        self.shape = inputs[0]

    def forward(self, x: Tensor) -> Tensor:
        return x


class Yolo(Layer):
    """Rearranges a map into [picture, slot, field]: cells row by row, anchors innermost, no logistic applied yet."""

    def __init__(self, section: Section, inputs: list[Shape]) -> None:
        super().__init__()
        self.shape = inputs[0]
        self.classes = section.integer("classes", 20, 1)
        self.scale_xy = section.real("scale_x_y", 1)
        self.new_coords = bool(section.real("new_coords", 0))
        sizes, mask = section.reals("anchors"), read_mask(section)
        if min(mask) < 0 or 2 * max(mask) + 2 > len(sizes) or min(sizes) <= 0:
            cause = f"it uses anchors {min(mask)} to {max(mask)}, and lists {len(sizes) // 2}"
            raise section.error("anchors", cause, "list a width and a height above 0 for each")
        self.anchors = [(sizes[2 * pair], sizes[2 * pair + 1]) for pair in mask]
        needed = len(mask) * (self.classes + 5)
        if self.shape.c != needed:
            cause = f"{len(mask)} anchors and classes={self.classes} need {needed} channels, not {self.shape.c}"
            raise section.error("classes", cause, f"set filters={needed} just before it")

    def forward(self, x: Tensor) -> Tensor:
        return x.permute(0, 2, 3, 1).reshape(len(x), -1, self.classes + 5)


def read_mask(section: Section) -> list[int]:
    return section.integers("mask") or list(range(section.integer("num", 1, 1, 1024)))


LAYERS: dict[str, Callable[[Section, list[Shape]], Layer]] = {
    "convolutional": Convolution,
    "maxpool": MaxPool,
    "avgpool": AveragePool,
    "upsample": Upsample,
    "route": Route,
    "shortcut": Shortcut,
    "sam": Product,
    "scale_channels": Product,
    "dropout": Dropout,
    "yolo": Yolo,
}
