"""What scripts written for Ultralytics call. tests/checks/check_ultralytics.py compares with the package itself."""

import io
import pickle
import subprocess
import sys
from pathlib import Path

import detector
import numpy as np
import pytest
from clips import video_bytes, write_video
from onnx_spots import scene, spot_and_dot, write_onnx
from PIL import Image
from spots import GREEN_CONF, TWO_BOXES, assert_two_boxes, picture, two_spots


def yolo(task="detect"):
    return detector.YOLO(write_onnx(f"{task}.onnx", task), task, device="cpu", threads=1)


def turned_png():
    """Its pixels lie on their side, and its EXIF tag says so."""
    file, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(two_spots())[..., ::-1]).save(file, "PNG", exif=exif)
    return file


def test_bytes_and_files_are_turned_upright(model):
    data = turned_png().getvalue()
    Path("a.png").write_bytes(data)
    with open("a.png", "rb") as file:
        results = model([data, bytearray(data), memoryview(data), turned_png(), file])
    for result in [*results, *model(data)]:
        assert_two_boxes(result)
    assert [result.path for result in results] == ["", "", "", "", "a.png"]


def test_keywords_that_cannot_change_the_result_are_accepted(model):
    idle = {"workers": 8, "dnn": False, "augment": False, "visualize": False, "embed": None, "quantize": 32}
    assert_two_boxes(model.predict(source=two_spots(), conf=None, classes=None, retina_masks=False, **idle)[0])


@pytest.mark.parametrize(
    "action, kind, advice",
    [
        (lambda model: model(two_spots(), augment=True), TypeError, "tile=True"),
        (lambda model: model(two_spots(), embed=[10]), TypeError, "detector dump"),
        (lambda model: model(two_spots(), quantize=8), TypeError, "half=True"),
        (lambda model: model.track(two_spots(), tracker="botsort.yaml"), ValueError, "bytetrack.yaml"),
        (lambda model: model(two_spots())[0].boxes.conf.sort(), TypeError, "np.sort"),
        (lambda model: model.track(two_spots())[0].boxes.id.sort(), TypeError, "np.sort"),
        (lambda model: model(two_spots())[0].boxes.cls.bincount(), AttributeError, "torch.from_numpy"),
        (lambda model: model(two_spots())[0].save(io.BytesIO()), TypeError, "pil=True"),
        (lambda model: model("data:image/png;base64,AAAA"), ValueError, "b64decode"),
        (lambda model: model.tune(), AttributeError, r"train\(\)"),
        (lambda model: model.benchmark(), AttributeError, "detector bench"),
        (lambda model: model.add_callback, AttributeError, "stream=True"),
        (lambda model: model.info(detailed=True), TypeError, "detector bench"),
        (lambda model: model.export(format="engine"), ValueError, "trtexec"),
        (lambda model: model.export(dynamic=True), TypeError, "each imgsz"),
        (lambda model: model.train("set", mosaic=0), TypeError, "leave it out.*fliplr"),
        (lambda model: model.train("set", epochs=9, patience=5), TypeError, "leave it out.*epochs or time"),
        (lambda model: model.train("set", epoch=9), TypeError, "choose from .*epochs"),
        (lambda model: model(two_spots(), end2end=False), TypeError, "yolo export"),
        (lambda model: model(two_spots())[0].plot(im_gpu=two_spots()), TypeError, "`img`"),
        (lambda model: model(video_bytes("a.mp4")), detector.Error, "the video's path"),
        (lambda model: detector.Boxes(np.zeros((6, 5)), (8, 8)), ValueError, "x1, y1, x2, y2, conf, cls"),
        (lambda model: model(two_spots())[0].update(), AttributeError, "result.boxes"),
        (lambda model: model(two_spots())[0].cuda(), TypeError, "torch.from_numpy"),
        (lambda model: detector.YOLO("yolo11n.pt"), detector.Error, "yolo export"),
        (lambda model: detector.SAM, AttributeError, "ONNX exports"),
        (lambda model: exec("from detector import SAM"), ImportError, "ONNX exports"),
        (lambda model: yolo().train("set"), detector.Error, "built-in model"),
        (lambda model: yolo().export(), detector.Error, "ONNX already"),
        (lambda model: yolo("obb").val("set"), detector.Error, "detector map"),
    ],
)
def test_what_is_not_offered_names_the_alternative(model, action, kind, advice):
    with pytest.raises(kind, match=advice):
        action(model)
    assert not Path("runs").exists()


