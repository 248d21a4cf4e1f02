"""Building time_detect.cpp against the library that `make` leaves in build/lib."""

from __future__ import annotations

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def compile_timer(folder: str) -> str:
    program, libraries = f"{folder}/time_detect", ROOT / "build/lib"
    sources = [f"{ROOT}/bench/time_detect.cpp", f"-I{ROOT}/include"]
    linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ldetector"]
    subprocess.run(["c++", "-std=c++17", "-O2", *sources, *linking, "-o", program], check=True)
    return program
