"""Tracking, in the ways that Ultralytics' manual shows. It writes what it read to found.json."""

import json
import sys
from pathlib import Path
from typing import Any, Callable, Iterator

import cv2
from ultralytics import YOLO


def frame_by_frame() -> Iterator[Any]:
    model = YOLO(sys.argv[1])
    capture = cv2.VideoCapture("clip.mp4")
    while capture.isOpened():
        success, frame = capture.read()
        if not success:
            break
        yield model.track(frame, persist=True, tracker="bytetrack.yaml", verbose=False)[0]


calls: dict[str, Callable[[], Any]] = {
    "a loop with persist": frame_by_frame,
    "a saved video": lambda: YOLO(sys.argv[1]).track(
        source="clip.mp4", conf=0.3, iou=0.5, tracker="bytetrack.yaml", stream=True, save=True, save_txt=True
    ),
    "the default tracker": lambda: YOLO(sys.argv[1]).track("clip.mp4"),
}

found: dict[str, Any] = {}
for title, call in calls.items():
    found[title] = []
    for result in call():
        rows = []
        if result.boxes and result.boxes.is_track:
            for *box, track_id, conf, class_id in result.boxes.data.tolist():
                rows.append({"box": box, "conf": conf, "cls": result.names[int(class_id)], "id": int(track_id)})
            assert result.boxes.id.int().cpu().tolist() == [row["id"] for row in rows]
        found[title].append(rows)
Path("found.json").write_text(json.dumps(found))
