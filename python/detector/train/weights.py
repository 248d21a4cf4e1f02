"""Reads and writes .weights and .weights16 files."""

from __future__ import annotations

import struct
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .errors import TrainError
from .files import replacing
from .layers import Convolution
from .network import Network

HALF_MAGIC = b"DETW16\r\n"
HALF_HEADER = struct.Struct("<8sIIQ")
HEADER = struct.Struct("<iiiQ")


def read_floats(path: Path) -> NDArray[np.float32]:
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise TrainError(path, f"cannot read it ({error.strerror})", "check the path") from None
    if len(raw) < HALF_HEADER.size:
        raise TrainError(path, f"its {len(raw)} bytes hold no weights", "fetch the file again")
    if raw.startswith(HALF_MAGIC):
        _, version, _, count = HALF_HEADER.unpack_from(raw)
        if version != 1:
            raise TrainError(path, f"its format is version {version}, not 1", "use a newer detector")
        start, kind = HALF_HEADER.size, "<f2"
    else:
        major, minor, _, _ = HEADER.unpack_from(raw)
        if not (0 <= major <= 1000 and 0 <= minor <= 1000):
            raise TrainError(path, "this is not a .weights file", "check the path, or fetch the file again")
        start, kind = HEADER.size if major * 10 + minor >= 2 else HEADER.size - 4, "<f4"
        count = (len(raw) - start + 3) // 4
    expected = start + count * np.dtype(kind).itemsize
    if len(raw) != expected:
        raise TrainError(path, f"it has {len(raw)} bytes, not {expected}", "fetch the file again")
    floats = np.frombuffer(raw, kind, offset=start).astype(np.float32)
    if not np.isfinite(floats).all():
        raise TrainError(path, "some weights are infinite or not numbers", "use an earlier checkpoint of that model")
    return floats


def _stored_layout(network: Network, path: Path, count: int) -> tuple[int, int]:
    """The number of classes and of convolutions in a file of `count` floats."""
    convolutions = network.convolutions()
    sizes = {index: sum(array.numel() for array in layer.arrays()) for index, layer in convolutions.items()}
    total = sum(sizes.values())
    per_class = sum(sizes[index - 1] for index in network.heads) // (network.classes + 5)
    more_classes, rest = divmod(count - total, per_class)
    if rest == 0 and network.classes + more_classes > 0:
        return network.classes + more_classes, len(sizes)
    ends = list(accumulate(sizes.values()))
    if count in ends:  # A backbone alone, such as yolov4-tiny.conv.29.
        return network.classes, ends.index(count) + 1
    cause = f"it has {count} weights and the network {total}, which no other number of classes or layers explains"
    raise TrainError(path, cause, "name the .cfg that belongs to it, or fetch the file again")


def load_weights(network: Network, path: Path) -> int:
    """Returns how many layers the file covers. Heads of another class count keep their boxes and objectness."""
    floats = torch.from_numpy(read_floats(path))
    classes, count = _stored_layout(network, path, len(floats))
    convolutions = list(network.convolutions().items())
    for index, layer in convolutions[:count]:
        head = network.heads.get(index + 1) if classes != network.classes else None
        for array in layer.arrays():
            if head is None:
                array.copy_(floats[: array.numel()].view(array.shape))
                floats = floats[array.numel() :]
                continue
            anchors = len(head.anchors)
            size = anchors * (classes + 5) * array[0].numel()
            stored = floats[:size].view(anchors, classes + 5, *array.shape[1:])
            array.view(anchors, -1, *array.shape[1:])[:, :5] = stored[:, :5]
            floats = floats[size:]
    return convolutions[count][0] if count < len(convolutions) else len(network.layers)


def _flat(arrays: list[Tensor]) -> Tensor:
    return torch.cat([array.reshape(-1) for array in arrays]).cpu()


def save_weights(network: Network, path: Path, pictures_seen: int = 0) -> None:
    floats = _flat([array for layer in network.convolutions().values() for array in layer.arrays()])
    with replacing(path) as file:
        file.write(HEADER.pack(0, 2, 5, pictures_seen))
        file.write(floats.numpy().astype("<f4").tobytes())


def _with_unit_variance(layer: Convolution) -> list[Tensor]:
    """The same function with variances of 1: the learnt ones range further than a half does."""
    if layer.norm is None:
        return layer.arrays()
    bias, scale, mean, variance, kernel = layer.arrays()
    gain = ((1 + layer.norm.eps) / (variance + layer.norm.eps)).sqrt()
    return [bias, scale, mean * gain, torch.ones_like(variance), kernel * gain.view(-1, 1, 1, 1)]


def save_half_weights(network: Network, path: Path) -> None:
    halves = _flat([array for layer in network.convolutions().values() for array in _with_unit_variance(layer)]).half()
    if not halves.isfinite().all():
        raise TrainError(path, "some weights do not fit half precision", "keep this model as .weights")
    with replacing(path) as file:
        file.write(HALF_HEADER.pack(HALF_MAGIC, 1, 0, len(halves)))
        file.write(halves.numpy().astype("<f2").tobytes())
