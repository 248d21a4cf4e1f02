"""Which boxes to keep and where to count them: the keywords for thresholds, classes, lines and zones."""

from __future__ import annotations

from typing import Any, Mapping, NamedTuple, Sequence, Tuple, Union

import numpy as np

from . import _engine
from ._checks import as_value_error, class_ids, fraction

Points = Tuple[Tuple[float, float], ...]
# One shape or several, each as x1, y1, x2, y2... or as points; or shapes by their names.
Shapes = Union[Sequence[Any], Mapping[str, Any]]
Conf = Union[float, Mapping[Any, float]]


class Thresholds(NamedTuple):
    general: float
    by_class: dict[int, float]


class Place(NamedTuple):
    name: str  # May be empty.
    points: Points


def thresholds(conf: Conf, default: float, names: Mapping[int, str] | None) -> Thresholds:
    """From a number, or from a dict by class in which "default" stands for the other classes."""
    if not isinstance(conf, Mapping):
        return Thresholds(fraction("conf", conf), {})
    by_class = {}
    for key, value in conf.items():
        if key == "default":
            continue
        if names is None and isinstance(key, str):
            raise ValueError("conf names classes; give the model's names too")
        for class_id in [key] if names is None else class_ids(key, names, "conf"):
            by_class[class_id] = fraction(f"conf[{key!r}]", value)
    return Thresholds(fraction("conf", conf.get("default", default)), by_class)


def blurred_classes(blur: Any, names: Mapping[int, str], kept: list[int] | None) -> list[int]:
    """`kept` are the only classes that the call gave boxes for."""
    ids = class_ids(blur, names, "blur")
    for class_id in ids:
        if kept is not None and class_id not in kept:
            raise ValueError(
                f"blur cannot hide {names.get(class_id, class_id)!r}, since `classes` drops its boxes; add it to those"
            )
    return ids


def places(keyword: str, given: Shapes | None) -> list[Place]:
    is_line = keyword == "count_line"

    def place(name: str, shape: Any) -> Place:
        if isinstance(shape, Place):
            return shape
        points = tuple((x, y) for x, y in np.asarray(shape, float).reshape(-1, 2).tolist())
        if len(points) < 2 or (len(points) == 2) != is_line:
            raise ValueError
        return Place(name, points)

    if given is None:
        return []
    try:
        if isinstance(given, Mapping):
            return [place(str(name), shape) for name, shape in given.items()]
        is_one = len(given) > 0 and not isinstance(given[0], Place) and np.shape(given[0]) in ((), (2,))
        return [place("", shape) for shape in ([given] if is_one else given)]
    except (TypeError, ValueError, LookupError):
        example = "(0, 0.5, 1, 0.5)" if is_line else "[(0, 0), (1, 0), (0.5, 1)]"
        raise ValueError(
            f"{keyword} is {given!r}; give fractions of the picture, as in {example}, or a list of such"
        ) from None


def ignore_zones(given: Shapes | None) -> list[Points]:
    zones = [zone.points for zone in places("ignore_zone", given)]
    with as_value_error():
        for zone in zones:
            _engine.check_zone(zone, "ignore_zone")
    return zones