def test_numpy_still_sorts_copies(model):
    conf = model(two_spots())[0].boxes.conf
    assert np.sort(conf).tolist() == np.unique(conf).tolist() == conf.tolist()[::-1]


def test_a_threshold_that_is_set_on_the_model_draws_a_warning(files, caplog):
    detector.YOLO(files[1], device="cpu").conf = 0.9
    assert "model(source, conf=...)" in caplog.text


@pytest.mark.parametrize("count", [0, 1, 6])
def test_boxes_take_tracked_rows(count):
    rows = np.arange(count * 7).reshape(count, 7)
    boxes = detector.Boxes(rows, (80, 160))
    assert boxes.data.tolist() == rows.tolist() and boxes.id.tolist() == rows[:, 4].tolist()
    assert boxes.conf.tolist() == rows[:, 5].tolist() and [box.data[0].tolist() for box in boxes] == rows.tolist()


def test_yolo_has_the_id_among_the_tracked_columns(files):
    model = detector.YOLO(files[1], device="cpu", threads=1)
    result = pickle.loads(pickle.dumps([model.track(two_spots(), persist=True)[0] for _ in range(2)][-1]))
    np.testing.assert_allclose(result.boxes.data, np.insert(TWO_BOXES, 4, [2, 1], axis=1), atol=1e-3)
    assert result[1].boxes.data[0, 4] == result[1].boxes.id.item() == 1 and result.path == "image0.jpg"
    assert result.plot().any() and len(result.save_crop("crops")) == 2
    assert np.loadtxt(result.save_txt("a.txt"))[:, 5].tolist() == [2, 1]
    assert model.track(picture(), persist=True)[0].boxes.id is None


def test_only_yolo_lets_no_weaker_box_continue_a_track(files, model):
    frames, conf = [two_spots(), two_spots(), (two_spots() * 0.95).astype(np.uint8)], GREEN_CONF - 0.01
    assert len(model.track(frames, conf=conf)[-1]) == 2
    assert len(detector.YOLO(files[1], device="cpu", threads=1).track(frames, conf=conf)[-1]) == 1


def test_yolo_keeps_a_fixed_size_and_has_no_masks_of_nothing(caplog):
    model = yolo("segment")
    assert np.array_equal(model(spot_and_dot(), imgsz=320)[0].boxes.data, model(spot_and_dot())[0].boxes.data)
    assert "imgsz is ignored" in caplog.text
    assert model(scene())[0].masks is None


def test_yolo_fits_a_dynamic_model_to_each_picture_but_for_a_mixed_list():
    model = detector.YOLO(write_onnx("a.onnx", dynamic=True), device="cpu", threads=1)
    pictures = [spot_and_dot(), scene(height=32)]
    model(pictures, imgsz=128)
    assert [setup.size for setup in model._engines._others] == [(128, 128)]
    model(iter(pictures), imgsz=128)
    assert [setup.size for setup in model._engines._others] == [(128, 128), (64, 128), (32, 128)]


def test_only_yolo_takes_the_last_frame_of_each_stride(files, model):
    write_video("a.mp4")
    assert [result.frame for result in model("a.mp4", vid_stride=3)] == [1, 4, 7]
    assert [result.frame for result in detector.YOLO(files[1], threads=1)("a.mp4", vid_stride=3)] == [3, 6]


def test_the_habits_of_tensors(model):
    result = model(two_spots())[0].to("cpu")
    assert result.boxes.cls.detach().cpu().long().unique().tolist() == [0, 1] and result.boxes.xyxy.numel() == 8
    assert result.boxes.cls[1].int().item() == 1 and result.probs is None
    assert result.verbose() == "1 red, 1 green, " and result[:0].verbose() == "(no detections), "


