"""`val`, on data sets whose figures can be worked out by hand."""

import json
import os
import pickle
import subprocess
from pathlib import Path
from unittest.mock import Mock

import detector
import numpy as np
import pytest
from detector import _engine
from onnx_spots import SPOT, scene, spot_and_dot, write_onnx
from PIL import Image
from spots import GREEN, RED, picture, write_model

PERFECT = 0.995  # The last of the hundred trapezoids falls to 0.


def label(class_id, column, row, width=0.25):
    return f"{class_id} {(column + 0.5) / 8} {(row + 0.5) / 8} {width} 0.25\n"


def write_set(samples, names=("red", "green")):
    """A sample is a picture and its labels' text."""
    for kind in ("images", "labels"):
        Path(f"set/{kind}").mkdir(parents=True)
    for index, (pixels, text) in enumerate(samples):
        Image.fromarray(pixels[..., ::-1]).save(f"set/images/{index}.png")
        Path(f"set/labels/{index}.txt").write_text(text)
    Path("set/a.names").write_text("\n".join(names))
    Path("set/list.txt").write_text("".join(f"images/{index}.png\n" for index in range(len(samples))))
    Path("set/a.data").write_text(f"classes={len(names)}\nvalid=list.txt\nnames=a.names\n")
    return "set/a.data"


@pytest.fixture
def data():
    """One red is found and one missed. The green is found, at an IoU of 0.72."""
    return write_set(
        [
            (picture((5, 2, RED), (2, 5, GREEN)), label(0, 5, 2) + label(1, 2, 5, width=0.18)),
            (picture(), label(0, 3, 3)),
        ]
    )


def test_the_figures(model, data, capsys):
    metrics = pickle.loads(pickle.dumps(model.val(data=data, plots=False)))
    box, half = metrics.box, PERFECT - 0.5
    np.testing.assert_allclose(box.all_ap, [[half] * 10, [PERFECT] * 5 + [0] * 5])
    assert (box.map50, box.map75, box.map) == pytest.approx(((half + PERFECT) / 2, half / 2, (half + PERFECT / 2) / 2))
    assert (box.p.tolist(), box.r.tolist(), box.mp, box.mr) == ([1, 1], [0.5, 1], 1, 0.75)
    assert list(metrics.results_dict.values()) == [1, 0.75, box.map50, box.map, metrics.fitness]
    assert metrics.confusion_matrix.matrix.tolist() == [[1, 0, 0], [0, 1, 0], [1, 0, 0]]
    assert metrics.confusion_matrix.summary(normalize=True)[2]["red"] == 0.5
    assert [(row["Class"], row["Images"], row["Instances"]) for row in json.loads(metrics.to_json())] == [
        ("red", 2, 2),
        ("green", 1, 1),
    ]
    assert metrics.to_csv().splitlines()[1].startswith("red,2,2,1.0,0.5,")
    assert metrics.speed["inference"] > 0 and not any(metrics.save_dir.iterdir())
    assert capsys.readouterr().out.splitlines()[1].split()[:5] == ["all", "2", "3", "1.000", "0.750"]


def test_a_model_without_names_draws_a_warning(files, model, data, caplog):
    model.val(data, plots=False)
    assert not caplog.text
    nameless = detector.Detector(*files[:2], device="cpu", threads=1)
    nameless.val(data, plots=False)
    Path("set/a.names").write_text("0\n1\n")
    nameless.val(data, plots=False)
    assert caplog.text.count("by position") == 1 and "the model's .names file" in caplog.text


def test_conf_and_classes(model, data):
    assert model.val(data, conf=0.9, plots=False).box.ap50.tolist() == pytest.approx([PERFECT - 0.5, 0])
    only_green = model.val(data, classes="green", plots=False).box
    assert only_green.ap_class_index.tolist() == [1] and only_green.maps == pytest.approx([PERFECT / 2] * 2)
    assert model.metrics.save_dir.name == "val-2"
    with pytest.raises(ValueError, match="classes is empty"):
        model.val(data, classes=[])


@pytest.mark.parametrize("extension", ["webp", "tif"])
def test_it_reads_what_predict_reads(model, data, extension, caplog):
    expected = model.val(data, plots=False).results_dict
    Image.open("set/images/0.png").save(f"set/images/0.{extension}", lossless=True)
    Path("set/list.txt").write_text(f"images/0.{extension}\nimages/1.png\n")
    assert model.val(data).results_dict == expected and f"0.{extension}" not in caplog.text


