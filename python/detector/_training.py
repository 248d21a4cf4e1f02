"""`Detector.train`: Ultralytics' keywords as the words of `detector-train`."""

from __future__ import annotations

import math
import os
import re
from importlib import import_module
from pathlib import Path
from typing import Any, Mapping, NamedTuple, Sequence

from . import _engine
from ._checks import number
from ._errors import Error, log
from ._files import FilePath
from ._keywords import Fixed, checked
from ._models import ModelFiles, Settings, Setup
from ._runs import RunOptions

FLAGS = {"epochs": "epochs", "batch": "batch", "lr0": "rate", "freeze": "freeze", "seed": "seed"}
KEYWORDS = {**{flag: keyword for keyword, flag in FLAGS.items()}, "out": "name", "size": "imgsz", "minutes": "time"}
AUGMENTATION = "the trainer has one augmentation, of which fliplr=0 turns off the mirroring"
FIXED = {
    "pretrained": Fixed(True, "`detector-train DATA CFG` starts from random weights"),
    "optimizer": Fixed("auto", "the optimizer is AdamW, whose rate is lr0"),
    "patience": Fixed(0, "there is no early stop, but the best weights are kept; limit the run with epochs or time"),
    "save_period": Fixed(-1, "the trainer keeps the best weights, and one checkpoint to resume from"),
    "single_cls": Fixed(False, "give the labels one class"),
    "classes": Fixed(None, "the trainer learns every class of the labels"),
    "fraction": Fixed(1, "list fewer pictures in the training split"),
    "split": Fixed("val", "`detector-train -split NAME -val_split NAME` takes others"),
    "rect": Fixed(False, "imgsz=(height, width) gives the input a shape"),
    "multi_scale": Fixed(0, "the trainer zooms the pictures within one imgsz"),
    "cos_lr": Fixed(True, "the rate always declines by a cosine"),
    **dict.fromkeys(("degrees", "shear", "perspective", "flipud", "bgr", "mixup", "cutmix"), Fixed(0, AUGMENTATION)),
    **dict.fromkeys(
        ("mosaic", "close_mosaic", "hsv_h", "hsv_s", "hsv_v", "translate", "scale"), Fixed(None, AUGMENTATION)
    ),
    **dict.fromkeys(
        ("lrf", "momentum", "weight_decay", "warmup_epochs", "warmup_momentum", "warmup_bias_lr", "nbs"),
        Fixed(None, "the trainer has one schedule, which follows lr0 and epochs"),
    ),
    **dict.fromkeys(("box", "cls", "dfl", "label_smoothing"), Fixed(None, "the trainer has one loss")),
    **dict.fromkeys(("conf", "iou", "max_det"), Fixed(None, "give it to val() after the run")),
}
# They steer the training of classifiers, masks, keypoints or rotated boxes, and so cannot change a model of boxes.
OF_OTHER_TASKS = (
    *("dropout", "auto_augment", "erasing", "crop_fraction", "overlap_mask", "mask_ratio", "copy_paste"),
    *("copy_paste_mode", "pose", "kobj", "rle", "angle"),
)


class TrainOptions(RunOptions, total=False):
    epochs: float
    time: float  # In hours.
    imgsz: int | Sequence[int]
    batch: int
    lr0: float
    freeze: int
    fliplr: float
    seed: int
    device: str | int
    resume: bool
    plots: bool
    verbose: bool


class Trained(NamedTuple):
    """Scripts read it as model.trainer."""

    save_dir: Path
    data: str  # The data set as it was given. The folder's model.data has only the trainer's two splits.

    @property
    def best(self) -> Path:
        """The weights, which load by this path alone."""
        return self.save_dir / "model.weights"

    @property
    def last(self) -> Path:
        return self.best


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    ignored = ["save", "val", "mode", "augment", *OF_OTHER_TASKS]
    if str(given.get("optimizer")).lower() == "adamw":
        ignored.append("optimizer")
    if (given.get("patience") or 0) >= (given.get("epochs") or math.inf):  # It would never run out.
        ignored.append("patience")
    options = checked(given, TrainOptions.__annotations__, FIXED, ignored)
    if options.get("fliplr", 0) not in (0, 0.5):
        raise TypeError("fliplr can only be 0 or 0.5; half of the pictures are mirrored, or none")
    if options.get("batch") == -1:  # Ultralytics' word for automatic.
        del options["batch"]
    return options


def settings_to_keep(settings: Settings) -> Settings:
    """The others describe the starting model. The trainer feeds the pictures as the .cfg says."""
    kept = Settings(threads=settings.threads, task=settings.task, kernels=settings.kernels)
    dropped = [name for name, old, new in zip(Settings._fields, settings, kept) if old != new]
    if dropped:
        log.warning(
            "the trainer and the trained model ignore %s; only letter_box=1 in the .cfg changes how they take pictures",
            " and ".join(dropped),
        )
    return kept


def command_words(data: FilePath, files: ModelFiles, setup: Setup, threads: int, options: TrainOptions) -> list[str]:
    """All but -out. `setup` has the call's imgsz and device."""
    if not files[1]:
        raise Error(
            f"{os.fsdecode(files[0])}: an ONNX model cannot be trained; train Detector(), the built-in model, or "
            "Darknet's .cfg and .weights"
        )
    # Unnamed, the built-in model gets an input size and anchors that suit the data.
    start = [] if files[:2] == _engine.files_of_model("builtin", b"")[:2] else files[:2]
    words = [os.path.abspath(os.path.expanduser(data)), *map(os.fsdecode, start), f"-device={setup.device}"]
    words += [f"-{flag}={options.get(keyword)}" for keyword, flag in FLAGS.items() if keyword in options]
    if "time" in options:
        words.append(f"-minutes={60 * number('time', options['time'], 0, 1e6)}")
    if setup.size != Setup().size:
        words.append(f"-size={setup.size[1]}x{setup.size[0]}")
    if threads:
        words.append(f"-threads={threads}")
    return words + ["-no_flip"] * (options.get("fliplr") == 0)


def train(words: list[str], folder: Path) -> Trained:
    # By name, so that this package's types can be checked without PyTorch.
    cli, errors = (import_module(f".train.{name}", __package__) for name in ("cli", "errors"))
    try:
        cli.run([*words, f"-out={folder}"])
    except errors.TrainError as error:
        message = re.sub(
            rf"(?<!\S)-({'|'.join(KEYWORDS)})\b(?![-/.])", lambda flag: f"`{KEYWORDS[flag[1]]}`", str(error)
        )
        raise Error(message) from None
    except SystemExit:
        raise ValueError("the trainer has refused a keyword's value; correct the one that it has printed") from None
    return Trained(folder, words[0])
