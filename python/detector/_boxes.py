"""The boxes of one picture."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any, Iterator

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    _Floats = np.ndarray[Any, np.dtype[np.float32]]
else:
    _Floats = np.ndarray


class Number(np.float32):
    """An element of `Values`."""

    def cpu(self) -> Number:
        return self

    def numpy(self) -> np.float32:
        return np.float32(self.item())


class Values(_Floats):
    """A NumPy array that also answers to what scripts written for PyTorch's tensors habitually do."""

    def cpu(self) -> Values:
        return self

    def numpy(self) -> NDArray[np.float32]:
        return np.asarray(self)

    def int(self) -> Values:
        return self.numpy().astype(np.int64).view(Values)

    def __getitem__(self, index: Any) -> Any:
        found: Any = super().__getitem__(index)
        return Number(found) if isinstance(found, np.float32) else found

    def __int__(self) -> builtins.int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(Values)  # So that max() gives a number, as for any array.

    def __repr__(self) -> str:
        return repr(self.numpy())


class Boxes:
    """A row for each box and class, the surest first, in the pixels of the upright picture and clipped to it.

    Indexing by a number, slice or mask gives `Boxes` again, and so does iterating.
    """

    id: Values | None = (
        None  # Each row's track, if the boxes are tracked. Apart from `data`, as float32 would round it.
    )

    def __init__(self, data: NDArray[np.float32], orig_shape: tuple[int, int], id: NDArray[Any] | None = None) -> None:
        self.data: Values = np.asarray(data, np.float32).reshape(-1, 6).view(Values)  # x1, y1, x2, y2, conf, cls
        self.orig_shape = orig_shape
        if id is not None:
            self.id = np.asarray(id, np.int64).reshape(len(self.data)).view(Values)

    @property
    def is_track(self) -> bool:
        return self.id is not None

    @property
    def xyxy(self) -> Values:
        """Left, top, right and bottom."""
        return self.data.numpy()[:, :4].view(Values)

    @property
    def xywh(self) -> Values:
        """Centre and size."""
        low, high = self.data[:, :2], self.data[:, 2:4]
        return np.hstack([(low + high) / 2, high - low]).view(Values)

    @property
    def xyxyn(self) -> Values:
        return self._as_fractions(self.xyxy)

    @property
    def xywhn(self) -> Values:
        return self._as_fractions(self.xywh)

    @property
    def conf(self) -> Values:
        return self.data.numpy()[:, 4].view(Values)

    @property
    def cls(self) -> Values:
        return self.data.numpy()[:, 5].view(Values)

    def cpu(self) -> Boxes:
        return self

    def numpy(self) -> Boxes:
        return self

    def _as_fractions(self, pixels: Values) -> Values:
        height, width = self.orig_shape
        return (pixels / np.array([width, height, width, height], np.float32)).view(Values)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Boxes:
        return Boxes(self.data[index], self.orig_shape, None if self.id is None else self.id[index])

    def __iter__(self) -> Iterator[Boxes]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        rows = np.array2string(self.data.numpy(), precision=2, suppress_small=True)
        return f"Boxes (x1, y1, x2, y2, conf, cls):\n{rows}" + ("" if self.id is None else f"\nid: {self.id.tolist()}")
