"""Detection on a worker: from a task to its parts."""

from __future__ import annotations

import itertools
import os
import stat
from contextlib import closing
from typing import TYPE_CHECKING, Any, Callable, Generator, Iterator, NamedTuple, Protocol, Sequence, Union

import numpy as np

from .. import _engine
from .._detector import Detector
from .._errors import Error
from .._inputs import is_video
from ._parts import PART_RECORDS, Part, Position, Task
from ._records import FORMATS, Record, to_record

if TYPE_CHECKING:
    from .._results import Result

Outcome = Union[Record, str]  # Or why there is no record.


class Job(NamedTuple):
    """What is the same for all tasks."""

    names: list[str]
    setup: dict[str, Any]  # The keywords of Detector.
    options: dict[str, Any]  # The keywords of its calls.
    track: bool
    format: str
    folder: str  # Where relative paths start.


class CrashCounting(Protocol):
    """Finds the files that kill their workers, which Ray would otherwise try for ever."""

    def is_retry(self, start: Position) -> bool: ...
    def may_open(self, input_index: int) -> bool: ...
    def survived(self, input_index: int) -> None: ...


class Worker:
    def __init__(self, job: Job, model: Detector, crashes: CrashCounting, node: str) -> None:
        self._job = job
        self._model = model
        self._crashes = crashes
        self._node = node

    def parts(self, task: Task) -> Iterator[Part]:
        """Where parts end depends on no box, so a repeated task gives parts that fit those of its first attempt."""
        is_retry = self._crashes.is_retry(task.start)
        numbered = enumerate(task.paths, task.start.input)
        for video, group in itertools.groupby(numbered, lambda item: is_video(os.path.join(self._job.folder, item[1]))):
            while inputs := list(itertools.islice(group, 1 if video else PART_RECORDS)):
                first, path = inputs[0]
                if video:
                    yield from self._video(max(task.start, Position(first)), path, is_retry)
                else:
                    outcomes = self._pictures_one_by_one(inputs) if is_retry else self._pictures(inputs)
                    yield self._part(Position(first), Position(first + len(inputs)), list(outcomes))

    def _part(self, start: Position, end: Position, outcomes: Sequence[Outcome]) -> Part:
        records = [outcome for outcome in outcomes if not isinstance(outcome, str)]
        failures = [outcome for outcome in outcomes if isinstance(outcome, str)]
        boxes = sum(len(record["objects"]) for record in records)
        data = FORMATS[self._job.format].encode(records, self._model.task)
        return Part(start, end, data, len(records), boxes, failures, self._node)

    def _pictures(self, inputs: Sequence[tuple[int, str]]) -> Iterator[Outcome]:
        """One call for many, so that they are decoded ahead and batched.

        They get the model's whole input, so that a picture's boxes do not depend on the others in its task.
        """
        refusals = {index: refusal for index, path in inputs if (refusal := self._refusal(path))}
        yield from refusals.values()
        rest = [(index, path) for index, path in inputs if index not in refusals]
        while rest:
            done = 0
            try:
                with closing(self._results([path for _, path in rest], self._model.predict, False)) as results:
                    for (index, path), result in zip(rest, results):
                        yield to_record(result, path, index, self._job.names)
                        done += 1
            except Exception as error:
                if len(rest) == 1:
                    yield self._failure(rest[0][1], error)
                else:  # The fault may lie with a later picture of the batch.
                    yield from self._pictures(rest[done : done + 1])
            rest = rest[done + 1 :]

    def _pictures_one_by_one(self, inputs: Sequence[tuple[int, str]]) -> Iterator[Outcome]:
        for index, path in inputs:
            if self._crashes.may_open(index):
                yield from self._pictures([(index, path)])
                self._crashes.survived(index)
            else:
                yield _crash_message(path)

    def _video(self, start: Position, path: str, is_retry: bool) -> Iterator[Part]:
        after = Position(start.input + 1)
        if is_retry and not self._crashes.may_open(start.input):
            yield self._part(start, after, [_crash_message(path)])
            return
        outcomes: list[Outcome] = []
        for outcome in self._frames(start, path):
            outcomes.append(outcome)
            if len(outcomes) == PART_RECORDS and not isinstance(outcome, str):
                end = Position(start.input, start.records + PART_RECORDS)
                yield self._part(start, end, outcomes)
                start, outcomes = end, []
        if is_retry:
            self._crashes.survived(start.input)
        yield self._part(start, after, outcomes)

    def _frames(self, start: Position, path: str) -> Iterator[Outcome]:
        """Always run from the first frame, on which the tracks' ids depend."""
        if refusal := self._refusal(path):
            yield refusal
            return
        try:
            call = self._model.track if self._job.track else self._model.predict
            with closing(self._results([path], call, None)) as results:
                for result in itertools.islice(results, start.records, None):
                    yield to_record(result, path, start.input, self._job.names)
        except Exception as error:
            yield self._failure(path, error)

    def _results(self, paths: list[str], call: Callable[..., Any], rect: bool | None) -> Generator[Result, None, None]:
        files = [os.path.join(self._job.folder, path) for path in paths]
        results: Generator[Result, None, None] = call(files, stream=True, **{"rect": rect, **self._job.options})
        return results

    def _refusal(self, path: str) -> str | None:
        """Only a plain file ends, and can be read again after a worker's death."""
        try:
            mode = os.stat(os.path.join(self._job.folder, path)).st_mode
        except (OSError, ValueError) as error:
            if "://" in path:  # Not named in full, since it may hold a password.
                return f"{path.partition('://')[0]}://...: URLs are not read; download it, or use `detector demo`"
            reason = getattr(error, "strerror", error)
            return f"{path}: cannot read the file: {reason}; check the path, and that every node has the file there"
        if not stat.S_ISREG(mode) or _engine.file_kind(path) == "list":
            return f"{path}: this is not a picture or a video file; leave it out"
        return None

    def _failure(self, path: str, error: Exception) -> str:
        # If the device has failed, this raises too and ends the run, instead of every file being blamed.
        self._model(np.zeros((8, 8, 3), np.uint8), **self._job.options)
        if isinstance(error, Error):
            return str(error)
        return f"{path}: cannot process the file ({type(error).__name__}: {error}); check that it opens"


def _crash_message(path: str) -> str:
    return f"{path}: workers keep dying on this file; check that it opens, and that the nodes have enough memory"
