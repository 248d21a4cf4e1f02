#!/usr/bin/env python3
"""Times `detector serve` beside `detector test` and FastAPI with ONNX Runtime, on one YOLOX file and the same JPEGs.

It needs the packages of bench/peers.txt and bench/peers-service.txt. Each figure is the median of the rounds, in which
the contenders take turns.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import median

from PIL import Image

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/checks/service"))
import service_rig as rig
from service_load import Answer, Clients

CLIENTS = 32
CORES = len(os.sched_getaffinity(0))
# Processes, and threads in each one's session. FastAPI runs requests side by side in its own threads too, but
# for the first shape, which is the plain form.
PEER_SHAPES = sorted({(1, 0), (1, 1), (1, CORES), (CORES, 1)})


def program_rate(model: Path, paths: list[Path]) -> float:
    """Start-up and loading are left out, by taking a short run's time from a long one's."""

    def seconds(some: list[Path]) -> float:
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "list.txt").write_text("".join(f"{path}\n" for path in some))
            command = [rig.DETECTOR, "test", str(model), "list.txt", "-device", "cpu", "-dont_show"]
            start = time.perf_counter()
            subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
            return time.perf_counter() - start

    few = paths[: 4 * CORES]
    return len(paths) / (seconds(paths + few) - seconds(few))


def service_rate(port: int, pictures: list[bytes]) -> tuple[float, int]:
    """With the boxes that it found, as a sign that it does the same work."""
    boxes: dict[int, int] = {}

    def hear(index: int, answer: Answer) -> None:
        boxes[index] = len(json.loads(answer.body)["objects"])

    clients = Clients(port, pictures, hear)
    clients.closed_loop(CLIENTS, 2 * CLIENTS)
    return clients.closed_loop(CLIENTS, len(pictures)), sum(boxes.values())


@contextmanager
def peer(model: Path, processes: int, threads: int) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as finder:
        port = finder.getsockname()[1]
    command = [sys.executable, "-B", "-m", "uvicorn", "service_peer:app", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--workers", str(processes), "--no-access-log", "--timeout-keep-alive", "60"]
    env = {**os.environ, "PEER_MODEL": str(model), "PEER_THREADS": str(threads)}
    with subprocess.Popen(command, cwd=Path(__file__).parent, env=env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr
            for _ in range(processes):
                if not any("startup complete" in line for line in process.stderr):
                    sys.exit("the peer did not start; are the packages of bench/peers-service.txt installed?")
            time.sleep(0.5)  # It listens a moment after it says so.
            yield port
        finally:
            process.terminate()


def lone_request(service: rig.Service, picture: Path) -> tuple[float, float]:
    """Milliseconds of detection, and beyond it, for Frigate's request: a new connection and a form, with pauses."""
    crop = io.BytesIO()
    with Image.open(picture) as image:
        image.convert("RGB").resize((320, 320)).save(crop, "JPEG")
    body, headers = rig.form(api_key="", image=crop.getvalue())
    times = []
    for _ in range(100):
        time.sleep(0.02)
        start = time.perf_counter()
        with closing(service.connect()) as connection:
            reply = rig.call(connection, "/v1/vision/detection", body, headers)
        total = (time.perf_counter() - start) * 1000
        detection = float(re.findall(r"detect;dur=([\d.]+)", reply.headers["Server-Timing"])[0])
        times.append((detection, total - detection))
    return median(each[0] for each in times), median(each[1] for each in times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a YOLOX file, such as the one that `detector pull yolox-nano` prints")
    parser.add_argument("pictures", type=Path, help="a folder of JPEGs")
    parser.add_argument("--count", type=int, default=500, help="pictures in a round; those of the folder repeat")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    model, found = arguments.model.resolve(), sorted(arguments.pictures.resolve().glob("*.jpg"))
    paths = [found[index % len(found)] for index in range(arguments.count)]
    pictures = [path.read_bytes() for path in paths]

    of_program, of_peer, of_plain, half_of_peer = [], [], [], []
    for _ in range(arguments.rounds):
        program = program_rate(model, paths)
        with rig.serving(model) as service:
            ours, boxes = service_rate(service.port, pictures)
        with rig.serving(model, "-precision", "half") as service:
            half, _ = service_rate(service.port, pictures)
        print(f"detector test {program:.1f}/s; serve {ours:.1f}/s, {boxes} boxes; in half {half:.1f}/s", flush=True)
        rates = []
        for processes, threads in PEER_SHAPES:
            with peer(model, processes, threads) as port:
                rate, boxes = service_rate(port, pictures)
            print(f"  FastAPI, {processes} processes of {threads} threads: {rate:.1f}/s, {boxes} boxes", flush=True)
            rates.append(rate)
        of_program.append(ours / program)
        of_peer.append(ours / max(rates))
        of_plain.append(ours / rates[0])
        half_of_peer.append(half / max(rates))
    with rig.serving(model) as service:
        detection, beyond = lone_request(service, paths[0])

    print(f"{median(of_plain):.2f} times the plain form's rate; in half, {median(half_of_peer):.2f} times the best's")
    goals = [
        (median(of_program) >= 0.85, f"{median(of_program):.2f} of the program's rate (goal 0.85)"),
        (median(of_peer) >= 2, f"{median(of_peer):.2f} times FastAPI's best rate (goal 2)"),
        (beyond <= 3, f"a lone request takes {beyond:.2f} ms beyond its detection's {detection:.2f} (goal 3)"),
    ]
    for met, text in goals:
        print(("ok: " if met else "MISSED: ") + text)
    return 0 if all(met for met, _ in goals) else 1


if __name__ == "__main__":
    sys.exit(main())
