"""Writing files, whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Union

from . import _engine
from ._errors import log

FilePath = Union[str, "os.PathLike[str]"]


class OutputGuard(_engine.OutputGuard):
    """Knows the inputs of one call. A pickled result takes an empty one along."""

    def __reduce__(self) -> tuple[type[OutputGuard], tuple[()]]:
        return OutputGuard, ()


def prepare_output(path: FilePath, guard: OutputGuard) -> str:
    """Checks the path, makes its folder, and returns it as text."""
    name = os.fsdecode(path)
    guard.check(name)
    _engine.make_folder(os.path.dirname(name) or ".")
    return name


def keep_labels_aside(picture: str, path: FilePath, data: bytes) -> None:
    """If writing `data` to `path` would change the picture's labels, which people may have drawn."""
    if not picture or not os.path.isfile(path):
        return
    if any(os.path.samefile(path, file) for file in _engine.label_files(picture)) and Path(path).read_bytes() != data:
        log.warning(
            "%s: this file held other labels, which are kept as %s", path, _engine.keep_aside(os.fsdecode(path))
        )


def write_file(path: FilePath, data: bytes, guard: OutputGuard) -> None:
    file = _engine.OutputFile(prepare_output(path, guard))
    try:
        file.write(data)
        file.commit()
    finally:
        del file  # Removes the draft now, though a traceback keeps this frame.
