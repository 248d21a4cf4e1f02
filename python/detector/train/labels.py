"""A picture's objects, as rows of class, centre and size."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
MOST_CLASSES = 10000


def label_text(rows: Floats) -> str:
    """Nine digits give back every float exactly."""
    return "".join(" ".join(f"{value:.9g}" for value in row) + "\n" for row in rows.tolist())
