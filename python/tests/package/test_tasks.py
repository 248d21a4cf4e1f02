"""Masks, keypoints and rotated boxes in results."""

import csv
import io
import json
import pickle
import subprocess
from pathlib import Path

import detector
import numpy as np
import pytest
from onnx_spots import DOT, SPOT, TWO_BOXES, scene, spot_and_dot, write_onnx
from PIL import Image, ImageDraw

PARTS = {"segment": "masks", "pose": "keypoints", "obb": "obb"}
each_task = pytest.mark.parametrize("task", PARTS)


def load(task, **form):
    return detector.Detector(write_onnx(f"{task}.onnx", task, **form), device="cpu", threads=1)


def area(polygon):
    x, y = np.asarray(polygon, float).T
    return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2


def centres(result):
    """Where each mask, first keypoint or rotated box is."""
    if result.masks is not None:
        return [np.argwhere(plane).mean(axis=0)[::-1] + 0.5 for plane in result.masks.data]
    return result.obb.xywhr[:, :2] if result.keypoints is None else result.keypoints.xy[:, 0]


def test_masks_cover_their_objects_in_the_pictures_pixels():
    masks = load("segment")(spot_and_dot())[0].masks
    assert (masks.shape, masks.orig_shape, masks._data) == ((2, 64, 128), (64, 128), None)
    assert masks.data.dtype == np.uint8 and masks.data is masks.data
    for plane, channel, polygon, fractions in zip(masks.data, (1, 2), masks.xy, masks.xyn):
        painted = spot_and_dot()[:, :, channel] > 0
        assert (plane.cpu().numpy() <= painted).all() and plane.sum() >= 0.9 * painted.sum()
        assert area(polygon) == pytest.approx(plane.sum(), rel=0.05)
        np.testing.assert_allclose(fractions * [128, 64], polygon, atol=0.01)


def test_pillow_fills_a_polygon_without_a_row_too_many():
    pixels = np.ones((5, 7), np.uint8)
    masks = detector.Masks([(3, 2, pixels)], (20, 40))
    filled = Image.new("L", (40, 20))
    ImageDraw.Draw(filled).polygon([tuple(point) for point in masks.xy[0].astype(int).tolist()], fill=1)
    np.testing.assert_array_equal(np.asarray(filled), masks.data[0])


def test_one_polygon_holds_a_masks_pieces_and_holes():
    pixels = np.zeros((10, 20), np.uint8)
    pixels[:, :10] = pixels[:4, 14:] = 1
    pixels[3:6, 3:6] = 0
    masks = detector.Masks([(5, 2, pixels)], (20, 40))
    assert len(masks.polygons[0]) == 3
    assert area(masks.xy[0]) == pytest.approx(9.8 * 9.8 + 5.8 * 3.8 - 2.8 * 2.8, abs=1e-3)  # Each lies 0.1 inside.
    with pytest.raises(ValueError, match="outside"):
        len(detector.Masks([(30, 2, pixels)], (20, 40)).xy)


def test_keypoints_have_scores_and_are_clipped():
    keypoints = load("pose")(scene((2, 1, SPOT), (7, 3, DOT)))[0].keypoints
    assert (keypoints.shape, keypoints.has_visible) == ((2, 2, 3), True)
    np.testing.assert_allclose(keypoints.xy, [[[40, 24], [56, 40]], [[120, 56], [128, 64]]], atol=1e-3)
    np.testing.assert_allclose(keypoints.xyn[0, 0], [40 / 128, 24 / 64], atol=1e-5)
    np.testing.assert_allclose(keypoints.conf, [[0.88, 0.12]] * 2, atol=0.01)
    plain = detector.Keypoints(keypoints.xy, keypoints.orig_shape)
    assert (plain.has_visible, plain.conf, plain[1].shape) == (False, None, (1, 2, 2))


def test_rotated_boxes_come_with_the_upright_ones_around_them():
    [result] = load("obb")(spot_and_dot())
    obb = result.obb
    np.testing.assert_allclose(obb.xywhr, [[40, 24, 48, 16, 0.5], [88, 40, 48, 16, 0.5]], atol=1e-3)
    along, across = 24 * np.array([np.cos(0.5), np.sin(0.5)]), 8 * np.array([-np.sin(0.5), np.cos(0.5)])
    corners = np.array([along + across, along - across, -along - across, across - along]) + [40, 24]
    np.testing.assert_allclose(obb.xyxyxyxy[0], corners, atol=1e-3)
    np.testing.assert_allclose(obb.xyxyxyxyn[0], corners / [128, 64], atol=1e-5)
    np.testing.assert_allclose(obb.xyxy, result.boxes.xyxy, atol=1e-3)
    assert np.array_equal(obb.data[:, 5:], result.boxes.data[:, 4:]) and obb.cls.tolist() == [0, 1]
    assert (obb.id, obb.is_track) == (None, False)


