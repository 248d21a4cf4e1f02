"""`Detector.val`. The engine reads the data set and does all the scoring."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import Any, Iterable, Mapping, Sequence

from . import _engine
from ._call import LEAST_IOU
from ._checks import class_ids, fraction, name_list, whole
from ._errors import Error, log
from ._files import FilePath
from ._keywords import DETECTING, Fixed, checked
from ._metrics import Metrics
from ._runs import RunOptions
from ._tracking import MAX_INT

FIXED = {
    **DETECTING,
    "visualize": Fixed(False, "the report of plots=True draws the worst pictures"),
    "save_json": Fixed(False, "`detector valid` writes COCO's results, and `detector map -coco` prints its figures"),
    "save_txt": Fixed(False, "predict(save_txt=True) writes the boxes"),
    "single_cls": Fixed(False, "classes=[...] scores some classes only"),
    "fraction": Fixed(1, "list fewer pictures in a split of their own"),
}


class ValOptions(RunOptions, total=False):
    split: str
    conf: float
    iou: float
    max_det: int
    agnostic_nms: bool
    classes: int | str | Iterable[int | str] | None
    imgsz: int | Sequence[int] | None
    device: str | int | None
    half: bool | None
    plots: bool
    verbose: bool
    batch: int  # It cannot change a figure, so the engine chooses.
    rect: bool


def checked_options(given: Mapping[str, Any], model: _engine.Model) -> dict[str, Any]:
    options = checked(given, ValOptions.__annotations__, FIXED, ignored=("save", "save_conf", "seed", "mode"))
    if model.dynamic and options.get("rect"):
        raise TypeError("rect can only be False; val gives every picture the whole input, whose shape is imgsz")
    if model.task is _engine.Task.obb:
        raise Error("the mAP of rotated boxes is not computed; `detector map` scores the upright boxes around them")
    return options


def _show_progress(done: int, total: int) -> None:
    print(f"\r{done} of {total} pictures" if done < total else "\r\033[K", end="", file=sys.stderr, flush=True)


def validate(
    model: _engine.Model, names: Mapping[int, str], data: FilePath, options: ValOptions, folder: Path
) -> Metrics:
    verbose = options.get("verbose", True)
    on_terminal = verbose and sys.stderr is not None and sys.stderr.isatty()
    validator = _engine.Validator(model, name_list(names), os.path.expanduser(data), options.get("split", ""))
    scored_names = dict(enumerate(validator.names))
    if validator.renumbers:
        log.warning(
            "%s: it numbers the classes otherwise than the model, and the metrics and `classes` follow it; "
            "look their numbers up in metrics.names, not model.names",
            os.fsdecode(data),
        )
    given = options.get("classes")
    classes = [] if given is None else class_ids(given, scored_names)
    if given is not None and not classes:
        raise ValueError("classes is empty, so nothing would be scored; name some, or leave it out to score all")
    plots = options.get("plots", True)
    if plots and not _engine.has_stb():
        plots = False
        log.warning(
            "the report needs libstb-dev and is left out; install that and then this package, or give plots=False"
        )
    scores = validator.run(
        fraction("conf", options.get("conf", 0.001)),
        max(fraction("iou", options.get("iou", 0.7)), LEAST_IOU),
        whole("max_det", options.get("max_det", 300), 1, MAX_INT),
        bool(options.get("agnostic_nms")),
        classes,
        str(folder) if plots else "",
        _show_progress if on_terminal else lambda done, total: None,
    )
    metrics = Metrics(scores, scored_names, model.task.name, folder)
    if verbose:
        print(metrics)
    return metrics
