#!/usr/bin/env python3
"""Compares `map -coco` with pycocotools, on a generated data set and on VOC, and `detector map` with Darknet's recorded
results. It also scores COCO models in ONNX files on VOC, which needs their classes matched by name.

    tests/checks/check_map.py ./detector [--flags='-device cuda'] [--no-coco] [--half]

Darknet's results were recorded with stb_image, so every one is compared on stb_image's pixels. Those at an overlap
of 0.5 are compared on the JPEG files too. The one at 0.75 is only printed for them: libjpeg-turbo's rounding takes
one cow over the line, which is worth 0.008 and so more than the tolerance.

The parts on VOC need the reference data, and a C compiler with stb's headers (or STB_INCLUDE_DIR). Unless --no-coco is
given, it needs pycocotools and Pillow.
"""

from __future__ import annotations

import argparse
import contextlib
import io
import itertools
import json
import os
import random
import re
import shlex
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from rig import ROOT, SHARED, Result, exit_status, judge, skip

DATASET = SHARED / "datasets/voc2007/test"
MODEL = [SHARED / "models" / name for name in ("voc.names", "mnv2-yolov3-nano-voc.cfg", "mnv2-yolov3-nano-voc.weights")]
DARKNET_TOLERANCE = 0.003  # JPEG decoders differ slightly.
COCO_TOLERANCE = 0.001
HALF_TOLERANCE = 0.003
MAP_THRESHOLD = "0.005"
LEAST_ONNX_MAP = {"yolox-nano-coco.onnx": 0.76, "yolov8n-coco-int8.onnx": 0.79}


class Detector:
    """Runs the program on the data set, in a scratch folder."""

    def __init__(self, program: Path, flags: list[str], folder: Path) -> None:
        self.program, self.flags, self.folder = program, flags, folder

    def run(self, command: str, *flags: str, dataset: Path = DATASET, model: list[Path] = MODEL) -> str:
        words = [self.program, command, *model, dataset / "JPEGImages", *flags, *self.flags]
        done = subprocess.run([str(word) for word in words], capture_output=True, text=True, cwd=self.folder)
        if done.returncode != 0:
            sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr}")
        return done.stdout


def number_after(text: str, pattern: str) -> float:
    match = re.search(pattern + r" = (-?[\d.]+)", text)
    if match is None:
        sys.exit(f"no {pattern} in:\n{text}")
    return float(match.group(1))


def compare(name: str, ours: float, theirs: float, tolerance: float) -> Result:
    """A figure of 0 or less means that nothing was found or scored, and agreement on that proves nothing."""
    return judge(theirs > 0 and abs(ours - theirs) <= tolerance, f"{name:62} {ours:9.6f} against {theirs:9.6f}")


def decode_with_stb(folder: Path) -> Path:
    """A copy of the data set with PPM files."""
    converter, dataset = folder / "stb_to_ppm", folder / "decoded"
    source = Path(__file__).resolve().with_name("stb_to_ppm.c")
    headers = os.environ.get("STB_INCLUDE_DIR", "/usr/include/stb")
    subprocess.run(["cc", "-O1", "-I", headers, str(source), "-o", str(converter), "-lm"], check=True)
    (dataset / "JPEGImages").mkdir(parents=True)
    (dataset / "labels").symlink_to(DATASET / "labels")
    for picture in (DATASET / "JPEGImages").iterdir():
        subprocess.run([converter, picture, dataset / "JPEGImages" / f"{picture.stem}.ppm"], check=True)
    return dataset


def check_darknet(detector: Detector) -> list[Result]:
    results = []
    recordings = json.loads((SHARED / "conformance/map.json").read_text())
    kinds = {"stb_image's pixels": decode_with_stb(detector.folder), "JPEG files": DATASET}
    for (kind, dataset), recorded in itertools.product(kinds.items(), recordings):
        report = detector.run("map", *recorded["flags"].split(), dataset=dataset)
        name, ours = f"Darknet, {kind}: map {recorded['flags']}", number_after(report, r"\(mAP@[\d.]+\)")
        if dataset == DATASET and "-iou_thresh" in recorded["flags"]:
            print(f"note  {name:62} {ours:9.6f} against {recorded['mAP']:9.6f}, not judged")
        else:
            results.append(compare(name, ours, recorded["mAP"], DARKNET_TOLERANCE))
        totals = report[report.index("F1-score") :]
        counts = [f"{key} {number_after(totals, key):.0f} ({recorded[key]})" for key in ("TP", "FP", "FN")]
        print(
            f"      boxes {number_after(report, 'detections_count'):.0f} ({recorded['detections']}),", ", ".join(counts)
        )
    return results


def check_onnx(detector: Detector) -> list[Result]:
    results = []
    for name, least in LEAST_ONNX_MAP.items():
        report = detector.run("map", model=[DATASET.parent / "voc.names", SHARED / "onnx/models" / name])
        ours = number_after(report, r"\(mAP@[\d.]+\)")
        results.append(judge(ours >= least, f"{name:62} {ours:9.6f} against {least:9.6f} or more"))
    return results


