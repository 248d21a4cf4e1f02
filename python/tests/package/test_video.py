"""Videos that have an end."""

import io
import os
import struct
import subprocess
import sys
import threading
from pathlib import Path

import av
import detector
import numpy as np
import pytest
from clips import columns, frame_pixels, own_columns, serving, video_bytes, write_video
from PIL import Image


def until_error(results, message):
    given = []
    with pytest.raises(detector.Error, match=message):
        given.extend(results)
    return given


def as_pillow(index):
    return Image.fromarray(frame_pixels(index)[:, :, ::-1].copy())


@pytest.mark.parametrize("batch, stride", [(1, 1), (3, 1), (1, 3)])
def test_every_frame_comes_with_its_own_boxes(model, batch, stride):
    results = list(model(write_video("12:30.mp4"), stream=True, batch=batch, vid_stride=stride))
    assert [result.frame for result in results] == list(range(1, 9, stride))
    assert [result.time_ms for result in results] == pytest.approx(range(0, 320, 40 * stride))
    assert columns(results) == own_columns(8)[::stride]
    assert results[1].save() == f"results_12:30_{1 + stride}.jpg"


@pytest.mark.parametrize("name", ["clip.264", "clip.mp4", "clip.mkv", "clip.avi", "clip.ts", "clip.flv"])
def test_a_whole_video_with_reordered_frames_is_read_without_a_word(model, caplog, name):
    results = model(write_video(name, 30, "libx264", coding={"x264-params": "bframes=2:b-adapt=0:scenecut=0"}))
    assert columns(results) == own_columns(30)
    assert [result.time_ms for result in results] == pytest.approx(range(0, 1200, 40))
    assert caplog.messages == []


@pytest.mark.parametrize(
    "name, codec, parts",
    [
        ("shrinks.ts", "libx264", [((320, 160), "yuv420p"), ((160, 80), "yuv420p")]),
        ("grows.ts", "libx264", [((160, 80), "yuv420p"), ((320, 160), "yuv444p")]),
        ("chroma.mjpeg", "mjpeg", [((160, 80), "yuvj422p"), ((160, 80), "yuvj420p")]),
    ],
)
def test_the_size_and_the_pixel_format_may_change(model, name, codec, parts):
    clips = [video_bytes(name, 10, codec, *part) for part in parts]
    Path(name).write_bytes(b"".join(clips))
    results = model(name)
    assert columns(results) == own_columns(10, 10)
    assert [result.orig_shape[::-1] for result in results] == [size for size, _ in parts for _ in range(10)]
    assert [result.time_ms for result in results] == pytest.approx(range(0, 800, 40))


def test_a_join_that_renumbers_the_video_costs_only_one_frame(model):
    Path("a.ts").write_bytes(video_bytes("a.ts", 10) + video_bytes("b.ts", 10, mpegts_start_pid="768"))
    assert columns(until_error(model("a.ts", stream=True), "recordings were joined")) == own_columns(9, 10)


@pytest.mark.parametrize("first_frames", [10, 400], ids=["the join is met on opening", "later"])
@pytest.mark.parametrize("codecs", [("libx264", "mpeg2video"), ("mpeg2video", "libx264")])
def test_frames_that_are_lost_to_a_change_of_codec_are_reported(model, caplog, codecs, first_frames):
    Path("a.ts").write_bytes(video_bytes("a.ts", first_frames, codecs[0]) + video_bytes("b.ts", 10, codecs[1]))
    try:
        model("a.ts")
    except detector.Error as error:
        assert "a.ts: the video is" in str(error)
    else:
        assert "missing" in caplog.text


