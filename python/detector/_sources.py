"""From whatever the caller names to pictures."""

from __future__ import annotations

import glob
import os
import re
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple, Union
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from . import _engine, _pictures
from ._errors import Error, MissingFileError, log
from ._files import FilePath
from ._pictures import Picture
from ._read_ahead import Pictures, read_ahead

Item = Union[FilePath, int, "np.ndarray[Any, Any]", Image.Image]
Source = Union[Item, Iterable[Item]]

# With formats that cannot be read, so that a folder's photos are never passed over in silence.
PICTURES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".gif", ".tga", ".ppm", ".pgm", ".pnm", ".tif", ".tiff"}
PICTURES |= {".webp", ".heic", ".heif", ".avif", ".jp2", ".jxl"}
VIDEOS = {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".asf"}
VIDEOS |= {".flv", ".3gp", ".ogv", ".y4m", ".mjpg", ".mjpeg", ".h264", ".h265", ".hevc"}
LISTS = {".txt", ".list"}
MAX_DOWNLOAD_BYTES = 256 << 20


def _extension(name: str) -> str:
    return Path(name).suffix.lower()


def _is_url(name: str) -> bool:
    return "://" in name and not os.path.exists(name)


def _is_video(name: str) -> bool:
    if _is_url(name):
        url = urlsplit(name)
        return url.scheme not in ("http", "https") or _extension(url.path) not in PICTURES
    return _extension(name) in VIDEOS or name.startswith(("/dev/video", "/dev/v4l/"))


def _name_of(item: FilePath | int) -> str:
    name = str(item) if isinstance(item, int) else os.fsdecode(item)
    if isinstance(item, int) or (name.isascii() and name.isdigit() and not os.path.exists(name)):
        return f"/dev/video{int(name)}"
    return os.path.expanduser(name)


def _folders(root: str, above: frozenset[str] = frozenset()) -> Iterator[str]:
    """`root`, which is empty or ends with a slash, and all below it. No link is followed back to a folder above."""
    real = os.path.realpath(root)
    if real in above:
        return
    yield root
    for folder in glob.glob(glob.escape(root) + "*/"):
        yield from _folders(folder, above | {real})


def _matches(pattern: str) -> Iterator[str]:
    """The standard library's ** goes round a circle of links, and gives each file dozens of times."""
    stars = re.search(r"(?<![^/])(\*\*(/+|$))+", pattern)
    if stars is None:
        yield from glob.iglob(pattern)
        return
    head, tail = pattern[: stars.start()], pattern[stars.end() :]
    for root in glob.glob(head) if head else [""]:
        for folder in _folders(root):
            yield from _matches(glob.escape(folder) + (tail or "*"))


def _members(name: str) -> list[str] | None:
    """What a folder, list or pattern stands for; None for a single input."""
    if os.path.isdir(name):
        try:
            paths = [os.path.join(name, entry) for entry in os.listdir(name) if not entry.startswith(".")]
        except OSError as error:
            raise Error(f"{name}: cannot read the folder: {error.strerror}; check its permissions") from error
    elif os.path.exists(name):
        if _extension(name) not in LISTS:
            return None
        return [os.fsdecode(path) for path in _engine.read_image_list(os.fsencode(name))]
    elif _is_url(name):
        return None
    elif not (paths := list(set(_matches(name)))):
        raise MissingFileError(f"{name}: there is no such file, folder or camera; check the path")
    return sorted(path for path in paths if _extension(path) in PICTURES | VIDEOS and not os.path.isdir(path))


def _download(url: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    if "@" in urlsplit(url).netloc:
        raise Error("a picture's URL cannot hold a password; download the picture first")
    try:
        with urlopen(url, timeout=30) as response:
            data: bytes = response.read(MAX_DOWNLOAD_BYTES + 1)
    except (OSError, HTTPException, ValueError) as error:
        raise Error(f"{url}: cannot download the picture ({error}); check the address") from error
    if len(data) > MAX_DOWNLOAD_BYTES:
        raise Error(f"{url}: the picture is larger than the limit of 256 MB; download it first")
    return data


class Reading(NamedTuple):
    grey: bool
    vid_stride: int
    stream_buffer: bool
    batch: int

    def pictures(self, source: Source) -> Pictures:
        if isinstance(source, np.ndarray):
            for array in source if source.ndim == 4 else [source]:
                yield Picture(_pictures.check_array(array), "")
        elif isinstance(source, Image.Image):
            yield Picture(_pictures.from_pillow(source), os.fsdecode(getattr(source, "filename", "")))
        elif isinstance(source, (str, os.PathLike, int)):
            yield from self._named([_name_of(source)])
        elif isinstance(source, (list, tuple)) and all(isinstance(item, (str, os.PathLike)) for item in source):
            yield from self._named([_name_of(item) for item in source])
        elif isinstance(source, Iterable) and not isinstance(source, (bytes, bytearray)) and not _is_foreign(source):
            # On the caller's thread and never ahead, since a generator may fill one buffer again and again.
            for item in source:
                yield from self.pictures(item)
        else:
            hint = ", as cv2.imread gives for a file that it cannot read" if source is None else ""
            raise TypeError(
                f"the source is {type(source).__name__}{hint}; give a path, URL, camera index, NumPy array, "
                "PIL image or a list of them"
            )

    def _named(self, names: list[str]) -> Pictures:
        groups = [(name, _members(name)) for name in names]  # A mistyped name fails before any work is done.
        pictures = (picture for group in groups for picture in self._group(*group))
        if len(groups) == 1 and groups[0][1] is None and not _is_video(names[0]):
            return pictures
        return read_ahead(pictures, self.batch + 1, self.stream_buffer)

    def _group(self, name: str, members: list[str] | None) -> Pictures:
        if members is None:
            yield from self._one(name)
            return
        failures = 0
        for member in members:
            try:
                yield from self._one(member)
            except Error as error:
                log.warning("%s", error)
                failures += 1
        if failures == len(members):
            cause = f"none of its {failures} files could be read" if members else "it holds no pictures or videos"
            raise Error(f"{name}: {cause}; check that it is the right one")

    def _one(self, name: str) -> Pictures:
        if _is_video(name):
            from ._video import read_video  # FFmpeg takes longer to load than a picture to detect.

            yield from read_video(name, self.vid_stride)
        elif _is_url(name):
            yield _pictures.decode(_download(name), name, self.grey)
        else:
            yield _pictures.read(name, self.grey)


def _is_foreign(source: object) -> bool:
    """Tensors and open files can be iterated, but not into pictures."""
    return hasattr(source, "shape") or hasattr(source, "read")
