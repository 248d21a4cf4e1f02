"""The engine as the trainer's judge."""

import re
import subprocess
import sys

import pytest
import torch
from detector.train import engine as compiled
from detector.train import loop
from detector.train.cli import main
from detector.train.dataset import read_dataset
from detector.train.errors import TrainError
from detector.train.evaluate import Scorer, class_precisions
from detector.train.pictures import PictureSet
from PIL import Image
from toys import learner_layers, seeded_network, write_cfg, write_shapes


@pytest.fixture
def command(tmp_path):
    files = write_shapes(tmp_path / "set", count=10), write_cfg(tmp_path / "net.cfg", learner_layers())
    return [*map(str, files), "-device=cpu", f"-out={tmp_path / 'out'}"]


def precisions(tmp_path):
    network = seeded_network(tmp_path / "net.cfg")
    samples = read_dataset(tmp_path / "set", None, 0).train
    return class_precisions(network, PictureSet(samples, network.input, False, tmp_path))


def test_pictures_that_only_pillow_decodes_score_the_same(command, tmp_path):
    expected = precisions(tmp_path)
    for picture in list(tmp_path.glob("set/*.png")):
        Image.open(picture).save(picture.with_suffix(".tif"))
        picture.unlink()
    assert max(expected) > 0 and precisions(tmp_path) == expected


def test_scoring_leaves_pytorchs_threads_and_the_disk_cache_alone(command, tmp_path, monkeypatch):
    monkeypatch.setenv("DETECTOR_CACHE_DIR", str(tmp_path / "cache"))
    expected, tiny = precisions(tmp_path), torch.full((200_000,), 1e-40)
    torch.set_num_threads(2)
    try:
        assert precisions(tmp_path) == pytest.approx(expected)
        assert torch.get_num_threads() == 2
        assert (tiny * 2).view(torch.int32).all()  # The engine's threads flush such numbers to 0 while they work.
    finally:
        torch.set_num_threads(1)
    assert not (tmp_path / "cache").exists()


def test_the_cpu_takes_over_from_a_gpu_that_fails(command, tmp_path, capsys):
    network = seeded_network(tmp_path / "net.cfg")
    with Scorer(network, read_dataset(tmp_path / "set", None, 0).train, torch.device("cpu"), tmp_path / "s") as scorer:
        scorer.device = "cuda:99"
        assert scorer.precisions(scorer.draft(network)) == precisions(tmp_path)
    assert "the CPU validates from now on" in capsys.readouterr().err


@pytest.mark.parametrize("value", [float("nan"), 3e38])
def test_weights_that_cannot_be_scored_neither_end_the_run_nor_are_kept(command, tmp_path, capsys, monkeypatch, value):
    draft = Scorer.draft

    def spoilt(self, network, seen=0):
        path = draft(self, network, seen)
        if seen > 8:
            raw = path.read_bytes()
            path.write_bytes(raw[:20] + torch.full((len(raw) // 4 - 5,), value).numpy().tobytes())
        return path

    monkeypatch.setattr(Scorer, "draft", spoilt)
    assert main([*command, "-epochs=5"]) == 0
    assert capsys.readouterr().err.count("could not be scored") == 4
    assert (tmp_path / "out/model.weights").read_bytes()[12] == 8  # The number of pictures seen.


@pytest.mark.parametrize(("cost", "validations"), [(1, 5), (11, 2), (15, 2)])
def test_slow_validations_keep_within_the_minutes(command, capsys, monkeypatch, cost, validations):
    """By a clock on which a step takes a second."""
    now = [0]

    def timed(function, seconds):
        def call(*arguments, **keywords):
            now[0] += seconds
            return function(*arguments, **keywords)

        return call

    monkeypatch.setattr(loop, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(loop.Training, "_step", timed(loop.Training._step, 1))
    monkeypatch.setattr(Scorer, "precisions", timed(Scorer.precisions, cost))
    assert main([*command, "-minutes=1"]) == 0
    times = re.findall(r"^epoch +\S+ +(\S+)", capsys.readouterr().err, re.M)
    assert (len(times), times[-1]) == (validations, "1:00")


def test_a_source_tree_compiles_once_for_each_state_of_its_sources(tmp_path, monkeypatch):
    statuses = [0, 1, 0]
    monkeypatch.setattr(subprocess, "run", lambda words, **_: subprocess.CompletedProcess(words, statuses.pop(0)))
    (tmp_path / "src").mkdir()
    (tmp_path / "src/a.cpp").write_text("one")
    assert compiled.build(tmp_path) == compiled.build(tmp_path) and len(statuses) == 2
    (tmp_path / "src/a.cpp").write_text("two")
    with pytest.raises(TrainError, match="pip.log: the engine could not be compiled"):
        compiled.build(tmp_path)
    compiled.build(tmp_path)
    assert not statuses


def test_help_needs_nothing_compiled():
    script = "import sys; sys.modules['detector._engine'] = None; import detector.train.__main__"
    assert "-val_split" in subprocess.check_output([sys.executable, "-c", script, "--help"], text=True)
