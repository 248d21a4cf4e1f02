"""The keywords `save`, `save_txt`, `save_crop` and `show`, with Ultralytics' names for the files."""

from __future__ import annotations

import os
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Callable

from . import _engine, _pictures, _tables
from ._errors import log
from ._files import OutputGuard, prepare_output
from ._window import Screen, open_screen

if TYPE_CHECKING:
    from ._drawing import PlotOptions
    from ._options import SaveOptions
    from ._pictures import Picture, Pixels
    from ._results import Result
    from ._runs import SharedFolder

WRITING = ("save", "save_txt", "save_crop")


def is_wanted(options: SaveOptions) -> bool:
    return any(options.get(keyword) for keyword in (*WRITING, "show"))


def _plot_options(options: SaveOptions) -> PlotOptions:
    plot: PlotOptions = {"conf": options.get("show_conf", True), "boxes": options.get("show_boxes", True)}
    plot["labels"] = plot["boxes"] and options.get("show_labels", True)
    if "line_width" in options:
        plot["line_width"] = options["line_width"]
    return plot


def _wanted_stem(picture: Picture) -> str:
    return _engine.safe_file_name(Path(picture.path or _pictures.name_in_memory(picture)).stem or "image")


class Saver:
    """One call's files and window. A video is completed however the call ends."""

    def __init__(
        self, options: SaveOptions, folder: Callable[[], SharedFolder], guard: OutputGuard, stride: int
    ) -> None:
        self._options = options
        self._plot = _plot_options(options)
        self._find_folder = folder
        self._folder: SharedFolder | None = None
        self._guard = guard
        self._stride = stride
        self._screen: Screen | None = None
        self._video: _engine.VideoWriter | None = None
        self._last: tuple[str, int | None] = ("", None)  # The path and frame of the picture before.
        self._stem = ""
        self._visits: Counter[str] = Counter()
        self._has_kept_labels = False

    @property
    def dismissed(self) -> bool:
        return self._screen is not None and self._screen.dismissed

    def add(self, picture: Picture, result: Result) -> None:
        path, frame = self._last
        if picture.frame is None or frame is None or picture.path != path or picture.frame <= frame:
            self._end_video()
            self._stem = ""
        self._last = picture.path, picture.frame
        drawn = result.plot(**self._plot) if self._options.get("save") or self._options.get("show") else None
        if any(self._options.get(keyword) for keyword in WRITING):
            self._write(picture, result, drawn)
        if drawn is not None and self._options.get("show"):
            self._screen = self._screen or open_screen()
            self._screen.show(drawn, picture.path or _wanted_stem(picture), picture.frame is None)

    def _choose_stem(self, picture: Picture, result: Result, folder: SharedFolder) -> str:
        """A picture that has a path keeps its name from call to call. A video does not: this pass may be shorter."""
        wanted = _wanted_stem(picture)
        source = os.path.realpath(picture.path) if picture.path else wanted
        self._visits[source] += 1
        # YOLO gives an array a path, under which scripts look for its drawing. A tracked one is a video's frame.
        comes_again = picture.frame is None and (picture.path or (result.path and result.counts is None))
        owner = (source, wanted, self._visits[source]) if comes_again else object()
        # Until the source has named all its files, any that is there may be one of them.
        endings = (".jpg", ".avi", "_frames") if self._options.get("save") and not self._guard.knows_all else ()
        return folder.stem_for(
            owner, wanted, lambda stem: not any(os.path.lexists(folder.path / (stem + end)) for end in endings)
        )

    def _write_labels(self, result: Result, file: Path, own_hashes: dict[Path, int]) -> None:
        """Only what this model has itself written there is replaced without being kept."""
        data = _tables.label_text(result, bool(self._options.get("save_conf")), True).encode()
        old = file.read_bytes() if file.is_file() else None
        if data == (
            old or b""
        ):  # With no boxes, a file is only emptied, so that an earlier run's do not pass for these.
            return
        kept = result._write_labels(file, data, own_hashes.get(file) != hash(old))
        if result.frame is None:
            own_hashes[file] = hash(data)
        if kept and not self._has_kept_labels:
            self._has_kept_labels = True
            log.warning("%s: this file held other labels, which are kept as %s, and others likewise", file, kept)

    def _write(self, picture: Picture, result: Result, drawn: Pixels | None) -> None:
        options = self._options
        if self._folder is None:
            self._folder = self._find_folder()
            if options.get("save_txt"):
                _engine.make_folder(str(self._folder.path / "labels"))
        self._stem = self._stem or self._choose_stem(picture, result, self._folder)
        folder, name = self._folder.path, self._stem if picture.frame is None else f"{self._stem}_{picture.frame}"
        result.save_dir = str(folder)
        if options.get("save_txt"):
            self._write_labels(result, folder / "labels" / f"{name}.txt", self._folder.label_hashes)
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
            self._video = _engine.VideoWriter(
                path, width, height, picture.fps / self._stride, picture.pixel_aspect, picture.live
            )
        self._video.write(drawn, picture.time_ms or 0, picture.pixel_aspect)

    def _end_video(self) -> None:
        video, self._video = self._video, None
        if video is not None:
            video.finish()

    def close(self) -> None:
        with ExitStack() as stack:
            if self._screen is not None:
                stack.callback(self._screen.close)
            self._end_video()
