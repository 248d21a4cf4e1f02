"""One call's options, checked, and the loop that applies them."""

from __future__ import annotations

import itertools
import operator
import sys
from contextlib import closing
from typing import Generator, Iterable, Iterator, Sequence, TypedDict

from . import _engine
from ._boxes import Boxes
from ._pictures import Picture
from ._results import Result
from ._sources import Reading, Source

MAX_BATCH = 1024
LEAST_IOU = 1e-30  # The engine takes 0 to mean no suppression at all.


class Options(TypedDict, total=False):
    """The keywords of a call, which `Detector.predict` describes."""

    conf: float
    iou: float
    classes: int | str | Iterable[int | str] | None
    agnostic_nms: bool
    max_det: int
    batch: int
    vid_stride: int
    stream_buffer: bool
    verbose: bool
    imgsz: int | Sequence[int] | None
    device: str | int | None
    half: bool | None


def whole(name: str, value: int, low: int, high: int = sys.maxsize) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        limits = f"of {low} or more" if high == sys.maxsize else f"from {low} to {high}"
        raise ValueError(f"{name} is {value!r}; give a whole number {limits}")
    return operator.index(value)


def _fraction(name: str, value: float) -> float:
    if not hasattr(value, "__float__") or not 0 <= value <= 1:
        raise ValueError(f"{name} is {value!r}; give a number from 0 to 1")
    return float(value)


def _class_ids(classes: int | str | Iterable[int | str], names: dict[int, str]) -> list[int]:
    ids = []
    for wanted in [classes] if isinstance(classes, str) or not isinstance(classes, Iterable) else classes:
        if isinstance(wanted, str):
            found = [i for i, name in names.items() if name == wanted]
            found = found or [i for i, name in names.items() if name.casefold() == wanted.strip().casefold()]
        else:
            found = [int(wanted)] if wanted in names else []
        if not found:
            raise ValueError(
                f"there is no class {wanted!r}; give one of `names`, or a number from 0 to {len(names) - 1}"
            )
        ids += found
    return ids


def _batches(pictures: Iterator[Picture], size: int) -> Iterator[list[Picture]]:
    """The pictures before a failure are still given."""
    while True:
        batch: list[Picture] = []
        try:
            batch.extend(itertools.islice(pictures, size))
        except Exception:
            if batch:
                yield batch
            raise
        if not batch:
            return
        yield batch


class Call:
    def __init__(self, names: dict[int, str], options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"there is no keyword {min(unknown)}; choose from {', '.join(Options.__annotations__)}")
        self._names = names
        self._conf = _fraction("conf", options.get("conf", 0.25))
        self._iou = max(_fraction("iou", options.get("iou", 0.45)), LEAST_IOU)
        self._agnostic = bool(options.get("agnostic_nms"))
        self._most = whole("max_det", options.get("max_det", 300), 0)
        classes = options.get("classes")
        self._classes = [] if classes is None else _class_ids(classes, names)
        if classes is not None and not self._classes:
            self._most = 0  # To the engine, no classes means all.
        self._batch = whole("batch", options.get("batch", 1), 1, MAX_BATCH)
        self._vid_stride = whole("vid_stride", options.get("vid_stride", 1), 1)
        self._stream_buffer = bool(options.get("stream_buffer"))
        self._verbose = options.get("verbose")

    def results(self, model: _engine.Model, source: Source, stream: bool) -> Generator[Result, None, None]:
        reading = Reading(model.shape[0] == 1, self._vid_stride, self._stream_buffer, self._batch)
        with closing(reading.pictures(source)) as pictures:
            for batch in _batches(pictures, self._batch):
                if batch[-1].live and not stream:
                    raise ValueError(f"{batch[-1].path} is live, so its results never end; pass stream=True")
                yield from self._detect(model, batch)

    def _detect(self, model: _engine.Model, batch: list[Picture]) -> Iterator[Result]:
        arrays = [picture.network_input() for picture in batch]
        rows, *times = model.detect(
            arrays, self._batch, self._conf, self._iou, self._agnostic, self._classes, self._most
        )
        for picture, data in zip(batch, rows):
            speed = {stage: ms / len(batch) for stage, ms in zip(("preprocess", "inference", "postprocess"), times)}
            height, width = picture.pixels.shape[:2]
            result = Result(picture, Boxes(data, (height, width)), self._names, speed)
            if self._verbose:
                print(f"{result!r} {sum(speed.values()):.1f} ms", file=sys.stderr)
            yield result
