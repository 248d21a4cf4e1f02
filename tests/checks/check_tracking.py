#!/usr/bin/env python3
"""Measures the tracker and the line counter of the installed package. check_tracking.sh installs all it needs.

scenes     IDF1 on generated scenes, against supervision's ByteTrack given the same detections
crossings  the vehicles that cross the middle of car-detection.mp4, against a model-labelled list; needs ../shared
"""

from __future__ import annotations

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, Callable, Iterator, NamedTuple

import av
import detector
import numpy as np
from rig import ROOT, SHARED, exit_status, judge, skip

WIDTH, HEIGHT, FRAMES = 1280, 720, 200
IDF1_TOLERANCE = 0.01
RESTART_FRAMES = 50
LEAST_IDF1 = 0.2  # Two trackers that report nothing would agree too.
FRAME_TOLERANCE = 6  # Half a second: the list was read from every fifth frame, and a count waits for clearance.
PLACE_TOLERANCE = 0.1  # Of the width, which tells the lanes apart.

Array = Any


class Scene(NamedTuple):
    name: str
    objects: int
    speed: float  # In widths of the object for each frame.
    turning: float = 0.01  # Radians for each frame.
    noise: float = 0.03  # In sizes of the box.
    score: float = 0.8
    false_boxes: float = 0.3  # For each frame.
    gaps: float = 0.01  # The chance in each frame that an occlusion of 3 to 15 frames begins.


SCENES = [
    Scene("few objects that cross", 8, 0.08),
    Scene("a crowd", 40, 0.05),
    Scene("fast", 12, 0.3),
    Scene("swerving", 15, 0.12, turning=0.12),
    Scene("often hidden", 15, 0.08, gaps=0.04),
    Scene("noisy boxes", 15, 0.08, noise=0.08, false_boxes=2),
    Scene("low scores", 15, 0.08, score=0.4, false_boxes=1),
    Scene("almost still", 25, 0.01, noise=0.05),
]


def areas(boxes: Array) -> Array:
    return np.prod(boxes[:, 2:4] - boxes[:, :2], axis=1)


def shared_areas(a: Array, b: Array) -> Array:
    sides = np.minimum(a[:, None, 2:4], b[None, :, 2:4]) - np.maximum(a[:, None, :2], b[None, :, :2])
    return np.prod(sides.clip(0), axis=2)


def generate(scene: Scene, seed: int) -> Iterator[tuple[Array, Array, Array]]:
    """For each frame: the true ids, their boxes, and a detector's rows. Each path aims at the middle."""
    random = np.random.default_rng(seed)
    count, picture = scene.objects, np.array([WIDTH, HEIGHT])
    size = random.uniform(35, 80, (count, 1)) * np.c_[np.ones(count), random.uniform(0.7, 2.4, count)]
    heading = random.uniform(0, 2 * np.pi, count)
    speed = scene.speed * size[:, :1] * random.uniform(0.5, 1.5, (count, 1))
    growth = random.normal(1, 0.001, (count, 1))
    frames_to_middle = random.uniform(0, FRAMES, (count, 1))
    centre = random.uniform(0.2, 0.8, (count, 2)) * picture
    centre -= np.c_[np.cos(heading), np.sin(heading)] * speed * frames_to_middle
    hidden_for, ids, was_inside = np.zeros(count), np.arange(count), np.zeros(count, bool)
    for _ in range(FRAMES):
        heading += random.normal(0, scene.turning, count) * was_inside
        centre += np.c_[np.cos(heading), np.sin(heading)] * speed
        size *= growth
        inside = ((centre > 0) & (centre < picture)).all(axis=1)
        ids = np.where(was_inside & ~inside, ids + count, ids)  # What comes back is a new object.
        was_inside = inside
        boxes = np.c_[centre - size / 2, centre + size / 2]
        in_front = boxes[None, :, 3] > boxes[:, None, 3]
        covered = (shared_areas(boxes, boxes) * in_front).max(axis=1) / areas(boxes)
        hidden_for = np.where(random.random(count) < scene.gaps, random.integers(3, 16, count), hidden_for - 1)
        scores = random.normal(scene.score, 0.1, count) * (1 - covered)
        seen = inside & (hidden_for <= 0) & (scores > 0.1) & (random.random(count) > 0.03)
        noisy = boxes + random.normal(0, scene.noise, (count, 4)) * np.c_[size, size]

        false_count = random.poisson(scene.false_boxes)
        corner = random.uniform(0, 0.9, (false_count, 2)) * picture
        false = np.c_[corner, corner + random.uniform(30, 120, (false_count, 2)), random.uniform(0.1, 0.5, false_count)]
        rows = np.r_[np.c_[noisy, scores.clip(0, 1)][seen], false]
        rows[:, :4] = rows[:, :4].clip(0, np.r_[picture, picture])
        rows = np.c_[rows, np.zeros(len(rows))].astype(np.float32)
        yield ids[inside], boxes[inside].clip(0, np.r_[picture, picture]), random.permutation(rows)


