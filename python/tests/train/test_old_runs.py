"""A run that release d1ba908 began. The constants are what that release wrote for these files and flags."""

import hashlib

import numpy as np
import pytest
import torch
from detector.train import loop
from detector.train.cli import main
from PIL import Image
from toys import learner_layers, write_cfg, write_shapes

ORDER = {"train": [0, 1, 11, 2, 4, 5, 6, 7, 8, 9], "valid": [10, 3]}
KEYS = ["version", "identity", "defaults", "learner", "history", "seconds", "validations"]
IDENTITY = {
    "the .cfg": "90bf988a966152b15363b037c7eb9c8a83a51a4ddf1bb693ebbf34d45826d3d7",
    "the starting weights": hashlib.sha256().hexdigest(),
    "the options": "Options(epochs=40.0, minutes=None, batch=None, freeze=None, rate=0.01, seed=0, cached=False, "
    "gentle_share=0.15, augmentation=Augmentation(mosaic=0.5, mixup=0.0, zoom=1.4, aspect=1.2, colour=1.4, hue=0.03, "
    "flip=True))",
}


def old_digest(folder):
    """It depends on the folder's path, and so cannot be a constant."""
    digest = hashlib.sha256()
    for number in ORDER["train"] + ORDER["valid"]:
        labels = np.loadtxt(folder / f"labels/{number}.txt").astype(np.float32)
        digest.update(bytes(folder / f"images/{number}.png") + labels.tobytes())
    return digest.hexdigest()


def run_until(steps, command):
    step = loop.Training._step

    def stopping(self):
        if self.learner.steps == steps:
            raise KeyboardInterrupt
        step(self)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop.Training, "_step", stopping)
        assert main(command) == 130


@pytest.fixture
def command(tmp_path):
    write_shapes(tmp_path / "set/images", tmp_path / "set/labels", 12)
    cfg, out = write_cfg(tmp_path / "net.cfg", learner_layers()), tmp_path / "out"
    words = [str(tmp_path / "set"), str(cfg), "-device=cpu", "-epochs=40", "-rate=0.01", f"-out={out}"]
    run_until(11, words)
    for part, numbers in ORDER.items():
        expected = [f"{out}/linked/{part}-{at}-{number}.png" for at, number in enumerate(numbers)]
        assert (out / f"{part}.txt").read_text().splitlines() == expected
    state = torch.load(out / "checkpoint.pt")
    state["identity"] = {**IDENTITY, "the pictures or labels": old_digest(tmp_path / "set")}
    torch.save({key: state[key] for key in KEYS}, out / "checkpoint.pt")
    return words


def test_it_resumes_and_gets_the_names_though_the_folder_now_reads_otherwise(command, tmp_path, capsys):
    """That release passed over both of these files."""
    (tmp_path / "set/data.yaml").write_text("train: images\nnames: [red, blue, unused]\n")
    Image.new("RGB", (8, 8)).save(tmp_path / "set/preview.gif")
    run_until(21, command)
    assert main(command) == 0
    assert "Resuming at epoch 16.0" in capsys.readouterr().err
    assert (tmp_path / "out/model.names").read_text() == "red\nblue\n"


@pytest.mark.parametrize(
    "yaml", ["train: images\nnames: [red]", "train: /gone\nnames: [a, b]", "train: more\nnames: [a, b]"]
)
def test_a_data_yaml_that_it_ignored_does_not_stop_it(command, tmp_path, capsys, yaml):
    (tmp_path / "set/data.yaml").write_text(yaml)
    write_shapes(tmp_path / "set/more", count=4)
    run_until(12, command)
    assert "Resuming at epoch" in capsys.readouterr().err


def test_other_labels_are_still_refused(command, tmp_path, capsys):
    (tmp_path / "set/labels/4.txt").write_text("0 .5 .5 .2 .2\n")
    assert main(command) == 1
    assert "differs in the pictures or labels" in capsys.readouterr().err


def test_another_data_set_is_still_refused(command, tmp_path, capsys):
    assert main([str(write_shapes(tmp_path / "other", count=12)), *command[1:]]) == 1
    assert "differs in the pictures or labels" in capsys.readouterr().err
