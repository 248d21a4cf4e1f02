"""The keywords of `plot`."""

import pickle

import detector
import numpy as np
import pytest
from PIL import Image
from spots import RED, RED_CONF, picture, two_spots


def changed(result, **options):
    return (result.plot(**options) != result.orig_img).any(axis=2)


def test_each_keyword_changes_the_picture(model):
    result = model.track(two_spots(), count_line=(0, 0.9, 1, 0.9))[0]
    choices = [{}, {"line_width": 5}, {"font_size": 7.5}, {"labels": False}, {"boxes": False}]
    assert len({result.plot(counts=False, **options).tobytes() for options in choices}) == len(choices)
    assert changed(result, counts=False).sum() < changed(result).sum()
    assert not changed(result, boxes=False, counts=False).any()
    green = model(two_spots(), classes="green")[0]
    assert not np.array_equal(green.plot(color_mode="instance"), green.plot())
    saved = result.save("drawn.png", line_width=5)
    assert np.array_equal(np.asarray(Image.open(saved))[:, :, ::-1], result.plot(line_width=5))


def test_scores_and_ids_can_be_left_out_of_labels(model):
    result = model.track(two_spots())[0]
    result.orig_img = np.zeros((800, 1600, 3), np.uint8)
    result.boxes.data[:, :4] *= 10
    assert changed(result, conf=False, ids=False).sum() < changed(result, conf=False).sum() < changed(result).sum()


def test_trails_belong_to_their_frame_and_survive_pickling(model):
    results = model.track([picture((column, 3, RED)) for column in range(1, 7)])
    assert np.array_equal(results[0].plot(), results[0].plot(trail=0))
    left_end = [np.flatnonzero(changed(results[-1], boxes=False, trail=trail).any(axis=0))[0] for trail in (30, 2)]
    assert left_end[0] < 40 and left_end[1] > 100
    assert np.array_equal(pickle.loads(pickle.dumps(results[-1])).plot(), results[-1].plot())


def test_blur_takes_classes_and_boxes_that_have_no_track_yet(model):
    result = model.track(two_spots(), conf=RED_CONF - 0.01)[0]  # Green is too weak to start a track.
    assert result.boxes.cls.tolist() == [0]

    def sides(chosen, blur):
        blurred = changed(chosen, boxes=False, blur=blur)
        return blurred[:, 80:].any(), blurred[:, :80].any()  # Red, and green.

    assert sides(result, True) == sides(result, "all") == (True, True)
    assert sides(result, "green") == sides(result, [1]) == (False, True)
    assert sides(result, 0) == sides(result[0], True) == (True, False)
    assert sides(result, False) == sides(result, []) == (False, False)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"line_width": 0}, ValueError, "line_width is 0"),
        ({"color_mode": "rainbow"}, ValueError, "choose from class"),
        ({"blur": "face"}, ValueError, 'no class "face"'),
        ({"blurr": True}, TypeError, "no keyword blurr"),
        ({"font": "./gone.ttf"}, detector.Error, "gone.ttf"),
    ],
)
def test_a_bad_keyword_is_refused(model, options, error, words):
    with pytest.raises(error, match=words):
        model(two_spots())[0].plot(**options)
