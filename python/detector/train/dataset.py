"""Which pictures to learn from and which to validate on. The engine reads them; this adds what training demands."""

from __future__ import annotations

import os
import random
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from . import engine
from .errors import TrainError, say, warn
from .files import read_lines
from .labels import MOST_CLASSES, Floats

if TYPE_CHECKING:
    from .._engine import Split

HELD_OUT = 0.2


@dataclass
class Sample:
    picture: Path
    label_file: Path | None
    labels: Floats
    difficult: Floats = field(default_factory=lambda: np.empty((0, 5), np.float32))  # With the crowds.
    converted: bool = False  # The labels were not plain boxes in a .txt file.
    stated_size: tuple[int, int] = (0, 0)  # The width and height according to COCO's or VOC's labels.


@dataclass
class Dataset:
    names: list[str]
    train: list[Sample]
    valid: list[Sample]
    difficult_list: Path | None = None


def _absolute(path: Path | str) -> Path:
    """Links stay as they are, since a label lies beside the link and not beside its target."""
    tidy = Path(os.path.abspath(path))
    if ".." in Path(path).parts and not tidy.exists():  # From a linked folder, .. leads elsewhere.
        return Path(path).parent.resolve() / tidy.name
    return tidy


def _class_names(source: Path, split: Split) -> list[str]:
    """Empty if only the labels can tell how many classes there are."""
    names, declared = split.names, split.declared_classes
    for number, name in enumerate(names):
        if not name.strip() or "\n" in name or "\r" in name:
            cause = f"the name of class {number} is blank or has a line break"
            raise TrainError(split.names_file, cause, "give each class a name on one line")
    if names and declared and declared != len(names):
        raise TrainError(source, f"it has classes={declared} and {len(names)} names", "make them agree")
    if (declared or len(names)) > MOST_CLASSES:
        raise TrainError(source, f"it has {declared or len(names)} classes", f"train on at most {MOST_CLASSES}")
    if not names and not declared:
        warn(source, "nothing names the classes, so they get numbers", "add a .names file, with a name on each line")
    return names or [str(number) for number in range(declared or 0)]


def _missing(source: str, picture: str) -> TrainError:
    lines = read_lines(Path(source)) if source.lower().endswith(".txt") else []
    name = os.path.basename(picture)
    places = (f"{source}:{number}" for number, line in lines if line.replace("\\", "/").rpartition("/")[2] == name)
    return TrainError(next(places, source), f"there is no picture {picture[:200]}", "correct the path")


def _samples(split: Split, classes: int) -> list[Sample]:
    pictures = split.pictures
    for picture in pictures:
        if not os.path.isfile(picture):
            raise _missing(split.source, picture)
    return [
        Sample(_absolute(picture), _absolute(file) if file else None, labels, difficult, converted, size)
        for picture, size, (file, labels, difficult, converted) in zip(
            pictures, split.stated_sizes, split.read_objects(classes, engine.log)
        )
    ]


def _split(source: Path, samples: list[Sample], share: float, seed: int) -> tuple[list[Sample], list[Sample]]:
    """Pictures are ranked by their rarest class and dealt out in turn, so that both parts get their share of it."""
    classes = [sample.labels[:, 0].astype(int) for sample in samples]
    counts = np.bincount(np.concatenate(classes))
    order = list(range(len(samples)))
    random.Random(seed).shuffle(order)
    order.sort(key=lambda at: min(((counts[one], one) for one in classes[at]), default=(np.inf, 0)))
    labelled = sum(len(one) > 0 for one in classes)
    if labelled < 2:
        raise TrainError(source, "only one picture has objects", "label at least two: one is kept for validation")
    period = min(round(1 / share), labelled)
    held = set(order[period - 1 :: period])
    return [one for at, one in enumerate(samples) if at not in held], [samples[at] for at in sorted(held)]


def _finish(source: Path, dataset: Dataset) -> Dataset:
    for part, samples in (("training", dataset.train), ("validation", dataset.valid)):
        if not any(len(sample.labels) for sample in samples):
            raise TrainError(source, f"no {part} picture has a labelled object", "label some, or move some there")
    learnt, checked = (
        {int(one) for sample in samples for one in sample.labels[:, 0]} for samples in (dataset.train, dataset.valid)
    )
    dataset.names = dataset.names or [str(number) for number in range(max(learnt | checked) + 1)]
    for part, present in (("training", learnt), ("validation", checked)):
        absent = [name for number, name in enumerate(dataset.names) if number not in present]
        if absent:
            cause = f"{len(absent)} of the classes (first `{absent[0]}`) are in no {part} picture and will score 0"
            warn(source, cause, "label more pictures, and check that class numbers start at 0")
    shared = {sample.picture for sample in dataset.train} & {sample.picture for sample in dataset.valid}
    if shared:
        warn(source, f"{len(shared)} validation pictures are also trained on, which flatters mAP", "keep them apart")
    left_out = sum(len(sample.difficult) for sample in dataset.train)
    if left_out:
        say(f"Not learning from {left_out} difficult objects and crowds")
    return dataset


def read_dataset(
    source: Path,
    names_file: Path | None = None,
    seed: int = 0,
    held_out: float = HELD_OUT,
    split: str = "",
    val_split: str = "",
    pictures: Path | None = None,
) -> Dataset:
    """From a .data, data.yaml or COCO file, or a folder. `pictures` is the folder of a COCO file's."""
    with engine.calling():
        from .. import _engine

        data = str(_absolute(source) if source.is_dir() else source)
        train, valid = _engine.open_splits(
            data, str(pictures or ""), str(names_file or ""), split, val_split, engine.log
        )
        names = _class_names(source, train)
        samples = _samples(train, len(names) or MOST_CLASSES)
        if valid is None:
            return _finish(source, Dataset(names, *_split(source, samples, held_out, seed)))
        checked = _samples(valid, len(names) or MOST_CLASSES)
    difficult_list = _absolute(valid.difficult_list) if valid.difficult_list else None
    return _finish(source, Dataset(names, samples, checked, difficult_list))
