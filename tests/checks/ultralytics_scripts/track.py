"""Tracking, in the ways that Ultralytics' manual shows. It writes what it read to found.json."""

import json
import sys
from itertools import islice
from pathlib import Path
from typing import Any, Callable, Iterator

import cv2
from ultralytics import YOLO

Path("own.yaml").write_text(
    "tracker_type: bytetrack\ntrack_high_thresh: 0.5\ntrack_low_thresh: 0.2\nnew_track_thresh: 0.6\n"
    "track_buffer: 2\nmatch_thresh: 0.7\nfuse_score: False\n"
)


def frame_by_frame(video: str, tracker: str, frames: range) -> Iterator[Any]:
    """Two of every 20 frames are black, so that tracks are lost and found."""
    model = YOLO(sys.argv[1])
    capture = cv2.VideoCapture(video)
    for index in range(frames.stop):
        success, frame = capture.read()
        if success and index in frames:
            frame *= index // frames.step % 20 < 18
            yield model.track(frame, persist=True, tracker=tracker, verbose=False)[0]


def track(source: str, **keywords: Any) -> Any:
    return YOLO(sys.argv[1]).track(source=source, tracker="bytetrack.yaml", **keywords)


calls: dict[str, Callable[[], Any]] = {
    "a loop with persist": lambda: frame_by_frame("people.mp4", "bytetrack.yaml", range(0, 700, 5)),
    "a file of settings": lambda: frame_by_frame("people.mp4", "own.yaml", range(700, 1000, 5)),
    "a stride": lambda: islice(track("people.mp4", vid_stride=10, stream=True), 60),
    "a folder": lambda: track("pictures"),
}
if YOLO(sys.argv[1]).task == "detect":
    calls["a saved video"] = lambda: track("clip.mp4", conf=0.3, iou=0.5, stream=True, save=True, save_txt=True)
    calls["a road that is often empty"] = lambda: track("cars.mp4", stream=True)
    calls["the default tracker"] = lambda: YOLO(sys.argv[1]).track("clip.mp4")

found: dict[str, Any] = {}
for title, call in calls.items():
    found[title] = []
    for result in call():
        rows = []
        for *box, conf, class_id in result.boxes.data.tolist():
            track_id = int(box.pop()) if result.boxes.is_track else None
            rows.append({"box": box, "conf": conf, "cls": result.names[int(class_id)], "id": track_id})
        if result.boxes and result.boxes.is_track:
            assert result.boxes.id.int().cpu().tolist() == [row["id"] for row in rows]
        for row, points in zip(rows, result.keypoints.xy.tolist() if result.keypoints else []):
            row["points"] = points
        for row, outline in zip(rows, result.masks.xy if result.masks else []):
            row["outline"] = outline.tolist()
        found[title].append(rows)
Path("found.json").write_text(json.dumps(found))
