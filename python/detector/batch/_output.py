"""The result file, which appears whole or not at all."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Iterator

from .._errors import Error
from ._records import FORMATS


class Output:
    """Leaving it without `commit` leaves the folder as it was."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._target = Path(os.path.realpath(path))
        if self._target.exists() and not self._target.is_file():
            raise Error(f"{path}: this is not a plain file, so it cannot be replaced; choose another name")
        self._draft = self._target.with_name(f".{secrets.token_hex(8)}.draft")
        with self.explaining_failures(), ExitStack() as undo:
            self.spool = undo.enter_context(tempfile.TemporaryFile(dir=self._target.parent))
            self._file = undo.enter_context(self._draft.open("xb"))
            undo.callback(self._draft.unlink, missing_ok=True)
            with suppress(OSError):  # Results that were private stay so.
                shutil.copymode(self._target, self._draft)
            self._writer = FORMATS[Path(path).suffix.lower()](self._file)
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
            self._file.flush()
            os.fsync(self._file.fileno())
            self._draft.replace(self._target)

    def __enter__(self) -> Output:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # A full disk has been reported already.
            self._undo.close()
