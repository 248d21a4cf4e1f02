"""The compiled half of the package. A model's paths are bytes. What takes long releases the GIL."""

from collections.abc import Callable, Sequence
from enum import Enum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from ._errors import Error

USUAL_FPS: float
MAX_LINE_WIDTH: int
LEAST_FONT_SIZE: int
MAX_FONT_SIZE: int
RECENT_FRAMES: int

_Points = Sequence[tuple[float, float]]
_Patch = tuple[int, int, NDArray[np.uint8]]  # A mask's left, top and pixels.
_Tally = tuple[str, _Points, dict[int, int], dict[int, int]]

class Task(Enum):
    detect = 0
    segment = 1
    pose = 2
    obb = 3

class Fit(Enum):
    stretch = 0
    centre = 1
    center = 1
    top_left = 2

class Kernels(Enum):
    auto = 0
    library = 1
    own = 2
    fastest = 3

class Detections:
    """The boxes of one picture, as the engine has them."""

    def __init__(
        self,
        rows: NDArray[np.float32],
        width: int,
        height: int,
        ids: Sequence[int] = (),
        keypoints: NDArray[np.float32] | None = None,
        corners: NDArray[np.float32] | None = None,
        masks: Sequence[_Patch] | None = None,
    ) -> None: ...
    def keep_surest(self, most: int, /) -> None: ...
    def rows(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """The surest first, and their ids if they are tracked. The next three have the same order."""
    def keypoints(self, count: int, scores: bool, /) -> NDArray[np.float32]: ...
    def corners(self) -> NDArray[np.float32]: ...
    def masks(self) -> list[_Patch]: ...

class DrawStyle:
    """As src/vision/draw_style.h describes it."""

    boxes: bool
    masks: bool
    keypoints: bool
    limbs: bool
    keypoint_radius: int
    counts: bool
    ids: bool
    names: bool
    confidences: bool
    colour_by_track: bool
    trail: int
    line_width: int
    font_size: int
    font: str
    blur: bool
    blurred_classes: list[int]

class EventWriter:
    def __init__(self, path: str, names: Sequence[str], live: bool, /) -> None: ...
    def finish(self) -> None: ...

def check_events_name(path: str, /) -> None: ...

class ByteTrackOptions:
    buffer: int
    def values(self) -> tuple[float, float, float, int, float, bool]: ...

def read_tracker_file(path: str, /) -> ByteTrackOptions: ...

class Tracker:
    def __init__(
        self,
        threshold: float,
        class_thresholds: dict[int, float],
        max_missed: int,
        lines: Sequence[tuple[str, _Points]],
        zones: Sequence[tuple[str, _Points]],
        byte_track: ByteTrackOptions | None,
        /,
    ) -> None: ...
    @property
    def is_idle(self) -> bool:
        """Whether it is a ByteTrack that had no track in sight in the last frame, confirmed or not."""
    def update(
        self,
        found: Detections,
        elapsed: int,
        source: str,
        frame_id: int,
        time_ms: float | None,
        unix_ms: float | None,
        /,
    ) -> Detections: ...
    def take_events(
        self, file: EventWriter | None, /
    ) -> list[tuple[float | None, float | None, str, int, str, str, int, int, float | None]]:
        """Those since the last call, which also go to `file`: its columns but `name`, with `time` as Unix ms."""
    def finish(self) -> None: ...
    def visits(self) -> list[dict[int, int]]: ...
    def skip(self, frames: int, /) -> None:
        """Takes that many frames without boxes."""
    def counts(self) -> list[tuple[dict[int, int], dict[int, int]]]:
        """Forward and backward for each line, then inside and entered for each zone."""
    @property
    def detection_threshold(self) -> float: ...

class Model:
    """The engine's scheduler for one model, as src/shared_model.h describes it."""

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
        task: Task | None,
        fit: Fit | None,
        bgr: bool | None,
        pixel_range: float | None,
        kernels: Kernels | None,
    ) -> None: ...
    def detect(
        self,
        arrays: Sequence[NDArray[np.uint8]],
        queued: bool,
        batch: int,
        threshold: float,
        nms: float,
        agnostic_nms: bool,
        classes: Sequence[int],
        max_boxes: int | None,
        tiles: tuple[int, float] | None,
        class_thresholds: dict[int, float],
        ignore_zones: Sequence[_Points],
    ) -> list[tuple[Detections, tuple[float, float, float]]]:
        """Each picture's boxes, and its milliseconds in the three stages. `tiles` is size and overlap."""
    def capacity(self, batch: int, /) -> int: ...
    def smallest_input(self, height: int, width: int, /) -> tuple[int, int]:
        """The height and width that hold such a picture at the scale that this input gives it."""
    def export(self, path: str, names: str, raw: bool, /) -> None: ...
    def count_parameters(self) -> int:
        """The convolutions' weights and biases, from the model's files."""
    @property
    def layers(self) -> int: ...
    @property
    def flop(self) -> float: ...
    @property
    def side_files(self) -> list[str]: ...
    @property
    def task(self) -> Task: ...
    @property
    def keypoints(self) -> tuple[int, bool]:
        """How many each box has, and whether they have scores."""
    @property
    def dynamic(self) -> bool: ...
    @property
    def threshold(self) -> float: ...
    @property
    def nms(self) -> float: ...
    @property
    def max_boxes(self) -> int: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def device(self) -> str: ...
    @property
    def half(self) -> bool: ...
    @property
    def shape(self) -> tuple[int, int, int]:
        """The input's channels, height and width."""