Update = Callable[[Array], "tuple[Array, Array]"]


def our_tracker() -> Update:
    tracker = detector.Tracker()

    def update(rows: Array) -> tuple[Array, Array]:
        boxes = tracker.update(detector.Boxes(rows, (HEIGHT, WIDTH)))
        return np.asarray(boxes.id), boxes.xyxy.numpy()

    return update


def restarting_tracker() -> Update:
    tracker, frames = our_tracker(), 0

    def update(rows: Array) -> tuple[Array, Array]:
        nonlocal tracker, frames
        frames += 1
        if frames % RESTART_FRAMES == 0:
            tracker = our_tracker()
        return tracker(rows)

    return update


def their_tracker() -> Update:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It announces that ByteTrack is moving to another package.
        import supervision  # type: ignore[import-not-found, import-untyped, unused-ignore]

        tracker = supervision.ByteTrack()

    def update(rows: Array) -> tuple[Array, Array]:
        found = supervision.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
        tracked = tracker.update_with_detections(found)
        return tracked.tracker_id, tracked.xyxy

    return update


def idf1(update: Update, frames: list[tuple[Array, Array, Array]]) -> float:
    import motmetrics  # type: ignore[import-not-found, import-untyped, unused-ignore]

    events = motmetrics.MOTAccumulator(auto_id=True)
    for true_ids, true_boxes, rows in frames:
        ids, boxes = update(rows)
        shared = shared_areas(true_boxes, boxes)
        iou = shared / (areas(true_boxes)[:, None] + areas(boxes) - shared)
        events.update(true_ids, ids, np.where(iou >= 0.5, 1 - iou, np.nan))
    return float(motmetrics.metrics.create().compute(events, metrics=["idf1"], return_dataframe=False)["idf1"])


def check_scenes(seeds: range) -> bool:
    print(
        f"      {'IDF1, mean of ' + str(len(seeds)) + ' seeds':26} {'ours':>6} {'supervision':>12} {'worst seed':>11}"
    )
    passed = True
    for scene in SCENES:
        videos = (list(generate(scene, seed)) for seed in seeds)
        ours, theirs = np.array([(idf1(our_tracker(), v), idf1(their_tracker(), v)) for v in videos]).T
        good = ours.mean() >= max(theirs.mean() - IDF1_TOLERANCE, LEAST_IDF1)
        figures = f"{ours.mean():6.3f} {theirs.mean():12.3f} {min(ours - theirs):+11.3f}"
        print(f"{'ok' if good else 'FAIL':4}  {scene.name:26} {figures}", flush=True)
        passed &= good
    frames = list(generate(SCENES[0], 0))
    steady, restarted = idf1(our_tracker(), frames), idf1(restarting_tracker(), frames)
    what = f"control: a tracker that restarts every {RESTART_FRAMES} frames falls from {steady:.3f} to {restarted:.3f}"
    return bool(judge(restarted < steady - IDF1_TOLERANCE, what)) and passed


class Crossing(NamedTuple):
    frame: int
    direction: str
    x: float

    def matches(self, other: Crossing) -> bool:
        near = abs(self.frame - other.frame) <= FRAME_TOLERANCE and abs(self.x - other.x) <= PLACE_TOLERANCE
        return near and self.direction == other.direction


