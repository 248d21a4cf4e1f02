"""The tests that need Ray or PyTorch run less often, so these notice a name that has moved."""

import ast
import importlib
import importlib.util
import subprocess
import sys
from pathlib import Path

import detector
import pytest

PACKAGE = Path(detector.__file__).parent


@pytest.mark.parametrize("part", ["batch", "train"])
def test_the_command_starts(part):
    run = subprocess.run([sys.executable, "-m", f"detector.{part}", "--help"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("part", ["batch", "train"])
def test_every_name_that_it_takes_from_the_package_exists(part):
    checked = 0
    for path in (PACKAGE / part).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if not isinstance(node, ast.ImportFrom) or node.level == 0:
                continue
            name = importlib.util.resolve_name("." * node.level + (node.module or ""), f"detector.{part}")
            try:
                module = importlib.import_module(name)
                for alias in node.names:
                    assert hasattr(module, alias.name) or importlib.import_module(f"{name}.{alias.name}")
                    checked += 1
            except ModuleNotFoundError as error:
                assert not error.name.startswith("detector"), f"{path}:{node.lineno}: {error}"
    assert checked > 0
