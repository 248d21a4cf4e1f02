"""What a name stands for. The engine decides, so the program and the package read the same files."""

from __future__ import annotations

import os
import re

from . import _engine, _pictures
from ._errors import log
from ._files import FilePath


def name_of(item: FilePath | int) -> str:
    name = str(item) if isinstance(item, int) else os.fsdecode(item)
    if re.match(r"data:[\w/+.-]*;base64,", name):
        raise ValueError('the source is a data: URL; give its bytes, which are base64.b64decode(url.partition(",")[2])')
    if isinstance(item, int) or (name.isascii() and name.isdigit() and not os.path.exists(name)):
        return f"/dev/video{int(name)}"
    return os.path.expanduser(name)


def members(name: str) -> list[str] | None:
    """The files of a folder, a list or a glob pattern; None for a single input. Raises if the name stands for none."""
    if _engine.is_numbered_pattern(name):
        return None
    paths, errors = _engine.list_input(name)
    for error in errors if paths else errors[:-1]:
        log.warning("%s", error)
    if not paths:
        raise errors[-1]
    return paths if _engine.is_collection(name) else None


def is_video(name: str) -> bool:
    """Whether it is for PyAV: a stream, a camera, a file that is named like a video, or an animated GIF."""
    if _engine.is_url(name):
        picture = re.match(r"(?i)https?://[^/]*(/[^?#]*)", name)
        return picture is None or _engine.file_kind(picture[1]) != "picture"
    if _engine.file_kind(name) == "picture":
        return name.lower().endswith(".gif") and os.path.isfile(name) and _pictures.is_animated(name)
    return _engine.file_kind(name) == "video" or _engine.names_a_stream(name)
