"""How many workers to run, and what each gets."""

from __future__ import annotations

import math
from typing import Mapping, NamedTuple, Sequence

from .._models import devices

Nodes = Sequence[Mapping[str, float]]  # Each node's resources, as Ray names them.


class Pool(NamedTuple):
    workers: int
    threads: int
    num_gpus: float


def count_gpus() -> int:
    """Those that the engine can use on this machine. Ray's own count comes from NVML, which misses a Jetson's."""
    return sum(device.startswith("cuda") for device in devices())


def room(nodes: Nodes, threads: int, num_gpus: float) -> int:
    """How many such workers fit. A share of a GPU lies within one GPU."""

    def on(node: Mapping[str, float]) -> int:
        by_cpus = int(node.get("CPU", 0) // threads)
        return min(by_cpus, int(node.get("GPU", 0)) * math.floor(1 / num_gpus + 1e-9)) if num_gpus else by_cpus

    return sum(map(on, nodes))


def choose_pool(nodes: Nodes, inputs: int, workers: int | None, threads: int | None, num_gpus: float) -> Pool:
    """Many workers of one thread do the most. Only the CPUs that they leave over become further threads."""
    workers = min(workers or room(nodes, threads or 1, num_gpus), inputs)
    if threads is None:
        threads = 1
        while not num_gpus and 0 < workers <= room(nodes, threads + 1, 0):
            threads += 1
    return Pool(workers, threads, num_gpus)