def test_a_picture_that_pillow_refuses_is_left_out(model, data, caplog, monkeypatch):
    Image.open("set/images/1.png").save("set/images/1.tif")
    Path("set/list.txt").write_text("images/0.png\nimages/1.tif\n")
    monkeypatch.setattr("PIL.TiffImagePlugin.TiffImageFile.load", Mock(side_effect=OSError("broken")))
    assert model.val(data, plots=False).seen == 1 and "1.tif: cannot decode the picture (broken)" in caplog.text


def test_without_a_png_writer_the_figures_still_come(model, data, monkeypatch, caplog):
    monkeypatch.setattr(_engine, "has_stb", lambda: False)
    assert model.val(data).seen == 2 and "libstb-dev" in caplog.text


def test_other_weights_in_the_file_do_not_pass_for_the_model(data, caplog):
    files = write_model(Path.cwd())
    model = detector.Detector(*files, device="cpu", threads=1)
    os.utime(files[1], (1, 1))
    for action in (lambda: model.val(data), model.export, model.info):
        with pytest.raises(detector.Error, match="spots.weights: .* changed since the model was loaded"):
            action()
    model(picture())
    assert not caplog.text
    model(picture(), imgsz=16)
    assert "changed since" in caplog.text


def test_classes_are_matched_by_name(model, caplog):
    data = write_set([(picture((5, 2, RED)), label(2, 5, 2))], names=("blue", "Green", "red"))
    metrics = model.val(data, plots=False)
    assert metrics.names[2] == "red" and metrics.ap_class_index.tolist() == [2]
    assert "metrics.names, not model.names" in caplog.text
    assert metrics.box.map == pytest.approx(PERFECT)
    with pytest.raises(detector.Error, match="no object is left"):
        model.val(data, classes=[0])


@pytest.mark.skipif(not _engine.has_stb(), reason="this build cannot write PNG files")
def test_plots_are_the_files_of_map(model, files, data, program):
    folder = model.val(data).save_dir
    subprocess.run([program, "map", data, *files[:2], "-out_dir", "charts"], check=True)
    names = [sorted(path.name for path in place.iterdir()) for place in (folder, Path("charts"))]
    assert folder == Path("runs/detect/val").absolute() and names[0] == names[1] != []


def test_a_box_keeps_its_second_class_as_in_ultralytics_val():
    model = detector.YOLO(write_onnx("a.onnx"), device="cpu", threads=1)
    both = scene((2, 1, (0, 255, 230)))  # A spot at 0.005, and a dot at just over 0.001.
    both[~both.any(axis=2)] = (255, 0, 0)  # Blue scores less than black.
    data = write_set([(both, "1 0.3125 0.375 0.375 0.25\n")], model.names.values())
    assert model(both, conf=0.001)[0].boxes.cls.tolist() == [0]
    assert model.val(data, plots=False).box.map50 == pytest.approx(PERFECT)


def test_the_scaled_size_is_rounded_up_as_in_ultralytics_val():
    """A picture of 128x65 takes 33 of the input's rows rather than 32, which makes the box 8/33 of its height."""
    model = detector.YOLO(write_onnx("a.onnx"), device="cpu", threads=1)
    truth = f"0 0.3125 {13 / 33} 0.375 {8 / 33}\n"
    data = write_set([(scene((2, 1, SPOT), height=65), truth)], model.names.values())
    assert model.val(data, plots=False).box.map == pytest.approx(PERFECT)


@pytest.mark.parametrize("task", ["segment", "pose"])
def test_masks_and_keypoints_are_not_scored_and_it_says_so(task):
    model = detector.YOLO(write_onnx("a.onnx", task), device="cpu", threads=1)
    metrics = model.val(write_set([(spot_and_dot(), "0 0.3125 0.375 0.375 0.25\n")], model.names.values()), plots=False)
    assert metrics.box.map50 == pytest.approx(PERFECT) and metrics.save_dir.parent.name == task
    for name in ("seg", "pose", "fitness", "maps"):
        with pytest.raises(detector.Error, match="only boxes are scored"):
            getattr(metrics, name)
    with pytest.raises(KeyError, match="only boxes are scored"):
        metrics.results_dict["metrics/mAP50(M)"]


def test_split_chooses_the_pictures(model, data):
    Path("set/first.txt").write_text("images/0.png\n")
    Path(data).write_text(Path(data).read_text() + "train=first.txt\n")
    assert [model.val(data, split=split, plots=False).seen for split in ("val", "train")] == [2, 1]


def test_a_run_that_fails_leaves_no_folder(model):
    with pytest.raises(TypeError, match="val needs data"):
        model.val()
    with pytest.raises(detector.Error, match="absent.yaml"):
        model.val(data="absent.yaml")
    assert not any(Path("runs/detect").iterdir())
