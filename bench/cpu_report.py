#!/usr/bin/env python3
"""Make the README's chart and headline, and the CPU tables of docs/benchmarks.md, from docs/cpu-speed.json.

`compare_cpu.py --half --data docs/cpu-speed.json` writes that file.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import textwrap
from pathlib import Path

import speed_chart
from cpu_results import PEERS, Results

ROOT = Path(__file__).resolve().parents[1]
LINE = 120
START, END = "<!-- Made by bench/cpu_report.py from docs/cpu-speed.json. -->", "<!-- End of what it made. -->"
CAPTIONS = {
    "fp32": "Milliseconds in FP32:",
    "default": "Milliseconds with `-precision half`, and with each peer in its default precision:",
    "int8": "Milliseconds with `-precision half`, and with the peers in INT8:",
}


def markdown(titles: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (titles, *rows)]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(titles) - 1), *lines[1:]])


def speed_table(results: Results, precision: str) -> str:
    peers = [peer for peer in results.peers if any(peer in results.peer_ms(name, precision) for name in results.models)]
    ratios = results.over_fastest(precision)
    rows = []
    for name, ratio in ratios.items():
        times = results.peer_ms(name, precision)
        cells = [f"{times[peer]:.1f}" if peer in times else "did not run" for peer in peers]
        rows.append(
            [
                f"{name}, {results.models[name]['size']}",
                *cells,
                f"{results.our_ms(name, precision):.1f}",
                f"{ratio:.2f}×",
            ]
        )
    rows.append(["Geometric mean", *[""] * (len(peers) + 1), f"{results.mean(precision):.2f}×"])
    return markdown(
        ["Model", *(PEERS[peer].title for peer in peers), "detector", "Speed-up over the fastest peer"], rows
    )


def start_table(results: Results) -> str:
    rows = []
    for name, model in results.models.items():
        peers = [ms for engine, ms in model["start_ms"].items() if engine != "detector"]
        rows.append([name, str(min(peers)), str(model["start_ms"]["detector"])])
    return markdown(["Model", "The fastest peer, without its import", "detector, the whole process"], rows)


def machine(results: Results) -> str:
    data = results.data
    threads = f"{data['threads']} thread{'s' if data['threads'] > 1 else ''}"
    return f"{threads} of an {data['processor']} (`{data['instruction_set']}`)"


def tables(results: Results) -> str:
    versions = ", ".join(f"{PEERS[peer].title} {version}".strip() for peer, version in results.data["versions"].items())
    parts = [textwrap.fill(f"On {machine(results)}, best of {results.data['rounds']} rounds, with {versions}.", LINE)]
    for precision, caption in CAPTIONS.items():
        if precision == "fp32" or (results.has_half and results.over_fastest(precision)):
            parts += [caption, speed_table(results, precision)]
    return "\n\n".join([*parts, "Milliseconds to load a model and run a first frame, in FP32:", start_table(results)])


def headline(results: Results) -> str:
    def span(precision: str) -> str:
        ratios = results.over_fastest(precision).values()
        return f"{results.mean(precision):.2f} times as fast (from {min(ratios):.2f} to {max(ratios):.2f})"

    *others, last = (PEERS[peer].title for peer in results.peers)
    words = (
        f"On the CPU in FP32, `detector` is {span('fp32')} as the fastest of {', '.join(others)} and {last}. With "
        f"`-precision half` it is {span('default')} as the fastest of them at their default settings. Against ONNX "
        f"Runtime and OpenVINO in INT8, `-precision half` is {span('int8')}. These are geometric means over "
        f"{len(results.models)} models, on {machine(results)}."
    )
    return textwrap.fill(words, LINE, break_on_hyphens=False)


def with_block(page: Path, block: str) -> str:
    pattern = f"(?s){re.escape(START)}.*?{re.escape(END)}"
    text, count = re.subn(pattern, lambda _: f"{START}\n{block}\n{END}", page.read_text("utf-8"))
    if count != 1:
        sys.exit(f"{page}: it has {count} places for the figures; mark one with {START} and {END}")
    return text


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    check = parser.parse_args().check
    results = Results(json.loads((ROOT / "docs/cpu-speed.json").read_text("utf-8")))
    if not results.has_half or results.peers != list(PEERS):
        sys.exit("docs/cpu-speed.json: it lacks `half` or a peer; install them all, and run compare_cpu.py with --half")
    files = {
        ROOT / "README.md": with_block(ROOT / "README.md", headline(results)),
        ROOT / "docs/benchmarks.md": with_block(ROOT / "docs/benchmarks.md", tables(results)),
        ROOT / "docs/cpu-speed.svg": speed_chart.draw(results),
    }
    stale = [path for path, text in files.items() if path.read_text("utf-8") != text]
    for path in stale:
        if check:
            print(f"{path}: it differs from docs/cpu-speed.json; run bench/cpu_report.py", file=sys.stderr)
        else:
            path.write_text(files[path], "utf-8")
    return 1 if check and stale else 0


if __name__ == "__main__":
    sys.exit(main())
