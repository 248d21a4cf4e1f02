"""The frozen layers' outputs, computed once. An epoch then costs a third as much, but has no augmentation."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .labels import Floats
from .network import Network
from .pictures import PictureSet
from .progress import Progress

BATCH = 8


class FeatureSet:
    """Kept as halves in files under `folder`, where a resumed run finds them."""

    def __init__(self, network: Network, frozen: int, pictures: PictureSet, folder: Path) -> None:
        self.pictures = pictures
        self.maps: dict[int, NDArray[np.float16]] = {}
        complete = folder / "features.complete"
        sources = [
            pictures.pixels,
            *(x for at, conv in network.convolutions().items() if at < frozen for x in conv.arrays()),
        ]
        stamp = str([frozen, *(zlib.crc32(source.cpu().contiguous().numpy().data) for source in sources)])
        ready = complete.exists() and complete.read_text() == stamp
        if not ready:
            complete.unlink(missing_ok=True)
        for layer in (layer for layer in range(frozen) if network.last_reader.get(layer, -1) >= frozen):
            c, h, w = network.layers[layer].shape
            path, shape = folder / f"features.{layer}", (len(pictures), h, w, c)
            self.maps[layer] = np.memmap(path, np.float16, "r" if ready else "w+", shape=shape)
        if ready:
            return
        with Progress() as progress, torch.no_grad():
            for start in range(0, len(pictures), BATCH):
                pixels = pictures.take(np.arange(start, min(start + BATCH, len(pictures)))).permute(0, 3, 1, 2) / 255
                outputs = network.advance({-1: pixels}, frozen)
                for layer, stored in self.maps.items():
                    stored[start : start + BATCH] = outputs[layer].permute(0, 2, 3, 1).half().cpu().numpy()
                if progress.due():
                    progress.show(start / len(pictures), "computing features")
        complete.write_text(stamp)

    def batch(self, indices: NDArray[Any]) -> tuple[dict[int, Tensor], Floats]:
        maps = {
            layer: torch.from_numpy(stored[indices]).to(self.pictures.device).permute(0, 3, 1, 2).float()
            for layer, stored in self.maps.items()
        }
        rows = [np.insert(self.pictures.labels[index], 0, sample, 1) for sample, index in enumerate(indices)]
        objects = np.concatenate(rows)
        return maps, objects[objects[:, 4:].min(1) > 0]
