"""`Detector.train`. python/tests/train has the tests that need PyTorch."""

import os
import shutil
import sys
from pathlib import Path
from unittest.mock import Mock

import detector
import pytest
from detector.train.errors import TrainError
from PIL import Image
from spots import RED, assert_two_boxes, picture, two_spots


@pytest.fixture
def data():
    Path("set").mkdir()
    for index in range(12):
        column = index % 6 + 1
        Image.fromarray(picture((column, 3, RED))[..., ::-1]).save(f"set/{index}.png")
        Path(f"set/{index}.txt").write_text(f"0 {(column + 0.5) / 8} 0.4375 0.125 0.125\n")
    Path("set/set.names").write_text("spot\n")
    return "set"


@pytest.fixture
def calls(files, monkeypatch):
    """The words of each call of the trainer."""
    calls = []

    def run(words):
        """Leaves what the trainer does."""
        calls.append(words)
        out = Path(words[-1].split("=", 1)[1])
        for file in files:
            shutil.copy(file, out / f"model{file.suffix}")
        (out / "model.names").write_text("spot\nother\n")
        (out / "valid.txt").write_text(f"{Path('set/0.png').absolute()}\n")
        (out / "model.data").write_text("classes=2\nvalid=valid.txt\nnames=model.names\n")

    monkeypatch.setattr("detector.train.cli.run", run)
    return calls


def test_keywords_become_the_trainers_flags_and_the_model_the_trained_one(files, data, calls):
    model, folder = detector.YOLO(files[1], device="cpu", threads=1), Path("runs/detect/train").absolute()
    idle = {"batch": -1, "workers": 8, "patience": 50, "optimizer": "AdamW", "dropout": 0.1, "degrees": 0.0}
    metrics = model.train(data=data, epochs=3, imgsz=(32, 64), lr0=0.01, time=0.5, fliplr=0, **idle)
    flags = ["-device=cpu", "-epochs=3", "-rate=0.01", "-minutes=30.0", "-size=64x32", "-threads=1", "-no_flip"]
    assert calls == [[str(Path(data).absolute()), *map(str, files[:2]), *flags, f"-out={folder}"]]
    assert model.names == {0: "spot", 1: "other"} and metrics.save_dir == model.trainer.save_dir == folder
    assert model.val().seen == 1 and model.export() == str(folder / "model.onnx")
    with pytest.raises(FileNotFoundError, match="train/model.weights"):
        detector.YOLO(folder / "weights/best.pt")


def test_the_trained_model_takes_pictures_as_it_was_trained(files, data, calls, caplog):
    model = detector.YOLO(files[1], device="cpu", threads=1, channel_order="bgr", letterbox=True, pixel_range=255)
    model.train(data, plots=False)
    assert_two_boxes(model(two_spots())[0])
    assert "ignore letterbox and channel_order and pixel_range" in caplog.text


def test_resume_takes_the_last_stopped_run(files, data, calls):
    model = detector.YOLO(files[1], device="cpu", threads=1)
    model.train(data, plots=False)
    with pytest.raises(detector.Error, match="no stopped run"):
        model.train(data, resume=True)
    for name, time in [("train-2", 2), ("train-3", 1), ("train-x", 3)]:
        checkpoint = Path("runs/detect", name, "checkpoint.pt")
        checkpoint.parent.mkdir(), checkpoint.touch(), os.utime(checkpoint, (time, time))
    assert model.train(data, resume=True, plots=False).save_dir.name == "train-2"


def test_the_trainers_remedies_name_keywords(data, monkeypatch):
    error = TrainError("my-out/a -out.jpg", "out of memory", "use a smaller -batch or -size, and a new -out")
    monkeypatch.setattr("detector.train.cli.run", Mock(side_effect=error))
    with pytest.raises(detector.Error, match="my-out/a -out.jpg: .* smaller `batch` or `imgsz`, and a new `name`"):
        detector.YOLO(device="cpu").train(data)


def test_without_pytorch_it_says_what_to_install(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(detector.Error, match=r"pip install '\.\[train\]'"):
        detector.YOLO(device="cpu").train(data)
    with pytest.raises(ValueError, match="refused a keyword"):
        detector.YOLO(device="cpu").train(data, imgsz=100)
    assert not any(Path("runs/detect").iterdir())
