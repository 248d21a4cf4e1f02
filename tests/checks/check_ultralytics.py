#!/usr/bin/env python3
"""Runs the scripts of ultralytics_scripts/ on Ultralytics and, with only the import changed, on this package.

    check_ultralytics.py ULTRALYTICS_PYTHON [predict] [track] [val]

Run it with a Python that has this package, polars and OpenCV. ULTRALYTICS_PYTHON has ultralytics, onnx, onnxruntime
and lap; it runs offline, with its telemetry off. The models, pictures and labels come from ../shared.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import zip_longest
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from rig import SHARED, Result, exit_status, judge, skip

SCRIPTS = Path(__file__).resolve().with_name("ultralytics_scripts")
DETECT = "yolo11n-coco-int8"
EACH_KIND = [DETECT, "yolov8n-seg-coco-int8", "yolo11n-pose-int8", "yolo26n-coco-int8"]
MODELS = {"predict": EACH_KIND, "track": EACH_KIND, "val": [DETECT]}
COCO_SPELLINGS = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}
# We run a quantised file in floating point, with the exact weights 0, 1, 2... of DFL, so ONNX Runtime gets that too.
# The pose model's quantiser has also rounded the grid and the strides of its 8400 cells, which are multiples of 0.5.
UNQUANTISE = """
import runpy, sys, onnx
model = runpy.run_path(sys.argv[1])["float_form"](onnx.load(sys.argv[2]))
of_dfl = {name for node in model.graph.node if "/dfl/conv/" in node.name for name in node.input}
for tensor in model.graph.initializer:
    if tensor.name in of_dfl or tensor.dims[-1:] == [8400]:
        step = 1 if tensor.name in of_dfl else 0.5
        exact = (onnx.numpy_helper.to_array(tensor) / step).round() * step
        tensor.CopyFrom(onnx.numpy_helper.from_array(exact, tensor.name))
