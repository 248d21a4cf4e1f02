#!/usr/bin/env python3
"""Drive libdarknet.so through ctypes, as Darknet's darknet.py does, and check three things.

It exports Darknet's symbols and no others; it gives the boxes of `detector test`; and cycles of loading, predicting
and freeing leak no memory, mappings, files or threads. Without a model, a small seeded one is made.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_void_p
from pathlib import Path
from typing import Any

THRESHOLD = 0.25
NMS_LIMIT = 0.45
TOLERANCE = 1e-4  # In fractions of the image, and in scores.
SMALLEST_ALLOCATION = 32  # What glibc charges for one byte.
# glibc counts the blocks in its per-thread caches as in use, and spinning threads would slow the cycles on a busy CPU.
ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "OMP_WAIT_POLICY": "passive"}


class Box(ctypes.Structure):
    _fields_ = [(name, c_float) for name in "xywh"]


class Detection(ctypes.Structure):
    _fields_ = [
        ("bbox", Box),
        ("classes", c_int),
        ("best_class_idx", c_int),
        ("prob", POINTER(c_float)),
        ("mask", POINTER(c_float)),
        ("objectness", c_float),
        ("sort_class", c_int),
        ("uc", POINTER(c_float)),
        ("points", c_int),
        ("embeddings", POINTER(c_float)),
        ("embedding_size", c_int),
        ("sim", c_float),
        ("track_id", c_int),
    ]


class Image(ctypes.Structure):
    _fields_ = [("w", c_int), ("h", c_int), ("c", c_int), ("data", POINTER(c_float))]


class Metadata(ctypes.Structure):
    _fields_ = [("classes", c_int), ("names", POINTER(c_char_p))]


class Pair(ctypes.Structure):
    _fields_ = [("num", c_int), ("dets", POINTER(Detection))]


FLOATS, INTS, DETECTIONS = POINTER(c_float), POINTER(c_int), POINTER(Detection)
# The result, then the arguments.
SIGNATURES: dict[str, list[Any]] = {
    "load_network_custom": [c_void_p, c_char_p, c_char_p, c_int, c_int],
    "load_network": [c_void_p, c_char_p, c_char_p, c_int],
    "free_network_ptr": [None, c_void_p],
    "network_width": [c_int, c_void_p],
    "network_height": [c_int, c_void_p],
    "get_metadata": [Metadata, c_char_p],
    "make_image": [Image, c_int, c_int, c_int],
    "load_image_color": [Image, c_char_p, c_int, c_int],
    "letterbox_image": [Image, Image, c_int, c_int],
    "free_image": [None, Image],
    "copy_image_from_bytes": [None, Image, c_char_p],
    "rgbgr_image": [None, Image],
    "network_predict_ptr": [FLOATS, c_void_p, FLOATS],
    "network_predict_image": [FLOATS, c_void_p, Image],
    "network_predict_image_letterbox": [FLOATS, c_void_p, Image],
    "get_network_boxes": [DETECTIONS, c_void_p, c_int, c_int, c_float, c_float, INTS, c_int, INTS, c_int],
    "make_network_boxes": [DETECTIONS, c_void_p, c_float, INTS],
    "free_detections": [None, DETECTIONS, c_int],
    "do_nms_sort": [None, DETECTIONS, c_int, c_int, c_float],
    "do_nms_obj": [None, DETECTIONS, c_int, c_int, c_float],
    "network_predict_batch": [POINTER(Pair), c_void_p, Image, *[c_int] * 3, c_float, c_float, INTS, c_int, c_int],
    "free_batch_detections": [None, POINTER(Pair), c_int],
    "free_ptrs": [None, POINTER(c_void_p), c_int],
    "cuda_set_device": [None, c_int],
    "init_cpu": [None],
    "reset_rnn": [None, c_void_p],
    "network_predict": [FLOATS, c_void_p, FLOATS],  # As pjreddie's darknet.py binds it.
}
# What darknet.h has for inference beside those. The C++ tests call them.
OTHERS = {"free_network", "set_batch_network", "fuse_conv_batchnorm", "calculate_binary_weights", "cuda_get_context"}
OTHERS |= {"resize_image", "resize_min", "crop_image", "quantize_image", "diounms_sort", "top_k", "get_time_point"}
OTHERS |= {"set_track_id", "fill_remaining_id", "detection_to_json", "delete_json_sender"}
WRAPPERS = {"init", "dispose", "detect_image", "detect_mat", "get_device_count", "get_device_name", "send_json_custom"}
WRAPPERS |= {"built_with_cuda", "built_with_cudnn", "built_with_opencv"}


def bind(path: Path) -> ctypes.CDLL:
    library = ctypes.CDLL(str(path))
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def check_symbols(path: Path) -> bool:
    table = subprocess.run(
        ["nm", "-DC", "--defined-only", str(path)], capture_output=True, text=True, check=True
    ).stdout
    names = {line.split(maxsplit=2)[2] for line in table.splitlines()}
    wrong = {name for name in names if not name.startswith("Detector::")} ^ {*SIGNATURES, *OTHERS, *WRAPPERS}
    print(f"symbols: {len(names)} exported; missing or unexpected: {sorted(wrong) or 'none'}")
    return not wrong


def make_model(folder: Path) -> list[Path]:
    draw = random.Random(1)
    paths = [folder / name for name in ("small.cfg", "small.weights", "small.ppm")]
    paths[0].write_text(
        "[net]\nwidth=32\nheight=32\nchannels=3\n[convolutional]\nfilters=16\nsize=8\nstride=8\nactivation=linear\n"
        "[yolo]\nclasses=3\nnum=2\nanchors=12,16, 16,16\n"
    )
    values = [draw.uniform(-0.1, 0.1) for _ in range(16 * (1 + 3 * 8 * 8))]
    paths[1].write_bytes(struct.pack(f"<3iQ{len(values)}f", 0, 2, 5, 0, *values))
    paths[2].write_bytes(b"P6 50 40 255\n" + bytes(draw.randrange(256) for _ in range(50 * 40 * 3)))
    return paths


def library_boxes(library: ctypes.CDLL, cfg: Path, weights: Path, picture: Path, letterbox: bool) -> list[list[float]]:
    """One whole cycle. Each row is a class, a box and a score."""
    network = library.load_network_custom(bytes(cfg), bytes(weights), 0, 1)
    image = library.load_image_color(bytes(picture), 0, 0)
    predict = library.network_predict_image_letterbox if letterbox else library.network_predict_image
    if not predict(network, image):
        sys.exit("the prediction failed")
    count = c_int()
    found = library.get_network_boxes(network, image.w, image.h, THRESHOLD, 0.5, None, 1, count, letterbox)
    library.do_nms_sort(found, count, found[0].classes if count.value else 0, NMS_LIMIT)
    rows = [
        [index, item.bbox.x, item.bbox.y, item.bbox.w, item.bbox.h, item.prob[index]]
        for item in found[: count.value]
        for index in range(item.classes)
        if item.prob[index] > 0
    ]
    library.free_detections(found, count)
    library.free_image(image)
    library.free_network_ptr(network)
    LIBC.free(c_void_p(network))
    return rows


def check_pointer_form(library: ctypes.CDLL, cfg: Path, weights: Path, picture: Path) -> bool:
    """Also ends as scripts do that never free the handle."""
    network = library.load_network_custom(bytes(cfg), bytes(weights), 0, 1)
    image = library.load_image_color(bytes(picture), library.network_width(network), library.network_height(network))
    expected = library.network_predict_image(network, image)[:8]
    output = library.network_predict(network, image.data)
    same = bool(output) and output[:8] == expected
    library.free_image(image)
    library.free_network_ptr(network)
    print(f"network_predict with a pointer: {'the same' if same else 'another'} output")
    return same


def program_boxes(program: Path, files: list[Path], letterbox: bool, folder: Path) -> list[list[float]]:
    flags = ["-device", "cpu", "-dont_show", "-thresh", str(THRESHOLD), "-out", "boxes.json"]
    command = [str(program), "test", *map(str, files), *flags, *(["-letter_box"] if letterbox else [])]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    objects = json.loads((folder / "boxes.json").read_text())[0]["objects"]
    return [[item["class_id"], *item["relative_coordinates"].values(), item["confidence"]] for item in objects]


def check_boxes(ours: list[list[float]], theirs: list[list[float]], title: str) -> bool:
    gaps = [min((max(abs(a - b) for a, b in zip(row, other)) for other in ours), default=1.0) for row in theirs]
    worst = max(gaps, default=1.0)
    print(f"{title}: {len(ours)} boxes against the program's {len(theirs)}; the largest difference is {worst:.1e}")
    return len(ours) == len(theirs) and worst <= TOLERANCE


LIBC = ctypes.CDLL(None)
MALLINFO, MALLINFO_FIELD = (LIBC.mallinfo2, c_size_t) if hasattr(LIBC, "mallinfo2") else (LIBC.mallinfo, c_int)


class MallocInfo(ctypes.Structure):
    _fields_ = [("fields", MALLINFO_FIELD * 10)]


def resources() -> dict[str, int]:
    MALLINFO.restype = MallocInfo
    fields = MALLINFO().fields
    return {
        "heap bytes": fields[4] + fields[7],  # hblkhd and uordblks: in use, in blocks of their own and in the arenas.
        "mappings": Path("/proc/self/maps").read_bytes().count(b"\n"),
        "files": len(os.listdir("/proc/self/fd")),
        "threads": len(os.listdir("/proc/self/task")),
    }


def check_leaks(library: ctypes.CDLL, files: list[Path], cycles: int) -> bool:
    def run(count: int) -> dict[str, int]:
        for cycle in range(count):
            library_boxes(library, files[0], files[1], files[2], cycle % 2 == 1)
        return resources()

    run(20)  # The thread pool and Python's caches fill first.
    before, after = run(20), run(cycles)
    growth = {name: after[name] - before[name] for name in before}
    print(f"growth over {cycles} cycles: {growth}")
    # Python's own use wavers a little, but stays far below one leak in each cycle.
    allowed = {"heap bytes": cycles * SMALLEST_ALLOCATION // 2, "mappings": cycles // 100, "files": 0, "threads": 0}
    return all(growth[name] <= allowed[name] for name in growth)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("program", type=Path)
    parser.add_argument("--model", type=Path, nargs=3, metavar=("CFG", "WEIGHTS", "IMAGE"))
    parser.add_argument("--cycles", type=int, default=1000)
    args = parser.parse_args()
    if any(os.environ.get(name) != value for name, value in ENVIRONMENT.items()):
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, **ENVIRONMENT})
    library = bind(args.library.resolve())
    library.cuda_set_device(-1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cfg, weights, picture = (path.resolve() for path in args.model or make_model(folder))
        # Darknet's C functions know only plain IoU, and leave the letterbox to the caller.
        plain = folder / "plain.cfg"
        plain.write_bytes(re.sub(rb"(?m)^\s*(nms_kind|letter_box)\s*=.*$", b"", cfg.read_bytes()))
        files = [plain, weights, picture]
        results = [check_symbols(args.library), check_pointer_form(library, *files)]
        for title, letterbox in [("stretched", False), ("letterboxed", True)]:
            ours = library_boxes(library, plain, weights, picture, letterbox)
            results.append(check_boxes(ours, program_boxes(args.program.resolve(), files, letterbox, folder), title))
        results.append(check_leaks(library, files, args.cycles))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
