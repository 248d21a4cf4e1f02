"""Pictures as arrays, from and to files and Pillow."""

from __future__ import annotations

import io
import os
import struct
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from . import _engine
from ._errors import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Pixels = NDArray[np.uint8]

MAX_FILE_BYTES = 2**31 - 1
NOTEBOOK_SIDE = 1280


class Picture(NamedTuple):
    pixels: Pixels  # What the caller gets back: BGR, unless the caller gave something else.
    path: str
    planes: Pixels | None = None  # For a network that does not take BGR: the file's own grey, or BGRA.
    frame: int | None = None
    time_ms: float | None = None
    live: bool = False
    outage: int = 0  # How many frames would have come while the source was lost, in all so far.
    input_number: int = 0  # A still picture's place among the call's inputs, from 1, unreadable ones included.
    unix_ms: float | None = None  # When a live source's frame arrived.
    fps: float = _engine.USUAL_FPS  # A video's.
    pixel_aspect: float = 1  # A pixel's width over its height.

    def network_input(self) -> Pixels:
        pixels = self.pixels if self.planes is None else self.planes
        return pixels if pixels.ndim == 3 else pixels[:, :, None]


def name_in_memory(picture: Picture) -> str:
    """What Ultralytics calls a picture that is no file."""
    return f"image{picture.input_number - 1}.jpg"


def utc_time(unix_ms: float | None) -> datetime | None:
    return None if unix_ms is None else datetime.fromtimestamp(unix_ms // 1 / 1000, timezone.utc)


def check_array(array: Pixels) -> Pixels:
    if array.dtype != np.uint8:
        raise TypeError(f"the array holds {array.dtype}, but pixels are uint8; scale to 0-255 and use astype(np.uint8)")
    if array.size == 0 or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise ValueError(f"the array's shape is {array.shape}; give height x width x 3 (BGR), 4 (BGRA) or 1 (grey)")
    return array


def from_pillow(image: Image.Image) -> Pixels:
    if image.mode.startswith("I"):  # Pillow would clip 16 bits instead of scaling them.
        image = Image.fromarray((np.asarray(image).clip(0, 0xFFFF) >> 8).astype(np.uint8))
    if image.mode == "P":  # Going straight to RGB draws a warning if the palette has transparency.
        image = image.convert("RGBA")
    if image.mode != "RGB":
        image = image.convert("RGB")
    writable = bytearray(image.tobytes("raw", "BGR"))
    return check_array(np.frombuffer(writable, np.uint8).reshape(image.height, image.width, 3))


def from_image(image: Image.Image, path: str, channels: int) -> Picture:
    pixels = from_pillow(image)
    if channels not in (2, 4):
        return Picture(pixels, path)
    return Picture(pixels, path, np.dstack([pixels, np.asarray(image.convert("RGBA").getchannel("A"))]))


def as_bgr(pixels: Pixels) -> Pixels:
    """A view with three channels."""
    channels = pixels if pixels.ndim == 3 else pixels[:, :, None]
    return np.broadcast_to(channels[:, :, :3], (*pixels.shape[:2], 3))


def to_pillow(pixels: Pixels) -> Image.Image:
    return Image.frombytes("RGB", pixels.shape[1::-1], as_bgr(pixels).tobytes(), "raw", "BGR")


def decode_with_pillow(data: bytes, name: str, channels: int) -> Picture:
    try:
        with Image.open(io.BytesIO(data)) as image:
            return from_image(ImageOps.exif_transpose(image) or image, name, channels)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        reason = "its kind is unknown" if isinstance(error, UnidentifiedImageError) else error
        raise Error(f"{name}: cannot decode the picture ({reason}); copy it again, or save it as PNG") from error


def is_animated(file: str | io.BytesIO) -> bool:
    """Whether it is a GIF of several frames. What is wrong with any other file is left to its decoder."""
    try:
        with Image.open(file, formats=["GIF"]) as image:
            return bool(getattr(image, "is_animated", False))
    except (OSError, ValueError, IndexError, struct.error, Image.DecompressionBombError):
        return False


def decode(data: bytes, name: str, channels: int) -> Picture:
    """The engine checks every file, and decodes those that it can, so that the boxes are the program's."""
    pixels = _engine.decode_picture(data, os.fsencode(name), 3)
    if pixels is None:
        return decode_with_pillow(data, name, channels)
    return Picture(pixels, name, None if channels == 3 else _engine.decode_picture(data, os.fsencode(name), channels))


def read(path: str, channels: int) -> Picture:
    try:
        if os.path.getsize(path) > MAX_FILE_BYTES:
            raise Error(f"{path}: the file is larger than the limit of 2 GB for a picture; check that it is one")
        return decode(Path(path).read_bytes(), path, channels)
    except OSError as error:
        raise Error(f"{path}: cannot read the file: {error.strerror}; check the path and its permissions") from error


def encode(pixels: Pixels, name: str) -> bytes:
    """In the format of the name's extension."""
    file = io.BytesIO()
    try:
        to_pillow(pixels).save(file, Image.registered_extensions()[Path(name).suffix.lower()], quality=90)
    except (KeyError, OSError, ValueError) as error:
        raise Error(f"{name}: cannot write the picture in this format ({error}); use .jpg or .png") from error
    return file.getvalue()


def notebook_jpeg(pixels: Pixels) -> bytes:
    picture = to_pillow(pixels)
    picture.thumbnail((NOTEBOOK_SIDE, NOTEBOOK_SIDE))
    file = io.BytesIO()
    picture.save(file, "JPEG", quality=90)
    return file.getvalue()
