"""Small detectors whose tails are spelled as each family's exporter spells them."""

import numpy as np
from graphs import FLOAT, INT64, Graph

HEIGHT, WIDTH = 128, 192
EXTRAS = {"detect": 0, "segment": 4, "pose": 6, "obb": 1}


class Detector(Graph):
    def __init__(
        self,
        classes=3,
        strides=(8, 16, 32),
        batch=1,
        opset=13,
        dynamic=False,
        gain=1.0,
        channels_last=False,
        before=None,
    ):
        dims = (batch, 3, HEIGHT, WIDTH)
        declared = ["batch", 3, "height", "width"] if dynamic else (batch, HEIGHT, WIDTH, 3) if channels_last else dims
        super().__init__(dims, opset, declared)
        self.classes, self.strides, self.batch, self.dynamic = classes, strides, batch, dynamic
        x = self.op("Transpose", "images", perm=[0, 3, 1, 2]) if channels_last else "images"
        x = before(self, x) if before else x
        self.maps = {}
        for level in range(1, strides[-1].bit_length()):
            x = self.silu(self.conv(x, 8, 3, 8 if level > 1 else 3, 1.7 * (gain if level == 1 else 1), strides=[2, 2]))
            self.maps[2**level] = x

    def grid(self, stride):
        """2 x cells: the column and row of each."""
        if not self.dynamic:
            return self.constant(np.mgrid[: HEIGHT // stride, : WIDTH // stride][::-1].reshape(1, 2, -1).astype("f4"))
        op, sides = self.op, self.cut(self.op("Shape", self.maps[stride]), 2, 4, 0)
        axes = []
        for axis, dims in (1, [1, -1]), (0, [-1, 1]):
            steps = op("Range", 0.0, op("Cast", op("Gather", sides, axis), to=FLOAT), 1.0)
            axes.append(op("Reshape", op("Expand", op("Reshape", steps, dims), sides), [1, 1, -1]))
        return op("Concat", *axes, axis=1)

    def branch(self, stride, filters, **options):
        return self.op("Reshape", self.conv(self.maps[stride], filters, **options), [0, filters, -1])

    def prototypes(self):
        wide = self.op("ConvTranspose", self.maps[8], self.normal(8, 8, 2, 2) / 2, strides=[2, 2])
        return self.silu(self.conv(wide, EXTRAS["segment"], gain=3, bias=0.5))

    def anchored(self, task="detect", anchors=3):
        """YOLOv5 and v7: batch x boxes x (5 + classes + extras)."""
        op, width, levels = self.op, 5 + self.classes + EXTRAS[task], []
        for stride in self.strides:
            raw = op("Reshape", self.conv(self.maps[stride], anchors * width, gain=2), [0, anchors, width, -1])
            raw = op("Transpose", raw, perm=[0, 1, 3, 2])
            squashed = op("Sigmoid", self.cut(raw, 0, 5 + self.classes, 3))
            xy, wh, scores = op("Split", squashed, axis=3, split=[2, 2, 1 + self.classes], count=3)
            cells = op("Sub", op("Transpose", self.grid(stride), perm=[0, 2, 1]), 0.5)
            xy = op("Mul", op("Add", op("Mul", xy, 2.0), cells), float(stride))
            wh = op("Mul", op("Pow", op("Mul", wh, 2.0), 2.0), (self.random.random((anchors, 1, 2)) + 0.5) * stride)
            extras = [self.cut(raw, 5 + self.classes, width, 3)] if task == "segment" else []
            levels.append(op("Reshape", op("Concat", xy, wh, scores, *extras, axis=3), [0, -1, width]))
        return op("Concat", *levels, axis=1)

    def yolox(self, decoded):
        op, levels = self.op, []
        for stride in self.strides:
            box = self.branch(stride, 4, gain=0.5)
            if decoded:
                xy, wh = op("Add", self.cut(box, 0, 2, 1), self.grid(stride)), op("Exp", self.cut(box, 2, 4, 1))
                box = op("Mul", op("Concat", xy, wh, axis=1), float(stride))
            scores = [op("Sigmoid", self.branch(stride, count, gain=2)) for count in (1, self.classes)]
            levels.append(op("Concat", box, *scores, axis=1))
        return op("Transpose", op("Concat", *levels, axis=2), perm=[0, 2, 1])

    def distances(self, stride, bins):
        if bins == 1:
            return self.branch(stride, 4, gain=0.3, bias=1.5)
        logits = self.branch(stride, 4 * bins, bias=-np.tile(np.arange(bins), 4) / 2)
        shares = self.op(
            "Softmax", self.op("Transpose", self.op("Reshape", logits, [0, 4, bins, -1]), perm=[0, 3, 1, 2]), axis=3
        )
        means = self.op(
            "Conv", self.op("Transpose", shares, perm=[0, 3, 2, 1]), np.arange(float(bins)).reshape(1, -1, 1, 1)
        )
        return self.op("Reshape", means, [0, 4, -1])

    def anchor_free(self, task="detect", bins=16, corners=False, point_values=3):
        """From YOLOv6 on: boxes, scores and any extras, each batch x values x cells. One bin stands for YOLO26."""
        op, levels = self.op, []
        for stride in self.strides:
            centres = op("Add", self.grid(stride), 0.5)
            before, after = op("Split", self.distances(stride, bins), axis=1, split=[2, 2], count=2)
            offset = op("Div", op("Sub", after, before), 2.0)
            extras = [self.branch(stride, EXTRAS[task], bias=0.6)] if task != "detect" else []
            if task == "obb":
                if bins > 1:
                    extras = [op("Mul", op("Sub", op("Sigmoid", extras[0]), 0.25), np.pi)]
                normal = op("Mul", op("Gather", offset, [1, 0], axis=1), [[-1.0], [1.0]])
                offset = op("Add", op("Mul", offset, op("Cos", extras[0])), op("Mul", normal, op("Sin", extras[0])))
            if task == "pose":
                points = op("Reshape", extras[0], [0, EXTRAS[task] // point_values, point_values, -1])
                xy = self.cut(points, 0, 2, 2)
                xy = op("Add", xy, centres) if bins == 1 else op("Add", op("Mul", xy, 2.0), self.grid(stride))
                scores = [op("Sigmoid", self.cut(points, 2, 3, 2))] * (point_values - 2)
                extras = [
                    op("Reshape", op("Concat", op("Mul", xy, float(stride)), *scores, axis=2), [0, EXTRAS[task], -1])
                ]
            halves = (
                (op("Sub", centres, before), op("Add", centres, after))
                if corners
                else (op("Add", centres, offset), op("Add", before, after))
            )
            box = op("Mul", op("Concat", *halves, axis=1), float(stride))
            levels.append([box, op("Sigmoid", self.branch(stride, self.classes, gain=2)), *extras])
        return [op("Concat", *parts, axis=2) for parts in zip(*levels)]

    def rows(self, *parts):
        return self.op("Transpose", self.op("Concat", *parts, axis=1), perm=[0, 2, 1])

    def top_k(self, count, box, scores, *extras):
        """The NMS-free list: the best pairs of a box and a class."""
        op = self.op
        best, places = op("TopK", op("Flatten", self.rows(scores)), [count], count=2)
        best, places = (op("Unsqueeze", value, axes=[2]) for value in (best, places))

        def gathered(part, width):
            return op(
                "GatherElements", self.rows(part), op("Tile", op("Div", places, self.classes), [1, 1, width]), axis=1
            )

        classes = op("Cast", op("Mod", places, self.classes), to=FLOAT)
        return op("Concat", gathered(box, 4), best, classes, *(gathered(*extra) for extra in extras), axis=2)

    def suppressed(self, box, scores, limit, threshold, offset=1000.0):
        """Of one image, as boxes x values: the image, corners, the class and the score of what NMS keeps."""
        op = self.op
        best, classes = op("ReduceMax", scores, axes=[2]), op("Cast", op("ArgMax", scores, axis=2), to=FLOAT)
        apart = box if offset is None else op("Add", box, op("Mul", classes, offset))
        kept = op("NonMaxSuppression", apart, op("Transpose", best, perm=[0, 2, 1]), [40], [limit], [threshold])
        places = op("Cast", op("Gather", kept, [0, 2], axis=1), to=INT64)
        return [
            op("Cast", self.cut(kept, 0, 1, 1), to=FLOAT),
            *(op("GatherND", part, places) for part in (box, classes, best)),
        ]
