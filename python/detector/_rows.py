"""What boxes, masks, keypoints and rotated boxes have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterator

import numpy as np

from ._values import OnHost, Values

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Self


class Rows(OnHost):
    """A row for each object of a picture. Iterating, or indexing by a number, slice or mask, gives the same class."""

    data: Values
    orig_shape: tuple[int, int]  # The picture's height and width.

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    def numpy(self) -> Self:
        return self

    def _as_fractions(self, pixels: Values) -> Values:
        """The last axis holds x and y in turn."""
        height, width = self.orig_shape
        return (pixels / np.array([width, height] * (pixels.shape[-1] // 2), np.float32)).view(Values)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Self:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))


class ScoredRows(Rows):
    """Rows of numbers that end with a score and a class."""

    COLUMNS: tuple[str, ...]

    id: Values | None = None  # Each row's track, if it is tracked. Apart from `data`, as float32 would round it.
    _has_id_column = False  # `data` has a copy of it before the score, as in Ultralytics.

    def __init__(self, data: NDArray[np.float32], orig_shape: tuple[int, int], id: NDArray[Any] | None = None) -> None:
        """`data` has the `COLUMNS`, or also an id before the score."""
        rows, columns = np.asarray(data), len(self.COLUMNS)
        self._has_id_column = rows.shape[-1:] == (columns + 1,)
        width = columns + self._has_id_column
        if rows.size and (rows.shape[-1] != width if rows.ndim > 1 else rows.size % width):
            raise ValueError(
                f"data has the shape {rows.shape}; give rows of {', '.join(self.COLUMNS)}, with any id before conf"
            )
        rows = rows.reshape(-1, width)
        self.data = np.asarray(rows, np.float32).view(Values)
        self.data._is_stored = True
        self.orig_shape = orig_shape
        id = rows[:, -3] if id is None and self._has_id_column else id
        if id is not None:
            self.id = np.asarray(id, np.int64).reshape(len(self.data)).view(Values)
            self.id._is_stored = True

    @property
    def is_track(self) -> bool:
        return self.id is not None

    @property
    def conf(self) -> Values:
        return self.data.numpy()[:, -2].view(Values)

    @property
    def cls(self) -> Values:
        return self.data.numpy()[:, -1].view(Values)

    def __getitem__(self, index: Any) -> Self:
        chosen = type(self)(self._plain_rows()[index], self.orig_shape, None if self.id is None else self.id[index])
        return chosen._with_id_column() if self._has_id_column else chosen

    def _plain_rows(self) -> NDArray[np.float32]:
        """With just the `COLUMNS`, and contiguous."""
        return np.ascontiguousarray(np.delete(self.data, -3, axis=1) if self._has_id_column else self.data)

    def _with_id_column(self) -> Self:
        """As Ultralytics has tracked rows. Where there are none, it has no ids either."""
        if self.id is None:
            return self
        if not len(self):
            return type(self)(self._plain_rows(), self.orig_shape)
        return type(self)(np.insert(self._plain_rows(), -2, self.id, axis=1), self.orig_shape, self.id)

    def __repr__(self) -> str:
        rows = np.array2string(self._plain_rows(), precision=2, suppress_small=True)
        ids = "" if self.id is None else f"\nid: {self.id.tolist()}"
        return f"{type(self).__name__} ({', '.join(self.COLUMNS)}):\n{rows}{ids}"
