"""Loading ONNX models, their defaults, and the input sizes of dynamic ones."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import detector
import numpy as np
import pytest
from clips import write_video
from detector import _engines, _models
from onnx_spots import SPOT, TWO_BOXES, scene, spot_and_dot, write_onnx
from PIL import Image


def load(*arguments, **keywords):
    return detector.Detector(*arguments, device="cpu", threads=1, **keywords)


@pytest.mark.parametrize("form", [{}, {"nms_free": True}, {"external": True}, {"dynamic": True}], ids=str)
def test_an_onnx_file_gives_its_names_and_boxes(form):
    model = load(write_onnx("spot.onnx", **form))
    [result] = model(spot_and_dot())
    assert (model.names, model.task, model.imgsz) == ({0: "spot", 1: "dot"}, "detect", (64, 64))
    np.testing.assert_allclose(result.boxes.xyxy, TWO_BOXES, atol=1e-3)
    assert result.masks is result.keypoints is result.obb is None


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["yolo11n.pt"], "yolo export model=.*yolo11n.pt format=onnx"),
        (["yolo11n.engine"], "yolo export"),
        (["yolo11n.torchscript"], "yolo export"),
        (["spot.onnx", None, "data.yaml"], "data.yaml: YAML files are not read"),
        (["absent.onnx"], "absent.onnx"),
        (["spot.onnx", "spot.names"], "holds a whole model"),
        (["yolox-s"], r'detector.pull\("yolox-s"\)'),
        (["hf:owner/repository/a.onnx"], r'detector.pull\("hf:owner/repository/a.onnx"\)'),
    ],
)
def test_a_wrong_model_is_explained(arguments, message):
    write_onnx("spot.onnx")
    with pytest.raises(detector.Error, match=message):
        load(*arguments)


@pytest.mark.parametrize("names", [["a"], {1: "a", 2: "b"}, [0, 1]], ids=str)
def test_listed_names_must_fit(names):
    with pytest.raises(ValueError, match="a string for each class from 0 to 1"):
        load(write_onnx("spot.onnx"), names=names)


def test_letterbox_cannot_stretch():
    with pytest.raises(ValueError, match="contradicts"):
        load(write_onnx("spot.onnx"), letterbox=True, fit="stretch")


def test_calls_default_to_the_models_own_limits():
    model = load(write_onnx("spot.onnx"))
    neighbours = scene((2, 1, SPOT), (3, 1, SPOT))  # Their boxes overlap by a half.
    assert [len(model(neighbours, **options)[0]) for options in ({}, {"iou": 0.45}, {"max_det": 0})] == [2, 1, 0]
    large, green = load(write_onnx("open.onnx", dynamic=True), imgsz=160), np.full((160, 160, 3), SPOT, np.uint8)
    assert [len(large(green, **options)[0]) for options in ({}, {"max_det": 390}, {"max_det": 5})] == [300, 390, 5]


@pytest.mark.parametrize(
    "keywords, names, top",
    [
        ({"channel_order": "bgr"}, ["spot"], 16),  # The dot turns blue.
        ({"pixel_range": 0.5}, [], None),
        ({"fit": "stretch"}, ["spot", "spot", "dot", "dot"], 16),  # Each fills two cells.
        ({"names": "own.names"}, ["a", "b"], 16),
        ({"names": ["a", "b"]}, ["a", "b"], 16),
        ({"names": {1: "b", 0: "a"}}, ["a", "b"], 16),
    ],
)
def test_keywords_replace_what_was_assumed(keywords, names, top):
    Path("own.names").write_text("a\nb\n")
    [result] = load(write_onnx("spot.onnx"), **keywords)(spot_and_dot())
    assert [row["name"] for row in result.summary()] == names
    assert min(result.boxes.xyxy[:, 1].tolist(), default=None) == pytest.approx(top)


@pytest.mark.parametrize("name, value", [("task", "classify"), ("fit", 1), ("channel_order", ""), ("pixel_range", 0)])
def test_a_wrong_keyword_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        load(write_onnx("spot.onnx"), **{name: value})


def test_a_pickled_model_loads_again_with_its_keywords():
    stored = pickle.dumps(load(write_onnx("spot.onnx", "segment", external=True), task="detect", channel_order="bgr"))
    os.chdir("..")
    [result] = pickle.loads(stored)(spot_and_dot())
    assert (len(result), result.masks) == (1, None)


def test_external_weights_are_never_replaced():
    model = load(write_onnx("spot.onnx", external=True))
    os.symlink("spot.onnx.data", "boxes.json")
    with pytest.raises(detector.Error, match="input"):
        model(spot_and_dot(), out="boxes.json")


@pytest.fixture
def loaded(monkeypatch):
    """The input size of each engine that is loaded."""
    sizes = []

    def record(*arguments):
        model = _models.load(*arguments)
        sizes.append(model.shape[1:])
        return model

    monkeypatch.setattr("detector._predictor.load", record)
    return sizes


WIDE, WIDER = scene(height=64), scene(height=20)


@pytest.mark.parametrize(
    "source, options, sizes",
    [
        (WIDE, {}, [(32, 64)]),
        (Image.fromarray(WIDER), {}, [(16, 64)]),
        (np.stack([WIDE, WIDE]), {"batch": 2}, [(32, 64)]),
        ([WIDE, "pictures/wide.png"], {}, [(32, 64)]),
        ("pictures/wider.png", {}, [(16, 64)]),
        (scene(height=126), {}, []),
        ([WIDE, WIDER], {}, []),
        (["pictures/wide.png", "pictures/wider.png"], {}, []),
        ("pictures", {}, []),
        ("pictures/*e.png", {}, [(32, 64)]),
        ("pictures", {"rect": True, "batch": 2}, [(32, 64), (16, 64)]),
        (WIDE, {"rect": False}, []),
        (WIDE, {"tile": True}, []),
        (WIDE, {"imgsz": 128}, [(128, 128)]),
        (WIDE, {"imgsz": 128, "rect": True}, [(128, 128), (64, 128)]),
    ],
)
def test_a_dynamic_model_fits_a_source_of_one_size(loaded, source, options, sizes):
    os.mkdir("pictures")
    Image.fromarray(WIDE).save("pictures/wide.png")
    Image.fromarray(WIDE).save("pictures/alike.png")
    Image.fromarray(WIDER).save("pictures/wider.png")
    model = load(write_onnx("spot.onnx", dynamic=True))
    for _ in range(2):
        model(source, **options)
    assert loaded == [(64, 64), *sizes]


def test_a_video_is_fitted_even_in_a_folder_but_not_to_a_fixed_model(loaded):
    os.mkdir("clips")
    write_video("clips/a.mkv", 2, "ffv1", pixels="bgr0")
    for dynamic in (False, True):
        assert len(load(write_onnx("spot.onnx", dynamic=dynamic))("clips")) == 2
    assert loaded == [(64, 64), (64, 64), (32, 64)]


def test_threads_share_a_bounded_number_of_sizes(monkeypatch):
    monkeypatch.setattr(_engines, "KEPT_SETUPS", 2)
    model = load(write_onnx("spot.onnx", dynamic=True))
    pictures = [scene((2, 1, SPOT), height=height) for height in (32, 48, 64, 80, 96)] * 4
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(model, pictures))
    for [result] in results + [future.result() for future in map(model.submit, pictures)]:
        np.testing.assert_allclose(result.boxes.xyxy, TWO_BOXES[:1], atol=1e-3)
    assert len(model._engines._others) == 2
