"""The scripts that the docs have told users to run keep working at their paths in scripts/."""

import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PYTHON = """
    bench_python check_export check_libdarknet check_many_files check_map check_tiling check_tracking compare_cpu
    compare_gpu make_builtin_model
"""
SHELL = """
    check_cpu_scaling check_device_faults check_deviceless check_finetune check_gpu check_install check_isas
    check_opencl check_python check_races check_ray check_simulated check_toolchains check_tracking check_video
    compare_clblast fuzz quickstart test
"""
SOURCED = ("gpu_builds", "old_toolchains", "rig")
# A script may lack these here, but no module of the project's own.
OPTIONAL = {"av", "detector", "numpy", "onnx", "onnxruntime", "PIL", "torch"}


def run(name, *arguments):
    with tempfile.TemporaryDirectory() as elsewhere:
        command = [sys.executable, "-B", ROOT / "scripts" / f"{name}.py", *arguments]
        return subprocess.run(command, cwd=elsewhere, capture_output=True, text=True)


def checkout_found_by(script):
    """Runs only the script's line that finds the checkout, since the rest builds and installs."""
    line = next(line for line in script.read_text().splitlines() if "$(dirname " in line)
    command = line.replace("${BASH_SOURCE[0]}", "$0") + '\necho "${root:-$PWD}"'
    found = subprocess.check_output(["bash", "-c", command, script], cwd="/", env={"PATH": os.defpath}, text=True)
    return Path(found.strip()).resolve()


class Scripts(unittest.TestCase):
    def test_each_is_executable(self):
        names = [f"{name}.py" for name in PYTHON.split()] + [f"{name}.sh" for name in SHELL.split()]
        for name in ("make_cfgs.py", *names):
            self.assertTrue(os.access(ROOT / "scripts" / name, os.X_OK), name)

    def test_each_finds_its_modules(self):
        for name in PYTHON.split():
            with self.subTest(name):
                done = run(name, "--help")
                if absent := OPTIONAL.intersection(re.findall(r"No module named '(\w+)'", done.stderr)):
                    self.skipTest(f"{name} needs {absent.pop()}")
                self.assertIn(f"usage: {name}.py", done.stdout, done.stderr)

    def test_the_generator_finds_the_checkout(self):
        done = run("make_cfgs", "--check")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_list_of_peers_can_be_read(self):
        self.assertIn("onnxruntime==", (ROOT / "scripts/peers.txt").read_text())

    def test_each_shell_script_finds_the_checkout(self):
        scripts = [path for folder in ("scripts", "bench", "tests/checks") for path in (ROOT / folder).glob("*.sh")]
        for sourced in ("scripts/packages.sh", *(f"tests/checks/{name}.sh" for name in SOURCED)):
            scripts.remove(ROOT / sourced)
        for path in scripts:
            with self.subTest(str(path.relative_to(ROOT))):
                self.assertEqual(checkout_found_by(path), ROOT)


if __name__ == "__main__":
    unittest.main()
