"""Thresholds by class, ignore zones, events and the program's -config files."""

import json
import pickle
import subprocess
import sys
from datetime import datetime, timedelta, timezone
from pathlib import Path

import detector
import pytest
from clips import serving, video_bytes
from detector._checks import class_ids
from spots import two_spots
from test_tracking import LEFT_HALF, MIDDLE, traffic, write_video

SITE = """
models: [{files}]
device: cpu
thresh: 0.5
events: events.csv
sources:
  - name: gate
    source: road.avi
    count_line: {{middle: [0, 0.5, 1, 0.5]}}
    count_zone: left=0,0,0.5,0,0.5,1,0,1
  - name: yard
    source: road.avi
    thresh: {{red: 0.99}}
    count_line: 0,0.5,1,0.5
"""

needs_yaml = pytest.mark.skipif(
    b"YAML=0" in subprocess.check_output([sys.executable, "-m", "detector", "--version"]),
    reason="built without libyaml",
)


def names(result):
    return sorted(row["name"] for row in result.summary())


@pytest.mark.parametrize(
    "options, expected",
    [
        ({"conf": {"red": 0.99}}, ["green"]),
        ({"conf": {"default": 0.99, 1: 0.5}}, ["green"]),
        ({"conf": {"default": 0.99, "Green": 0.5}}, ["green"]),
        ({"conf": {"0": 0.99}}, ["green"]),
        ({"conf": {"red": 0.99}, "max_det": 1}, ["green"]),
        ({"conf": {"red": 0.1}, "classes": []}, []),
        ({"ignore_zone": LEFT_HALF}, ["red"]),
        ({"ignore_zone": [LEFT_HALF, (0.5, 0, 1, 0, 1, 1, 0.5, 1)]}, []),
    ],
)
def test_boxes_are_chosen_by_class_and_place(model, options, expected):
    assert names(model(two_spots(), **options)[0]) == expected
    assert names(model.track(two_spots(), **options)[0]) == expected


@pytest.mark.parametrize(
    "options, words",
    [
        ({"conf": {"blue": 0.5}}, "conf: .*no class .blue"),
        ({"conf": {"red": 50}}, "from 0 to 1"),
        ({"ignore_zone": [(0, 0), (160, 0), (0, 80)]}, "fractions"),
        ({"events": "e.csv"}, "nothing to count"),
        ({"events": "e.txt", "count_line": MIDDLE}, ".csv or .jsonl"),
        ({"events": "e.csv", "out": "./e.csv", "count_line": MIDDLE}, "a file of its own"),
    ],
)
def test_mistakes_are_explained(model, options, words):
    with pytest.raises(ValueError, match=words):
        model.track(two_spots(), **options)


def test_events_go_to_a_function_and_counts_have_names(model):
    events = []
    video = write_video("road.avi", traffic())
    results = model.track(video, count_line={"gate": MIDDLE}, count_zone=LEFT_HALF, events=events.append)
    assert sorted((e.time_ms, e.place, e.event, e.name) for e in events) == [
        (0, "zone 1", "enter", "red"),
        (300, "gate", "backward", "green"),
        (300, "gate", "forward", "red"),
    ]
    counts = pickle.loads(pickle.dumps(results[-1].counts))
    _, forward, _ = counts.lines[0]
    assert (counts.lines[0].name, forward, counts.zones[0].visits) == ("gate", {"red": 1}, {"red": 1})


def test_a_tracker_of_ones_own_keeps_a_log(model):
    for run in 1, 2:
        with detector.Tracker(count_line=MIDDLE, events="log.jsonl", names=model.names) as gate:
            for frame in traffic():
                model.track(frame, tracker=gate)
        rows = [json.loads(line) for line in Path("log.jsonl").read_text().splitlines()]
        assert sorted((row["frame_id"], row["name"]) for row in rows) == [(4, "green")] * run + [(4, "red")] * run


def test_a_file_that_is_left_early_gives_no_events_file(model, caplog):
    results = model.track(write_video("road.avi", traffic()), stream=True, count_zone=LEFT_HALF, events="e.csv")
    next(results)
    results.close()
    assert [path.name for path in Path().iterdir() if path.name != "cache"] == ["road.avi"]
    assert "e.csv: the results were left before their end" in caplog.text


def test_waiting_events_are_written_when_the_program_ends(files):
    write_video("road.avi", traffic())
    script = (
        "import sys, detector\n"
        "model = detector.Detector(*sys.argv[1:], device='cpu')\n"
        "model.track('road.avi', persist=True, count_line=(0, 0.5, 1, 0.5), events='p.csv')\n"
    )
    subprocess.run([sys.executable, "-c", script, *map(str, files)], check=True)
    assert len(Path("p.csv").read_text().splitlines()) == 3


