"""A .cfg file as a list of sections."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from .errors import TrainError
from .files import read_lines

ALIASES = {"network": "net", "conv": "convolutional", "max": "maxpool", "avg": "avgpool"}
MOST_LAYERS = 4096


@dataclass
class Section:
    kind: str
    values: dict[str, str] = field(default_factory=dict)
    path: str = ""
    line: int = 0
    lines: dict[str, int] = field(default_factory=dict)

    def error(self, key: str, cause: str, remedy: str) -> TrainError:
        return TrainError(f"{self.path}:{self.lines.get(key, self.line)}", f"[{self.kind}] {cause}", remedy)

    def reals(self, key: str) -> list[float]:
        items = re.split("[#;]|//", self.values.get(key, ""))[0].split(",")
        try:
            numbers = [float(item) for item in items if item]
            if all(map(math.isfinite, numbers)):
                return numbers
        except ValueError:
            pass
        raise self.error(key, f"{key}={self.values[key]} is not numeric", "write numbers, with commas between them")

    def integers(self, key: str) -> list[int]:
        return [int(number) for number in self.reals(key)]

    def real(self, key: str, default: float) -> float:
        return (self.reals(key) or [default])[0]

    def integer(self, key: str, default: int, low: int = 0, high: int = 65536) -> int:
        value = int(self.real(key, default))
        if not low <= value <= high:
            cause = f"{key}={value} is out of range" if key in self.values else f"{key} is missing"
            raise self.error(key, cause, f"give a number from {low} to {high}")
        return value

    def refuse(self, *switches: str) -> None:
        for key in switches:
            if self.real(key, 0) != 0:
                raise self.unsupported(key)

    def unsupported(self, key: str) -> TrainError:
        return self.error(key, f"{key}={self.values[key]} cannot be trained here", "remove it, or use another .cfg")


def read_cfg(path: Path) -> list[Section]:
    sections: list[Section] = []
    for number, written in read_lines(path):
        line = "".join(written.split())
        if not line or line[0] in "#;":
            continue
        if line[0] == "[":
            kind = line[1:].partition("]")[0].lower()
            sections.append(Section(ALIASES.get(kind, kind), path=str(path), line=number))
        elif sections:
            key, _, value = line.partition("=")
            if value and key not in sections[-1].values:  # As in Darknet, the first one counts.
                sections[-1].values[key] = value
                sections[-1].lines[key] = number
    if not sections or sections[0].kind != "net":
        raise TrainError(path, "the first section is not [net]", "check that it is a Darknet .cfg")
    if len(sections) > MOST_LAYERS + 1:
        raise TrainError(path, f"there are more layers than the limit of {MOST_LAYERS}", "check the file")
    return sections


def cfg_text(sections: list[Section]) -> str:
    blocks = []
    for index, section in enumerate(sections, -1):
        number = f"# {index}\n" if index >= 0 else ""
        entries = "".join(f"{key}={value}\n" for key, value in section.values.items())
        blocks.append(f"{number}[{section.kind}]\n{entries}")
    return "\n".join(blocks)