@each_task
@pytest.mark.parametrize("nms_free", [False, True])
def test_indexing_and_pickling_keep_the_parts_in_step(task, nms_free):
    model = load(task, nms_free=nms_free)
    [result] = model(spot_and_dot())
    assert model.task == task
    assert [name for name in PARTS.values() if getattr(result, name) is not None] == [PARTS[task]]
    for dot in (result[1], result[-1:], result[result.boxes.cls == 1], pickle.loads(pickle.dumps(result[[1]]))):
        np.testing.assert_allclose(centres(dot), [[88, 40]], atol=0.1)
    rows = getattr(result, PARTS[task]).cpu().numpy()
    assert [row.data.tolist() for row in rows] == [[row] for row in rows.data.tolist()]
    np.testing.assert_allclose(centres(model(spot_and_dot(), max_det=1)[0]), [[40, 24]], atol=0.1)


@each_task
def test_nothing_found_is_an_ordinary_result(task):
    [result] = load(task)(scene())
    rows = getattr(result, PARTS[task])
    assert rows.data.shape == rows.shape == {"segment": (0, 64, 128), "pose": (0, 2, 3), "obb": (0, 7)}[task]
    assert (result.summary(), result.to_csv().count("\n"), Path(result.save_txt("a.txt")).read_text()) == ([], 1, "")
    assert not result.plot().any()


@each_task
def test_tracks_and_tiles_carry_them(task):
    model = load(task)
    tracked = model.track([spot_and_dot()] * 3)[-1]
    assert tracked.boxes.id.tolist() == [1, 2]
    assert task != "obb" or tracked[1].obb.id.tolist() == [2]
    np.testing.assert_allclose(centres(tracked), [[40, 24], [88, 40]], atol=0.1)
    large = np.zeros((128, 128, 3), np.uint8)
    large[104:112, 96:104] = SPOT  # Too small for the whole picture's cells.
    assert len(model(large)[0]) == 0
    np.testing.assert_allclose(centres(model(large, tile_size=64, tile_overlap=0.5)[0]), [[100, 108]], atol=0.1)


def test_a_label_clips_its_corners():
    [result] = load("obb")(scene((0, 1, SPOT)))
    assert result.obb.xyxyxyxyn.min() < 0
    assert min(map(float, Path(result.save_txt("a.txt")).read_text().split()[1:])) == 0


@each_task
def test_text_formats(task):
    result = load(task)(spot_and_dot())[0][0]
    [row] = json.loads(result.to_json(normalize=True))
    [cells] = csv.DictReader(io.StringIO(result.to_csv(normalize=True)))
    class_id, *label, conf = map(float, Path(result.save_txt("a.txt", save_conf=True)).read_text().split())
    assert (class_id, conf) == pytest.approx((0, row["confidence"]), abs=1e-5)
    assert {key: float(cells[key]) for key in row["box"]} == row["box"]
    if task == "obb":
        expected, listed = result.obb.xyxyxyxyn, list(row["box"].values())
    else:
        key = "segments" if task == "segment" else "keypoints"
        assert json.loads(cells[key]) == row[key]
        listed = np.transpose(list(row[key].values()))
        expected = result.masks.xyn if result.masks else np.dstack([result.keypoints.xyn, result.keypoints.conf])
        np.testing.assert_allclose(list(result.summary()[0]["box"].values()), TWO_BOXES[0], atol=1e-3)
    box = result.boxes.xywhn[0].tolist() if task == "pose" else []
    np.testing.assert_allclose(np.ravel(listed), np.ravel(expected), atol=1e-5)
    np.testing.assert_allclose(label, [*box, *np.ravel(expected)], atol=1e-5)


@each_task
def test_the_program_writes_the_same_bytes(program, task):
    Image.fromarray(spot_and_dot()[:, :, ::-1].copy()).save("in.png")
    load(task)("in.png", out="package.json")
    words = [program, "test", f"{task}.onnx", "in.png", "-out", "program.json"]
    subprocess.run([*words, "-device", "cpu", "-dont_show"], check=True, capture_output=True)
    assert Path("program.json").read_bytes() == Path("package.json").read_bytes()


@each_task
def test_plot_draws_them_in_their_place(task):
    [result] = load(task)(scene((4, 2, SPOT)))
    x, y = map(round, result.obb.xyxyxyxy[0, 1].tolist() if task == "obb" else centres(result)[0].tolist())
    drawn = result.plot()
    setattr(result, PARTS[task], None)
    assert not np.array_equal(drawn[y - 1 : y + 2, x - 1 : x + 2], result.plot()[y - 1 : y + 2, x - 1 : x + 2])
