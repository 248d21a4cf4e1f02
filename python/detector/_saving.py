"""The keywords `save`, `save_txt`, `save_crop` and `show`, with Ultralytics' names for the files."""

from __future__ import annotations

import itertools
import os
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Callable, Iterator

from . import _engine, _pictures, _tables
from ._errors import Error
from ._files import OutputGuard, prepare_output
from ._window import Screen, open_screen

if TYPE_CHECKING:
    from ._drawing import PlotOptions
    from ._options import SaveOptions
    from ._pictures import Picture, Pixels
    from ._results import Result

WRITING = ("save", "save_txt", "save_crop")


def is_wanted(options: SaveOptions) -> bool:
    return any(options.get(keyword) for keyword in (*WRITING, "show"))


def _plot_options(options: SaveOptions) -> PlotOptions:
    plot: PlotOptions = {"conf": options.get("show_conf", True), "boxes": options.get("show_boxes", True)}
    plot["labels"] = plot["boxes"] and options.get("show_labels", True)
    if "line_width" in options:
        plot["line_width"] = options["line_width"]
    return plot


def _check_label_folder(folder: Path) -> None:
    """A run's own folder never holds `images`, nor pictures among its labels."""
    labels = folder / "labels"
    names = os.listdir(labels) if labels.is_dir() else []
    beside_pictures = any((folder / pictures).is_dir() for pictures in ("images", "JPEGImages"))
    if beside_pictures or any(_engine.file_kind(name) == "picture" for name in names):
        raise Error(f"{labels}: this is where a data set keeps its labels; give save_txt another project or name")


class Saver:
    """One call's files and window. A video is completed however the call ends."""

    def __init__(self, options: SaveOptions, folder: Callable[[], Path], guard: OutputGuard, stride: int) -> None:
        self._options = options
        self._plot = _plot_options(options)
        self._find_folder = folder
        self._folder: Path | None = None
        self._guard = guard
        self._stride = stride
        self._screen: Screen | None = None
        self._video: _engine.VideoWriter | None = None
        self._last: tuple[str, int | None] = ("", None)  # The path and frame of the picture before.
        self._stem = ""
        self._stems: set[str] = set()
        self._alternatives: dict[str, Iterator[str]] = {}

    @property
    def dismissed(self) -> bool:
        return self._screen is not None and self._screen.dismissed

    def add(self, picture: Picture, result: Result) -> None:
        path, frame = self._last
        if picture.frame is None or frame is None or picture.path != path or picture.frame <= frame:
            self._end_video()
            self._stem = self._unused_stem(picture)
        self._last = picture.path, picture.frame
        drawn = result.plot(**self._plot) if self._options.get("save") or self._options.get("show") else None
        if any(self._options.get(keyword) for keyword in WRITING):
            self._write(picture, result, drawn)
        if drawn is not None and self._options.get("show"):
            self._screen = self._screen or open_screen()
            self._screen.show(drawn, picture.path or self._stem, picture.frame is None)

    def _unused_stem(self, picture: Picture) -> str:
        stem = _engine.safe_file_name(Path(picture.path or _pictures.name_in_memory(picture)).stem or "image")
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        choices = self._alternatives.setdefault(stem, itertools.chain([stem], numbered))
        stem = next(choice for choice in choices if choice not in self._stems)
        self._stems.add(stem)
        return stem

    def _write(self, picture: Picture, result: Result, drawn: Pixels | None) -> None:
        options = self._options
        if self._folder is None:
            self._folder = self._find_folder()
            if options.get("save_txt"):
                _check_label_folder(self._folder)
                _engine.make_folder(str(self._folder / "labels"))
        folder, name = self._folder, self._stem if picture.frame is None else f"{self._stem}_{picture.frame}"
        result.save_dir = str(folder)
        if options.get("save_txt"):
            file = folder / "labels" / f"{name}.txt"
            text = _tables.label_text(result, bool(options.get("save_conf")), True)
            if text or file.exists():  # An earlier run's boxes must not pass for these.
                result._write(file, text.encode())
        if options.get("save_crop"):
            result.save_crop(folder / "crops", f"{name}.jpg")
        if drawn is None or not options.get("save"):
            return
        if picture.frame is not None:
            self._add_frame(folder / f"{self._stem}.avi", picture, drawn)
        if picture.frame is None or options.get("save_frames"):
            file = folder / ("" if picture.frame is None else f"{self._stem}_frames") / f"{name}.jpg"
            result._write(file, _pictures.encode(drawn, str(file)))

    def _add_frame(self, file: Path, picture: Picture, drawn: Pixels) -> None:
        if self._video is None:
            height, width = drawn.shape[:2]
            path = prepare_output(file, self._guard)
            self._video = _engine.VideoWriter(path, width, height, picture.fps / self._stride, picture.live)
        self._video.write(drawn, picture.time_ms or 0)

    def _end_video(self) -> None:
        video, self._video = self._video, None
        if video is not None:
            video.finish()

    def close(self) -> None:
        with ExitStack() as stack:
            if self._screen is not None:
                stack.callback(self._screen.close)
            self._end_video()
