"""Text as people save it, and files that appear whole or not at all."""

from __future__ import annotations

import codecs
import os
import re
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Iterator

from .errors import TrainError


def read_lines(path: Path) -> list[tuple[int, str]]:
    """Each line's number and its text without the blanks around it."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise TrainError(path, f"cannot read it ({error.strerror})", "check the path") from None
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = raw.decode("utf-16", "replace")
    else:
        text = raw.decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise TrainError(path, "this is not a text file", "check the path")
    return [(number, line.strip()) for number, line in enumerate(re.split("\r\n|\r|\n", text), 1)]


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise TrainError(path, f"cannot write it ({error.strerror})", "check the folder and the free space") from None
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode("utf-8", "surrogateescape"))
