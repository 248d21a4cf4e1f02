"""mAP@0.5, measured by the engine with the code of `detector map`."""

from __future__ import annotations

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
from PIL import Image

from . import engine
from .cfg import cfg_text
from .dataset import Sample
from .errors import TrainError, warn
from .files import write_text
from .network import Network
from .pictures import PictureSet, decode, warn_of_other_sizes
from .weights import save_weights


def scoring_device(device: torch.device) -> str:
    """The one that trains, if the engine can use it too."""
    with engine.calling():
        from .. import _engine

        return str(device) if device.type == "cpu" or str(device) in _engine.usable_devices() else "cpu"


class Scorer:
    """Scores weights for the network's .cfg. Its files lie in `folder`, which it removes at the end."""

    def __init__(self, network: Network, samples: list[Sample], device: torch.device, folder: Path) -> None:
        self.device = scoring_device(device)
        self._network, self._samples, self._folder = network, samples, folder
        self._cfg = folder / "draft.cfg"

    def __enter__(self) -> Scorer:
        try:
            self._folder.mkdir(exist_ok=True)
            write_text(self._cfg, cfg_text(self._network.sections))
            self._pictures = self._readable_pictures()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def draft(self, network: Network, pictures_seen: int = 0) -> Path:
        """Writes the weights to a file that the next draft replaces."""
        path = self._folder / "draft.weights"
        save_weights(network, path, pictures_seen)
        return path

    def check(self) -> None:
        """Raises if the engine cannot load the network."""
        self._measure(self.draft(self._network), "cpu", 0, 0)

    def precisions(self, weights: Path, most_boxes: int = 0) -> list[float]:
        """The average precision of each class. `most_boxes` is for each picture, and 0 keeps all."""
        count = len(self._samples)
        if self.device == "cpu":
            return self._measure(weights, "cpu", most_boxes, count)
        torch.cuda.empty_cache()  # The engine cannot use the memory that PyTorch holds in reserve.
        try:
            return self._measure(weights, self.device, most_boxes, count)
        except TrainError as error:
            precisions = self._measure(weights, "cpu", most_boxes, count)  # It raises too if the weights are at fault.
            warn(self.device, f"the engine failed there ({error})", "the CPU validates from now on")
            self.device = "cpu"
            return precisions

    def _measure(self, weights: Path, device: str, most_boxes: int, count: int) -> list[float]:
        objects = [(sample.labels, sample.difficult) for sample in self._samples[:count]]
        with engine.calling():
            from .. import _engine

            model = (str(self._cfg), str(weights), device, torch.get_num_threads())
            return _engine.average_precisions(*model, most_boxes, self._pictures[:count], objects, engine.log)

    def _readable_pictures(self) -> list[str]:
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            found = list(pool.map(self._readable, range(len(self._samples))))
        warn_of_other_sizes(self._samples, [(width, height) for _, (height, width) in found])
        return [str(path) for path, _ in found]

    def _readable(self, index: int) -> tuple[Path, tuple[int, ...]]:
        """The picture, or a plain copy of one that the engine refuses, with its height and width."""
        picture, channels = self._samples[index].picture, self._network.input.c
        try:
            with engine.calling():
                from .. import _pictures

                return picture, _pictures.read(str(picture), 3).pixels.shape[:2]
        except TrainError as refusal:
            copy, pixels = self._folder / f"{index}.ppm", decode(picture, channels)
            engine.log(f"{refusal} (it is scored here, but `detector map` will leave it out)", True)
        Image.fromarray(pixels if channels == 3 else pixels[..., 0]).save(copy)
        return copy, pixels.shape[:2]


def class_precisions(network: Network, pictures: PictureSet, most_boxes: int | None = None) -> list[float]:
    """The average precision of each class. `most_boxes` bounds the boxes of a picture."""
    with tempfile.TemporaryDirectory() as parent:
        scorer = Scorer(network, pictures.samples, pictures.device, Path(parent, "scoring"))
        with scorer:
            return scorer.precisions(scorer.draft(network), most_boxes or 0)
