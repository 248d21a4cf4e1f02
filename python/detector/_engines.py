"""One model, compiled for each device, precision and input size that calls ask for."""

from __future__ import annotations

import os
import threading
from typing import Callable, Sequence

from . import _engine
from ._errors import Error, log
from ._models import Setup

KEPT_SETUPS = 6  # Each holds the weights. Six cover most sizes of a collection of photographs.


def _stamp(file: str | bytes) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


class Engines:
    """Any number of threads may use it."""

    def __init__(self, load: Callable[[Setup], _engine.Model], setup: Setup, files: Sequence[bytes]) -> None:
        """`files` hold the network and its weights."""
        self.setup = setup
        self._stamps = {os.fsdecode(file): _stamp(file) for file in files}
        self.first = load(setup)
        self._stamps.update((file, _stamp(file)) for file in self.first.side_files)
        self._load = load
        self._others: dict[Setup, _engine.Model] = {}
        self._loading = threading.Lock()

    def get(self, setup: Setup) -> _engine.Model:
        if setup == self.setup or self._first_fits(setup):
            return self.first
        with self._loading:
            if setup not in self._others and (change := self._change()):
                log.warning("%s", change)
            model = self._others.pop(setup, None) or self._load(setup)
            self._others[setup] = model  # Last, as the most recently used.
            if len(self._others) > KEPT_SETUPS:
                del self._others[next(iter(self._others))]
        return model

    def check_files(self) -> None:
        """For work that reads the files again, and would take another model for this one."""
        if change := self._change():
            raise Error(change)

    def _change(self) -> str | None:
        file = next((file for file, stamp in self._stamps.items() if _stamp(file) != stamp), None)
        return file and f"{file}: it is needed again, but has changed since the model was loaded; load the model again"

    def _first_fits(self, wanted: Setup) -> bool:
        """Scripts often repeat what is already so, as in device="cpu"."""
        return (
            wanted.device in (self.setup.device, self.first.device)
            and wanted.half in (self.setup.half, self.first.half)
            and wanted.size in (self.setup.size, self.first.shape[1:])
        )


class Choice:
    """The engines of one call: the one that it asked for, and for a dynamic model those with smaller inputs."""

    def __init__(self, engines: Engines, setup: Setup) -> None:
        self.full = engines.get(setup)
        self.size_given = setup.size != Setup().size
        self._engines = engines
        self._setup = setup
        self._latest = self.full  # Held here, so that other threads' calls cannot evict a running video's engine.

    def fitted(self, height: int, width: int) -> _engine.Model:
        """The engine that pads such a picture only to the model's stride."""
        size = self.full.smallest_input(height, width)
        if size != self._latest.shape[1:]:
            is_full = size == self.full.shape[1:]
            self._latest = self.full if is_full else self._engines.get(self._setup._replace(size=size))
        return self._latest
