"""A progress bar on a terminal, and an occasional line elsewhere."""

from __future__ import annotations

import shutil
import sys
import time

BAR_CELLS = 20


def clock_text(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


class Progress:
    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._interval = 0.25 if self._terminal else 30.0
        self._shown = time.monotonic()

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        self.clear()

    def due(self) -> bool:
        return time.monotonic() - self._shown >= self._interval

    def show(self, fraction: float, text: str) -> None:
        self._shown = time.monotonic()
        line = f"[{'#' * int(fraction * BAR_CELLS):.<{BAR_CELLS}}] {fraction:4.0%} {text}"
        sys.stderr.write(f"\r{line[: shutil.get_terminal_size().columns - 1]}\033[K" if self._terminal else f"{line}\n")
        sys.stderr.flush()

    def clear(self) -> None:
        if self._terminal:
            sys.stderr.write("\r\033[K")
            sys.stderr.flush()
