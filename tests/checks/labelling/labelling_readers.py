"""What -export_labels writes, as programs that others wrote read it, beside the boxes of -out."""

from __future__ import annotations

import contextlib
import io
import json
import logging
import os
import shlex
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import parse_qs, urlsplit

import numpy as np
import supervision as sv
from label_studio_sdk.converter.main import main as label_studio_converter
from onnx_spot import write_model
from PIL import Image
from video_rig import DETECTOR, require, scratch

# The input, its name in the data set, and its cells. The first box of each crosses the picture's edge.
PICTURES = [
    (b"a.jpg", "a.jpg", {(0, 1): "lime", (5, 5): "red"}),
    (b"a.png", "a-2.png", {(7, 2): "lime"}),
    (b"more/A.PNG", "A-3.png", {(0, 6): "red", (4, 3): "lime"}),
    (b"turned.jpeg", "turned.jpg", {(7, 1): "red", (3, 6): "lime"}),
    (b"empty.png", "empty.png", {}),
    (b'.odd "#%: \xff.v2.bmp', '_odd "#%: \ufffd.v2.png', {(0, 4): "lime"}),
]
SIZE = np.array([320, 320])


def write_pictures(folder: Path) -> list[str]:
    (folder / "more").mkdir()
    for name, _, cells in PICTURES:
        image = Image.new("RGB", (8, 8))
        for place, colour in cells.items():
            image.paste(colour, (*place, place[0] + 1, place[1] + 1))
        image, exif = image.resize(tuple(SIZE), Image.Resampling.NEAREST), Image.Exif()
        if name.startswith(b"turned"):
            image, exif[0x0112] = image.rotate(90), 6
        image.save(folder / os.fsdecode(name), exif=exif, quality=95)
    return [os.fsdecode(name) for name, _, _ in PICTURES]


def edges(found: Any, as_polygon: bool) -> Any:
    """In pixels, clipped. A YOLO label holds a mask's polygon in place of the box."""
    if as_polygon:
        points = np.concatenate(found["polygons"])
    else:
        x, y, width, height = found["relative_coordinates"].values()
        points = np.array([[x - width / 2, y - height / 2], [x + width / 2, y + height / 2]])
    return (np.clip([points.min(0), points.max(0)], 0, 1) * SIZE).ravel()


def same(got: Any, expected: Any) -> bool:
    return np.size(got) == np.size(expected) and np.allclose(np.ravel(got), np.ravel(expected), atol=0.02)


def check_supervision(folder: Path, form: str, task: str, objects: dict[str, Any]) -> None:
    if form == "yolo":
        places = (str(folder / name) for name in ("train/images", "train/labels", "data.yaml"))
        dataset = sv.DetectionDataset.from_yolo(*places, is_obb=task == "obb")
    else:
        (annotations,) = folder.glob("annotations/*")
        dataset = sv.DetectionDataset.from_coco(str(folder / "images"), str(annotations), task == "segment")
    read = {Path(path).name: boxes for path, boxes in dataset.annotations.items()}
    agree = dataset.classes == ["spot", "dot"] and read.keys() == objects.keys()
    for path in dataset.image_paths:
        boxes, found = read[Path(path).name], objects[Path(path).name]
        agree &= same(boxes.xyxy, [edges(each, (form, task) == ("yolo", "segment")) for each in found])
        agree &= same(boxes.class_id, [each["class_id"] for each in found])
        stored = np.asarray(Image.open(path))  # Without regard to EXIF.
        for index, (left, top, right, bottom) in enumerate(boxes.xyxy.astype(int)):
            coloured = stored[top:bottom, left:right, 1 - boxes.class_id[index]] > 128
            agree &= coloured.sum() > 1200
            if task == "segment":
                agree &= abs(boxes.mask[index].sum() / coloured.sum() - 1) < 0.2
    require(agree, f"supervision reads the same boxes from {form} for {task}, and they lie on the objects")


def check_label_studio(folder: Path, form: str, task: str, objects: dict[str, Any]) -> None:
    command = shlex.split((folder / "README.md").read_text().splitlines()[-1])
    with contextlib.chdir(folder), mock.patch.object(sys, "argv", command), contextlib.redirect_stdout(io.StringIO()):
        label_studio_converter()
    tasks = json.loads((folder / "tasks.json").read_text())
    agree = len(tasks) == len(objects)
    for each in tasks:
        (picture,) = parse_qs(urlsplit(each["data"]["image"]).query)["d"]
        found, shapes = objects[Path(picture).name], [item["value"] for item in each["predictions"][0]["result"]]
        boxes = [[s["x"], s["y"], s["x"] + s["width"], s["y"] + s["height"]] for s in shapes if "rectanglelabels" in s]
        agree &= (folder / picture).is_file() and same(
            np.array(boxes) * SIZE[0] / 100, [edges(f, False) for f in found]
        )
        points = [[shape["x"], shape["y"]] for shape in shapes if "keypointlabels" in shape]
        agree &= same(points, [np.clip(f["keypoints"], 0, 1)[:, :2] * 100 for f in found if task == "pose"])
        agree &= sum("polygonlabels" in shape for shape in shapes) == len(found) * (task in ("segment", "obb"))
    require(agree, f"the README's command gives Label Studio the same shapes from {form} for {task}")


def main() -> None:
    logging.disable(logging.WARNING)
    warnings.filterwarnings("ignore", ".*mask_rasterizer")
    with scratch() as folder:
        inputs = write_pictures(folder)
        for task in ("detect", "segment", "pose", "obb"):
            model = write_model(folder / f"{task}.onnx", task)
            for form in ("yolo", "coco"):
                out = folder / f"{task}-{form}"
                flags = ["-device", "cpu", "-dont_show", "-quiet", "-out", "-", "-export_labels", form, "-out_dir"]
                lines = subprocess.check_output([DETECTOR, "test", str(model), *inputs, *flags, str(out)], cwd=folder)
                frames = [json.loads(line)["objects"] for line in lines.splitlines()]
                require([len(each) for each in frames] == [len(each[2]) for each in PICTURES], "each cell has a box")
                objects = {name: found for (_, name, _), found in zip(PICTURES, frames)}
                check_supervision(out, form, task, objects)
                if form == "coco" or task == "detect":
                    check_label_studio(out, form, task, objects)
        copy = folder / "detect-coco/images/a.jpg"
        require(copy.read_bytes() == (folder / "a.jpg").read_bytes(), "an upright JPEG is copied as it is")


if __name__ == "__main__":
    main()
