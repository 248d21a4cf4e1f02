"""Running an ONNX file in other engines: on the CPU, with their telemetry off. peers.txt lists the packages.

With `exact` an engine is held to FP32. Without, it takes the precision that it comes with, such as BF16.
"""

from __future__ import annotations

import importlib
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any, Callable, List

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Forward = Callable[[], List[Array]]
UNCONVERTED = "pnnx could not convert the network"


class Mismatch(Exception):
    pass


def run(*command: object, folder: Path | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode != 0:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise Mismatch(f"exit {done.returncode}: {last_line}")
    return done.stdout


def relative_error(values: Array, expected: Array) -> float:
    """The RMS difference over the spread of what is expected; infinity if the shapes differ or are empty."""
    if values.shape != expected.shape or not expected.size:
        return float("inf")
    return float(np.sqrt(np.mean(np.square(values - expected, dtype=np.float64))) / (expected.std() or 1))


def declared_shapes(model: Path) -> dict[str, list[int]]:
    """Of the input, then of each output."""
    import onnx

    graph = onnx.load(model).graph
    ends = (*graph.input, *graph.output)
    return {end.name: [dim.dim_value for dim in end.type.tensor_type.shape.dim] for end in ends}


def import_engine(name: str) -> ModuleType:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # It would report the import itself.
    return importlib.import_module("cv2" if name == "opencv" else name)


def onnxruntime_session(model: Path, threads: int) -> Any:
    onnxruntime = import_engine("onnxruntime")
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])


def open_onnxruntime(model: Path, outputs: list[str], image: Array, threads: int, exact: bool = True) -> Forward:
    session = onnxruntime_session(model, threads)
    return lambda: list(session.run(outputs, {"input": image}))


def open_openvino(model: Path, outputs: list[str], image: Array, threads: int, exact: bool = True) -> Forward:
    openvino = import_engine("openvino")
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or it may take fewer threads than the others do.
    }
    if exact:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = openvino.Core().compile_model(str(model), "CPU", settings).create_infer_request()

    def forward() -> list[Array]:
        results = request.infer([image], share_inputs=True, share_outputs=True)
        return [results[name] for name in outputs]

    return forward


def open_opencv(model: Path, outputs: list[str], image: Array, threads: int, exact: bool = True) -> Forward:
    cv2 = import_engine("opencv")
    cv2.setNumThreads(threads)
    network = cv2.dnn.readNetFromONNX(str(model))

    def forward() -> list[Array]:
        network.setInput(image)
        return [np.asarray(output) for output in network.forward(outputs)]

    return forward


def open_ncnn(model: Path, outputs: list[str], image: Array, threads: int, exact: bool = True) -> Forward:
    """It reads what peer_forms.write_ncnn has put beside the model."""
    ncnn = import_engine("ncnn")
    network = ncnn.Net()
    options = network.opt
    options.num_threads = threads
    options.use_vulkan_compute = False
    if exact:
        options.use_bf16_storage = options.use_fp16_storage = False
        options.use_fp16_packed = options.use_fp16_arithmetic = False
    if network.load_param(str(model.with_suffix(".param"))) or network.load_model(str(model.with_suffix(".bin"))):
        raise Mismatch(UNCONVERTED)

    def forward() -> list[Array]:
        extractor = network.create_extractor()
        extractor.input("in0", ncnn.Mat(image[0]).clone())
        return [np.array(extractor.extract(f"out{index}")[1])[None] for index in range(len(outputs))]

    return forward


# Those that read an ONNX file as it is.
ENGINES = {"onnxruntime": open_onnxruntime, "openvino": open_openvino, "opencv": open_opencv}
