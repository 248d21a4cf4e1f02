#!/usr/bin/env python3
"""Compares the mAP of `detector map -tile` on 4x4 mosaics of the VOC test images with that of the images singly.

    tests/checks/check_tiling.py ./detector [--scale 2]
    tests/checks/check_tiling.py ./detector --portrait PHOTOGRAPH

Each mosaic starts at a random offset, so that seams fall anywhere. Needs Pillow, and the reference data. The short form
needs none: it makes its pictures from a photograph of one person, and runs the built-in model. Its mAP is
at most 0.05, as only one of the 20 classes occurs.
"""

from __future__ import annotations

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps
from rig import SHARED, Result, exit_status, judge, skip

DATASET = SHARED / "datasets/voc2007/test"
MODEL = [SHARED / "models" / name for name in ("voc.names", "mnv2-yolov3-nano-voc.cfg", "mnv2-yolov3-nano-voc.weights")]
GRID = 4
LEAST_SHARE = 0.8


def write_mosaic(paths: list[Path], target: Path, scale: float, chance: random.Random) -> None:
    """Each row's pictures touch, and keep their shape."""
    pictures = [Image.open(path).convert("RGB") for path in paths]
    pictures = [picture.resize((round(picture.width * scale), round(picture.height * scale))) for picture in pictures]
    places = []
    top = round(chance.uniform(0, 250) * scale)
    for start in range(0, len(pictures), GRID):
        left = round(chance.uniform(0, 250) * scale)
        for picture in pictures[start : start + GRID]:
            places.append((left, top))
            left += picture.width
        top += max(picture.height for picture in pictures[start : start + GRID])
    mosaic = Image.new("RGB", (max(x + p.width for (x, _), p in zip(places, pictures)), top), (128, 128, 128))
    labels = []
    for path, picture, (left, top) in zip(paths, pictures, places):
        mosaic.paste(picture, (left, top))
        for line in (path.parents[1] / "labels" / f"{path.stem}.txt").read_text().splitlines():
            class_id, x, y, w, h = map(float, line.split())
            across = (left + x * picture.width) / mosaic.width, w * picture.width / mosaic.width
            down = (top + y * picture.height) / mosaic.height, h * picture.height / mosaic.height
            labels.append(f"{class_id:.0f} {across[0]:.6f} {down[0]:.6f} {across[1]:.6f} {down[1]:.6f}\n")
    mosaic.save(target.with_suffix(".jpg"), quality=95)
    target.with_suffix(".txt").write_text("".join(labels))


def write_mosaics(dataset: Path, folder: Path, scale: float, seed: int) -> None:
    chance = random.Random(seed)
    paths = sorted((dataset / "JPEGImages").glob("*.jpg"))
    chance.shuffle(paths)
    for start in range(0, len(paths), GRID**2):
        write_mosaic(paths[start : start + GRID**2], folder / f"mosaic{start}", scale, chance)


def write_portraits(program: Path, photograph: Path, dataset: Path, seed: int) -> None:
    """Two mosaics' worth of pictures with a small copy of the photograph, labelled by the model's best box on it."""
    for name in ("JPEGImages", "labels"):
        (dataset / name).mkdir(parents=True)
    command = [str(program), "test", str(photograph.resolve()), "-device", "cpu", "-dont_show", "-out", "best.json"]
    subprocess.run([*command, "-max_boxes", "1"], check=True, capture_output=True, cwd=dataset)
    (best,) = json.loads((dataset / "best.json").read_text())[0]["objects"]
    x, y, w, h = best["relative_coordinates"].values()
    chance, portrait, side = random.Random(seed), Image.open(photograph).convert("RGB"), 400
    for index in range(2 * GRID**2):
        size = chance.randint(side // 5, side // 2)
        left, top, mirrored = chance.randint(0, side - size), chance.randint(0, side - size), index % 2
        picture = Image.new("RGB", (side, side), (128, 128, 128))
        picture.paste((ImageOps.mirror(portrait) if mirrored else portrait).resize((size, size)), (left, top))
        picture.save(dataset / f"JPEGImages/{index}.jpg", quality=95)
        box = (left + size * (1 - x if mirrored else x), top + size * y, size * w, size * h)
        label = " ".join(f"{value / side:.6f}" for value in box)
        (dataset / f"labels/{index}.txt").write_text(f"{best['class_id']} {label}\n")


def mean_precision(program: Path, model: list[Path], folder: Path, *flags: str) -> float:
    done = subprocess.run([program, "map", *model, folder, "-device", "cpu", *flags], capture_output=True, text=True)
    match = re.search(r"\(mAP@0\.50\) = ([\d.]+)", done.stdout)
    if done.returncode != 0 or match is None:
        sys.exit(f"map exited with {done.returncode}:\n{done.stderr}")
    return float(match.group(1))


def check_mosaics(program: Path, model: list[Path], dataset: Path, folder: Path) -> list[Result]:
    singly = mean_precision(program, model, dataset / "JPEGImages")
    whole, tiled = mean_precision(program, model, folder), mean_precision(program, model, folder, "-tile")
    least = LEAST_SHARE * singly
    return [
        judge(tiled >= least > 0, f"mAP@0.5 is {singly:.3f} singly and {tiled:.3f} with -tile; {least:.3f} is needed"),
        judge(whole < least, f"control: without tiles it is {whole:.3f}, which is too little"),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detector", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="enlarges the pictures in the mosaics")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--portrait", type=Path, help="make the pictures from this photograph")
    arguments = parser.parse_args()
    program, model, dataset = arguments.detector.resolve(), MODEL, DATASET
    with tempfile.TemporaryDirectory() as mosaics, tempfile.TemporaryDirectory() as portraits:
        if arguments.portrait:
            model, dataset = [], Path(portraits)
            write_portraits(program, arguments.portrait, dataset, arguments.seed)
        elif not DATASET.is_dir():
            return exit_status([skip("tiles on mosaics of VOC")])
        write_mosaics(dataset, Path(mosaics), arguments.scale, arguments.seed)
        return exit_status(check_mosaics(program, model, dataset, Path(mosaics)))


if __name__ == "__main__":
    sys.exit(main())
