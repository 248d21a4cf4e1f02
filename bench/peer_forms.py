"""An ONNX file converted for ncnn, and quantized to INT8."""

from __future__ import annotations

import importlib.util
import logging
import subprocess
from pathlib import Path

from peers import Array, import_engine

# With every operation in INT8, or only the convolutions. Which is faster depends on the engine and the network.
INT8_FORMS = ("int8.onnx", "int8-convolutions.onnx")


def find_pnnx() -> Path | None:
    """The converter's program, if ncnn is installed too. Importing its package would need PyTorch."""
    package = importlib.util.find_spec("pnnx")
    if package is None or package.origin is None or importlib.util.find_spec("ncnn") is None:
        return None
    return Path(package.origin).with_name("pnnx")


def write_ncnn(pnnx: Path, model: Path, image: Array) -> None:
    """A network that pnnx cannot convert shows when ncnn loads it."""
    shape = ",".join(map(str, image.shape))
    files = [f"ncnnparam={model.stem}.param", f"ncnnbin={model.stem}.bin"]
    command = [str(pnnx), model.name, f"inputshape=[{shape}]", "fp16=0", *files]
    subprocess.run(command, cwd=model.parent, capture_output=True, check=False)


class OneInput:
    def __init__(self, image: Array) -> None:
        self.feeds = iter([{"input": image}])

    def get_next(self) -> dict[str, Array] | None:
        return next(self.feeds, None)


def write_int8(model: Path, image: Array) -> None:
    """Writes INT8_FORMS beside the model. They are calibrated on the timed input, so they show speed, not accuracy."""
    import_engine("onnxruntime").disable_telemetry_events()
    quantization = import_engine("onnxruntime.quantization")
    logging.disable(logging.WARNING)
    convolutions = {"op_types_to_quantize": ["Conv"], "extra_options": {"OpTypesToExcludeOutputQuantization": ["Conv"]}}
    for name, options in zip(INT8_FORMS, ({}, convolutions)):
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            model, model.with_name(name), OneInput(image), per_channel=True, activation_type=unsigned, **options
        )
