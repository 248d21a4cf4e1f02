#!/usr/bin/env python3
"""Draw a street, and keep what `detector test` makes of it as the README's picture. Needs Pillow.

    tools/make_readme_picture.py ./detector "$(./detector pull yolox-nano)"

The scene is drawn here so that the repository needs nobody's photograph. The boxes and labels are the program's own,
at the model's default threshold, and its output file is copied unchanged.
"""

from __future__ import annotations

import argparse
import math
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageDraw

ROOT = Path(__file__).resolve().parents[1]
WIDTH, HEIGHT = 1100, 480
OVERSAMPLING = 3  # Pillow does not smooth edges, so the scene is drawn large and then reduced.
INK, GLASS, GLINT, STEEL, SKIN = "#23272f", "#33485c", "#55718a", "#c9ced6", "#dfa583"


@dataclass(frozen=True)
class Pen:
    """Draws in an object's own units, with y upwards from the ground. Points are flat lists: x, y, x, y..."""

    draw: ImageDraw.ImageDraw
    left: float = 0
    ground: float = HEIGHT
    scale: float = 1

    def at(self, left: float, above_bottom: float, scale: float = 1) -> Pen:
        return Pen(self.draw, left, HEIGHT - above_bottom, scale)

    def pixels(self, *points: float) -> list[tuple[float, float]]:
        return [
            ((self.left + x * self.scale) * OVERSAMPLING, (self.ground - y * self.scale) * OVERSAMPLING)
            for x, y in zip(points[::2], points[1::2])
        ]

    def box(self, colour: str, x: float, y: float, width: float, height: float, radius: float = 0) -> None:
        corners = self.pixels(x, y + height, x + width, y)
        self.draw.rounded_rectangle(corners, radius * self.scale * OVERSAMPLING, colour)

    def oval(self, colour: str, x: float, y: float, across: float, up: float | None = None) -> None:
        up = across if up is None else up
        self.draw.ellipse(self.pixels(x - across, y + up, x + across, y - up), colour)

    def line(self, colour: str, width: float, *points: float) -> None:
        self.draw.line(self.pixels(*points), colour, round(width * self.scale * OVERSAMPLING))
        for x, y in zip(points[::2], points[1::2]):
            self.oval(colour, x, y, width / 2)

    def ring(self, colour: str, width: float, x: float, y: float, radius: float) -> None:
        corners = self.pixels(x - radius, y + radius, x + radius, y - radius)
        self.draw.ellipse(corners, outline=colour, width=round(width * self.scale * OVERSAMPLING))

    def shape(self, colour: str, *points: float, smoothing: int = 0) -> None:
        """Each round of smoothing cuts every corner, by Chaikin's method."""
        outline = self.pixels(*points)
        for _ in range(smoothing):
            outline = [
                (x + (next_x - x) * share, y + (next_y - y) * share)
                for (x, y), (next_x, next_y) in zip(outline, outline[1:] + outline[:1])
                for share in (0.2, 0.8)
            ]
        self.draw.polygon(outline, colour)

    def spokes(self, colour: str, width: float, x: float, y: float, radius: float, count: int) -> None:
        for angle in (0.3 + 2 * math.pi * spoke / count for spoke in range(count)):
            self.line(colour, width, x, y, x + radius * math.cos(angle), y + radius * math.sin(angle))


def house(pen: Pen, wall: str, trim: str, columns: int, floors: int) -> None:
    width, height = 18 + 38 * columns, 22 + 52 * floors
    pen.box(wall, 0, 0, width, height)
    pen.box(trim, -3, height, width + 6, 7)
    pen.box(trim, 14, height + 7, 14, 14)
    for x in range(18, width - 20, 38):
        for y in range(22, height - 30, 52):
            pen.box("#f6f3ec", x, y, 20, 30, 2)
            pen.box(trim, x - 2, y - 3, 24, 3)


def tree(pen: Pen) -> None:
    pen.line("#8a6d55", 8, 0, 3, 0, 110)
    for colour, x, y, radius in [
        ("#6fa87a", -30, 118, 32),
        ("#6fa87a", 30, 122, 34),
        ("#7fb886", 0, 150, 40),
        ("#92c694", -14, 160, 22),
    ]:
        pen.oval(colour, x, y, radius)


