"""The folder that a run writes: the model, the lists, the history and the checkpoint."""

from __future__ import annotations

import fcntl
import os
import pickle
from pathlib import Path
from typing import Any

import torch

from .cfg import Section, cfg_text
from .dataset import Dataset, Sample
from .errors import TrainError
from .files import replacing, write_text
from .labels import darknet_label_path

CHECKPOINT_VERSION = 1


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
        self._links = self.path / "linked"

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
            remedy = "choose another folder with -out, or remove this one"
            raise TrainError(taken, "it exists, and there is no unfinished run to resume", remedy)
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
        remedy = "choose another folder with -out, or remove this one"
        try:
            state = torch.load(self.checkpoint, "cpu", weights_only=True)
        except (OSError, RuntimeError, EOFError, ValueError, LookupError, pickle.UnpicklingError):
            state = None
        if not isinstance(state, dict) or state.get("version") != CHECKPOINT_VERSION:
            raise TrainError(self.checkpoint, "it is damaged, or not a checkpoint of this version", remedy)
        changed = [name for name, value in identity.items() if state["identity"].get(name) != value]
        if changed:
            cause = f"it belongs to a run that differs in {' and '.join(changed)}"
            raise TrainError(self.checkpoint, cause, f"repeat that run's command, or {remedy}")
        return state

    def write_checkpoint(self, identity: dict[str, str], state: dict[str, Any]) -> None:
        with replacing(self.checkpoint) as file:
            try:
                torch.save({"version": CHECKPOINT_VERSION, "identity": identity, **state}, file)
            except RuntimeError:  # How PyTorch reports a write that failed.
                raise TrainError(self.checkpoint, "cannot write it", "check the free space") from None

    def describe(self, sections: list[Section], dataset: Dataset) -> None:
        write_text(self.cfg, cfg_text(sections))
        write_text(self.names, "".join(f"{name}\n" for name in dataset.names))
        for part, samples in (("train", dataset.train), ("valid", dataset.valid)):
            paths = (self._findable(sample, f"{part}-{number}") for number, sample in enumerate(samples))
            write_text(self._lists[part], "".join(f"{path}\n" for path in paths))
        keys = {"classes": len(dataset.names), **self._lists, "names": self.names, "difficult": dataset.difficult_list}
        write_text(self.data, "".join(f"{key}={value}\n" for key, value in keys.items() if value))

    def _findable(self, sample: Sample, prefix: str) -> Path:
        """A path to the picture from which Darknet's rule leads to its labels."""
        if sample.label_file in (None, darknet_label_path(sample.picture)):
            return sample.picture
        picture = self._links / f"{prefix}-{sample.picture.name}"
        self._links.mkdir(exist_ok=True)
        for link, target in ((picture, sample.picture), (picture.with_suffix(".txt"), sample.label_file)):
            link.unlink(missing_ok=True)
            link.symlink_to(str(target))
        return picture
