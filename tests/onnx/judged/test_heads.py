"""Each kind of head gives the boxes that ONNX Runtime's outputs hold, in each form that exporters write."""

import logging

import cv2
import numpy as np
import onnx
from detectors import EXTRAS, HEIGHT, WIDTH, Detector
from graphs import FLOAT, Case, infer, picture, planes
from onnx import TensorProto, numpy_helper

PIXELS = picture(HEIGHT, WIDTH)
BOXES = 30


def corners_of(centred):
    return np.concatenate([centred[:, :2] - centred[:, 2:4] / 2, centred[:, :2] + centred[:, 2:4] / 2], 1)


def dense(rows, classes, objectness=False):
    """As a list: corners, score, class and extras. Centre and size stay for a rotated box."""
    first = 4 + objectness
    scores, extras = rows[:, first : first + classes] * (rows[:, 4:5] if objectness else 1), rows[:, first + classes :]
    box = rows[:, :4] if extras.shape[1] == 1 else corners_of(rows)
    return np.column_stack([box, scores.max(1), scores.argmax(1), extras])


def mask_of(row, prototypes):
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    in_box = (x >= row[0]) & (x < row[2]) & (y >= row[1]) & (y < row[3])
    return in_box & (cv2.resize(np.tensordot(row[6:], prototypes, 1), (WIDTH, HEIGHT)) > 0)


