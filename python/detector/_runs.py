"""The folders under runs/, named and numbered as Ultralytics does it."""

from __future__ import annotations

import itertools
import os
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Iterator, TypedDict

from . import _engine
from ._errors import Error
from ._files import FilePath


class RunOptions(TypedDict, total=False):
    """The folder is `save_dir`, or runs/TASK/project/name. An absolute `project` stands for all before `name`."""

    project: FilePath | None
    name: str | None  # The method's, by default.
    exist_ok: bool  # Use the folder if it exists, instead of going on to name-2, name-3...
    save_dir: FilePath | None


def wanted_folder(options: RunOptions, task: str, mode: str) -> Path:
    in_project = Path("runs", task, os.path.expanduser(options.get("project") or ""), options.get("name") or mode)
    return Path(os.path.abspath(os.path.expanduser(options.get("save_dir") or in_project)))


def make_run_folder(options: RunOptions, task: str, mode: str) -> Path:
    wanted = wanted_folder(options, task, mode)
    if options.get("exist_ok") or options.get("save_dir"):
        _engine.make_folder(str(wanted))
        return wanted
    _engine.make_folder(str(wanted.parent))
    folder, numbers = wanted, itertools.count(2)
    while True:
        try:
            folder.mkdir()  # It fails for all but one of the runs that start together.
            return folder
        except FileExistsError:
            folder = wanted.with_name(f"{wanted.name}-{next(numbers)}")
        except OSError as error:
            raise Error(f"{folder}: cannot make the folder: {error.strerror}; choose another `project`") from error


@contextmanager
def new_run(options: RunOptions, task: str, mode: str) -> Iterator[Path]:
    """A run that fails before it has written anything does not use up a number."""
    wanted = wanted_folder(options, task, mode)
    existed = wanted.exists()
    folder = make_run_folder(options, task, mode)
    try:
        yield folder
    except BaseException:
        if folder != wanted or not existed:
            with suppress(OSError):
                folder.rmdir()
        raise


class RunFolders:
    """One model's. Its calls share a folder, so that a loop over frames does not make one for each."""

    def __init__(self, task: str) -> None:
        self.save_dir: Path | None = None  # The latest. Scripts read it as model.predictor.save_dir.
        self._task = task
        self._made: dict[tuple[Path, bool], Path] = {}
        self._lock = threading.Lock()

    def folder(self, options: RunOptions, mode: str) -> Path:
        key = wanted_folder(options, self._task, mode), bool(options.get("exist_ok"))
        with self._lock:
            if key not in self._made:
                self._made[key] = make_run_folder(options, self._task, mode)
            self.save_dir = self._made[key]
            return self.save_dir
