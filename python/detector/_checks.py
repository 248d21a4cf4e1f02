"""Checks of arguments."""

from __future__ import annotations

import operator
import sys
from contextlib import contextmanager
from typing import Iterable, Iterator, Mapping, TypeVar

from . import _engine
from ._errors import Error

Meaning = TypeVar("Meaning")


@contextmanager
def as_value_error() -> Iterator[None]:
    """For where the engine checks an argument, and not a file."""
    try:
        yield
    except Error as error:
        raise ValueError(str(error)) from None


def whole(name: str, value: float, low: int, high: int = sys.maxsize) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        limits = f"of {low} or more" if high == sys.maxsize else f"from {low} to {high}"
        raise ValueError(f"{name} is {value!r}; give a whole number {limits}")
    return operator.index(value)


def number(name: str, value: float, low: float, high: float) -> float:
    if not hasattr(value, "__float__") or not low <= value <= high:
        raise ValueError(f"{name} is {value!r}; give a number from {low} to {high}")
    return float(value)


def fraction(name: str, value: float, high: float = 1) -> float:
    return number(name, value, 0, high)


def choice(name: str, value: str | None, meanings: Mapping[str, Meaning]) -> Meaning | None:
    if value is None:
        return None
    if not isinstance(value, str) or value.lower() not in meanings:
        raise ValueError(f"{name} is {value!r}; choose from {', '.join(meanings)}")
    return meanings[value.lower()]


def class_ids(
    classes: int | str | Iterable[int | str], names: Mapping[int, str], keyword: str = "classes"
) -> list[int]:
    """Text is read as on the program's command line. A number is never taken for a name."""
    ids = []
    for wanted in [classes] if isinstance(classes, str) or not isinstance(classes, Iterable) else classes:
        if isinstance(wanted, str):
            # The program knows the letter case of A to Z only.
            alike = [name for name in names.values() if name.strip().casefold() == wanted.strip().casefold()]
            with as_value_error():
                for word in dict.fromkeys([wanted] if wanted in alike or not alike else alike):
                    ids += _engine.classes_called(word.strip(), name_list(names), keyword)
        elif wanted in names:
            ids.append(int(wanted))
        else:
            raise ValueError(
                f"there is no class {wanted!r}; give one of `names`, or a number from 0 to {len(names) - 1}"
            )
    return ids


def name_list(names: Mapping[int, str]) -> list[str]:
    """By class id. A class that `names` lacks goes by its number."""
    return [names.get(i, str(i)) for i in range(max(names, default=-1) + 1)]
