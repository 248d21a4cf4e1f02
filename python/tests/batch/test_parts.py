"""The driver's and the workers' logic, without Ray."""

import json
import os
import random
import tempfile
from pathlib import Path

import detector
import pytest
from archive import MODEL, assert_same, read_records, single_process, write_pictures, write_video
from detector.batch._crashes import MAX_CRASHES_PER_FILE, CrashCounter
from detector.batch._inputs import MOST_TASKS, find_inputs, split
from detector.batch._output import Output
from detector.batch._parts import PART_RECORDS, Part, Position, Task
from detector.batch._pool import choose_pool
from detector.batch._reorder import ReorderBuffer
from detector.batch._shipping import ShippedDetector, read_model
from detector.batch._worker import Job, Worker
from PIL import Image


def make_worker(crashes=None, names=("red", "green"), format=".jsonl", track=False, files=MODEL, **options):
    job = Job(list(names), {"device": "cpu", "threads": 1}, options, track, format, os.getcwd())
    model = ShippedDetector(read_model(detector.Detector(*files, device="cpu")), **job.setup)
    return Worker(job, model, crashes or CrashCounter(), "node")


def records_of(parts):
    return [json.loads(line) for part in parts for line in part.data.splitlines()]


@pytest.mark.parametrize("batch", [1, 4])
@pytest.mark.parametrize("out", ["out.jsonl", "out.parquet"])
def test_bad_files_are_named_and_the_rest_keep_their_places(batch, out):
    paths = write_pictures("photos", 12)
    for at in (0, 5, 6, 11):
        os.truncate(paths[at], 40)
    Path("page.mp4").write_text("<html>")
    paths += [write_video("clip.y4m", PART_RECORDS), "page.mp4", "absent.png", paths[1]]
    worker = make_worker(format=Path(out).suffix, batch=batch)
    parts = list(worker.parts(Task(Position(0), paths)))
    with Output(out) as output:
        for part in parts:
            output.write(part.data)
        output.commit()
    assert_same(read_records(out), single_process(paths))
    named = sorted(Path(failure.split(": ")[0]).name for part in parts for failure in part.failures)
    assert named == ["0000.png", "0005.png", "0006.png", "0011.png", "absent.png", "page.mp4"]
    assert [part.start for part in parts] + [Position(len(paths))] == [Position(0)] + [part.end for part in parts]


def test_what_might_never_end_is_refused():
    os.mkfifo("pipe.mp4")
    Path("inner.txt").write_text("inner.txt\n")
    paths = ["pipe.mp4", "inner.txt", "rtsp://me:secret@127.0.0.1:1/a", "nul\0.png"]
    failures = [failure for part in make_worker().parts(Task(Position(0), paths)) for failure in part.failures]
    assert len(failures) == 4 and "secret" not in "".join(failures)


def test_odd_names_stay_text_and_hidden_classes_stay_out():
    odd = os.fsdecode(b'caf\xe9 "[1]"\n*.png')
    os.rename(write_pictures("photos", 2)[1], odd)
    [record] = records_of(make_worker(names=["dont_show red", "gr\u00fcn\u2028"]).parts(Task(Position(0), [odd])))
    assert record["filename"] == 'caf\ufffd "[1]"\n*.png'
    assert [found["name"] for found in record["objects"]] == ["gr\u00fcn\u2028"]


def test_an_animated_gif_among_pictures_gives_its_frames():
    paths = write_pictures("photos", 4)
    frames = [Image.open(path) for path in paths]
    frames[1].save("moving.gif", save_all=True, append_images=frames[2:], duration=100)
    frames[1].save("still.gif")
    paths[1:3] = "moving.gif", "still.gif"
    records = records_of(make_worker().parts(Task(Position(0), paths)))
    assert [record["frame_id"] for record in records] == [1, 1, 2, 3, 3, 4]
    assert_same(records, single_process(paths))


def test_tiles_are_the_packages():
    paths = write_pictures("photos", 3)
    records = records_of(make_worker(tile_size=40).parts(Task(Position(0), paths)))
    assert_same(records, single_process(paths, tile_size=40))
    assert records != records_of(make_worker().parts(Task(Position(0), paths)))


def test_a_tracked_video_goes_on_from_the_middle_with_the_same_ids():
    paths = [write_video("clip.y4m", 2 * PART_RECORDS + 9)]
    whole = list(make_worker(track=True).parts(Task(Position(0), paths)))
    assert [part.records for part in whole] == [PART_RECORDS, PART_RECORDS, 9]
    assert_same(records_of(whole), single_process(paths, track=True))
    assert len({found["track_id"] for record in records_of(whole) for found in record["objects"]}) > 1
    assert list(make_worker(track=True).parts(Task(whole[1].start, paths))) == whole[1:]


