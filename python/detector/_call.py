"""One call's options, checked, and the loop that applies them."""

from __future__ import annotations

import itertools
import math
import os
import sys
from contextlib import ExitStack, closing
from typing import Generator, Iterable, Iterator, Literal, Mapping, Sequence, TypedDict, cast

from . import _engine, _obb
from ._boxes import Boxes
from ._checks import class_ids, fraction, number
from ._checks import whole as whole
from ._config import Config
from ._drawing import PlotOptions
from ._engines import Choice
from ._events import EventTarget
from ._files import FilePath, OutputGuard
from ._keypoints import Keypoints
from ._masks import Masks
from ._models import Traits
from ._pictures import Picture
from ._result_file import ResultFile
from ._results import Result
from ._rules import Conf, Shapes, ignore_zones, thresholds
from ._sources import Source, SourceReader, has_one_size
from ._tracking import MAX_INT, Tracker, TrackingSession

MAX_BATCH = 1024
LEAST_IOU = 1e-30  # The engine takes 0 to mean no suppression at all.

# Ultralytics' keywords for which there is no choice here: the value that holds, and advice for any other.
FIXED = {
    "retina_masks": (True, "masks always have the picture's size"),
    "save": (False, "call save() on each result"),
    "augment": (False, "there is no test-time augmentation"),
}


class Options(TypedDict, total=False):
    """The keywords of a call, which `Detector.predict` describes."""

    config: FilePath | Config | None
    conf: Conf
    iou: float
    classes: int | str | Iterable[int | str] | None
    ignore_zone: Shapes | None
    agnostic_nms: bool
    max_det: int
    batch: int
    vid_stride: int
    stream_buffer: bool
    stall_sec: float
    reconnects: float | None
    out: FilePath | None
    verbose: bool
    imgsz: int | Sequence[int] | None
    rect: bool | None
    device: str | int | None
    half: bool | None
    tile: bool
    tile_size: int | None
    tile_overlap: float | None
    retina_masks: Literal[True]
    save: Literal[False]
    augment: Literal[False]


class TrackOptions(Options, total=False):
    """The keywords that `Detector.track` adds."""

    persist: bool
    tracker: Tracker | str | None
    max_missed: int
    count_line: Shapes | None
    count_zone: Shapes | None
    events: EventTarget | None


def _check_keywords(options: Mapping[str, object], keywords: type) -> None:
    if unknown := options.keys() - keywords.__annotations__.keys():
        choices = ", ".join(name for name in keywords.__annotations__ if name not in FIXED)
        raise TypeError(f"there is no keyword {min(unknown)}; choose from {choices}")
    for name, (value, advice) in FIXED.items():
        if bool(options.get(name, value)) != value:
            raise TypeError(f"{name} can only be {value}; {advice}")


def _tiles(options: Options) -> tuple[int, float] | None:
    size, overlap = options.get("tile_size"), options.get("tile_overlap")
    wanted = options.get("tile", size is not None or overlap is not None)
    if wanted not in (True, False):
        raise ValueError(f"tile is {wanted!r}; give True or False, and any size as tile_size")
    if not wanted:
        return None
    return (
        whole("tile_size", size, 32, MAX_INT) if size else 0,
        0.25 if overlap is None else fraction("tile_overlap", overlap, 0.9),
    )


def _timeouts(options: Options) -> _engine.Timeouts:
    timeouts = _engine.Timeouts()
    if "stall_sec" in options:
        timeouts.stall_ms = number("stall_sec", options["stall_sec"], 0.1, 86400) * 1000
    if (reconnects := options.get("reconnects")) is not None:
        timeouts.reconnects = MAX_INT if reconnects == math.inf else whole("reconnects", reconnects, 0, MAX_INT)
    return timeouts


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


def _check_apart(out: FilePath | None, events: str | None) -> None:
    if out is not None and events is not None and os.path.realpath(out) == os.path.realpath(events):
        raise ValueError(f"out and events are both {events}; give each a file of its own")


def _size_to_fit(picture: Picture, stills_too: bool) -> tuple[int, ...] | None:
    return picture.pixels.shape[:2] if stills_too or picture.frame is not None else None


def _add_shapes(result: Result, found: _engine.Detections, model: _engine.Model) -> None:
    task = model.task
    if task is _engine.Task.segment:
        result.masks = Masks(found.masks(), result.orig_shape)
    elif task is _engine.Task.pose:
        result.keypoints = Keypoints(found.keypoints(*model.keypoints), result.orig_shape)
    elif task is _engine.Task.obb:
        result.obb = _obb.from_corners(found.corners(), result.boxes)


