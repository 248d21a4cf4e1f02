"""The masks of one picture."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, Sequence

import numpy as np

from . import _engine
from ._rows import Rows
from ._values import Values

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Polygon = NDArray[np.float32]


class Patch(NamedTuple):
    """A rectangle of the picture, outside which a mask is 0."""

    left: int
    top: int
    pixels: NDArray[np.uint8]


class Masks(Rows):
    """The pixels that each object covers. Only those inside its box are held, until `data` is asked for."""

    def __init__(self, patches: Sequence[tuple[int, int, NDArray[np.uint8]]], orig_shape: tuple[int, int]) -> None:
        self.patches = [Patch(*patch) for patch in patches]
        self.orig_shape = orig_shape
        self._data: Values | None = None
        self._xyn: list[Polygon] | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.orig_shape)

    @property
    def data(self) -> Values:  # type: ignore[override]
        """Objects x the picture's height x its width, as uint8: 1 on the object, otherwise 0."""
        if self._data is None:
            dense = np.zeros(self.shape, np.uint8)
            for plane, (left, top, pixels) in zip(dense, self.patches):
                plane[top : top + pixels.shape[0], left : left + pixels.shape[1]] = pixels
            self._data = dense.view(Values)
        return self._data

    @property
    def polygons(self) -> list[list[Polygon]]:
        """Each object's borders, in fractions of the picture. A polygon inside another is a hole."""
        height, width = self.orig_shape
        return [_engine.mask_polygons(patch, width, height) for patch in self.patches]

    @property
    def xyn(self) -> list[Polygon]:
        """One polygon for each object, in fractions. Lines without width join its pieces and holes."""
        if self._xyn is None:
            height, width = self.orig_shape
            self._xyn = [_engine.mask_outline(patch, width, height) for patch in self.patches]
        return self._xyn

    @property
    def xy(self) -> list[Polygon]:
        """The same in pixels."""
        size = np.array(self.orig_shape[::-1], np.float32)
        # Rounded, so that a corner at a whole pixel survives astype(int).
        return [(polygon * size).round(2) for polygon in self.xyn]

    def __len__(self) -> int:
        return len(self.patches)

    def __getitem__(self, index: Any) -> Masks:
        return Masks([self.patches[i] for i in np.atleast_1d(np.arange(len(self))[index])], self.orig_shape)

    def __reduce__(self) -> tuple[type[Masks], tuple[list[Patch], tuple[int, int]]]:
        return Masks, (self.patches, self.orig_shape)

    def __repr__(self) -> str:
        return f"<Masks: {len(self)} of {self.orig_shape[1]}x{self.orig_shape[0]}>"
