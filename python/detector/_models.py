"""Finding, fetching and loading models."""

from __future__ import annotations

import operator
import os
import sys
import time
from pathlib import Path
from typing import Callable, Mapping, NamedTuple, Sequence, Tuple

from . import _engine
from ._checks import choice, number, whole
from ._errors import Error, MissingFileError
from ._files import FilePath

WEIGHTS = (".weights", ".weights16")
MAX_SIDE = 8192
DARKNET_MAX_DET = 300
CHANNEL_ORDERS = {"rgb": False, "bgr": True}  # Whether blue is first.

ModelFiles = Tuple[bytes, bytes, bytes]  # The .cfg or ONNX file, the weights and the names. The last two may be empty.


def devices() -> list[str]:
    """What `device` can be on this machine: "cpu", then "cuda:0", "opencl:0" and so on."""
    return _engine.usable_devices()


def pull(name: str, progress: Callable[[int, int], object] | None = None) -> str:
    """Downloads a published model, or hf:OWNER/REPOSITORY/FILE, into the cache for `Detector(name)`; gives its path.

    `progress` gets the bytes so far and the total, which is 0 while unknown. Without it a terminal shows them.
    """
    shown = time.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown
        if time.monotonic() - shown > 0.2 and total:
            shown = time.monotonic()
            print(f"\r{name}: {done / 2**20:.1f} of {total / 2**20:.1f} MB", end="", file=sys.stderr, flush=True)

    on_terminal = progress is None and sys.stderr is not None and sys.stderr.isatty()
    try:
        return os.fsdecode(_engine.pull(name, progress or (show if on_terminal else lambda done, total: None)))
    finally:
        if on_terminal:
            print("\r\033[K", end="", file=sys.stderr, flush=True)


def _beside(path: Path, *extensions: str) -> Path | None:
    return next((file for file in map(path.with_suffix, extensions) if file.is_file()), None)


def is_name(model: FilePath) -> bool:
    """As opposed to a path."""
    return isinstance(model, str) and not set(model) & set("./:")


def find_files(cfg: FilePath | None, weights: FilePath | None, names: FilePath | None) -> ModelFiles:
    """Absolute, so that they can be loaded again at another size after a change of directory."""

    def absolute(path: FilePath | None) -> bytes:
        if path is None:
            return b""
        return os.fsencode(Path(_engine.pulled_file(os.path.expanduser(os.fsdecode(path)))).absolute())

    if cfg is not None and weights is not None:
        return absolute(cfg), absolute(weights), absolute(names)
    given = cfg if weights is None else weights
    if given is None or is_name(given):
        return _engine.files_of_model("builtin" if given is None else str(given), absolute(names))

    path = Path(os.fsdecode(absolute(given)))
    trained = path.parent.with_name("model.weights") if path.parent.name == "weights" else None
    if trained and trained.is_file() and not path.exists():  # Where Ultralytics would have left best.pt.
        raise MissingFileError(f"{given}: there is no such file; `train` has left the model as {trained}")
    if _engine.is_model_file(str(path)):
        return absolute(path), b"", absolute(names)
    if path.suffix.lower() not in (".cfg", *WEIGHTS):
        raise Error(
            f"{given}: this is not an .onnx, .cfg or .weights file; give an ONNX export, or Darknet's files as "
            "Detector(cfg, weights, names)"
        )
    cfg, weights = (_beside(path, ".cfg"), path) if path.suffix.lower() in WEIGHTS else (path, _beside(path, *WEIGHTS))
    if cfg is None or weights is None:
        missing = path.with_suffix(".cfg" if cfg is None else ".weights").name
        raise Error(f"{given}: there is no {missing} beside it; give both files as Detector(cfg, weights, names)")
    return absolute(cfg), absolute(weights), absolute(names or _beside(path, ".names"))


def listed_names(names: Sequence[str] | Mapping[int, str], classes: int) -> dict[int, str]:
    given = dict(names) if isinstance(names, Mapping) else dict(enumerate(names))
    if given.keys() != set(range(classes)) or not all(isinstance(name, str) for name in given.values()):
        raise ValueError(f"names does not fit the model; give a string for each class from 0 to {classes - 1}")
    return {class_id: given[class_id] for class_id in range(classes)}


class Setup(NamedTuple):
    """The choices for which a network is compiled."""

    device: str = "auto"
    half: bool | None = None
    size: tuple[int, int] = (0, 0)  # Height and width; zeros take the model's own.

    def changed(self, device: str | int | None, half: bool | None, imgsz: int | Sequence[int] | None) -> Setup:
        if device is None and half is None and imgsz is None:
            return self
        name = self.device if device is None else str(device).strip().lower()
        return Setup(
            f"cuda:{name}" if name.isdigit() else name or "auto",
            self.half if half is None else bool(half),
            self.size if imgsz is None else _size(imgsz),
        )


class Settings(NamedTuple):
    """The choices that hold for all of a model's calls. None leaves one to the model's file or family."""

    letterbox: bool = False
    threads: int = 0
    task: str | None = None
    fit: str | None = None
    channel_order: str | None = None
    pixel_range: float | None = None
    kernels: str | None = None


def load(files: ModelFiles, settings: Settings, setup: Setup) -> _engine.Model:
    fit = choice("fit", settings.fit, _engine.Fit.__members__)
    if settings.letterbox and fit is _engine.Fit.stretch:
        raise ValueError('letterbox=True contradicts fit="stretch"; give only one of them')
    kernels = choice("kernels", settings.kernels, _engine.Kernels.__members__)
    model = _engine.Model(
        *files,
        setup.device,
        setup.half,
        setup.size[1],
        setup.size[0],
        bool(settings.letterbox),
        whole("threads", settings.threads, 0, 1024),
        choice("task", settings.task, _engine.Task.__members__),
        fit,
        choice("channel_order", settings.channel_order, CHANNEL_ORDERS),
        None if settings.pixel_range is None else number("pixel_range", settings.pixel_range, 1e-3, 1e4),
        kernels,
    )
    if not model.names or model.shape[0] > 4:
        raise Error(
            f"{os.fsdecode(files[0])}: the network does not find boxes in pictures; use one with a [yolo], "
            "[Gaussian_yolo] or [region] layer, and 1 to 4 channels"
        )
    return model


class Traits(NamedTuple):
    """What calls need to know of a model, whatever its setup."""

    files: list[str]
    conf: float
    iou: float
    max_det: int
    limits_boxes: bool  # The engine itself keeps only the best boxes.

    @staticmethod
    def of(model: _engine.Model, files: ModelFiles) -> Traits:
        is_darknet = bool(files[1])
        return Traits(
            [*map(os.fsdecode, files), *model.side_files],
            model.threshold,
            model.nms,
            model.max_boxes or (DARKNET_MAX_DET if is_darknet else sys.maxsize),
            model.max_boxes > 0,
        )


def _size(imgsz: int | Sequence[int]) -> tuple[int, int]:
    sides = [operator.index(side) for side in (imgsz if isinstance(imgsz, Sequence) else [imgsz])]
    if len(sides) not in (1, 2) or not all(1 <= side <= MAX_SIDE for side in sides):
        raise ValueError(f"imgsz is {imgsz}; give a number, or height and width, from 1 to {MAX_SIDE}")
    return sides[0], sides[-1]
