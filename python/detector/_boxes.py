"""The boxes of one picture."""

from __future__ import annotations

import numpy as np

from ._rows import ScoredRows
from ._values import Number as Number  # Results that earlier versions pickled look for both classes here.
from ._values import Values as Values


class Boxes(ScoredRows):
    """A row for each box and class, the surest first, in the pixels of the upright picture and clipped to it.

    Indexing by a number, slice or mask gives `Boxes` again, and so does iterating.
    """

    COLUMNS = ("x1", "y1", "x2", "y2", "conf", "cls")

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
