"""`YOLO`, for scripts that were written for Ultralytics."""

from __future__ import annotations

from typing import Any, Mapping

from ._call import Habits
from ._checks import fraction
from ._detector import Detector
from ._errors import log
from ._files import FilePath
from ._models import Setup
from ._pictures import Picture, name_in_memory
from ._results import Result
from ._sources import has_one_size

LEAST_TRACK_START = 0.25  # The score from which Ultralytics' trackers start a track, whatever `conf` is.


def _finish(picture: Picture, result: Result) -> None:
    result.path = result.path or name_in_memory(picture)
    result.masks = result.masks or None
    result.boxes = result.boxes._with_id_column()
    if result.obb is not None:
        result.obb = result.obb._with_id_column()


class YOLO(Detector):
    """A `Detector` that follows Ultralytics where the two disagree:

    - `task` is the second argument. The keywords are those of `Detector`.
    - An ONNX file of a fixed size ignores a call's `imgsz`. Any other has `rect=True`, unless the source is a list
      of pictures of several sizes.
    - `vid_stride=3` takes frames 3, 6, 9 and so on.
    - In `track`, no box is weaker than `conf`, and `data` has the id before the score.
    - `tracker="bytetrack.yaml"`, or a file like it, runs the published ByteTrack and gives Ultralytics' boxes and ids.
    - `masks` and `boxes.id` are None when nothing is found, and an array's `path` is image0.jpg and so on.
    """

    _habits = Habits(_finish, last_of_stride=True, runs_byte_track=True)
    _has_warned = False

    def __init__(
        self, model: FilePath | None = None, task: str | None = None, verbose: bool = False, **keywords: Any
    ) -> None:
        super().__init__(keywords.pop("cfg", model), task=task, **keywords)

    def _setup_for(self, options: Mapping[str, Any]) -> Setup:
        setup, engines = super()._setup_for(options), self._open_engines()
        if self._files[1] or engines.first.dynamic:
            return setup
        if setup.size not in (engines.setup.size, self.imgsz) and not self._has_warned:
            self._has_warned = True  # A loop over frames would repeat it.
            log.warning("imgsz is ignored, as the ONNX file has a fixed size; give it to YOLO() to resize the network")
        return setup._replace(size=engines.setup.size)

    def _configured(self, source: Any, options: Any, tracks: bool) -> tuple[Any, str, Any]:
        source, label, options = super()._configured(source, options, tracks)
        has_our_method = tracks and options.get("tracker") is None
        if has_our_method and "low_conf" not in options and hasattr(conf := options.get("conf"), "__float__"):
            options = {**options, "low_conf": conf, "conf": max(fraction("conf", conf), LEAST_TRACK_START)}
        if "rect" not in options and self._open_engines().first.dynamic:
            options = {**options, "rect": not isinstance(source, (list, tuple)) or has_one_size(source)}
        return source, label, options
