"""yolov4-tiny on a 720p video: `demo` from end to end, beside the network alone and a plain Python loop of OpenCV.

The network alone is `detector bench`, with no decoder beside it. The two take turns, and each gives its best round.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import cv2
import video_rig as rig
from video_rig import require

SHARED = Path(os.environ["DETECTOR_SHARED"])  # check_video.sh sets it.
LEAST_OF_NETWORK, LEAST_OVER_PYTHON = 0.75, 1.5


def output_of(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def network_fps(cfg: Path, weights: Path, runs: int) -> float:
    report = json.loads(output_of(rig.DETECTOR, "bench", cfg, weights, "-device", "cpu", "-runs", runs, "-json"))
    return 1000 / float(report["forward_ms"])


def demo_fps(cfg: Path, weights: Path, video: Path, frames: int) -> float:
    text = output_of(rig.DETECTOR, "demo", cfg, weights, video, "-device", "cpu", "-dont_show")
    require(text.count("AVG_FPS") == frames, re.findall(r"Per frame: .*", text)[0])
    return float(re.findall(r"([\d.]+) FPS end to end", text)[0])


def python_fps(cfg: Path, weights: Path, video: Path) -> float:
    model = cv2.dnn.DetectionModel(cv2.dnn.readNetFromDarknet(str(cfg), str(weights)))
    model.setInputParams(scale=1 / 255, size=(416, 416), swapRB=True)
    model.detect(cv2.VideoCapture(str(video)).read()[1], 0.25, 0.45)  # Warms it up.
    capture, frames, start = cv2.VideoCapture(str(video)), 0, time.perf_counter()
    while (frame := capture.read()[1]) is not None:
        model.detect(frame, 0.25, 0.45)
        frames += 1
    return frames / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with rig.scratch() as folder:
        output_of(sys.executable, SHARED / "conformance/synthetic.py", "yolov4-tiny", folder)
        cfg, weights, video = folder / "yolov4-tiny.cfg", folder / "yolov4-tiny.weights", folder / "looped.mp4"
        loop = ("-stream_loop", -1, "-i", SHARED / "videos/highway-720p.mp4")
        output_of("ffmpeg", "-v", "error", *loop, "-an", "-c", "copy", "-frames:v", options.frames, video)
        rounds = [
            (network_fps(cfg, weights, options.frames // 3 + 1), demo_fps(cfg, weights, video, options.frames))
            for _ in range(options.rounds)
        ]
        python = python_fps(cfg, weights, video)
    network, demo = map(max, zip(*rounds))
    print(f"demo {demo:.1f} FPS, the network alone {network:.1f} FPS, Python with OpenCV {python:.1f} FPS")
    require(
        demo >= LEAST_OF_NETWORK * network and demo >= LEAST_OVER_PYTHON * python,
        f"{demo / network:.2f} of the network's (at least {LEAST_OF_NETWORK}), "
        f"and {demo / python:.2f} times Python's (at least {LEAST_OVER_PYTHON})",
    )


if __name__ == "__main__":
    main()
