"""Writing result files."""

from __future__ import annotations

import contextlib
import os
import re
import secrets
from pathlib import Path
from typing import Union

from ._errors import Error

FilePath = Union[str, "os.PathLike[str]"]


def write_whole(path: FilePath, data: bytes, source: str) -> None:
    """Makes the file and its folder. It appears whole or not at all, and never in place of `source`."""
    with contextlib.suppress(OSError):
        if os.path.samefile(path, source):
            raise Error(f"{path}: this is the input, which is never replaced; choose another name")
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A device or a pipe must not be renamed over.
            Path(path).write_bytes(data)
            return
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(8)}.draft")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise Error(f"{path}: cannot write the file: {error.strerror}; check the folder and its free space") from error


def safe_name(text: str) -> str:
    """A name that stays inside its folder."""
    name = re.sub(r"[\x00-\x1f\x7f/\\]", "_", text).encode(errors="replace")[:200].decode(errors="ignore")
    return name if name.strip(".") else "_" + name
