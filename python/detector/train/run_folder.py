"""The folder that a run writes: the model, the lists, the history and the checkpoint."""

from __future__ import annotations

import fcntl
import os
import pickle
from dataclasses import replace
from pathlib import Path
from typing import Any, Callable

import torch

from . import engine
from .cfg import Section, cfg_text
from .dataset import Dataset, Sample, read_dataset
from .errors import TrainError, say
from .files import replacing, write_text
from .labels import Floats, label_text

CHECKPOINT_VERSION = 1
START_ANEW = "choose another folder with -out"  # Never "remove it": the folder may be the data set's.
ENGINE_READER = "engine_reader"  # False or absent in the checkpoints of a run whose pictures the trainer itself chose.


class RunFolder:
    """Holds a lock while open, and refuses to replace anything that is not an unfinished run's own."""

    def __init__(self, path: Path) -> None:
        self.path = Path(os.path.abspath(path))
        self.cfg, self.weights, self.names, self.data = (
            self.path / f"model.{suffix}" for suffix in ("cfg", "weights", "names", "data")
        )
        self.table, self.chart = self.path / "history.csv", self.path / "chart.png"
        self.checkpoint = self.path / "checkpoint.pt"
        self._lists = {part: self.path / f"{part}.txt" for part in ("train", "valid")}
        self.scoring = self.path / ".scoring"
        self._links = self.path / "linked"
        self._engine_reader = True

    def __enter__(self) -> RunFolder:
        own = [
            self.cfg,
            self.weights,
            self.names,
            self.data,
            self.table,
            self.chart,
            self._links,
            *self._lists.values(),
        ]
        taken = next((path for path in own if os.path.lexists(path)), None)
        if taken and not self.checkpoint.exists():
            raise TrainError(taken, "it exists, and there is no unfinished run to resume", START_ANEW)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(self.path, os.O_RDONLY)
        except OSError as error:
            raise TrainError(self.path, f"cannot make this folder ({error.strerror})", "choose another -out") from None
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise TrainError(self.path, "another run is using it", "wait for it, or choose another -out") from None
        except OSError:
            pass  # Some network file systems have no locks.
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._lock)

    def read_checkpoint(self, identity: dict[str, str]) -> dict[str, Any] | None:
        """`identity` holds, by name, everything that must be the same for a run to go on."""
        if not self.checkpoint.exists():
            return None
        state = self._load_checkpoint()
        self._engine_reader = state.get(ENGINE_READER, False)
        changed = [name for name, value in identity.items() if state["identity"].get(name) != value]
        if changed:
            cause = f"it belongs to a run that differs in {' and '.join(changed)}"
            raise TrainError(self.checkpoint, cause, f"repeat that run's command, or {START_ANEW}")
        return state

    def _load_checkpoint(self) -> dict[str, Any]:
        try:
            state = torch.load(self.checkpoint, "cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, ValueError, LookupError, pickle.UnpicklingError):
            state = None
        if not isinstance(state, dict) or state.get("version") != CHECKPOINT_VERSION:
            raise TrainError(self.checkpoint, "it is damaged, or not a checkpoint of this version", START_ANEW)
        return state

    def as_begun(self, source: Path, read: Callable[[], Dataset]) -> Dataset:
        """What `read` makes of `source`, unless an earlier release began the run.

        Those searched a folder by other rules, so a run of theirs keeps its pictures and its class count.
        """
        if not self.checkpoint.exists() or not self.data.exists() or self._load_checkpoint().get(ENGINE_READER):
            return read()
        listed = read_dataset(self.data)
        train, valid = ([self._unlinked(sample) for sample in part] for part in (listed.train, listed.valid))
        is_from_folder = Path(os.path.abspath(source)) in train[0].picture.parents
        try:
            dataset = read()
        except TrainError as error:
            if not is_from_folder:
                raise
            say(f"warning: {error} (this does not matter to the run that is resumed)")
            dataset = Dataset([], [], [])
        known = {sample.picture: sample for sample in dataset.train + dataset.valid}
        if not is_from_folder and not any(sample.picture in known for sample in train):
            return dataset  # It is another data set, which `read_checkpoint` refuses.
        if [sample.picture for sample in train + valid] != list(known):
            say(f"An earlier release began this run, so it keeps the pictures listed in {self.path}")
        names = dataset.names[: len(listed.names)] if len(dataset.names) >= len(listed.names) else listed.names
        return Dataset(names, train, valid, listed.difficult_list)

    def _unlinked(self, sample: Sample) -> Sample:
        if sample.picture.parent != self._links or not sample.label_file or not sample.label_file.is_symlink():
            return sample
        picture, label_file = (Path(os.readlink(link)) for link in (sample.picture, sample.label_file))
        return replace(sample, picture=picture, label_file=label_file)

    def write_checkpoint(self, identity: dict[str, str], state: dict[str, Any]) -> None:
        heading = {"version": CHECKPOINT_VERSION, "identity": identity, ENGINE_READER: self._engine_reader}
        with replacing(self.checkpoint) as file:
            try:
                torch.save({**heading, **state}, file)
            except RuntimeError:  # How PyTorch reports a write that failed.
                raise TrainError(self.checkpoint, "cannot write it", "check the free space") from None

    def describe(self, sections: list[Section], dataset: Dataset) -> None:
        write_text(self.cfg, cfg_text(sections))
        write_text(self.names, "".join(f"{name}\n" for name in dataset.names))
        for part, samples in (("train", dataset.train), ("valid", dataset.valid)):
            paths = (self._findable(sample, f"{part}-{number}") for number, sample in enumerate(samples))
            write_text(self._lists[part], "".join(f"{path}\n" for path in paths))
        difficult = dataset.difficult_list or self._list_difficult(dataset.valid)
        keys = {"classes": len(dataset.names), **self._lists, "names": self.names, "difficult": difficult}
        write_text(self.data, "".join(f"{key}={value}\n" for key, value in keys.items() if value))

    def _findable(self, sample: Sample, prefix: str) -> Path:
        """A path to the picture from which Darknet's rule leads to its boxes."""
        with engine.calling():
            from .. import _engine

            darknets = Path(_engine.darknet_label_path(str(sample.picture)))
        if not sample.converted and sample.label_file in (None, darknets):
            return sample.picture
        picture = self._links / f"{prefix}-{sample.picture.name}"
        self._vacated(picture).symlink_to(sample.picture)
        if sample.converted:
            self._write_labels(picture, sample.labels)
        else:
            self._vacated(picture.with_suffix(".txt")).symlink_to(str(sample.label_file))
        return picture

    def _list_difficult(self, samples: list[Sample]) -> Path | None:
        """As in Darknet, the list names pictures that need not exist, for the sake of their label files."""
        if not any(len(sample.difficult) for sample in samples):
            return None
        twins = [self._links / f"difficult-{number}.jpg" for number in range(len(samples))]
        for twin, sample in zip(twins, samples):
            self._write_labels(twin, sample.difficult)
        path = self._links / "difficult.txt"
        write_text(path, "".join(f"{twin}\n" for twin in twins))
        return path

    def _write_labels(self, picture: Path, rows: Floats) -> None:
        self._vacated(picture.with_suffix(".txt")).write_text(label_text(rows))

    def _vacated(self, path: Path) -> Path:
        """A link that is left there would lead a write into the user's own file."""
        self._links.mkdir(exist_ok=True)
        path.unlink(missing_ok=True)
        return path
