#!/usr/bin/env python3
"""Judges whole networks against OpenCV's dnn module, which reads Darknet's files itself and shares no code with us.

    tests/checks/check_networks.py ./detector [CFG]... [--flags='-device opencl']...

Each .cfg (by default, all of cfg/) gets seeded weights and a generated picture. The heads' raw maps, the boxes before
suppression and the final boxes must be OpenCV's. The picture is resized for OpenCV by ONNX Runtime, since OpenCV cannot
align corners as Darknet does. Last, the program is given altered files, and each alteration must be noticed.

Needs bench/peers.txt, and no reference data.
"""

from __future__ import annotations

import argparse
import json
import re
import shlex
import sys
import tempfile
import zlib
from pathlib import Path
from typing import Iterator, NamedTuple

import numpy as np
from rig import ROOT, Result, exit_status, judge
from seeded_network import Array, picture, write_network

sys.path.append(str(ROOT / "bench"))

from networks import read_sections  # noqa: E402
from peers import Mismatch, import_engine, onnxruntime_session, relative_error, run  # noqa: E402

SIZES = [(96, 64), (64, 96), (96, 96)]
PICTURE_SIZE = (131, 75)
THRESHOLD = 0.3  # OpenCV zeroes the scores below 0.2.
NMS_LIMIT = 0.45
LEAST_BOXES = 50


class Limits(NamedTuple):
    map_error: float
    score: float
    overlap: float
    before_nms: float  # The share of boxes that must pair up.
    after_nms: float  # Less, since rounding may settle a near tie, and each such box changes the fate of others.


FP32 = Limits(5e-4, 2e-3, 0.99, 1, 0.98)
HALF = Limits(3e-2, 3e-2, 0.85, 0.97, 0.8)


class Outputs(NamedTuple):
    """A box is a row of class, score, and the relative centre and size."""

    maps: dict[int, Array]
    all_boxes: Array
    final_boxes: Array


