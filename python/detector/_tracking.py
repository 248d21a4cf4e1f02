"""Following objects from frame to frame, and counting them."""

from __future__ import annotations

import os
import weakref
from collections import deque
from datetime import datetime
from typing import Any, Mapping, NamedTuple

from . import _engine
from ._boxes import Boxes
from ._checks import as_value_error, whole
from ._events import EventSink, EventTarget
from ._files import OutputGuard
from ._pictures import Picture
from ._rules import Conf, Points, Shapes, Thresholds, places, thresholds

MAX_INT = 2**31 - 1
LAST_CHANCES = 3  # No track of either method outlives `max_missed` by this many frames.
KEPT_FRAMES = 100  # For drawing trails.


class _LineFields(NamedTuple):
    points: Points
    forward: dict[str, int]
    backward: dict[str, int]


class _ZoneFields(NamedTuple):
    points: Points
    inside: dict[str, int]
    entered: dict[str, int]


# Scripts unpack these into three, so what else they have is no field.
class LineCounts(_LineFields):
    """Crossings so far, by class name. Forward is downwards, for a line that runs from left to right."""

    name = ""


class ZoneCounts(_ZoneFields):
    """By class name: the objects in the zone now, those that have ever been, and their `visits`."""

    name = ""
    visits: Mapping[str, int] = {}


class Counts(NamedTuple):
    lines: list[LineCounts]
    zones: list[ZoneCounts]


class Tracker:
    """The tracks and counts of one video. Give one to `Detector.track`, or feed it any detector's boxes.

    conf: the score that a box must exceed to start a track, or such scores by class. Weaker ones only continue a track.
    max_missed: a track ends after it was missing from more than this many frames in a row.
    count_line, count_zone: one line or polygon, a list of them, or a dict of them by name, in fractions of the picture.
    events: a .csv or .jsonl file to add each crossing, entry and exit to, or a function that takes an `Event`.
        The last ones come at `close`, at the end of a `with` block, or else when the tracker or the program ends.
    names: the model's, for classes by name in `conf` and in events.
    """

    _byte_track: _engine.ByteTrackOptions | None = None

    def __init__(
        self,
        conf: Conf = 0.25,
        max_missed: int = 30,
        count_line: Shapes | None = None,
        count_zone: Shapes | None = None,
        events: EventTarget | None = None,
        names: Mapping[int, str] | None = None,
    ) -> None:
        self._conf = thresholds(conf, 0.25, names)
        self._max_missed = whole("max_missed", max_missed, 0, MAX_INT)
        self._lines = places("count_line", count_line)
        self._zones = places("count_zone", count_zone)
        if events is not None and not self._lines and not self._zones:
            raise ValueError("events has nothing to count; add a count_line or a count_zone")
        self._events = EventSink(events, names or {})
        self._has_events = events is not None
        self._start()

    def _start(self) -> None:
        self._past: deque[Boxes] = deque(maxlen=KEPT_FRAMES)
        self._frame = 0
        with as_value_error():
            self._engine = _engine.Tracker(*self._conf, self._max_missed, self._lines, self._zones, self._byte_track)
        if self._has_events:
            self._finalizer = weakref.finalize(self, self._events.close_abandoned, self._engine, os.getpid())

    def reset(self) -> None:
        """Gives the events that were waiting, then forgets all tracks and counts; ids start from 1 again."""
        self._engine.finish()
        self._events.take_from(self._engine)
        if self._has_events:
            self._finalizer.detach()
        self._start()

    def close(self) -> None:
        """Gives the events that were waiting for their tracks to settle, and closes their file."""
        self._events.close(self._engine, None, OutputGuard())

    def __enter__(self) -> Tracker:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def detection_conf(self) -> float:
        """The `conf` to detect with, so that `update` gets the weak boxes too."""
        return self._engine.detection_threshold

    def update(
        self, boxes: Boxes, elapsed: int = 1, time_ms: float | None = None, time: datetime | None = None
    ) -> Boxes:
        """Those of the next frame's boxes that belong to a track, with `id`. `elapsed` is 1 plus the frames skipped.

        `time_ms`, from the first frame, and `time` go into events.
        """
        height, width = boxes.orig_shape
        found = _engine.Detections(boxes._plain_rows(), width, height)
        self._events.open(True, OutputGuard())
        unix_ms = None if time is None else round(time.timestamp() * 1000)
        rows, ids = self._follow(found, whole("elapsed", elapsed, 1), "", None, time_ms, unix_ms).rows()
        return Boxes(rows, boxes.orig_shape, ids)

    def _follow(
        self,
        found: _engine.Detections,
        elapsed: int,
        source: str,
        frame: int | None,
        time_ms: float | None,
        unix_ms: float | None,
    ) -> _engine.Detections:
        self._frame = min(self._frame + elapsed, 2**63 - 1) if frame is None else frame
        tracked = self._engine.update(found, elapsed, source, self._frame, time_ms, unix_ms)
        self._events.take_from(self._engine)
        return tracked

    def counts(self, names: Mapping[int, str] | None = None) -> Counts:
        """A class that `names` lacks goes by its number, as text."""

        def by_name(counts: dict[int, int]) -> dict[str, int]:
            named: dict[str, int] = {}
            for class_id, count in counts.items():
                name = (names or {}).get(class_id, str(class_id))
                named[name] = named.get(name, 0) + count
            return named

        pairs = [(by_name(first), by_name(second)) for first, second in self._engine.counts()]
        lines = [LineCounts(line.points, *pair) for line, pair in zip(self._lines, pairs)]
        zones = [ZoneCounts(zone.points, *pair) for zone, pair in zip(self._zones, pairs[len(lines) :])]
        for line, place in zip(lines, self._lines):
            line.name = place.name
        for zone, place, visits in zip(zones, self._zones, self._engine.visits()):
            zone.name, zone.visits = place.name, by_name(visits)
        return Counts(lines, zones)

    def _settings(self) -> tuple[object, ...]:
        return self._conf, self._max_missed, self._lines, self._zones, self._events.path


