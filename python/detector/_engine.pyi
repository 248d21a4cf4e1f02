"""The compiled half of the package. Paths are bytes. What takes long releases the GIL."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

class Model:
    def __init__(
        self,
        cfg: bytes,
        weights: bytes,
        names: bytes,
        device: str,
        half: bool | None,
        width: int,
        height: int,
        letterbox: bool,
        threads: int,
    ) -> None: ...
    def detect(
        self,
        arrays: Sequence[NDArray[np.uint8]],
        batch: int,
        threshold: float,
        nms: float,
        agnostic_nms: bool,
        classes: Sequence[int],
        most: int,
    ) -> tuple[list[NDArray[np.float32]], float, float, float]:
        """Each picture's rows, then the batch's milliseconds in the three stages."""
    @property
    def names(self) -> list[str]: ...
    @property
    def device(self) -> str: ...
    @property
    def half(self) -> bool: ...
    @property
    def shape(self) -> tuple[int, int, int]:
        """The input's channels, height and width."""

def decode_picture(file: bytes, name: bytes, grey: bool, /) -> NDArray[np.uint8] | None:
    """Upright, in BGR or one channel. None for a sound file that this build has no decoder for."""

def draw(pixels: NDArray[np.uint8], rows: NDArray[np.float32], names: Sequence[str], /) -> None: ...
def inspect_video(path: bytes, /) -> tuple[int, int | None]:
    """The least size that the file should have, and the degrees clockwise that make it upright."""

def read_image_list(path: bytes, /) -> list[bytes]: ...
def files_of_model(name: str, names: bytes, /) -> tuple[bytes, bytes, bytes]: ...
def pull(name: str, progress: Callable[[int, int], object], /) -> bytes: ...
def usable_devices() -> list[str]: ...
def dismiss_threads() -> None:
    """Ends the OpenMP threads that serve the calling thread. The next call starts new ones."""

def version() -> str: ...
def has_stb() -> bool: ...
