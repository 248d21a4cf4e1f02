"""What Ultralytics has and this package has not, each with what to use instead."""

from __future__ import annotations

DUMP = "`detector dump` writes a layer's output"
CALLBACKS = "loop over predict(source, stream=True) instead"
NO_MODULE = "there is no PyTorch module; the model itself has names, task, imgsz and info()"
DETECTORS_ONLY = "YOLO runs ONNX exports of YOLO detectors, with masks, keypoints or rotated boxes"

CALL_KEYWORDS = ("conf", "iou", "classes", "max_det", "agnostic_nms")  # YOLOv5's scripts set them on the model.

OF_MODELS = {
    "tune": "call train() with each lr0 and imgsz, and compare what it returns",
    "benchmark": "`detector bench MODEL` times it, and val() scores it",
    "embed": DUMP,
    "calibrate": "half=True is the fastest arithmetic, and needs no calibration",
    "load": "make a new model from that file",
    "save": "export() writes ONNX, and train() leaves its weights in model.trainer.save_dir",
    "reset_weights": "`detector-train DATA CFG` starts from random weights",
    "set_classes": "call set_classes in Ultralytics before the export, or keep some with predict(classes=[...])",
    "overrides": "give the keywords to each call, or in a file as config=",
    **dict.fromkeys(("add_callback", "clear_callback", "reset_callbacks", "callbacks"), CALLBACKS),
    **dict.fromkeys(("model", "ckpt", "parameters", "state_dict", "transforms"), NO_MODULE),
}

OF_RESULTS = {
    "update": "index the result, as in result[mask], or assign a detector.Boxes to result.boxes",
    "new": "result[:0] is the same picture without boxes",
    "tojson": "it is called to_json",
    **dict.fromkeys(("to_xml", "to_html", "to_sql"), "pandas.DataFrame(result.summary()) has it"),
}

OF_PACKAGE = {
    **dict.fromkeys(("RTDETR", "NAS", "SAM", "FastSAM", "YOLOWorld", "YOLOE"), DETECTORS_ONLY),
    "solutions": "track() counts with count_line and count_zone, and plot() blurs and draws trails",
    "settings": "there is no telemetry to turn off, and `project` moves the runs folder",
    "checks": "detector.devices() lists the devices",
    "download": "detector.pull() fetches a model",
}


def no_attribute(owner: object, name: str, alternatives: dict[str, str]) -> AttributeError:
    advice = f"; {alternatives[name]}" if name in alternatives else ""
    return AttributeError(f"{type(owner).__name__!r} object has no attribute {name!r}{advice}")
