"""`Detector.export`."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any, Literal, Mapping, Sequence, TypedDict

from . import _engine
from ._checks import name_list
from ._files import FilePath, OutputGuard, prepare_output
from ._keywords import Fixed, checked

OPSET = 13
FP32 = "the file holds FP32, and half=True runs it in 16 bits"
FIXED = {
    "half": Fixed(False, FP32),
    "int8": Fixed(False, FP32),
    "quantize": Fixed(32, FP32),
    "dynamic": Fixed(False, "the file has one input size; export once for each imgsz"),
    "batch": Fixed(1, "the file is for one picture; this package runs it at any batch"),
    "nms": Fixed(False, "the file gives the boxes before NMS, which this package applies when it runs it"),
    "opset": Fixed(OPSET, "onnx.version_converter changes a file's opset"),
}
CONVERTERS = {"engine": "trtexec", "tensorrt": "trtexec", "openvino": "ovc", "ncnn": "pnnx", "tflite": "onnx2tf"}


class ExportOptions(TypedDict, total=False):
    out: FilePath
    imgsz: int | Sequence[int]
    raw: bool
    simplify: bool  # The graph is simplified either way.
    opset: Literal[13]


def checked_options(format: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if format.lower() != "onnx":
        tool = CONVERTERS.get(format.lower(), "that format's own tool")
        raise ValueError(f'format is {format!r}; export with format="onnx", and convert that file with {tool}')
    return checked(given, ("out", "imgsz", "raw"), FIXED, ignored=("simplify", "device", "verbose"))


def export(model: _engine.Model, names: Mapping[int, str], out: FilePath, raw: bool, guard: OutputGuard) -> str:
    path = prepare_output(os.path.expanduser(out), guard)
    with tempfile.TemporaryDirectory() as folder:  # The engine takes names from a file, and these may be a list's.
        file = Path(folder, "model.names")
        file.write_text("".join(f"{name}\n" for name in name_list(names)), encoding="utf-8")
        model.export(path, str(file), raw)
    return path
