"""One call's options, checked, and the loop that applies them."""

from __future__ import annotations

import itertools
import math
import os
import sys
from contextlib import ExitStack, closing
from typing import Callable, Generator, Iterator, NamedTuple, cast

from . import _engine, _obb, _saving
from ._boxes import Boxes
from ._checks import class_ids, fraction, number
from ._checks import whole as whole
from ._config import Config
from ._drawing import PlotOptions
from ._engines import Choice
from ._files import FilePath, OutputGuard
from ._keypoints import Keypoints
from ._masks import Masks
from ._models import Traits
from ._options import Options
from ._pictures import Picture
from ._result_file import ResultFile
from ._results import Result
from ._rules import ignore_zones, thresholds
from ._runs import SharedFolder
from ._sources import Source, SourceReader, has_one_size
from ._tracking import MAX_INT, TrackingSession

MAX_BATCH = 1024
LEAST_IOU = 1e-30  # The engine takes 0 to mean no suppression at all.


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


def _add_shapes(result: Result, found: _engine.Detections, model: _engine.Model) -> None:
    task = model.task
    if task is _engine.Task.segment:
        result.masks = Masks(found.masks(), result.orig_shape)
    elif task is _engine.Task.pose:
        result.keypoints = Keypoints(found.keypoints(*model.keypoints), result.orig_shape)
    elif task is _engine.Task.obb:
        result.obb = _obb.from_corners(found.corners(), result.boxes)


class Habits(NamedTuple):
    """Where one class of model behaves otherwise than another."""

    finish: Callable[[Picture, Result], None] = lambda picture, result: None  # It may change each result.
    last_of_stride: bool = False  # A vid_stride of 3 takes frames 3, 6, 9 rather than 1, 4, 7.
    runs_byte_track: bool = False  # A tracker's name or file means the published ByteTrack rather than our method.


class Call:
    def __init__(
        self,
        traits: Traits,
        names: dict[int, str],
        options: Options,
        tracks: bool,
        label: str,
        folder: Callable[[], SharedFolder],
        habits: Habits,
        queued: bool = False,
    ) -> None:
        """`folder` makes the one that `save` writes to."""
        self._options = options
        self._folder = folder
        self._finish = habits.finish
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
        step = whole("vid_stride", options.get("vid_stride", 1), 1)
        self._frames = range(step if habits.last_of_stride else 1, sys.maxsize, step)
        self._stream_buffer = bool(options.get("stream_buffer"))
        self._timeouts = _timeouts(options)
        self._verbose = options.get("verbose")
        self._guard = OutputGuard()
        self._model_files = traits.files
        out = self._out = options.get("out")
        self._file = None if out is None else ResultFile(out, names, tracks, self._guard)
        self.has_outputs = out is not None or _saving.is_wanted(options)
        for file in traits.files if self.has_outputs or tracks else ():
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
        reader = SourceReader(self._guard, channels, self._frames, self._stream_buffer, at_once, self._timeouts)

        def size_to_fit(picture: Picture) -> tuple[int, ...] | None:
            return picture.pixels.shape[:2] if (fits_pictures if picture.frame is None else fits_frames) else None

        with ExitStack() as stack:
            if self._file is not None:
                stack.enter_context(self._file)
            if tracking is not None:
                _check_apart(self._out, tracking.events_path)
                stack.push(lambda failure, *_: tracking.end(failure, self._guard))
            saver = None
            if _saving.is_wanted(self._options):
                saver = _saving.Saver(self._options, self._folder, self._guard, self._frames.step)
                stack.callback(saver.close)
            pictures: Iterator[Picture] = stack.enter_context(closing(reader.pictures(source)))
            if self._label:
                pictures = (picture._replace(path=self._label) for picture in pictures)
            latest_live: list[Result] = []  # A list of all a live source's results would fill the memory.
            for batch in _batches(pictures, at_once):
                if batch[-1].live and not stream and saver is None:
                    raise ValueError(f"{batch[-1].path} is live, so its results never end; pass stream=True")
                for size, group in itertools.groupby(batch, size_to_fit):
                    alike = list(group)
                    model = engines.full if size is None else engines.fitted(*size)
                    for picture, result in zip(alike, self._detect(model, alike, tracking)):
                        if saver is not None:
                            saver.add(picture, result)
                        if picture.live and not stream:
                            latest_live = [result]
                        else:
                            yield result
                if saver is not None and saver.dismissed:
                    if not batch[-1].live and next(pictures, None) is not None:
                        stack.__exit__(GeneratorExit, GeneratorExit(), None)  # As if the caller had left the loop.
                    break
            yield from latest_live

    def _detect(self, model: _engine.Model, batch: list[Picture], tracking: TrackingSession | None) -> Iterator[Result]:
        arrays = [picture.network_input() for picture in batch]
        conf, by_class = self._conf if tracking is None else tracking.conf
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
            has_ids = tracking is not None and not tracking.tracker._engine.is_idle
            if tracking is not None and not has_ids:  # Ultralytics then leaves the result as it was detected.
                found = candidates
                found.keep_surest(self._most)
            rows, ids = found.rows()
            result = Result(picture, Boxes(rows, (height, width), ids if has_ids else None), self._names, speed)
            _add_shapes(result, found, model)
            result._guard = self._guard
            result._kept_classes, result._plot_defaults = self._kept_classes, self._plot_defaults
            if tracking is not None:
                result.counts = tracking.tracker.counts(self._names)
                result._candidates = Boxes(candidates.rows()[0], (height, width))
                result._earlier = tuple(tracking.tracker._past)
                tracking.tracker._past.append(result.boxes)
            result._model_files = self._model_files
            self._finish(picture, result)
            if self._verbose:
                print(f"{result!r} {sum(speed.values()):.1f} ms", file=sys.stderr)
            yield result
