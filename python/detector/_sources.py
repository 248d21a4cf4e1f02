"""From whatever the caller names to pictures."""

from __future__ import annotations

import io
import os
import sys
import threading
from pathlib import Path
from typing import IO, Any, Iterable, Union, cast

import numpy as np
from PIL import Image

from . import _engine, _pictures
from ._errors import Error, log
from ._files import FilePath, OutputGuard
from ._inputs import is_video, members, name_of
from ._pictures import Picture
from ._read_ahead import Pictures, read_ahead

Encoded = Union[bytes, bytearray, memoryview, IO[bytes]]
Item = Union[FilePath, int, "np.ndarray[Any, Any]", Image.Image, Encoded]
Source = Union[Item, Iterable[Item]]

MAX_DOWNLOAD_BYTES = 256 << 20
ALL = range(1, sys.maxsize)


def _download(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    label = _engine.without_password(url)
    if "@" in url.split("/")[2] or ":***@" in label:
        raise Error("a picture's URL cannot hold a password; download the picture first")
    try:
        with urlopen(url, timeout=30) as response:
            data: bytes = response.read(MAX_DOWNLOAD_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        reason = _engine.hide_passwords(url, str(error))
    else:
        if len(data) > MAX_DOWNLOAD_BYTES:
            raise Error(f"{label}: the picture is larger than the limit of 256 MB; download it first")
        return data
    raise Error(f"{label}: cannot download the picture ({reason}); check the address")  # Unchained: no token shows.


class SourceReader:
    """Reads the source of one call. `guard` learns of every file in it."""

    def __init__(
        self,
        guard: OutputGuard,
        channels: int,
        frames: range,
        stream_buffer: bool,
        batch: int,
        timeouts: _engine.Timeouts,
    ) -> None:
        self._guard = guard
        self._channels = channels
        self._frames = frames  # The numbers, from 1, of those to take from a video.
        self._stream_buffer = stream_buffer
        self._batch = batch
        self._timeouts = timeouts
        self._inputs = 0

    def pictures(self, source: Source) -> Pictures:
        if isinstance(source, np.ndarray):
            for array in source if source.ndim == 4 else [source]:
                yield Picture(_pictures.check_array(array), "", input_number=self._next_input())
        elif isinstance(source, Image.Image):
            path = _file_of(source)
            self._guard.protect(path)
            yield _pictures.from_image(source, path, self._channels)._replace(input_number=self._next_input())
        elif isinstance(source, (str, os.PathLike, int)):
            yield from self._named([name_of(source)])
        elif isinstance(source, (list, tuple)) and all(isinstance(item, (str, os.PathLike)) for item in source):
            yield from self._named([name_of(item) for item in source])
        elif _is_encoded(source):
            path, data = _file_of(source), _contents(cast(Encoded, source))
            self._guard.protect(path)
            picture = _pictures.decode(data, path or f"the source's {len(data)} bytes", self._channels)
            yield picture._replace(path=path, input_number=self._next_input())
        elif isinstance(source, Iterable) and not hasattr(source, "shape"):  # A tensor iterates, but not into pictures.
            self._protect_items(source)
            # On the caller's thread and never ahead, since a generator may fill one buffer again and again.
            for item in source:
                yield from self.pictures(item)
        else:
            hint = ", as cv2.imread gives for a file that it cannot read" if source is None else ""
            raise TypeError(
                f"the source is {type(source).__name__}{hint}; give a path, URL, camera index, NumPy array, "
                "PIL image, a picture file's bytes, an open file, or a list of them"
            )

    def _protect_items(self, items: Iterable[object]) -> None:
        """Before the first is read, so that its drawing cannot replace a later one."""
        if isinstance(items, (list, tuple)) and all(map(_is_one_picture, items)):
            for path in filter(None, map(_file_of, items)):
                self._guard.protect(path)
        else:
            self._guard.knows_all = False

    def _next_input(self) -> int:
        self._inputs += 1
        return self._inputs

    def _named(self, names: list[str]) -> Pictures:
        groups = [(name, members(name)) for name in names]  # A mistyped name fails before any work is done.
        for name, paths in groups:
            numbered = _engine.list_numbered(name) if _engine.is_numbered_pattern(name) else []
            for path in (name, *(paths or numbered)):
                self._guard.protect(path)
        stop = threading.Event()
        pictures = (picture for name, paths in groups for picture in self._group(name, paths, stop))
        if len(groups) == 1 and groups[0][1] is None and not numbered and not is_video(names[0]):
            return pictures
        return read_ahead(pictures, self._batch + 1, self._stream_buffer, stop)

    def _group(self, name: str, paths: list[str] | None, stop: threading.Event) -> Pictures:
        if paths is None:
            yield from self._one(name, stop)
            return
        failures = 0
        for path in paths:
            try:
                yield from self._one(path, stop)
            except Error as error:
                log.warning("%s", error)
                failures += 1
        if failures == len(paths):
            raise Error(f"{name}: none of its {failures} files could be read; check that it is the right one")

    def _one(self, name: str, stop: threading.Event) -> Pictures:
        number = self._next_input()
        if _engine.is_numbered_pattern(name):
            yield from self._numbered(name, stop)
        elif is_video(name):
            yield from self._video(name, self._frames, stop)
        elif not _engine.is_url(name):
            yield _pictures.read(name, self._channels)._replace(input_number=number)
        elif _pictures.is_animated(io.BytesIO(data := _download(name))):
            yield from self._video(name, self._frames, stop)
        else:
            yield _pictures.decode(data, _engine.without_password(name), self._channels)._replace(input_number=number)

    def _video(self, name: str, frames: range, stop: threading.Event) -> Pictures:
        from ._video import read_video  # FFmpeg takes longer to load than a picture to detect.

        return read_video(name, frames, self._timeouts, stop)

    def _numbered(self, pattern: str, stop: threading.Event) -> Pictures:
        """As a damaged video does, it gives the frames that it has and then raises."""
        failures: list[str] = []
        frame = 0
        for path in _engine.list_numbered(pattern):
            try:
                # Formats such as DPX and EXR are left to the video decoder.
                is_picture = _engine.file_kind(path) == "picture"
                for picture in [_pictures.read(path, self._channels)] if is_picture else self._video(path, ALL, stop):
                    frame += 1
                    if frame in self._frames:
                        time_ms = (frame - 1 + len(failures)) * 1000 / _engine.USUAL_FPS
                        yield picture._replace(path=pattern, frame=frame, time_ms=time_ms)
            except Error as error:
                failures.append(str(error))
        if failures:
            raise Error(f"{pattern}: {len(failures)} of its pictures could not be read, the first being {failures[0]}")


def has_one_size(source: Source) -> bool:
    """Whether its still pictures are known to be of one size, from no more than their files' headers."""
    items = source if isinstance(source, (list, tuple)) else [source]
    names = [name_of(item) for item in items if isinstance(item, (str, os.PathLike))]
    if len(items) == 1 and (not _engine.is_collection(names[0]) if names else _is_encoded(items[0])):
        return True
    sizes = {_size_in_memory(item) for item in items if not isinstance(item, (str, os.PathLike))}
    if any(
        _engine.file_kind(name) == "list" and Path(name).is_fifo() for name in names
    ):  # A list in a pipe can be read only once.
        return False
    if names:
        sizes.add(_engine.common_picture_size([path for name in names for path in _engine.list_input(name)[0]]))
    return len(sizes) == 1 and None not in sizes


def _size_in_memory(item: object) -> tuple[int, ...] | None:
    if isinstance(item, np.ndarray):
        return tuple(item.shape[1:3] if item.ndim == 4 else item.shape[:2])
    return (item.height, item.width) if isinstance(item, Image.Image) else None


def _is_encoded(source: object) -> bool:
    return isinstance(source, (bytes, bytearray, memoryview)) or hasattr(source, "read")


def _is_one_picture(item: object) -> bool:
    return isinstance(item, (np.ndarray, Image.Image)) or _is_encoded(item)


def _file_of(item: object) -> str:
    """That of a PIL image or an open file. Empty if there is none."""
    name = getattr(item, "filename" if isinstance(item, Image.Image) else "name", "")
    return os.fsdecode(name) if isinstance(name, (str, bytes, os.PathLike)) else ""


def _contents(source: Encoded) -> bytes:
    """As Pillow does, it reads a file from its start."""
    if isinstance(source, (bytes, bytearray, memoryview)):
        return bytes(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError(f"the source is {type(source).__name__}, which gives text; open the file with mode 'rb'")
    if hasattr(source, "seekable") and source.seekable():
        source.seek(0)
    data = source.read()
    if not isinstance(data, bytes):
        raise TypeError(f"the source's read() gives {type(data).__name__}; give the bytes, or the path of a video")
    return data
