#!/usr/bin/env python3
"""Time our Python call beside Ultralytics' call on the same ONNX file, and fail above a bound.

Both get the same decoded picture, with their default settings on the CPU; Ultralytics runs the file in ONNX Runtime.
Each has a process of its own, they take turns, and a time is the least of the rounds' medians. Needs this package,
ultralytics and onnxruntime, and a machine that is otherwise idle. Ultralytics runs offline, with its telemetry off.
"""

from __future__ import annotations

import argparse
import importlib
import json
import math
import os
import statistics
import sys
import tempfile
import time
from typing import Any, Callable

from peers import Mismatch, import_engine, run

WARM_UP = 3
Call = Callable[[Any], Any]


def open_detector(model: str) -> Call:
    import detector

    return detector.Detector(model, device="cpu")


def open_ultralytics(model: str) -> Call:
    import_engine("onnxruntime").disable_telemetry_events()
    ultralytics = importlib.import_module("ultralytics")
    ultralytics.settings.update(sync=False)
    yolo = ultralytics.YOLO(model)
    return lambda pixels: yolo(pixels, device="cpu", verbose=False)


ENGINES = {"detector": open_detector, "ultralytics": open_ultralytics}


def time_engine(engine: str, model: str, picture: str, runs: int) -> None:
    pixels = import_engine("opencv").imread(picture)
    if pixels is None:
        sys.exit(f"cannot read {picture}")
    call = ENGINES[engine](model)
    times = []
    for _ in range(WARM_UP + runs):
        start = time.perf_counter()
        boxes = len(call(pixels)[0])
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps([statistics.median(times[WARM_UP:]), boxes]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an .onnx file that Ultralytics exported")
    parser.add_argument("picture")
    parser.add_argument("--runs", type=int, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--bound", type=float, default=0.65)
    args = parser.parse_args()
    if min(args.runs, args.rounds) < 1:
        parser.error("--runs and --rounds must be 1 or more")

    best = dict.fromkeys(ENGINES, math.inf)
    boxes = {}
    with tempfile.TemporaryDirectory() as settings:
        os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=settings)
        for engine in [*ENGINES] * args.rounds:
            try:
                output = run(sys.executable, __file__, "--engine", engine, args.model, args.picture, args.runs)
            except Mismatch as problem:
                sys.exit(f"{engine}: {problem}")
            ms, boxes[engine] = json.loads(output.splitlines()[-1])
            best[engine] = min(best[engine], ms)
    for engine, ms in best.items():
        print(f"{engine:12}{ms:8.1f} ms, {boxes[engine]} boxes")
    ratio = best["detector"] / best["ultralytics"]
    print(f"Ours takes {ratio:.2f} of the time (bound {args.bound})")
    return 0 if ratio <= args.bound else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--engine"]:
        time_engine(sys.argv[2], sys.argv[3], sys.argv[4], int(sys.argv[5]))
    else:
        sys.exit(main())
