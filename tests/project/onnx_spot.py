#!/usr/bin/env python3
"""Tiny ONNX detectors, shaped as Ultralytics exports them, with nothing but the standard library.

    onnx_spot.py OUT.onnx [detect|segment|pose|obb] [dynamic] [nms_free] [external]

The input is 64x64, in cells of 8 pixels. A cell that is all green is a "spot" (class 0) and one that is all red a "dot"
(class 1), each with a score of 0.88 and a box of 24x8 pixels around the cell's centre.

- segment: the mask is the box's green or red pixels.
- pose: two keypoints, at the cell's centre with a score of 0.88, and one cell right and below with 0.12.
- obb: the box is turned by 0.5 radians.
"""

import struct
import sys
from pathlib import Path

SIDE, STRIDE = 64, 8
FLOAT, INT64 = 1, 7


def varint(number):
    number &= (1 << 64) - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, list):
        return b"".join(field(number, item) for item in value)
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def attribute(name, value):
    return (
        field(1, name)
        + field(8 if isinstance(value, list) else 3, value)
        + field(20, 7 if isinstance(value, list) else 2)
    )


def declaration(name, dims):
    shape = field(1, [field(1 if isinstance(side, int) else 2, side) for side in dims])
    return field(1, name) + field(2, field(1, field(1, FLOAT) + field(2, shape)))


def entry(key, value):
    return field(1, key) + field(2, str(value))


class Graph:
    def __init__(self, side_file=None):
        self.fields = []
        self.side_file = side_file
        self.side_bytes = b""

    def constant(self, values, dims=None):
        name, real = f"c{len(self.fields)}", any(isinstance(value, float) for value in values)
        data = struct.pack(f"<{len(values)}{'f' if real else 'q'}", *values)
        tensor = field(1, [len(values)] if dims is None else dims) + field(2, FLOAT if real else INT64) + field(8, name)
        if self.side_file and real:
            place = {"location": self.side_file, "offset": len(self.side_bytes), "length": len(data)}
            tensor += field(13, [entry(*pair) for pair in place.items()]) + field(14, 1)
            self.side_bytes += data
        else:
            tensor += field(9, data)
        self.fields.append(field(5, tensor))
        return name

    def op(self, kind, *inputs, outputs=None, **attributes):
        inputs = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        names = outputs or [f"t{len(self.fields)}"]
        node = field(1, inputs) + field(2, names) + field(3, f"/{kind}_{len(self.fields)}") + field(4, kind)
        self.fields.append(field(1, node + field(5, [attribute(*pair) for pair in attributes.items()])))
        return names[0] if len(names) == 1 else names

    def conv(self, x, rows, **options):
        """Each row is a filter: its weights for red, green and blue, and its bias."""
        weights = self.constant([float(value) for row in rows for value in row[:3]], [len(rows), 3, 1, 1])
        return self.op("Conv", x, weights, [float(row[3]) for row in rows], **options)

    def rows(self, x, first, end):
        return self.op("Slice", x, [first], [end], [1])


def cell_centres(graph, cells):
    """1 x 2 x cells, from the map's shape."""
    shape = graph.op("Shape", cells)
    sides = []
    for axis, dims in (3, [1, 1, 1, -1]), (2, [1, 1, -1, 1]):
        count = graph.op("Cast", graph.op("Gather", shape, graph.constant([axis], [])), to=FLOAT)
        steps = graph.op("Range", graph.constant([0.5], []), count, graph.constant([1.0], []))
        sides.append(graph.op("Expand", graph.op("Reshape", steps, dims), graph.op("Slice", shape, [2], [4])))
    return graph.op("Reshape", graph.op("Concat", *sides, axis=1), [1, 2, -1])


def build(graph, task, nms_free):
    op = graph.op
    cells = op("AveragePool", "images", kernel_shape=[STRIDE] * 2, strides=[STRIDE] * 2)

    def branch(rows):
        return op("Reshape", graph.conv(cells, rows), [0, len(rows), -1])

    def fixed(*values):
        return branch([(0, 0, 0, value) for value in values])

    centres = cell_centres(graph, cells)
    distances = fixed(1.5, 0.5, 1.5, 0.5)
    before, after = graph.rows(distances, 0, 2), graph.rows(distances, 2, 4)
    scores = op("Sigmoid", branch([(-8, 8, -8, -6), (8, -8, -8, -6)]))
    offset = op("Div", op("Sub", after, before), [2.0])
    extras = []
    if task == "segment":
        extras = [fixed(1, 0)]
        fine = op("AveragePool", "images", kernel_shape=[2, 2], strides=[2, 2])
        graph.conv(fine, [(1, 1, -2, -0.5), (0, 0, 1, 0)], outputs=["output1"])
    elif task == "pose":
        points = fixed(0, 0, 2, 1, 1, -2)
        for first in 0, 3:
            place = op("Mul", op("Add", graph.rows(points, first, first + 2), centres), [float(STRIDE)])
            extras += [place, op("Sigmoid", graph.rows(points, first + 2, first + 3))]
    elif task == "obb":
        extras = [fixed(0.5)]
        cos, sin = op("Cos", extras[0]), op("Sin", extras[0])
        x, y = graph.rows(offset, 0, 1), graph.rows(offset, 1, 2)
        turned = op("Sub", op("Mul", x, cos), op("Mul", y, sin)), op("Add", op("Mul", x, sin), op("Mul", y, cos))
        offset = op("Concat", *turned, axis=1)
    halves = op("Add", centres, offset), op("Add", before, after)
    if nms_free and task != "obb":
        halves = op("Sub", centres, before), op("Add", centres, after)
    box = op("Mul", op("Concat", *halves, axis=1), [float(STRIDE)])
    if not nms_free:
        return op("Concat", box, scores, *extras, axis=1, outputs=["output0"])
    best = op("ReduceMax", scores, axes=[1])
    table = op("Concat", box, best, op("Cast", op("ArgMax", scores, axis=1), to=FLOAT), *extras, axis=1)
    _, order = op("TopK", op("Reshape", best, [-1]), [10], outputs=["top", "order"])
    return op("Transpose", op("Gather", table, order, axis=2), perm=[0, 2, 1], outputs=["output0"])


def write_model(path, task="detect", dynamic=False, nms_free=False, external=False):
    """With `external`, the weights go to a file beside it, whose name has ".data" added. Returns the path."""
    path = Path(path)
    graph = Graph(path.name + ".data" if external else None)
    build(graph, task, nms_free)
    outputs = [declaration("output0", ["batch", "rows", "columns"])]
    if task == "segment":
        outputs.append(declaration("output1", ["batch", 2, "mask_height", "mask_width"]))
    images = declaration("images", ["batch", 3, "height", "width"] if dynamic else [1, 3, SIDE, SIDE])
    metadata = {
        "task": task,
        "names": {0: "spot", 1: "dot"},
        "imgsz": [SIDE, SIDE],
        "stride": STRIDE,
        "batch": 1,
        "end2end": nms_free,
    }
    if task == "pose":
        metadata["kpt_shape"] = [2, 3]
    body = b"".join(graph.fields) + field(2, "spot") + field(11, images) + field(12, outputs)
    path.write_bytes(
        field(1, 7) + field(7, body) + field(8, field(2, 13)) + field(14, [entry(*pair) for pair in metadata.items()])
    )
    if external:
        path.with_name(graph.side_file).write_bytes(graph.side_bytes)
    return path


if __name__ == "__main__":
    out, *words = sys.argv[1:]
    tasks = [word for word in words if word in ("detect", "segment", "pose", "obb")]
    write_model(out, *tasks, **{word: True for word in words if word not in tasks})
