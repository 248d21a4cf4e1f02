#!/usr/bin/env python3
"""Write spot.cfg, spot.weights, spot.names and spot.ppm here: a network that finds green, and a picture with a spot."""

import struct
from pathlib import Path

Path("spot.cfg").write_text(
    "[net]\nwidth=8\nheight=8\nchannels=3\n"
    "[convolutional]\nfilters=6\nsize=1\nstride=1\nactivation=linear\n"
    "[yolo]\nmask=0\nnum=1\nanchors=1,1\nclasses=1\n"
)
biases = [0, 0, 0, 0, -6, 2]  # x, y, w, h, objectness, class
weights = [0, 0, 0] * 4 + [0, 20, 0] + [0, 0, 0]
Path("spot.weights").write_bytes(struct.pack("<3iq24f", 0, 2, 0, 0, *biases, *weights))
Path("spot.names").write_text("spot\n")
rows = [[(0, 255, 0) if (x // 16, y // 16) == (2, 5) else (0, 0, 0) for x in range(128)] for y in range(128)]
Path("spot.ppm").write_bytes(b"P6 128 128 255\n" + bytes(value for row in rows for pixel in row for value in pixel))
