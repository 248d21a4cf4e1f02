"""NumPy arrays that scripts written for PyTorch's tensors can use."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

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
