"""Following objects from frame to frame, and counting them."""

from __future__ import annotations

from collections import deque
from typing import Any, Mapping, NamedTuple, Sequence, Tuple

import numpy as np

from . import _engine
from ._boxes import Boxes
from ._checks import fraction, whole
from ._errors import Error
from ._pictures import Picture

Points = Tuple[Tuple[float, float], ...]
Shapes = Sequence[Any]  # One shape or several; each as x1, y1, x2, y2... or as points.

MAX_INT = 2**31 - 1
KEPT_FRAMES = 100  # For drawing trails.


class LineCounts(NamedTuple):
    """Crossings so far, by class name. Forward is downwards, for a line that runs from left to right."""

    points: Points
    forward: dict[str, int]
    backward: dict[str, int]


class ZoneCounts(NamedTuple):
    """By class name: the objects in the zone now, and those that have ever been."""

    points: Points
    inside: dict[str, int]
    entered: dict[str, int]


class Counts(NamedTuple):
    lines: list[LineCounts]
    zones: list[ZoneCounts]


def _shapes(name: str, given: Shapes | None, example: str) -> list[Points]:
    if given is None:
        return []
    try:
        if len(given) == 0:
            return []
        is_one = np.ndim(given[0]) == 0 or np.shape(given[0]) == (2,)
        arrays = [np.asarray(shape, float) for shape in ([given] if is_one else given)]
        shapes = [tuple((x, y) for x, y in array.reshape(-1, 2).tolist()) for array in arrays]
        if all(len(shape) == 2 if name == "count_line" else len(shape) > 2 for shape in shapes):
            return shapes
    except (TypeError, ValueError, LookupError):
        pass
    raise ValueError(f"{name} is {given!r}; give fractions of the picture, as in {example}, or a list of such")


class Tracker:
    """The tracks and counts of one video. Give one to `Detector.track`, or feed it any detector's boxes.

    conf: the score that a box must exceed to start a track. Weaker ones only continue a track.
    max_missed: a track ends after it was missing from more than this many frames in a row.
    count_line, count_zone: one line or polygon, or a list of them, in fractions of the picture.
    """

    def __init__(
        self,
        conf: float = 0.25,
        max_missed: int = 30,
        count_line: Shapes | None = None,
        count_zone: Shapes | None = None,
    ) -> None:
        self._conf = fraction("conf", conf)
        self._max_missed = whole("max_missed", max_missed, 0, MAX_INT)
        self._lines = _shapes("count_line", count_line, "(0, 0.5, 1, 0.5)")
        self._zones = _shapes("count_zone", count_zone, "[(0, 0), (1, 0), (0.5, 1)]")
        self.reset()

    def reset(self) -> None:
        """Forgets all tracks and counts; ids start from 1 again."""
        self._past: deque[Boxes] = deque(maxlen=KEPT_FRAMES)
        try:
            self._engine = _engine.Tracker(*self._settings())
        except Error as error:
            raise ValueError(str(error)) from None

    @property
    def detection_conf(self) -> float:
        """The `conf` to detect with, so that `update` gets the weak boxes too."""
        return self._engine.detection_threshold

    def update(self, boxes: Boxes, elapsed: int = 1) -> Boxes:
        """Those of the next frame's boxes that belong to a track, with `id`. `elapsed` is 1 plus the frames skipped."""
        height, width = boxes.orig_shape
        found = _engine.Detections(np.ascontiguousarray(boxes.data), width, height)
        rows, ids = self._engine.update(found, whole("elapsed", elapsed, 1)).rows()
        return Boxes(rows, boxes.orig_shape, ids)

    def counts(self, names: Mapping[int, str] | None = None) -> Counts:
        """A class that `names` lacks goes by its number, as text."""

        def by_name(counts: dict[int, int]) -> dict[str, int]:
            named: dict[str, int] = {}
            for class_id, count in counts.items():
                name = (names or {}).get(class_id, str(class_id))
                named[name] = named.get(name, 0) + count
            return named

        pairs = [(by_name(first), by_name(second)) for first, second in self._engine.counts()]
        return Counts(
            [LineCounts(points, *pair) for points, pair in zip(self._lines, pairs)],
            [ZoneCounts(points, *pair) for points, pair in zip(self._zones, pairs[len(self._lines) :])],
        )

    def _settings(self) -> tuple[float, int, list[Points], list[Points]]:
        return self._conf, self._max_missed, self._lines, self._zones


class TrackingSession:
    """A tracker's way through the pictures of one call. Pictures that are not frames of a video form one sequence."""

    def __init__(self, tracker: Tracker, restarts: bool) -> None:
        self.tracker = tracker
        self._restarts = restarts
        self._video: str | None = None
        self._frame = 0
        self._outage = 0

    def update(self, found: _engine.Detections, picture: Picture) -> _engine.Detections:
        video = None if picture.frame is None else picture.path
        frame = self._frame + 1 if picture.frame is None else picture.frame
        goes_on = video == self._video and frame > self._frame
        if self._restarts and not goes_on:
            self.tracker.reset()
        elapsed = frame - self._frame if goes_on else 1
        # An outage counts as frames without boxes, so that after a long one no id passes to another object.
        self.tracker._engine.skip(min(picture.outage - self._outage, self.tracker._max_missed + 1))
        self._video, self._frame, self._outage = video, frame, picture.outage
        return self.tracker._engine.update(found, elapsed)