@needs_yaml
def test_a_configs_outputs_are_only_for_its_sources(model, caplog):
    write_video("road.avi", traffic())
    Path("site.yaml").write_text(
        "out: r.csv\nevents: e.csv\nsources: [{name: gate, source: g.avi, count_line: '0,0,1,1'}, road.avi]"
    )
    model(two_spots(), config="site.yaml")
    assert "outputs are left out: out" in caplog.text
    assert not list(Path().glob("*.csv"))
    model.track("./road.avi", config="site.yaml")  # It has no line.
    assert list(Path().glob("*.csv")) == [Path("r-2.csv")]


def test_a_call_with_an_end_keeps_a_live_log_aside(model):
    row = '{"frame_id":1, "time":"2026-03-01T09:30:00.250Z", "objects": []}\n'
    Path("log.jsonl").write_text(row)
    model(two_spots(), out="log.jsonl")
    assert Path("log.old.jsonl").read_text() == row != Path("log.jsonl").read_text()


def test_a_live_log_without_times_is_warned_of(model, caplog):
    model(two_spots(), out="old.csv")
    data = video_bytes("clip.ts", 8, "mpeg2video")
    with serving(lambda handler: handler.reply(data)) as server:
        results = model(server.url + "/live", stream=True, out="old.csv")
        next(results)
        results.close()
    assert "has no column time" in caplog.text


@needs_yaml
def test_a_blur_hides_or_is_refused(model):
    with pytest.raises(ValueError, match="blur cannot hide 'red'"):
        model(two_spots(), classes=["green"])[0].plot(blur="red")
    Path("site.yaml").write_text("blur: red\nline_width: 1\n")
    plain, configured = model(two_spots())[0], model(two_spots(), config="site.yaml")[0]
    assert (configured.plot() == plain.plot(blur="red", line_width=1)).all()
    assert (configured.plot() != configured.plot(blur=False)).any()
    with pytest.raises(ValueError, match="blur hides"):
        configured.save_crop("crops")
    with pytest.raises(detector.Error, match="site.yaml:1: blur cannot hide"):
        model(two_spots(), config="site.yaml", classes="green")


def test_live_results_and_events_carry_the_wall_clock(model):
    data = video_bytes("clip.ts", 8, "mpeg2video")
    with serving(lambda handler: handler.reply(data)) as server:
        options = {"count_zone": (0, 0, 1, 0, 1, 1, 0, 1), "events": "e.jsonl", "out": "r.jsonl"}
        results = model.track(server.url + "/live", stream=True, **options)
        first = next(results)
        results.close()
    assert abs(first.time - datetime.now(timezone.utc)) < timedelta(minutes=5)
    written = first.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    assert [json.loads(Path(name).read_text())["time"] for name in ("e.jsonl", "r.jsonl")] == [written] * 2


@needs_yaml
def test_a_config_gives_the_programs_events(files, program):
    write_video("road.avi", traffic())
    Path("site.yaml").write_text(SITE.format(files=", ".join(map(str, files))))
    config = detector.Config("site.yaml")
    assert config.sources == ["gate", "yard"]
    model = detector.Detector.from_config(config)
    for source in config.sources:
        assert model.track(source, config=config)[0].path == source
        subprocess.run([program, "demo", source, "-config", "site.yaml", "-quiet", "-dont_show"], check=True)
        assert Path(f"events-{source}.csv").read_text() == Path("events.csv").read_text()
    assert Path("events.csv").read_text().splitlines()[1:] == [",300.000,yard,4,line 1,backward,1,1,green,"]
    assert names(model("yard", config=config, conf=0.5)[0]) == ["green", "red"]
    with pytest.raises(detector.Error, match="replace an input"):
        model("yard", config=config, out="site.yaml")


@needs_yaml
def test_a_configs_mistakes_name_their_line(model, caplog):
    Path("bad.yaml").write_text("mjpeg_port: 8090\nthresh: gren=0.5\nsources: ['rtsp://admin:secret@gate/live']\n")
    config = detector.Config("bad.yaml")
    assert "bad.yaml:1: mjpeg_port has no effect" in caplog.text
    assert "secret" not in repr(config) + config.sources[0]
    assert config._call(config.sources[0], {0: "gren"}, False, {})[0] == "rtsp://admin:secret@gate/live"
    with pytest.raises(detector.Error, match="bad.yaml:2: thresh.*did you mean green"):
        model(two_spots(), config=config)


@needs_yaml
@pytest.mark.parametrize("line, words", [("tresh: 0.5", "did you mean -thresh"), ("vid_stride: 0", "vid_stride")])
def test_a_config_is_refused_as_the_program_refuses_it(line, words):
    Path("bad.yaml").write_text(f"tile: true\n{line}\n")
    with pytest.raises(detector.Error, match=f"bad.yaml:2: .*{words}"):
        detector.Config("bad.yaml")


def test_a_class_is_named_in_any_letter_case_of_any_script():
    names = {0: "Äpfel", 1: "Человек", 2: "ЧЕЛОВЕК"}
    assert class_ids(["äpfel", "человек"], names) == [0, 1, 2]
    assert class_ids("Человек", names) == [1]