def test_only_the_picture_that_kills_its_workers_is_given_up(monkeypatch):
    paths = write_pictures("photos", 9)
    expected = [entry for entry in single_process(paths) if entry[0] != paths[4]]
    read = detector._pictures.read
    monkeypatch.setattr("detector._pictures.read", lambda path, *rest: exit() if "0004" in path else read(path, *rest))
    crashes = CrashCounter()
    for _ in range(1 + MAX_CRASHES_PER_FILE):
        with pytest.raises(SystemExit):
            list(make_worker(crashes).parts(Task(Position(0), paths)))
    [part] = make_worker(crashes).parts(Task(Position(0), paths))
    assert_same(records_of([part]), expected)
    assert [failure.split(";")[0] for failure in part.failures] == [f"{paths[4]}: workers keep dying on this file"]


def test_a_failed_engine_is_not_blamed_on_the_files():
    worker = make_worker()
    worker._model.close()
    with pytest.raises(ValueError, match="closed"):
        list(worker.parts(Task(Position(0), write_pictures("photos", 2))))


@pytest.mark.parametrize("seed", range(30))
def test_lost_repeated_and_shuffled_parts_give_each_record_once(seed):
    chance = random.Random(seed)
    lengths = [chance.choice([1, 1, 5]) for _ in range(40)]
    places = [Position(index, at) for index, length in enumerate(lengths) for at in range(length)] + [Position(40)]
    parts = [Part(start, end, b"", 1, 0, [], "") for start, end in zip(places, places[1:])]
    accepted = []
    with tempfile.TemporaryFile() as spool:
        reorder = ReorderBuffer(["a.mp4"] * 40, spool, accepted.append)
        for _ in range(40):
            asked = [part for gap in reorder.gaps() for part in parts if gap.start <= part.start < gap.end]
            for part in chance.choices(asked, k=len(asked)):
                reorder.add(part)
        assert accepted == parts and not list(reorder.gaps())


def test_new_results_keep_the_permissions_of_the_old():
    Path("a.jsonl").touch(0o600)
    with Output("a.jsonl") as output:
        output.write(b"{}\n")
        output.commit()
    assert (Path("a.jsonl").read_text(), os.stat("a.jsonl").st_mode & 0o777) == ("{}\n", 0o600)


@pytest.mark.parametrize("out", ["a.jsonl", "a.parquet"])
def test_results_that_are_not_committed_leave_the_folder_as_it_was(out):
    Path(out).write_text("kept")
    before = sorted(os.listdir())
    with Output(out) as output:
        assert sorted(os.listdir()) != before
    assert (sorted(os.listdir()), Path(out).read_text(), output.spool.closed) == (before, "kept", True)


def test_the_reorder_buffer_asks_only_for_what_is_missing():
    with tempfile.TemporaryFile() as spool:
        reorder = ReorderBuffer(list("abcde"), spool, lambda part: None)
        for start, end in [((0, 0), (0, 256)), ((0, 512), (1, 0)), ((1, 0), (3, 0)), ((4, 0), (5, 0))]:
            assert reorder.add(Part(Position(*start), Position(*end), b"", 0, 0, [], ""))
        assert list(reorder.gaps()) == [Task(Position(0, 256), ["a"]), Task(Position(3), ["d"])]


@pytest.mark.parametrize("name", ["a.jpg", "a.MP4"])
def test_a_million_files_make_a_few_thousand_tasks(name):
    tasks = list(split([Task(Position(0), [name] * 10**6)], 16))
    assert 1000 < len(tasks) < 1.1 * MOST_TASKS
    assert [task.start for task in tasks] + [Position(10**6)] == [Position(0)] + [task.end for task in tasks]


def test_few_videos_get_a_task_each():
    tasks = split([Task(Position(0), ["a.jpg", "b.jpg", "c.mp4", "d.mp4", "e.jpg"])], 1)
    assert [task.paths for task in tasks] == [["a.jpg", "b.jpg"], ["c.mp4"], ["d.mp4"], ["e.jpg"]]


@pytest.mark.parametrize(
    "inputs, workers, threads, num_gpus, expected",
    [
        (1000, None, None, 0, (20, 1)),  # A worker for each CPU.
        (1, None, None, 0, (1, 16)),  # One video gets the largest node.
        (1000, 5, None, 0, (5, 4)),
        (1000, None, 3, 0, (6, 3)),  # A worker cannot span nodes.
        (1000, None, None, 1, (2, 1)),
        (1000, None, None, 0.4, (4, 1)),  # Nor GPUs.
        (1000, None, None, 0.1, (16, 1)),  # Each needs a CPU too.
        (1000, None, 17, 0, (0, 17)),
    ],
)
def test_the_pool_fits_the_cluster(inputs, workers, threads, num_gpus, expected):
    assert choose_pool([{"CPU": 4}, {"CPU": 16, "GPU": 2}], inputs, workers, threads, num_gpus)[:2] == expected


def test_a_pattern_in_a_folder_that_is_named_like_a_number_is_listed():
    paths = write_pictures("my%20data", 2)
    assert find_inputs(["my%20data/*"]) == (sorted(paths), [])


def test_the_output_is_on_the_disk_before_it_replaces_the_old_one(monkeypatch):
    Path("a.jsonl").write_text("old")
    seen = []
    monkeypatch.setattr(os, "fsync", lambda file: seen.append((os.fstat(file).st_size, Path("a.jsonl").read_text())))
    with Output("a.jsonl") as output:
        output.write(b"{}\n")
        output.commit()
    assert seen == [(3, "old")]
