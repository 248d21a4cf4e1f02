"""From what the user names to tasks."""

from __future__ import annotations

import os
from typing import Iterable, Iterator, Sequence

from .._errors import Error
from .._sources import VIDEOS, _members
from ._parts import PART_RECORDS, Task

MOST_TASKS = 4096  # About; Ray's driver keeps each task in memory.
TASKS_FOR_A_WORKER = 8  # So that the workers finish together.
VIDEO_WEIGHT = PART_RECORDS  # In pictures. A video's length is unknown until a worker opens it.


def is_video(path: str) -> bool:
    return path[path.rfind(".") :].lower() in VIDEOS  # pathlib would take seconds for a million.


def find_inputs(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The files that the names stand for, and a message for each name that stands for none."""
    paths: list[str] = []
    failures = []
    for name in names:
        try:
            members = _members(name)
        except Error as error:
            failures.append(str(error))
            continue
        if members == []:
            failures.append(f"{name}: it holds no pictures or videos; name the folder that holds them directly")
        paths += [name] if members is None else members
    return paths, failures


def _weight(path: str) -> int:
    return VIDEO_WEIGHT if is_video(path) else 1


def split(stretches: Sequence[Task], workers: int) -> Iterator[Task]:
    """Tasks that cover the stretches. A video shares its task only if there would otherwise be too many."""
    total = sum(sum(map(_weight, stretch.paths)) for stretch in stretches)
    budget = max(min(total // (workers * TASKS_FOR_A_WORKER), PART_RECORDS), total // MOST_TASKS)
    for stretch in stretches:
        task, weight = Task(stretch.start, []), 0
        for path in stretch.paths:
            own = _weight(path)
            if task.paths and weight + own > budget:
                yield task
                task, weight = Task(task.end, []), 0
            task.paths.append(path)
            weight += own
        yield task


def refuse_to_replace(out: str, inputs: Iterable[str]) -> None:
    try:
        existing = os.stat(out)
    except OSError:
        return
    for path in inputs:
        try:
            same = os.path.samestat(existing, os.stat(path))
        except (OSError, ValueError):
            continue
        if same:
            raise Error(f"{out}: this is the input {path}, which is never replaced; choose another name")
