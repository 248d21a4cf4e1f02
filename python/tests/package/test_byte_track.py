"""`YOLO.track` with ByteTrack. tests/vision has the method's rules, and check_ultralytics.py the real comparison."""

import json
from pathlib import Path

import detector
import numpy as np
import pytest
from clips import write_video
from onnx_spots import spot_and_dot, write_onnx
from spots import GREEN, RED, TWO_BOXES, picture, two_spots

GAIN = 164.0625 / 189.0625  # Of the filter's first correction.


@pytest.fixture
def yolo(files):
    return detector.YOLO(files[1], device="cpu", threads=1)


def follow(model, frames, tracker="bytetrack.yaml", **keywords):
    return [model.track(frame, persist=True, tracker=tracker, **keywords)[0] for frame in frames]


def ids(results):
    return [None if result.boxes.id is None else result.boxes.id.tolist() for result in results]


def settings(text):
    Path("own.yaml").write_bytes(text if isinstance(text, bytes) else f"tracker_type: bytetrack\n{text}".encode())
    return Path("own.yaml")


def test_only_yolo_gives_the_filters_box(yolo, files):
    frames = [picture((2, 5, RED)), picture((3, 5, RED))]
    assert follow(yolo, frames)[1].boxes.xyxy[0, 0] == pytest.approx(30 + 20 * GAIN, abs=1e-3)
    assert follow(detector.Detector(files[1], threads=1), frames)[1].boxes.xyxy[0, 0] == pytest.approx(50, abs=1e-3)


def test_rows_are_in_the_tracks_order_and_max_det_keeps_the_surest(yolo):
    results = follow(yolo, [picture((2, 5, GREEN)), two_spots(), two_spots(), picture(), two_spots()])
    assert ids(results) == [[1], [1], [1, 2], None, [1, 2]]
    np.testing.assert_allclose(results[-1].boxes.data, np.insert(TWO_BOXES[::-1], 4, [1, 2], axis=1), atol=1e-3)
    assert ids(follow(yolo, [two_spots()], max_det=1)) == [[2]]


@pytest.mark.parametrize("task", ["segment", "pose", "obb"])
def test_shapes_stay_with_their_rows(task):
    model = detector.YOLO(write_onnx("a.onnx", task), task, device="cpu", threads=1)
    plain = model(spot_and_dot())[0]
    follow(model, [spot_and_dot()], conf=float(plain.boxes.conf.min()) - 0.01, classes=[int(plain.boxes.cls[1])])
    tracked = follow(model, [spot_and_dot()] * 2)[-1]
    assert tracked.boxes.cls.tolist() == plain.boxes.cls.tolist()[::-1] and len(set(plain.boxes.cls)) == 2
    shapes = {"segment": lambda r: r.masks.data, "pose": lambda r: r.keypoints.data, "obb": lambda r: r.obb.xyxy}[task]
    np.testing.assert_allclose(shapes(tracked), shapes(plain)[::-1], atol=1e-3)


def test_a_frame_without_tracks_keeps_its_boxes_without_ids(yolo):
    [result] = follow(yolo, [two_spots()], settings("new_track_thresh: 0.99"), out="out.jsonl")
    assert len(result) == 2 and result.boxes.id is None and result.plot(trail=5).any()
    assert json.loads(Path("out.jsonl").read_text())["objects"] == []


def test_pictures_start_afresh_without_persist(yolo):
    frames = [picture((2, 5, RED)), picture((6, 1, RED))]
    assert ids(yolo.track(frames, tracker="bytetrack.yaml")) == [[1], [1]]
    assert ids(yolo.track(frames, tracker="bytetrack.yaml", persist=True)) == [[1], None]


def test_counts_events_trails_and_out(yolo):
    write_video("a.mp4")
    counted = {"count_line": (0.5, 0, 0.5, 1), "count_zone": [(0.5, 0), (1, 0), (1, 1), (0.5, 1)]}
    ours, theirs = [], []
    expected = yolo.track("a.mp4", events=ours.append, **counted)
    results = yolo.track("a.mp4", tracker="bytetrack.yaml", events=theirs.append, out="out.jsonl", **counted)
    assert len(ours) == 3 and theirs == ours and results[-1].counts == expected[-1].counts
    assert not np.array_equal(results[4].plot(trail=5), results[4].plot(trail=0))
    written = [json.loads(line)["objects"] for line in Path("out.jsonl").read_text().splitlines()]
    assert [[row["track_id"] for row in rows] for rows in written] == [each or [] for each in ids(results)]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("", [[1, 2], None, None, None, [1, 2]]),
        ("track_buffer: 1", [[1, 2], None, None, None, None]),
        ("track_high_thresh: 0.9", [[1], None, None, None, [1]]),
        ("new_track_thresh: 9e-1  # Only red.", [[1], None, None, None, [1]]),
        ("match_thresh: 0.1", [[1, 2], None, None, None, [1]]),
        ("match_thresh: 0.1\nfuse_score: False", [[1, 2], None, None, None, [1, 2]]),
        ("tracker_type: ByteTrack\r\ntrack_buffer: 1.0\r\n".encode("utf-16"), [[1, 2], None, None, None, None]),
        (
            "track_high_thresh: 0.9\ntrack_low_thresh: 0.1\nnew_track_thresh: 0.25\ntrack_buffer: 30\n"
            "match_thresh: 0.8\nfuse_score: True\ngmc_method: none",
            [[1], None, None, None, [1]],
        ),
    ],
)
def test_a_file_gives_the_settings(yolo, text, expected):
    assert ids(follow(yolo, [two_spots(), *[picture()] * 3, two_spots()], settings(text))) == expected


def test_a_local_file_and_max_missed_come_before_the_defaults(yolo):
    settings("new_track_thresh: 0.9").rename("bytetrack.yaml")
    results = follow(yolo, [two_spots(), *[picture()] * 3, two_spots()], max_missed=1)
    assert ids(results) == [[1], None, None, None, None]


@pytest.mark.parametrize(
    "text, message",
    [
        (b"tracker_type: botsort", "own.yaml:1: .*botsort.* bytetrack.yaml"),
        (b"", "own.yaml: .*tracker_type: bytetrack"),
        (b"- a", "own.yaml: .*tracker_type: bytetrack"),
        ("track_low_thresh: 10", "own.yaml:2: track_low_thresh .* from 0 to 1"),
        ("match_thresh: 0,8", "own.yaml:2: match_thresh .* from 0 to 1"),
        ("match_thresh: [1]", "own.yaml:2: match_thresh .* from 0 to 1"),
        ("track_buffer: 1.5", "own.yaml:2: track_buffer .* whole number"),
        ("fuse_score: maybe", "own.yaml:2: fuse_score .* true or false"),
        ("track_bufer: 5", "own.yaml:2: .*track_bufer.* track_buffer"),
    ],
)
def test_a_bad_file_is_named_with_its_line(yolo, text, message):
    with pytest.raises(detector.Error, match=message):
        follow(yolo, [two_spots()], settings(text))


@pytest.mark.parametrize("tracker", ["botsort.yaml", "tracktrack.yaml", "absent/bytetrack.yaml", 3])
def test_other_trackers_are_refused(yolo, tracker):
    with pytest.raises(ValueError, match=r'give "bytetrack\.yaml"'):
        follow(yolo, [two_spots()], tracker)


def test_persist_refuses_another_method_or_other_settings(yolo):
    follow(yolo, [two_spots()])
    for tracker in (None, settings("match_thresh: 0.5")):
        with pytest.raises(ValueError, match="differs from the last call"):
            follow(yolo, [two_spots()], tracker)
