"""The record of a run, as a table and a chart."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from matplotlib.figure import Figure

from .files import replacing, write_text


@dataclass
class History:
    """Plain lists, because a checkpoint is loaded without running any code."""

    losses: list[tuple[float, float]] = field(default_factory=list)  # Epoch and loss.
    scores: list[tuple[float, float, float, float]] = field(default_factory=list)  # Epoch, seconds, loss and mAP.

    def best(self) -> float:
        return max((row[3] for row in self.scores), default=-1.0)

    def write(self, table: Path, chart: Path) -> None:
        rows = "".join("{:.2f},{:.0f},{:.4f},{:.4f}\n".format(*row) for row in self.scores)
        write_text(table, "epoch,seconds,loss,map\n" + rows)
        figure = Figure(figsize=(8, 4.5))
        left = figure.subplots()
        right = left.twinx()
        left.plot(*zip(*self.losses), color="tab:blue")
        right.plot([row[0] for row in self.scores], [row[3] for row in self.scores], "o-", color="tab:red")
        left.set(xlabel="epoch", xlim=(0, None), ylim=(0, None), title=f"Best mAP@0.5: {self.best():.3f}")
        left.set_ylabel("training loss", color="tab:blue")
        right.set_ylabel("validation mAP@0.5", color="tab:red")
        right.set_ylim(0, 1)
        right.grid(alpha=0.3)
        with replacing(chart) as file:
            figure.savefig(file, format="png")
