"""What `Detector.val` returns: the engine's figures under Ultralytics' names."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Dict

import numpy as np

from . import _engine, _tables
from ._errors import Error

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

BOX_KEYS = ["metrics/precision(B)", "metrics/recall(B)", "metrics/mAP50(B)", "metrics/mAP50-95(B)"]
BOXES_ONLY = "only boxes are scored, not masks or keypoints; read metrics.box"


class NotComputedError(Error, AttributeError):
    """So that hasattr(metrics, "seg") is false."""


class _Figures(Dict[str, float]):
    def __missing__(self, key: str) -> float:
        raise KeyError(f"{key}: {BOXES_ONLY}" if key == "fitness" or str(key).endswith(("(M)", "(P)")) else key)


class _Table:
    def summary(self, normalize: bool = False, decimals: int = 5) -> list[dict[str, Any]]:
        raise NotImplementedError

    def to_df(self, normalize: bool = False, decimals: int = 5) -> Any:
        return _tables.data_frame(self.summary(normalize, decimals))

    def to_json(self, normalize: bool = False, decimals: int = 5) -> str:
        return json.dumps(self.summary(normalize, decimals), indent=2)

    def to_csv(self, normalize: bool = False, decimals: int = 5) -> str:
        rows = self.summary(normalize, decimals)
        lines = [list(row) for row in rows[:1]] + [list(row.values()) for row in rows]
        return "".join(",".join(_engine.csv_cell(str(cell)) for cell in line) + "\n" for line in lines)


class BoxMetrics:
    """The arrays have a row for each class of `ap_class_index`: those that the labels hold. The rest are their means.

    `p`, `r` and `f1` are taken at the one score, `conf`, at which the mean F1 is best.
    """

    def __init__(self, scores: _engine.Scores, class_count: int) -> None:
        def column(name: str) -> Floats:
            return np.array([getattr(row, name) for row in scores.classes], np.float64)

        self.nc = class_count
        self.ap_class_index = column("class_id").astype(int)
        self.conf = scores.best_score
        self.p, self.r, self.f1 = column("precision"), column("recall"), column("f1")
        self.all_ap = column("average_precisions")  # At an IoU of 0.5, 0.55 ... 0.95.
        self.ap50, self.ap = self.all_ap[:, 0], self.all_ap.mean(axis=1)
        self.mp, self.mr = float(self.p.mean()), float(self.r.mean())
        self.map50, self.map75 = float(self.ap50.mean()), float(self.all_ap[:, 5].mean())
        self.map = float(self.ap.mean())
        self.maps = np.full(class_count, self.map)  # By class id. A class without labels has the mean.
        self.maps[self.ap_class_index] = self.ap
        self.p_curve, self.r_curve, self.f1_curve = column("precisions"), column("recalls"), column("f1s")
        self.prec_values = column("precisions_by_recall")
        self.px = np.linspace(0, 1, self.p_curve.shape[1])

    def mean_results(self) -> list[float]:
        return [self.mp, self.mr, self.map50, self.map]

    def class_result(self, index: int) -> tuple[float, float, float, float]:
        return self.p[index], self.r[index], self.ap50[index], self.ap[index]

    def fitness(self) -> float:
        return self.map

    @property
    def curves_results(self) -> list[list[Any]]:
        by_score = {"F1": self.f1_curve, "Precision": self.p_curve, "Recall": self.r_curve}
        by_recall = [self.px, self.prec_values, "Recall", "Precision"]
        return [by_recall, *([self.px, curve, "Confidence", name] for name, curve in by_score.items())]

    @property
    def image_metrics(self) -> Any:
        raise NotComputedError("no figures are kept for single pictures; the report in save_dir shows the worst ones")


class ConfusionMatrix(_Table):
    """That of `detector map`. `matrix[predicted, true]` counts boxes; the last row and column are the background."""

    def __init__(self, counts: dict[tuple[int, int], int], names: dict[int, str]) -> None:
        self.names, self.nc = names, len(names)
        self.matrix = np.zeros((self.nc + 1, self.nc + 1))
        for (true, predicted), count in counts.items():  # The background is -1.
            self.matrix[predicted, true] = count

    def tp_fp(self) -> tuple[Floats, Floats]:
        right = self.matrix.diagonal()[:-1]
        return right, self.matrix.sum(axis=1)[:-1] - right

    def summary(self, normalize: bool = False, decimals: int = 5) -> list[dict[str, Any]]:
        """A row for each predicted class. `normalize` makes each true class's column sum to 1."""
        values = self.matrix / np.maximum(self.matrix.sum(axis=0), 1) if normalize else self.matrix
        names = [*self.names.values(), "background"]
        columns = [name if ["Predicted", *names].count(name) == 1 else f"{name}_{i}" for i, name in enumerate(names)]
        rows = values.round(decimals).tolist()
        return [{"Predicted": name, **dict(zip(columns, row))} for name, row in zip(columns, rows)]

    def plot(self, *arguments: object, **keywords: object) -> None:
        raise NotComputedError("the matrix is not drawn on request; val(plots=True) draws it into save_dir")


