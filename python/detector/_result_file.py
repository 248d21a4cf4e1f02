"""The keyword `out`: the program's JSON, JSON Lines and CSV, by the program's writer."""

from __future__ import annotations

import os

from . import _engine
from ._errors import log
from ._files import FilePath, OutputGuard, prepare_output
from ._pictures import Picture


def warn_of_early_end(path: str) -> None:
    log.warning("%s: the results were left before their end, so it is not written; read all", path)


class ResultFile:
    """It is opened at the first picture, which tells whether the source is live. A call without any writes nothing."""

    def __init__(self, path: FilePath, names: dict[int, str], tracked: bool, guard: OutputGuard) -> None:
        self._path = os.fsdecode(path)
        self._names = list(names.values())
        self._tracked = tracked
        self._guard = guard
        self._live = False
        self._writer: _engine.ResultWriter | None = None

    def add(self, picture: Picture, found: _engine.Detections) -> None:
        self._live = self._live or picture.live
        # Held aside, so that a write that fails drops the draft instead of finishing it.
        writer, self._writer = self._writer, None
        try:
            if writer is None:
                path = prepare_output(self._path, self._guard)
                writer = _engine.ResultWriter(path, self._names, picture.live, self._tracked)
            writer.add(picture.frame or picture.input_number, picture.path, picture.time_ms, picture.unix_ms, found)
            self._writer = writer
        finally:
            del writer

    def __enter__(self) -> ResultFile:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        """A live run can only be broken off, so its file is kept. Any other that did not reach its end leaves none."""
        try:
            if self._writer is None:
                return
            if failure is None or self._live:
                self._guard.check(self._path)  # A generator names its inputs as it goes.
                self._writer.finish()
            elif failure is GeneratorExit:  # After a `break`, but also after an exception in the caller's loop.
                warn_of_early_end(self._path)
        finally:
            self._writer = None
