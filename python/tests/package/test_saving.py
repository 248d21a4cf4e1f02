"""The keywords save, save_txt, save_crop and show."""

import sys
from pathlib import Path

import av
import detector
import numpy as np
import pytest
from clips import columns, own_columns, write_video
from detector._window import Screen
from PIL import Image
from spots import RED, RED_CONF, picture, two_spots, write_model

RUN = Path("runs/detect/predict")
DRAWN = "1 0.5 0.5 0.1 0.1\n"


@pytest.fixture
def fresh(files):
    """A model remembers its folders, and each test has its own."""
    return lambda: detector.Detector(*files, device="cpu", threads=1)


def write(name, pixels=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((two_spots() if pixels is None else pixels)[..., ::-1]).save(name)
    return name


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*") if path.is_file())


def saving_video(call):
    try:
        return call()
    except detector.Error as error:
        if "libavformat-dev" not in str(error):
            raise
        pytest.skip("this build has no FFmpeg, and says so")


def test_nothing_is_written_unless_asked(fresh):
    assert fresh()(write("a.png"), project="p", name="n", save=False)[0].save_dir is None
    assert listing(".") == ["a.png"] and not Path("runs").exists()


def test_each_keyword_writes_its_files(fresh):
    write("p/a.png"), write("p/a.bmp"), write("p/a-2.png"), write("p/none.png", picture())
    results = fresh()("p", save=True, save_txt=True, save_conf=True, save_crop=True)
    stems = ["a-2", "a-3", "a"]
    crops = [f"crops/{name}/{stem}.jpg" for name in ("green", "red") for stem in stems]
    labels = [f"labels/{stem}.txt" for stem in stems]
    assert listing(RUN) == [*(f"{stem}.jpg" for stem in stems), *crops, *labels, "none.jpg"]
    assert {result.save_dir for result in results} == {str(RUN.absolute())}
    np.testing.assert_allclose(np.loadtxt(RUN / "labels/a.txt")[0], [0, 0.6875, 0.3125, 0.25, 0.25, RED_CONF], 1e-5)
    assert np.abs(np.asarray(Image.open(RUN / "a.jpg"))[..., ::-1].astype(int) - results[1].plot()).mean() < 8


def test_a_models_calls_share_a_folder_and_the_next_model_counts_on(fresh):
    model = fresh()
    folders = [each(two_spots(), save=True)[0].save_dir for each in (model, model, fresh(), fresh())]
    assert [Path(folder).name for folder in folders] == ["predict", "predict", "predict-2", "predict-3"]
    assert model.predictor.save_dir == RUN.absolute() and listing(RUN) == ["image0-2.jpg", "image0.jpg"]


def test_the_keywords_that_name_the_folder(fresh):
    here = Path.cwd()
    for keywords, folder in [
        ({"name": "n"}, "runs/detect/n"),
        ({"name": "n"}, "runs/detect/n-2"),
        ({"name": "n", "exist_ok": True}, "runs/detect/n"),
        ({"project": "p"}, "runs/detect/p/predict"),
        ({"project": here / "p", "name": "n"}, "p/n"),
        ({"save_dir": "p/n", "name": "other"}, "p/n"),
    ]:
        assert fresh()(two_spots(), save=True, **keywords)[0].save_dir == str(here / folder), keywords


def test_the_drawing_keywords_reach_the_file(fresh):
    choices = [{}, {"show_labels": False}, {"show_conf": False}, {"show_boxes": False}, {"line_width": 5}]
    scene = two_spots().repeat(4, 0).repeat(4, 1)
    folders = [fresh()(scene, save=True, **keywords)[0].save_dir for keywords in choices]
    assert len({Path(folder, "image0.jpg").read_bytes() for folder in folders}) == len(choices)


def test_a_second_run_leaves_no_stale_boxes(fresh):
    for pixels in (two_spots(), picture()):
        fresh()(write("a.png", pixels), save_txt=True, exist_ok=True)
    assert (RUN / "labels/a.txt").read_text() == ""


def test_no_input_is_replaced(fresh):
    before = Path(write("p/a.jpg")).read_bytes()
    with pytest.raises(detector.Error, match="a.jpg"):
        fresh()("p/a.jpg", save=True, save_dir="p")
    with open("p/a.jpg", "rb") as file, pytest.raises(detector.Error, match="a.jpg"):
        fresh()(file, save=True, save_dir="p")
    video = Path(write_video("a.avi")).read_bytes()
    with pytest.raises(detector.Error, match="a.avi"):
        fresh()("a.avi", save=True, save_dir=".")
    assert Path("p/a.jpg").read_bytes() == before and Path("a.avi").read_bytes() == video


def images(names):
    return [Image.open(name) for name in names]


@pytest.mark.parametrize("first", ["g/a.png", "other/a.png"])
@pytest.mark.parametrize("source", [iter, images, lambda names: [[name] for name in names]])
def test_nor_one_that_the_call_has_not_reached(fresh, source, first):
    before = Path(write("g/a.jpg", picture())).read_bytes()
    results = fresh()(source([write(first), "g/a.jpg"]), save=True, save_dir="g")
    assert Path("g/a.jpg").read_bytes() == before and list(map(len, results)) == [2, 0]


@pytest.mark.parametrize("pixels", [two_spots(), picture()], ids=["boxes", "none"])
@pytest.mark.parametrize("pictures", ["set/images", "set/Images", "set/pics", "set/labels", "other"])
def test_no_label_of_a_data_set_is_lost(fresh, pictures, pixels, caplog):
    Path("set/labels").mkdir(parents=True)
    for stem in "ab":
        write(f"{pictures}/{stem}.png", pixels), Path(f"set/labels/{stem}.txt").write_text(DRAWN)
    fresh()(pictures, save_txt=True, save_dir="set")
    assert [Path(f"set/labels/{stem}.txt.old").read_text() for stem in "ab"] == [DRAWN] * 2
    assert caplog.text.count("kept as") == 1


def test_a_model_replaces_its_own_labels_but_keeps_corrected_ones(files):
    model = detector.YOLO(files[1], device="cpu", threads=1)
    for column in (1, 2, 3):
        model(picture((column, 2, RED)), save_txt=True)
    assert listing(RUN) == ["labels/image0.txt"]
    (RUN / "labels/image0.txt").write_text(DRAWN)
    model(two_spots(), save_txt=True)
    assert (RUN / "labels/image0.txt.old").read_text() == DRAWN


def test_a_loop_that_tracks_frames_keeps_each(files):
    model = detector.YOLO(files[1], device="cpu", threads=1)
    for _ in range(3):
        model.track(two_spots(), persist=True, save=True)
    assert len(listing("runs/detect/track")) == 3


def test_a_result_does_not_replace_its_model():
    files = write_model(Path.cwd())
    with pytest.raises(detector.Error, match="would replace an input"):
        detector.Detector(*files, device="cpu")(two_spots())[0].save_txt(files[1])


def test_calls_do_not_replace_each_others_files(fresh):
    model = fresh()
    for name, exist_ok in [(write("a/x.png"), False), (write("b/x.png"), True), ("a/../a/x.png", False)]:
        model(name, save=True, save_txt=True, exist_ok=exist_ok)
    assert listing(RUN) == ["labels/x-2.txt", "labels/x.txt", "x-2.jpg", "x.jpg"]


@pytest.mark.parametrize("hidden", ["labels/a.txt", "Annotations/a.xml"])
def test_a_new_label_file_that_hides_another_draws_a_warning(model, hidden, caplog):
    result = model(write("images/a.png"))[0]
    Path(hidden).parent.mkdir(), Path(hidden).write_text(DRAWN)
    result.save_txt("elsewhere.txt")
    assert not caplog.text
    result.save_txt("images/a.txt")
    assert hidden in caplog.text


def test_a_result_keeps_its_pictures_labels_aside(model, caplog):
    result = model(write("set/images/a.png"))[0]
    Path("set/labels").mkdir()
    for name in ("set/labels/a.txt", "other.txt"):
        Path(name).write_text("1 0.5 0.5 0.1 0.1\n")
        result.save_txt(name), result.save_txt(name)
    assert listing(".") == ["other.txt", "set/images/a.png", "set/labels/a.txt", "set/labels/a.txt.old"]
    assert Path("set/labels/a.txt.old").read_text() == "1 0.5 0.5 0.1 0.1\n" and caplog.text.count("kept as") == 1


@pytest.mark.parametrize("stride", [1, 2])
def test_a_drawn_video_has_each_frame_at_its_time(fresh, model, stride):
    Path("v").mkdir()
    write_video("v/a.mkv"), write_video("v/a.mp4", 4)
    saving_video(lambda: fresh()("v", save=True, show_boxes=False, vid_stride=stride))
    assert listing(RUN) == ["a-2.avi", "a.avi"]
    again = model(RUN / "a.avi")
    assert columns(again) == own_columns(8)[::stride]
    assert [result.time_ms for result in again] == pytest.approx(range(0, 320, 40 * stride))


def test_a_tracked_video_has_frames_and_labels_with_ids(fresh):
    Path("v").mkdir()
    for number in (1, 2):
        write(f"v/{number}.png")
    saving_video(lambda: fresh().track("v/%d.png", save=True, save_frames=True, save_txt=True))
    names = listing("runs/detect/track")
    assert [Path(name).suffix for name in names].count(".jpg") == 2 and sum(".avi" in name for name in names) == 1
    (second,) = Path("runs/detect/track/labels").glob("*_2.txt")
    assert np.loadtxt(second)[:, 5].tolist() == [2, 1]


def test_a_loop_that_is_left_keeps_its_video(fresh):
    model = fresh()
    saving_video(lambda: model(write_video("a.mp4"), save=True))
    results = model("a.mp4", stream=True, save=True)
    for _ in range(3):
        next(results)
    results.close()
    assert [len(model(RUN / name)) for name in ("a.avi", "a-2.avi")] == [8, 3]


def test_a_drawn_video_keeps_the_shape_of_its_pixels(fresh):
    saving_video(lambda: fresh()(write_video("a.mp4", coding={"aspect": "2"}), save=True))
    with av.open(str(RUN / "a.avi")) as video:
        assert video.streams.video[0].sample_aspect_ratio == 2


@pytest.mark.parametrize("count", [1, 3])
def test_closing_the_window_early_leaves_an_older_result_file(fresh, monkeypatch, count):
    monkeypatch.setattr("detector._saving.open_screen", Screen)
    monkeypatch.setattr(Screen, "dismissed", True)
    Path("out.csv").write_text("older")
    assert len(fresh()([two_spots()] * count, show=True, out="out.csv")) == 1
    assert (Path("out.csv").read_text() == "older") == (count > 1)


def test_show_without_a_display_warns_once_and_goes_on(fresh, monkeypatch, caplog):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delitem(sys.modules, "IPython", raising=False)
    assert len(fresh()([two_spots()] * 3, show=True)) == 3
    assert caplog.text.count("use save=True") == 1 and not Path("runs").exists()


def test_a_subclass_may_have_a_predictor_of_its_own(files):
    model = detector.Detector(*files, device="cpu", threads=1)
    model.predictor = "mine"
    assert model(two_spots(), save=True)[0].save_dir == str(RUN.absolute()) and model.predictor == "mine"
