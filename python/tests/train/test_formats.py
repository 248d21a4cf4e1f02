"""Training on each format, and the agreement with `detector map`."""

import re
import shlex
from functools import partial

import numpy as np
import pytest
from detector.train.cli import main
from detector.train.dataset import read_dataset
from detector.train.errors import TrainError
from exports import NAMES, coco, roboflow, voc
from toys import learner_layers, write_cfg, write_shapes

FORMATS = {"polygons": roboflow, "keypoints": partial(roboflow, keypoint=True), "coco": coco, "voc": voc}


def engine_map(report):
    return float(re.search(r"mAP@0.50\) = ([\d.]+)", report)[1])


def all_labels(samples):
    return np.concatenate([sample.labels for sample in samples])


@pytest.mark.parametrize("by_folder", [False, True])
@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_names_splits_and_boxes(tmp_path, kind, by_folder):
    plain = read_dataset(write_shapes(tmp_path / "plain/train", count=24))
    expected = all_labels(sorted(plain.train + plain.valid, key=lambda sample: sample.picture))
    named = FORMATS[kind](tmp_path / "set")
    source = tmp_path / "set" if by_folder else named
    dataset = read_dataset(source)
    assert (dataset.names, len(dataset.train), len(dataset.valid)) == (NAMES, 24, 8)
    assert np.allclose(all_labels(dataset.train), expected, atol=1e-6)
    other = read_dataset(source, split="val", val_split="test")
    assert (len(other.train), len(other.valid)) == (8, 5)
    with pytest.raises(TrainError, match="there is no split .*night"):
        read_dataset(source, val_split="night")


@pytest.mark.parametrize(
    ("write", "net"),
    [
        (roboflow, ""),
        (FORMATS["keypoints"], "letter_box=1"),
        (partial(coco, hard=True), ""),
        (partial(voc, hard=True), "channels=1"),
    ],
)
def test_the_printed_command_gives_the_printed_figures(tmp_path, capsys, engine, write, net):
    """The run is short, so that the figures are far from both 0 and 1."""
    source, cfg = write(tmp_path / "my set"), write_cfg(tmp_path / "net.cfg", learner_layers(), net)
    assert main([*map(str, (source, cfg, "-out", tmp_path / "out")), "-epochs=8", "-rate=0.01", "-device=cpu"]) == 0
    out, err = capsys.readouterr()
    ours = float(re.search(r"mAP@0.5 = (\S+)", out)[1])
    report = engine(*shlex.split(re.search("Score it: detector (.*)", err)[1]), cwd=tmp_path)
    assert 0.05 < ours < 0.98 and engine_map(report) == pytest.approx(ours, abs=0.0001)
    for name in NAMES:
        theirs = float(re.search(f"name = {name}, ap = ([\\d.]+)%", report)[1]) / 100
        assert float(re.search(f"(\\S+)  {name}", out)[1]) == pytest.approx(theirs, abs=0.0002)
    if source.suffix != ".json":  # A COCO file's crowds excuse more.
        model = [f"out/model.{suffix}" for suffix in ("cfg", "weights", "names")]
        assert engine_map(engine("map", source, *model, cwd=tmp_path)) == pytest.approx(ours, abs=0.0001)
    assert not (tmp_path / "out/.scoring").exists()


@pytest.mark.parametrize("write", [coco, voc])
def test_difficult_objects_and_crowds_are_kept_apart(tmp_path, write):
    dataset = read_dataset(write(tmp_path, hard=True))
    counts = [(len(sample.labels), len(sample.difficult)) for sample in dataset.train]
    assert counts == [(1, 1), (2, 0), (2, 0)] * 8


def test_a_coco_file_takes_its_pictures_folder(tmp_path, capsys):
    file = coco(tmp_path / "set").rename(tmp_path / "labels.json")
    words = [*map(str, (file, write_cfg(tmp_path / "net.cfg", learner_layers()), "-out", tmp_path / "out"))]
    assert main([str(tmp_path / "set/train"), *words, "-epochs=1", "-device=cpu"]) == 0
    assert "on 4 validation pictures" in capsys.readouterr().out


@pytest.mark.parametrize("part", ["train", "valid"])
@pytest.mark.parametrize(("damage", "message"), [("unlink", "3.png"), ("touch", "3.png: cannot decode")])
def test_a_bad_picture_stops_the_run_before_it_starts(tmp_path, capsys, part, damage, message):
    source, picture = coco(tmp_path / "set"), tmp_path / "set" / part / "3.png"
    picture.unlink()
    if damage == "touch":
        picture.touch()
    cfg = write_cfg(tmp_path / "net.cfg", learner_layers())
    assert main([*map(str, (source, cfg, "-out", tmp_path / "out")), "-device=cpu"]) == 1
    assert re.match(f"error: .*{message}", capsys.readouterr().err.splitlines()[-1])
    assert not list(tmp_path.glob("out/*"))


def test_labels_for_another_size_draw_a_warning(tmp_path, capsys):
    source = coco(tmp_path / "set")
    source.write_text(source.read_text().replace('"width": 96, "height": 60', '"width": 60, "height": 96', 1))
    cfg = write_cfg(tmp_path / "net.cfg", learner_layers())
    assert main([*map(str, (source, cfg, "-out", tmp_path / "out")), "-epochs=1", "-device=cpu"]) == 0
    assert "0.png: it is 96x60, but its labels say 60x96" in capsys.readouterr().err
