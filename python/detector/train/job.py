"""From a data set, a .cfg and starting weights to a trained model in a folder."""

from __future__ import annotations

import hashlib
import math
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterable

import numpy as np
import torch

from .adapt import head_sections, set_anchors, set_classes
from .augment import Augmentation
from .cfg import Section, cfg_text
from .dataset import Dataset
from .errors import TrainError, say, warn
from .evaluate import Scorer
from .learner import Recipe
from .loop import Training
from .network import Network
from .pictures import PictureSet
from .run_folder import RunFolder
from .weights import load_weights

# The least number of epochs and of pictures seen, and the batch.
CPU_DEFAULTS = (8, 2000, 8)
GPU_DEFAULTS = (60, 20000, 16)


@dataclass(frozen=True)
class Options:
    """None leaves the choice to the trainer."""

    epochs: float | None = None
    minutes: float | None = None
    batch: int | None = None
    freeze: int | None = None
    rate: float = Recipe.rate
    seed: int = 0
    cached: bool = False
    gentle_share: float = Recipe.gentle_share
    augmentation: Augmentation = field(default_factory=Augmentation)
    cached_views: int = field(default=1, repr=False)  # Not in the repr, which older checkpoints hold.


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return torch.device(name)
    index, count = int(name.partition(":")[2] or 0), torch.cuda.device_count()
    if index >= count:
        raise TrainError(
            f"-device {name}", f"PyTorch sees {count} CUDA devices", "use -device cpu, or check its install"
        )
    torch.cuda.set_device(index)
    torch.backends.cudnn.benchmark = True
    return torch.device("cuda", index)


def _recipe(options: Options, network: Network, loaded: int, pictures: int, on_gpu: bool) -> Recipe:
    least_epochs, least_seen, batch = GPU_DEFAULTS if on_gpu else CPU_DEFAULTS
    backbone = min(loaded, network.backbone_layers())
    frozen = options.freeze if options.freeze is not None else 0 if on_gpu else backbone
    if frozen > min(loaded, max(network.heads) - 1):
        cause = f"only the first {min(loaded, max(network.heads) - 1)} layers have starting weights and can be frozen"
        raise TrainError(f"-freeze {frozen}", cause, "freeze fewer")
    return Recipe(
        epochs=options.epochs or (math.inf if options.minutes else max(least_epochs, least_seen / pictures)),
        minutes=options.minutes or math.inf,
        batch=options.batch or batch,
        rate=options.rate,
        frozen=frozen,
        gentle=backbone,
        gentle_share=options.gentle_share,
        seed=options.seed,
        cached=options.cached,
        cached_views=options.cached_views,
        augmentation=options.augmentation,
    )


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def train(
    dataset: Dataset,
    sections: list[Section],
    weights: Path | None,
    out: Path,
    options: Options,
    device: torch.device,
    keep_anchors: bool = False,
) -> list[float]:
    """Returns the average precision of each class. `keep_anchors` counts only if the .cfg has the right classes."""
    classes = len(dataset.names)
    keep_anchors = keep_anchors and all(head.integer("classes", 20) == classes for head in head_sections(sections))
    set_classes(sections, classes)

    def build() -> tuple[Network, int]:
        torch.manual_seed(options.seed)
        network = Network(sections)
        return network, load_weights(network, weights) if weights else 0

    network, loaded = build()  # Faults in these files should show before the pictures are read.
    if not weights:
        warn(sections[0].path, "with no starting weights it learns slowly", "name some, or train for many -epochs")
    recipe = _recipe(options, network, loaded, len(dataset.train), device.type == "cuda")
    samples = dataset.train + dataset.valid
    identity = {
        "the .cfg": _digest([cfg_text(sections).encode("utf-8", "replace")]),
        "the starting weights": _digest([weights.read_bytes()] if weights else []),
        "the pictures or labels": _digest(bytes(sample.picture) + sample.labels.tobytes() for sample in samples),
        "the options": repr(options) + (f" {options.cached_views} views" if options.cached_views > 1 else ""),
    }
    with RunFolder(out) as folder, ExitStack() as stack:
        checkpoint = folder.read_checkpoint(identity)
        if checkpoint:  # The defaults depend on the device, which may be another by now.
            recipe = replace(recipe, **checkpoint["defaults"])
        learnt = PictureSet(dataset.train, network.input, network.letterbox, folder.path)
        if not keep_anchors:
            sizes = np.concatenate(learnt.labels)[:, 3:] * np.array([network.input.w, network.input.h], np.float32)
            set_anchors(sections, sizes)
            network, _ = build()
        learnt.serve(device)
        scorer = stack.enter_context(Scorer(network, dataset.valid, device, folder.scoring))
        scorer.check()
        say(
            f"Training on {len(learnt)} pictures, validating on {len(dataset.valid)}: {classes} classes, "
            f"{network.input.w}x{network.input.h}, batch {recipe.batch}, {recipe.frozen} of {len(network.layers)} "
            f"layers frozen, on {device}"
        )
        training = Training(network, recipe, learnt, scorer, folder)
        if checkpoint:
            training.restore(checkpoint)
        else:  # First of all files, since it marks the others as this run's own.
            folder.write_checkpoint(identity, training.state())
        del checkpoint
        folder.describe(sections, dataset)
        return training.run(identity)
