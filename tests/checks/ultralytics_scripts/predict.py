"""Predicting, in the ways that Ultralytics' manual shows. It writes what it read to found.json."""

import json
import sys
from pathlib import Path
from typing import Any, Callable

import numpy as np
from PIL import Image
from ultralytics import YOLO

model = YOLO(sys.argv[1])
pictures = sorted(str(path) for path in Path("pictures").iterdir())
image = Image.open(pictures[-1]).convert("RGB")
calls: dict[str, Callable[[], Any]] = {
    "a list of files": lambda: model(pictures),
    "a folder, streamed": lambda: model("pictures", stream=True, verbose=False),
    "a pattern, with limits": lambda: model.predict(source="pictures/*.png", conf=0.4, iou=0.5, max_det=3),
    "some classes": lambda: model.predict(pictures, classes=[0], agnostic_nms=True, device="cpu", imgsz=640),
    "a PIL image": lambda: model.predict(source=image),
    "an array": lambda: model(np.ascontiguousarray(np.asarray(image)[..., ::-1])),
    "a video": lambda: model("people.mp4", stream=True, vid_stride=300, save=True, name="video"),
    "saving": lambda: model.predict("pictures", save=True, save_txt=True, save_conf=True, save_crop=True),
    "saving again": lambda: YOLO(sys.argv[1]).predict(image, save=True, show_labels=False, line_width=2),
    "saving in a project": lambda: model(pictures[-1], save_txt=True, project="site", name="day", exist_ok=True),
}

found: dict[str, Any] = {}
for title, call in calls.items():
    found[title] = []
    for result in call():
        rows = []
        for index, box in enumerate(result.boxes):
            row = {"box": box.xyxy[0].cpu().numpy().tolist(), "conf": box.conf.item(), "cls": model.names[int(box.cls)]}
            if result.masks is not None:
                row["outline"] = result.masks.xy[index].tolist()
            if result.keypoints is not None:
                row["points"] = result.keypoints.xy[index].tolist()
            rows.append(row)
        assert result.probs is None and result.plot().shape[:2] == result.orig_shape
        assert [row["name"] for row in json.loads(result.to_json())] == [row["cls"] for row in rows]
        assert len(result.to_df()) == len(rows)
        found[title].append(rows)
Path("found.json").write_text(json.dumps(found))
