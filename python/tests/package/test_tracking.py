"""Tracks, counts and tiles."""

import json
import pickle

import av
import detector
import numpy as np
import pytest
from spots import GREEN, RED, RED_CONF, YELLOW, picture, two_spots

MIDDLE = (0, 0.5, 1, 0.5)
LEFT_HALF = [(0, 0), (0.5, 0), (0.5, 1), (0, 1)]


def traffic():
    """Red goes down on the left, and green goes up on the right."""
    return [picture((1, row, RED), (6, 7 - row, GREEN)) for row in range(1, 7)]


def write_video(path, frames):
    with av.open(path, "w") as file:
        stream = file.add_stream("png", 10)
        stream.width, stream.height, stream.pix_fmt = 160, 80, "rgb24"
        for frame in [*(av.VideoFrame.from_ndarray(pixels, format="bgr24") for pixels in frames), None]:
            file.mux(stream.encode(frame))
    return path


def ids(results):
    return [result.boxes.id.int().cpu().tolist() for result in results]


@pytest.mark.parametrize("batch", [1, 4])
def test_objects_keep_their_ids_and_are_counted(model, batch):
    results = model.track(traffic(), count_line=MIDDLE, count_zone=LEFT_HALF, batch=batch)
    assert ids(results) == ids(results[:1]) * 6
    assert sorted(ids(results)[0]) == [1, 2]
    assert results[0].counts.lines[0].forward == {}
    line, zone = results[-1].counts.lines[0], results[-1].counts.zones[0]
    assert (line.forward, line.backward) == ({"red": 1}, {"green": 1})
    assert (zone.inside, zone.entered) == ({"red": 1}, {"red": 1})


def test_ids_reach_every_form_of_a_result(model):
    plain, tracked = model(two_spots())[0], model.track(two_spots())[0]
    np.testing.assert_array_equal(tracked.boxes.data, plain.boxes.data)
    assert plain.boxes.id is None and plain.counts is None and "track_id" not in plain.to_csv() + plain.to_json()
    expected = tracked.boxes.id.tolist()
    assert [row["track_id"] for row in json.loads(tracked.to_json())] == expected
    assert [line.split(",")[-1] for line in tracked.to_csv().splitlines()] == ["track_id", *map(str, expected)]
    assert [int(box.id) for box in tracked.boxes] == expected
    assert tracked[tracked.boxes.cls == 1].boxes.id.tolist() == expected[1:]
    assert pickle.loads(pickle.dumps(tracked)).boxes.id.tolist() == expected
    counted = model.track(two_spots(), count_line=MIDDLE, count_zone=LEFT_HALF)[0]
    assert len({result.plot().tobytes() for result in (plain, tracked, counted)}) == 3
    assert ids(model.track([picture((3, 3, YELLOW)), picture()])) == [[1, 1], []]
    assert ids(model.track(two_spots(), classes=[])) == [[]]


def test_each_video_starts_afresh(model):
    one, other = write_video("one.mov", traffic()), write_video("other.mov", traffic()[::-1])
    results = model.track([one, one, other], count_line=MIDDLE)
    assert {number for frame in ids(results) for number in frame} == {1, 2}
    assert [results[i].counts.lines[0].forward for i in (5, 11, 17)] == [{"red": 1}, {"red": 1}, {"green": 1}]


def test_persist_and_a_tracker_carry_on_between_calls(model):
    tracker = detector.Tracker(count_line=[MIDDLE, [(1, 0.5), (0.5, 0.5)]])
    for frame in traffic():
        persisted = model.track(frame, persist=True, count_line=MIDDLE)[0]
        own = model.track(frame, tracker=tracker)[0]
    assert persisted.counts.lines[0].forward == {"red": 1}
    assert [line.forward for line in own.counts.lines] == [{"red": 1}, {"green": 1}]
    with pytest.raises(ValueError, match="differs from the last call"):
        model.track(frame, persist=True)
    assert model.track(frame, count_line=MIDDLE)[0].counts.lines[0].forward == {}


def test_a_tracker_takes_the_boxes_of_any_detector():
    tracker = detector.Tracker(count_line=np.array([0.5, 1, 0.5, 0]))
    for left, score in zip(range(0, 100, 5), [0.9, 0.15] * 10):
        boxes = tracker.update(detector.Boxes(np.array([[left, 10, left + 20, 30, score, 4]]), (100, 100)))
        assert boxes.id.tolist() == [1]
    assert tracker.counts().lines[0].forward == {"4": 1}
    with pytest.raises(ValueError, match="box 0 has no finite place"):
        tracker.update(detector.Boxes(np.full((1, 6), np.nan), (100, 100)))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count_line": (0, 40, 160, 40)}, ValueError, "outside the picture; give fractions"),
        ({"count_line": (0, 0.5, 1)}, ValueError, "count_line is"),
        ({"count_line": "0,0.5,1,0.5"}, ValueError, "count_line is"),
        ({"count_zone": MIDDLE}, ValueError, "count_zone is"),
        ({"max_missed": -1}, ValueError, "max_missed is -1"),
        ({"tracker": "botsort.yaml"}, ValueError, "give a detector.Tracker"),
        ({"tracker": detector.Tracker(), "conf": 0.5}, TypeError, "conf is given beside a tracker"),
        ({"tile": 640}, ValueError, "tile_size"),
        ({"tile_size": 8}, ValueError, "tile_size is 8"),
        ({"tile_overlap": 25}, ValueError, "from 0 to 0.9"),
    ],
)
def test_wrong_options_are_explained(model, options, error, message):
    with pytest.raises(error, match=message):
        model.track(two_spots(), **options)


@pytest.mark.parametrize("batch", [1, 4])
def test_tiles_find_what_the_whole_picture_loses(model, batch):
    pixels = np.zeros((280, 400, 3), np.uint8)
    pixels[40:60, 120:140] = RED  # Two tiles see it.
    assert len(model(pixels)[0]) == 0
    results = model([pixels, pixels[..., ::-1].copy()[..., ::-1]], tile_size=160, batch=batch)
    for result in [*results, *model.track(pixels, tile_size=160)]:
        np.testing.assert_allclose(result.boxes.data, [[110, 30, 150, 70, RED_CONF, 0]], atol=1e-3)


def test_a_picture_that_fits_a_tile_gives_the_plain_result(model):
    np.testing.assert_array_equal(model(two_spots(), tile_size=160)[0].boxes.data, model(two_spots())[0].boxes.data)
