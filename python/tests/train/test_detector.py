"""`Detector.train`, with the real trainer."""

import detector
from exports import COUNTS, NAMES, roboflow


def test_the_built_in_model_becomes_the_trained_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = roboflow(tmp_path / "set")
    model = detector.YOLO(device="cpu", threads=1)
    metrics = model.train(data=data, epochs=1, imgsz=64, plots=False)
    assert list(model.names.values()) == NAMES and model.imgsz == (64, 64)
    assert metrics.seen == COUNTS["valid"] and model.val(split="test", plots=False).seen == COUNTS["test"]

    picture = next(tmp_path.glob("set/test/images/*.png"))
    again = detector.YOLO(model.trainer.best, device="cpu", threads=1)
    assert again(picture, conf=0)[0].summary() == model(picture, conf=0)[0].summary() != []
