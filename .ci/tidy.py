#!/usr/bin/env python3
"""Run clang-tidy on each of the project's files that a build tree compiles, on all cores."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main() -> int:
    tree = Path(sys.argv[1]).resolve()
    entries = json.loads((tree / "compile_commands.json").read_text())
    # The CPU's kernels are compiled for each instruction set, and clang-tidy would read them as often.
    commands = {entry["file"]: entry for entry in entries if tree not in Path(entry["file"]).parents}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def passes(file: str) -> bool:
            result = subprocess.run(["clang-tidy", "--quiet", "-p", folder, file], capture_output=True, text=True)
            if result.returncode != 0:
                print(result.stdout or result.stderr, flush=True)
            return result.returncode == 0

        results = list(pool.map(passes, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
