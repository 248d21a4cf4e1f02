"""ONNX models on a worker, without Ray."""

import os
import tempfile
from pathlib import Path

import detector
import numpy as np
import pyarrow.parquet
import pytest
from archive import MODEL, read_records, write_video
from detector.batch import _command
from detector.batch._crashes import CrashCounter
from detector.batch._output import Output
from detector.batch._parts import Position, Task
from detector.batch._shipping import ShippedDetector, read_model
from detector.batch._worker import Job, Worker
from onnx_spots import spot_and_dot, write_onnx
from PIL import Image

FIELDS = ["class_id", "name", "relative_coordinates", "confidence", "track_id"]


def run(model, paths, out):
    job = Job(list(model.names.values()), {"device": "cpu", "threads": 1}, {}, False, Path(out).suffix, os.getcwd())
    worker = Worker(job, ShippedDetector(read_model(model), **job.setup), CrashCounter(), "node")
    with Output(out, model.task) as output:
        for part in worker.parts(Task(Position(0), paths)):
            assert not part.failures
            output.write(part.data)
        output.commit()
    return worker


@pytest.fixture(autouse=True)
def picture(elsewhere):
    Image.fromarray(spot_and_dot()[:, :, ::-1].copy()).save("in.png")


@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
@pytest.mark.parametrize("task, key", [("segment", "polygons"), ("pose", "keypoints"), ("obb", "corners")])
def test_records_carry_what_the_programs_json_does(task, key, out):
    model = detector.Detector(write_onnx("spot.onnx", task, external=True), device="cpu")
    model("in.png", out="engine.jsonl")
    run(model, ["in.png"], out)
    got, wanted = ([found[key] for found in read_records(name)[0]["objects"]] for name in (out, "engine.jsonl"))
    assert len(got) == len(wanted) == 2
    for ours, theirs in zip(got, wanted):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_a_model_of_plain_boxes_adds_no_column():
    run(detector.Detector(*MODEL, device="cpu"), ["in.png"], "out.parquet")
    schema = pyarrow.parquet.read_schema("out.parquet")
    assert [field.name for field in schema.field("objects").type.value_type] == FIELDS
    assert schema.metadata[b"detector_format"] == b"1"


def test_a_dynamic_model_is_fitted_to_videos_only_and_leaves_no_file(monkeypatch):
    os.mkdir("temporary")
    monkeypatch.setattr(tempfile, "tempdir", os.path.abspath("temporary"))
    model = detector.Detector(write_onnx("spot.onnx", dynamic=True, external=True), device="cpu")
    for path, sizes in (("in.png", []), (write_video("clip.y4m", 3), [(32, 64)])):
        assert [setup.size for setup in run(model, [path], "out.jsonl")._model._engines._others] == sizes
    assert os.listdir("temporary") == []


def test_the_command_knows_an_onnx_file_from_its_inputs():
    Path("list.txt").touch()
    line = "Spot.ONNX list.txt in.png -out a.jsonl -task Pose -fit top_left -channel_order bgr -pixel_range 255"
    assert _command._keywords(_command._parser(), line.split()) == {
        **{"cfg": "Spot.ONNX", "inputs": ["list.txt", "in.png"], "out": "a.jsonl", "half": None},
        **{"task": "pose", "fit": "top_left", "channel_order": "bgr", "pixel_range": 255},
    }


def test_a_text_file_before_an_onnx_file_means_what_it_does_to_the_program():
    Path("a.txt").touch()
    assert _command._sort_files(["a.txt", "y.onnx", "b.png"]) == {
        "names": "a.txt",
        "cfg": "y.onnx",
        "inputs": ["b.png"],
    }
    assert _command._sort_files(["a.txt", "y.onnx"]) == {"cfg": "y.onnx", "inputs": ["a.txt"]}
