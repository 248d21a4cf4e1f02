"""The command `detector-train`. PyTorch is imported late, so that help and usage errors need none."""

from __future__ import annotations

import argparse
import math
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any, Callable, Sequence

from .errors import TrainError, printable, say

EXIT_FAILED = 1
EXIT_INTERRUPTED = 130
DATASET_SUFFIXES = (".data", ".yaml", ".yml", ".json")
NEEDED_PACKAGES = {"torch", "numpy", "PIL", "matplotlib"}


def _number(kind: Callable[[str], float], least: float, most: float = 1e9) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not least <= value <= most:
            whole = "whole " if kind is int else ""
            raise argparse.ArgumentTypeError(f"expected a {whole}number from {least:g} to {most:g}, not `{text}`")
        return value

    return parse


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,4})(?:x(\d{1,4}))?", text.lower())
    sides = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
    if any(side % 32 or not 32 <= side <= 8192 for side in sides):
        raise argparse.ArgumentTypeError(f"expected WxH in multiples of 32 up to 8192, such as 416x416, not `{text}`")
    return sides


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d{1,3})?", text):
        raise argparse.ArgumentTypeError(f"expected auto, cpu, cuda or cuda:N, not `{text}`")
    return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "detector-train",
        usage="%(prog)s DATASET [NAMES] [CFG [WEIGHTS]] [flags]",
        description="Trains a model on a data set: a folder, a data.yaml, COCO's .json or Darknet's .data. It starts "
        "from the built-in model unless a .cfg is named. The same command resumes a run that was stopped.",
        epilog="Flags take one dash or two.",
    )
    parser.add_argument("files", nargs="+", type=Path, help=argparse.SUPPRESS)

    def flag(name: str, text: str, **settings: Any) -> None:
        parser.add_argument(f"-{name}", f"--{name}", help=text, **settings)

    rate = _number(float, 1e-7, 1)
    flag("out", "the folder for the model (trained)", type=Path, default=Path("trained"), metavar="DIR")
    flag("split", "the split to learn from (train)", default="", metavar="NAME")
    flag("val_split", "the split to validate on (val, or else a fifth is held out)", default="", metavar="NAME")
    flag("epochs", "passes over the pictures (at least 8; 60 on a GPU)", type=_number(float, 0.001), metavar="N")
    flag("minutes", "train for this long, or until -epochs if that is sooner", type=_number(float, 0.001), metavar="N")
    flag("size", "the network's input (the .cfg's)", type=_size, metavar="WxH")
    flag("batch", "pictures in a step (8; 16 on a GPU)", type=_number(int, 2, 4096), metavar="N")
    flag("rate", "the peak learning rate (0.002)", type=rate, default=0.002, metavar="R")
    flag("freeze", "keep the first N layers (the backbone; 0 on a GPU)", type=_number(int, 0), metavar="N")
    flag("no_flip", "never mirror pictures: for text, or left and right", action="store_true")
    flag("seed", "for the split and all other chance (0)", type=_number(int, 0), default=0, metavar="N")
    flag("device", "auto, cpu or cuda[:N] (auto)", type=_device, default="auto", metavar="NAME")
    flag("threads", "CPU threads (one a core)", type=_number(int, 1, 1024), metavar="N")
    for habit, ours in (("imgsz", "size"), ("lr0", "rate")):  # Ultralytics' words.
        flag(habit, argparse.SUPPRESS, dest=ours, type=_size if ours == "size" else rate, default=argparse.SUPPRESS)
    for darknet_habit in ("map", "dont_show"):
        flag(darknet_habit, argparse.SUPPRESS, action="store_true")
    return parser


def _sort_files(parser: argparse.ArgumentParser, paths: list[Path]) -> dict[str, Path]:
    kinds = {".cfg": "cfg", ".names": "names", ".txt": "names", **dict.fromkeys(DATASET_SUFFIXES, "data")}
    folders = "pictures" if any(path.suffix.lower() == ".json" and path.is_file() for path in paths) else "data"
    files: dict[str, Path] = {}
    for path in paths:
        if re.match(r"\w+=", str(path)) and not path.exists():
            parser.error(f"{path}: name the files alone, and give the rest as flags, as in: data.yaml -epochs 20")
        if path.suffix.lower() in (".onnx", ".pt"):
            parser.error(f"{path}: such a model cannot be trained; leave it out, or name Darknet's .cfg and .weights")
        if not path.exists():
            raise TrainError(path, "there is no such file or folder", "check the path")
        if path.suffix.lower() == ".xml":
            parser.error(f"{path}: VOC's labels are read by the folder; name the one that holds pictures and labels")
        kind = folders if path.is_dir() else kinds.get(path.suffix.lower(), "weights")
        if kind in files:
            parser.error(f"{files[kind]} and {path} would both be the {kind}; name one")
        files[kind] = path
    if "data" not in files:
        parser.error("name a folder of labelled pictures, a data.yaml, COCO's .json or a .data file")
    if "weights" in files and "cfg" not in files:
        parser.error(f"{files['weights']} would be the starting weights; name their .cfg too")
    return files


