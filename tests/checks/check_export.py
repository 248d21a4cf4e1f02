#!/usr/bin/env python3
"""Check that ONNX Runtime, on `detector export` of each conformance case, gives the results of `detector` itself.

The tensors are compared with `detector dump`, and the boxes and scores with `detector test -nms 0`. Needs
bench/peers.txt, and ../shared unless only --ops is checked.
"""

from __future__ import annotations

import argparse
import fnmatch
import functools
import importlib
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Iterator

import numpy as np
from rig import SHARED, Result, exit_status, judge, skip

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import onnx
from peers import ENGINES, Array, Mismatch, declared_shapes, relative_error, run

MOST_ERROR = 1e-4
SCORE_SLACK = 2e-4
# Enough boxes to take in every head and slot, and few enough to keep the JSON small.
SCORES_COMPARED = 3000
LEAST_SCORE = 0.006  # The JSON leaves out what is below 0.005.


def infer(engine: str, model: Path, declared: dict[str, list[int]], values: Array) -> list[Array]:
    onnx.checker.check_model(model, full_check=True)
    names, shapes = list(declared), list(declared.values())
    image = values.ravel()[: np.prod(shapes[0])].reshape(shapes[0])
    outputs = ENGINES[engine](model, names[1:], image, 1)()
    if [list(output.shape) for output in outputs] != shapes[1:]:
        raise Mismatch(f"the outputs are shaped {[output.shape for output in outputs]}, but declared {shapes[1:]}")
    return outputs


def check_tensors(outputs: list[Array], expected: list[Array]) -> str:
    errors = [relative_error(ours, theirs) for ours, theirs in zip(outputs, expected)]
    if len(outputs) != len(expected) or not all(error < MOST_ERROR for error in errors):
        raise Mismatch(f"the {len(expected)} tensors are off by {', '.join(f'{error:.1e}' for error in errors)}")
    return f"error {max(errors):.1e}"


def check_boxes(boxes: Array, scores: Array, threshold: float, objects: list[dict[str, Any]]) -> str:
    """Each side's scores must have a partner on the other, but for those at the threshold."""
    unmatched = scores > threshold + SCORE_SLACK
    for found in objects:
        box = np.array([found["relative_coordinates"][key] for key in ("center_x", "center_y", "width", "height")])
        near = np.flatnonzero(np.abs(scores[:, found["class_id"]] - found["confidence"]) < SCORE_SLACK)
        partners = near[np.isclose(boxes[near], box, rtol=1e-3, atol=1e-4).all(axis=1)]
        if not partners.size:
            raise Mismatch(f"the export lacks {found}")
        unmatched[partners, found["class_id"]] = False
    if unmatched.any() or not objects:
        raise Mismatch(f"the export has {unmatched.sum()} scores beyond detector's {len(objects)}")
    return f"{len(objects)} boxes"


def write_picture(case: dict[str, Any], channels: int, path: Path) -> Array:
    """The case's picture at the network's size, so that both sides get the same tensor. Returns that."""
    import cv2

    picture = cv2.imread(str(SHARED / case["image"]), cv2.IMREAD_COLOR if channels == 3 else cv2.IMREAD_GRAYSCALE)
    picture = cv2.resize(picture, (case["width"], case["height"]), interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(path), picture)
    return np.ascontiguousarray(np.atleast_3d(picture).transpose(2, 0, 1)[::-1] / 255, np.float32)


def check_case(case: dict[str, Any], detector: Path, engine: str, folder: Path) -> str:
    files = importlib.import_module("synthetic").materialize(case, folder)
    model, picture, result = folder / "model.onnx", folder / "picture.png", folder / "result.json"
    layers = ["-layers", ",".join(case["tensors"])]
    run(detector, "export", *files, *layers, "-out", model)
    declared = declared_shapes(model)
    outputs = infer(engine, model, declared, write_picture(case, declared["input"][1], picture))
    ours = [*files, picture, "-device", "cpu", "-threads", "1"]
    run(detector, "dump", *ours, *layers, "-out", folder)
    dumped = [np.load(folder / f"{layer}.npy")[None] for layer in case["tensors"]]
    report = check_tensors(outputs[-len(dumped) :], dumped)
    if len(outputs) == len(dumped) and "detections" not in case:
        return report
    boxes, scores = outputs[0][0], outputs[1][0]
    threshold = max(float(np.sort(scores, axis=None)[-SCORES_COMPARED:][0]), LEAST_SCORE)
    run(detector, "test", *ours, "-nms", "0", "-thresh", threshold, "-dont_show", "-out", result, folder=folder)
    return f"{report}, {check_boxes(boxes, scores, threshold, json.loads(result.read_text())[0]['objects'])}"


def check_op(model: Path, engine: str) -> str:
    floats = np.fromfile(model.with_suffix(".floats"), np.float32)
    outputs = infer(engine, model, declared_shapes(model), floats)
    ends = np.cumsum([output.size for output in outputs])
    expected = np.split(floats[-ends[-1] :], ends[:-1])
    return check_tensors([output.ravel() for output in outputs], expected)


def checks(arguments: argparse.Namespace) -> Iterator[tuple[str, Callable[[], str]]]:
    if arguments.ops:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([arguments.ops, folder], check=True)
            for model in sorted(Path(folder).glob("*.onnx")):
                yield model.stem, functools.partial(check_op, model, arguments.engine)
    if not arguments.detector or not SHARED.joinpath("conformance").is_dir():
        return
    sys.path.append(str(SHARED / "conformance"))
    cases = [json.loads(path.read_text()) for path in sorted(SHARED.glob("conformance/cases/*.json"))]
    for pattern in arguments.patterns:
        chosen = [case for case in cases if case["group"] == pattern or fnmatch.fnmatch(case["name"], pattern)]
        if not chosen:
            sys.exit(f"{SHARED}/conformance has no case or group {pattern}")
        for case in chosen:
            with tempfile.TemporaryDirectory() as folder:
                detector = arguments.detector.resolve()
                yield case["name"], functools.partial(check_case, case, detector, arguments.engine, Path(folder))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path, nargs="?")
    parser.add_argument("patterns", nargs="*", default=["*"], help="case names or groups; wildcards work")
    parser.add_argument("--ops", type=Path, help="the program onnx_cases, whose seeded graphs hold every op and head")
    parser.add_argument("--engine", choices=ENGINES, default="onnxruntime")
    sys.dont_write_bytecode = True
    arguments = parser.parse_intermixed_args()
    results: list[Result] = []
    for name, check in checks(arguments):
        try:
            results.append(judge(True, f"{name}: {check()}"))
        except Exception as problem:  # Each engine has exceptions of its own.
            results.append(judge(False, f"{name}: {problem}"))
    if arguments.detector and not SHARED.joinpath("conformance").is_dir():
        results.append(skip(f"the exports of the conformance cases in {arguments.engine}"))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