def street(pen: Pen) -> None:
    pen.box("#d9ecf5", 0, 0, WIDTH, HEIGHT)
    for x, y in [(250, 440), (690, 452), (1010, 436)]:
        pen.box("#ffffff", x - 50, y - 10, 110, 20, 10)
        pen.oval("#ffffff", x, y + 8, 26, 17)
    for left, wall, trim, columns, floors in [
        (-20, "#ecd5bb", "#d6b999", 4, 4),
        (150, "#c9d6df", "#aebfcb", 4, 3),
        (320, "#efc9b8", "#d9ab97", 5, 4),
        (528, "#e9dfc4", "#d0c39f", 4, 3),
        (698, "#c7d8cd", "#a9c0b1", 5, 4),
        (906, "#ecd5bb", "#d6b999", 5, 3),
    ]:
        house(pen.at(left, 200), wall, trim, columns, floors)
    pen.box("#d5d2cb", 0, 178, WIDTH, 24)
    pen.box("#b5b3ae", 0, 172, WIDTH, 6)
    pen.box("#858b95", 0, 0, WIDTH, 172)
    for x in range(-20, WIDTH, 120):
        pen.box("#e9e9e6", x, 108, 64, 5)
    pen.box("#b5b3ae", 0, 34, WIDTH, 6)
    pen.box("#d5d2cb", 0, 0, WIDTH, 34)
    for left in (560, 1050):
        tree(pen.at(left, 188))


def wheel(pen: Pen, x: float, radius: float) -> None:
    pen.oval("#15171c", x, radius + 1, radius + 4)
    pen.oval("#2b2e36", x, radius - 2, radius)
    pen.oval(STEEL, x, radius - 2, radius * 0.66)
    pen.oval("#4b505a", x, radius - 2, radius * 0.55)
    pen.spokes(STEEL, radius * 0.17, x, radius - 2, radius * 0.56, 5)


def bus(pen: Pen) -> None:
    pen.oval("#5d626b", 215, 0, 225, 9)
    pen.box("#d9dde2", 110, 158, 130, 14, 5)
    pen.box("#f4f4f1", 0, 16, 430, 146, 14)
    pen.box("#d8412f", 0, 16, 430, 62, 8)
    pen.box("#a92f22", 0, 16, 430, 13, 4)
    pen.box(INK, 6, 78, 424, 66, 7)
    for x in range(12, 340, 56):
        pen.box(GLASS, x, 84, 51, 54, 3)
        pen.shape(GLINT, x + 6, 84, x + 20, 84, x + 44, 138, x + 30, 138)
        pen.box(INK, x, 122, 51, 2)
    for door in (180, 350):
        pen.box(INK, door - 3, 20, 56, 122, 3)
        for x in (door, door + 26):
            pen.box(GLINT, x, 28, 23, 108, 2)
    pen.box(GLINT, 407, 74, 21, 64, 4)
    pen.box("#ffb52e", 352, 147, 66, 9, 2)
    pen.box("#fff3c4", 418, 36, 12, 10, 3)
    pen.box("#ffb52e", 0, 44, 6, 20, 2)
    pen.line(INK, 3, 428, 140, 441, 134, 441, 124)
    pen.box(INK, 437, 106, 8, 20, 3)
    for x in (95, 305):
        wheel(pen, x, 27)


def car(pen: Pen, paint: str, shade: str) -> None:
    pen.oval("#5d626b", 150, -1, 156, 8)
    body = (2, 14, 0, 40, 4, 62, 22, 66, 44, 80, 72, 100, 120, 103, 172, 99, 200, 82, 222, 68, 270, 60, 298, 48)
    pen.shape(paint, *body, 302, 24, 298, 12, 270, 12, 30, 12, smoothing=3)
    pen.box(shade, 3, 12, 296, 15, 6)
    pen.shape(INK, 44, 68, 78, 94, 120, 97, 168, 94, 214, 66, 205, 64, 52, 66, smoothing=2)
    pen.shape(GLASS, 60, 69, 82, 91, 124, 94, 124, 68)
    pen.shape(GLINT, 131, 68, 131, 94, 166, 91, 203, 67)
    for x in (127, 206):
        pen.line(shade, 1.4, x, 64, x, 22)
    for x in (78, 138):
        pen.line(STEEL, 3, x, 56, x + 13, 56)
    pen.oval(shade, 199, 69, 8, 5)
    pen.shape("#fff3c4", 268, 54, 292, 49, 299, 39, 276, 43, smoothing=1)
    pen.shape("#d8412f", 2, 58, 24, 58, 18, 49, 1, 47, smoothing=1)
    pen.box(INK, 284, 20, 17, 10, 3)
    for x in (62, 242):
        wheel(pen, x, 24)


