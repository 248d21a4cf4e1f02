"""What the checks in Python share: where the reference data is, and how results are reported. rig.sh is its twin."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Iterable, Optional

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("DETECTOR_SHARED") or ROOT.parent / "shared").absolute()
SKIPPED_STATUS = 77

Result = Optional[bool]  # None stands for a check that was skipped.


def judge(passed: object, what: str) -> Result:
    print(f"{'ok' if passed else 'FAIL':4}  {what}", flush=True)
    return bool(passed)


def skip(what: str, why: str = f"{SHARED} is absent") -> Result:
    print(f"skipped: {what}: {why}", flush=True)
    return None


def exit_status(results: Iterable[Result]) -> int:
    """It is 0 only if there are results, and each is a pass."""
    kinds = set(results)
    if not kinds or False in kinds:
        return 1
    return SKIPPED_STATUS if None in kinds else 0
