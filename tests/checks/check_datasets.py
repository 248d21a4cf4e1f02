#!/usr/bin/env python3
"""Writes one labelled set in each of the four formats, and holds `detector map` to one mAP and to pycocotools.

    tests/checks/check_datasets.py ./detector                 made pictures with crowds, and a network that finds green
    tests/checks/check_datasets.py ./detector --train FOLDER  also trains on the COCO form, and holds the trainer to it
    tests/checks/check_datasets.py ./detector --scale         times the loading of a COCO file of a million boxes

FOLDER has JPEGImages/, labels/ and a .names file, as ../shared/datasets/bccd has. Needs Pillow and pycocotools. PYTHON
names a Python that can run the trainer.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from PIL import Image, ImageDraw
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from rig import ROOT, Result, exit_status, judge

TOLERANCE = 0.001
MAP_THRESHOLD = 0.005
LEAST_MAP = 0.2  # Figures of 0 would agree too.
MOST_GROWTH = 13  # For ten times the boxes.
COCO_FILE = "coco/annotations/instances_val.json"


@dataclass
class Picture:
    path: Path
    width: int
    height: int
    boxes: list[tuple[int, float, float, float, float]]  # The class, then left, top, width and height in pixels.


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def label_text(picture: Picture) -> str:
    across, down = picture.width, picture.height
    return "".join(
        f"{kind} {(x + w / 2) / across:.6f} {(y + h / 2) / down:.6f} {w / across:.6f} {h / down:.6f}\n"
        for kind, x, y, w, h in picture.boxes
    )


def voc_text(picture: Picture, names: list[str]) -> str:
    objects = "".join(
        f"<object><name>{escape(names[kind])}</name><bndbox><xmin>{x + 1:.0f}</xmin><ymin>{y + 1:.0f}</ymin>"
        f"<xmax>{x + w + 1:.0f}</xmax><ymax>{y + h + 1:.0f}</ymax></bndbox></object>\n"
        for kind, x, y, w, h in picture.boxes
    )
    size = f"<size><width>{picture.width}</width><height>{picture.height}</height></size>"
    return f"<annotation>{size}\n{objects}</annotation>\n"


def coco_document(pictures: list[Picture], names: list[str]) -> dict[str, Any]:
    """The ids are neither places nor from 1, so that one taken for the other shows."""
    boxes = [(at, box) for at, picture in enumerate(pictures) for box in picture.boxes]
    return {
        "info": {},
        "images": [
            {"id": 100 + 3 * at, "file_name": one.path.name, "width": one.width, "height": one.height}
            for at, one in enumerate(pictures)
        ],
        "categories": [{"id": 5 + 2 * at, "name": name} for at, name in enumerate(names)],
        "annotations": [
            {
                "id": n,
                "image_id": 100 + 3 * at,
                "category_id": 5 + 2 * kind,
                "bbox": box,
                "area": box[2] * box[3],
                "iscrowd": 0,
            }
            for n, (at, (kind, *box)) in enumerate(boxes, 1)
        ],
    }


def write_formats(pictures: list[Picture], names: list[str], folder: Path) -> dict[str, Path]:
    """Every fifth picture is for validation. Returns what to name for each format."""
    splits = {"val": pictures[::5], "train": [one for at, one in enumerate(pictures) if at % 5]}
    for split, part in splits.items():
        for one in part:
            for place in ("darknet", f"yaml/{split}/images", f"coco/{split}", "voc/JPEGImages"):
                (folder / place).mkdir(parents=True, exist_ok=True)
                (folder / place / one.path.name).symlink_to(one.path)
            write(folder / f"darknet/{one.path.stem}.txt", label_text(one))
            write(folder / f"yaml/{split}/labels/{one.path.stem}.txt", label_text(one))
            write(folder / f"voc/Annotations/{one.path.stem}.xml", voc_text(one, names))
        write(folder / f"darknet/{split}.list", "".join(f"{one.path.name}\n" for one in part))
        write(folder / f"voc/ImageSets/Main/{split}.txt", "".join(f"{one.path.stem}\n" for one in part))
        write(folder / f"coco/annotations/instances_{split}.json", json.dumps(coco_document(part, names)))
    write(folder / "darknet/set.names", "\n".join(names))
    write(folder / "darknet/set.data", "train=train.list\nvalid=val.list\nnames=set.names\n")
    write(folder / "yaml/data.yaml", f"train: ../train/images\nval: ../val/images\nnames: {json.dumps(names)}\n")
    places = {"Darknet": "darknet/set.data", "data.yaml": "yaml/data.yaml", "COCO": COCO_FILE, "VOC": "voc"}
    return {name: folder / place for name, place in places.items()}


def read_pictures(folder: Path) -> list[Picture]:
    """Edges are rounded to pixels, which is all that VOC's tools can write."""
    pictures = []
    for path in sorted((folder / "JPEGImages").iterdir()):
        with Image.open(path) as file:
            picture = Picture(path, *file.size, [])
        for line in (folder / "labels" / f"{path.stem}.txt").read_text().splitlines():
            kind, x, y, w, h = map(float, line.split())
            left, top = round((x - w / 2) * picture.width), round((y - h / 2) * picture.height)
            picture.boxes.append((int(kind), left, top, round(w * picture.width), round(h * picture.height)))
        pictures.append(picture)
    return pictures


