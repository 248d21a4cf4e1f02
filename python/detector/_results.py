"""What was found in a picture, and the ways to show and keep it."""

from __future__ import annotations

import base64
import copy
import html
import itertools
import json
import math
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator, List, Literal, Sequence, overload

from . import _drawing, _engine, _pictures, _tables
from ._absent import OF_RESULTS, no_attribute
from ._boxes import Boxes
from ._errors import log
from ._files import FilePath, OutputGuard, is_label_file, keep_aside, warn_of_hidden_labels, write_file
from ._tracking import Counts
from ._values import OnHost
from ._window import in_notebook

if TYPE_CHECKING:
    from PIL import Image
    from typing_extensions import Unpack

    from ._drawing import PlotOptions
    from ._keypoints import Keypoints
    from ._masks import Masks
    from ._obb import OBB
    from ._pictures import Picture, Pixels

NOTEBOOK_PICTURES = 8


class Result(OnHost):
    """One picture or frame. Indexing, as in `result[result.boxes.conf > 0.5]`, gives a result with those boxes."""

    # Each is None unless the model's task gives it, and has a row for each of `boxes`.
    masks: Masks | None = None
    keypoints: Keypoints | None = None
    obb: OBB | None = None
    probs = None  # Scripts ask for it, but only classifiers have it.

    save_dir: str | None = None  # Where the call's `save`, `save_txt` or `save_crop` wrote.
    counts: Counts | None = None  # Of the lines and zones, up to this frame, if it was tracked.
    _earlier: tuple[Boxes, ...] = ()  # The tracks of the frames before, the oldest first.
    _candidates: Boxes | None = None  # All that the tracker was given, for the blur.
    _kept_classes: list[int] | None = None  # The call's `classes`, beyond which nothing can be blurred.
    _plot_defaults: PlotOptions = {}  # noqa: RUF012 - From the call's config; replaced, and never changed.
    _is_part = False  # It was indexed, so the boxes that were left out must not come back as a blur.
    _guard: OutputGuard | None = None  # Of the call that gave it.
    _model_files: Sequence[str] = ()

    def __init__(self, picture: Picture, boxes: Boxes, names: dict[int, str], speed: dict[str, float]) -> None:
        self.boxes = boxes
        self.names = names
        self.path = picture.path
        self.orig_img = picture.pixels  # The caller's own array, if the source was one.
        self.orig_shape = boxes.orig_shape  # Height and width.
        self.speed = speed  # Milliseconds of preprocess, inference and postprocess.
        self.frame = picture.frame  # In a video, from 1.
        self.time_ms = picture.time_ms  # In a video, from its first frame.
        self.time = _pictures.utc_time(picture.unix_ms)  # When a live source's frame arrived.

    @overload
    def plot(
        self,
        *,
        pil: Literal[False] = ...,
        show: bool = ...,
        save: bool = ...,
        filename: FilePath | None = ...,
        **options: Unpack[PlotOptions],
    ) -> Pixels: ...
    @overload
    def plot(
        self,
        *,
        pil: Literal[True],
        show: bool = ...,
        save: bool = ...,
        filename: FilePath | None = ...,
        **options: Unpack[PlotOptions],
    ) -> Image.Image: ...
    def plot(
        self,
        *,
        pil: bool = False,
        show: bool = False,
        save: bool = False,
        filename: FilePath | None = None,
        **options: Unpack[PlotOptions],
    ) -> Pixels | Image.Image:
        """A BGR copy of the picture with the boxes drawn, and any masks, keypoints, trails, lines, zones and counts.

        `pil` makes it a PIL image. `show`, and `save` with `filename`, also do what those methods do.
        """
        pixels = _drawing.plot(self, options)
        if show:
            _show(pixels)
        if save:
            self._save(pixels, filename)
        return _pictures.to_pillow(pixels) if pil else pixels

    def show(self, **options: Unpack[PlotOptions]) -> None:
        """Shows `plot()` in the notebook, or else in the system's picture viewer."""
        if in_notebook() and not options:
            sys.modules["IPython.display"].display(self)
        else:
            _show(_drawing.plot(self, options))

    def save(self, filename: FilePath | None = None, **options: Unpack[PlotOptions]) -> str:
        """Writes `plot()` in the format of the extension, by default to results_NAME.jpg, and returns the path."""
        return self._save(_drawing.plot(self, options), filename)

    def _save(self, drawn: Pixels, filename: FilePath | None) -> str:
        if not isinstance(filename, (str, os.PathLike, type(None))):
            raise TypeError('filename must be a path; plot(pil=True).save(file, "JPEG") writes to an open file')
        name = f"results_{self._stem()}.jpg" if filename is None else str(filename)
        self._write(name, _pictures.encode(drawn, name))
        return name

    def save_txt(self, txt_file: FilePath, save_conf: bool = False) -> str:
        """Writes a label file for the model's task, replacing what is there, and returns its path.

        If that is the picture's own label file, what it held is kept as NAME.txt.old.
        """
        data = _tables.label_text(self, save_conf, self.boxes._has_id_column).encode()
        if kept := self._write_labels(txt_file, data, is_label_file(txt_file, self.path)):
            log.warning("%s: this file held other labels, which are kept as %s", txt_file, kept)
        return str(txt_file)

    def _write_labels(self, path: FilePath, data: bytes, keeps_old: bool) -> str | None:
        """Returns the name under which the file's old labels are kept, if they are."""
        is_new = not os.path.exists(path)
        kept = keep_aside(path, data) if keeps_old else None
        self._write(path, data)
        if is_new and self.frame is None:
            warn_of_hidden_labels(path, self.path)
        return kept

    def save_crop(self, save_dir: FilePath, file_name: FilePath | None = None) -> list[str]:
        """Writes each box's undrawn pixels to save_dir/CLASS/NAME.jpg, or NAME-2.jpg and so on; returns the paths."""
        if self._plot_defaults.get("blur"):
            raise ValueError("save_crop would write the pixels that the config's blur hides; use a config without it")
        name = Path(f"{self._stem()}.jpg" if file_name is None else file_name)
        unused: dict[Path, Iterator[Path]] = {}
        paths = []
        for left, top, right, bottom, _, class_id in self.boxes._plain_rows().tolist():
            crop = self.orig_img[max(int(top), 0) : math.ceil(bottom), max(int(left), 0) : math.ceil(right)]
            if crop.size == 0:
                continue
            folder = Path(save_dir, _engine.safe_file_name(self._name(class_id)))
            path = next(unused.setdefault(folder, _unused_paths(folder, name.stem, name.suffix or ".jpg")))
            self._write(path, _pictures.encode(crop, str(path)))
            paths.append(str(path))
        return paths

    def summary(self, normalize: bool = False, decimals: int = 5) -> list[dict[str, Any]]:
        """For each box: name, class, confidence and box, and any track_id, segments or keypoints.

        `box` has x1, y1, x2 and y2; that of a rotated box goes on to x4 and y4.
        """
        return _tables.summary(self, normalize, decimals)

    def to_json(self, normalize: bool = False, decimals: int = 5) -> str:
        return json.dumps(self.summary(normalize, decimals), indent=2)

    def to_csv(self, normalize: bool = False, decimals: int = 5) -> str:
        return _tables.csv_text(self, normalize, decimals)

    def to_df(self, normalize: bool = False, decimals: int = 5) -> Any:
        """`summary()` as a DataFrame of Polars, or of pandas if only that is installed."""
        return _tables.data_frame(self.summary(normalize, decimals))

    def verbose(self) -> str:
        """As in Ultralytics' log: "4 persons, 1 bus, "."""
        counts = sorted(Counter(self.boxes.cls.tolist()).items())
        return "".join(f"{n} {self._name(class_id)}{'s' * (n > 1)}, " for class_id, n in counts) or "(no detections), "

    def numpy(self) -> Result:
        return self

    def _write(self, path: FilePath, data: bytes) -> None:
        own = OutputGuard()
        for file in (self.path, *self._model_files):
            own.protect(file)
        name = os.fsdecode(path)
        if self._guard is not None and self._guard.is_input(name) and not own.is_input(name):
            # A second run over a folder meets the first one's drawings, and must not fail on them.
            log.warning("%s: this is an input, so it is left as it is; save to a folder that holds no inputs", name)
        else:
            write_file(name, data, own)

    def _name(self, class_id: float) -> str:
        return self.names.get(int(class_id), str(int(class_id)))

    def _ids(self) -> list[int]:
        return [] if self.boxes.id is None else list(self.boxes.id.tolist())

    def _stem(self) -> str:
        stem = _engine.safe_file_name(Path(self.path).stem or "image")
        return stem if self.frame is None else f"{stem}_{self.frame}"

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> Result:
        chosen = copy.copy(self)
        for name in ("boxes", "masks", "keypoints", "obb"):
            if (rows := getattr(self, name)) is not None:
                setattr(chosen, name, rows[index])
        chosen._is_part = True
        return chosen

    def __iter__(self) -> Iterator[Result]:
        return (self[i] for i in range(len(self)))

    def __repr__(self) -> str:
        counts = Counter(self._name(class_id) for class_id in self.boxes.cls.tolist())
        found = ", ".join(f"{count} {name}" for name, count in counts.items()) or "nothing found"
        place = self.path.encode(errors="replace").decode() + ("" if self.frame is None else f" frame {self.frame}")
        return f"<Result {place}: {found}>"

    def _repr_jpeg_(self) -> bytes:
        return _pictures.notebook_jpeg(self.plot())

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            raise no_attribute(self, name, OF_RESULTS)


class Results(List[Result]):
    """A list that a notebook shows as pictures."""

    def _repr_html_(self) -> str:
        figures = [
            f'<figure><img src="data:image/jpeg;base64,{base64.b64encode(result._repr_jpeg_()).decode()}">'
            f"<figcaption>{html.escape(repr(result))}</figcaption></figure>"
            for result in self[:NOTEBOOK_PICTURES]
        ]
        rest = len(self) - len(figures)
        return "".join(figures) + (f"<p>and {rest} more</p>" if rest else "")


def _show(pixels: Pixels) -> None:
    if in_notebook():
        sys.modules["IPython.display"].display_jpeg(_pictures.notebook_jpeg(pixels), raw=True)
    else:
        _pictures.to_pillow(pixels).show()


def _unused_paths(folder: Path, stem: str, extension: str) -> Iterator[Path]:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return (path for path in (folder / (name + extension) for name in names) if not os.path.lexists(path))
