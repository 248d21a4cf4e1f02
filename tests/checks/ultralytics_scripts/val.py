"""Validating, in the ways that Ultralytics' manual shows. It writes what it read to found.json."""

import json
import sys
from pathlib import Path
from typing import Any, Callable

from ultralytics import YOLO

model = YOLO(sys.argv[1])
calls: dict[str, Callable[[], Any]] = {
    "the defaults": lambda: model.val(data="data.yaml"),
    "other limits": lambda: model.val(data="data.yaml", split="test", batch=1, conf=0.25, iou=0.6, plots=False),
}

found: dict[str, Any] = {}
for title, call in calls.items():
    metrics = call()
    box = metrics.box
    found[title] = {
        "means": {"map": box.map, "map50": box.map50, "map75": box.map75, "mp": box.mp, "mr": box.mr},
        "by class": {"maps": box.maps.tolist(), "ap50": box.ap50.tolist(), "p": box.p.tolist(), "r": box.r.tolist()},
        "exact": {
            "classes": [metrics.names[index] for index in metrics.ap_class_index],
            "instances": [int(row["Instances"]) for row in metrics.summary()],
            "images": [int(row["Images"]) for row in metrics.summary()],
            "results_dict": list(metrics.results_dict),
            "speed": list(metrics.speed),
            "confusion_matrix": metrics.confusion_matrix.matrix.shape,
            "save_dir": str(Path(metrics.save_dir).relative_to(Path.cwd())),
        },
    }
Path("found.json").write_text(json.dumps(found))
