import hashlib
import importlib.metadata
import json
import logging
import os
import pickle
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import detector
import numpy as np
import pytest
from detector import _engine
from PIL import Image
from spots import GREEN, YELLOW, assert_two_boxes, picture, two_spots, write_model


def test_the_built_in_model_is_in_the_package():
    model = detector.Detector()
    assert (len(model.names), model.names[11]) == (20, "dog")
    assert Path(detector.pull("builtin")).resolve().parents[1] == Path(_engine.__file__).resolve().parent


def test_the_package_knows_its_version_and_devices():
    assert detector.__version__ == importlib.metadata.version("detector")
    assert detector.devices()[0] == "cpu"


def test_a_pull_can_be_interrupted_and_a_pulled_model_goes_by_its_name(files):
    """In a copy of the package whose only published model is on a silent server. tests/catalog covers downloading."""
    shutil.copytree(Path(_engine.__file__).parent, "detector", ignore=shutil.ignore_patterns("weights", "train"))
    for file in (files[0], files[2]):
        shutil.copy(file, "detector/cfg")
    script = """
import os, shutil, sys, detector
assert os.path.samefile(detector.__path__[0], "detector")
def interrupt(done, total):
    raise KeyboardInterrupt
try:
    detector.pull("spots", interrupt)
except KeyboardInterrupt:
    shutil.copy(sys.argv[1], "cache/models")
    print(os.path.relpath(detector.pull("spots")), detector.Detector("spots", device="cpu").names)
"""
    with socket.create_server(("127.0.0.1", 0)) as server:
        checksum, port = hashlib.sha1(files[1].read_bytes()).hexdigest(), server.getsockname()[1]
        Path("detector/cfg/published.txt").write_text(f"spots cfg/spots.names {checksum} https://127.0.0.1:{port}/")
        output = subprocess.check_output([sys.executable, "-c", script, files[1]], text=True)
    assert output == "cache/models/spots.weights {0: 'red', 1: 'green'}\n"


@pytest.mark.parametrize("given", [0, 1], ids=["cfg", "weights"])
def test_one_file_finds_the_others(files, given):
    model = detector.Detector(str(files[given]), device="cpu")
    assert model.names == {0: "red", 1: "green"}
    assert_two_boxes(model(two_spots())[0])


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["absent.cfg", "spots.weights"], "absent.cfg: cannot read"),
        (["spots.cfg", "short.weights"], "has 30 bytes, but"),
        (["short.weights"], "no short.cfg beside it"),
        (["yolov8n.xml"], "not an .onnx, .cfg or .weights file"),
        (["yolov9"], "choose from builtin, yolov4"),
        (["yolov4-tiny"], r'detector.pull\("yolov4-tiny"\)'),
        (["headless.cfg", "spots.weights"], "does not find boxes"),
        ([os.fsdecode(b"caf\xe9.cfg"), "spots.weights"], "caf.*cannot read"),
    ],
)
def test_a_wrong_model_is_explained(tmp_path, arguments, message):
    cfg, weights, _ = write_model(tmp_path)
    Path("short.weights").write_bytes(weights.read_bytes()[:30])
    Path("headless.cfg").write_text(cfg.read_text().split("[yolo]")[0])
    with pytest.raises(detector.Error, match=message):
        detector.Detector(*arguments)


def test_warnings_go_to_the_logger(tmp_path, caplog, capfd):
    assert detector.Detector(*write_model(tmp_path, names="100%s\n"), device="cpu").names == {0: "100%s", 1: "1"}
    assert "the number of names is 1" in caplog.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "options, classes",
    [
        ({}, [0, 1, 1]),
        ({"conf": 0.9}, [0]),
        ({"iou": 0.3}, [0, 1]),  # Neighbouring boxes overlap by a third.
        ({"iou": 0}, [0, 1]),
        ({"iou": 0.3, "agnostic_nms": True}, [0]),
        ({"max_det": 2}, [0, 1]),
        ({"classes": 0}, [0]),
        ({"classes": np.array([1])}, [1, 1]),
        ({"classes": ["Green"]}, [1, 1]),
        ({"classes": []}, []),
        ({"device": "cpu", "half": True, "imgsz": 8, "verbose": False}, [0, 1, 1]),
    ],
)
def test_keywords_choose_the_boxes(model, options, classes):
    assert model.predict(picture((3, 3, YELLOW), (4, 3, GREEN)), **options)[0].boxes.cls.tolist() == classes


