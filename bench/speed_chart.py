"""The bar chart of compare_cpu.py, as SVG."""

from __future__ import annotations

import math
from xml.sax.saxutils import escape

from cpu_results import PEERS, Results

TITLE = "How many times as fast as each engine detector is on the CPU"
PANELS = {"fp32": "Both in FP32", "default": "-precision half, and the others as they come"}
INK = "#767c85"  # The background is the reader's, and this grey stands out from white and from black alike.
WIDTH, TOP, FIGURE = 860, 96, 52
BAR, GAP, LETTER = 13, 12, 7.5


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(x: float, y: float, length: float, peer: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{length:.1f}" height="{BAR - 2}" fill="{PEERS[peer].colour}"/>'


def draw(results: Results) -> str:
    panels = list(PANELS) if results.has_half else ["fp32"]
    left = 20 + LETTER * max(map(len, results.models))
    panel_width = (WIDTH - left) / len(panels)
    ratios = {(model, panel): results.speed_ups(model, panel) for model in results.models for panel in panels}
    unit = (panel_width - FIGURE) / math.ceil(max(ratio for of_peers in ratios.values() for ratio in of_peers.values()))
    row_height = len(results.peers) * BAR + GAP
    bottom = TOP + len(results.models) * row_height
    parts = [f"<title>{TITLE}</title>", text(8, 20, TITLE, 'font-size="15" font-weight="bold"')]
    for column, peer in enumerate(results.peers):
        x = left + 140 * column
        parts += [bar(x, 39, BAR - 2, peer), text(x + 17, 50, PEERS[peer].title)]
    for row, model in enumerate(results.models):
        parts.append(text(left - 10, TOP + (row + 0.5) * row_height - 3, model, 'text-anchor="end"'))
    for column, panel in enumerate(panels):
        x = left + column * panel_width
        parts.append(text(x, TOP - 16, PANELS[panel], 'font-weight="bold"'))
        parts.append(f'<path d="M{x + unit:.0f} {TOP - 8}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>')
        parts.append(text(x + unit, bottom + 15, "equal speed", 'text-anchor="middle"'))
        for row, model in enumerate(results.models):
            for line, peer in enumerate(results.peers):
                y, ratio = TOP + row * row_height + line * BAR, ratios[model, panel].get(peer, 0)
                figure = f"{ratio:.2f}×" if ratio else f"{PEERS[peer].title} did not run"
                parts += [
                    bar(x, y, ratio * unit, peer),
                    text(x + ratio * unit + 5, y + BAR - 3, figure, 'font-size="11"'),
                ]
    size = f'width="{WIDTH}" height="{bottom + 24}" viewBox="0 0 {WIDTH} {bottom + 24}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="{INK}">'
    return "\n".join([start, *parts, "</svg>", ""])