class ClassScores:
    """As src/vision/validation.h describes it."""

    class_id: int
    truths: int
    pictures: int
    average_precisions: list[float]
    precision: float
    recall: float
    f1: float
    precisions: list[float]
    recalls: list[float]
    f1s: list[float]
    precisions_by_recall: list[float]

class Scores:
    classes: list[ClassScores]
    best_score: float
    confusion: dict[tuple[int, int], int]  # By true and found class; -1 is none.
    pictures: int
    milliseconds: list[float]  # For one picture, in the three stages.

class Validator:
    def __init__(self, model: Model, names: Sequence[str], data: str, split: str, /) -> None: ...
    @property
    def names(self) -> list[str]:
        """The data set's, or the model's if it has none."""
    @property
    def renumbers(self) -> bool: ...
    def run(
        self,
        least_score: float,
        nms: float,
        max_boxes: int,
        agnostic_nms: bool,
        classes: Sequence[int],
        folder: str,
        progress: Callable[[int, int], object],
        /,
    ) -> Scores:
        """Unless `folder` is empty, it gets what `map -out_dir` writes."""

def decode_picture(file: bytes, name: bytes, channels: int, /) -> NDArray[np.uint8] | None:
    """Upright, as grey, BGR or BGRA for a network of so many channels. None if this build lacks the decoder."""

def mask_outline(mask: _Patch, width: int, height: int, /) -> NDArray[np.float32]: ...
def mask_polygons(mask: _Patch, width: int, height: int, /) -> list[NDArray[np.float32]]: ...
def draw(
    pixels: NDArray[np.uint8],
    found: Detections,
    names: Sequence[str],
    earlier: Sequence[Detections],
    candidates: Detections,
    lines: Sequence[_Tally],
    zones: Sequence[_Tally],
    style: DrawStyle,
    /,
) -> None: ...
def is_model_file(name: str, /) -> bool: ...
def files_of_model(name: str, names: bytes, /) -> tuple[bytes, bytes, bytes]: ...
def pulled_file(word: str, /) -> str: ...
def pull(name: str, progress: Callable[[int, int], object], /) -> bytes: ...
def usable_devices() -> list[str]: ...
def dismiss_threads() -> None:
    """Ends the OpenMP threads that serve the calling thread. The next call starts new ones."""

def version() -> str: ...
def has_stb() -> bool: ...

# Inputs, as src/io's headers describe them.

def list_input(name: str, /) -> tuple[list[str], list[Error]]:
    """The pictures and videos that the name stands for, and what could not be listed. One of the two is not empty."""

def list_numbered(pattern: str, /) -> list[str]: ...
def common_picture_size(paths: Sequence[str], /) -> tuple[int, int] | None:
    """Height and width."""

def file_kind(name: str, /) -> Literal["picture", "video", "list", "other"]: ...
def is_url(name: str, /) -> bool: ...
def is_collection(name: str, /) -> bool: ...
def is_numbered_pattern(name: str, /) -> bool: ...
def names_a_stream(name: str, /) -> bool: ...
def names_a_camera(name: str, /) -> bool: ...
def names_an_sdp_file(name: str, /) -> bool: ...
def may_be_a_download(name: str, /) -> bool: ...
def local_path(name: str, /) -> str: ...
def without_password(name: str, /) -> str: ...
def hide_passwords(name: str, line: str, /) -> str:
    """The line, without the passwords that are in the name."""

# Outputs, likewise.

class OutputGuard:
    def protect(self, input: str, /) -> None: ...
    def is_input(self, file: str, /) -> bool: ...
    def check(self, output: str, /) -> None: ...

class OutputFile:
    def __init__(self, path: str, /) -> None: ...
    def write(self, data: bytes, /) -> None: ...
    def fileno(self) -> int: ...
    def commit(self) -> None: ...

