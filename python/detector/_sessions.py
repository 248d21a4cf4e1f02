"""Which tracker a call of `Detector.track` uses."""

from __future__ import annotations

from typing import Mapping

from ._options import TrackOptions
from ._rules import thresholds
from ._tracking import Tracker, TrackingSession

TRACKER_KEYWORDS = {"conf", "max_missed", "count_line", "count_zone", "events"}


class TrackingSessions:
    """One model's. It holds the tracker of the calls with `persist`."""

    def __init__(self) -> None:
        self._persistent: Tracker | None = None

    def begin(self, options: TrackOptions, default_conf: float, names: Mapping[int, str]) -> TrackingSession:
        given, low_conf = options.get("tracker"), options.get("low_conf")
        if isinstance(given, Tracker):
            if own := options.keys() & TRACKER_KEYWORDS:
                raise TypeError(f"{min(own)} is given beside a tracker; give it to Tracker() instead")
            return TrackingSession(given, False, low_conf)
        if given not in (None, "bytetrack", "bytetrack.yaml"):  # As scripts for Ultralytics name the method.
            raise ValueError(
                f'tracker is {given!r}, but the one method is "bytetrack.yaml"; set it with conf, low_conf and '
                "max_missed, or give a detector.Tracker"
            )
        conf = thresholds(options.get("conf", default_conf), default_conf, names)
        tracker = Tracker(
            {"default": conf.general, **conf.by_class},
            options.get("max_missed", 30),
            options.get("count_line"),
            options.get("count_zone"),
            options.get("events"),
            names,
        )
        if not options.get("persist"):
            self.close()
            return TrackingSession(tracker, True, low_conf)
        kept = self._persistent = self._persistent or tracker
        if kept._settings() != tracker._settings():
            raise ValueError(
                "conf, max_missed, count_line, count_zone or events differs from the last call with persist=True; "
                "repeat them, or start afresh with a call without persist"
            )
        return TrackingSession(kept, False, low_conf)

    def close(self) -> None:
        kept, self._persistent = self._persistent, None
        if kept is not None:
            kept.close()