@pytest.mark.parametrize(
    "name, value",
    [("conf", 25), ("conf", "0.5"), ("iou", np.nan), ("batch", 0), ("max_det", 1.5), ("imgsz", 0), ("vid_stride", 0)]
    + [("stall_sec", 0), ("reconnects", -1)],
)
def test_a_wrong_value_fails_at_the_call_even_of_a_stream(model, name, value):
    with pytest.raises(ValueError, match=name):
        model(two_spots(), stream=True, **{name: value})


def test_unknown_keywords_classes_and_devices_are_refused(model):
    with pytest.raises(TypeError, match="no keyword thresh; choose from conf"):
        model(two_spots(), thresh=0.5)
    for wrong in (2, -1, "blue"):
        with pytest.raises(ValueError, match="no class"):
            model(two_spots(), classes=[wrong])
    with pytest.raises(detector.Error):
        model(two_spots(), device=999)


def test_the_choice_of_kernels_reaches_the_engine_and_survives_pickling(files, caplog):
    model = detector.Detector(*files, device="cpu", kernels="Own")
    with caplog.at_level(logging.INFO, "detector"):
        assert_two_boxes(pickle.loads(pickle.dumps(model))(two_spots())[0])
    assert "kernels is for CUDA, and has no effect on cpu" in caplog.text
    with pytest.raises(ValueError, match="kernels is 'cudnn'; choose from auto, library, own, fastest"):
        detector.Detector(*files, kernels="cudnn")


@pytest.mark.skipif(any(name.startswith("cuda") for name in detector.devices()), reason="there is a GPU")
@pytest.mark.parametrize("kernels", [None, "own", "fastest"])
def test_half_without_a_gpu_runs_with_any_choice_of_kernels(files, kernels):
    assert_two_boxes(detector.Detector(*files, half=True, kernels=kernels)(two_spots())[0])


def test_half_takes_effect_on_the_cpu_only_when_asked_for(files, caplog):
    model = detector.Detector(*files, device="cpu", half=True)
    assert_two_boxes(model(two_spots())[0])
    assert model.half and not caplog.text
    assert not detector.Detector(*files, device="cpu").half


def test_imgsz_is_height_then_width_and_lasts_for_one_call(model):
    assert model(two_spots(), imgsz=(16, 32))[0].boxes.xywh[0, 2:].tolist() == [10, 10]
    assert model(two_spots(), imgsz=(32, 16))[0].boxes.xywh[0, 2:].tolist() == [20, 5]
    assert_two_boxes(model(two_spots())[0])


def test_results_outlive_a_closed_model(files):
    with detector.Detector(*files, device="cpu") as model:
        result = model(two_spots())[0]
    assert_two_boxes(result)
    with pytest.raises(ValueError, match="closed"):
        model(two_spots())


def test_the_boxes_are_the_programs(program, model, files):
    name = "noise.jpg" if _engine.has_stb() else "noise.png"  # JPEG decoders differ in their rounding.
    blots = np.random.default_rng(1).integers(0, 256, (9, 12, 3), np.uint8)
    Image.fromarray(blots).resize((400, 300), Image.Resampling.BICUBIC).save(name)
    command = [program, "test", *files, name, "-out", "boxes.json"]
    subprocess.run([*command, "-size", "24x16", "-device", "cpu", "-dont_show"], check=True, capture_output=True)
    expected = []
    for found in json.loads(Path("boxes.json").read_text())[0]["objects"]:
        x, y, w, h = found["relative_coordinates"].values()
        expected.append([found["confidence"], found["class_id"], x - w / 2, y - h / 2, x + w / 2, y + h / 2])
    boxes = model(name, imgsz=(16, 24), max_det=10**6)[0].boxes
    assert len(boxes) == len(expected) > 0
    actual = np.column_stack([boxes.conf, boxes.cls, boxes.xyxyn])
    for conf, class_id, *edges in expected:
        assert np.abs(actual - [conf, class_id, *np.clip(edges, 0, 1)]).max(axis=1).min() < 1e-5
