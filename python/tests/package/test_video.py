import os
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import av
import detector
import numpy as np
import pytest
from detector._pictures import Picture
from detector._read_ahead import read_ahead
from spots import GREEN, picture


def write_video(name, count=8, **options):
    """Frame n, from 0, has a spot in column n % 6 + 1."""
    with av.open("file:" + name, "w", options=options) as container:
        stream = container.add_stream("mpeg4" if name.endswith(".mp4") else "mpeg2video", rate=25)
        stream.width, stream.height, stream.bit_rate = 160, 80, 10**6
        for index in range(count):
            frame = av.VideoFrame.from_ndarray(picture((index % 6 + 1, 3, GREEN)), "bgr24")
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return name


def assert_own_boxes(results):
    assert [int(result.boxes.xywh[0, 0]) // 20 for result in results] == [(r.frame - 1) % 6 + 1 for r in results]


@pytest.mark.parametrize("batch, stride", [(1, 1), (3, 1), (1, 3)])
def test_every_frame_comes_with_its_own_boxes(model, batch, stride):
    results = list(model(write_video("12:30.mp4"), stream=True, batch=batch, vid_stride=stride))
    assert [result.frame for result in results] == list(range(1, 9, stride))
    assert [result.time_ms for result in results] == pytest.approx(range(0, 320, 40 * stride))
    assert_own_boxes(results)
    assert results[1].save() == f"results_12:30_{1 + stride}.jpg"


def test_a_phones_video_is_turned_upright(model):
    data = Path(write_video("phone.mp4")).read_bytes()
    at = data.index(b"tkhd") + 44
    quarter_turn_clockwise = struct.pack(">5i", 0, 1 << 16, 0, -1 << 16, 0)
    Path("turned.mp4").write_bytes(data[:at] + quarter_turn_clockwise + data[at + 20 :])
    assert np.array_equal(model("turned.mp4")[0].orig_img, np.rot90(model("phone.mp4")[0].orig_img, -1))


def test_a_cut_video_gives_what_it_has_and_then_fails(model):
    name = write_video("cut.mp4", 60, movflags="faststart")
    os.truncate(name, os.path.getsize(name) * 2 // 3)
    results = []
    with pytest.raises(detector.Error, match="cut.mp4: the video is cut short"):
        results.extend(model(name, stream=True))
    assert 10 < len(results) < 60


def test_what_is_no_video_is_explained(model):
    Path("page.mp4").write_text("<html>")
    with pytest.raises(detector.Error, match="page.mp4: cannot open the video"):
        model("page.mp4")


def test_leaving_a_stream_ends_its_thread(model):
    results = model(write_video("long.mp4", 30), stream=True)
    next(results)
    [reader] = [thread for thread in threading.enumerate() if thread.name == "detector-reader"]
    results.close()
    reader.join(10)
    assert not reader.is_alive()


def test_a_live_stream_needs_stream_and_keeps_its_password(model):
    data = Path(write_video("live.ts", 12)).read_bytes()
    results = []

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/live" else 404)
            self.end_headers()
            self.wfile.write(data)

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://me:secret@127.0.0.1:{server.server_address[1]}"
        try:
            with pytest.raises(detector.Error, match="broke off"):
                results.extend(model(address + "/live", stream=True, stream_buffer=True))
            with pytest.raises(ValueError, match="stream=True"):
                model(address + "/live")
            with pytest.raises(detector.Error, match=r"me:\*\*\*@.*Password=\*\*\*&size=2.*404"):
                model(address + "/absent?Password=secret&size=2")
        finally:
            server.shutdown()
    assert len(results) == 12
    assert_own_boxes(results)
    assert "secret" not in results[0].path


@pytest.mark.parametrize("keep_stale, expected", [(False, [5]), (True, [2, 3, 4, 5])])
def test_a_slow_reader_of_a_live_source_gets_the_newest_frame(keep_stale, expected):
    first_taken, all_sent = threading.Event(), threading.Event()

    def camera():
        for number in range(1, 6):
            yield Picture(picture(), "", frame=number, live=True)
            first_taken.wait(10)
        all_sent.set()

    frames = read_ahead(camera(), 2, keep_stale)
    assert next(frames).frame == 1
    first_taken.set()
    assert all_sent.wait(10)
    assert [frame.frame for frame in frames] == expected