class ResultWriter:
    def __init__(self, path: str, names: Sequence[str], live: bool, tracked: bool, /) -> None: ...
    def add(
        self, frame_id: int, filename: str, time_ms: float | None, unix_ms: float | None, found: Detections, /
    ) -> None: ...
    def finish(self) -> None: ...

def make_folder(path: str, /) -> None: ...
def label_files(picture: str, /) -> list[str]: ...
def other_labels(picture: str, /) -> str: ...
def keep_aside(path: str, /) -> str: ...
def csv_cell(text: str, /) -> str: ...
def safe_file_name(text: str, /) -> str: ...
def is_hidden_class(name: str, /) -> bool: ...

# Settings, as src/io/config.h and box_rules.h describe them.

class Setting:
    key: str
    values: list[str]
    line: int
    def is_on(self) -> bool: ...

class SourceConfig:
    source: str
    name: str
    settings: list[Setting]

class Config:
    settings: list[Setting]
    model_files: list[str]
    sources: list[SourceConfig]
    def find_source(self, word: str, /) -> int | None: ...
    def source_suffix(self, index: int, /) -> str: ...

def warn_of_unused_outputs(path: str, keys: Sequence[str], /) -> None: ...
def read_config(path: str, /) -> Config: ...
def parse_thresholds(text: str, what: str, /) -> tuple[float | None, list[tuple[str, float]]]: ...
def classes_called(word: str, names: Sequence[str], what: str, /) -> list[int]: ...
def comma_items(text: str, /) -> list[str]: ...
def parse_place(text: str, what: str, line: bool, /) -> tuple[str, list[tuple[float, float]]]: ...
def check_zone(points: _Points, what: str, /) -> None: ...

# Video, as src/video's headers describe it.

class VideoWriter:
    def __init__(self, path: str, width: int, height: int, fps: float, pixel_aspect: float, live: bool, /) -> None: ...
    def write(self, bgr: NDArray[np.uint8], time_ms: float, pixel_aspect: float, /) -> None: ...
    def finish(self) -> None: ...

class Timeouts:
    stall_ms: float
    opening_ms: float
    reconnects: int

class Reconnection:
    def __init__(self, timeouts: Timeouts, endless: bool, /) -> None: ...
    def starts_over(self, fingerprint: int, /) -> bool: ...
    def on_frame(self, now_ms: float, live: bool, fingerprint: int, /) -> bool: ...
    def may_retry(self, others_play: bool, /) -> bool: ...
    def retry(self, ran_out: bool, /) -> float: ...
    @property
    def tries(self) -> int: ...

_Log = Callable[[str, bool], None]  # A line, and whether it is a warning.
_Rows = NDArray[np.float32]  # For each object: its class, centre and size.

class Split:
    @property
    def source(self) -> str: ...
    @property
    def pictures(self) -> list[str]: ...
    @property
    def stated_sizes(self) -> list[tuple[int, int]]: ...
    @property
    def names(self) -> list[str]: ...
    @property
    def names_file(self) -> str: ...
    @property
    def declared_classes(self) -> int | None: ...
    @property
    def difficult_list(self) -> str: ...
    def read_objects(self, classes: int, log: _Log, /) -> list[tuple[str, _Rows, _Rows, bool]]:
        """For each picture: its .txt file, its objects, the difficult ones, and whether they were not plain boxes."""

def open_splits(
    data: str, pictures: str, names: str, split: str, valid_split: str, log: _Log, /
) -> tuple[Split, Split | None]: ...
def average_precisions(
    cfg: str,
    weights: str,
    device: str,
    threads: int,
    max_boxes: int,
    pictures: Sequence[str],
    objects: Sequence[tuple[_Rows, _Rows]],
    log: _Log,
    /,
) -> list[float]: ...
def darknet_label_path(picture: str, /) -> str: ...

class Timeline:
    def begin_clip(self, step_ms: float, spliced: bool, /) -> None: ...
    def advance(self, stamp_ms: float | None, /) -> None: ...
    @property
    def now_ms(self) -> float: ...
    @property
    def gap(self) -> bool: ...

class Damage:
    def __init__(self, spliced: bool, /) -> None: ...
    def fault(self, words: str, /) -> None: ...
    def discontinuity(self) -> None: ...
    def failed_packet(self, words: str, /) -> None: ...
    def frame(self, gap: bool, key: bool, /) -> None: ...
    def mark_end(self) -> None: ...
    @property
    def frames(self) -> int: ...
    @property
    def lost_frames(self) -> bool: ...
    @property
    def at_end(self) -> bool: ...
    @property
    def where(self) -> str: ...
