"""Darknet's label and .names files."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import TrainError
from .files import read_lines

Floats = NDArray[np.float32]
MOST_CLASSES = 10000


def darknet_label_path(picture: Path) -> Path:
    """Where Darknet and `detector map` look."""
    path = picture.as_posix().replace("/JPEGImages/", "/labels/", 1)
    for part in ("train2014", "val2014", "train2017", "val2017"):
        path = path.replace(f"/images/{part}/", f"/labels/{part}/", 1)
    return Path(path).with_suffix(".txt")


def find_label_file(picture: Path) -> Path | None:
    """Also knows the layout that labelling tools export, with labels/ beside images/."""
    places = [darknet_label_path(picture), picture.with_suffix(".txt")]
    parts = places[-1].parts
    for at in reversed(range(len(parts) - 1)):
        if parts[at].lower() in ("images", "jpegimages"):
            places.append(Path(*parts[:at], "labels", *parts[at + 1 :]))
    return next((path for place in places for path in (place, place.with_suffix(".TXT")) if path.is_file()), None)


def read_labels(path: Path, classes: int) -> Floats:
    """One row for each object: class, centre and size."""
    rows = []
    for number, line in read_lines(path):
        fields = line.partition("#")[0].split()
        if not fields:
            continue
        place = f"{path}:{number}"
        try:
            row = [float(field) for field in fields]
        except ValueError:
            row = []
        if len(row) != 5 or not all(map(math.isfinite, row)) or not row[0].is_integer():
            remedy = "write `class x y width height`, with spaces between them and decimal points"
            raise TrainError(place, f"`{line[:60]}` is not a class number and four more numbers", remedy)
        if not 0 <= row[0] < classes:
            cause = f"the class is {row[0]:.0f}, but the classes run from 0 to {classes - 1}"
            raise TrainError(place, cause, "correct the label or the names")
        if max(map(abs, row[1:])) > 2 or min(row[3:]) < 0:
            remedy = "give its centre and size as fractions from 0 to 1, not in pixels"
            raise TrainError(place, "the box is not within the picture", remedy)
        rows.append(row)
    return np.array(rows, np.float32).reshape(-1, 5)


def read_names(path: Path) -> list[str]:
    names = [line for _, line in read_lines(path)]
    while names and not names[-1]:
        names.pop()
    if not names:
        raise TrainError(path, "the file holds no names", "write one class name on each line")
    if "" in names:
        cause = "a blank line would count as a class"
        raise TrainError(f"{path}:{names.index('') + 1}", cause, "remove it, or name the class")
    return names
