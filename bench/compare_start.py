#!/usr/bin/env python3
"""Measure loading an ONNX file and running a first frame, beside ONNX Runtime. Fail unless ours is quicker and smaller.

Ours is the whole process of `detector test`, from the picture's file to its drawing. ONNX Runtime is charged only for
its session and one run on a ready tensor: the time and memory of Python, NumPy and its own import are left out.
The two take turns, and each figure is the least of the rounds. Needs bench/peers.txt, and a file with fixed axes.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple


class Start(NamedTuple):
    ms: float
    megabytes: float


def own_megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def start_onnxruntime(model: Path, threads: int) -> tuple[Start, float]:
    """Also the megabytes that the process held before."""
    # Only this child imports them: a parent's memory would count towards the peak of the program that it starts.
    import numpy as np
    from peers import import_engine, onnxruntime_session

    import_engine("onnxruntime")
    before = own_megabytes("VmRSS")
    start = time.perf_counter()
    session = onnxruntime_session(model, threads)
    source = session.get_inputs()[0]
    if not all(isinstance(side, int) for side in source.shape):
        sys.exit(f"{model}: its input is {source.shape}; export it with fixed axes")
    session.run(None, {source.name: np.zeros(source.shape, np.float16 if "16" in source.type else np.float32)})
    return Start(1000 * (time.perf_counter() - start), own_megabytes("VmHWM") - before), before


def start_detector(command: list[str], folder: str) -> Start:
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        log = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(log)
    return Start(1000 * (time.perf_counter() - start), usage.ru_maxrss / 1024)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("detector", "model", "picture"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if min(args.threads, args.rounds) < 1:
        parser.error("--threads and --rounds must be 1 or more")

    test = [args.detector.resolve(), "test", args.model.resolve(), args.picture.resolve(), "-device", "cpu"]
    test += ["-threads", args.threads, "-dont_show"]
    our_starts, peer_starts = [], []
    for _ in range(args.rounds):
        with tempfile.TemporaryDirectory() as folder:
            our_starts.append(start_detector([str(word) for word in test], folder))
        peer = subprocess.run(
            [sys.executable, __file__, "--peer", args.model, str(args.threads)], stdout=subprocess.PIPE
        )
        if peer.returncode != 0:
            return 1
        figures, imports = json.loads(peer.stdout)
        peer_starts.append(Start(*figures))
    ours, theirs = (Start(*map(min, zip(*starts))) for starts in (our_starts, peer_starts))
    print("| Engine | Load and first frame, ms | Peak memory, MB |\n|---|--:|--:|")
    for engine, start in (("detector", ours), ("ONNX Runtime", theirs)):
        print(f"| {engine} | {start.ms:.0f} | {start.megabytes:.0f} |")
    print(f"\nONNX Runtime's process holds another {imports:.0f} MB for Python and its imports.")
    return 0 if ours.ms < theirs.ms and ours.megabytes < theirs.megabytes else 1


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        print(json.dumps(start_onnxruntime(Path(sys.argv[2]), int(sys.argv[3]))))
    else:
        sys.exit(main())