class Metrics(_Table):
    """A model's accuracy on a data set. Printing it gives the table."""

    keys = BOX_KEYS
    curves = ("Precision-Recall(B)", "F1-Confidence(B)", "Precision-Confidence(B)", "Recall-Confidence(B)")

    def __init__(self, scores: _engine.Scores, names: dict[int, str], task: str, save_dir: Path) -> None:
        self.box = BoxMetrics(scores, len(names))
        self.names, self.task, self.save_dir = names, task, save_dir
        self.confusion_matrix = ConfusionMatrix(scores.confusion, names)
        self.seen = scores.pictures
        preprocess, inference, postprocess = scores.milliseconds  # For one picture.
        self.speed = {"preprocess": preprocess, "inference": inference, "loss": 0.0, "postprocess": postprocess}
        self.ap_class_index = self.box.ap_class_index
        self.nt_per_class, self.nt_per_image = np.zeros((2, len(names)), int)  # Labels, and pictures that have some.
        for row in scores.classes:
            self.nt_per_class[row.class_id], self.nt_per_image[row.class_id] = row.truths, row.pictures
        self.results_dict = _Figures(zip(BOX_KEYS, self.box.mean_results()))
        if task == "detect":
            self.results_dict["fitness"] = self.box.fitness()

    def _whole(self) -> BoxMetrics:
        """For the figures into which Ultralytics mixes those of a model's masks or keypoints."""
        if self.task != "detect":
            raise NotComputedError(BOXES_ONLY)
        return self.box

    @property
    def seg(self) -> Any:
        raise NotComputedError(BOXES_ONLY)

    pose = seg

    @property
    def fitness(self) -> float:
        return self._whole().fitness()

    @property
    def maps(self) -> Floats:
        return self._whole().maps

    @property
    def curves_results(self) -> list[list[Any]]:
        return self.box.curves_results

    def mean_results(self) -> list[float]:
        return self._whole().mean_results()

    def class_result(self, index: int) -> tuple[float, float, float, float]:
        return self._whole().class_result(index)

    def summary(self, normalize: bool = True, decimals: int = 5) -> list[dict[str, Any]]:
        """A row for each class that has labels."""
        box = self.box
        columns = {"Box-P": box.p, "Box-R": box.r, "Box-F1": box.f1}
        columns.update({"mAP50": box.ap50, "mAP75": box.all_ap[:, 5], "mAP50-95": box.ap})
        return [
            {
                "Class": self.names[class_id],
                "Images": int(self.nt_per_image[class_id]),
                "Instances": int(self.nt_per_class[class_id]),
                **{title: round(float(values[index]), decimals) for title, values in columns.items()},
            }
            for index, class_id in enumerate(self.ap_class_index.tolist())
        ]

    def __repr__(self) -> str:
        rows = [("all", self.seen, self.nt_per_class.sum(), *self.box.mean_results())]
        for index, i in enumerate(self.ap_class_index.tolist()):
            name = "".join(letter if letter.isprintable() else "?" for letter in self.names[i])
            rows.append((name, self.nt_per_image[i], self.nt_per_class[i], *self.box.class_result(index)))
        title = ("%22s" + "%11s" * 6) % ("Class", "Images", "Instances", "P", "R", "mAP50", "mAP50-95")
        return "\n".join([title, *(("%22s" + "%11d" * 2 + "%11.3f" * 4) % row for row in rows)])
