"""The result file, which appears whole or not at all."""

from __future__ import annotations

import io
import os
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from .. import _engine
from .._errors import Error
from ._records import FORMATS


class _Draft(io.RawIOBase):
    """The engine's OutputFile, as the file object that PyArrow wants."""

    def __init__(self, path: str) -> None:
        self._file = _engine.OutputFile(path)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._file.write(bytes(data))
        return len(data)

    def commit(self) -> None:
        os.fsync(self._file.fileno())  # Or a power cut could leave an empty file in place of the old one.
        self._file.commit()

    def discard(self) -> None:
        del self._file  # Its destructor removes what was not committed.


class Output:
    """Leaving it without `commit` leaves the folder as it was."""

    def __init__(self, path: str, task: str = "detect") -> None:
        self._path = path
        target = Path(os.path.realpath(path))
        if target.exists() and not target.is_file():
            raise Error(f"{path}: this is not a plain file, so it cannot be replaced; choose another name")
        with self.explaining_failures(), ExitStack() as undo:
            self._draft = _Draft(path)
            undo.callback(self._draft.discard)
            self.spool = undo.enter_context(tempfile.TemporaryFile(dir=target.parent))
            self._writer = FORMATS[Path(path).suffix.lower()](self._draft, task)
            undo.callback(self._writer.close)
            self._undo = undo.pop_all()

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Error(
                f"{self._path}: cannot write the file: {error.strerror or error}; "
                "choose a folder that exists, has room and may be written to"
            ) from error

    def write(self, data: bytes) -> None:
        self._writer.write(data)

    def commit(self) -> None:
        with self.explaining_failures():
            self._writer.close()
            self._draft.commit()

    def __enter__(self) -> Output:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError, Error):  # A full disk has been reported already.
            self._undo.close()