def _builtin_model() -> dict[str, Path]:
    package = Path(__file__).resolve().parents[1]
    for folder in (package / "weights", package.parents[1] / "weights"):  # In a wheel, and in a source tree.
        if (folder / "builtin.weights16").is_file():
            return {"cfg": folder / "builtin.cfg", "weights": folder / "builtin.weights16"}
    raise TrainError(package, "the built-in model is missing", "install detector again, or name a .cfg and weights")


def _train(arguments: argparse.Namespace, files: dict[str, Path]) -> None:
    import torch

    from .augment import Augmentation
    from .cfg import read_cfg
    from .dataset import read_dataset
    from .evaluate import scoring_device
    from .job import Options, choose_device, train
    from .run_folder import RunFolder
    from .sizing import fitting_size

    if arguments.threads:
        torch.set_num_threads(arguments.threads)
    device = choose_device(arguments.device)
    keep_anchors = "cfg" in files and files["data"].is_file() and files["data"].suffix.lower() == ".data"
    built_in = "cfg" not in files
    if built_in:
        files = {**files, **_builtin_model()}
    sections = read_cfg(files["cfg"])
    choice = {"split": arguments.split, "val_split": arguments.val_split, "pictures": files.get("pictures")}
    read = partial(read_dataset, files["data"], files.get("names"), arguments.seed, **choice)
    dataset = RunFolder(arguments.out).as_begun(files["data"], read)
    size = arguments.size
    if built_in and not size:
        size = fitting_size(dataset.train, sections[0].integer("width", 0) * sections[0].integer("height", 0))
    if size:
        sections[0].values.update(width=str(size[0]), height=str(size[1]))
    options = Options(
        **{name: getattr(arguments, name) for name in ("epochs", "minutes", "batch", "freeze", "rate", "seed")},
        augmentation=Augmentation(flip=not arguments.no_flip and sections[0].real("flip", 1) != 0),
    )
    try:
        precisions = train(dataset, sections, files.get("weights"), arguments.out, options, device, keep_anchors)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not re.search("out of memory|can't allocate memory", str(error)):
            raise
        raise TrainError(device, "out of memory", "use a smaller -batch or -size, and a new -out") from None
    for name, precision in zip(dataset.names, precisions):
        print(f"{precision:.4f}  {printable(name)}")
    print(f"mAP@0.5 = {sum(precisions) / len(precisions):.4f} on {len(dataset.valid)} validation pictures")
    model = " ".join(shlex.quote(str(arguments.out / f"model.{suffix}")) for suffix in ("data", "cfg", "weights"))
    scored_on = scoring_device(device)
    say(f"Score it: detector map {model} -device {scored_on}{'' if scored_on == 'cpu' else ' -precision fp32'}")
    say(f"Try it: detector test {model} PICTURE")


def run(argv: Sequence[str] | None) -> None:
    """As the command does it, but a failure raises TrainError. `Detector.train` calls this."""
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)
    try:
        _train(arguments, _sort_files(parser, arguments.files))
    except OSError as error:
        place = error.filename or arguments.out
        raise TrainError(place, str(error.strerror), "check the path and the free space") from error
    except ModuleNotFoundError as error:
        if error.name not in NEEDED_PACKAGES:
            raise
        remedy = "in detector's source folder, run pip install '.[train]'"
        raise TrainError("detector-train", f"training needs the package {error.name}", remedy) from error


def main(argv: Sequence[str] | None = None) -> int:
    try:
        run(argv)
        return 0
    except TrainError as error:
        say(f"error: {error}")
    except KeyboardInterrupt:
        say("Stopped. The same command resumes from the last checkpoint.")
        return EXIT_INTERRUPTED
    return EXIT_FAILED
