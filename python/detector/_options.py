"""The keywords of `predict` and `track`."""

from __future__ import annotations

from typing import Any, Iterable, Literal, Mapping, Sequence, TypedDict

from ._config import Config
from ._events import EventTarget
from ._files import FilePath
from ._keywords import DETECTING, checked
from ._rules import Conf, Shapes
from ._runs import RunOptions
from ._tracking import Tracker


class SaveOptions(RunOptions, total=False):
    """What to write or show of each result."""

    save: bool
    save_frames: bool
    save_txt: bool
    save_conf: bool
    save_crop: bool
    show: bool
    show_labels: bool
    show_conf: bool
    show_boxes: bool
    line_width: float | None


class DetectOptions(TypedDict, total=False):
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
    retina_masks: bool  # Masks have the picture's size either way.
    augment: Literal[False]


class Options(DetectOptions, SaveOptions, total=False):
    """The keywords of a call, which `Detector.predict` describes."""


class TrackOptions(Options, total=False):
    """The keywords that `Detector.track` adds."""

    persist: bool
    tracker: Tracker | FilePath | None
    low_conf: float
    max_missed: int
    count_line: Shapes | None
    count_zone: Shapes | None
    events: EventTarget | None


def checked_options(given: Mapping[str, Any], tracks: bool) -> dict[str, Any]:
    known = [name for name in (TrackOptions if tracks else Options).__annotations__ if name not in DETECTING]
    return checked(given, known, DETECTING, ignored=("mode", "plots", "seed"))