def bicycle(pen: Pen) -> None:
    pen.oval("#b5b3ae", 88, 0, 92, 4)
    for x in (34, 142):
        pen.spokes("#eef0f2", 0.6, x, 34, 30, 18)
        pen.ring(INK, 4.5, x, 34, 35)
        pen.ring(STEEL, 1.5, x, 34, 30.5)
    pen.line(INK, 1.2, 78, 39, 34, 38, 34, 30, 78, 21)
    pen.line(STEEL, 3, 64, 78, 60, 94)
    pen.line("#0f7f78", 4, 34, 34, 64, 78, 78, 30, 34, 34)
    pen.line("#0f7f78", 4.5, 64, 78, 126, 84, 128, 76, 78, 30)
    pen.line("#0f7f78", 4, 142, 34, 124, 90)
    pen.line(INK, 3.5, 124, 90, 122, 101, 131, 104, 112, 106)
    pen.shape(INK, 46, 100, 60, 98, 76, 97, 74, 94, 48, 91, smoothing=2)
    pen.oval(INK, 78, 30, 9)
    pen.line(STEEL, 2.5, 78, 30, 86, 16, 93, 16)


def person(pen: Pen, coat: str, sleeve: str, trousers: str, hair: str) -> None:
    pen.oval("#b5b3ae", 0, 0, 42, 4)
    pen.line(sleeve, 10, -2, 140, 10, 116, 26, 102)
    pen.oval(SKIN, 30, 98, 5)
    for colour, knee, foot in ((INK, -9, -27), (trousers, 14, 22)):
        pen.line(colour, 17, 0, 90, knee, 52)
        pen.line(colour, 12.5, knee, 52, foot, 11)
        pen.line("#f4f4f1", 7, foot - 2, 5, foot + 12, 4)
    pen.line(SKIN, 9, 1, 146, 3, 160)
    pen.shape(coat, -10, 152, 9, 151, 18, 130, 16, 100, 17, 82, -17, 82, -15, 104, -18, 134, smoothing=2)
    pen.line(sleeve, 10.5, -4, 140, -17, 114, -19, 94)
    pen.oval(SKIN, -19, 86, 5)
    pen.oval(hair, 1, 170, 12.5, 13)
    pen.oval(SKIN, 6, 165, 9, 11)
    pen.oval(hair, 4, 177, 11, 5.5)
    pen.oval(SKIN, 15, 164, 2)
    pen.oval(INK, 10, 168, 1.2)


def scene() -> Image.Image:
    image = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING))
    pen = Pen(ImageDraw.Draw(image))
    street(pen)
    bus(pen.at(50, 134))
    car(pen.at(610, 132), "#2f6fc0", "#235596")
    bicycle(pen.at(420, 12, 1.05))
    person(pen.at(990, 12, 1.25), "#e8a020", "#c98510", "#34466b", "#3a2a22")
    return image.reduce(OVERSAMPLING)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built program, such as ./detector")
    parser.add_argument("model", type=Path, help="an .onnx file; the README's caption names YOLOX-Nano")
    arguments = parser.parse_args()
    command = [arguments.program.resolve(), "test", arguments.model.resolve(), "street.png"]
    with tempfile.TemporaryDirectory() as folder:
        scene().save(Path(folder, "street.png"))
        subprocess.run([*command, "-line_width", "3", "-dont_show"], cwd=folder, check=True)
        shutil.copyfile(Path(folder, "predictions.jpg"), ROOT / "docs/street.jpg")


if __name__ == "__main__":
    main()