class ByteTracker(Tracker):
    """The published ByteTrack in place of our method, as `YOLO.track` runs it for "bytetrack.yaml"."""

    def __init__(self, settings: _engine.ByteTrackOptions, **keywords: Any) -> None:
        self._byte_track = settings
        self._values = settings.values()
        super().__init__(max_missed=settings.buffer, **keywords)

    def _settings(self) -> tuple[object, ...]:
        return *super()._settings(), self._values


class TrackingSession:
    """A tracker's way through the pictures of one call. Pictures that are not frames of a video form one sequence,
    but not for a `ByteTracker`, which Ultralytics restarts with each file.

    A session that `restarts` the tracker with each video is its only one, and closes it.
    """

    def __init__(self, tracker: Tracker, restarts: bool, conf: Thresholds) -> None:
        self.tracker = tracker
        self.conf = conf  # To detect with.
        self._restarts = restarts
        self._video: str | None = None
        self._frame = 0
        self._outage = 0

    @property
    def events_path(self) -> str | None:
        return self.tracker._events.path

    def update(self, found: _engine.Detections, picture: Picture, guard: OutputGuard) -> _engine.Detections:
        video = None if picture.frame is None else picture.path
        frame = self._frame + 1 if picture.frame is None else picture.frame
        goes_on = video == self._video and frame > self._frame
        if video is None and isinstance(self.tracker, ByteTracker):
            goes_on = False
        self.tracker._events.open(picture.live or not self._restarts, guard)
        if self._restarts and not goes_on:
            self.tracker.reset()
        elapsed = frame - self._frame if goes_on else 1
        # An outage counts as frames without boxes, so that after a long one no id passes to another object.
        self.tracker._engine.skip(min(picture.outage - self._outage, self.tracker._max_missed + LAST_CHANCES))
        self._video, self._frame, self._outage = video, frame, picture.outage
        return self.tracker._follow(found, elapsed, picture.path, picture.frame, picture.time_ms, picture.unix_ms)

    def end(self, failure: type[BaseException] | None, guard: OutputGuard) -> None:
        if self._restarts:
            self.tracker._events.close(self.tracker._engine, failure, guard)
