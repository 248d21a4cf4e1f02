"""Messages that give the place, the cause and the remedy on one line."""

from __future__ import annotations

import sys


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


class TrainError(Exception):
    def __init__(self, place: object, cause: str = "", remedy: str = "") -> None:
        """An error of the engine's is given alone, since it has all three parts."""
        super().__init__(printable(f"{place}: {cause}; {remedy}" if cause else str(place)))


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def warn(place: object, cause: str, remedy: str) -> None:
    say(f"warning: {place}: {cause}; {remedy}")
