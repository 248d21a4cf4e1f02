"""A record for each picture or frame, as JSON Lines or as Parquet. Workers encode, so that the driver only copies."""

from __future__ import annotations

import io
import json
import os
from typing import TYPE_CHECKING, Any, Dict, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .. import _engine

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from .._results import Result

Record = Dict[str, Any]

DECIMALS = 6  # As in the program's files.
ROW_GROUP_BYTES = 32 << 20
COORDINATES = ("center_x", "center_y", "width", "height")
PROGRAMS_CORNER_ORDER = [2, 1, 0, 3]  # Of `xyxyxyxy`, whose own order is Ultralytics'.

_OBJECT_FIELDS = [
    ("class_id", pa.int32()),
    ("name", pa.string()),
    ("relative_coordinates", pa.struct([(key, pa.float32()) for key in COORDINATES])),
    ("confidence", pa.float32()),
    ("track_id", pa.int64()),
]
_POINTS = pa.list_(pa.list_(pa.float32()))
_TASK_FIELDS = {
    "detect": [],
    "segment": [("polygons", pa.list_(_POINTS))],
    "pose": [("keypoints", _POINTS)],
    "obb": [("corners", _POINTS)],
}


def schema(task: str) -> pa.Schema:
    return pa.schema(
        [
            ("frame_id", pa.int64()),
            ("filename", pa.string()),
            ("time_ms", pa.float64()),
            ("width", pa.int32()),
            ("height", pa.int32()),
            ("objects", pa.list_(pa.struct(_OBJECT_FIELDS + _TASK_FIELDS[task]))),
        ],
        metadata={"detector_format": "1"},
    )


def _rounded(numbers: NDArray[Any]) -> list[Any]:
    return list(np.nan_to_num(np.asarray(numbers, np.float64)).round(DECIMALS).tolist())


def _task_values(result: Result) -> dict[str, list[Any]]:
    """By the key that the program's JSON gives it, a value for each object."""
    if result.masks is not None:
        return {"polygons": [[_rounded(polygon) for polygon in polygons] for polygons in result.masks.polygons]}
    if (points := result.keypoints) is not None:
        scores = np.ones(points.shape[:2]) if points.conf is None else points.conf
        return {"keypoints": _rounded(np.dstack([points.xyn, scores]))}
    return {} if result.obb is None else {"corners": _rounded(result.obb.xyxyxyxyn[:, PROGRAMS_CORNER_ORDER])}


def to_record(result: Result, path: str, input_index: int, names: Sequence[str]) -> Record:
    boxes = result.boxes
    numbers = np.column_stack([boxes.xywhn.numpy(), boxes.conf.numpy()])
    objects = [
        {
            "class_id": class_id,
            "name": names[class_id],
            "relative_coordinates": dict(zip(COORDINATES, row)),
            "confidence": row[-1],
        }
        for class_id, row in zip(boxes.cls.numpy().astype(int).tolist(), _rounded(numbers))
    ]
    if boxes.id is not None:
        for found, track_id in zip(objects, boxes.id.tolist()):
            found["track_id"] = int(track_id)
    for key, values in _task_values(result).items():
        for found, value in zip(objects, values):
            found[key] = value
    record: Record = {
        "frame_id": input_index + 1 if result.frame is None else result.frame,
        "filename": os.fsencode(path).decode(errors="replace"),
    }
    if result.time_ms is not None:
        record["time_ms"] = round(result.time_ms, 3)
    record["height"], record["width"] = result.orig_shape
    record["objects"] = [found for found in objects if not _engine.is_hidden_class(names[found["class_id"]])]
    return record


class JsonLines:
    def __init__(self, file: io.RawIOBase, task: str) -> None:
        self._file = file

    @staticmethod
    def encode(records: list[Record], task: str) -> bytes:
        # In ASCII, so that no character of a name can pass for the end of a line.
        return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records).encode()

    def write(self, data: bytes) -> None:
        self._file.write(data)

    def close(self) -> None:
        pass


class Parquet:
    def __init__(self, file: io.RawIOBase, task: str) -> None:
        self._schema = schema(task)
        self._writer = pq.ParquetWriter(file, self._schema)
        self._waiting: list[pa.RecordBatch] = []
        self._waiting_bytes = 0

    @staticmethod
    def encode(records: list[Record], task: str) -> bytes:
        return bytes(pa.RecordBatch.from_pylist(records, schema(task)).serialize())

    def write(self, data: bytes) -> None:
        self._waiting.append(pa.ipc.read_record_batch(pa.py_buffer(data), self._schema))
        self._waiting_bytes += len(data)
        if self._waiting_bytes >= ROW_GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        try:
            self._flush()
        finally:
            self._writer.close()

    def _flush(self) -> None:
        batches, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if batches:
            self._writer.write_table(pa.Table.from_batches(batches))


FORMATS: dict[str, type[JsonLines] | type[Parquet]] = {".jsonl": JsonLines, ".parquet": Parquet}
