"""`detector serve`, as its clients see it."""

import json
import re
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from service_rig import DETECTOR, call, cell_picture, cells_in, frame_of_the_program, serving, write_cell_model

GREEN, DIM_GREEN, RED = (0, 255, 0), (0, 160, 0), (230, 0, 0)  # They score 0.98, 0.57 and 0.95.
THREE = cell_picture({9: GREEN, 20: DIM_GREEN, 63: RED})


class Base(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.stack = ExitStack()
        cls.folder = Path(cls.stack.enter_context(tempfile.TemporaryDirectory()))
        cls.model = write_cell_model(cls.folder / "cells")
        (cls.folder / "three.ppm").write_bytes(THREE)

    @classmethod
    def tearDownClass(cls):
        cls.stack.close()

    def refused(self, reply, status, word=""):
        self.assertEqual((reply.status, reply.json["success"]), (status, False), reply.body)
        self.assertIn(word, reply.json["error"])


class Routes(Base):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        other = write_cell_model(cls.folder / "b", ('<a "b">\\', "dont_show"))
        limits = ("-max_body_mb", 1, "-max_megapixels", 0.1)
        cls.service = cls.stack.enter_context(serving(*cls.model, *other[:2], f"Odd one={other[2]}", *limits))

    def test_detect_gives_the_programs_frame(self):
        for query, flags, cells in [
            ("", [], [9, 20, 63]),
            ("thresh=0.6", ["-thresh", 0.6], [9, 63]),
            ("thresh=0.97,Leaf%3D0.5&nms=0.3", ["-thresh", "0.97,leaf=0.5", "-nms", 0.3], [9, 20]),
            ("classes=sofa&agnostic_nms=true", ["-classes", "sofa", "-agnostic_nms"], [63]),
            ("classes=0&classes=1&max_boxes=1&thresh=", ["-max_boxes", 1], [9]),
        ]:
            with self.subTest(query):
                expected = frame_of_the_program(self.folder, *self.model, "three.ppm", *flags)
                self.assertEqual(cells_in(expected), cells)
                self.assertEqual(self.service.call("/detect?" + query, THREE).json, expected)
        self.assertEqual(cells_in(self.service.post_form("/detect", thresh="0.6", image=THREE).json), [9, 63])

    def test_a_request_chooses_its_model(self):
        frame = self.service.call("/detect?model=odd+ONE", THREE).json
        self.assertEqual({each["name"] for each in frame["objects"]}, {'<a "b">\\'})
        self.assertEqual([each["name"] for each in self.service.call("/models").json["models"]], ["cells", "Odd one"])
        self.refused(self.service.call("/detect?model=../cells.cfg", THREE), 404, "cells, Odd one")

    def test_deepstack_gives_whole_pixels_the_best_first_in_cocos_spelling(self):
        reply = self.service.post_form("/v1/vision/detection", api_key="", image=THREE, other="x").json
        rows = [(p["label"], p["x_min"], p["y_min"], p["x_max"], p["y_max"]) for p in reply["predictions"]]
        self.assertEqual(rows, [("leaf", 16, 16, 32, 32), ("couch", 112, 112, 128, 128), ("leaf", 64, 32, 80, 48)])
        self.assertEqual((reply["success"], reply["count"]), (True, 3))
        reply = self.service.post_form("/v1/vision/custom/Odd%20one", image=THREE, min_confidence="0.6").json
        self.assertEqual([each["label"] for each in reply["predictions"]], ['<a "b">\\'])
        names = self.service.call("/v1/vision/custom/list", b"").json
        self.assertEqual(names, {"success": True, "models": ["cells", "Odd one"]})

    def test_deepstack_gives_the_best_twenty_unless_asked(self):
        crowd = cell_picture({cell: (0, 192 + cell, 0) for cell in range(64)})
        some = self.service.post_form("/v1/vision/detection", image=crowd).json["predictions"]
        every = self.service.post_form("/v1/vision/detection", image=crowd, max_boxes="0").json["predictions"]
        self.assertEqual((some, len(every)), (every[:20], 64))

    def test_a_bad_request_fails_alone_and_says_why(self):
        with closing(self.service.connect()) as connection:
            for path, body, status, word in [
                ("/detect", THREE[:-100], 400, "ends early"),
                ("/detect", b"", 400, "no picture"),
                ("/detect", str(self.folder / "three.ppm").encode(), 400, "not a JPEG"),
                ("/detect?url=three.ppm", THREE, 400, 'no parameter "url"'),
                ("/detect?tresh=0.5", THREE, 400, "did you mean thresh"),
                ("/detect?thresh=50", THREE, 400, "0 to 1"),
                ("/detect?nms=nan", THREE, 400, "0 to 1"),
                ("/detect?max_boxes=1.5", THREE, 400, "whole number"),
                ("/detect?classes=%FF%22", THREE, 400, "no class"),
                ("/detect", cell_picture({}, 40), 413, "0.1 megapixels"),
                ("/detect", b"P6 60000 60000 255\n", 413, "megapixels"),
                ("/detect", None, 405, "POST"),
                ("/v1/vision/custom/absent", THREE, 404, "no model"),
                ("/../cells.cfg", None, 404, "no route"),
                ("/detect", bytes(2 << 20), 413, "1.0 MB"),
            ]:
                with self.subTest(path=path, word=word):
                    self.refused(call(connection, path, body), status, word)
                    self.assertEqual(cells_in(call(connection, "/detect", THREE).json), [9, 20, 63])

    def test_metrics_count_and_do_not_grow_with_what_clients_send(self):
        def samples():
            return dict(line.rsplit(" ", 1) for line in self.service.call("/metrics").body.decode().splitlines())

        self.service.call("/detect?model=Odd+one", THREE)
        self.service.call("/first")
        samples()
        before = samples()
        self.service.call("/detect?model=Odd+one", THREE)
        self.service.call("/second")
        after = samples()
        self.assertEqual(before.keys(), after.keys())
        for name, gain in [
            ('detector_requests_total{route="other",code="404"}', 1),
            ('detector_request_seconds_bucket{route="/detect",le="+Inf"}', 1),
            (r'detector_objects_total{model="Odd one",class="<a \"b\">\\"}', 2),
        ]:
            self.assertEqual(float(after[name]) - float(before[name]), gain, name)

    def test_every_described_route_exists(self):
        paths = self.service.call("/openapi.json").json["paths"]
        self.assertIn("/health", paths)
        for path, methods in paths.items():
            body = THREE if "post" in methods else None
            self.assertEqual(self.service.call(re.sub("{.*}", "cells", path), body).status, 200, path)


class Running(Base):
    def test_a_crowd_gets_its_own_answers_or_503(self):
        def ask(cell):
            return service.call("/detect", cell_picture({cell % 64: GREEN}, 4))

        with serving(*self.model, "-queue", 2) as service, ThreadPoolExecutor(24) as pool:
            replies = list(pool.map(ask, range(400)))
            self.assertIn(200, [reply.status for reply in replies])
            for cell, reply in enumerate(replies):
                busy = (reply.status, reply.headers["Retry-After"]) == (503, "1")
                self.assertTrue(busy or cells_in(reply.json) == [cell % 64], reply.body)

    def test_tiles_are_the_programs_up_to_a_limit(self):
        with serving(*self.model, "-tile_size", 64) as service:
            expected = frame_of_the_program(self.folder, *self.model, "three.ppm", "-tile_size", 64)
            self.assertNotEqual(expected, frame_of_the_program(self.folder, *self.model, "three.ppm"))
            self.assertEqual(service.call("/detect", THREE).json, expected)
            self.refused(service.call("/detect", b"P5 100000 1 255\n" + bytes(100000)), 413, "1024")

    def test_sigterm_loses_no_request(self):
        with serving(*self.model) as service, ExitStack() as stack:
            connections = [stack.enter_context(closing(service.connect())) for _ in range(30)]
            for cell, connection in enumerate(connections):
                connection.request("POST", "/detect", cell_picture({cell: GREEN}))
            service.process.terminate()
            for cell, connection in enumerate(connections):
                self.assertEqual(cells_in(json.load(connection.getresponse())), [cell])
            self.assertEqual(service.process.wait(60), 0)

    def test_the_flags_are_the_defaults_and_the_key_guards_every_route(self):
        with serving(*self.model, "-thresh", "0.3,leaf=0.9", env={"DETECTOR_API_KEY": "sesame"}) as service:
            for path in ("/", "/health", "/metrics", "/models", "/openapi.json", "/absent"):
                self.refused(service.call(path), 401)
            self.refused(service.post_form("/v1/vision/detection", image=THREE, api_key="wrong"), 401)
            reply = service.post_form("/v1/vision/detection", image=THREE, api_key="sesame", min_confidence="0.45")
            self.assertEqual([each["label"] for each in reply.json["predictions"]], ["leaf", "couch"])
            self.assertEqual(cells_in(service.call("/detect?api_key=sesame", THREE).json), [9, 63])
            self.assertEqual(cells_in(service.call("/detect?api_key=sesame&thresh=0.3", THREE).json), [9, 20, 63])

    def test_the_first_model_on_the_command_line_is_the_default(self):
        for words, names in [
            (["-model", "builtin", *self.model], ["builtin", "cells"]),
            ([*self.model, "-model", "voc=builtin", "builtin"], ["cells", "voc", "builtin"]),
        ]:
            with serving(*words, "-size", 64, "-workers", 1) as service:
                self.assertEqual(service.call("/v1/vision/custom/list").json["models"], names)

    def test_a_wrong_command_line_says_what_to_change(self):
        for words, advice in [
            (["a/best.onnx", "b/best.onnx"], "gate=best.onnx"),
            (["list.onnx"], "another name"),
            (["a.onnx", "b.onnx", "c.names"], "before its model"),
            (["a.onnx", "b.cfg"], "needs the .weights"),
            (["x=a.names", "y=a.onnx"], "two names"),
            (["dog.jpg"], "takes only models"),
        ]:
            done = subprocess.run([DETECTOR, "serve", "-port", "0", *words], capture_output=True, text=True, timeout=60)
            self.assertEqual((done.returncode, advice in done.stderr), (2, True), done.stderr)


if __name__ == "__main__":
    unittest.main()
