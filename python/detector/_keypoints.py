"""The keypoints of one picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._rows import Rows
from ._values import Values

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Keypoints(Rows):
    """`data` is objects x points x 3: x and y in pixels, clipped to the picture, and a score. Some models omit that."""

    def __init__(self, data: NDArray[np.float32], orig_shape: tuple[int, int]) -> None:
        points = np.array(data, np.float32, ndmin=3)
        if points.ndim != 3 or points.shape[2] not in (2, 3):
            raise ValueError(f"the keypoints' shape is {points.shape}; give objects x points x 2 or 3")
        self.data = points.view(Values)
        self.orig_shape = orig_shape

    @property
    def has_visible(self) -> bool:
        return bool(self.data.shape[2] == 3)

    @property
    def xy(self) -> Values:
        return self.data.numpy()[:, :, :2].view(Values)

    @property
    def xyn(self) -> Values:
        return self._as_fractions(self.xy)

    @property
    def conf(self) -> Values | None:
        """How likely each point is to be visible, if the model says."""
        return self.data.numpy()[:, :, 2].view(Values) if self.has_visible else None

    def __getitem__(self, index: Any) -> Keypoints:
        return Keypoints(self.data[index], self.orig_shape)

    def __repr__(self) -> str:
        rows = np.array2string(self.data.numpy(), precision=2, suppress_small=True)
        return f"Keypoints (x, y{', conf' * self.has_visible}):\n{rows}"
