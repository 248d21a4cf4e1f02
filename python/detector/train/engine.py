"""The compiled half of the package, which reads data sets and scores weights. A source tree builds it at first use."""

from __future__ import annotations

import fcntl
import hashlib
import importlib
import importlib.util
import os
import shutil
import subprocess
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .._errors import Error
from .errors import TrainError, say

PACKAGE = Path(__file__).resolve().parents[1]
ROOT = PACKAGE.parents[1]
SOURCES = ("CMakeLists.txt", "pyproject.toml", "cmake", "include", "src", "python/CMakeLists.txt", "python/src")
NEEDS = "pip, a C++ compiler, Python's headers (python3-dev), and a package index for scikit-build-core and nanobind"


def _stamp(root: Path) -> str:
    digest = hashlib.sha256()
    for source in SOURCES:
        for path in [root / source, *sorted((root / source).rglob("[!.]*"))]:
            if path.is_file():
                digest.update(path.read_bytes())
    return digest.hexdigest()


def build(root: Path) -> Path:
    """Returns the folder that holds the module. It is built again only when its sources have changed."""
    folder = root / f"build-{sysconfig.get_config_var('SOABI')}"
    site, stamp, log, wanted = folder / "site", folder / "stamp", folder / "pip.log", _stamp(root)

    def is_current() -> bool:
        return stamp.exists() and stamp.read_text() == wanted

    if is_current():
        return site / "detector"
    say(f"Compiling the engine into {folder}, once; this can take some minutes")
    if not os.access(folder if folder.exists() else root, os.W_OK):
        raise TrainError(
            folder, "the engine cannot be compiled there", "make it writable, or run pip install '.[train]'"
        )
    folder.mkdir(exist_ok=True)
    with log.open("a") as output:
        fcntl.flock(output, fcntl.LOCK_EX)
        if not is_current():  # Another run may have held the lock.
            output.truncate(0)
            stamp.unlink(missing_ok=True)
            shutil.rmtree(site, ignore_errors=True)
            command = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", f"--target={site}", root]
            # Without CXX, pip takes the compiler that built Python, which may not be here or not see the system.
            environment = {"CXX": "c++", **os.environ, "SKBUILD_BUILD_DIR": str(folder)}
            if subprocess.run(list(map(str, command)), stdout=output, stderr=output, env=environment).returncode:
                raise TrainError(log, "the engine could not be compiled", f"it needs {NEEDS}; see there")
            stamp.write_text(wanted)
    return site / "detector"


def require() -> None:
    """After this, `from .. import _engine` works."""
    if importlib.util.find_spec("detector._engine"):
        return
    if not all((ROOT / source).exists() for source in SOURCES):
        raise TrainError(PACKAGE, "the compiled engine is missing", "install detector with pip")
    sys.modules["detector"].__path__.append(str(build(ROOT)))
    importlib.invalidate_caches()


def log(line: str, is_warning: bool) -> None:
    say(f"warning: {line}" if is_warning else line)


@contextmanager
def calling() -> Iterator[None]:
    """The engine's errors become the trainer's."""
    require()
    try:
        yield
    except Error as error:
        raise TrainError(error) from None
