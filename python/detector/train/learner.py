"""A network with what improves it: the optimiser, its schedule, mixed precision and an average of the weights."""

from __future__ import annotations

import copy
import math
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from .augment import Augmentation
from .labels import Floats
from .loss import detection_loss
from .network import Network

WARM_UP = 0.04  # Of the run.
FINAL_RATE = 0.02  # Of the peak.
WEIGHT_DECAY = 0.05
USUAL_KERNEL_RMS = 0.05


@dataclass(frozen=True)
class Recipe:
    epochs: float = math.inf
    minutes: float = math.inf
    batch: int = 8
    rate: float = 0.002
    frozen: int = 0  # The layers before this one stay as they are.
    gentle: int = 0  # The layers before this one know much already, and learn at `gentle_share` of the rate.
    gentle_share: float = 0.15
    seed: int = 0
    cached: bool = False  # Learn from the frozen layers' stored outputs.
    augmentation: Augmentation = field(default_factory=Augmentation)
    cached_views: int = 1  # Of each picture.


def rate_share(progress: float) -> float:
    decline = FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * progress)) / 2
    return decline * min(1, 0.05 + progress / WARM_UP)


def _parameter_groups(network: Network, recipe: Recipe) -> list[dict[str, Any]]:
    """Batch normalisation makes a kernel's scale arbitrary, and published ones differ a hundredfold, while Adam's steps
    have a fixed size. So a kernel's rate follows its scale, rounded to a power of two to keep the groups few."""
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for index, layer in network.convolutions().items():
        layer.requires_grad_(index >= recipe.frozen)
        if index < recipe.frozen:
            continue
        rate = recipe.rate * (recipe.gentle_share if index < recipe.gentle else 1)
        for parameter in layer.parameters():
            scale = 1.0
            if parameter.ndim > 1 and layer.norm is not None:
                rms = float(parameter.detach().square().mean().sqrt())
                scale = 2.0 ** round(math.log2(max(rms, 1e-4) / USUAL_KERNEL_RMS))
            decay = WEIGHT_DECAY / scale if parameter.ndim > 1 else 0
            groups.setdefault((rate * scale, decay), []).append(parameter)
    return [{"params": group, "peak": peak, "weight_decay": decay} for (peak, decay), group in groups.items()]


def _changing_values(network: Network, frozen: int) -> list[Tensor]:
    return [array for index, layer in network.convolutions().items() if index >= frozen for array in layer.arrays()]


class Learner:
    """`network` must hold the starting weights, also when a checkpoint is to be restored: they set the rates."""

    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average: Network = copy.deepcopy(network).requires_grad_(False)
        self.steps = 0
        self._on_gpu = device.type == "cuda"
        self._optimiser = torch.optim.AdamW(_parameter_groups(network, recipe), betas=(0.9, 0.99), fused=True)
        has_bfloat = not self._on_gpu or torch.cuda.get_device_capability(device)[0] >= 8
        self._precision = torch.bfloat16 if has_bfloat else torch.float16
        self._scaler = torch.amp.GradScaler("cuda", enabled=not has_bfloat)
        self._current = _changing_values(network, recipe.frozen)
        self._averaged = _changing_values(self.average, recipe.frozen)
        for index, layer in enumerate(network.layers):
            layer.train(index >= recipe.frozen)

    def step(self, pixels: Tensor | dict[int, Tensor], objects: Floats, progress: float) -> Tensor:
        """Returns the loss, still on the device."""
        for group in self._optimiser.param_groups:
            group["lr"] = group["peak"] * rate_share(progress)
        with torch.autocast(self.network.geometry.device.type, self._precision, enabled=self._on_gpu):
            raw = self.network(pixels)
        loss = detection_loss(self.network, raw, objects)
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        self.steps += 1
        # The average spans about the last twentieth of the steps so far, whatever the length of the run.
        torch._foreach_lerp_(self._averaged, self._current, 20 / (19 + self.steps))
        return loss.detach()

    def state(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "network": self.network.state_dict(),
            "average": self.average.state_dict(),
            "optimiser": self._optimiser.state_dict(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps = state["steps"]
        self.network.load_state_dict(state["network"])
        self.average.load_state_dict(state["average"])
        self._optimiser.load_state_dict(state["optimiser"])
