#!/usr/bin/env python3
"""Measure what a call from Python costs over one through the C++ API, and fail above 5%.

Needs `make` and the installed package. The two take turns on the same decoded picture, so that a busy machine slows
both alike.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile
import time

import detector
from native_timer import compile_timer

LIMIT = 0.05
WARM_UP = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("cfg", "weights", "picture"):
        parser.add_argument(name)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=200)
    parser.add_argument(
        "--cpu-time", action="store_true", help="instead of wall time; for one thread on a busy machine"
    )
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter

    model = detector.Detector(args.cfg, args.weights, device=args.device, threads=args.threads)
    pixels = model(args.picture)[0].orig_img
    native: list[float] = []
    python: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        command = [compile_timer(folder), args.cfg, args.weights, args.picture, args.device, str(args.threads)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as timer:
            assert timer.stdin and timer.stdout
            for _ in range(WARM_UP + args.rounds):
                # Each runs twice and the second counts: the first meets the other's data and its spinning threads.
                print("\n", file=timer.stdin, flush=True)
                timer.stdout.readline()
                wall_ms, cpu_ms, boxes, *_ = timer.stdout.readline().split()
                native.append(float(cpu_ms if args.cpu_time else wall_ms))
                model(pixels)
                start = clock()
                result = model(pixels, max_det=sys.maxsize)[0]
                python.append((clock() - start) * 1000)

    ratios = [ours / theirs for ours, theirs in zip(python, native)][WARM_UP:]
    low, middle, high = (ratio - 1 for ratio in statistics.quantiles(ratios, n=4))
    print(f"C++     {statistics.median(native[WARM_UP:]):.3f} ms, {boxes} boxes")
    print(f"Python  {statistics.median(python[WARM_UP:]):.3f} ms, {len(result)} boxes")
    print(f"Overhead: {middle:+.1%}, the median of {len(ratios)} pairs (quartiles {low:+.1%} and {high:+.1%})")
    return 0 if middle < LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
