#!/usr/bin/env python3
"""Counts and names what a log says was skipped. The exit status is 77 if anything was, except with --ctest."""

from __future__ import annotations

import argparse
import re
import sys
from pathlib import Path

UNITTEST = r"^ *(\S.*) \.\.\. skipped (.+)"  # With -v
FORMS = (
    r"^skipped: (.+)",  # The checks, and the suites through main.cpp
    r"^SKIPPED \[\d+\] (.+)",  # pytest -rs
    UNITTEST,
)


def skips_in(log: str) -> list[str]:
    matches = (re.match(form, line) for line in log.splitlines() for form in FORMS)
    skips = list(dict.fromkeys(": ".join(match.groups()) for match in matches if match))
    counted = sum(map(int, re.findall(r"(?m)^(?:OK|FAILED) \(.*\bskipped=(\d+)", log)))
    if (unnamed := counted - len(re.findall(UNITTEST, log, re.MULTILINE))) > 0:
        skips.append(f"{unnamed} of unittest's tests: it names them only with -v")
    return skips


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--ctest", action="store_true", help="LOG is a build tree, whose latest run of CTest is read")
    arguments = parser.parse_args()
    log = arguments.log
    if arguments.ctest:  # While CTest runs, its log has a temporary name.
        log = max(log.glob("Testing/Temporary/LastTest[._]*"), key=lambda path: path.stat().st_mtime_ns)
    skips = skips_in(log.read_text("utf-8", "replace"))
    if skips:
        print(f"{len(skips)} skipped, and so not checked:", *(f"skipped: {each}" for each in skips), sep="\n")
    return 77 if skips and not arguments.ctest else 0


if __name__ == "__main__":
    sys.exit(main())
