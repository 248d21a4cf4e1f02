"""A network whose boxes can be worked out by hand, and pictures for it.

Its input is 8x8, and each input pixel proposes a box of 2x2 around itself: "red" if it is red, "green" if it is green,
both if it is yellow. Pictures are 160 wide and 80 high, so a cell is 20 by 10 pixels and a box 40 by 20.
"""

import struct

import numpy as np

RED, GREEN, YELLOW = (0, 0, 255), (0, 255, 0), (0, 255, 255)
RED_CONF, GREEN_CONF = 1 / (1 + np.exp(-3)), 1 / (1 + np.exp(-2))


def write_model(folder, names="red\ngreen\n"):
    (folder / "spots.cfg").write_text(
        "[net]\nwidth=8\nheight=8\nchannels=3\n"
        "[convolutional]\nfilters=7\nsize=1\nactivation=linear\n"
        "[yolo]\nmask=0\nnum=1\nanchors=2,2\nclasses=2\n"
    )
    biases = [0, 0, 0, 0, -10, -10, -10]  # x, y, w, h, objectness, red, green
    kernel = [0, 0, 0] * 4 + [30, 30, 0] + [13, 0, 0] + [0, 12, 0]
    (folder / "spots.weights").write_bytes(struct.pack("<3iq28f", 0, 2, 0, 0, *biases, *kernel))
    (folder / "spots.names").write_text(names, encoding="utf-8")
    return [folder / f"spots.{extension}" for extension in ("cfg", "weights", "names")]


def picture(*spots):
    """In BGR; a spot is (column, row, colour)."""
    pixels = np.zeros((80, 160, 3), np.uint8)
    for column, row, colour in spots:
        pixels[row * 10 : row * 10 + 10, column * 20 : column * 20 + 20] = colour
    return pixels


def two_spots():
    return picture((2, 5, GREEN), (5, 2, RED))


TWO_BOXES = np.array([[90, 15, 130, 35, RED_CONF, 0], [30, 45, 70, 65, GREEN_CONF, 1]])


def assert_two_boxes(result):
    np.testing.assert_allclose(result.boxes.data, TWO_BOXES, atol=1e-3)
