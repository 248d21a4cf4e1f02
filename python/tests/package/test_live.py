"""Live sources, from servers on loopback."""

import itertools
import json
import math
import socket
import threading
from contextlib import suppress
from pathlib import Path

import av
import detector
import pytest
from clips import columns, frame_pixels, own_columns, serving, video_bytes
from detector._pictures import Picture
from detector._read_ahead import read_ahead
from spots import picture

BUFFERED = {"stream": True, "stream_buffer": True}


def camera(*connections):
    """Serves each request in turn with one of these, which is bytes or a function. Later requests get status 503."""
    left = list(connections)

    def answer(request):
        connection = left.pop(0) if left else None
        if callable(connection):
            connection(request)
        else:
            request.reply(connection or b"", 200 if connection else 503)

    return serving(answer)


def stalling(data):
    return lambda request: (request.reply(data), request.server.closing.wait())


def multipart(*sizes):
    """An MJPEG stream that has the same picture at each of these sizes."""
    pictures = [video_bytes("a.mjpeg", 1, "mjpeg", size, "yuvj420p") for size in sizes]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    return b"".join(head % len(jpeg) + jpeg + b"\r\n" for jpeg in pictures)


def take(results, count):
    taken = [next(results) for _ in range(count)]
    results.close()
    return taken


def test_a_live_stream_needs_stream(model):
    with camera(video_bytes("a.ts")) as server, pytest.raises(ValueError, match="stream=True"):
        model(server.url + "/live")


def test_a_stream_that_ends_is_opened_again_after_one_warning(model, caplog):
    with camera(video_bytes("a.ts", 8), None, stalling(video_bytes("b.ts", 200, size=(320, 160)))) as server:
        results = take(model(server.url + "/live", reconnects=math.inf, **BUFFERED), 12)
    assert columns(results) == own_columns(8, 4)
    assert [result.frame for result in results] == list(range(1, 13))
    assert results[8].time_ms >= results[7].time_ms + 250 + 500  # The two pauses.
    assert [message.endswith("trying again") for message in caplog.messages] == [True]


def test_a_stream_that_stalls_is_opened_again(model, caplog):
    with camera(stalling(video_bytes("a.ts", 200)), video_bytes("b.ts", 8, size=(320, 160))) as server:
        results = model(server.url + "/live", stall_sec=0.3, **BUFFERED)
        assert next(result.frame for result in results if result.orig_shape == (160, 320)) > 190  # FFmpeg holds a few.
        results.close()
    assert "no frame has come" in caplog.messages[0]


def test_sound_without_frames_is_a_stall(model):
    data = video_bytes("a.ts", times_ms=[*range(0, 8000, 40), 400_000], sound="aac")
    start = video_bytes("b.ts", 200, sound="aac")
    all_sent = threading.Event()

    def trickle(request):
        request.reply(data[: len(start)])
        for at in range(len(start), len(data), 188):
            request.wfile.write(data[at : at + 188])
            request.server.closing.wait(0.005)
        all_sent.set()

    with camera(trickle) as server:
        with pytest.raises(detector.Error, match="no frame has come"):
            list(model(server.url + "/live", stall_sec=0.5, reconnects=0, **BUFFERED))
        assert not all_sent.is_set()


def test_an_mjpeg_camera_may_change_its_size(model):
    with camera(multipart((160, 80), (160, 80), (320, 160), (80, 40))) as server:
        results = list(model(server.url + "/live", reconnects=0, **BUFFERED))
    assert columns(results) == [1] * 4
    assert [result.orig_shape[1] for result in results] == [160, 160, 320, 80]


def test_reconnects_limits_the_tries_in_a_row(model):
    data = video_bytes("a.ts", 8)
    with camera(data, data) as server:
        assert columns(list(model(server.url + "/live", reconnects=0, **BUFFERED))) == own_columns(8)
        results = []
        with pytest.raises(detector.Error, match="cannot open the video"):
            results.extend(model(server.url + "/live", reconnects=2, **BUFFERED))
    assert (len(results), len(server.requests)) == (8, 4)


def test_a_source_that_has_never_played_is_tried_again_only_if_asked(model):
    with camera(None, None, video_bytes("a.ts")) as server:
        with pytest.raises(detector.Error, match="cannot open the video"):
            next(model(server.url + "/live", stream=True))
        assert columns(take(model(server.url + "/live", reconnects=1, **BUFFERED), 2)) == [1, 2]


@pytest.mark.parametrize("path, reconnects, requests", [("/download?id=3", None, 1), ("/a.ts", math.inf, 2)])
def test_a_recording_of_unknown_length_plays_once(model, path, reconnects, requests):
    data = video_bytes("a.ts", 8)
    with camera(data, data, data) as server:
        results = model(server.url + path, reconnects=reconnects, **BUFFERED)
        assert columns(list(itertools.islice(results, 9))) == own_columns(8)
    assert len(server.requests) == requests


def test_leaving_a_source_that_is_down_ends_its_thread(model):
    earlier = threading.enumerate()
    with camera(video_bytes("a.ts", 2)) as server:
        results = model(server.url + "/live", reconnects=math.inf, **BUFFERED)
        assert columns([next(results), next(results)]) == [1, 2]
        readers = [thread for thread in threading.enumerate() if thread.name == "detector-reader"]
        readers = [thread for thread in readers if thread not in earlier]
        results.close()
        for reader in readers:
            reader.join(20)
        assert readers and not any(reader.is_alive() for reader in readers)


@pytest.mark.parametrize("max_missed, ids", [(2, [1, 2]), (10**6, [1, 1])])
def test_the_tracker_takes_an_outage_for_frames_without_boxes(model, max_missed, ids):
    still = multipart(*[(160, 80)] * 5)
    with camera(still, still) as server:
        results = take(model.track(server.url + "/live", max_missed=max_missed, reconnects=1, **BUFFERED), 10)
    assert [int(results[at].boxes.id[0]) for at in (4, 9)] == ids


