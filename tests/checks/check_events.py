#!/usr/bin/env python3
"""Counts what crosses the middle of a video, and compares -events with a list of the crossings.

    tests/checks/check_events.py PROGRAM [FLAG]...

One video is generated, and has squares that a made model finds. The other is car-detection.mp4 of the reference data,
with the built-in model.
"""

from __future__ import annotations

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

from rig import ROOT, SHARED, Result, exit_status, judge, skip

sys.path.append(str(ROOT / "tests/checks/video"))

from video_rig import paint_cells, write_cell_model  # noqa: E402

VIDEO = SHARED / "videos/car-detection.mp4"
EVENTS = {"down": "forward", "up": "backward"}
FRAME_TOLERANCE = 10  # A crossing counts only once the centre is clear of the line.
FRAMES_IN_A_ROW = 4
# In a grid of 8 by 8: each square's first frame, its column, and the rows that it passes. The last turns back in time.
SQUARES = [(0, 1, "01234567"), (12, 6, "76543210"), (70, 1, "76543210"), (84, 6, "01234567"), (150, 3, "01232100")]


def write_squares(path: Path) -> list[dict[str, str]]:
    """Returns the crossings."""
    frames: list[set[int]] = [set() for _ in range(SQUARES[-1][0] + 8 * FRAMES_IN_A_ROW)]
    listed = []
    for start, column, rows in SQUARES:
        for age in range(len(rows) * FRAMES_IN_A_ROW):
            frames[start + age].add(8 * int(rows[age // FRAMES_IN_A_ROW]) + column)
        if direction := {"34": "down", "43": "up"}.get(rows[3:5]):
            listed.append({"vehicle": "square", "direction": direction, "frame": str(start + 4 * FRAMES_IN_A_ROW + 1)})
    path.write_bytes(b"YUV4MPEG2 W64 H64 F25:1\n" + b"".join(b"FRAME\n" + paint_cells(each, 64, 64) for each in frames))
    return listed


def check_video(files: list[str], name: str, listed: list[dict[str, str]], folder: Path) -> list[Result]:
    events = folder / f"{name}.csv"
    flags = ["-dont_show", "-count_line", "middle=0,0.5,1,0.5", "-events", str(events), *sys.argv[2:]]
    run = subprocess.run([sys.argv[1], "demo", *files, *flags], check=True, stdout=subprocess.PIPE, text=True)
    text, summary = events.read_text(), run.stdout.splitlines()[-1]
    print(text + summary)

    rows = list(csv.DictReader(text.splitlines()))
    tracks = {row["track_id"] for row in rows if row["name"] == name}
    down, up = (sum(crossing["direction"] == direction for crossing in listed) for direction in EVENTS)
    results = [
        judge(len(rows) == len(listed) > 0, f"there are {len(listed)} rows"),
        judge(len(tracks) == len(listed), f"each is a {name} with a track of its own"),
        judge(summary.endswith(f"forward {down} ({name} {down}), backward {up} ({name} {up})"), "the summary agrees"),
    ]
    for crossing in listed:
        frames = [int(row["frame_id"]) for row in rows if row["event"] == EVENTS[crossing["direction"]]]
        near = any(abs(frame - int(crossing["frame"])) <= FRAME_TOLERANCE for frame in frames)
        results.append(judge(near, "the {vehicle} goes {direction} near frame {frame}".format_map(crossing)))
    return results


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as name:
        folder, squares = Path(name), Path(name, "squares.y4m")
        files = [*write_cell_model(folder, "square", box_cells=3), str(squares)]
        results = check_video(files, "square", write_squares(squares), folder)
        if VIDEO.exists():
            with open(ROOT / "tests/vision/car-detection.csv") as file:
                listed = list(csv.DictReader(line for line in file if not line.startswith("#")))
            results += check_video([str(VIDEO)], "car", listed, folder)
        else:
            results.append(skip("the events of a traffic video"))
    return exit_status(results)


if __name__ == "__main__":
    sys.exit(main())
