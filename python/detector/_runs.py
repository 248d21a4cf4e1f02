"""The folders under runs/, named and numbered as Ultralytics does it."""

from __future__ import annotations

import itertools
import os
import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Callable, Hashable, Iterator, TypedDict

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


def stopped_run(options: RunOptions, task: str) -> Path:
    """Of the folders that `make_run_folder` may have chosen for training, the one with the newest checkpoint."""
    wanted = wanted_folder(options, task, "train")
    numbered = re.compile(re.escape(wanted.name) + r"-\d+")
    others = [] if options.get("exist_ok") or options.get("save_dir") else wanted.parent.glob("*-*")
    folders = [wanted, *(folder for folder in others if numbered.fullmatch(folder.name))]
    checkpoints = [file for file in (folder / "checkpoint.pt" for folder in folders) if file.is_file()]
    if not checkpoints:
        raise Error(
            f"{wanted}: there is no stopped run to resume; give that run's project and name, or leave resume out"
        )
    return max(checkpoints, key=os.path.getmtime).parent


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


class SharedFolder:
    """What one model's calls have put in a folder, so that none replaces another's files."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.label_hashes: dict[Path, int] = {}  # Of what the model last wrote for each still picture.
        self._stems: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._choices: dict[str, Iterator[str]] = {}
        self._lock = threading.Lock()

    def stem_for(self, owner: Hashable, wanted: str, is_free: Callable[[str], bool]) -> str:
        """The one that `owner` had before, or else the first unused of NAME, NAME-2, NAME-3..."""
        with self._lock:
            if owner not in self._stems:
                numbered = (f"{wanted}-{number}" for number in itertools.count(2))
                choices = self._choices.setdefault(wanted, itertools.chain([wanted], numbered))
                self._stems[owner] = next(stem for stem in choices if stem not in self._taken and is_free(stem))
                self._taken.add(self._stems[owner])
            return self._stems[owner]


class RunFolders:
    """One model's. Its calls share a folder, so that a loop over frames does not make one for each."""

    def __init__(self, task: str) -> None:
        self.save_dir: Path | None = None  # The latest. Scripts read it as model.predictor.save_dir.
        self._task = task
        self._made: dict[tuple[Path, bool], Path] = {}
        self._shared: dict[str, SharedFolder] = {}  # By real path, since several keywords may name one folder.
        self._lock = threading.Lock()

    def folder(self, options: RunOptions, mode: str) -> SharedFolder:
        key = wanted_folder(options, self._task, mode), bool(options.get("exist_ok"))
        with self._lock:
            if key not in self._made:
                self._made[key] = make_run_folder(options, self._task, mode)
            self.save_dir = self._made[key]
            return self._shared.setdefault(os.path.realpath(self.save_dir), SharedFolder(self.save_dir))
