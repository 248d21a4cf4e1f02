"""Small ONNX graphs, and what ONNX Runtime and `detector` make of them. DETECTOR names the program."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

onnxruntime.disable_telemetry_events()
onnxruntime.set_default_logger_severity(3)

DETECTOR = Path(os.environ.get("DETECTOR", "detector")).resolve()
FLAGS = os.environ.get("DETECTOR_FLAGS", "-device cpu").split()
FLOAT, INT64 = TensorProto.FLOAT, TensorProto.INT64
# The operator set from which an attribute is an input instead.
BECAME_INPUT = {"Squeeze": 13, "Unsqueeze": 13, "Split": 13, "ReduceSum": 13}
BECAME_INPUT.update({f"Reduce{kind}": 18 for kind in ("Max", "Min", "Mean", "Prod")})


class Graph:
    def __init__(self, dims=(1, 3, 24, 32), opset=13, declared=None):
        self.dims, self.opset, self.declared = list(dims), opset, list(declared or dims)
        self.nodes, self.constants, self.metadata = [], [], {}
        self.random = np.random.default_rng(1)
        self.channels = {"images": dims[1]}

    def constant(self, values):
        values = np.asarray(values)
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values.astype("f4") if values.dtype == "f8" else values, name))
        return name

    def normal(self, *dims):
        return self.random.normal(size=dims)

    def op(self, kind, *inputs, count=1, **attributes):
        for moved in "axes", "split":
            if moved in attributes and self.opset >= BECAME_INPUT.get(kind, 99):
                inputs += (attributes.pop(moved),)
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        outputs = [f"t{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(kind, names, outputs, f"/{kind}_{len(self.nodes)}", **attributes))
        self.channels[outputs[0]] = self.channels.get(names[0]) if names else None
        return outputs[0] if count == 1 else outputs

    def conv(self, x, filters, size=1, channels=None, gain=1.0, bias=0.0, **attributes):
        depth = (channels or self.channels[x]) // attributes.get("group", 1)
        height, width = size if isinstance(size, tuple) else (size, size)
        weights = self.normal(filters, depth, height, width) * gain / np.sqrt(depth * height * width)
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [height // 2, width // 2] * 2)
        out = self.op("Conv", x, weights, self.normal(filters) / 4 + bias, **attributes)
        self.channels[out] = filters
        return out

    def silu(self, x):
        return self.op("Mul", x, self.op("Sigmoid", x))

    def cut(self, x, first, end, axis):
        return self.op("Slice", x, [first], [end], [axis])

    def model(self, *outputs):
        images = helper.make_tensor_value_info("images", FLOAT, self.declared)
        results = [helper.make_empty_tensor_value_info(name) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", [images], results, self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=8)
        helper.set_model_props(model, {key: str(value) for key, value in self.metadata.items()})
        return onnx.shape_inference.infer_shapes(model)


def picture(height, width):
    """RGB, with detail at every scale."""
    random = np.random.default_rng(2)
    layers = [cv2.resize(random.random((side, side, 3)), (width, height)) for side in (3, 9, 40)]
    return ((sum(layers) / 3 - 0.5) * 600 + 128).clip(0, 255).astype("u1")


def planes(pixels, batch=1):
    return np.repeat(pixels.transpose(2, 0, 1)[None], batch, 0).astype("f4") / 255


def infer(model, values):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, {"images": values})


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def save(self, model, **options):
        """With KEEP_GRAPHS, a copy goes to that folder, as a seed for fuzzing."""
        if keep := os.environ.get("KEEP_GRAPHS"):
            Path(keep, f"graph-{len(os.listdir(keep))}").write_bytes(model.SerializeToString())
        onnx.save(onnx.load_from_string(model.SerializeToString()), self.folder / "m.onnx", **options)

    def detector(self, *words, status=0):
        """Returns what it says on stderr."""
        done = subprocess.run([DETECTOR, *map(str, words)], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def write_picture(self, pixels):
        cv2.imwrite(str(self.folder / "p.png"), pixels[..., ::-1])

    def objects(self, *words):
        self.said = self.detector("test", *words, "p.png", *FLAGS, "-dont_show", "-out", "r.json")
        return json.loads((self.folder / "r.json").read_text())[0]["objects"]

    def assert_same_tensor(self, graph, output):
        model, pixels = graph.model(output), picture(*graph.dims[2:])
        self.save(model)
        self.write_picture(pixels)
        layer = next(index for index, node in enumerate(graph.nodes) if node.output[0] == output)
        self.detector("dump", "m.onnx", "p.png", *FLAGS, "-layers", layer, "-out", ".")
        (expected,) = infer(model, planes(pixels, graph.dims[0]))
        self.assertGreater(expected.std(), 0)
        np.testing.assert_allclose(np.load(self.folder / f"{layer}.npy"), expected[0], rtol=1e-4, atol=1e-4)