class Heads(Case):
    def assert_boxes(self, table, *flags, pixels=PIXELS, clip=True, slack=2e-4, prototypes=None, all_rows=False):
        table = table[np.argsort(-table[:, 4], kind="stable")]
        if not all_rows:  # The threshold goes into the widest gap near the wanted number of boxes.
            count = BOXES + int(np.argmin(np.diff(table[BOXES - 1 : BOXES + 12, 4])))
            flags += ("-nms", 0, "-thresh", table[count - 1 : count + 1, 4].mean())
            table = table[:count]
        if prototypes is not None:  # Ultralytics drops an object whose mask is empty.
            table = table[[mask_of(row, prototypes).any() for row in table]]
        self.write_picture(pixels)
        found = self.objects("m.onnx", *flags)
        self.assertEqual(len(found), len(table))
        self.assertGreater(len(found), 3)
        sides = np.array(pixels.shape[1::-1])
        for one in found:
            given = corners_of(np.array([list(one["relative_coordinates"].values())]))[0]
            wanted = table[:, :4] / np.tile(sides, 2)
            if "corners" in one:
                given[:2], given[2:] = np.mean(one["corners"], 0), 0
                wanted[:, 2:] = 0
            elif clip:
                wanted = wanted.clip(0, 1)
            errors = np.abs(wanted - given).max(1) + np.abs(table[:, 4:6] - [one["confidence"], one["class_id"]]).max(1)
            self.assertLess(errors.min(), slack, one)
            self.assert_extras(one, table[errors.argmin()], sides, slack, prototypes)

    def assert_extras(self, found, row, sides, slack, prototypes):
        extras = row[6:]
        if prototypes is not None:
            centres = np.argwhere(mask_of(row, prototypes))[:, ::-1] + 0.5
            polygons = [(np.array(polygon) * sides).astype("f4") for polygon in found["polygons"]]
            inside = [
                sum(cv2.pointPolygonTest(polygon, point, False) >= 0 for polygon in polygons) % 2 for point in centres
            ]
            self.assertGreaterEqual(sum(inside), 0.97 * len(inside) - 2)
            self.assertLessEqual(max(map(cv2.contourArea, polygons)), 1.5 * len(centres) + 4)
        elif len(extras) == 1:
            cos, sin = np.cos(extras[0]), np.sin(extras[0])
            spokes = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) * row[2:4] / 2 @ [[cos, sin], [-sin, cos]]
            distances = np.abs((row[:2] + spokes)[:, None] / sides - found["corners"]).max(2)
            self.assertLess(distances.min(1).max(), slack)
        elif len(extras):
            points = extras.reshape(len(found["keypoints"]), -1).copy()
            points[:, :2] = (points[:, :2] / sides).clip(0, 1)
            np.testing.assert_allclose(np.array(found["keypoints"])[:, : points.shape[1]], points, atol=slack)

    def run_both(self, g, *outputs, values=None):
        self.save(model := g.model(*outputs))
        return infer(model, planes(PIXELS, g.batch) if values is None else values)

    def check_anchor_free(self, g, task="detect", **options):
        parts = g.anchor_free(task, **options)
        more = [g.prototypes()] if task == "segment" else []
        rows, *masks = self.run_both(g, g.op("Concat", *parts, axis=1), *more)
        self.assert_boxes(dense(rows[0].T, g.classes), prototypes=masks[0][0] if masks else None)
        self.assertIn(f"{task}, {g.classes} class", self.said)

    def test_anchor_free_heads_of_each_task(self):
        for task in EXTRAS:
            for bins in 16, 1:
                with self.subTest(task, bins=bins):
                    self.check_anchor_free(Detector(), task, bins=bins)

    def test_keypoints_without_scores(self):
        self.check_anchor_free(Detector(1), "pose", point_values=2)

    def test_class_counts_that_equal_another_count_of_channels(self):
        for classes, task, bins in (
            (64, "detect", 16),
            (4, "segment", 1),
            (1, "obb", 1),
            (6, "pose", 16),
            (2, "detect", 1),
            (300, "detect", 16),
        ):
            with self.subTest(task, classes=classes):
                self.check_anchor_free(Detector(classes), task, bins=bins)

    def test_levels_operator_sets_and_batches(self):
        for options in (
            {"strides": (4, 8, 16, 32)},
            {"strides": (8, 16, 32, 64)},
            {"opset": 11},
            {"opset": 20},
            {"batch": 3},
        ):
            with self.subTest(options):
                self.check_anchor_free(Detector(**options))

    def test_yolov5(self):
        for classes, anchors, task in (3, 3, "detect"), (1, 4, "detect"), (80, 3, "detect"), (2, 3, "segment"):
            with self.subTest(task, classes=classes):
                g = Detector(classes)
                g.metadata["stride"] = 32
                rows, *masks = self.run_both(
                    g, g.anchored(task, anchors), *([g.prototypes()] if task == "segment" else [])
                )
                table = dense(rows[0], classes, True)
                self.assert_boxes(table, prototypes=masks[0][0] if masks else None)
                self.assert_boxes(table[:, :6], "-task", "detect")

    def test_yolov6(self):
        g = Detector()
        box, scores = g.anchor_free(bins=17)
        ones = g.op("Add", g.op("Mul", g.cut(box, 0, 1, 1), 0.0), 1.0)
        self.assert_boxes(dense(self.run_both(g, g.rows(box, ones, scores))[0][0], g.classes, True))
        self.assertIn("YOLOv6", self.said)

    def test_yolox_takes_bgr_up_to_255_at_the_top_left(self):
        padded = PIXELS.copy()
        padded[96:] = 114
        for classes in 1, 80:
            g = Detector(classes, gain=1 / 255)
            (rows,) = self.run_both(g, g.yolox(True), values=planes(padded[..., ::-1]) * 255)
            table = dense(rows[0], classes, True)
            self.assert_boxes(table, pixels=PIXELS[:96], clip=False)
            g = Detector(classes, gain=1 / 255)
            self.save(g.model(g.yolox(False)))
            self.assert_boxes(table, pixels=PIXELS[:96], clip=False)
        self.assertIn("COCO", self.said)

    def test_a_picture_is_resized_and_padded_as_opencv_would(self):
        g, large = Detector(), picture(301, 577)
        padded = np.full_like(PIXELS, 114)
        padded[14:114] = cv2.resize(large, (WIDTH, 100))
        table = dense(self.run_both(g, g.op("Concat", *g.anchor_free(), axis=1), values=planes(padded))[0][0].T, 3)
        table[:, :4] = (table[:, :4] - [0, 14] * 2) * ([577 / WIDTH, 301 / 100] * 2)
        self.assert_boxes(table, pixels=large)

    def test_nms_free_lists_keep_overlapping_boxes(self):
        for task in "detect", "pose", "obb":
            with self.subTest(task):
                g = Detector()
                box, scores, *extras = g.anchor_free(task, 1, corners=task != "obb")
                (rows,) = self.run_both(g, g.top_k(BOXES, box, scores, *((extra, EXTRAS[task]) for extra in extras)))
                self.assert_boxes(rows[0], "-nms", 0.1, all_rows=True)

    def test_nms_in_the_graph_sets_the_defaults(self):
        for offset in 1000.0, 0.0, None:
            with self.subTest(offset=offset):
                g = Detector()
                box, scores = g.anchor_free(corners=True)
                _, box, classes, best = g.suppressed(g.rows(box), g.rows(scores), 0.15, 0.4, offset)
                (rows,) = self.run_both(g, g.op("Unsqueeze", g.op("Concat", box, best, classes, axis=1), axes=[0]))
                self.assert_boxes(rows[0], all_rows=True)
                self.assertIn("threshold 0.4, NMS 0.15" + ("\n" if offset else " across classes"), self.said)

    def test_rotated_boxes_with_a_matrix_of_overlaps_are_not_nms_free(self):
        g = Detector()
        box, scores, angle = g.anchor_free("obb")
        sure = g.op("Mul", scores, g.op("Cast", g.op("Greater", scores, 0.28), to=FLOAT))
        rows = g.top_k(BOXES, box, sure, (angle, 1))
        overlaps = g.op("Mul", g.cut(rows, 0, 1, 2), 0.0)
        self.save(g.model(g.op("Sub", rows, g.op("Cast", g.op("Greater", overlaps, 0.35), to=FLOAT))))
        self.write_picture(PIXELS)
        self.objects("m.onnx")
        self.assertIn("threshold 0.28, NMS 0.35", self.said)

    def test_a_list_of_one_box(self):
        g = Detector()
        (rows,) = self.run_both(g, g.top_k(1, *g.anchor_free(bins=1, corners=True)))
        self.write_picture(PIXELS)
        (found,) = self.objects("m.onnx")
        self.assertAlmostEqual(found["confidence"], rows[0, 0, 4], 4)

    def test_an_if_that_guards_a_squeeze(self):
        g = Detector()
        rows = g.op("Unsqueeze", g.op("Concat", *g.anchor_free(), axis=1), axes=[3])
        make = onnx.helper
        branches = {
            f"{name}_branch": make.make_graph(
                [make.make_node(kind, inputs, [name])], name, [], [make.make_tensor_value_info(name, FLOAT, None)]
            )
            for name, kind, inputs in (("then", "Squeeze", [rows, g.constant([3])]), ("else", "Identity", [rows]))
        }
        (table,) = self.run_both(
            g, g.op("If", g.op("Equal", g.op("Gather", g.op("Shape", rows), [3]), [1]), **branches)
        )
        self.assert_boxes(dense(table[0].T, 3))

    def test_yolov9_has_its_main_branch_last(self):
        g = Detector()
        g.metadata["stride"] = 32
        _, main = self.run_both(g, *(g.op("Concat", *g.anchor_free(), axis=1) for _ in range(2)))
        self.assert_boxes(dense(main[0].T, 3))
        self.assertIn("YOLOv9", self.said)

    def test_a_graph_that_prepares_its_own_pixels(self):
        g = Detector(before=lambda g, x: g.op("Div", g.op("Gather", x, [2, 1, 0], axis=1), 255.0))
        self.assert_boxes(dense(self.run_both(g, g.anchored(), values=planes(PIXELS[..., ::-1]) * 255)[0][0], 3, True))
        g = Detector(before=lambda g, x: g.op("DequantizeLinear", x, 1 / 255))
        model = g.model(g.anchored())
        model.graph.input[0].type.tensor_type.elem_type = TensorProto.UINT8
        self.save(model)
        self.assert_boxes(dense(infer(model, PIXELS.transpose(2, 0, 1)[None])[0][0], 3, True))

    def test_the_first_yolov6_has_the_head_of_yolox_but_not_its_pixels(self):
        g = Detector()
        g.maps[8] = g.op("ConvTranspose", g.maps[16], g.normal(8, 8, 2, 2) / 3, strides=[2, 2])
        self.assert_boxes(dense(self.run_both(g, g.yolox(True))[0][0], 3, True))

    def test_yolov7_leaves_a_lone_class_out_of_its_score(self):
        g = Detector(1)
        (rows,) = self.run_both(g, g.anchored())
        rows[..., 5] = 1
        self.assert_boxes(table := dense(rows[0], 1, True))
        g = Detector(1)
        rows = g.anchored()
        self.save(g.model(g.cut(rows, 0, 4, 2), g.cut(rows, 4, 5, 2), g.conv(g.maps[8], 4)))
        self.assert_boxes(table)

    def test_yolov7_with_nms(self):
        g = Detector()
        rows = g.anchored()
        box = g.op(
            "MatMul", g.cut(rows, 0, 4, 2), np.array([[1, 0, 1, 0], [0, 1, 0, 1], [-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
        )
        scores = g.op("Mul", g.cut(rows, 5, 8, 2), g.cut(rows, 4, 5, 2))
        (kept,) = self.run_both(g, g.op("Concat", *g.suppressed(box, scores, 0.3, 0.25), axis=1))
        self.assert_boxes(kept[:, [1, 2, 3, 4, 6, 5]], all_rows=True)

    def test_boxes_and_scores_as_outputs_of_their_own(self):
        g = Detector()
        box, scores = (g.rows(part) for part in g.anchor_free(corners=True))
        boxes, all_scores = self.run_both(g, box, scores)
        table = np.column_stack([boxes[0], all_scores[0].max(1), all_scores[0].argmax(1)])
        self.assert_boxes(table)
        self.save(
            g.model(g.op("ArgMax", scores, axis=2, keepdims=0), g.op("ReduceMax", scores, axes=[2], keepdims=0), box)
        )
        self.assert_boxes(table)

    def test_a_dynamic_input_is_padded_only_to_the_stride(self):
        g = Detector(dynamic=True)
        g.metadata["imgsz"] = [WIDTH, WIDTH]
        padded = np.full_like(PIXELS[:96], 114)
        padded[8:88] = PIXELS[:80]
        table = dense(self.run_both(g, g.op("Concat", *g.anchor_free(), axis=1), values=planes(padded))[0][0].T, 3)
        table[:, :4] -= [0, 8] * 2
        self.assert_boxes(table, pixels=PIXELS[:80])
        self.assertIn("192x96", self.said)

    def test_a_fixed_input_runs_at_another_size(self):
        g, small = Detector(dynamic=True), PIXELS[:96, :160]
        table = dense(self.run_both(g, g.anchored(), values=planes(small))[0][0], 3, True)
        g = Detector()
        self.save(g.model(g.anchored()))
        self.assert_boxes(table, "-size", "160x96", pixels=small)
        self.assertIn("use 128x96", self.detector("test", "m.onnx", "p.png", "-size", "100x96", status=1))

    def test_an_open_size_with_the_grid_of_one_size(self):
        g = Detector()
        g.declared[2:] = "height", "width"
        table = dense(self.run_both(g, g.anchored())[0][0], 3, True)
        self.assert_boxes(table, "-size", f"{WIDTH}x{HEIGHT}")
        self.assertIn("if it was exported at another size", self.detector("test", "m.onnx", "p.png", status=1))

    def test_an_input_with_its_channels_last(self):
        g = Detector(channels_last=True)
        self.assert_boxes(
            dense(self.run_both(g, g.anchored(), values=planes(PIXELS).transpose(0, 2, 3, 1))[0][0], 3, True)
        )

    def plain_model(self, task="detect"):
        g = Detector()
        return g.model(g.op("Concat", *g.anchor_free(task), axis=1))

    def test_weights_in_other_places(self):
        model = self.plain_model()
        table = dense(infer(model, planes(PIXELS))[0][0].T, 3)
        for one_file in True, False:
            self.save(model, save_as_external_data=True, all_tensors_to_one_file=one_file, size_threshold=64)
            self.assert_boxes(table)
        graph = model.graph
        graph.input.extend(
            onnx.helper.make_tensor_value_info(t.name, t.data_type, t.dims) for t in graph.initializer[::2]
        )
        graph.node.extend(onnx.helper.make_node("Constant", [], [t.name], value=t) for t in graph.initializer[1::2])
        del graph.initializer[1::2]
        graph.node.reverse()
        self.save(model)
        self.assert_boxes(table)

    def test_fp16(self):
        model, rounded = self.plain_model("obb"), self.plain_model("obb")
        for half, full in zip(model.graph.initializer, rounded.graph.initializer):
            if half.data_type == FLOAT:
                values = numpy_helper.to_array(half).astype("f2")
                half.CopyFrom(numpy_helper.from_array(values, half.name))
                full.CopyFrom(numpy_helper.from_array(values.astype("f4"), full.name))
        model.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT16
        self.save(model)
        self.assert_boxes(dense(infer(rounded, planes(PIXELS))[0][0].T, 3), slack=5e-4)

    def test_int8_runs_in_floating_point(self):
        from onnxruntime import quantization as q

        class Pictures(q.CalibrationDataReader):
            def __init__(self):
                self.left = [{"images": planes(PIXELS)}]

            def get_next(self):
                return self.left.pop() if self.left else None

        # The quantiser deletes these activations.
        g = Detector()
        g.maps[8] = g.op("Relu", g.op("Add", g.maps[8], g.conv(g.maps[8], 8)))
        g.maps[16] = g.op("Mul", g.op("Clip", g.conv(g.maps[16], 8, gain=30), 0.0, 6.0), 0.1)
        g.maps[32] = g.op("Relu", g.conv(g.maps[32], 8))
        body = len(g.nodes)
        model = g.model(g.op("Concat", *g.anchor_free(), axis=1))
        grid = [node.name for node in g.nodes[body:] if node.op_type in ("Add", "Sub")]
        # Weights that 8 bits hold exactly, so that the float model is the judge.
        for tensor in model.graph.initializer:
            if len(tensor.dims) == 4 and tensor.dims[0] > 1:
                values = numpy_helper.to_array(tensor)
                step = np.abs(values).max() / 127
                values = np.round(values / step)
                values[:, 0, 0, 0] = np.copysign(127, values[:, 0, 0, 0])
                tensor.CopyFrom(numpy_helper.from_array(values * step, tensor.name))
        source, target = self.folder / "float.onnx", self.folder / "m.onnx"
        onnx.save(model, source)
        table = dense(infer(model, planes(PIXELS))[0][0].T, 3)
        logging.disable(logging.WARNING)
        for form in None, q.QuantFormat.QDQ, q.QuantFormat.QOperator:
            with self.subTest(form):
                if form is None:
                    q.quantize_dynamic(source, target, weight_type=q.QuantType.QInt8)
                else:
                    options = {"per_channel": True, "activation_type": q.QuantType.QUInt8, "nodes_to_exclude": grid}
                    q.quantize_static(source, target, Pictures(), form, **options)
                self.save(onnx.load(target))
                self.assert_boxes(table, slack=1e-3)
                self.assertIn("floating point", self.said)

    def test_a_grid_that_a_quantiser_rounded_is_followed(self):
        for task in "detect", "pose":
            g = Detector()
            g.grid = lambda stride, g=g: g.op("Mul", g.op("Round", g.op("Div", Detector.grid(g, stride), 0.07)), 0.07)
            model = g.model(g.op("Concat", *g.anchor_free(task), axis=1))
            self.save(model)
            self.write_picture(PIXELS)
            self.assertIn("fit no known", self.detector("test", "m.onnx", "p.png", status=1))
            model.producer_name = "onnx.quantize"
            self.save(model)
            self.assert_boxes(dense(infer(model, planes(PIXELS))[0][0].T, 3))

    def test_outputs_that_fit_no_head_are_refused(self):
        def changed(change):
            g = Detector()
            box, scores = g.anchor_free()
            return g.model(g.op("Concat", *change(g, box, scores), axis=1))

        raw = Detector()
        models = {
            "boxes a pixel off": changed(lambda g, box, scores: (g.op("Add", box, 1.0), scores)),
            "y before x": changed(lambda g, box, scores: (g.op("Gather", box, [1, 0, 3, 2], axis=1), scores)),
            "squared scores": changed(lambda g, box, scores: (box, g.op("Mul", scores, scores))),
            "one class scaled": changed(lambda g, box, scores: (box, g.op("Mul", scores, [[1.0], [0.9], [1.0]]))),
            "no decoding": raw.model(*(raw.conv(raw.maps[stride], 24) for stride in raw.strides)),
        }
        self.write_picture(PIXELS)
        for why, model in models.items():
            with self.subTest(why):
                self.save(model)
                self.assertRegex(
                    self.detector("test", "m.onnx", "p.png", status=1), "m.onnx: .*fit no known detection head"
                )
