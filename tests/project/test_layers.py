"""Includes point only up the table of layers."""

import os
import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# A layer may include those on earlier rows. Those that share a row never include each other.
ROWS = [
    ["include"],
    ["base"],
    ["graph"],
    ["darknet"],
    ["passes"],
    ["onnx", "runtime"],
    ["backends/reference", "backends/cpu", "backends/cuda", "backends/opencl"],
    ["vision"],
    ["engine"],
    ["io"],
    ["video"],
    ["server"],
    ["capi", "cli"],
]
RANK = {layer: rank for rank, row in enumerate(ROWS) for layer in row}
# Back ends see only the graph: Darknet's quirks have ended before them.
HIDDEN_FROM_BACKENDS = "darknet"
# Whoever includes one of these must link or load it, which only one place may do.
CONFINED = {
    "opencv2/": "src/video/opencv/",
    **dict.fromkeys(["libav", "libsw"], "src/video/ffmpeg/"),
    "jpeglib.h": "src/vision/libjpeg.cpp",
    "microhttpd.h": "src/server/",
    **dict.fromkeys(["yaml", "nlohmann/", "expat"], "src/io/"),
    "CL/": "src/backends/opencl/",
    **dict.fromkeys(["cuda_runtime", "cudnn", "cublas"], "src/backends/cuda/"),
}


def layer_of(path):
    if path.startswith("include/"):
        return "include"
    return next((layer for layer in RANK if path.startswith(f"src/{layer}/")), None)


def resolve(source, header):
    candidates = (os.path.normpath(f"{folder}/{header}") for folder in (os.path.dirname(source), "src", "include"))
    return next((path for path in candidates if (ROOT / path).is_file()), None)


def is_allowed(source, header):
    target = resolve(source, header)
    if target is None:
        # Darknet's own C++ header takes a cv::Mat if its user asks for that.
        places = [place for start, place in CONFINED.items() if header.startswith(start)]
        return all(source.startswith(place) for place in places) or source.endswith("yolo_v2_class.hpp")
    own, other = layer_of(source), layer_of(target)
    if own is None or other is None or (own.startswith("backends/") and other == HIDDEN_FROM_BACKENDS):
        return False
    return own == other or RANK[other] < RANK[own]


class Layers(unittest.TestCase):
    def test_every_include_points_up(self):
        includes = [
            (path.relative_to(ROOT).as_posix(), header)
            for folder in ("include", "src")
            for path in sorted((ROOT / folder).rglob("*"))
            if path.suffix in (".h", ".hpp", ".cpp", ".cu", ".cuh", ".inc")
            for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text("utf-8"), re.MULTILINE)
        ]
        self.assertIn(("src/base/files.cpp", "base/files.h"), includes)
        self.assertEqual([pair for pair in includes if not is_allowed(*pair)], [])

    def test_the_rule_refuses_what_it_should(self):
        for why, source, header in [
            ("down the table", "src/base/files.cpp", "graph/graph.h"),
            ("the same, by a relative path", "src/base/files.cpp", "../graph/graph.h"),
            ("from one back end to another", "src/backends/cuda/plan.cpp", "backends/cpu/cpu_backend.h"),
            ("from a back end to Darknet's formats", "src/backends/cpu/plan.cpp", "darknet/network.h"),
            ("from the public API to the inside", "include/detector/model.h", "base/files.h"),
            ("from a folder that is not in the table", "src/extras/thing.cpp", "base/files.h"),
            ("OpenCV outside its module", "src/cli/demo.cpp", "opencv2/core.hpp"),
            ("CUDA outside its back end", "src/engine/model.cpp", "cuda_runtime.h"),
            ("OpenCL outside its back end", "src/engine/devices.cpp", "CL/cl.h"),
        ]:
            with self.subTest(why):
                self.assertFalse(is_allowed(source, header))


if __name__ == "__main__":
    unittest.main()
