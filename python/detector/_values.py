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

    _is_stored = False  # A result holds this very array.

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

    def sort(self, *arguments: Any, **keywords: Any) -> None:
        """In place, as NumPy's own functions need it, but not where that would mix up a result's rows."""
        is_column = self.base is not None and not self.flags.forc
        if is_column or self._is_stored or keywords.keys() & {"dim", "descending"}:
            raise TypeError(
                "unlike a tensor's, this sort() would change the result; use np.sort(values) or values.argsort()"
            )
        super().sort(*arguments, **keywords)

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

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise AttributeError(
                f"a NumPy array has no attribute {name!r}; torch.from_numpy(values.numpy()) is a tensor"
            )
