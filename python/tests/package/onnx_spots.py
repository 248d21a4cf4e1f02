"""The tiny ONNX detectors of tests/project/onnx_spot.py, which describes them, and pictures for them."""

import runpy
from pathlib import Path

import numpy as np

write_onnx = runpy.run_path(str(Path(__file__).parents[3] / "tests/project/onnx_spot.py"))["write_model"]

SPOT, DOT = (0, 255, 0), (0, 0, 230)  # In BGR. The dot is dim, so that its score is the lower one.
CELL = 16
TWO_BOXES = [[16, 16, 64, 32], [64, 32, 112, 48]]


def scene(*spots, height=64):
    """128 wide, which is twice the network's size. A spot is (column, row, colour), in cells."""
    pixels = np.zeros((height, 128, 3), np.uint8)
    for column, row, colour in spots:
        pixels[row * CELL : (row + 1) * CELL, column * CELL : (column + 1) * CELL] = colour
    return pixels


def spot_and_dot():
    return scene((2, 1, SPOT), (5, 2, DOT))