def test_the_options_of_plot():
    result = yolo("pose")(spot_and_dot())[0]
    plain = result.plot()
    assert np.array_equal(result.plot(font="Arial.ttf", probs=True, txt_color=(255, 255, 255)), plain)
    assert np.array_equal(np.asarray(result.plot(pil=True, save=True, filename="a.png"))[..., ::-1], plain)
    assert np.array_equal(np.asarray(Image.open("a.png"))[..., ::-1], plain)
    assert (result.plot(kpt_radius=9) != result.orig_img).sum() > (plain != result.orig_img).sum()
    white = np.full_like(plain, 255)
    assert result.plot(img=white)[-1, 0].tolist() == [255] * 3 and white.min() == 255
    with pytest.raises(ValueError, match="resize it"):
        result.plot(img=white[1:])


def test_kpt_line_leaves_out_the_skeleton(model):
    result = model(two_spots())[0][0]
    result.keypoints = detector.Keypoints([[(8 + 8 * i, 10 + i % 2 * 60, 1) for i in range(17)]], result.orig_shape)
    assert result.plot()[40, :80].any() and not result.plot(kpt_line=False)[40, :80].any()


def test_to_df(model, monkeypatch):
    result = model(two_spots())[0]
    monkeypatch.setitem(sys.modules, "polars", None)
    with monkeypatch.context() as patch, pytest.raises(ImportError, match="polars or pandas"):
        patch.setitem(sys.modules, "pandas", None)
        result.to_df()
    monkeypatch.undo()
    pytest.importorskip("polars")
    assert result.to_df().to_dicts() == result.summary()


def test_info_and_to(files, capsys):
    model = detector.Detector(*files, threads=1)
    assert model.to("cpu") is model.fuse().eval() and model.device == "cpu"
    assert model.info() == pytest.approx((2, 28, 0, 2 * 21 * 64 / 1e9))
    assert "28 parameters" in capsys.readouterr().out
    with pytest.raises(detector.Error, match="(?i)cuda|NVIDIA"):
        model.to(99)
    assert_two_boxes(model(two_spots())[0])


def test_export_writes_what_the_program_does_with_the_models_names(files, program):
    for file in files:
        Path(file.name).write_bytes(file.read_bytes())
    path = detector.Detector("spots.weights").export(format="onnx", imgsz=(16, 32), simplify=True)
    subprocess.run([program, "export", *files[2:], *files[:2], "-size", "32x16", "-out", "a.onnx"], check=True)
    assert path == str(Path("spots.onnx").absolute()) and Path(path).read_bytes() == Path("a.onnx").read_bytes()
    named = detector.Detector(*files[:2], ["a", "b"])
    assert detector.YOLO(named.export(out="new/b.onnx")).names == {0: "a", 1: "b"}
    with pytest.raises(detector.Error, match="spots.weights"):
        named.export(out=files[1])


@pytest.mark.parametrize("task", ["detect", "segment", "pose", "obb"])
def test_supervision_takes_the_results(task):
    supervision = pytest.importorskip("supervision")
    model = yolo(task)
    for frames in ([scene()], [spot_and_dot()] * 2):
        result = model.track(frames)[-1]
        taken = supervision.Detections.from_ultralytics(result)
        assert len(taken) == len(result) and np.array_equal(taken.confidence, result.boxes.conf)
    np.testing.assert_allclose(taken.xyxy, (result.obb or result.boxes).xyxy)
    assert taken.tracker_id.tolist() == [1, 2]
    assert taken.data["class_name"].tolist() == [row["name"] for row in result.summary()]
    if task == "segment":
        assert taken.mask.any() and np.array_equal(taken.mask, result.masks.data)
    if task == "obb":
        assert np.array_equal(taken.data["xyxyxyxy"], result.obb.xyxyxyxy)
    if task == "pose":
        assert np.array_equal(supervision.KeyPoints.from_ultralytics(result).xy, result.keypoints.xy)
    assert supervision.BoxAnnotator().annotate(scene(), taken).any()