def resized(pixels: Array, width: int, height: int, folder: Path) -> Array:
    import onnx

    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        resize (float[1, 3, H, W] input) => (float[1, 3, {height}, {width}] output)
        <int64[4] sizes = {{1, 3, {height}, {width}}}>
        {{ output = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (input, , , sizes) }}"""
    onnx.save(onnx.parser.parse_model(text), folder / "resize.onnx")
    planes = pixels.transpose(2, 0, 1)[None] / np.float32(255)
    return onnxruntime_session(folder / "resize.onnx", 1).run(None, {"input": planes})[0]


def overlaps(these: Array, those: Array) -> tuple[Array, Array]:
    """For each pair of boxes: the IoU, and the squared distance of the centres over that of the outer corners."""
    a, b = these[:, None, 2:], those[None, :, 2:]
    lows = np.broadcast_arrays(*(box[..., :2] - box[..., 2:] / 2 for box in (a, b)))
    highs = np.broadcast_arrays(*(box[..., :2] + box[..., 2:] / 2 for box in (a, b)))
    shared = (np.minimum(*highs) - np.maximum(*lows)).clip(0).prod(-1)
    diagonal = np.square(np.maximum(*highs) - np.minimum(*lows)).sum(-1)
    iou = shared / (a[..., 2:].prod(-1) + b[..., 2:].prod(-1) - shared)
    return iou, np.square(a[..., :2] - b[..., :2]).sum(-1) / diagonal


def suppress(boxes: Array, head: dict[str, str]) -> Array:
    """For one class. OpenCV has only the plain kind, so DIoU-NMS (Zheng et al., 2020) is written out here."""
    kind = head.get("nms_kind", "default")
    if kind == "default":
        rectangles = np.c_[boxes[:, 2:4] - boxes[:, 4:] / 2, boxes[:, 4:]]
        return boxes[import_engine("opencv").dnn.NMSBoxes(rectangles, boxes[:, 1], THRESHOLD, NMS_LIMIT)]
    iou, distance = overlaps(boxes, boxes)
    beats = iou - distance ** {"greedynms": 0.6, "diounms": float(head.get("beta_nms", 0.6))}[kind] > NMS_LIMIT
    kept: list[int] = []
    for index in np.argsort(-boxes[:, 1]):
        if not beats[kept, index].any():
            kept.append(index)
    return boxes[kept]


def run_opencv(cfg: Path, weights: Path, pixels: Array, other_pixels: Array) -> Outputs:
    """Raises Mismatch if the results are too poor to prove anything."""
    cv2 = import_engine("opencv")
    cv2.setNumThreads(1)
    (_, net), *layers = read_sections(cfg)
    heads = [index for index, (kind, _) in enumerate(layers) if kind == "yolo"]
    network = cv2.dnn.readNetFromDarknet(str(cfg), str(weights))
    network.enableWinograd(False)  # The plain sums round least.

    def forward(image: Array) -> tuple[list[Array], Array]:
        network.setInput(resized(image, int(net["width"]), int(net["height"]), cfg.parent))
        outputs = network.forward([f"{kind}_{head}" for kind in ("permute", "yolo") for head in heads])
        return [each[0].transpose(2, 0, 1).copy() for each in outputs[: len(heads)]], np.vstack(outputs[len(heads) :])

    (maps, rows), (other_maps, _) = forward(pixels), forward(other_pixels)
    change = min(map(relative_error, other_maps, maps))
    if not change > 2 * HALF.map_error:
        raise Mismatch(f"the signal has died: another picture changes a head by only {change:.1e}")
    objectness = rows[:, 4]
    if np.mean((objectness > 0.02) & (objectness < 0.98)) < 0.9:
        raise Mismatch("the heads are saturated")
    places, classes = np.nonzero(rows[:, 5:] > THRESHOLD)
    boxes = np.c_[classes, rows[places, 5 + classes], rows[places, :4]]
    final = [suppress(boxes[classes == each], layers[heads[-1]][1]) for each in np.unique(classes)]
    if not LEAST_BOXES <= sum(map(len, final)) < 0.95 * len(boxes):
        raise Mismatch(f"suppression leaves {sum(map(len, final))} of {len(boxes)} boxes, which tests too little")
    return Outputs({head - 1: each for head, each in zip(heads, maps)}, boxes, np.vstack(final))


def run_program(command: list[object], layers: list[int], folder: Path) -> Outputs:
    program, *words = command
    run(program, "dump", *words, "-layers", ",".join(map(str, layers)), "-out", ".", folder=folder)

    def boxes(nms: float) -> Array:
        run(program, "test", *words, "-thresh", THRESHOLD, "-nms", nms, "-dont_show", "-out", "r.json", folder=folder)
        objects = json.loads((folder / "r.json").read_text())[0]["objects"]
        rows = [[each["class_id"], each["confidence"], *each["relative_coordinates"].values()] for each in objects]
        return np.reshape(rows, (-1, 6))

    return Outputs({layer: np.load(folder / f"{layer}.npy") for layer in layers}, boxes(0), boxes(NMS_LIMIT))


def paired_share(ours: Array, theirs: Array, limits: Limits) -> float:
    """The share of boxes that have a partner, on the side where it is lower; 0 if a side has none.

    A box needs none if its score is at the threshold, or if it is too thin for the six decimals of the JSON.
    """
    same_class = ours[:, None, 0] == theirs[None, :, 0]
    close_score = np.abs(ours[:, None, 1] - theirs[None, :, 1]) <= limits.score
    pairs = same_class & close_score & (overlaps(ours, theirs)[0] >= limits.overlap)
    shares = []
    for boxes, paired in (ours, pairs.any(1)), (theirs, pairs.any(0)):
        clear = (boxes[:, 1] > THRESHOLD + limits.score) & (boxes[:, 4:].min(1) > 1e-3)
        shares.append(float(paired[clear].mean()) if clear.any() else 0.0)
    return min(shares)


def compare(ours: Outputs, theirs: Outputs, limits: Limits) -> tuple[set[str], str]:
    """Returns the names of the parts that differ, and the figures."""
    error = float(np.max([relative_error(ours.maps[layer], each) for layer, each in theirs.maps.items()]))
    before = paired_share(ours.all_boxes, theirs.all_boxes, limits)
    after = paired_share(ours.final_boxes, theirs.final_boxes, limits)
    passes = {"maps": error <= limits.map_error, "boxes": before >= limits.before_nms, "nms": after >= limits.after_nms}
    figures = (
        f"maps differ by {error:.1e}; {before:.1%} of {len(theirs.all_boxes)} boxes pair up, "
        f"and {after:.1%} of {len(theirs.final_boxes)} after NMS"
    )
    return {part for part, passed in passes.items() if not passed}, figures


def alterations(text: str) -> Iterator[tuple[str, str, set[str]]]:
    """What is altered, the new text of the .cfg, and the parts that must then differ."""
    longer = re.sub(r"(?m)^anchors=.*", lambda line: re.sub(r"\d+", lambda n: str(int(n[0]) + 1), line[0]), text)
    yield "anchors one pixel longer", longer, {"boxes", "nms"}
    yield "one ReLU for a leaky one", "=relu".join(text.rsplit("=leaky", 1)), {"maps", "boxes", "nms"}
    other_kind = "default" if "nms_kind" in text else "greedynms"
    yield "another kind of NMS", re.sub(r"(?m)^nms_kind=.*", "", text) + f"nms_kind={other_kind}\n", {"nms"}


def check_network(program: Path, source: Path, runs: list[str], control: bool, folder: Path) -> Iterator[Result]:
    seed = zlib.crc32(source.name.encode())
    width, height = SIZES[seed % len(SIZES)]
    cfg, weights = write_network(source, width, height, folder, seed)
    pixels = picture(*PICTURE_SIZE, seed)
    (folder / "picture.ppm").write_bytes(b"P6 %d %d 255\n" % PICTURE_SIZE + pixels.tobytes())
    theirs = run_opencv(cfg, weights, pixels, picture(*PICTURE_SIZE, seed + 1))

    def differences(flags: str) -> tuple[set[str], str]:
        ours = run_program([program, cfg, weights, "picture.ppm", *shlex.split(flags)], list(theirs.maps), folder)
        return compare(ours, theirs, HALF if re.search(r"precision (half|fp16)", flags) else FP32)

    for flags in runs:
        different, figures = differences(flags)
        yield judge(not different, f"{source.stem} at {width}x{height}, {flags}: {figures}")
    for what, text, expected in alterations(cfg.read_text()) if control else ():
        cfg.write_text(text)
        different, figures = differences("-device cpu")
        yield judge(different == expected, f"control: {source.stem} with {what} is noticed: {figures}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("cfgs", type=Path, nargs="*", default=sorted(ROOT.glob("cfg/*.cfg")))
    parser.add_argument("--flags", action="append", help="the program's, for one run of each network; may repeat")
    arguments = parser.parse_intermixed_args()
    runs = arguments.flags or ["-device cpu"]
    smallest = min(arguments.cfgs, key=lambda cfg: cfg.stat().st_size)
    results: list[Result] = []
    for cfg in arguments.cfgs:
        with tempfile.TemporaryDirectory() as folder:
            try:
                results += check_network(arguments.program.resolve(), cfg, runs, cfg == smallest, Path(folder))
            except (Mismatch, import_engine("opencv").error) as problem:
                results.append(judge(False, f"{cfg.stem}: {problem}"))
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
