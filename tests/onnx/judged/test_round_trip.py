"""Each network in cfg/ gives the same boxes after `export` and loading again."""

import sys
from pathlib import Path

import numpy as np
from graphs import Case, picture

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "bench"))

from networks import write_random_weights  # noqa: E402


class RoundTrip(Case):
    def assert_same_boxes(self, files, *flags):
        self.detector("export", *files, *flags, "-out", "m.onnx")
        self.write_picture(picture(150, 260))
        before, after = self.objects(*files, *flags, "-thresh", 0.05), self.objects("m.onnx", "-thresh", 0.05)
        self.assertGreater(len(before), 0)

        def table(objects):
            return np.array(
                [[one["class_id"], one["confidence"], *one["relative_coordinates"].values()] for one in objects]
            )

        # Among thousands of boxes, rounding may tip one over the threshold or the NMS limit.
        wanted, given = table(before), table(after)
        some = wanted[:: len(wanted) // 500 + 1]
        lonely = [row for row in some if np.abs(given - row).max(1).min() > 1e-4]
        self.assertLessEqual(len(lonely), len(some) // 250, lonely)
        self.assertLessEqual(abs(len(wanted) - len(given)), len(wanted) // 2000)
        self.assertEqual({one["name"] for one in after}, {one["name"] for one in before})

    def test_each_network(self):
        networks = sorted(ROOT.glob("cfg/*.cfg"))
        self.assertGreater(len(networks), 5)
        for cfg in networks:
            with self.subTest(cfg.name):
                write_random_weights(cfg, self.folder / "m.weights")
                self.assert_same_boxes([ROOT / "data/coco.names", cfg, "m.weights"], "-size", "96x64")

    def test_a_letterbox(self):
        write_random_weights(cfg := ROOT / "cfg/yolov4-tiny.cfg", self.folder / "m.weights")
        self.assert_same_boxes([cfg, "m.weights"], "-size", "96x96", "-letter_box")
