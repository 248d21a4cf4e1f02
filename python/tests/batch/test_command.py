"""What the command decides before it starts Ray."""

import os
import sys
from pathlib import Path

import pytest
from archive import MODEL, write_pictures
from detector.batch import _command


@pytest.fixture
def command(capsys, monkeypatch):
    monkeypatch.setattr("detector.batch._session.session", lambda *arguments: pytest.fail("Ray was started"))
    monkeypatch.setattr("signal.signal", lambda *arguments: None)
    write_pictures("photos", 2)

    def call(line):
        before = sorted(os.listdir())
        try:
            status = _command.main(line.replace("MODEL", " ".join(MODEL)).split())
        except SystemExit as stop:
            status = stop.code
        assert sorted(os.listdir()) == before
        return status, capsys.readouterr().err

    return call


@pytest.mark.parametrize(
    "line, status, message",
    [
        ("MODEL photos", 2, "required: -out"),
        ("MODEL -out a.jsonl", 2, "there is no input"),
        ("MODEL photos -out a.csv", 2, "end the name with .parquet or .jsonl"),
        ("MODEL photos -out a.jsonl -thresh 25", 2, "from 0 to 1"),
        ("MODEL photos -out a.jsonl -colour", 2, "-colour"),
        ("MODEL photos -out a.jsonl -classes red,blue", 2, 'no class "blue"'),
        ("MODEL photos -out a.jsonl -classes 2", 2, 'no class "2"'),
        ("MODEL photos -out a.jsonl -device cuda:1", 2, "Ray chooses"),
        ("MODEL photos -out a.jsonl -device cpu -num_gpus 1", 2, "leave out one"),
        ("MODEL photos -out a.jsonl -address ray://127.0.0.1:1", 2, "HOST:PORT"),
        ("MODEL photos -out a.jsonl -model yolov4", 2, "give it or them"),
        ("MODEL other.cfg photos -out a.jsonl", 2, "of the same kind"),
        ("spots.cfg absent.weights photos -out a.jsonl", 1, "absent.weights"),
        ("MODEL absent *.gif -out a.jsonl", 1, "*.gif: no file has this name"),
        ("MODEL . -out a.jsonl", 1, "holds no pictures"),
        ("MODEL photos -out absent/a.parquet", 1, "cannot write the file"),
    ],
)
def test_a_fault_is_explained(command, line, status, message):
    outcome = command(line)
    assert outcome[0] == status and message in outcome[1], outcome


@pytest.mark.parametrize("target", ["photos/0001.png", "spots.weights", "list.txt"])
def test_an_input_is_never_replaced(command, target):
    Path("list.txt").write_text("photos/0001.png\n")
    os.symlink(target, "a.jsonl")
    status, text = command("MODEL list.txt -out a.jsonl")
    assert status == 1 and "would replace an input" in text


def test_a_folder_is_not_written_into(command):
    os.mkdir("older.parquet")
    status, text = command("MODEL photos -out older.parquet")
    assert status == 1 and "not a plain file" in text


def test_without_the_extra_it_says_what_to_install(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    status, text = command("MODEL photos -out a.jsonl")
    assert status == 1 and "pip install '.[ray]'" in text


def test_flags_and_files_are_read_as_the_program_reads_them():
    for name in ("classes.txt", "yolo.backup"):
        Path(name).touch()
    line = "classes.txt Y.CFG --thresh=0.5 yolo.backup a.txt -nms 0 --size 64x32 -out=b.jsonl -precision FP16 -- -x.jpg"
    assert _command._keywords(_command._parser(), ["-kernels", "Own", *line.split()]) == {
        **{"names": "classes.txt", "cfg": "Y.CFG", "weights": "yolo.backup", "inputs": ["a.txt", "-x.jpg"]},
        **{"conf": 0.5, "iou": 1, "imgsz": (32, 64), "out": "b.jsonl", "half": True, "kernels": "own"},
    }
