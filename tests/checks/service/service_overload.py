"""At ten times the load that it can serve, each request gets the program's boxes or a 503, and memory stays flat."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import service_rig as rig
from service_load import Answer, Clients
from video_rig import require, scratch, wait_until

REQUESTS = 100_000
STEPS = 10


def objects_of_the_program(model: Path, paths: list[Path]) -> list[object]:
    command = [rig.DETECTOR, "test", str(model), *map(str, paths), "-device", "cpu", "-dont_show", "-out", "-"]
    with scratch() as folder:
        lines = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.splitlines()
    return [json.loads(line)["objects"] for line in lines]


def main(model: Path, pictures: Path) -> None:
    paths = sorted(pictures.glob("*.jpg"))[:250]
    expected = objects_of_the_program(model, paths)
    require(len({json.dumps(each) for each in expected}) > len(paths) / 2, "the pictures have different answers")
    outcomes: Counter[str] = Counter()

    def hear(index: int, answer: Answer) -> None:
        right = answer.status == 200 and json.loads(answer.body)["objects"] == expected[index]
        busy = answer.status == 503 and b"Retry-After: " in answer.head
        outcomes["right" if right else "busy" if busy else "wrong"] += 1

    def status(key: str) -> int:
        return int(re.findall(rf"{key}:\s*(\d+)", Path(f"/proc/{service.process.pid}/status").read_text())[0])

    with rig.serving(model) as service:
        idle_threads = status("Threads")
        clients = Clients(service.port, [path.read_bytes() for path in paths], hear)
        capacity = clients.closed_loop(32, 500)
        require(outcomes.pop("right", 0) == 500, f"32 clients get the program's boxes, {capacity:.0f} a second")
        # Memory is read between bursts, since during one it follows the number of connections, which varies.
        rates, resident_mb = [], []
        for _ in range(STEPS):
            rates.append(clients.open_loop(10 * capacity, REQUESTS // STEPS))
            wait_until(lambda: status("Threads") <= idle_threads, "the connections' threads end")
            resident_mb.append(status("VmRSS") / 1024)
        rate = sum(rates) / STEPS
        require(rate > 9.9 * capacity, f"{REQUESTS} requests came at {rate:.0f} a second")
        require(outcomes["wrong"] == 0 and outcomes["right"] and outcomes["busy"], f"their answers: {dict(outcomes)}")
        steps = ", ".join(f"{each:.1f}" for each in resident_mb)
        half = STEPS // 2
        require(max(resident_mb[half:]) < 1.05 * max(resident_mb[:half]), f"memory is flat, in MB: {steps}")
        print(f"its peak was {status('VmHWM') / 1024:.1f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