def test_each_frame_has_its_own_colour_range_and_matrix(model):
    luma, blue, red = 100, 90, 180
    weights = {"bt709": (0.2126, 0.0722), "smpte170m": (0.299, 0.114), "bt2020nc": (0.2627, 0.0593)}
    file, expected = io.BytesIO(), []
    for matrix, (kr, kb) in weights.items():
        for full in (False, True):
            with av.open(file, "w", "h264") as container:
                options = {"qp": "0", "colorspace": matrix, "color_range": "pc" if full else "tv"}
                video = container.add_stream("libx264", rate=25, options=options)
                video.width, video.height, video.pix_fmt = 16, 16, "yuv444p"
                frame = av.VideoFrame(16, 16, "yuv444p")
                for plane, value in zip(frame.planes, (luma, blue, red)):
                    plane.update(bytes([value]) * plane.buffer_size)
                container.mux(video.encode(frame) + video.encode())
            y = luma if full else (luma - 16) * 255 / 219
            cb, cr = ((value - 128) * (1 if full else 255 / 224) for value in (blue, red))
            b, r = y + 2 * (1 - kb) * cb, y + 2 * (1 - kr) * cr
            expected.append([b, (y - kr * r - kb * b) / (1 - kr - kb), r])
    Path("colours.264").write_bytes(file.getvalue())
    np.testing.assert_allclose([result.orig_img[8, 8] for result in model("colours.264")], expected, atol=1)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.flv"])
@pytest.mark.parametrize(
    "start_ms, pause_ms, sound",
    [(120_000, 0, "aac"), (0, 80_000, "aac"), (0, 10_000, None)],
    ids=["sound first", "a pause with sound", "variable rate"],
)
def test_each_frame_has_its_own_time(model, caplog, name, start_ms, pause_ms, sound):
    times = [40 * index + pause_ms * (index >= 10) for index in range(20)]
    results = model(write_video(name, codec="libx264", times_ms=[start_ms + time for time in times], sound=sound))
    assert columns(results) == own_columns(20)
    assert [result.time_ms for result in results] == pytest.approx(times, abs=1)
    assert caplog.messages == []


def test_numbered_pictures_are_all_read_whatever_their_numbers(model):
    for index, number in enumerate([100, 101, 250, 9999, 10000]):
        as_pillow(index).resize((160 << index % 2, 80), Image.Resampling.NEAREST).save(f"img_{number:04}.jpg")
    results = model("img_%04d.jpg")
    assert columns(results) == own_columns(5)
    assert [(result.frame, result.time_ms) for result in results] == [(n + 1, 40 * n) for n in range(5)]
    assert columns(model("img_%04d.jpg", vid_stride=2)) == [1, 3, 5]
    os.truncate("img_0101.jpg", 20)
    assert columns(until_error(model("img_%04d.jpg", stream=True), "1 of its pictures.*img_0101")) == [1, 3, 4, 5]
    assert until_error(model("absent_%d.jpg", stream=True), "no file has this name") == []


def test_an_animated_gif_is_a_video_and_a_still_one_is_a_picture(model):
    as_pillow(0).save("still.gif")
    as_pillow(0).save("moving.GIF", save_all=True, append_images=[as_pillow(1), as_pillow(2)], duration=[100, 300, 50])
    data = Path("moving.GIF").read_bytes()
    with serving(lambda request: request.reply(data, length=len(data))) as server:
        for source in ("moving.GIF", server.url + "/moving.gif"):
            results = model(source)
            assert columns(results) == [1, 2, 3]
            assert [result.time_ms for result in results] == [0, 100, 400]
    assert [result.frame for result in model(".")] == [1, 2, 3, None]


