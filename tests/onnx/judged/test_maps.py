"""Each operator on feature maps, in each of its spellings, gives ONNX Runtime's tensor."""

import numpy as np
from graphs import FLOAT, INT64, Case, Graph, picture

C, H, W = 12, 24, 32


def attention(g, x, heads=2, areas=1, form="columns", batch=1):
    """Keys of 4 channels and values of 6."""
    op, run = g.op, H * W // areas
    packed = op("Transpose", op("Reshape", g.conv(x, heads * 14), [batch, heads * 14, H * W]), perm=[0, 2, 1])
    packed = op("Transpose", op("Reshape", packed, [batch * areas, run, heads, 14]), perm=[0, 2, 3, 1])
    q, k, v = op("Split", packed, axis=2, split=[4, 4, 6], count=3)

    def swapped(matrices):
        return op("Transpose", matrices, perm=[0, 1, 3, 2])

    if form == "rows":  # As scaled_dot_product_attention is exported.
        shares = op("Softmax", op("MatMul", op("Mul", swapped(q), 0.7), op("Mul", k, 0.7)), axis=-1)
        mixed = swapped(op("MatMul", shares, swapped(v)))
    else:
        products = op("Div", op("MatMul", swapped(q), k), 2.0)
        if form == "spelled out":
            powers = op("Exp", op("Sub", products, op("ReduceMax", products, axes=[-1])))
            shares = op("Div", powers, op("ReduceSum", powers, axes=[-1]))
        else:
            shares = op("Softmax", products, axis=3)
        mixed = op("MatMul", v, swapped(shares))

    def as_map(matrices):
        by_pixel = op("Reshape", op("Transpose", matrices, perm=[0, 3, 1, 2]), [batch, H, W, heads * 6])
        return op("Transpose", by_pixel, perm=[0, 3, 1, 2])

    return op("Add", as_map(mixed), g.conv(as_map(v), heads * 6, 7, channels=heads * 6, group=heads * 6))


def focus(g, x):
    parts = [g.op("Slice", x, [y, column], [2**62] * 2, [2, 3], [2, 2]) for column in (0, 1) for y in (0, 1)]
    return g.conv(g.op("Concat", *parts, axis=1), 8, 3, channels=4 * C)


def shuffled(g, x):
    groups = g.op("Transpose", g.op("Reshape", g.conv(x, 48), [1, 2, 24, H, W]), perm=[0, 2, 1, 3, 4])
    return g.op("Reshape", groups, [1, -1, H, W])


def halved_by_shape(g, x):
    channels = g.op("Gather", g.op("Shape", x), [1])
    return g.op("Slice", x, g.op("Div", g.op("Add", channels, [1]), [2]), channels, [1])


def resize(g, x, factor, **attributes):
    return g.op("Resize", x, np.zeros(0), [1.0, 1.0, factor, factor], **attributes)


def transposed(g, x, size, stride, **attributes):
    return g.op("ConvTranspose", x, g.normal(C, 5, size, size) / 4, g.normal(5), strides=[stride] * 2, **attributes)


def pool(kind, size, stride=1, border=0, **attributes):
    return lambda g, x: g.op(kind, x, kernel_shape=[size] * 2, strides=[stride] * 2, pads=[border] * 4, **attributes)


def unary(kind, *constants, **attributes):
    return lambda g, x: g.op(kind, x, *constants, **attributes)


