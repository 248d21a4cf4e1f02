"""Loading a model, and running it: predict, track and submit."""

from __future__ import annotations

import functools
import os
from concurrent.futures import Future
from typing import (
    TYPE_CHECKING,
    Any,
    Callable,
    Generator,
    Iterable,
    Literal,
    Mapping,
    Sequence,
    TypeVar,
    cast,
    overload,
)

import numpy as np

from . import _engine
from ._call import Call, Habits
from ._config import Config
from ._engines import Choice, Engines
from ._files import FilePath
from ._models import ModelFiles, Settings, Setup, Traits, find_files, is_name, listed_names, load
from ._options import Options, TrackOptions, checked_options
from ._results import Result, Results
from ._runs import RunFolders
from ._sessions import TRACKER_KEYWORDS, TrackingSessions
from ._sources import Source
from ._submissions import Submissions
from ._tracking import Tracker

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

AnyOptions = TypeVar("AnyOptions", bound=Options)

MOST_FEEDERS = 32  # Each is a thread.

# OpenMP's threads do not survive a fork, and a child process would wait for them for ever.
os.register_at_fork(before=_engine.dismiss_threads)


class Predictor:
    """A loaded model, and the calls that run it on pictures. `Detector` describes the arguments."""

    names: dict[int, str]
    _habits = Habits()
    _is_named = False  # It is built in or was pulled, so its folder is not the user's.

    def __init__(
        self,
        cfg: FilePath | None = None,
        weights: FilePath | None = None,
        names: FilePath | Sequence[str] | Mapping[int, str] | None = None,
        *,
        device: str | int | None = None,
        half: bool | None = None,
        kernels: str | None = None,
        imgsz: int | Sequence[int] | None = None,
        letterbox: bool = False,
        threads: int = 0,
        task: str | None = None,
        fit: str | None = None,
        channel_order: str | None = None,
        pixel_range: float | None = None,
    ) -> None:
        settings = Settings(letterbox, threads, task, fit, channel_order, pixel_range, kernels)
        setup = Setup().changed(device, half, imgsz)
        self._is_named = weights is None and (cfg is None or is_name(cfg) or str(cfg).startswith("hf:"))
        if names is None or isinstance(names, (str, bytes, os.PathLike)):
            self._open(find_files(cfg, weights, names), settings, setup)
        else:
            self._open(find_files(cfg, weights, None), settings, setup)
            self.names = listed_names(names, len(self.names))

    @classmethod
    def from_config(cls, config: FilePath | Config, **keywords: Any) -> Self:
        """The model of a file of the program's -config, set up as it says. The constructor's `keywords` win."""
        from_file = (config if isinstance(config, Config) else Config(config))._model_keywords()
        for name in ("cfg", "weights", "names") if keywords.keys() & {"cfg", "weights"} else ():
            from_file.pop(name, None)
        return cls(**{**from_file, **keywords})

    def _open(self, files: ModelFiles, settings: Settings, setup: Setup) -> None:
        self._files = files
        self._settings = settings
        model = self._load(setup)
        self._traits = Traits.of(model, files)
        self._submissions: dict[int, Submissions] = {}  # By process, since a fork leaves the threads behind.
        self._sessions = TrackingSessions(self._habits.runs_byte_track)
        self.names = dict(enumerate(model.names))
        self.task = model.task.name
        self._runs = RunFolders(self.task)

    def _load(self, setup: Setup) -> _engine.Model:
        self._engines: Engines | None = Engines(self._loader(), setup, self._files[:2])
        model = self._engines.first
        self.device = model.device
        self.half = model.half
        self.imgsz = model.shape[1:]
        return model

    def _loader(self) -> Callable[[Setup], _engine.Model]:
        return functools.partial(load, self._files, self._settings)

    @overload
    def predict(self, source: Source, stream: Literal[False] = False, **options: Unpack[Options]) -> list[Result]: ...
    @overload
    def predict(
        self, source: Source, stream: Literal[True], **options: Unpack[Options]
    ) -> Generator[Result, None, None]: ...
    @overload
    def predict(self, source: Source, stream: bool, **options: Unpack[Options]) -> Iterable[Result]: ...
    def predict(self, source: Source, stream: bool = False, **options: Unpack[Options]) -> Iterable[Result]:
        """A result for each picture or frame: a list, or with `stream` a generator.

        source: a picture, video, folder, glob pattern, .txt list, numbered pictures (%04d.jpg), URL, .sdp file or
            camera index; a PIL image; a uint8 array of height x width x 3 in BGR order; a picture file's bytes, or
            the open file; or a list or generator of them.
        config: a `Config`, or its file. It gives the keywords that are left out, and `source` may be one of its names.
        conf (the model's, mostly 0.25): the score that a box must exceed; by class as {"default": 0.3, "person": 0.5}.
        iou (the model's, 0.45 or 0.7): the overlap above which the weaker box loses.
        classes: keep only these, by number or name.
        ignore_zone: a polygon in fractions of the picture, or a list of them. Boxes centred in one are dropped.
        agnostic_nms: let classes suppress each other.
        max_det (the model's, mostly 300): the most boxes for a picture. With tiles, no limit unless one is given.
        batch (1): pictures, or tiles, that go through the network together.
        tile: also look at overlapping tiles, to find small objects in a large picture.
        tile_size (automatic), tile_overlap (0.25): in pixels, and as a share of a tile. Either turns `tile` on.
        vid_stride (1): take every n-th frame.
        stream_buffer: keep a live source's stale frames instead of dropping them.
        stall_sec (10): a stream that gives no frame for that long is lost.
        reconnects: the most tries in a row, or math.inf, to open a live source again that ends, breaks or stalls.
            Without it, one that breaks or stalls is tried without limit, and one that ends has ended.
        out: also write the boxes to this .json, .jsonl or .csv file, as the program's -out does.
        save: write each drawing to the run's folder, as NAME.jpg or NAME.avi; with save_frames, a video's frames too.
        save_txt, save_conf, save_crop: write labels/NAME.txt, with the scores, and crops/CLASS/NAME.jpg there.
        project, name, exist_ok, save_dir: the run's folder is runs/TASK/project/name, and runs/detect/predict by
            default. One that exists gives way to predict-2 and so on, unless `exist_ok`. `save_dir` names it whole.
        show: show each drawing in a window. Q or Escape ends the results.
        show_labels, show_conf, show_boxes, line_width: how `save` and `show` draw.
        verbose: print a line for each result to stderr.
        rect: pad only to the stride, if an ONNX file leaves its input's size open. By default that is done for videos
            and for pictures that all have one size, unless there is an `imgsz`.
        imgsz, device, half: replace the constructor's; the first call with new values loads the model again.
        """
        source, label, options = self._configured(source, options, False)
        call = self._call(options, False, label)
        engines = self._engines_for(options)
        return call.results(engines, source, True) if stream else Results(call.results(engines, source, False))

    __call__ = predict

    @overload
    def track(
        self, source: Source, stream: Literal[False] = False, **options: Unpack[TrackOptions]
    ) -> list[Result]: ...
    @overload
    def track(
        self, source: Source, stream: Literal[True], **options: Unpack[TrackOptions]
    ) -> Generator[Result, None, None]: ...
    @overload
    def track(self, source: Source, stream: bool, **options: Unpack[TrackOptions]) -> Iterable[Result]: ...
    def track(self, source: Source, stream: bool = False, **options: Unpack[TrackOptions]) -> Iterable[Result]:
        """As `predict`, with `boxes.id` and `counts` in each result. Each call and each video starts afresh.

        conf: the score that a box must exceed to start a track. Weaker ones only continue a track.
        low_conf (0.1, or half of `conf` if that is less): the score that a box must exceed to continue a track.
        max_missed (30): a track ends after it was missing from more than this many frames in a row.
        count_line, count_zone: one line or polygon, a list of them, or a dict of them by name.
        events: a .csv or .jsonl file for each crossing, entry and exit, or a function that takes an `Event`.
        persist: go on from the last call that had it, for a loop that passes one frame at a time.
        tracker: a `Tracker` to go on with, which has its own conf, max_missed, count_line, count_zone and events.
            `YOLO` also takes "bytetrack.yaml" or a file like it, for Ultralytics' ByteTrack.
        """
        source, label, options = self._configured(source, options, True)
        call = self._call(options, True, label)
        engines = self._engines_for(options)
        results = call.results(engines, source, stream, self._sessions.begin(options, self._traits.conf, self.names))
        return results if stream else Results(results)

    def submit(self, source: Source, **options: Unpack[Options]) -> Future[list[Result]]:
        """Returns at once, and predicts on the scheduler's worker. Futures finish in the order of submission.

        Submitted pictures that wait at the same time share a batch: of `batch`, or else of 4 on a GPU.
        An array is not copied, so leave it unchanged until the future is done.
        """
        source, label, options = self._configured(source, options, False)
        call = self._call(options, False, label, queued=True)
        capacity = min(self._open_engines().first.capacity(call.engine_batch), MOST_FEEDERS)
        # Calls may share a generator, a PIL image's open file or an output, so those wait for their turn.
        stands_alone = isinstance(source, (np.ndarray, str, os.PathLike)) and not call.has_outputs
        submissions = self._submissions.get(os.getpid()) or self._submissions.setdefault(os.getpid(), Submissions())
        return submissions.add(
            lambda: Results(call.results(self._engines_for(options), source, False)), capacity if stands_alone else 1
        )

    def close(self) -> None:
        """Waits for what was submitted, then frees the model. Results stay valid."""
        if (submissions := self._submissions.pop(os.getpid(), None)) is not None:
            submissions.close()
        self._engines = None
        self._sessions.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        """A pickled detector holds the paths of its files, and loads them again."""
        setup = self._open_engines().setup
        state = {"files": self._files, "settings": tuple(self._settings), "setup": tuple(setup)}
        return {**state, "names": self.names, "is_named": self._is_named}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._open(state["files"], Settings(*state["settings"]), Setup(*state["setup"]))
        self.names, self._is_named = state["names"], state.get("is_named", False)

    def __repr__(self) -> str:
        name = os.fsdecode(os.path.basename(self._files[0]))
        return (
            f"<{type(self).__name__} {name}: {len(self.names)} classes, {self.imgsz[1]}x{self.imgsz[0]}, {self.device}>"
        )

    def _configured(self, source: Source, options: AnyOptions, tracks: bool) -> tuple[Source, str, AnyOptions]:
        """With `config`: the source to open, its name in that file, and the file's keywords under the caller's."""
        config = cast(Options, options).get("config")
        if config is None:
            return source, "", cast(AnyOptions, checked_options(options, tracks))
        config = config if isinstance(config, Config) else Config(config)
        source, label, from_file = config._call(source, self.names, tracks, options)
        for name in TRACKER_KEYWORDS if isinstance(options.get("tracker"), Tracker) else ():
            from_file.pop(name, None)
        return source, label, cast(AnyOptions, checked_options({**from_file, **options, "config": config}, tracks))

    def _call(self, options: Options, tracks: bool, label: str, queued: bool = False) -> Call:
        folder = functools.partial(self._runs.folder, options, "track" if tracks else "predict")
        return Call(self._traits, self.names, options, tracks, label, folder, self._habits, queued)

    def _open_engines(self) -> Engines:
        engines = self._engines
        if engines is None:
            raise ValueError("the detector is closed; make a new one")
        return engines

    def _setup_for(self, options: Mapping[str, Any]) -> Setup:
        return self._open_engines().setup.changed(options.get("device"), options.get("half"), options.get("imgsz"))

    def _engines_for(self, options: Mapping[str, Any]) -> Choice:
        return Choice(self._open_engines(), self._setup_for(options))
