"""The program's -config files, as keywords."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable, Dict, Mapping

from . import _engine
from ._checks import class_ids
from ._errors import Error, log
from ._files import FilePath
from ._rules import Place, blurred_classes
from ._tracking import KEPT_FRAMES

Keywords = Dict[str, Any]


def _half(text: str) -> bool | None:
    meanings = {"auto": None, "fp32": False, "half": True, "fp16": True}
    if text.lower() not in meanings:
        raise ValueError(f"choose from {', '.join(meanings)}")
    return meanings[text.lower()]


def _height_and_width(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    return int(height or width), int(width)


def _blurred(text: str) -> bool | list[str]:
    words = _engine.comma_items(text)
    return "all" in map(str.lower, words) or words


# For each flag that has a keyword: that keyword, and how its text is read.
MODEL_FLAGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "model": ("cfg", str),
    "precision": ("half", _half),
    "size": ("imgsz", _height_and_width),
    "threads": ("threads", int),
    "pixel_range": ("pixel_range", float),
    **{name: (name, str) for name in ("device", "kernels", "task", "fit", "channel_order")},
}
CALL_FLAGS: dict[str, tuple[str, Callable[[str], object]]] = {
    "nms": ("iou", lambda text: float(text) or 1.0),  # To the program, 0 keeps every box.
    "max_boxes": ("max_det", lambda text: int(text) or 2**31 - 1),
    **{name: (name, int) for name in ("vid_stride", "reconnects", "tile_size")},
    **{name: (name, float) for name in ("stall_sec", "tile_overlap")},
    **{name: (name, str) for name in ("out", "events")},
}
PLOT_FLAGS: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(("line_width", "font_size"), int),
    "trail": lambda text: min(int(text), KEPT_FRAMES),
    **dict.fromkeys(("font", "color_mode"), str),
    "blur": _blurred,
}
OUTPUTS = ("out", "events")
SWITCHES = ("agnostic_nms", "tile")
SHAPES = ("ignore_zone", "count_line", "count_zone")
# Python opens no window, prints nothing unless asked, and tracks when `track` is called.
IMPLIED = ("dont_show", "quiet", "track")
OTHER_FLAGS = ("thresh", "classes", "letter_box")


class Config:
    """A file of the program's -config, for `Detector.from_config` and the keyword `config`.

    `sources` has each source's name, or else its address without passwords. A call takes either.
    """

    def __init__(self, path: FilePath) -> None:
        self.path = os.fsdecode(path)
        self._file = _engine.read_config(self.path)
        self.sources = [source.name or _engine.without_password(source.source) for source in self._file.sources]
        self._unused: set[str] = set()  # The outputs that have been warned of.
        known = {*MODEL_FLAGS, *CALL_FLAGS, *PLOT_FLAGS, *SWITCHES, *SHAPES, *IMPLIED, *OTHER_FLAGS}
        for setting in self._file.settings:
            if setting.key not in known:
                log.warning("%s:%d: %s has no effect in Python", self.path, setting.line, setting.key)

    def __repr__(self) -> str:
        return f"<Config {self.path}: {', '.join(self.sources)}>"

    def _read(self, setting: _engine.Setting, meaning: Callable[[str], Any]) -> Any:
        try:
            return meaning(",".join(setting.values))
        except (Error, ValueError) as error:
            named = str(error).startswith(setting.key)
            raise Error(f"{self.path}:{setting.line}: {error if named else f'{setting.key}: {error}'}") from None

    def _model_keywords(self) -> Keywords:
        keywords: Keywords = {}
        for setting in self._file.settings:
            if setting.key in MODEL_FLAGS:
                keyword, meaning = MODEL_FLAGS[setting.key]
                keywords[keyword] = self._read(setting, meaning)
            elif setting.key == "letter_box":
                keywords["letterbox"] = self._read(setting, lambda _: setting.is_on())  # noqa: B023
        roles = {".data": "names", ".names": "names", ".weights": "weights", ".weights16": "weights"}
        for word in self._file.model_files:
            role = roles.get(Path(word).suffix.lower(), "cfg")
            if role in keywords:
                raise Error(
                    f"{self.path}: it names several models, and a Detector has one; give that one to Detector()"
                )
            keywords[role] = word
        return keywords

    def _source_number(self, source: object) -> int | None:
        """Its place among `sources`, from 0, if it is the name or the address of one."""
        word = f"/dev/video{source}" if isinstance(source, int) else source
        word = os.fsdecode(word) if isinstance(word, os.PathLike) else word
        if isinstance(source, (list, tuple)) and any(self._source_number(item) is not None for item in source):
            raise ValueError(f"the sources of {self.path} have settings of their own; make a call for each")
        if not isinstance(word, str):
            return None
        if (found := self._file.find_source(word)) is not None:
            return found
        if self.sources.count(word) > 1:
            raise ValueError(f"several sources of {self.path} differ only in their passwords; give each a name")
        return self.sources.index(word) if word in self.sources else None

    def _call(
        self, source: Any, names: Mapping[int, str], tracks: bool, given: Mapping[str, object]
    ) -> tuple[Any, str, Keywords]:
        """What to open, what results call it if not by that, and the keywords for it beside those `given`."""
        number = self._source_number(source)
        own = None if number is None else self._file.sources[number]
        keywords: Keywords = {}
        for setting in [*self._file.settings, *(own.settings if own else ())]:
            keywords.update(self._keywords_of(setting, keywords, names))
        counts = any(given.get(name, keywords.get(name)) is not None for name in ("count_line", "count_zone"))
        if not tracks:
            keywords.pop("count_line", None)
            keywords.pop("count_zone", None)
        if not (tracks and counts):
            keywords.pop("events", None)
        outputs = [keyword for keyword in OUTPUTS if keyword in keywords and keyword not in given]
        if number is None and self.sources:
            _engine.warn_of_unused_outputs(self.path, [keyword for keyword in outputs if keyword not in self._unused])
            self._unused.update(outputs)
            return source, "", {keyword: value for keyword, value in keywords.items() if keyword not in outputs}
        if own is None or number is None:
            return source, "", keywords
        for keyword in outputs:  # Each source is a call of its own, which must not replace the files of the others.
            stem, extension = os.path.splitext(keywords[keyword])
            if extension:
                keywords[keyword] = stem + self._file.source_suffix(number) + extension
        return own.source, own.name, keywords

    def _plot_keywords(self, names: Mapping[int, str], kept: list[int] | None) -> Keywords:
        """The defaults of `Result.plot`, for a call that keeps only the classes `kept`."""
        keywords: Keywords = {}
        for setting in self._file.settings:
            if setting.key in PLOT_FLAGS:
                keywords[setting.key] = value = self._read(setting, PLOT_FLAGS[setting.key])
                if isinstance(value, list):
                    self._read(setting, lambda _: blurred_classes(value, names, kept))  # noqa: B023
        return keywords

    def _keywords_of(self, setting: _engine.Setting, earlier: Keywords, names: Mapping[int, str]) -> Keywords:
        key = setting.key

        def read_thresholds(text: str) -> Keywords:
            general, by_word = _engine.parse_thresholds(text, key)
            base = earlier.get("conf", {}) if general is None else {"default": general}
            by_id = {i: value for word, value in by_word for i in class_ids(word, names, key)}
            return {"conf": {**base, **by_id}}

        def read_classes(text: str) -> Keywords:
            return {key: class_ids(_engine.comma_items(text), names) or None}

        def read_shapes(_: str) -> Keywords:
            parsed = [_engine.parse_place(text, key, key == "count_line") for text in setting.values]
            return {key: [Place(name, tuple(points)) for name, points in parsed] or None}

        readers: dict[str, Callable[[str], Keywords]] = {
            "thresh": read_thresholds,
            "classes": read_classes,
            **dict.fromkeys(SHAPES, read_shapes),
            **dict.fromkeys(SWITCHES, lambda _: {key: setting.is_on()}),
            **dict.fromkeys(CALL_FLAGS, lambda text: {CALL_FLAGS[key][0]: CALL_FLAGS[key][1](text)}),
        }
        keywords: Keywords = self._read(setting, readers[key]) if key in readers else {}
        return keywords
