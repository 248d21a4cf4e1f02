#!/usr/bin/env python3
"""Time `detector` beside ONNX Runtime, OpenVINO, ncnn and OpenCV on the CPU: batch 1, input tensor to head tensors.

The peers run `detector export -raw` of the same network. Each engine has a process of its own, they take turns, and an
engine's time is the least of its rounds' medians. A peer counts only if its tensors match those of `detector dump`.
A start is loading plus the first frame: for a peer without its import, and for us the whole process.
Needs bench/peers.txt, for ncnn bench/peers-ncnn.txt, and a machine that is otherwise idle.
"""

from __future__ import annotations

import argparse
import importlib.metadata
import json
import math
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import cpu_report
import numpy as np
import speed_chart
from cpu_results import PEERS, Results
from networks import HEADS, read_sections, write_random_weights
from peer_forms import INT8_FORMS, find_pnnx, write_int8, write_ncnn
from peers import ENGINES, UNCONVERTED, Mismatch, declared_shapes, import_engine, open_ncnn, relative_error, run
from yolo_fastest import yolo_fastest_cfg
from yolov8 import yolov8n_cfg

ROOT = Path(__file__).resolve().parents[1]
MODELS = ("yolov3-tiny", "yolov4-tiny", "yolov7-tiny", "yolov3", "yolov4", "csresnext50-panet-spp")
MOST_ERRORS = {"fp32": 1e-3, "default": 0.1, "int8": 0.7}
PACKAGES = {"opencv": "opencv-python-headless"}
ROUND_MS, LEAST_RUNS, WARM_UP_RUNS = 500, 5, 2


def prepare(detector: Path, network: list[object], cfg: Path, folder: Path) -> list[object]:
    """Writes model.onnx, and tensors.npz with an input and our outputs. Returns the command that computed those."""
    run(detector, "export", *network, "-raw", "-out", folder / "model.onnx")
    (_, channels, height, width), *_ = (shapes := declared_shapes(folder / "model.onnx")).values()
    pixels = np.random.default_rng(1).integers(0, 256, (height, width, channels), np.uint8)
    picture = folder / ("input.ppm" if channels == 3 else "input.pgm")
    picture.write_bytes(f"P{6 if channels == 3 else 5} {width} {height} 255\n".encode() + pixels.tobytes())
    kinds = [kind for kind, _ in read_sections(cfg)[1:]]
    layers = [layer - 1 for layer, kind in enumerate(kinds) if kind in HEADS] or [len(kinds) - 1]
    dump = [detector, "dump", *network, picture, "-device", "cpu", "-layers", ",".join(map(str, layers))]
    run(*dump, "-out", folder)
    tensors = [pixels.transpose(2, 0, 1) / 255, *(np.load(folder / f"{layer}.npy") for layer in layers)]
    arrays = {name: np.ascontiguousarray(tensor[None], np.float32) for name, tensor in zip(shapes, tensors)}
    np.savez(folder / "tensors.npz", allow_pickle=False, **arrays)
    return [*dump, "-out", folder]


def time_peer(peer: str, precision: str, model: Path, threads: int, runs: int) -> None:
    expected = dict(np.load(model.with_name("tensors.npz")))
    image = expected.pop("input")
    import_engine(peer)
    start = time.perf_counter()
    forward = {**ENGINES, "ncnn": open_ncnn}[peer](model, list(expected), image, threads, precision == "fp32")
    first = forward()
    start_ms = 1000 * (time.perf_counter() - start)
    for name, tensor in zip(expected, first):
        if not (error := relative_error(tensor, expected[name])) < MOST_ERRORS[precision]:
            sys.exit(f"its {name} differs from ours by {error:.1e}")
    times = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        forward()
        times.append(1000 * (time.perf_counter() - start))
    print(json.dumps({"forward_ms": statistics.median(times[WARM_UP_RUNS:]), "start_ms": start_ms}))


def peer_entrants(folder: Path, half: bool) -> list[tuple[str, str, Path]]:
    """Each is a peer, a precision and the file that it runs, which this writes."""
    model, image = folder / "model.onnx", np.load(folder / "tensors.npz")["input"]
    peers = list(ENGINES)
    if pnnx := find_pnnx():
        write_ncnn(pnnx, model, image)
        peers.append("ncnn")
    entrants = [(peer, "fp32", model) for peer in peers]
    if not half:
        return entrants
    entrants += [(peer, "default", model) for peer in peers if PEERS[peer].picks_precision]
    try:
        write_int8(model, image)
    except Exception as problem:  # The quantizer raises many kinds. The peers then fail on the missing files.
        print(f"The INT8 forms cannot be made: {problem}", file=sys.stderr)
    entrants.append(("onnxruntime", "int8", folder / INT8_FORMS[0]))
    return entrants + [("openvino", "int8", folder / form) for form in INT8_FORMS]