def test_out_grows_with_a_live_source(model):
    with camera(video_bytes("a.ts")) as server:
        results = model(server.url + "/live", out="log.csv", **BUFFERED)
        assert columns([next(results), next(results)]) == [1, 2]
        assert [line.split(",")[0] for line in Path("log.csv").read_text().splitlines()] == ["frame_id", "1", "2"]
        results.close()


@pytest.mark.parametrize("before", [[], [picture()]], ids=["alone", "after a picture"])
def test_out_keeps_what_a_live_source_gave_before_it_failed(model, before):
    with camera(video_bytes("a.ts", 8)) as server, pytest.raises(detector.Error, match="cannot open the video"):
        list(model([*before, server.url + "/live"], out="log.json", reconnects=1, **BUFFERED))
    assert len(json.loads(Path("log.json").read_text())) == len(before) + 8


def test_out_of_a_live_source_goes_on_after_an_earlier_run_and_has_one_writer(model):
    data = video_bytes("a.ts")
    with camera(data, data, data) as server:
        first, rival, later = (model(server.url + "/live", out="log.csv", reconnects=0, **BUFFERED) for _ in range(3))
        next(first)
        with pytest.raises(detector.Error, match="log.csv"):
            next(rival)
        first.close()
        take(later, 2)
    assert [line.split(",")[0] for line in Path("log.csv").read_text().splitlines()] == ["frame_id", "1", "1", "2"]


# FFmpeg takes what stands before a password's slash for the host and the port, so those are the server's too.
@pytest.mark.parametrize(
    "url, shown",
    [
        ("http://me:hush@HOST/live", "http://me:***@HOST/live"),
        ("http://HOSTab/hush@127.0.0.1/live", "http://127.0.0.1:***@127.0.0.1/live"),
        ("rtsp://HOSTab/hush@127.0.0.1/live", "rtsp://127.0.0.1:***@127.0.0.1/live"),
        ("http://HOST/live?psw=hush", "http://HOST/live?psw=***"),
        ("http://HOST/live?loginpas=hush&size=2", "http://HOST/live?loginpas=***&size=2"),
        ("http://HOST/a.jpg?token=hush", "http://HOST/a.jpg?token=***"),
        ("http://HOST/a b.jpg?token=hush", "http://HOST/a b.jpg?token=***"),
        ("http://HOSTab/hush@127.0.0.1/a.jpg", "cannot hold a password"),
    ],
)
def test_no_error_shows_a_password(model, url, shown):
    with camera() as server, pytest.raises(detector.Error) as raised:
        host = f"127.0.0.1:{server.server_port}"
        model(url.replace("HOST", host))
    assert shown.replace("HOST", host) in str(raised.value)
    assert "hush" not in str(raised.value)
    assert (raised.value.__context__, raised.value.__cause__) == (None, None)


def test_no_result_or_warning_shows_a_password(model, caplog):
    data = video_bytes("a.ts", 2)
    with camera(data, data) as server:
        results = take(model(server.url + "/live?psw=hush", out="log.jsonl", reconnects=1, **BUFFERED), 3)
    for text in (results[0].path, caplog.text, Path("log.jsonl").read_text()):
        assert "psw=***" in text and "hush" not in text


def free_rtp_port():
    """RTCP takes the next one, so that must be free too."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as rtp, socket.socket(type=socket.SOCK_DGRAM) as rtcp:
            rtp.bind(("127.0.0.1", 0))
            with suppress(OSError, OverflowError):
                rtcp.bind(("127.0.0.1", rtp.getsockname()[1] + 1))
                return rtp.getsockname()[1]


def test_an_sdp_file_plays(model):
    port = free_rtp_port()
    Path("camera.sdp").write_text(
        f"v=0\no=- 0 0 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nt=0 0\nm=video {port} RTP/AVP 96\n"
        "a=rtpmap:96 H264/90000\na=fmtp:96 packetization-mode=1\n"
    )
    done = threading.Event()

    def send():
        with av.open(f"rtp://127.0.0.1:{port}?localaddr=127.0.0.1", "w", "rtp") as container:
            video = container.add_stream("libx264", rate=25, options={"g": "1", "tune": "zerolatency"})
            video.width, video.height = 160, 80
            while not done.wait(0.005):
                container.mux(video.encode(av.VideoFrame.from_ndarray(frame_pixels(2), "bgr24")))

    sender = threading.Thread(target=send)
    sender.start()
    try:
        assert columns(take(model("camera.sdp", stream=True), 3)) == [3, 3, 3]
    finally:
        done.set()
        sender.join()


@pytest.mark.parametrize("keep_stale, expected", [(False, [5]), (True, [2, 3, 4, 5])])
def test_a_slow_reader_of_a_live_source_gets_the_newest_frame(keep_stale, expected):
    first_taken, all_sent = threading.Event(), threading.Event()

    def pictures():
        for number in range(1, 6):
            yield Picture(picture(), "", frame=number, live=True)
            first_taken.wait(10)
        all_sent.set()

    frames = read_ahead(pictures(), 2, keep_stale, threading.Event())
    assert next(frames).frame == 1
    first_taken.set()
    assert all_sent.wait(10)
    assert [frame.frame for frame in frames] == expected


def test_a_live_source_that_is_saved_needs_no_stream(model):
    with camera(video_bytes("a.ts", 8)) as server:
        (last,) = model(server.url, save_txt=True, save_dir="run", stream_buffer=True)
    assert last.frame == len(list(Path("run/labels").iterdir())) == 8
