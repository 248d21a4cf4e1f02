"""Writing files, whole or not at all, and never in place of an input."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Union

from . import _engine
from ._errors import log

FilePath = Union[str, "os.PathLike[str]"]

_searched_folders: set[str] = set()  # The search for VOC's and COCO's labels lists folders, so each is searched once.


class OutputGuard(_engine.OutputGuard):
    """Knows the inputs of one call. A pickled result takes an empty one along."""

    knows_all = True  # False if the source names its files only as it goes, as a generator does.

    def __reduce__(self) -> tuple[type[OutputGuard], tuple[()]]:
        return OutputGuard, ()


def prepare_output(path: FilePath, guard: OutputGuard) -> str:
    """Checks the path, makes its folder, and returns it as text."""
    name = os.fsdecode(path)
    guard.check(name)
    _engine.make_folder(os.path.dirname(name) or ".")
    return name


def keep_aside(path: FilePath, data: bytes) -> str | None:
    """Before `data` replaces other labels, which people may have drawn. Returns the name under which they are kept."""
    if not os.path.isfile(path) or Path(path).read_bytes() == data:
        return None
    return _engine.keep_aside(os.fsdecode(path))


def is_label_file(path: FilePath, picture: str) -> bool:
    return (
        bool(picture)
        and os.path.isfile(path)
        and any(os.path.samefile(path, file) for file in _engine.label_files(picture))
    )


def warn_of_hidden_labels(path: FilePath, picture: str) -> None:
    """For a new file, which may count before the labels that the picture had."""
    files = _engine.label_files(picture) if picture and os.path.isfile(path) else []
    if not files or not os.path.samefile(path, files[0]):
        return
    folder = os.path.dirname(os.path.abspath(picture))
    if len(files) == 1 and folder not in _searched_folders:
        _searched_folders.add(folder)
        files.append(_engine.other_labels(picture))
    if any(files[1:]):
        log.warning("%s: val and the trainer now read this file instead of %s; delete it to go back", path, files[1])


def write_file(path: FilePath, data: bytes, guard: OutputGuard) -> None:
    file = _engine.OutputFile(prepare_output(path, guard))
    try:
        file.write(data)
        file.commit()
    finally:
        del file  # Removes the draft now, though a traceback keeps this frame.
