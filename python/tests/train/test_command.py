import re
import subprocess
import sys

import pytest
import torch
from detector.train.cfg import read_cfg
from detector.train.cli import main
from detector.train.run_folder import RunFolder
from detector.train.weights import load_weights, save_weights
from toys import learner_layers, seeded_network, write_cfg, write_shapes


@pytest.fixture
def command(tmp_path):
    """The layout is one that Darknet's rule for labels does not know, and the .cfg has the wrong classes."""
    write_shapes(tmp_path / "my set/images", tmp_path / "my set/labels")
    (tmp_path / "my set/shapes.names").write_text("red\nblue\n")
    cfg = write_cfg(tmp_path / "net.cfg", learner_layers(classes=5))
    return [str(tmp_path / "my set"), str(cfg), "-device", "cpu", "-threads", "1", "--out", str(tmp_path / "out")]


def test_a_folder_becomes_a_model_whose_score_the_engine_confirms(command, tmp_path, capsys, engine):
    assert main([*command, "-epochs", "40", "-rate", "0.01"]) == 0
    ours = float(re.search(r"mAP@0.5 = (\S+)", capsys.readouterr().out)[1])
    report = engine("map", "out/model.data", "out/model.cfg", "out/model.weights", cwd=tmp_path)
    assert ours > 0.8
    assert float(re.search(r"mAP@0.50\) = ([\d.]+)", report)[1]) == pytest.approx(ours, abs=0.001)
    assert "name = blue" in report
    assert (tmp_path / "out/chart.png").read_bytes().startswith(b"\x89PNG")
    assert read_cfg(tmp_path / "out/model.cfg")[-1].values["anchors"] != "12,14,22,20,30,40"


def test_a_killed_run_resumes_to_the_same_weights(command, tmp_path, capsys):
    command += ["-epochs", "6"]
    with subprocess.Popen([sys.executable, "-m", "detector.train", *command], stderr=subprocess.PIPE) as process:
        epochs = (line for line in process.stderr if line.startswith(b"epoch"))
        next(epochs), next(epochs)  # The first one's checkpoint is complete when the second is printed.
        process.kill()
    assert main([*command, "-rate", "0.01"]) == 1
    assert "differs in the options" in capsys.readouterr().err
    assert main(command) == 0
    assert float(re.search(r"Resuming at epoch (\S+)", capsys.readouterr().err)[1]) > 0
    assert main([*command, "-out", str(tmp_path / "whole")]) == 0
    assert (tmp_path / "out/model.weights").read_bytes() == (tmp_path / "whole/model.weights").read_bytes()


def test_a_data_file_and_weights_of_other_classes_with_a_frozen_start(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    start = seeded_network(tmp_path / "net.cfg")
    save_weights(start, tmp_path / "start.weights")
    (tmp_path / "list.txt").write_text("".join(f"my set\\images\\{number}.png\r\n" for number in range(10)))
    (tmp_path / "set.data").write_text("classes = 2\ntrain = list.txt\nbackup = backup/\n")
    assert main(["set.data", "start.weights", *command[1:], "-epochs", "1", "-freeze", "2", "-size", "96x64"]) == 0
    trained = seeded_network(tmp_path / "out/model.cfg")
    load_weights(trained, tmp_path / "out/model.weights")
    same = [all(map(torch.equal, trained.layers[at].arrays(), start.layers[at].arrays())) for at in range(3)]
    assert (same, trained.classes, trained.input) == ([True, True, False], 2, (3, 64, 96))


@pytest.mark.parametrize(
    ("name", "message"), [("model.weights", "no unfinished run"), ("train.txt", "exists"), ("checkpoint.pt", "damaged")]
)
def test_nothing_in_the_output_folder_is_lost(command, tmp_path, capsys, name, message):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("precious")
    assert main(command) == 1
    error = capsys.readouterr().err
    assert message in error and "remove" not in error
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["precious"]


def test_two_runs_cannot_share_a_folder(command, tmp_path, capsys):
    with RunFolder(tmp_path / "out"):
        assert main(command) == 1
    assert "another run is using it" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.weights"], "no such file"),
        (["-freeze", "3"], "only the first 0 layers have starting weights"),
        (["-device", "cuda:99"], "CUDA devices"),
    ],
)
def test_mistakes_end_with_one_line(command, capsys, words, message):
    assert main([*command, *words]) == 1
    assert re.match(f"error: .*{message}", capsys.readouterr().err.splitlines()[-1])


@pytest.mark.parametrize("words", [["-size", "100"], ["-epochs", "nan"], ["-batch", "1"], ["-device", "gpu"], ["."]])
def test_wrong_usage_exits_with_2(command, words):
    with pytest.raises(SystemExit) as stop:
        main([*command, *words])
    assert stop.value.code == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [(["epochs=1"], "-epochs 20"), (["yolo11n.onnx"], "cannot be trained"), (["-imgsz", "100"], "multiples of 32")],
)
def test_ultralytics_habits_get_advice(command, capsys, words, message):
    with pytest.raises(SystemExit):
        main([*command, *words])
    assert message in capsys.readouterr().err