def make_pictures(folder: Path) -> list[Picture]:
    """For spot_model.py's network, which boxes each green cell of 8 by 8. Some labels are off, missing or false."""
    folder.mkdir()
    chance = random.Random(17)
    pictures = []
    for number in range(100):
        cell = chance.choice([16, 32, 40, 104])  # Small, medium and large for COCO, and just between two of them.
        picture = Picture(folder / f"{number:03}.png", 8 * cell, 8 * cell, [])
        canvas = Image.new("RGB", (picture.width, picture.height))
        for column, row in chance.sample([(column, row) for column in range(1, 7) for row in range(1, 7)], 9):
            if chance.random() < 0.9:
                corners = (column * cell, row * cell, (column + 1) * cell - 1, (row + 1) * cell - 1)
                ImageDraw.Draw(canvas).rectangle(corners, (0, chance.randrange(50, 140), 0))
            if chance.random() < 0.8:
                left, top = (cell * place + chance.randrange(-cell // 4, cell // 4) for place in (column, row))
                picture.boxes.append((0, left, top, cell, cell))
        canvas.save(picture.path)
        pictures.append(picture)
    return pictures


def add_crowds(path: Path) -> None:
    """Also areas that are not the boxes', as those of masks are."""
    document = json.loads(path.read_text())
    for annotation in document["annotations"][::3]:
        annotation["area"] *= 0.6
    for image in document["images"][::2]:
        box = [0, 0, image["width"] * 0.57, image["height"]]
        crowd = {"image_id": image["id"], "category_id": 5, "bbox": box, "area": box[2] * box[3], "iscrowd": 1}
        document["annotations"].append({"id": len(document["annotations"]) + 1, **crowd})
    path.write_text(json.dumps(document))


def run(words: list[Any], folder: Path) -> str:
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, cwd=folder, env=environment)
    if done.returncode != 0:
        sys.exit(f"{words} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def compare(name: str, ours: float, theirs: float) -> Result:
    return judge(theirs > 0 and abs(ours - theirs) <= TOLERANCE, f"{name:76} {ours:9.6f} against {theirs:9.6f}")


def check_formats(
    program: Path, model: list[Path], formats: dict[str, Path], folder: Path
) -> tuple[float, list[Result]]:
    figures = {}
    for name, data in formats.items():
        report = run([program, "map", data, *(model[1:] if name == "Darknet" else model)], folder)
        figures[name] = float(re.findall(r"\(mAP@0.50\) = ([\d.]+)", report)[0])
    darknet = figures.pop("Darknet")
    if darknet < LEAST_MAP:
        sys.exit(f"an mAP of {darknet} is too low to compare")
    return darknet, [compare(f"mAP as {name}, and in Darknet's format", one, darknet) for name, one in figures.items()]


def pycocotools_figures(path: Path, boxes: list[dict[str, Any]]) -> list[float]:
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(path)
        evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [float(value) for value in evaluation.stats]


def boxes_that_map_sees(program: Path, model: list[Path], folder: Path) -> list[dict[str, Any]]:
    run([program, "test", *model, "coco/val", "-thresh", MAP_THRESHOLD, "-dont_show", "-out", "boxes.json"], folder)
    document = json.loads((folder / COCO_FILE).read_text())
    images = {image["file_name"]: image for image in document["images"]}
    boxes = []
    for frame in json.loads((folder / "boxes.json").read_text()):
        image = images[Path(frame["filename"]).name]
        for found in frame["objects"]:
            x, y, w, h = (found["relative_coordinates"][key] for key in ("center_x", "center_y", "width", "height"))
            box = [(x - w / 2) * image["width"], (y - h / 2) * image["height"], w * image["width"], h * image["height"]]
            category = document["categories"][found["class_id"]]["id"]
            boxes.append({"image_id": image["id"], "category_id": category, "bbox": box, "score": found["confidence"]})
    return boxes


def check_pycocotools(program: Path, model: list[Path], title: str, folder: Path) -> list[Result]:
    ours = re.findall(r"\((A[PR])\) @(.*) = (-?[\d.]+)", run([program, "map", COCO_FILE, *model, "-coco"], folder))
    theirs = pycocotools_figures(folder / COCO_FILE, boxes_that_map_sees(program, model, folder))
    if len(ours) != len(theirs):
        sys.exit(f"map -coco printed {len(ours)} figures")
    results = [
        compare(f"{title}: {kind} {setting}", float(value), expected)
        for (kind, setting, value), expected in zip(ours, theirs)
        if max(float(value), expected) > 0  # Both give -1 for a size that no object has.
    ]
    # As in Darknet, `valid` clips its boxes and `map` does not, which matters at the stricter overlaps.
    run([program, "valid", COCO_FILE, *model, "-nms", "0.45"], folder)
    written = json.loads((folder / "results/coco_results.json").read_text())
    clipped = pycocotools_figures(folder / COCO_FILE, [box for box in written if box["score"] > MAP_THRESHOLD])
    print(f"note  the clipped boxes of `valid` have an AP at 0.50:0.95 of {clipped[0]:.6f}")
    return [*results, compare(f"{title}: AP at 0.50 of the file that `valid` writes", float(ours[1][2]), clipped[1])]


def check_made(program: Path, folder: Path) -> list[Result]:
    run([sys.executable, ROOT / "tests/project/spot_model.py"], folder)
    model = [folder / f"spot.{suffix}" for suffix in ("names", "cfg", "weights")]
    _, results = check_formats(program, model, write_formats(make_pictures(folder / "made"), ["spot"], folder), folder)
    add_crowds(folder / COCO_FILE)
    return results + check_pycocotools(program, model, "pycocotools, with crowds", folder)


def check_trained(program: Path, source: Path, epochs: float, folder: Path) -> list[Result]:
    formats = write_formats(read_pictures(source), next(source.glob("*.names")).read_text().splitlines(), folder)
    trainer = [os.environ.get("PYTHON", sys.executable), "-m", "detector.train"]
    report = run([*trainer, "coco/annotations/instances_train.json", "-epochs", epochs, "-device", "cpu"], folder)
    model = [folder / f"trained/model.{suffix}" for suffix in ("names", "cfg", "weights")]
    figure, results = check_formats(program, model, formats, folder)
    results.append(compare("the trainer's mAP", float(re.findall(r"mAP@0.5 = ([\d.]+)", report)[0]), figure))
    return results + check_pycocotools(program, model, "pycocotools", folder)


def cost_of_loading(program: Path, pictures: int, folder: Path) -> tuple[float, float]:
    """Seconds of CPU and megabytes. With one anchor to fit, nearly all is the reader's."""
    path = folder / "large.json"
    chance = random.Random(pictures)
    with path.open("w") as file:  # Piece by piece, since a child starts with its parent's peak of memory.
        file.write('{"categories": ' + json.dumps([{"id": at, "name": f"c{at}"} for at in range(80)]) + ', "images": [')
        for at in range(pictures):
            file.write(
                "," * (at > 0) + json.dumps({"id": at, "file_name": f"{at:012}.jpg", "width": 640, "height": 480})
            )
        file.write('], "annotations": [')
        for at in range(10 * pictures):
            numbers = [round(chance.uniform(1, 200), 2) for _ in range(16)]
            box = {"bbox": numbers[:4], "segmentation": [numbers[4:]], "area": 1.5, "iscrowd": 0}
            ids = {"id": at, "image_id": chance.randrange(pictures), "category_id": chance.randrange(80)}
            file.write("," * (at > 0) + json.dumps({**ids, **box}))
        file.write("]}")
    words = [str(program), "calc_anchors", str(path), "-num_of_clusters", "1", "-width", "416", "-height", "416"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    counted = (folder / "counters_per_class.txt").read_text().partition("=")[2].split(",") if status == 0 else []
    if sum(map(int, counted)) != 10 * pictures:
        sys.exit(f"calc_anchors did not count the {10 * pictures} boxes")
    seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(
        f"      {10 * pictures:9,} boxes in {path.stat().st_size / 2**20:.0f} MB: {seconds:.2f} s, {megabytes:.0f} MB"
    )
    return seconds, megabytes


def check_scale(program: Path, folder: Path) -> list[Result]:
    small, large = (cost_of_loading(program, pictures, folder) for pictures in (10_000, 100_000))
    return [
        judge(after <= MOST_GROWTH * before, f"ten times the boxes take {after / before:.1f} times the {name}")
        for name, before, after in zip(("time", "memory"), small, large)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--train", type=Path, metavar="FOLDER")
    parser.add_argument("--epochs", type=float, default=2, help="of training (2)")
    parser.add_argument("--scale", action="store_true")
    arguments = parser.parse_args()
    program = arguments.program.resolve()
    with tempfile.TemporaryDirectory() as name:
        if arguments.scale:
            results = check_scale(program, Path(name))
        elif arguments.train:
            results = check_trained(program, arguments.train.resolve(), arguments.epochs, Path(name))
        else:
            results = check_made(program, Path(name))
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