def crossings_of(results: list[detector.Result]) -> list[Crossing]:
    """When each count rose, and where: at the track that has been beyond the line longest without being counted."""
    crossings: list[Crossing] = []
    sides: dict[int, str] = {}
    changed: dict[int, float] = {}
    for frame, result in enumerate(results, 1):
        assert result.counts is not None and result.boxes.id is not None
        for track, (x, y, _, _) in zip(result.boxes.id.tolist(), result.boxes.xywhn.tolist()):
            side = "down" if y > 0.5 else "up"
            if sides.setdefault(track, side) != side:
                sides[track], changed[track] = side, x
        line = result.counts.lines[0]
        for direction, counts in ("down", line.forward), ("up", line.backward):
            for _ in range(sum(counts.values()) - sum(crossing.direction == direction for crossing in crossings)):
                track = next(track for track in changed if sides[track] == direction)
                crossings.append(Crossing(frame, direction, changed.pop(track)))
    return crossings


def is_seen(crossing: Crossing, plain: list[detector.Result]) -> bool:
    """Whether the detector alone, at its default threshold, has a box in that lane both before and after the line."""
    reach = 20  # Frames: about half the time for which a vehicle is in the picture.
    near = plain[max(crossing.frame - reach, 0) : crossing.frame + reach]
    boxes = [box for result in near for box in result.boxes.xywhn.tolist()]
    return len({y > 0.5 for x, y, _, _ in boxes if abs(x - crossing.x) <= PLACE_TOLERANCE}) == 2


def program_agrees(program: Path, files: list[Path], results: list[detector.Result]) -> bool:
    """On a lossless copy of the package's frames, since OpenCV and PyAV need not convert colours alike."""
    with tempfile.TemporaryDirectory() as folder:
        out, video = Path(folder, "out.jsonl"), Path(folder, "copy.avi")
        with av.open(str(video), "w") as file:
            stream = file.add_stream("rawvideo", 25)
            assert isinstance(stream, av.VideoStream)
            stream.height, stream.width = results[0].orig_shape
            stream.pix_fmt = "bgr24"
            for result in results:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(result.orig_img, format="bgr24")))
        flags = ["-device", "cpu", "-dont_show", "-track", "-count_line", "0,0.5,1,0.5", "-out", str(out)]
        subprocess.run([program, "demo", *files, video, *flags], check=True, capture_output=True)
        frames = [json.loads(line) for line in out.read_text().splitlines()]
    theirs = [{found["track_id"] for found in frame["objects"]} for frame in frames]
    ours = [{row["track_id"] for row in result.summary()} for result in results]
    same = sum(a == b for a, b in zip(ours, theirs))
    return bool(
        judge(ours == theirs and any(ours), f"the program has the package's ids in {same} of {len(ours)} frames")
    )


def check_crossings(program: Path | None) -> bool:
    files = [
        SHARED / "models" / name for name in ("yolo-fastest-1.1-xl.cfg", "yolo-fastest-1.1-xl.weights", "coco.names")
    ]
    video = SHARED / "videos/car-detection.mp4"
    model = detector.Detector(files[0], files[1], files[2], device="cpu", threads=1)
    results, plain = model.track(video, count_line=(0, 0.5, 1, 0.5)), model(video)
    counted = crossings_of(results)
    passed, matched = True, 0
    with open(ROOT / "tests/vision/car-detection.csv") as file:
        rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
    for row in rows:
        listed = Crossing(int(row["frame"]), row["direction"], float(row["x"]))
        match = next((crossing for crossing in counted if crossing.matches(listed)), None)
        if match is not None:
            counted.remove(match)
            matched += 1
            status, outcome = "ok", f"counted in frame {match.frame}"
        elif is_seen(listed, plain):
            passed, status, outcome = False, "FAIL", "detected, but not counted"
        else:
            status, outcome = "-", "the detector does not see it on both sides of the line"
        print(f"{status:4}  {row['vehicle']}, {listed.direction} in frame {listed.frame}: {outcome}")
    for crossing in counted:
        print(f"FAIL  counted, but not in the list: {crossing}")
    print(f"      {matched} of {len(rows)} counted, and {len(counted)} too many: {results[-1].counts}")
    return (program is None or program_agrees(program, files, results)) and passed and matched > 0 and not counted


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["scenes", "crossings"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--program", type=Path, help="also check that this `detector` gives the same ids")
    arguments = parser.parse_args()
    if arguments.check == "scenes":
        return not check_scenes(range(arguments.seeds))
    if not SHARED.joinpath("videos").is_dir():
        return exit_status([skip("the tracks of a traffic video")])
    return not check_crossings(arguments.program and arguments.program.resolve())


if __name__ == "__main__":
    sys.exit(main())
