"""Each operator that the reader folds or decodes with gives ONNX Runtime's values and shape.

The operands are constants, and the result is added to a map, so that `dump` shows it.
"""

import numpy as np
from graphs import FLOAT, INT64, Case, Graph, infer
from onnx import TensorProto, helper

RANDOM = np.random.default_rng(3)
X, ROW = RANDOM.normal(size=(2, 3, 4)) * 3, RANDOM.normal(size=4)
WHOLE = RANDOM.integers(-9, 9, (2, 3, 4))
TIED = np.array([[1.0, 3, 3, 0], [2, 2, 2, 2]])
CORNERS = RANDOM.random((2, 30, 2)) * 10
BOXES, SCORES = np.concatenate([CORNERS, CORNERS + RANDOM.random((2, 30, 2)) * 9], 2), RANDOM.random((2, 2, 30))
SEVENS = helper.make_tensor("value", INT64, [1], [7])

# The type, the inputs, the attributes, and the first operator set.
CASES = [
    *((kind, [X], {}, 11) for kind in ("Abs", "Ceil", "Cos", "Elu", "Exp", "Floor", "HardSigmoid", "Identity")),
    *((kind, [X], {}, 11) for kind in ("LeakyRelu", "Neg", "Reciprocal", "Relu", "Round", "Selu", "Sigmoid")),
    *((kind, [X], {}, 11) for kind in ("Sin", "Softplus", "Tanh", "Shape", "Size")),
    *((kind, [abs(X)], {}, 11) for kind in ("Log", "Sqrt")),
    *(
        (kind, [X, ROW], {}, 12)
        for kind in ["Add", "Sub", "Mul", "Div", "Min", "Max", "Sum", "PRelu", "Less", "Greater"]
    ),
    *(
        (kind, [WHOLE, [[2], [-3], [4]]], {}, 13)
        for kind in ["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "LessOrEqual", "GreaterOrEqual"]
    ),
    *((kind, [X > 0, ROW > 0], {}, 11) for kind in ("And", "Or", "Xor")),
    *((f"Reduce{kind}", [X], {"axes": [-1, 0], "keepdims": 0}, 11) for kind in ("Max", "Min", "Mean", "Sum", "Prod")),
    ("ReduceMax", [WHOLE], {}, 13),
    ("Not", [X > 0], {}, 11),
    ("Mod", [WHOLE, [4]], {"fmod": 1}, 11),
    ("Pow", [abs(X), ROW], {}, 11),
    ("Pow", [X, 2], {}, 12),
    ("Where", [ROW > 0, X, 0.5], {}, 11),
    ("Clip", [X, -1.0, 2.0], {}, 11),
    ("HardSwish", [X], {}, 14),
    ("Mish", [X], {}, 18),
    ("Cast", [X], {"to": INT64}, 11),
    ("Cast", [WHOLE], {"to": TensorProto.BOOL}, 11),
    ("Cast", [X.astype("f2")], {"to": FLOAT}, 11),
    ("CastLike", [X, [1]], {}, 15),
    ("Shape", [X], {"start": -2}, 15),
    ("Reshape", [X, [0, -1, 2]], {}, 11),
    ("Flatten", [X], {"axis": 2}, 11),
    ("Squeeze", [X[:1, :, :1]], {"axes": [-1]}, 11),
    ("Squeeze", [X[:1, :, :1]], {}, 11),
    ("Unsqueeze", [X], {"axes": [-1, 1]}, 11),
    ("Transpose", [X], {}, 11),
    ("Transpose", [WHOLE], {"perm": [1, 0, 2]}, 11),
    ("Slice", [X, [1, -100], [100, -1], [1, 2], [1, 2]], {}, 11),
    ("Slice", [X, [-1], [-(2**63)], [2], [-2]], {}, 11),
    ("Split", [X], {"axis": -1, "split": [1, 3], "count": 2}, 11),
    ("Split", [X], {"axis": 1, "num_outputs": 2, "count": 2}, 18),
    ("Concat", [X, X[:, :1], X[:, :0]], {"axis": -2}, 11),
    ("Expand", [X[:, :1], [2, 1, 3, 1]], {}, 11),
    ("Tile", [X, [2, 1, 3]], {}, 11),
    ("Pad", [X, [0, 1, -1, 1, 0, 2], 0.5], {}, 11),
    ("ConstantOfShape", [[2, 3]], {"value": SEVENS}, 11),
    ("Constant", [], {"value_ints": [4, -5]}, 12),
    ("Constant", [], {"value_floats": [0.5, -5.0]}, 12),
    ("Constant", [], {"value": helper.make_tensor("listed", TensorProto.FLOAT16, [2], [0.1, -3])}, 11),
    ("Constant", [], {"value": helper.make_tensor("listed", TensorProto.DOUBLE, [2], [0.1, -3])}, 11),
    ("Range", [10, -3, -4], {}, 11),
    ("Range", [0.5, 4.0, 1.0], {}, 11),
    ("Trilu", [X, 1], {}, 14),
    ("Trilu", [X], {"upper": 0}, 14),
    ("Gather", [X, [[2, -1], [0, 0]]], {"axis": 1}, 11),
    ("Gather", [WHOLE, 1], {}, 11),
    ("GatherElements", [X, WHOLE[:, :2, :3] % 3 - 1], {"axis": 1}, 11),
    ("GatherND", [X, [[1, 2], [0, -1]]], {}, 11),
    ("ScatterND", [X, [[1, 2], [0, 0]], X[0, :2]], {}, 11),
    ("ScatterElements", [X, [[[3, 0]]], [[[9.0, 8.0]]]], {"axis": 2}, 11),
    ("NonZero", [X > 1], {}, 11),
    ("TopK", [X, [2]], {"axis": 1, "count": 2}, 11),
    ("TopK", [TIED, [3]], {"largest": 0, "count": 2}, 11),
    ("ArgMax", [TIED], {"axis": -1, "keepdims": 0}, 11),
    ("ArgMax", [TIED], {"axis": 1, "select_last_index": 1}, 12),
    ("Softmax", [X], {"axis": 1}, 11),
    ("MatMul", [X, X[0].T], {}, 11),
    ("MatMul", [X, ROW], {}, 11),
    ("Conv", [X[None], X[:, :2, :1, None], ROW[:2]], {}, 11),
    ("NonMaxSuppression", [BOXES, SCORES, [9], [0.2], [0.3]], {}, 11),
    ("NonMaxSuppression", [BOXES, SCORES, [99], [0.5]], {"center_point_box": 1}, 11),
]


def flattened(g, values):
    parts = [part for value in values for part in (value, g.op("Shape", value))]
    return g.op("Concat", *(g.op("Reshape", g.op("Cast", part, to=FLOAT), [1, -1, 1, 1]) for part in parts), axis=1)


class Evaluator(Case):
    def test_each_operator(self):
        for kind, inputs, attributes, first in CASES:
            for opset in first, 20:
                with self.subTest(kind, attributes=list(attributes), opset=opset):
                    g = Graph((1, 3, 2, 2), opset)
                    results = g.op(kind, *inputs, **attributes)
                    column = flattened(g, results if isinstance(results, list) else [results])
                    (values,) = infer(g.model(column), np.zeros(g.dims, "f4"))
                    self.assert_same_tensor(g, g.op("Add", g.conv("images", values.size), column))
