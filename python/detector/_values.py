"""NumPy arrays that scripts written for PyTorch's tensors can use."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self

    _Floats = np.ndarray[Any, np.dtype[np.float32]]
else:
    _Floats = np.ndarray


class OnHost:
    """Has the methods with which scripts move PyTorch's tensors. The values are on the host already, and stay."""

    __slots__ = ()

    def cpu(self) -> Self:
        return self

    def detach(self) -> Self:
        return self

    def to(self, device: object = "cpu") -> Self:
        if str(device) != "cpu":
            raise TypeError(f"results are NumPy arrays and cannot go to {device}; use torch.from_numpy(values.numpy())")
        return self

    def cuda(self) -> Self:
        return self.to("cuda")


class Number(np.float32, OnHost):
    """An element of `Values`."""

    def numpy(self) -> np.float32:
        return np.float32(self.item())

    def int(self) -> Values:
        return np.array(self, np.int64).view(Values)


class Values(_Floats, OnHost):
    """A NumPy array that also answers to what scripts written for PyTorch's tensors habitually do."""

    def numpy(self) -> NDArray[np.float32]:
        return np.asarray(self)

    def int(self) -> Values:
        return self.numpy().astype(np.int64).view(Values)

    long = int

    def float(self) -> Values:
        return self.numpy().astype(np.float32).view(Values)

    def clone(self) -> Values:
        return self.copy()

    def unique(self) -> Values:
        return np.unique(self.numpy()).view(Values)

    def numel(self) -> builtins.int:
        return self.size

    def __getitem__(self, index: Any) -> Any:
        found: Any = super().__getitem__(index)
        return Number(found) if isinstance(found, np.float32) else found

    def __int__(self) -> builtins.int:
        return int(self.item())

    def __float__(self) -> builtins.float:
        return float(self.item())

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(Values)  # So that max() gives a number, as for any array.

    def __repr__(self) -> str:
        return repr(self.numpy())
