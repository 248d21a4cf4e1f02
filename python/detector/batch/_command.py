"""The command `detector-batch`."""

from __future__ import annotations

import argparse
import logging
import math
import os
import re
import signal
import sys
from pathlib import Path
from typing import Any, Callable, Sequence

from .. import _engine
from .._call import MAX_BATCH
from .._errors import Error, log
from .._models import CHANNEL_ORDERS, MAX_SIDE, WEIGHTS
from ._run import MOST_THREADS, Summary, run

EXIT_FAILED = 1
ROLES = {".cfg": "cfg", ".data": "names", ".names": "names", **dict.fromkeys(WEIGHTS, "weights")}


class _Terminated(KeyboardInterrupt):
    pass


def _number(kind: Callable[[str], float], least: float, most: float = 1e9) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if least <= (value := kind(text)) <= most:
                return value
        except ValueError:
            pass
        whole = "whole " if kind is int else ""
        raise argparse.ArgumentTypeError(f"expected a {whole}number from {least:g} to {most:g}, not `{text}`")

    return parse


def _height_and_width(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([0-9]{1,4})(?:x([0-9]{1,4}))?", text.lower())
    sides = (int(match[2] or match[1]), int(match[1])) if match else (0, 0)
    if not all(1 <= side <= MAX_SIDE for side in sides):
        raise argparse.ArgumentTypeError(f"expected WxH up to {MAX_SIDE} a side, such as 608x352, not `{text}`")
    return sides


def _overlap(text: str) -> float:
    """To the program, 0 keeps every box."""
    return _number(float, 0, 1)(text) or 1


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()] or [text]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "detector-batch",
        usage="%(prog)s [DATA] [ONNX | CFG WEIGHTS] (PICTURE | VIDEO | FOLDER | GLOB | LIST.txt)... -out FILE [flags]",
        description="Finds objects in many pictures and videos with Ray, on this machine or on a cluster.",
        epilog="Flags take one dash or two.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("files", nargs="*", default=[], help=argparse.SUPPRESS)

    def flag(name: str, value: str, text: str, keyword: str = "", **settings: Any) -> None:
        settings.update({"metavar": value} if value else {"action": "store_true"})
        parser.add_argument(f"-{name}", f"--{name}", help=text, dest=keyword or name, **settings)

    flag("out", "FILE", "the results, as .parquet or .jsonl", required=True)
    flag("model", "NAME", "an .onnx file, or a model that `detector pull` has fetched")
    flag("address", "HOST:PORT", "join this cluster, or with `auto` this node's (start Ray on this machine)")
    flag("workers", "N", "engines to run (as many as fit)", type=_number(int, 1))
    flag("threads", "N", "CPUs for each worker (1, or more if some are left over)", type=_number(int, 1, MOST_THREADS))
    flag("num_gpus", "F", "each worker's share of a GPU (1 if there are GPUs)", type=_number(float, 0, 1))
    flag("device", "NAME", "auto, cpu or cuda (auto)", type=str.lower)
    flag(
        "precision", "NAME", "auto, fp32, half or fp16 (auto)", type=str.lower, choices=("auto", "fp32", "half", "fp16")
    )
    kernels = list(_engine.Kernels.__members__)
    flag("kernels", "NAME", "for FP16 on CUDA: library, own or fastest (library)", type=str.lower, choices=kernels)
    flag("batch", "N", "pictures that go through the network together (1)", type=_number(int, 1, MAX_BATCH))
    flag("size", "WxH", "the network's input (the model's)", "imgsz", type=_height_and_width)
    flag("letter_box", "", "keep the picture's aspect ratio", "letterbox")
    for name, text, choices in (
        ("task", "detect, segment, pose or obb", _engine.Task.__members__),
        ("fit", "how a picture fills the input: stretch, centre or top_left", _engine.Fit.__members__),
        ("channel_order", "rgb or bgr", CHANNEL_ORDERS),
    ):
        flag(name, "NAME", f"{text} (the model's)", type=str.lower, choices=list(choices))
    flag("pixel_range", "N", "the network's value for white (the model's)", type=_number(float, 1e-3, 1e4))
    flag("thresh", "T", "the score that a box must exceed (the model's)", "conf", type=_number(float, 0, 1))
    flag("nms", "T", "the overlap above which the weaker box loses; 0 keeps all (the model's)", "iou", type=_overlap)
    flag("agnostic_nms", "", "let classes suppress each other")
    flag("classes", "a,b", "keep only these classes, by name or number", type=_items)
    flag("max_det", "N", "the most boxes for a picture (the model's; no limit with tiles)", type=_number(int, 1))
    flag("vid_stride", "N", "take every N-th frame of a video (1)", type=_number(int, 1))
    flag("tile", "", "also search overlapping tiles, for small objects")
    flag("tile_size", "N", "a tile's longer side in pixels (automatic); implies -tile", type=_number(int, 32))
    flag("tile_overlap", "F", "the share of a tile that its neighbour covers (0.25)", type=_number(float, 0, 0.9))
    flag("track", "", "give each object of a video an id that lasts from frame to frame")
    flag("dont_show", "", argparse.SUPPRESS)  # A habit from Darknet. There is never a window.
    return parser


