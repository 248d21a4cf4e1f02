"""A model's way to the workers, whose nodes need not have its files."""

from __future__ import annotations

import functools
import os
import tempfile
from pathlib import Path
from typing import Any, Callable, Mapping

from .. import _engine
from .._detector import Detector
from .._models import Settings, Setup, load


def read_model(model: Detector) -> dict[str, bytes]:
    """The contents of its files, by the relative paths that they get on a worker. The .cfg or ONNX file is first."""
    network, weights = (Path(os.fsdecode(file)) for file in model._files[:2])
    if model._files[1]:
        return {"model.cfg": network.read_bytes(), "weights" + weights.suffix: weights.read_bytes()}
    files = [network, *map(Path, model._open_engines().first.side_files)]
    return {os.path.relpath(file, network.parent): file.read_bytes() for file in files}


class ShippedDetector(Detector):
    """Its files are on disk only while it loads, since a worker is ended without the chance to remove them."""

    def __init__(self, contents: Mapping[str, bytes], **keywords: Any) -> None:
        self._contents = contents
        paths = [os.path.join(os.sep, name) for name in contents]
        super().__init__(*paths[: 1 if _engine.is_model_file(paths[0]) else 2], **keywords)

    def _loader(self) -> Callable[[Setup], _engine.Model]:
        return functools.partial(_load, self._contents, self._files, self._settings)


def _load(contents: Mapping[str, bytes], files: tuple[bytes, ...], settings: Settings, setup: Setup) -> _engine.Model:
    with tempfile.TemporaryDirectory(prefix="detector-") as folder:
        for name, data in contents.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        network, weights = (file and os.fsencode(folder) + file for file in files[:2])
        return load((network, weights, b""), settings, setup)
