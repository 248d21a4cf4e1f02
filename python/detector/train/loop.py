"""The training loop: batches, validation, checkpoints."""

from __future__ import annotations

import math
import time
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .augment import augment
from .errors import TrainError, say, warn
from .evaluate import Scorer
from .features import FeatureSet
from .history import History
from .learner import Learner, Recipe
from .network import Network
from .pictures import PictureSet
from .progress import Progress, clock_text
from .run_folder import RunFolder

VALIDATIONS = 5
CHECKPOINT_SECONDS = 60
LOSS_STEPS = 20  # Reading the loss waits for the GPU, so it is done for several steps at once.
PLAIN_FROM = 0.88  # The run ends on pictures like those that the model will meet.
MOST_BOXES = 3000  # For each picture, of a half-trained network, which may see every class everywhere.


class Training:
    def __init__(self, network: Network, recipe: Recipe, train: PictureSet, scorer: Scorer, folder: RunFolder) -> None:
        self.recipe, self.train, self.scorer, self.folder = recipe, train, scorer, folder
        self.learner = Learner(network, recipe, train.device)
        self.features = FeatureSet(network, recipe.frozen, train, folder.path, recipe) if recipe.cached else None
        self.history = History()
        self._started = time.monotonic()
        self._validations = 0
        self._scoring_seconds = 0.0  # Of the latest validation.
        self._scored_at = 0.0
        self._final: list[float] = []  # The best weights' precisions, if they were measured with all boxes.
        self._losses: list[Tensor] = []
        self._orders: dict[int, NDArray[Any]] = {}

    def state(self) -> dict[str, Any]:
        return {
            "defaults": {name: getattr(self.recipe, name) for name in ("epochs", "batch", "frozen")},
            "learner": self.learner.state(),
            "history": asdict(self.history),
            "seconds": self._seconds(),
            "validations": self._validations,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.learner.restore(state["learner"])
        self.history = History(**state["history"])
        self._started = time.monotonic() - state["seconds"]
        self._validations = state["validations"]
        say(f"Resuming at epoch {self._epoch():.1f}")

    def run(self, identity: dict[str, str]) -> list[float]:
        """Leaves the best weights in the folder, and returns their average precision for each class."""
        saved = time.monotonic()
        with Progress() as bar:
            while self._validations < VALIDATIONS:
                self._step()
                if self.learner.steps == 1:  # It took long to tune the kernels, which must not use up the warm-up.
                    self._started = time.monotonic()
                progress = self._progress()
                reached = int(progress * VALIDATIONS)
                last = reached == VALIDATIONS
                validate = last or (reached > self._validations and self._has_time_to_validate())
                save = validate or time.monotonic() - saved > CHECKPOINT_SECONDS
                if save or len(self._losses) >= LOSS_STEPS or not self.history.losses:
                    self._record_loss()
                if validate:
                    bar.clear()
                    self._validate(last)
                    self._validations = reached
                if save:
                    self.folder.write_checkpoint(identity, self.state())
                    saved = time.monotonic()
                if bar.due():
                    left = clock_text(self._seconds() * (1 - progress) / progress)
                    bar.show(progress, f"epoch {self._epoch():.1f}, loss {self.history.losses[-1][1]:.2f}, {left} left")
        precisions = self._final or self.scorer.precisions(self.folder.weights)
        self.folder.checkpoint.unlink()
        return precisions

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _epoch(self) -> float:
        return self.learner.steps * self.recipe.batch / len(self.train)

    def _progress(self) -> float:
        minutes = (self._seconds() + self._scoring_seconds) / 60  # With the last validation, which is still to come.
        return min(1, max(self._epoch() / self.recipe.epochs, minutes / self.recipe.minutes))

    def _has_time_to_validate(self) -> bool:
        """By the clock, a validation must leave twice its own time for learning before it, and room for the last."""
        now, cost = self._seconds(), self._scoring_seconds
        in_time = now - self._scored_at >= 2 * cost and now + 2 * cost < 60 * self.recipe.minutes
        return in_time or math.isinf(self.recipe.minutes)

    def _picture_at(self, position: int) -> int:
        """All chance follows from the seed and the position, so a resumed run goes on as the first would have."""
        epoch, place = divmod(position, len(self.train))
        if epoch not in self._orders:
            self._orders = {epoch: np.random.default_rng([self.recipe.seed, 0, epoch]).permutation(len(self.train))}
        return int(self._orders[epoch][place])

    def _step(self) -> None:
        recipe, step, progress = self.recipe, self.learner.steps, self._progress()
        indices = np.array([self._picture_at(step * recipe.batch + at) for at in range(recipe.batch)])
        random = np.random.default_rng([recipe.seed, 1, step])
        if self.features:
            self._losses.append(self.learner.step(*self.features.batch(indices, int(self._epoch()), random), progress))
            return
        how = recipe.augmentation if progress < PLAIN_FROM else replace(recipe.augmentation, mosaic=0, mixup=0)
        pixels, objects = augment(self.train, indices, how, random)
        self._losses.append(self.learner.step(pixels, objects, progress))

    def _record_loss(self) -> None:
        loss = float(torch.stack(self._losses).mean())
        self._losses.clear()
        if not math.isfinite(loss):
            cause = f"the loss stopped being a number at epoch {self._epoch():.1f}"
            raise TrainError(self.folder.path, cause, f"train into a new folder with a -rate under {self.recipe.rate}")
        self.history.losses.append((self._epoch(), loss))

    def _validate(self, last: bool) -> None:
        started = self._seconds()
        draft = self.scorer.draft(self.learner.average, self.learner.steps * self.recipe.batch)
        try:
            precisions = self.scorer.precisions(draft, 0 if last else MOST_BOXES)
        except TrainError as error:  # Such as for weights that overflow, which later ones may not.
            if last and not self.folder.weights.exists():
                raise
            warn(f"epoch {self._epoch():.1f}", f"the weights could not be scored ({error})", "they count as 0")
            precisions = []
        self._scored_at = self._seconds()
        self._scoring_seconds = self._scored_at - started
        score = float(np.mean(precisions or 0))
        best = bool(precisions) and score >= self.history.best()
        if best:
            draft.replace(self.folder.weights)
            self._final = precisions if last else []
        epoch, loss = self.history.losses[-1]
        self.history.scores.append((epoch, self._seconds(), loss, score))
        self.history.write(self.folder.table, self.folder.chart)
        mark = " (best)" if best else ""
        say(f"epoch {epoch:6.1f}  {clock_text(self._seconds()):>7}  loss {loss:6.3f}  mAP@0.5 {score:.4f}{mark}")
