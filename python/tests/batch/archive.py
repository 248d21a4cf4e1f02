"""Inputs in which neighbours differ, and the comparison with what one process finds in them."""

import json
from pathlib import Path

import detector
import numpy as np
import pyarrow.parquet
from PIL import Image
from spots import GREEN, RED, picture

MODEL = ["spots.cfg", "spots.weights", "spots.names"]


def write_pictures(folder, count):
    """Every seventh is empty."""
    Path(folder).mkdir()
    paths = [f"{folder}/{index:04}.png" for index in range(count)]
    for index, path in enumerate(paths):
        spots = [(index % 8, index // 8 % 4, GREEN), (index // 32 % 8, 6, RED)] if index % 7 else []
        Image.fromarray(picture(*spots)[:, :, ::-1]).save(path)
    return paths


def write_video(path, count):
    """Uncompressed, so that a reader's place in the file tells its frame. A green spot comes, moves and goes."""
    with open(path, "wb") as file:
        file.write(b"YUV4MPEG2 W32 H16 F25:1 Ip C444\n")
        for index in range(count):
            planes = np.full((3, 16, 32), 128, np.uint8)
            planes[0] = 16
            if index % 11:
                left, top = index // 5 % 8 * 4, index // 40 % 8 * 2
                planes[:, top : top + 2, left : left + 4] = np.reshape([145, 54, 34], (3, 1, 1))
            file.write(b"FRAME\n" + planes.tobytes())
    return str(path)


def single_process(paths, track=False, **options):
    """(path, frame_id, result) for each picture and frame. A damaged file gives what it has."""
    model = detector.Detector(*MODEL, device="cpu", threads=1)
    found = []
    for number, path in enumerate(paths, 1):
        call = model.track if track and path.endswith(".y4m") else model.predict
        try:
            found.extend((path, result.frame or number, result) for result in call(path, stream=True, **options))
        except detector.Error:
            continue
    return found


def read_records(path):
    if str(path).endswith(".parquet"):
        return pyarrow.parquet.read_table(path).to_pylist()
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def assert_same(records, expected):
    """The same pictures and frames, each once and in order, with the same boxes."""
    assert [(record["filename"], record["frame_id"]) for record in records] == [entry[:2] for entry in expected]
    assert [len(record["objects"]) for record in records] == [len(result) for *_, result in expected]
    got, wanted = [], []
    for record, (*_, result) in zip(records, expected):
        assert (record["height"], record["width"]) == result.orig_shape
        assert record.get("time_ms") == result.time_ms
        boxes = result.boxes
        ids = [None] * len(boxes) if boxes.id is None else boxes.id.tolist()
        for found, box, conf, cls, track_id in zip(record["objects"], boxes.xywhn, boxes.conf, boxes.cls, ids):
            assert (found["class_id"], found["name"], found.get("track_id")) == (cls, result.names[cls], track_id)
            place = found["relative_coordinates"]
            got.append([place["center_x"], place["center_y"], place["width"], place["height"], found["confidence"]])
            wanted.append([*box, conf])
    assert wanted
    np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-6)
