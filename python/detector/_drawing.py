"""Drawing a result, through the program's own code."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Iterable, TypedDict

import numpy as np

from . import _engine, _pictures
from ._checks import choice, number, whole
from ._keywords import Fixed, checked
from ._rules import Points, blurred_classes
from ._tracking import KEPT_FRAMES, LineCounts, ZoneCounts

if TYPE_CHECKING:
    from ._boxes import Boxes
    from ._files import FilePath
    from ._pictures import Pixels
    from ._results import Result

FIXED = {"im_gpu": Fixed(None, "`img` takes an array to draw on")}


class PlotOptions(TypedDict, total=False):
    """The keywords of `Result.plot`, `show` and `save`."""

    line_width: float | None  # In pixels; by default it suits the picture.
    font_size: float | None  # Likewise.
    font: FilePath | None  # A file or an installed family.
    labels: bool  # By default as `boxes`.
    conf: bool  # The score in a label.
    ids: bool  # The track's id in a label.
    boxes: bool
    masks: bool
    keypoints: bool
    counts: bool  # The panel, lines and zones.
    color_mode: str  # "class", or "track" or "instance".
    trail: int  # In frames.
    blur: bool | int | str | Iterable[int | str] | None  # True or "all" for every box, or classes.
    kpt_radius: float | None  # In pixels; by default it suits the box.
    kpt_line: bool  # The skeleton.
    img: Pixels | None  # To draw on a copy of, in place of the picture. It has the same size.


def _style(options: PlotOptions, names: dict[int, str], kept: list[int] | None) -> _engine.DrawStyle:
    style = _engine.DrawStyle()
    style.boxes = bool(options.get("boxes", True))
    style.masks = bool(options.get("masks", True))
    style.keypoints = bool(options.get("keypoints", True))
    style.limbs = bool(options.get("kpt_line", True))
    style.counts = bool(options.get("counts", True))
    style.names = bool(options.get("labels", style.boxes))
    style.ids = style.names and bool(options.get("ids", True))
    style.confidences = style.names and bool(options.get("conf", True))
    modes = {"class": False, "track": True, "instance": True}
    style.colour_by_track = bool(choice("color_mode", options.get("color_mode"), modes))
    style.trail = whole("trail", options.get("trail", style.trail), 0, KEPT_FRAMES)
    if (width := options.get("line_width")) is not None:
        style.line_width = round(number("line_width", width, 1, _engine.MAX_LINE_WIDTH))
    if (size := options.get("font_size")) is not None:
        style.font_size = round(number("font_size", size, _engine.LEAST_FONT_SIZE, _engine.MAX_FONT_SIZE))
    if (radius := options.get("kpt_radius")) is not None:
        style.keypoint_radius = round(number("kpt_radius", radius, 1, _engine.MAX_LINE_WIDTH))
    font = os.fsdecode(options.get("font") or "")
    style.font = "" if font == "Arial.ttf" and not os.path.exists(font) else font  # Ultralytics' word for its default.
    blur = options.get("blur")
    if isinstance(blur, (bool, np.bool_)) or (isinstance(blur, str) and blur.lower() == "all"):
        style.blur = bool(blur)
    elif blur is not None:
        style.blurred_classes = blurred_classes(blur, names, kept)
        style.blur = bool(style.blurred_classes)
    return style


def plot(result: Result, options: PlotOptions) -> Pixels:
    checked(options, PlotOptions.__annotations__, FIXED, ignored=("probs", "txt_color"))  # Both are for classifiers.
    style = _style({**result._plot_defaults, **options}, result.names, result._kept_classes)
    given = options.get("img")
    pixels = _pictures.as_bgr(result.orig_img if given is None else _pictures.check_array(np.asarray(given))).copy()
    height, width = pixels.shape[:2]
    if given is not None and (height, width) != result.orig_shape:
        raise ValueError(f"img has the shape {pixels.shape[:2]}; resize it to the result's, {result.orig_shape}")
    names = [result._name(class_id) for class_id in range(int(result.boxes.cls.max(initial=0)) + 1)]
    found = _engine.Detections(
        result.boxes._plain_rows(),
        width,
        height,
        result._ids(),
        None if result.keypoints is None else np.ascontiguousarray(result.keypoints.data),
        None if result.obb is None else np.ascontiguousarray(result.obb.xyxyxyxy),
        None if result.masks is None else result.masks.patches,
    )

    def numbered(by_name: dict[str, int]) -> dict[int, int]:
        names.extend(name for name in by_name if name not in names)
        return {names.index(name): count for name, count in by_name.items()}

    def tally(place: LineCounts | ZoneCounts) -> tuple[str, Points, dict[int, int], dict[int, int]]:
        return place.name, place.points, numbered(place[1]), numbered(place[2])

    lines = [] if result.counts is None else [tally(line) for line in result.counts.lines]
    zones = [] if result.counts is None else [tally(zone) for zone in result.counts.zones]
    past = result._earlier[1 - max(style.trail, _engine.RECENT_FRAMES) :]
    if result._is_part:
        past = tuple(boxes[np.isin(boxes.id, result._ids())] for boxes in past if boxes.id is not None)
    earlier = [_detections(boxes) for boxes in past]
    candidates = found if result._is_part or result._candidates is None else _detections(result._candidates)
    _engine.draw(pixels, found, names, earlier, candidates, lines, zones, style)
    return pixels


def _detections(boxes: Boxes) -> _engine.Detections:
    height, width = boxes.orig_shape
    ids = [] if boxes.id is None else boxes.id.tolist()
    return _engine.Detections(boxes._plain_rows(), width, height, ids)
