"""Which pictures to learn from and which to validate on, from a .data file or a folder."""

from __future__ import annotations

import os
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .errors import TrainError, say, warn
from .files import read_lines
from .labels import MOST_CLASSES, Floats, find_label_file, read_labels, read_names

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".ppm", ".pgm", ".tif", ".tiff", ".webp"}
VALIDATION_FOLDERS = {"val", "valid", "validation", "val2014", "val2017"}
HELD_OUT = 0.2


@dataclass
class Sample:
    picture: Path
    label_file: Path | None
    labels: Floats
    difficult: Floats = field(default_factory=lambda: np.empty((0, 5), np.float32))


@dataclass
class Dataset:
    names: list[str]
    train: list[Sample]
    valid: list[Sample]
    difficult_list: Path | None = None


def _absolute(path: Path) -> Path:
    """Links stay as they are, since a label lies beside the link and not beside its target."""
    return Path(os.path.abspath(path))


def _resolve(written: str, holder: Path) -> Path:
    """Darknet's paths start from the working directory; failing that, as in the engine, from near their file."""
    tidy = re.split(r"\s[#;]", written)[0].strip().strip("\"'").replace("\\", "/")
    places = [base / name for base in (Path(), holder.parent, holder.parent / "..") for name in (written, tidy)]
    return _absolute(next((place for place in places if os.path.exists(place)), Path(tidy)))


def _read_list(path: Path, must_exist: bool = True) -> list[Path]:
    pictures = []
    for number, line in read_lines(path):
        if line and line[0] not in "#;":
            pictures.append(_resolve(line, path))
            if must_exist and not os.path.isfile(pictures[-1]):
                raise TrainError(f"{path}:{number}", f"there is no picture {line[:200]}", "correct the path")
    if not pictures:
        raise TrainError(path, "the list is empty", "write the path of one picture on each line")
    return pictures


def _sample(picture: Path, classes: int) -> Sample:
    file = find_label_file(picture)
    return Sample(picture, file, read_labels(file, classes) if file else np.empty((0, 5), np.float32))


def _samples(source: Path, pictures: list[Path], classes: int) -> list[Sample]:
    samples = [_sample(picture, classes) for picture in pictures]
    remedy = "put a .txt of `class x y width height` lines beside each picture, or in labels/ beside images/"
    if not any(len(sample.labels) for sample in samples):
        raise TrainError(source, f"none of the {len(samples)} pictures has a labelled object", remedy)
    bare = [sample.picture for sample in samples if sample.label_file is None]
    if bare:
        warn(bare[0], f"{len(bare)} of {len(samples)} pictures have no label file and count as empty", remedy)
    return samples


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
    return dataset


def read_data_file(path: Path, names_file: Path | None, seed: int) -> Dataset:
    keys: dict[str, str] = {}
    for _, line in read_lines(path):
        key, _, value = (part.strip() for part in line.partition("="))
        if value:
            keys.setdefault(key, value)
    if "train" not in keys:
        raise TrainError(path, "there is no `train` key", "add a line such as train=data/train.txt")
    if names_file is None and "names" in keys:
        names_file = _resolve(keys["names"], path)
    names = read_names(names_file) if names_file else []
    declared = re.match(r"\d{1,9}", keys.get("classes", ""))
    if declared:
        count = int(declared[0])
        if (names and count != len(names)) or not 0 < count <= MOST_CLASSES:
            raise TrainError(path, f"it has classes={count} and {len(names)} names", "make them agree")
        names = names or [str(number) for number in range(count)]
    classes = len(names) or MOST_CLASSES
    lists = {key: _resolve(keys[key], path) for key in ("train", "valid", "difficult") if key in keys}
    train = _samples(lists["train"], _read_list(lists["train"]), classes)
    if "valid" not in lists:
        return _finish(path, Dataset(names, *_split(path, train, HELD_OUT, seed)))
    valid = _samples(lists["valid"], _read_list(lists["valid"]), classes)
    if "difficult" in lists:
        twins = _read_list(lists["difficult"], must_exist=False)
        if len(twins) != len(valid):
            cause = f"the list has {len(twins)} paths, but {lists['valid']} has {len(valid)}"
            raise TrainError(lists["difficult"], cause, "keep the two lists parallel, line by line")
        for sample, twin in zip(valid, twins):
            sample.difficult = _sample(twin, classes).labels
    return _finish(path, Dataset(names, train, valid, lists.get("difficult")))


def _walk(folder: Path) -> list[Path]:
    """Leaves out hidden files, such as macOS's ._ twins, and the output of earlier runs."""
    files, visited = [], set()
    for root, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(root)
        if real in visited or (root != str(folder) and {"checkpoint.pt", "history.csv"} & set(names)):
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files += [Path(root, name) for name in sorted(names) if not name.startswith(".")]
    return files


def _find_names(folder: Path, files: list[Path]) -> list[str]:
    found = [file for file in files if file.suffix.lower() == ".names" or file.name.lower() == "classes.txt"]
    if not found:
        warn(folder, "there is no .names file or classes.txt, so the classes get numbers", "add one, a name a line")
        return []
    names = read_names(found[0])
    for other in found[1:]:
        if read_names(other) != names:
            raise TrainError(found[0], f"{other} has other names", "name the right one in the command")
    return names


def read_folder(folder: Path, names_file: Path | None, seed: int, held_out: float = HELD_OUT) -> Dataset:
    folder = _absolute(folder)
    files = _walk(folder)
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]

    def is_under(picture: Path, folders: set[str]) -> bool:
        return any(part.lower() in folders for part in picture.relative_to(folder).parts[:-1])

    kept = [picture for picture in pictures if not is_under(picture, {"test"})]
    if len(kept) < len(pictures):
        say(f"Leaving out the {len(pictures) - len(kept)} pictures in test/")
    if not kept:
        raise TrainError(folder, "there are no pictures to train on", "give a folder of pictures and their labels")
    names = read_names(names_file) if names_file else _find_names(folder, files)
    samples = _samples(folder, kept, len(names) or MOST_CLASSES)
    valid = [sample for sample in samples if is_under(sample.picture, VALIDATION_FOLDERS)]
    if not valid:
        return _finish(folder, Dataset(names, *_split(folder, samples, held_out, seed)))
    train = [sample for sample in samples if not is_under(sample.picture, VALIDATION_FOLDERS)]
    return _finish(folder, Dataset(names, train, valid))
