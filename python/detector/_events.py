"""The keyword `events`: crossings, entries and exits, to the program's files or to a function."""

from __future__ import annotations

import os
from datetime import datetime
from typing import Callable, Mapping, NamedTuple, Union

from . import _engine
from ._checks import as_value_error, name_list
from ._files import FilePath, OutputGuard, prepare_output
from ._pictures import utc_time
from ._result_file import warn_of_early_end


class Event(NamedTuple):
    """A row of the program's -events."""

    time: datetime | None  # In UTC, for a live source.
    time_ms: float | None
    source: str
    frame_id: int
    place: str
    event: str  # "forward", "backward", "enter" or "leave".
    track_id: int
    class_id: int
    name: str
    dwell_ms: float | None


EventTarget = Union[FilePath, Callable[[Event], object]]


class EventSink:
    def __init__(self, target: EventTarget | None, names: Mapping[int, str]) -> None:
        self._function = target if callable(target) else None
        self.path = None if target is None or callable(target) else os.fsdecode(target)
        self._names = name_list(names)
        self._file: _engine.EventWriter | None = None
        self._is_log = False
        if self.path is not None:
            with as_value_error():
                _engine.check_events_name(self.path)

    def open(self, is_log: bool, guard: OutputGuard) -> None:
        """A log goes on after earlier rows, and is valid after each. Any other file appears when it is closed."""
        if self.path is not None and self._file is None:
            self._file = _engine.EventWriter(prepare_output(self.path, guard), self._names, is_log)
            self._is_log = is_log

    def take_from(self, tracker: _engine.Tracker) -> None:
        for unix_ms, time_ms, source, frame, place, kind, track, class_id, dwell_ms in tracker.take_events(self._file):
            name = self._names[class_id] if 0 <= class_id < len(self._names) else str(class_id)
            if self._function is not None and not _engine.is_hidden_class(name):
                event = Event(utc_time(unix_ms), time_ms, source, frame, place, kind, track, class_id, name, dwell_ms)
                self._function(event)

    def close(self, tracker: _engine.Tracker, failure: type[BaseException] | None, guard: OutputGuard) -> None:
        """Takes the tracker's last events. After a `failure`, only a log is kept."""
        try:
            tracker.finish()
            self.take_from(tracker)
            if self._file is None or self.path is None:
                return
            if failure is None or self._is_log:
                guard.check(self.path)  # A generator names its inputs as it goes.
                self._file.finish()
            elif failure is GeneratorExit:
                warn_of_early_end(self.path)
        finally:
            self._file = None  # Removes a draft.

    def close_abandoned(self, tracker: _engine.Tracker, owner: int) -> None:
        """For a tracker that nobody closed. A forked child leaves its events to the process `owner`."""
        if os.getpid() == owner:
            self.close(tracker, GeneratorExit, OutputGuard())
