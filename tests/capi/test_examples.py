"""The whole C programs of docs/libraries.md compile as strict C99, and the one that tracks keeps its ids.

test_examples.py COMPILER LIBDETECTOR
"""

import os
import re
import runpy
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

COMPILER, LIBRARY = sys.argv[1:]
ROOT = Path(__file__).resolve().parents[2]


class Examples(unittest.TestCase):
    def test_they_compile_and_the_tracker_keeps_its_ids(self):
        blocks = re.findall(r"^```c\n(.*?)^```", (ROOT / "docs/libraries.md").read_text(), re.MULTILINE | re.DOTALL)
        programs = {"track" if "detector_tracker" in text else "detect": text for text in blocks if " main(" in text}
        self.assertEqual(sorted(programs), ["detect", "track"])
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        flags = ["-std=c99", "-pedantic-errors", "-Wall", "-Werror", f"-I{ROOT}/include"]
        for name, text in programs.items():
            Path(f"{name}.c").write_text(text)
            link = [LIBRARY, f"-Wl,-rpath,{Path(LIBRARY).parent}"]
            subprocess.run([COMPILER, *flags, f"{name}.c", *link, "-o", name], check=True)
        runpy.run_path(str(ROOT / "tests/project/spot_model.py"))
        said = subprocess.check_output(["./track", "spot.cfg", "spot.weights", "spot.ppm", "spot.ppm"], text=True)
        lines = said.splitlines()
        self.assertRegex(lines[0], r"^spot\.ppm: object 1 at ")
        self.assertEqual(lines[: len(lines) // 2], lines[len(lines) // 2 :])


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
