"""What was skipped is never reported as ok: by a check's exit status, by CTest, or by .ci/run."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path += [str(ROOT / "tests/checks"), str(ROOT / "tests/support")]

from list_skips import skips_in  # noqa: E402
from rig import exit_status  # noqa: E402

UNITTEST = """
import unittest
class Sample(unittest.TestCase):
    def test_runs(self): pass
    def test_needs_more(self): self.skipTest("no camera")
unittest.main()
"""


class Skips(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def call(self, *command):
        """Returns the exit status and all output. The reference data is absent."""
        variables = {**os.environ, "DETECTOR_SHARED": str(self.folder / "absent"), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, cwd=self.folder, env=variables, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    def test_only_passes_give_status_0(self):
        for results, status in ([True], 0), ([True, None], 77), ([None, False], 1), ([], 1):
            self.assertEqual(exit_status(results), status, results)

    def test_each_runner_is_understood(self):
        (named,) = skips_in(self.call(sys.executable, "-c", UNITTEST, "-v")[1])
        self.assertRegex(named, "test_needs_more.*no camera")
        (counted,) = skips_in(self.call(sys.executable, "-c", UNITTEST)[1])
        self.assertRegex(counted, "^1 of unittest's tests")
        log = "SKIPPED [2] test_a.py:3: no GPU\nskipped: Suite.Test: no font\nok    a frame was skipped: as asked\n"
        self.assertEqual(skips_in(log + log), ["test_a.py:3: no GPU", "Suite.Test: no font"])

    def test_a_shell_check_takes_on_the_skips_and_failures_of_its_parts(self):
        for steps, status in (
            ("part true", 0),
            ("part sh -c 'exit 77'; part true", 77),
            ("part echo 'skipped: a test: a reason'", 77),
            ("have_shared models 'a model' || true", 77),
            ("part sh -c 'echo skipped: a: b; exit 3'", 3),
        ):
            script = f'set -euo pipefail; source "$0"; {steps}; conclude sample'
            found, said = self.call("bash", "-c", script, ROOT / "tests/checks/rig.sh")
            self.assertEqual((found, "passed" in said, bool(skips_in(said))), (status, status == 0, status != 0), steps)

    def test_a_check_without_its_reference_data_says_so(self):
        for name, *words in ("check_onnx.sh",), ("check_finetune.sh",), ("check_map.py", "detector", "--no-coco"):
            status, said = self.call(ROOT / "tests/checks" / name, *words)
            self.assertEqual((status, len(skips_in(said))), (77, 1), said)

    def test_ctest_names_the_skips_within_a_test_that_passes(self):
        shutil.copy(Path(os.environ["BUILD_TREE"], "CTestCustom.cmake"), self.folder)
        (self.folder / "CTestTestfile.cmake").write_text('add_test(suite echo "skipped: Suite.Test: no font")')
        status, said = self.call(os.environ["CTEST"])
        self.assertEqual((status, skips_in(said)), (0, ["Suite.Test: no font"]), said)

    def test_a_suite_that_runs_no_test_fails(self):
        status, said = self.call(os.environ["SUITE"], "--gtest_filter=Misspelt.*")
        self.assertEqual((status, "no test matches" in said), (1, True))

    def test_a_suite_names_its_skips(self):
        status, said = self.call(os.environ["SUITE"], "--gtest_filter=UpstreamNetworks.*", "--gtest_brief=1")
        self.assertEqual(status, 77, said)
        self.assertRegex(skips_in(said)[0], r"UpstreamNetworks\.\w+: .* is absent")


if __name__ == "__main__":
    unittest.main()