def check_half(detector: Detector) -> list[Result]:
    models = {"the built-in model": [], MODEL[1].name: MODEL}
    models.update({name: [DATASET.parent / "voc.names", SHARED / "onnx/models" / name] for name in LEAST_ONNX_MAP})
    results = []
    for name, model in models.items():
        reports = [detector.run("map", "-precision", precision, model=model) for precision in ("half", "fp32")]
        half, full = (number_after(report, r"\(mAP@[\d.]+\)") for report in reports)
        results.append(compare(f"half against FP32: {name}", half, full, HALF_TOLERANCE))
    return results


def jpeg_size(data: bytes) -> tuple[int, int]:
    at = 2
    while data[at + 1] not in (0xC0, 0xC1, 0xC2):  # The markers of a frame header.
        at += 2 + struct.unpack_from(">H", data, at + 2)[0]
    height, width = struct.unpack_from(">HH", data, at + 5)
    return width, height


def pixel_box(relative: list[float], width: int, height: int) -> list[float]:
    x, y, w, h = relative
    return [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]


def pycocotools_figures(frames: list[dict[str, Any]], dataset: Path) -> list[float]:
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    labels: list[dict[str, Any]] = []
    boxes = []
    for frame in frames:
        path, image_id = Path(frame["filename"]), frame["frame_id"]
        size = jpeg_size(path.read_bytes())
        for line in (dataset / "labels" / f"{path.stem}.txt").read_text().splitlines():
            category, *relative = line.split()
            box = pixel_box([float(value) for value in relative], *size)
            label = {"image_id": image_id, "category_id": int(category), "bbox": box, "area": box[2] * box[3]}
            labels.append({**label, "id": len(labels) + 1, "iscrowd": 0})
        for found in frame["objects"]:
            box = pixel_box(
                [found["relative_coordinates"][key] for key in ("center_x", "center_y", "width", "height")], *size
            )
            boxes.append(
                {"image_id": image_id, "category_id": found["class_id"], "bbox": box, "score": found["confidence"]}
            )

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {
            "info": {},
            "images": [{"id": frame["frame_id"]} for frame in frames],
            "categories": [{"id": category} for category in {label["category_id"] for label in labels}],
            "annotations": labels,
        }
        truth.createIndex()
        evaluation = COCOeval(truth, truth.loadRes(boxes), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return [float(value) for value in evaluation.stats]


def found_frames(detector: Detector, threshold: str, dataset: Path, model: list[Path]) -> Any:
    detector.run("test", "-thresh", threshold, "-dont_show", "-out", "boxes.json", dataset=dataset, model=model)
    return json.loads((detector.folder / "boxes.json").read_text())


def generate_dataset(detector: Detector) -> tuple[Path, list[Path]]:
    """Pictures of many sizes and a seeded model. The labels are some of its boxes, moved, and others that it misses."""
    from PIL import Image
    from seeded_network import picture, write_network

    dataset, chance = detector.folder / "generated", random.Random(0)
    for name in ("JPEGImages", "labels"):
        (dataset / name).mkdir(parents=True)
    model = [ROOT / "data/coco.names", *write_network(ROOT / "cfg/yolov3-tiny.cfg", 256, 192, dataset, 0)]
    for seed in range(12):
        Image.fromarray(picture(60 + 50 * seed, 50 + 35 * seed, seed)).save(dataset / f"JPEGImages/{seed}.jpg")
    for frame in found_frames(detector, "0.4", dataset, model):
        lines = [f"{chance.choice([0, 1])} 0.5 0.5 0.2 0.3\n"]
        for found in frame["objects"]:
            x, y, w, h = found["relative_coordinates"].values()
            x, y = x + chance.gauss(0, 0.06) * w, y + chance.gauss(0, 0.06) * h
            if w / 2 < x < 1 - w / 2 and h / 2 < y < 1 - h / 2 and chance.random() < found["confidence"]:
                lines.append(f"{found['class_id']} {x:.6f} {y:.6f} {w:.6f} {h:.6f}\n")
        (dataset / "labels" / f"{Path(frame['filename']).stem}.txt").write_text("".join(lines))
    return dataset, model


def check_coco(detector: Detector, dataset: Path, model: list[Path]) -> list[Result]:
    theirs = pycocotools_figures(found_frames(detector, MAP_THRESHOLD, dataset, model), dataset)
    ours = re.findall(r"\((A[PR])\) @(.*) = (-?[\d.]+)", detector.run("map", "-coco", dataset=dataset, model=model))
    if len(ours) != len(theirs):
        sys.exit(f"map -coco printed {len(ours)} figures, not {len(theirs)}")
    return [
        compare(f"pycocotools, {dataset.name}: {kind} {setting}", float(value), expected, COCO_TOLERANCE)
        for (kind, setting, value), expected in zip(ours, theirs)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("--flags", default="", help="added to every call of the program")
    parser.add_argument("--no-coco", action="store_true", help="leave out the comparison with pycocotools")
    parser.add_argument("--half", action="store_true", help="also hold -precision half to the mAP of FP32")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        detector = Detector(arguments.program.resolve(), shlex.split(arguments.flags), Path(folder))
        results = [] if arguments.no_coco else check_coco(detector, *generate_dataset(detector))
        if DATASET.is_dir():
            results += check_darknet(detector) + check_onnx(detector)
            results += check_half(detector) if arguments.half else []
            results += [] if arguments.no_coco else check_coco(detector, DATASET, MODEL)
        else:
            results.append(skip("the mAP of trained models on VOC"))
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