@pytest.mark.parametrize("box, offset", [(b"tkhd", 44), (b"mvhd", 40)])
@pytest.mark.parametrize(
    "matrix, turn",
    [
        ((0, 1, -1, 0), lambda pixels: np.rot90(pixels, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda pixels: np.rot90(pixels, 2)),
        ((-1, 0, 0, 1), np.fliplr),
    ],
)
def test_a_phones_video_is_turned_upright(model, box, offset, matrix, turn):
    data = video_bytes("phone.mp4")
    at = data.index(box) + offset
    a, b, c, d = (value << 16 for value in matrix)
    Path("turned.mp4").write_bytes(data[:at] + struct.pack(">5i", a, b, 0, c, d) + data[at + 20 :])
    assert np.array_equal(model("turned.mp4")[0].orig_img, turn(model("phone.mp4")[0].orig_img))


def cut(data):
    return data[: len(data) * 2 // 3]


def zeroed(data):
    return cut(data).ljust(len(data), b"\0")


def holed(data):
    start, end = len(data) * 45 // 100, len(data) * 60 // 100
    return data[:start] + bytes(end - start) + data[end:]


@pytest.mark.parametrize(
    "name, damage",
    [(name, damage) for name in ("a.mp4", "a.avi", "a.mkv") for damage in (cut, zeroed, holed)] + [("a.ts", holed)],
)
def test_a_video_that_has_lost_frames_gives_the_others_and_then_fails(model, name, damage):
    Path(name).write_bytes(damage(video_bytes(name, 120, movflags="faststart", cluster_time_limit="400")))
    for _ in range(2):  # PyAV drops a message that repeats the last.
        results = until_error(model(name, stream=True), f"{name}: the video is (cut short|damaged)")
        assert 60 < len(results) < 120
        assert columns(results[:40]) == own_columns(40)
    assert av.logging.get_level() is None


@pytest.mark.parametrize("name", ["a.mp4", "a.avi", "a.mkv", "a.ts"])
def test_a_cameras_trailer_is_no_damage(model, name):
    Path(name).write_bytes(video_bytes(name) + b"GPS 52.1N 4.3E " * 100)
    assert columns(model(name)) == own_columns(8)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_a_download_gives_every_frame_and_fails_if_it_is_cut(model, name):
    data = video_bytes(name, 120, movflags="faststart")
    with serving(
        lambda request: request.reply(cut(data) if "cut" in request.path else data, length=len(data))
    ) as server:
        assert columns(model(f"{server.url}/{name}")) == own_columns(120)
        assert 60 < len(until_error(model(f"{server.url}/cut/{name}", stream=True), "cut short")) < 120


def test_a_pipe_gives_every_frame_and_fails_if_it_is_cut(model):
    data = video_bytes("a.mkv", 120)
    os.mkfifo("pipe.mkv")

    def piped(part):
        threading.Thread(target=Path("pipe.mkv").write_bytes, args=(part,), daemon=True).start()
        return model("pipe.mkv", stream=True)

    assert columns(list(piped(data))) == own_columns(120)
    assert 60 < len(until_error(piped(cut(data)), "cut short")) < 120


def test_a_file_url_is_its_file(model):
    [result, *_] = model(Path(write_video("my clip.mp4")).absolute().as_uri())
    with pytest.raises(detector.Error, match="would replace an input"):
        result.save_txt("my clip.mp4")


@pytest.mark.parametrize(
    "text",
    ["#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{}/a.ts\n#EXT-X-ENDLIST\n", "ffconcat version 1.0\nfile {}/a.ts\n"],
    ids=["HLS", "concat"],
)
def test_a_file_does_not_open_the_network(model, text):
    data = video_bytes("a.ts")
    with serving(lambda request: request.reply(data, length=len(data))) as server:
        for name in ("list.mp4", "list1.m3u8"):
            Path(name).write_text(text.format(server.url))
        for source in ("list.mp4", "list%d.m3u8", Path("list1.m3u8").absolute().as_uri()):
            with pytest.raises(detector.Error, match="cannot open the video"):
                model(source)
    assert server.requests == []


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


def test_a_tag_that_is_not_utf8_does_not_stop_a_video(model):
    data = Path(write_video("a.mkv")).read_bytes()
    assert b"Lavf" in data
    Path("a.mkv").write_bytes(data.replace(b"Lavf", b"L\xe4\xfff"))
    assert len(model("a.mkv")) == 8


def test_the_installed_pyav_has_nothing_to_warn_of(files):
    """In a process of its own, since pytest replaces the warning filters."""
    script = "import detector, sys; assert len(detector.Detector(sys.argv[1], device='cpu')(sys.argv[2])) == 8"
    subprocess.run([sys.executable, "-Werror", "-c", script, files[1], write_video("a.mp4")], check=True)