def measure(network: list[Any], arguments: argparse.Namespace, folder: Path) -> tuple[dict[str, Any], str]:
    """Returns one model of the results, and the processor's name."""
    detector = arguments.detector.resolve()
    first_frame = prepare(detector, network, network[0], folder)
    bench = [detector, "bench", *network, "-device", "cpu", "-threads", arguments.threads, "-json"]
    trial = json.loads(run(*bench, "-runs", 1))
    runs = max(LEAST_RUNS, int(ROUND_MS / trial["forward_ms"]))
    ours = ("fp32", "half") if arguments.half else ("fp32",)
    turns = [("detector", precision, [*bench, "-precision", precision, "-runs", runs]) for precision in ours]
    for peer, precision, model in peer_entrants(folder, arguments.half):
        turns.append(
            (peer, precision, [sys.executable, __file__, "--peer", peer, precision, model, arguments.threads, runs])
        )
    timings: dict[int, list[dict[str, float]]] = {turn: [] for turn in range(len(turns))}
    starts = {"detector": math.inf}
    failed = False
    for _ in range(arguments.rounds):
        start = time.perf_counter()
        run(*first_frame, "-threads", arguments.threads)
        starts["detector"] = min(starts["detector"], round(1000 * (time.perf_counter() - start)))
        for turn in list(timings):
            engine, precision, command = turns[turn]
            try:
                timings[turn].append(json.loads(run(*command)))
            except Mismatch as problem:
                if engine == "detector":
                    raise
                print(f"{network[0].stem}: {engine} ({precision}) is left out: {problem}", file=sys.stderr)
                del timings[turn]
                failed = failed or UNCONVERTED not in str(problem)
    best: dict[str, dict[str, float]] = {}
    for turn, rounds in timings.items():
        engine, precision, _ = turns[turn]
        times = best.setdefault(engine, {})
        times[precision] = round(min(times.get(precision, math.inf), *(one["forward_ms"] for one in rounds)), 3)
        if engine != "detector" and precision == "fp32":
            starts[engine] = round(min(one["start_ms"] for one in rounds))
    if len(starts) == 1:
        raise Mismatch("no peer ran it; pip install -r bench/peers.txt")
    model_results = {"size": f"{trial['width']}×{trial['height']}", "ms": best, "start_ms": starts, "failed": failed}
    return model_results, trial["device_name"]


def usual_networks(folder: Path) -> dict[Path, str]:
    """Each .cfg with its input size."""
    written = {"yolo-fastest-1.1": yolo_fastest_cfg(320, 1), "yolo-fastest-1.1-xl": yolo_fastest_cfg(320, 2)}
    for name, text in {**written, "yolov8n": yolov8n_cfg(640)}.items():
        (folder / f"{name}.cfg").write_text(text)
    networks = {folder / f"{name}.cfg": "320x320" for name in written}
    return {
        **networks,
        **{ROOT / "cfg" / f"{name}.cfg": "416x416" for name in MODELS},
        folder / "yolov8n.cfg": "640x640",
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("files", type=Path, nargs="*", metavar="CFG [WEIGHTS]", help="without any, nine usual networks")
    parser.add_argument("--size", help="WxH, in place of each network's own")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--half", action="store_true", help="also time -precision half, and the peers as they come and in INT8"
    )
    parser.add_argument("--data", type=Path, help="the JSON file to write, such as docs/cpu-speed.json")
    parser.add_argument("--chart", type=Path, help="the SVG file to draw")
    arguments = parser.parse_intermixed_args()
    if min(arguments.threads, arguments.rounds) < 1:
        parser.error("--threads and --rounds must be 1 or more")
    arguments.models = {}
    for before, path in zip([None, *arguments.files], arguments.files):
        if path.suffix.lower() == ".cfg":
            arguments.models[path] = None
        elif before in arguments.models:
            arguments.models[before] = path
        else:
            parser.error(f"{path} must follow its .cfg")
    return arguments


def measure_all(arguments: argparse.Namespace, scratch: Path) -> dict[str, Any]:
    sizes = {} if arguments.models else usual_networks(scratch)
    data: dict[str, Any] = {"processor": "", "threads": arguments.threads, "rounds": arguments.rounds, "versions": {}}
    models = {}
    for cfg, weights in (arguments.models or dict.fromkeys(sizes)).items():
        size = arguments.size or sizes.get(cfg)
        try:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                seeded = Path(folder, "random.weights")
                if weights is None:
                    write_random_weights(cfg, seeded)
                network = [cfg, weights or seeded, *(["-size", size] if size else [])]
                name = str(cfg) if cfg.stem in models else cfg.stem
                models[name], data["processor"] = measure(network, arguments, Path(folder))
        except (Mismatch, OSError) as problem:
            sys.exit(f"{cfg}: {problem}")
        print(f"{name}: {json.dumps(models[name]['ms'])}", file=sys.stderr)
    installed = {package.name: package.version for package in importlib.metadata.distributions()}
    timed = [peer for peer in PEERS if any(peer in model["ms"] for model in models.values())]
    data["versions"] = {peer: installed.get(PACKAGES.get(peer, peer), "") for peer in timed}
    data["instruction_set"] = (
        run(arguments.detector.resolve(), "--version").rpartition("instruction set: ")[2].split()[0]
    )
    return {**data, "models": models}


def main() -> int:
    arguments = parse_arguments()
    if find_pnnx() is None:
        print("ncnn is not timed; pip install --no-deps -r bench/peers-ncnn.txt", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        data = measure_all(arguments, Path(scratch))
    failures = [model.pop("failed") for model in data["models"].values()]
    results = Results(data)
    print(cpu_report.tables(results))
    if arguments.data:
        arguments.data.write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n", "utf-8")
    if arguments.chart:
        arguments.chart.write_text(speed_chart.draw(results), "utf-8")
    return 1 if any(failures) else 0


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        time_peer(sys.argv[2], sys.argv[3], Path(sys.argv[4]), int(sys.argv[5]), int(sys.argv[6]))
    else:
        sys.exit(main())
