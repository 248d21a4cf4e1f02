"""What compare_cpu.py measured, and the speed-ups that follow from it."""

from __future__ import annotations

import statistics
from typing import Any, NamedTuple


class Peer(NamedTuple):
    title: str
    colour: str
    picks_precision: bool  # Whether it may come with another precision than FP32.


PEERS = {
    "onnxruntime": Peer("ONNX Runtime", "#3b82d6", False),
    "openvino": Peer("OpenVINO", "#d9822b", True),
    "ncnn": Peer("ncnn", "#9b6bd3", True),
    "opencv": Peer("OpenCV", "#2a9d78", False),
}
# For each precision of the peers, ours.
OURS = {"fp32": "fp32", "default": "half", "int8": "half"}


class Results:
    """A `precision` is always that of the peers."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.models: dict[str, dict[str, Any]] = data["models"]
        self.peers: list[str] = list(data["versions"])
        self.has_half = all("half" in model["ms"]["detector"] for model in self.models.values())

    def our_ms(self, model: str, precision: str) -> float:
        return float(self.models[model]["ms"]["detector"][OURS[precision]])

    def peer_ms(self, model: str, precision: str) -> dict[str, float]:
        """Without the peers that failed, or do not have that precision."""
        times = {}
        for peer in self.peers:
            timed_as = "fp32" if precision == "default" and not PEERS[peer].picks_precision else precision
            if (ms := self.models[model]["ms"].get(peer, {}).get(timed_as)) is not None:
                times[peer] = ms
        return times

    def speed_ups(self, model: str, precision: str) -> dict[str, float]:
        return {peer: ms / self.our_ms(model, precision) for peer, ms in self.peer_ms(model, precision).items()}

    def over_fastest(self, precision: str) -> dict[str, float]:
        """For each model that any peer ran."""
        return {model: min(ratios.values()) for model in self.models if (ratios := self.speed_ups(model, precision))}

    def mean(self, precision: str) -> float:
        return statistics.geometric_mean(self.over_fastest(precision).values())
