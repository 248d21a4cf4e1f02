"""Which tracker a call of `Detector.track` uses."""

from __future__ import annotations

import os
from typing import Any, Mapping

from . import _engine
from ._checks import fraction, whole
from ._options import TrackOptions
from ._rules import Thresholds, thresholds
from ._tracking import MAX_INT, ByteTracker, Tracker, TrackingSession

TRACKER_KEYWORDS = {"conf", "max_missed", "count_line", "count_zone", "events"}
BYTE_TRACK_NAMES = ("bytetrack", "bytetrack.yaml")
BYTE_TRACK_CONF = 0.1  # Ultralytics detects with it in `track`.


def _byte_track_settings(given: object, max_missed: int | None) -> _engine.ByteTrackOptions:
    """As in Ultralytics, a bytetrack.yaml in the working directory comes before the built-in one."""
    path = os.path.expanduser(os.fsdecode(given)) if isinstance(given, (str, bytes, os.PathLike)) else ""
    if os.path.isfile(path):
        settings = _engine.read_tracker_file(path)
    elif path in BYTE_TRACK_NAMES:
        settings = _engine.ByteTrackOptions()
    else:
        raise ValueError(
            f'tracker is {given!r}, which is neither a file nor offered; give "bytetrack.yaml", a YAML file with '
            '"tracker_type: bytetrack", or a detector.Tracker'
        )
    if max_missed is not None:
        settings.buffer = whole("max_missed", max_missed, 0, MAX_INT)
    return settings


def _detection_conf(tracker: Tracker, options: TrackOptions, names: Mapping[int, str]) -> Thresholds:
    if (low_conf := options.get("low_conf")) is not None:
        return Thresholds(fraction("low_conf", low_conf), {})
    if isinstance(tracker, ByteTracker):
        return thresholds(options.get("conf", BYTE_TRACK_CONF), BYTE_TRACK_CONF, names)
    return Thresholds(tracker.detection_conf, {})


class TrackingSessions:
    """One model's. It holds the tracker of the calls with `persist`."""

    def __init__(self, runs_byte_track: bool) -> None:
        self._runs_byte_track = runs_byte_track
        self._persistent: Tracker | None = None

    def begin(self, options: TrackOptions, default_conf: float, names: Mapping[int, str]) -> TrackingSession:
        given = options.get("tracker")
        if isinstance(given, Tracker):
            if own := options.keys() & TRACKER_KEYWORDS:
                raise TypeError(f"{min(own)} is given beside a tracker; give it to Tracker() instead")
            return TrackingSession(given, False, _detection_conf(given, options, names))
        tracker = self._new_tracker(options, default_conf, names)
        conf = _detection_conf(tracker, options, names)
        if not options.get("persist"):
            self.close()
            return TrackingSession(tracker, True, conf)
        kept = self._persistent = self._persistent or tracker
        if kept._settings() != tracker._settings():
            raise ValueError(
                "tracker, conf, max_missed, count_line, count_zone or events differs from the last call with "
                "persist=True; repeat them, or start afresh with a call without persist"
            )
        return TrackingSession(kept, False, conf)

    def _new_tracker(self, options: TrackOptions, default_conf: float, names: Mapping[int, str]) -> Tracker:
        given = options.get("tracker")
        counting: dict[str, Any] = {name: options.get(name) for name in ("count_line", "count_zone", "events")}
        if given is not None and self._runs_byte_track:
            return ByteTracker(_byte_track_settings(given, options.get("max_missed")), names=names, **counting)
        if given not in (None, *BYTE_TRACK_NAMES):  # As scripts for Ultralytics name the method.
            raise ValueError(
                f'tracker is {given!r}, but the one method is "bytetrack.yaml"; set it with conf, low_conf and '
                "max_missed, give a detector.Tracker, or use detector.YOLO, which reads ByteTrack's YAML files"
            )
        conf = thresholds(options.get("conf", default_conf), default_conf, names)
        max_missed = options.get("max_missed", 30)
        return Tracker({"default": conf.general, **conf.by_class}, max_missed, names=names, **counting)

    def close(self) -> None:
        kept, self._persistent = self._persistent, None
        if kept is not None:
            kept.close()
