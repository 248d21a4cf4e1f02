import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

if importlib.util.find_spec("torch") is None:
    collect_ignore_glob = ["test_*.py"]

ROOT = Path(__file__).resolve().parents[3]


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """The networks are tiny, and a second thread only waits on a busy machine."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Before any test, so that none sees the message of a first build."""
    from detector.train.engine import require

    require()


@pytest.fixture(scope="session")
def engine():
    """Runs the program `detector` and returns its output."""
    program = Path(os.environ.get("DETECTOR_PROGRAM", ROOT / "detector")).absolute()
    if not program.exists() and "DETECTOR_PROGRAM" not in os.environ:
        pytest.skip("needs ./detector; run make, or set DETECTOR_PROGRAM")

    def run(*words, cwd):
        command = [program, *map(str, words), "-device", "cpu", "-threads", "1"]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