onnx.save(model, sys.argv[3])
"""
# Without a font in its folder, Ultralytics would download one.
SET_UP = """
import matplotlib, shutil, ultralytics
ultralytics.settings.update(sync=False)
shutil.copy(matplotlib.get_data_path() + "/fonts/ttf/DejaVuSans.ttf", ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf")
print(ultralytics.__version__)
"""
Row = Any


class Figure(NamedTuple):
    name: str
    value: float
    bound: float | None  # The most that it may be. None only reports it.


def run(*words: object, cwd: Path | None = None) -> str:
    done = subprocess.run([*map(str, words)], cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"FAILED: {' '.join(map(str, words))}\n{done.stdout[-2000:]}{done.stderr[-4000:]}")
    return done.stdout


def write_inputs(folder: Path, model: Path) -> None:
    """Copies, since Ultralytics writes beside its data. VOC's labels get the model's class numbers."""
    import detector

    (folder / "pictures").mkdir(parents=True)
    for name in ("dog", "giraffe", "horses", "people", "person"):
        shutil.copy(SHARED / f"images/{name}.png", folder / "pictures")
    shutil.copy(SHARED / "videos/highway-720p.mp4", folder / "clip.mp4")
    shutil.copy(SHARED / "videos/one-by-one-person-detection.mp4", folder / "people.mp4")
    shutil.copy(SHARED / "videos/car-detection.mp4", folder / "cars.mp4")
    names = list(detector.Detector(model, device="cpu").names.values())
    voc = SHARED / "datasets/voc2007"
    ids = [names.index(COCO_SPELLINGS.get(name, name)) for name in (voc / "voc.names").read_text().split()]
    for index, picture in enumerate(sorted((voc / "test/JPEGImages").iterdir())):
        lines = [line.split() for line in (voc / f"test/labels/{picture.stem}.txt").read_text().splitlines()]
        for split in ("val", "test") if index < 50 else ("val",):
            for kind in ("images", "labels"):
                (folder / kind / split).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(picture, folder / "images" / split / picture.name)
            text = "".join(f"{ids[int(line[0])]} {' '.join(line[1:5])}\n" for line in lines)
            (folder / "labels" / split / f"{picture.stem}.txt").write_text(text)
    (folder / "data.yaml").write_text(f"train: images/val\nval: images/val\ntest: images/test\nnames: {names}\n")


def run_script(python: str, package: str, script: str, model: Path, inputs: Path) -> tuple[Any, list[str]]:
    """What the script found, and the files that it left under runs/."""
    folder = Path(shutil.copytree(inputs, inputs.with_name(f"{package}-{script}-{model.stem}")))
    text = (SCRIPTS / f"{script}.py").read_text().replace("from ultralytics import", f"from {package} import")
    (folder / "script.py").write_text(text)
    run(python, "script.py", model, cwd=folder)
    files = sorted(str(path.relative_to(folder)) for path in folder.glob("runs/**/*") if path.is_file())
    return json.loads((folder / "found.json").read_text()), files


def iou(a: list[float], b: list[float]) -> float:
    shared = max(0, min(a[2], b[2]) - max(a[0], b[0])) * max(0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)


def paired(theirs: list[list[Row]], ours: list[list[Row]]) -> list[tuple[Row, Row]]:
    if len(theirs) != len(ours):
        sys.exit(f"FAILED: Ultralytics gave {len(theirs)} results, and this package {len(ours)}")
    pairs = []
    for their_rows, our_rows in zip(theirs, ours):
        free = list(our_rows)
        for row in their_rows:
            overlaps = [iou(row["box"], other["box"]) * (row["cls"] == other["cls"]) for other in free]
            if max(overlaps, default=0) > 0.5:
                pairs.append((row, free.pop(overlaps.index(max(overlaps)))))
    if not pairs:
        sys.exit("FAILED: the two have no box in common")
    return pairs


def largest_gap(pairs: list[tuple[Row, Row]], key: str) -> float:
    return max(float(np.abs(np.subtract(a[key], b[key])).max()) for a, b in pairs)


def outline_error(pairs: list[tuple[Row, Row]]) -> float:
    """The share of all masks' pixels on which the two disagree."""

    def filled(outline: list[list[float]]) -> Any:
        picture = Image.new("1", (1280, 1280))
        ImageDraw.Draw(picture).polygon([(x, y) for x, y in outline], fill=1)
        return np.asarray(picture)

    masks = [(filled(a["outline"]), filled(b["outline"])) for a, b in pairs]
    return float(sum((a ^ b).sum() for a, b in masks) / sum((a | b).sum() for a, b in masks))


def compare_predict(title: str, theirs: Any, ours: Any) -> Iterator[Figure]:
    pairs = paired(theirs, ours)
    yield Figure("unpaired", sum(map(len, theirs + ours)) - 2 * len(pairs), 0)
    yield from compare_rows(pairs)


def compare_rows(pairs: list[tuple[Row, Row]]) -> Iterator[Figure]:
    yield Figure("boxes", len(pairs), None)
    yield Figure("pixels", largest_gap(pairs, "box"), 0.01)
    yield Figure("score", largest_gap(pairs, "conf"), 0.001)
    if "points" in pairs[0][0]:
        yield Figure("keypoint pixels", largest_gap(pairs, "points"), 0.01)
    if "outline" in pairs[0][0]:
        yield Figure("outline error", outline_error(pairs), 0.1)


def compare_track(title: str, theirs: Any, ours: Any) -> Iterator[Figure]:
    """With ByteTrack, each frame must have the same ids in the same order."""
    if "default" in title:
        yield from compare_default_trackers(title, theirs, ours)
        return
    their_ids, our_ids = ([[row["id"] for row in rows] for rows in side] for side in (theirs, ours))
    yield Figure("frames", len(theirs), None)
    yield Figure("empty", theirs.count([]), None)
    yield Figure("with other ids", sum(a != b for a, b in zip_longest(their_ids, our_ids)), 0)
    pairs = [pair for a, b in zip(theirs, ours) for pair in zip(a, b)]
    # YOLO26 may give one box under two classes. If both are weak, we take the surer, and Ultralytics takes either.
    ties = [(a, b) for a, b in pairs if "yolo26" in title and a["cls"] != b["cls"] and a["conf"] < b["conf"] < 0.25]
    for a, b in ties:
        a.update(cls=b["cls"], conf=b["conf"])
    yield Figure("ties", len(ties), 0.02 * len(pairs))
    yield Figure("other classes", sum(a["cls"] != b["cls"] for a, b in pairs), 0)
    yield from compare_rows(pairs)


def compare_default_trackers(title: str, theirs: Any, ours: Any) -> Iterator[Figure]:
    """The methods differ. Ultralytics' gives its Kalman filter's box, and starts tracks only above 0.7."""
    pairs = paired(theirs, ours)
    votes = Counter((a["id"], b["id"]) for a, b in pairs)
    consistent = sum(max(n for (their, _), n in votes.items() if their == each) for each in {a for a, _ in votes})
    yield Figure("boxes", len(pairs), None)
    yield Figure("share only theirs", 1 - len(pairs) / sum(map(len, theirs)), 0.03)
    yield Figure("share only ours", 1 - len(pairs) / sum(map(len, ours)), None)
    yield Figure("score", largest_gap(pairs, "conf"), 0.01)
    yield Figure("mean 1 - IoU", 1 - sum(iou(a["box"], b["box"]) for a, b in pairs) / len(pairs), 0.05)
    yield Figure("share with another id", 1 - consistent / len(pairs), 0.02 if DETECT in title else None)


def compare_val(title: str, theirs: Any, ours: Any) -> Iterator[Figure]:
    yield Figure("their mAP50-95", theirs["means"]["map"], None)
    yield Figure("ours", ours["means"]["map"], None)
    for name in theirs["means"]:
        yield Figure(name, largest_gap([(theirs["means"], ours["means"])], name), 0.001)
    for name in theirs["by class"]:
        yield Figure(name, largest_gap([(theirs["by class"], ours["by class"])], name), 0.005)
    for name in theirs["exact"]:
        if theirs["exact"][name] != ours["exact"][name]:
            yield Figure(f"{name} is {ours['exact'][name]}, not {theirs['exact'][name]}:", 1, 0)


COMPARISONS: dict[str, Callable[[str, Any, Any], Iterator[Figure]]] = {
    "predict": compare_predict,
    "track": compare_track,
    "val": compare_val,
}


def report(title: str, figures: list[Figure]) -> Result:
    over = [figure.name for figure in figures if figure.bound is not None and not figure.value <= figure.bound]
    text = ", ".join(f"{name} {value:.4g}" + f" (over {bound})" * (name in over) for name, value, bound in figures)
    return judge(not over, f"{title}: {text}")


def check(python: str, script: str, model: Path, inputs: Path) -> list[Result]:
    theirs, their_files = run_script(python, "ultralytics", script, model, inputs)
    ours, our_files = run_script(sys.executable, "detector", script, model, inputs)
    place = f"{script}, {model.stem}"
    titles = {call: f"{place}, {call}" for call in theirs}
    passed = [report(title, [*COMPARISONS[script](title, theirs[call], ours[call])]) for call, title in titles.items()]
    if script != "val":  # Its charts are our own.
        differing = sorted(set(their_files) ^ set(our_files))
        figures = [
            Figure("files", len(their_files), None),
            Figure(" ".join(["differing", *differing[:5]]), len(differing), 0),
        ]
        passed.append(report(f"{place}, runs/", figures))
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("python")
    parser.add_argument("scripts", nargs="*", default=list(MODELS))
    parser.add_argument("--model", action="append", help="the name of one in ../shared/onnx/models")
    arguments = parser.parse_args()
    if not set(arguments.scripts) <= set(MODELS):
        parser.error(f"choose from {', '.join(MODELS)}")
    if not SHARED.is_dir():
        return exit_status([skip("the comparison with Ultralytics")])
    python, passed = os.path.abspath(arguments.python), []
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=name, DETECTOR_CACHE_DIR="off")
        version = run(python, "-c", SET_UP, cwd=work).split()[-1]
        print(f"Ultralytics {version} against this package. A gap is the largest of its kind.")
        for script in arguments.scripts:
            for stem in arguments.model or MODELS[script]:
                model = work / f"{stem}.onnx"
                run(python, "-c", UNQUANTISE, SHARED / "onnx/float_form.py", SHARED / "onnx/models" / model.name, model)
                if not (work / "inputs").exists():
                    write_inputs(work / "inputs", SHARED / f"onnx/models/{DETECT}.onnx")
                passed += check(python, script, model, work / "inputs")
    return exit_status(passed)


if __name__ == "__main__":
    sys.exit(main())
