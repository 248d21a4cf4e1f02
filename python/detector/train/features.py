"""The frozen layers' outputs, computed once for a few views of each picture. An epoch then costs a third as much."""

from __future__ import annotations

import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .augment import augment
from .labels import Floats
from .learner import Recipe
from .network import Network
from .pictures import PictureSet, to_device
from .progress import Progress

BATCH = 4
DROPPED_CHANNELS = 0.1  # So few views would otherwise be learnt by heart.


class FeatureSet:
    """Kept as halves in files under `folder`, where a resumed run finds them.

    The first view is the picture itself. The others are augmented, and every second one is mirrored.
    """

    def __init__(
        self, network: Network, frozen: int, pictures: PictureSet, folder: Path, recipe: Recipe | None = None
    ) -> None:
        recipe = replace(recipe or Recipe(), frozen=frozen)
        self.network, self.recipe, self.pictures, self.folder = network, recipe, pictures, folder
        sources = [
            pictures.pixels,
            *(x for at, conv in network.convolutions().items() if at < frozen for x in conv.arrays()),
        ]
        checksums = [zlib.crc32(source.cpu().contiguous().numpy().data) for source in sources]
        self._stamp = str([frozen, recipe.seed, recipe.augmentation, *checksums])
        self._layers = [layer for layer in range(frozen) if network.last_reader.get(layer, -1) >= frozen]
        self._views = [self._open(view) for view in range(recipe.cached_views)]

    def batch(
        self, indices: NDArray[Any], epoch: int = 0, random: np.random.Generator | None = None
    ) -> tuple[dict[int, Tensor], Floats]:
        """Each picture goes through its views in turn, an epoch at a time."""
        chosen = [(index, *self._views[(index + epoch) % len(self._views)]) for index in indices]
        maps = {}
        for layer in self._layers:
            halves = to_device(np.stack([stored[layer][index] for index, stored, _ in chosen]), self.pictures.device)
            values = halves.float()
            if random is not None and len(self._views) > 1:
                kept = random.random((len(indices), 1, 1, halves.shape[3])) >= DROPPED_CHANNELS
                values.mul_(to_device((kept / (1 - DROPPED_CHANNELS)).astype(np.float32), halves.device))
            maps[layer] = values.permute(0, 3, 1, 2)
        rows = [
            np.insert(objects[objects[:, 0] == index, 1:], 0, sample, 1)
            for sample, (index, _, objects) in enumerate(chosen)
        ]
        return maps, np.concatenate(rows)

    def _open(self, view: int) -> tuple[dict[int, NDArray[np.float16]], Floats]:
        """The maps of each layer, and rows of picture, class, centre and size."""
        complete, labels = (self.folder / f"features.{view}.{part}" for part in ("complete", "npy"))
        ready = complete.exists() and complete.read_text() == self._stamp
        if not ready:
            complete.unlink(missing_ok=True)
        maps: dict[int, NDArray[np.float16]] = {}
        for layer in self._layers:
            c, h, w = self.network.layers[layer].shape
            path, shape = self.folder / f"features.{view}.{layer}", (len(self.pictures), h, w, c)
            maps[layer] = np.memmap(path, np.float16, "r" if ready else "w+", shape=shape)
        if not ready:
            np.save(labels, self._compute(view, maps))
            complete.write_text(self._stamp)
        return maps, np.load(labels)

    def _compute(self, view: int, maps: dict[int, NDArray[np.float16]]) -> Floats:
        count, parts = len(self.pictures), []
        with Progress() as progress, torch.no_grad():
            for start in range(0, count, BATCH):
                pixels, objects = self._pictures(view, np.arange(start, min(start + BATCH, count)))
                outputs = self.network.advance({-1: pixels}, self.recipe.frozen)
                for layer, stored in maps.items():
                    stored[start : start + BATCH] = outputs[layer].permute(0, 2, 3, 1).half().cpu().numpy()
                objects[:, 0] += start
                parts.append(objects[objects[:, 4:].min(1) > 0])
                if progress.due():
                    progress.show(start / count, f"computing features, view {view + 1} of {self.recipe.cached_views}")
        return np.concatenate(parts)

    def _pictures(self, view: int, indices: NDArray[Any]) -> tuple[Tensor, Floats]:
        if view == 0:
            rows = [np.insert(self.pictures.labels[index], 0, sample, 1) for sample, index in enumerate(indices)]
            return self.pictures.take(indices).permute(0, 3, 1, 2) / 255, np.concatenate(rows)
        how, random = self.recipe.augmentation, np.random.default_rng([self.recipe.seed, 2, view, indices[0]])
        pixels, objects = augment(self.pictures, indices, replace(how, flip=False), random)
        if how.flip and view % 2:
            pixels = pixels.flip(3)
            objects[:, 2] = 1 - objects[:, 2]
        return pixels, objects
