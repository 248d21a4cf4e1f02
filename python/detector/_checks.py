"""Checks of arguments."""

from __future__ import annotations

import operator
import sys
from typing import Iterable, Mapping, TypeVar

Meaning = TypeVar("Meaning")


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


def class_ids(classes: int | str | Iterable[int | str], names: Mapping[int, str]) -> list[int]:
    ids = []
    for wanted in [classes] if isinstance(classes, str) or not isinstance(classes, Iterable) else classes:
        if isinstance(wanted, str):
            found = [i for i, name in names.items() if name == wanted]
            found = found or [i for i, name in names.items() if name.casefold() == wanted.strip().casefold()]
        else:
            found = [int(wanted)] if wanted in names else []
        if not found:
            raise ValueError(
                f"there is no class {wanted!r}; give one of `names`, or a number from 0 to {len(names) - 1}"
            )
        ids += found
    return ids
