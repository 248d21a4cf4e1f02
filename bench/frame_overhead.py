#!/usr/bin/env python3
"""Measure the time from decoded pixels to boxes over that of the network alone, and fail above a bound.

Needs `make`. Both times come from the same call of the C++ API on the CPU, so a drifting machine slows them alike.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import sys
import tempfile

from native_timer import compile_timer

WARM_UP = 5


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="an .onnx file")
    parser.add_argument("picture")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=100)
    parser.add_argument("--bound", type=float, default=1.15)
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be 1 or more")

    with tempfile.TemporaryDirectory() as folder:
        command = [compile_timer(folder), args.model, "", args.picture, "cpu", str(args.threads)]
        timer = subprocess.run(command, input="\n" * (WARM_UP + args.rounds), stdout=subprocess.PIPE, text=True)
    if timer.returncode != 0:
        return 1
    calls = [[float(word) for word in line.split()] for line in timer.stdout.splitlines()[WARM_UP:]]
    whole, _, boxes, resize, network, decode = zip(*calls)
    stages = {"Resize": resize, "Network": network, "Decoding and NMS": decode, "Pixels to boxes": whole}
    for stage, times in stages.items():
        print(f"{stage:17}{statistics.median(times):8.2f} ms")
    ratio = statistics.median(total / part for total, part in zip(whole, network))
    print(f"{boxes[0]:.0f} boxes in {ratio:.3f} times the network's time (bound {args.bound})")
    return 0 if ratio <= args.bound else 1


if __name__ == "__main__":
    sys.exit(main())
