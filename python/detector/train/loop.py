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
from .errors import TrainError, say
from .evaluate import class_precisions
from .features import FeatureSet
from .history import History
from .learner import Learner, Recipe
from .network import Network
from .pictures import PictureSet
from .progress import Progress, clock_text
from .run_folder import RunFolder
from .weights import load_weights, save_weights

VALIDATIONS = 5
CHECKPOINT_SECONDS = 60
LOSS_STEPS = 20  # Reading the loss waits for the GPU, so it is done for several steps at once.
PLAIN_FROM = 0.88  # The run ends on pictures like those that the model will meet.
MOST_BOXES = 1500


class Training:
    def __init__(
        self, network: Network, recipe: Recipe, train: PictureSet, valid: PictureSet, folder: RunFolder
    ) -> None:
        self.recipe, self.train, self.valid, self.folder = recipe, train, valid, folder
        self.learner = Learner(network, recipe, train.device)
        self.features = FeatureSet(network, recipe.frozen, train, folder.path, recipe) if recipe.cached else None
        self.history = History()
        self._started = time.monotonic()
        self._validations = 0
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
                validate = reached > self._validations
                save = validate or time.monotonic() - saved > CHECKPOINT_SECONDS
                if save or len(self._losses) >= LOSS_STEPS or not self.history.losses:
                    self._record_loss()
                if validate:
                    bar.clear()
                    self._validate()
                    self._validations = reached
                if save:
                    self.folder.write_checkpoint(identity, self.state())
                    saved = time.monotonic()
                if bar.due():
                    left = clock_text(self._seconds() * (1 - progress) / progress)
                    bar.show(progress, f"epoch {self._epoch():.1f}, loss {self.history.losses[-1][1]:.2f}, {left} left")
        load_weights(self.learner.average, self.folder.weights)
        precisions = class_precisions(self.learner.average, self.valid)
        self.folder.checkpoint.unlink()
        return precisions

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _epoch(self) -> float:
        return self.learner.steps * self.recipe.batch / len(self.train)

    def _progress(self) -> float:
        return min(1, max(self._epoch() / self.recipe.epochs, self._seconds() / 60 / self.recipe.minutes))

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

    def _validate(self) -> None:
        score = float(np.mean(class_precisions(self.learner.average, self.valid, MOST_BOXES)))
        best = score >= self.history.best()
        if best:
            save_weights(self.learner.average, self.folder.weights, self.learner.steps * self.recipe.batch)
        epoch, loss = self.history.losses[-1]
        self.history.scores.append((epoch, self._seconds(), loss, score))
        self.history.write(self.folder.table, self.folder.chart)
        mark = " (best)" if best else ""
        say(f"epoch {epoch:6.1f}  {clock_text(self._seconds()):>7}  loss {loss:6.3f}  mAP@0.5 {score:.4f}{mark}")