def _sort_files(words: Sequence[str]) -> dict[str, Any]:
    """Extensions decide. A model file with an unusual one, such as yolo.backup, is known by Darknet's order."""
    if "" in words:
        raise ValueError("a file name is empty; check the variables on the command line")
    places: dict[str, int] = {}
    for at, word in enumerate(words):
        role = "cfg" if _engine.is_model_file(word) else ROLES.get(Path(word).suffix.lower())
        if role and places.setdefault(role, at) != at:
            raise ValueError(f"{words[places[role]]} and {word} are files of the same kind; give only one of them")
    is_darknet = "cfg" in places and words[places["cfg"]].lower().endswith(".cfg")
    # In `list.txt model.onnx`, the first word is an input.
    may_have_names = is_darknet or ("cfg" in places and len(words) - 1 not in places.values())
    for role, step, kinds, wanted in (
        ("weights", 1, {"other"}, is_darknet),
        ("names", -1, {"other", "list"}, may_have_names),
    ):
        at = places["cfg"] + step if wanted else -1
        is_free = 0 <= at < len(words) and at not in places.values() and os.path.isfile(words[at])
        if is_free and _engine.file_kind(words[at]) in kinds:
            places.setdefault(role, at)
    inputs = [word for at, word in enumerate(words) if at not in places.values()]
    if not inputs:
        raise ValueError("there is no input; name pictures, videos, folders or lists")
    return {"inputs": inputs, **{role: words[at] for role, at in places.items()}}


def _keywords(parser: argparse.ArgumentParser, words: list[str]) -> dict[str, Any]:
    end = words.index("--") if "--" in words else len(words)
    keywords = vars(parser.parse_intermixed_args(words[:end]))
    keywords.update(_sort_files(keywords.pop("files") + words[end + 1 :]))
    keywords.pop("dont_show", None)
    keywords["half"] = {"half": True, "fp16": True, "fp32": False}.get(keywords.pop("precision", "auto"))
    if "model" in keywords:
        if "cfg" in keywords or "weights" in keywords:
            raise ValueError("-model stands for CFG and WEIGHTS or an ONNX file; give it or them")
        keywords["cfg"] = keywords.pop("model")
    return keywords


class _Console(logging.Handler):
    """Messages on stderr, and below them a line of progress if that is a terminal."""

    def __init__(self) -> None:
        super().__init__()
        self._erase = "\r\033[K" if sys.stderr.isatty() else ""

    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        text = "".join(c if c.isprintable() else "\ufffd" for c in record.getMessage())
        print(self._erase + level + text, file=sys.stderr, flush=True)

    def show(self, summary: Summary) -> None:
        if self._erase:
            share = math.floor(100 * summary.done / summary.inputs)
            text = f"{share}%: {summary.done} of {summary.inputs} inputs, {summary.records} records"
            print(self._erase + text, end="", file=sys.stderr, flush=True)


def _terminate(*_: object) -> None:
    raise _Terminated


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    console = _Console()
    log.addHandler(console)
    log.setLevel(logging.INFO)
    # Ray Data narrates each step, and gives a traceback for each death that it recovers from.
    os.environ.setdefault("RAY_DATA_LOG_LEVEL", "CRITICAL")
    signal.signal(signal.SIGTERM, _terminate)
    try:
        keywords = _keywords(parser, list(sys.argv[1:] if argv is None else argv))
        summary = run(**keywords, progress=console.show)
        counts = f"records: {summary.records}, boxes: {summary.boxes}, failed inputs: {len(summary.failures)}"
        log.info("Wrote %s (%s, nodes: %d)", keywords["out"], counts, len(summary.nodes))
        return EXIT_FAILED if summary.failures else 0
    except ValueError as error:
        parser.error(str(error))
    except Error as error:
        log.error("%s", error)
        return EXIT_FAILED
    except KeyboardInterrupt as stop:
        log.info("Stopped. Nothing was written.")
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)
    finally:
        log.removeHandler(console)