CASES = {
    "a 6x6 stem": lambda g, x: g.conv("images", 16, 6, strides=[2, 2], pads=[2] * 4),
    "7x7 depthwise": lambda g, x: g.conv(x, C, 7, group=C),
    "groups and dilation": lambda g, x: g.conv(x, 18, 3, group=3, dilations=[2, 2], pads=[2] * 4),
    "1x3 without a bias": lambda g, x: g.op("Conv", x, g.normal(4, C, 1, 3), pads=[0, 1, 0, 1]),
    "uneven borders": lambda g, x: g.conv(x, 7, 3, strides=[2, 2], pads=[0, 2, 1, 0]),
    "SAME_UPPER": lambda g, x: g.conv(x, 7, 3, strides=[2, 2], auto_pad="SAME_UPPER"),
    "SAME_LOWER": lambda g, x: g.conv(x, 7, 2, auto_pad="SAME_LOWER"),
    "shared weights": lambda g, x: g.op("Conv", x, g.op("Identity", g.normal(4, C, 1, 1))),
    "transposed 2x2": lambda g, x: transposed(g, x, 2, 2),
    "transposed 4x4": lambda g, x: transposed(g, x, 4, 2, pads=[1] * 4),
    "transposed 3x3": lambda g, x: transposed(g, x, 3, 2, pads=[1] * 4, output_padding=[1, 1]),
    "batch norm": lambda g, x: g.op("BatchNormalization", x, *g.normal(3, C), g.normal(C) ** 2, epsilon=1e-3),
    "SiLU": Graph.silu,
    "mish": lambda g, x: g.op("Mul", g.op("Tanh", g.op("Softplus", x)), x),
    "hard swish, spelled out": lambda g, x: g.op(
        "Div", g.op("Mul", x, g.op("Clip", g.op("Add", x, 3.0), 0.0, 6.0)), 6.0
    ),
    "ReLU as Max": unary("Max", 0.0),
    "Relu": unary("Relu"),
    "Sigmoid": unary("Sigmoid"),
    "Tanh": unary("Tanh"),
    "Elu": unary("Elu"),
    "Neg": unary("Neg"),
    "LeakyRelu": unary("LeakyRelu", alpha=0.1),
    "LeakyRelu of 13/128": unary("LeakyRelu", alpha=13 / 128),
    "PRelu": lambda g, x: g.op("PRelu", x, g.normal(C, 1, 1)),
    "HardSigmoid": unary("HardSigmoid"),
    "Clip": unary("Clip", -0.5, 1.5),
    "Clip from above": unary("Clip", "", 0.25),
    "Clip from below": unary("Clip", -0.25),
    "MaxPool": pool("MaxPool", 5, 1, 2),
    "MaxPool with ceil_mode": pool("MaxPool", 3, 2, ceil_mode=1),
    "AveragePool": pool("AveragePool", 2, count_include_pad=1),
    "AveragePool within the map": pool("AveragePool", 3, 2, 1),
    "AveragePool with its border": pool("AveragePool", 3, 2, 1, count_include_pad=1),
    "GlobalMaxPool": unary("GlobalMaxPool"),
    "squeeze and excite": lambda g, x: g.op("Mul", g.op("Sigmoid", g.conv(g.op("GlobalAveragePool", x), C)), x),
    "a mean over pixels": unary("ReduceMean", axes=[2, 3]),
    "a sum over pixels": unary("ReduceSum", axes=[2, 3]),
    "spatial attention": lambda g, x: g.op(
        "Mul", x, g.op("Add", g.op("ReduceMean", x, axes=[1]), g.op("ReduceMax", x, axes=[1]))
    ),
    "Pad": unary("Pad", [0, 0, 1, 0, 0, 30, 2, 3]),
    "Resize, as PyTorch writes it": lambda g, x: resize(
        g, x, 2.0, coordinate_transformation_mode="asymmetric", nearest_mode="floor"
    ),
    "Resize by default": lambda g, x: resize(g, x, 4.0),
    "Resize to a size": lambda g, x: g.op("Resize", x, np.zeros(0), np.zeros(0), [1, C, 3 * H, 3 * W]),
    "Split and Concat": lambda g, x: g.op("Concat", *g.op("Split", x, axis=1, split=[5, 7], count=2)[::-1], x, axis=1),
    "Slice from the end": lambda g, x: g.cut(x, -5, 100, -3),
    "Slice by the shape": halved_by_shape,
    "every other channel": unary("Slice", [1], [C], [1], [2]),
    "Gather of channels": unary("Gather", [7, 2, 3, 2], axis=1),
    "focus": focus,
    "channel shuffle": shuffled,
    "SpaceToDepth": unary("SpaceToDepth", blocksize=2),
    "DepthToSpace": unary("DepthToSpace", blocksize=2),
    "pixel shuffle": unary("DepthToSpace", blocksize=2, mode="CRD"),
    "a sum of maps": lambda g, x: g.op("Sum", x, g.conv(x, C), g.conv(x, C)),
    "a difference of maps": lambda g, x: g.op("Sub", g.conv(x, C), x),
    "a constant less the map": lambda g, x: g.op("Sub", g.normal(C, 1, 1), x),
    "a constant for each channel": lambda g, x: g.op(
        "Div", g.op("Mul", g.normal(1, C, 1, 1), x), g.normal(C, 1, 1) + 5
    ),
    "a constant for each column": lambda g, x: g.op("Add", x, g.normal(W)),
    "a stacked sum": lambda g, x: g.op(
        "ReduceSum",
        g.op("Concat", *(g.op("Unsqueeze", y, axes=[0]) for y in (x, g.conv(x, C))), axis=0),
        axes=[0],
        keepdims=0,
    ),
    "attention": attention,
    "attention by areas": lambda g, x: attention(g, x, 3, 4),
    "attention with one head": lambda g, x: attention(g, x, 1, 2, "rows"),
    "attention with its softmax spelled out": lambda g, x: attention(g, x, 2, 4, "spelled out"),
}
FROM_OPSET = {
    "Softmax over channels": (13, unary("Softmax", axis=1)),
    "HardSwish": (14, unary("HardSwish")),
    "Mish": (18, unary("Mish")),
    "Split into equal parts": (18, lambda g, x: g.op("Add", *g.op("Split", x, axis=1, num_outputs=2, count=2))),
}
REFUSED = {
    "Resize": lambda g, x: resize(g, x, 2.0, mode="linear"),
    "Transpose": unary("Transpose", perm=[0, 1, 3, 2]),
    "Slice": lambda g, x: g.cut(x, 1, H, 2),
    "Sin": unary("Sin"),
    "InstanceNormalization": lambda g, x: g.op("InstanceNormalization", x, *g.normal(2, C)),
    "MatMul": lambda g, x: g.op("MatMul", x, g.normal(W, W)),
    "Concat": lambda g, x: g.op("Concat", x, g.conv(x, C), axis=2),
    "Cast": lambda g, x: g.op("Cast", g.op("Cast", x, to=INT64), to=FLOAT),
    "Pad": unary("Pad", [0, 0, 1, 1] * 2, mode="reflect"),
}


class Maps(Case):
    def test_each_operator(self):
        for name, (first, build) in {**{name: (11, build) for name, build in CASES.items()}, **FROM_OPSET}.items():
            for opset in first, 20:
                with self.subTest(name, opset=opset):
                    g = Graph(opset=opset)
                    self.assert_same_tensor(g, build(g, g.conv("images", C, 3, gain=5)))

    def test_attention_in_a_file_for_a_batch(self):
        g = Graph((3, 3, H, W))
        self.assert_same_tensor(g, attention(g, g.conv("images", C, gain=5), 2, 4, batch=3))

    def test_what_cannot_run_is_refused_by_type_and_node(self):
        self.write_picture(picture(H, W))
        for kind, build in REFUSED.items():
            with self.subTest(kind):
                g = Graph()
                self.save(g.model(g.conv(build(g, g.conv("images", C)), 4, channels=C)))
                self.assertRegex(self.detector("test", "m.onnx", "p.png", status=1), f'm.onnx: .*node {kind} "/{kind}_')