class Call:
    def __init__(
        self,
        traits: Traits,
        names: dict[int, str],
        options: Options,
        keywords: type = Options,
        queued: bool = False,
        label: str = "",
    ) -> None:
        _check_keywords(options, keywords)
        self._names = names
        self._label = label  # What results call the source, if not by its address.
        self._conf = thresholds(options.get("conf", traits.conf), traits.conf, names)
        self._ignore_zones = ignore_zones(options.get("ignore_zone"))
        self._iou = max(fraction("iou", options.get("iou", traits.iou)), LEAST_IOU)
        self._agnostic = bool(options.get("agnostic_nms"))
        self._tiles = _tiles(options)
        self._most = whole("max_det", options.get("max_det", traits.max_det if self._tiles is None else sys.maxsize), 0)
        # Told the limit, the engine makes no mask in vain. Other models' boxes are limited after tracking.
        self._max_boxes = min(max(self._most, 1), MAX_INT) if traits.limits_boxes and "max_det" in options else None
        self._rect = options.get("rect") if self._tiles is None else False
        classes = options.get("classes")
        self._kept_classes = None if classes is None else class_ids(classes, names)
        self._batch = whole("batch", options.get("batch", 1), 1, MAX_BATCH)
        self._queued = queued
        self.engine_batch = 0 if queued and "batch" not in options else self._batch  # 0 leaves it to the device.
        self._vid_stride = whole("vid_stride", options.get("vid_stride", 1), 1)
        self._stream_buffer = bool(options.get("stream_buffer"))
        self._timeouts = _timeouts(options)
        self._verbose = options.get("verbose")
        self._guard = OutputGuard()
        out = self._out = options.get("out")
        self._file = None if out is None else ResultFile(out, names, keywords is TrackOptions, self._guard)
        for file in traits.files if out is not None or keywords is TrackOptions else ():
            self._guard.protect(file)
        self._plot_defaults: PlotOptions = {}
        if isinstance(config := options.get("config"), Config):
            self._guard.protect(config.path)
            self._plot_defaults = cast(PlotOptions, config._plot_keywords(names, self._kept_classes))

    def results(
        self, engines: Choice, source: Source, stream: bool, tracking: TrackingSession | None = None
    ) -> Generator[Result, None, None]:
        at_once = self._batch if self._tiles is None else 1  # The tiles fill the batch.
        channels = engines.full.shape[0]
        fits_frames = engines.full.dynamic and (not engines.size_given if self._rect is None else bool(self._rect))
        fits_pictures = fits_frames and (bool(self._rect) or has_one_size(source))
        reader = SourceReader(self._guard, channels, self._vid_stride, self._stream_buffer, at_once, self._timeouts)
        with ExitStack() as stack:
            if self._file is not None:
                stack.enter_context(self._file)
            if tracking is not None:
                _check_apart(self._out, tracking.events_path)
                stack.push(lambda failure, *_: tracking.end(failure, self._guard))
            pictures: Iterator[Picture] = stack.enter_context(closing(reader.pictures(source)))
            if self._label:
                pictures = (picture._replace(path=self._label) for picture in pictures)
            for batch in _batches(pictures, at_once):
                if batch[-1].live and not stream:
                    raise ValueError(f"{batch[-1].path} is live, so its results never end; pass stream=True")
                if not fits_frames:
                    yield from self._detect(engines.full, batch, tracking)
                    continue
                for size, alike in itertools.groupby(batch, lambda picture: _size_to_fit(picture, fits_pictures)):
                    model = engines.full if size is None else engines.fitted(*size)
                    yield from self._detect(model, list(alike), tracking)

    def _detect(self, model: _engine.Model, batch: list[Picture], tracking: TrackingSession | None) -> Iterator[Result]:
        arrays = [picture.network_input() for picture in batch]
        conf, by_class = self._conf if tracking is None else (tracking.tracker.detection_conf, {})
        if self._kept_classes == []:  # To the engine, no classes means all.
            conf, by_class = 1, {}
        outcomes = model.detect(
            arrays,
            self._queued,
            self.engine_batch,
            conf,
            self._iou,
            self._agnostic,
            self._kept_classes or [],
            self._max_boxes,
            self._tiles,
            by_class,
            self._ignore_zones,
        )
        for picture, (found, times) in zip(batch, outcomes):
            speed = dict(zip(("preprocess", "inference", "postprocess"), times))
            height, width = picture.pixels.shape[:2]
            candidates = found
            if tracking is not None:
                found = tracking.update(found, picture, self._guard)
            found.keep_surest(self._most)
            if self._file is not None:
                self._file.add(picture, found)
            rows, ids = found.rows()
            result = Result(picture, Boxes(rows, (height, width), ids if tracking else None), self._names, speed)
            _add_shapes(result, found, model)
            result._guard = self._guard
            result._kept_classes, result._plot_defaults = self._kept_classes, self._plot_defaults
            if tracking is not None:
                result.counts = tracking.tracker.counts(self._names)
                result._candidates = Boxes(candidates.rows()[0], (height, width))
                result._earlier = tuple(tracking.tracker._past)
                tracking.tracker._past.append(result.boxes)
            if self._verbose:
                print(f"{result!r} {sum(speed.values()):.1f} ms", file=sys.stderr)
            yield result
