"""A result's objects as dictionaries, CSV and label files."""

from __future__ import annotations

import importlib.util
import json
from typing import TYPE_CHECKING, Any, Iterable

import numpy as np

from . import _engine

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._results import Result


def _box_keys(result: Result) -> list[str]:
    return [f"{axis}{corner}" for corner in range(1, 3 if result.obb is None else 5) for axis in "xy"]


def _keypoints(result: Result, normalize: bool) -> Iterable[NDArray[np.float32]]:
    points = result.keypoints
    if points is None:
        return []
    return np.dstack([points.xyn if normalize else points.xy, points.data[:, :, 2:]])


def summary(result: Result, normalize: bool, decimals: int) -> list[dict[str, Any]]:
    def by_axis(points: NDArray[np.float32]) -> dict[str, list[float]]:
        return dict(zip(("x", "y", "visible"), points.T.astype(np.float64).round(decimals).tolist()))

    boxes, keys = result.boxes, _box_keys(result)
    if result.obb is None:
        corners = (boxes.xyxyn if normalize else boxes.xyxy).tolist()
    else:
        corners = (result.obb.xyxyxyxyn if normalize else result.obb.xyxyxyxy).reshape(-1, 8).tolist()
    rows: list[dict[str, Any]] = [
        {
            "name": result._name(class_id),
            "class": int(class_id),
            "confidence": round(conf, decimals),
            "box": {key: round(value, decimals) for key, value in zip(keys, box)},
        }
        for class_id, conf, box in zip(boxes.cls.tolist(), boxes.conf.tolist(), corners)
    ]
    for row, track_id in zip(rows, result._ids()):
        row["track_id"] = track_id
    if result.masks is not None:
        for row, polygon in zip(rows, result.masks.xyn if normalize else result.masks.xy):
            row["segments"] = by_axis(polygon)
    for row, points in zip(rows, _keypoints(result, normalize)):
        row["keypoints"] = by_axis(points)
    return rows


def csv_text(result: Result, normalize: bool, decimals: int) -> str:
    optional = {"track_id": result.boxes.id, "segments": result.masks, "keypoints": result.keypoints}
    more = [key for key, part in optional.items() if part is not None]
    rows = [["name", "class", "confidence", *_box_keys(result), *more]]
    for row in summary(result, normalize, decimals):
        numbers = [row["class"], row["confidence"], *row["box"].values()]
        cells = [_engine.csv_cell(json.dumps(row[key])) if key != "track_id" else str(row[key]) for key in more]
        rows.append([_engine.csv_cell(row["name"]), *map(str, numbers), *cells])
    return "".join(",".join(row) + "\n" for row in rows)


def label_text(result: Result, save_conf: bool, with_ids: bool) -> str:
    """After the class comes the box, the box and its keypoints, the four corners, or the polygon, all in fractions."""
    shapes: Iterable[NDArray[np.float32]] = result.boxes.xywhn
    if result.obb is not None:
        shapes = result.obb.xyxyxyxyn.clip(0, 1)  # Ultralytics drops a picture with a corner outside as corrupt.
    elif result.masks is not None:
        shapes = result.masks.xyn
    elif result.keypoints is not None:
        shapes = [np.append(box, points) for box, points in zip(shapes, _keypoints(result, True))]
    ends = [f" {track_id}\n" for track_id in result._ids() if with_ids] or ["\n"] * len(result)
    lines = [
        f"{int(class_id)} " + " ".join(f"{value:.6f}" for value in shape.ravel().tolist() + [conf] * save_conf) + end
        for class_id, shape, conf, end in zip(result.boxes.cls.tolist(), shapes, result.boxes.conf.tolist(), ends)
        if shape.size  # An empty mask has no polygon.
    ]
    return "".join(lines)


def data_frame(rows: list[dict[str, Any]]) -> Any:
    """Polars', as in Ultralytics; or pandas', as in its earlier releases, for those who have only that."""
    for library in ("polars", "pandas"):
        if importlib.util.find_spec(library) is not None:
            return importlib.import_module(library).DataFrame(rows)
    raise ImportError("to_df needs polars or pandas; pip install one, or use summary(), which gives the same rows")
