#!/usr/bin/env python3
"""Counts the cars of car-detection.mp4 with the built-in model, and compares -events with the list of crossings.

tests/checks/check_events.py PROGRAM [FLAG]...
"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
VIDEO = ROOT.parent / "shared/videos/car-detection.mp4"
EVENTS = {"down": "forward", "up": "backward"}
FRAME_TOLERANCE = 10  # A crossing counts only once the centre is clear of the line.


def main() -> int:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    if not VIDEO.exists():
        print("skipped: the video is in ../shared, which is absent")
        return 0
    with open(ROOT / "tests/vision/car-detection.csv") as file:
        listed = list(csv.DictReader(line for line in file if not line.startswith("#")))
    with tempfile.TemporaryDirectory() as folder:
        events = Path(folder, "events.csv")
        flags = ["-dont_show", "-count_line", "middle=0,0.5,1,0.5", "-events", str(events), *sys.argv[2:]]
        run = subprocess.run([sys.argv[1], "demo", VIDEO, *flags], check=True, stdout=subprocess.PIPE, text=True)
        text = events.read_text()
    summary = run.stdout.splitlines()[-1]
    print(text + summary)

    rows = list(csv.DictReader(text.splitlines()))
    checks = {
        f"there are {len(listed)} rows": len(rows) == len(listed),
        "each is a car with a track of its own": len({r["track_id"] for r in rows if r["name"] == "car"}) == len(rows),
        "the summary agrees": summary.endswith("forward 2 (car 2), backward 2 (car 2)"),
    }
    for crossing in listed:
        checks[f"the {crossing['vehicle']} goes {crossing['direction']} near frame {crossing['frame']}"] = any(
            row["event"] == EVENTS[crossing["direction"]]
            and abs(int(row["frame_id"]) - int(crossing["frame"])) <= FRAME_TOLERANCE
            for row in rows
        )
    for what, passed in checks.items():
        print(f"{'ok' if passed else 'FAIL':4}  {what}")
    return 0 if all(checks.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
