"""Starts `detector serve` on loopback, and makes a model and pictures whose answers can be told apart."""

from __future__ import annotations

import http.client
import json
import os
import re
import signal
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[3]
DETECTOR = os.environ.get("DETECTOR", str(ROOT / "detector"))
CELLS = 8


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


class Service(NamedTuple):
    process: subprocess.Popen[bytes]
    port: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def call(self, path: str, body: bytes | None = None, headers: dict[str, str] | None = None) -> Reply:
        with closing(self.connect()) as connection:
            return call(connection, path, body, headers)

    def post_form(self, path: str, **fields: bytes | str) -> Reply:
        return self.call(path, *form(**fields))


def call(
    connection: http.client.HTTPConnection, path: str, body: bytes | None, headers: dict[str, str] | None = None
) -> Reply:
    connection.request("GET" if body is None else "POST", path, body, headers or {})
    response = connection.getresponse()
    return Reply(response.status, response.headers, response.read())


def form(**fields: bytes | str) -> tuple[bytes, dict[str, str]]:
    boundary = "7d1f0c2e9b5a4c63"
    body = b""
    for name, value in fields.items():
        body += f'--{boundary}\r\nContent-Disposition: form-data; name="{name}"; filename="{name}"\r\n\r\n'.encode()
        body += (value if isinstance(value, bytes) else value.encode()) + b"\r\n"
    return body + f"--{boundary}--\r\n".encode(), {"Content-Type": f"multipart/form-data; boundary={boundary}"}


@contextmanager
def listening(command: list[str], status: int, env: dict[str, str] | None = None) -> Iterator[Service]:
    """Runs a program that prints its URL on stderr. SIGTERM must end it with that status."""
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=log, env={**os.environ, "DETECTOR_API_KEY": "", **(env or {})}
        )
        said = Path(log.name).read_text
        try:
            while not (found := re.search(r"http://127\.0\.0\.1:(\d+)\D", said(errors="replace"))):
                if process.poll() is not None:
                    raise RuntimeError(said(errors="replace"))
                time.sleep(0.01)
            yield Service(process, int(found[1]))
            process.terminate()
            if process.wait(60) != status:
                raise RuntimeError(f"exit status {process.returncode}: {said(errors='replace')}")
        finally:
            process.kill()
            process.wait()


@contextmanager
def serving(*words: object, env: dict[str, str] | None = None) -> Iterator[Service]:
    with listening([DETECTOR, "serve", *map(str, words), "-port", "0", "-device", "cpu"], 0, env) as service:
        yield service


@contextmanager
def streaming(model: list[Path]) -> Iterator[Service]:
    """`demo` with a JSON port, on five empty frames a second."""
    source = "videotestsrc pattern=black is-live=true ! video/x-raw,width=64,height=64,framerate=5/1 ! appsink"
    command = [DETECTOR, "demo", *map(str, model), source, "-dont_show", "-device", "cpu", "-json_port", "0"]
    with listening(command, -signal.SIGTERM) as service:
        yield service


def frame_of_the_program(folder: Path, *words: object) -> Any:
    """What `detector test` writes for one picture, without its name."""
    command = [DETECTOR, "test", *map(str, words), "-device", "cpu", "-dont_show", "-out", "-"]
    frame = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout)
    del frame["filename"]
    return frame


def write_cell_model(stem: Path, names: tuple[str, str] = ("leaf", "sofa")) -> list[Path]:
    """It puts a box on each cell that is green, for the first class, or red. A brighter one scores more."""
    files = [stem.with_name(stem.name + suffix) for suffix in (".names", ".cfg", ".weights")]
    files[0].write_text("\n".join(names) + "\n", "utf-8")
    files[1].write_text(
        f"[net]\nwidth={CELLS}\nheight={CELLS}\nchannels=3\n[convolutional]\nfilters=7\nsize=1\nactivation=linear\n"
        "[yolo]\nmask=0\nnum=1\nanchors=1,1\nclasses=2\n"
    )
    biases = [0, 0, 0, 0, -6, -20, -20]  # x, y, w, h, objectness, classes
    weights = [0, 0, 0] * 4 + [10, 10, 0] + [0, 80, 0] + [80, 0, 0]
    files[2].write_bytes(struct.pack("<3iq28f", 0, 2, 0, 0, *biases, *weights))
    return files


def cell_picture(colours: dict[int, tuple[int, int, int]], cell: int = 16) -> bytes:
    """A PPM file, black but for those cells, which are numbered row by row."""
    rows = (b"".join(bytes(colours.get(y * CELLS + x, (0, 0, 0))) * cell for x in range(CELLS)) for y in range(CELLS))
    return f"P6 {CELLS * cell} {CELLS * cell} 255\n".encode() + b"".join(row * cell for row in rows)


def cells_in(frame: Any) -> list[int]:
    boxes = [each["relative_coordinates"] for each in frame["objects"]]
    return sorted(int(box["center_y"] * CELLS) * CELLS + int(box["center_x"] * CELLS) for box in boxes)
