"""The rotated boxes of one picture."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ._rows import ScoredRows
from ._values import Values

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._boxes import Boxes

# Each corner's offset from the centre, in the box's own widths and heights.
CORNERS = np.array([[0.5, 0.5], [0.5, -0.5], [-0.5, -0.5], [-0.5, 0.5]], np.float32)


class OBB(ScoredRows):
    """Oriented bounding boxes, in pixels. They are not clipped to the picture."""

    COLUMNS = ("x", "y", "w", "h", "r", "conf", "cls")

    @property
    def xywhr(self) -> Values:
        """Centre, size, and the radians by which the width is turned from the x axis towards the y axis."""
        return self.data.numpy()[:, :5].view(Values)

    @property
    def xyxyxyxy(self) -> Values:
        """Objects x 4 x 2: the corners, in order around the box."""
        x, y, w, h, angle = self.xywhr.numpy().T[:, :, None]
        along, across = CORNERS[:, 0] * w, CORNERS[:, 1] * h
        cos, sin = np.cos(angle), np.sin(angle)
        return np.dstack([x + along * cos - across * sin, y + along * sin + across * cos]).view(Values)

    @property
    def xyxyxyxyn(self) -> Values:
        return self._as_fractions(self.xyxyxyxy)

    @property
    def xyxy(self) -> Values:
        """The upright box around each."""
        corners = self.xyxyxyxy.numpy()
        return np.hstack([corners.min(axis=1), corners.max(axis=1)]).view(Values)


def from_corners(corners: NDArray[np.float32], boxes: Boxes) -> OBB:
    """The engine's first side runs along the width, and its second along the height."""
    width, height = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 1]
    turn = np.arctan2(width[:, 1], width[:, 0])
    columns = [corners.mean(axis=1), np.hypot(*width.T), np.hypot(*height.T), turn, boxes.conf, boxes.cls]
    return OBB(np.column_stack(columns), boxes.orig_shape, boxes.id)
