import functools
import io
import os
import struct
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import detector
import numpy as np
import pytest
from detector import _pictures
from PIL import Image
from spots import GREEN, assert_two_boxes, picture, two_spots


def as_pillow(pixels):
    return Image.fromarray(pixels[:, :, ::-1].copy())


LAYOUTS = {
    "packed": lambda a: a,
    "a crop": lambda a: np.pad(a, ((3, 3), (5, 5), (0, 0)))[3:-3, 5:-5],
    "RGB reversed": lambda a: a[:, :, ::-1].copy()[:, :, ::-1],
    "BGRA": lambda a: np.dstack([a, np.full(a.shape[:2], 7, np.uint8)]),
    "BGRA without its alpha": lambda a: np.dstack([a, a[:, :, 0]])[:, :, :3],
    "rows upwards": lambda a: a[::-1].copy()[::-1],
    "columns first": np.asfortranarray,
    "read-only": lambda a: np.frombuffer(a.tobytes(), np.uint8).reshape(a.shape),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_an_array_gives_the_same(model, layout):
    array = LAYOUTS[layout](two_spots())
    [result] = model(array)
    assert_two_boxes(result)
    assert result.orig_img is array
    assert np.array_equal(result.plot(), model(two_spots())[0].plot())


@pytest.mark.parametrize("channels", [2, 4])
def test_the_last_of_2_or_4_channels_is_alpha(channels):
    Path("alpha.cfg").write_text(
        f"[net]\nwidth=8\nheight=8\nchannels={channels}\n[convolutional]\nfilters=6\nsize=1\nactivation=linear\n"
        "[yolo]\nmask=0\nnum=1\nanchors=2,2\nclasses=1\n"
    )
    values = [0, 0, 0, 0, -10, 10] + [0] * (5 * channels - 1) + [20] + [0] * channels  # Objectness is alpha.
    Path("alpha.weights").write_bytes(struct.pack(f"<3iq{len(values)}f", 0, 2, 0, 0, *values))
    pixels = np.dstack([picture(), picture((2, 5, GREEN))[:, :, 1]])
    image = Image.fromarray(pixels)
    image.save("a.png")
    image.save("a.tiff")
    results = detector.Detector("alpha.cfg", device="cpu")(["a.png", "a.tiff", image, pixels])
    assert [result.boxes.xyxy.tolist() for result in results] == [[[30, 45, 70, 65]]] * 4


def test_grey_and_repeated_rows(model):
    grey = picture((2, 5, GREEN))[:, :, 1]
    assert model(grey)[0].boxes.xyxy.tolist() == [[30, 45, 70, 65]] * 2
    assert model(grey)[0].plot().shape == (80, 160, 3)
    stripe = np.broadcast_to(picture((2, 0, GREEN))[0], (80, 160, 3))
    assert np.array_equal(model(stripe)[0].boxes.data, model(stripe.copy())[0].boxes.data)


def test_the_input_is_not_copied(files):
    script = """
import resource, sys, numpy as np, detector
model = detector.Detector(*sys.argv[1:], device="cpu", threads=1)
huge = np.zeros((8000, 8000, 3), np.uint8)  # It takes no memory until it is written.
def growth(array):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    model(array)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
print(growth(huge), growth(huge[5:, 5:]), growth(huge[:, :, ::-1]), growth(huge[:4000][::-1]))
"""
    # Through a shell that forks, since a process inherits its parent's peak.
    command = ["sh", "-c", '"$@"; exit', "-", sys.executable, "-c", script, *files]
    *in_place, upside_down = map(int, subprocess.check_output(command).split())
    assert max(in_place) < 40 < upside_down


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK"])
def test_pillow_images_are_rgb(model, mode):
    [result] = model(as_pillow(two_spots()).convert(mode))
    assert_two_boxes(result)
    assert np.array_equal(result.orig_img, two_spots())


@pytest.mark.parametrize("kind", ["PNG", "BMP", "GIF", "TGA", "PPM", "TIFF", "WEBP"])
def test_files_are_known_by_their_contents(model, kind):
    name = os.fsdecode(b"\xe9t\xe9 [1].jpg")
    as_pillow(two_spots()).save(name, kind, lossless=True)
    [result] = model(Path(name))
    assert np.array_equal(result.orig_img, two_spots())
    assert result.path == name
    assert_two_boxes(result)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_both_decoders_turn_a_picture_upright(orientation):
    turns = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90"}
    turns.update({7: "TRANSVERSE", 8: "ROTATE_270"})
    upright = picture((1, 1, GREEN))
    stored = (
        as_pillow(upright).transpose(Image.Transpose[turns[orientation]]) if orientation > 1 else as_pillow(upright)
    )
    exif = Image.Exif()
    exif[0x112] = orientation
    file = io.BytesIO()
    stored.save(file, "PNG", exif=exif)
    assert np.array_equal(_pictures.decode(file.getvalue(), "", False).pixels, upright)
    assert np.array_equal(_pictures.decode_with_pillow(file.getvalue(), "", 3).pixels, upright)


def test_both_decoders_scale_sixteen_bits():
    file = io.BytesIO()
    Image.fromarray(np.array([[0, 0x8080, 0xFFFF]], np.uint16)).save(file, "PNG")
    assert _pictures.decode(file.getvalue(), "", False).pixels[0, :, 0].tolist() == [0, 128, 255]
    assert _pictures.decode_with_pillow(file.getvalue(), "", 3).pixels[0, :, 0].tolist() == [0, 128, 255]


@pytest.fixture
def photos():
    """Picture n has a spot in column n."""
    Path("photos").mkdir()
    for column, name in enumerate(["1.png", "2.PNG", "4.png"], 1):
        as_pillow(picture((column, 3, GREEN))).save("photos/" + name)
    for name in ("3.jpg", "._1.png", "1.txt"):
        Path("photos", name).write_text("no picture")
    Path("list.txt").write_bytes(
        "photos\\1.png\r\nphotos/2.PNG \r\nphotos/3.jpg\r\nphotos/4.png\r\n\r\n".encode("utf-16")
    )


def columns(results):
    return [int(result.boxes.xywh[0, 0]) // 20 for result in results]


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("source", ["photos", "photos/*", "**/[1-4].*", "list.txt"])
def test_a_collection_goes_on_after_a_bad_file(model, photos, caplog, source, batch):
    assert columns(model(source, batch=batch)) == [1, 2, 3]
    assert ["3.jpg" in message for message in caplog.messages] == [True]


@pytest.mark.parametrize("pattern", ["**/*.png", "ph*/**/**/*.png", "photos/**/[14].png"])
def test_a_pattern_gives_each_file_once_in_a_circle_of_links(model, photos, pattern):
    Path("photos/[old]").mkdir()
    os.rename("photos/4.png", "photos/[old]/4.png")
    os.symlink("..", "photos/[old]/up")
    assert [result.path for result in model(pattern)] == ["photos/1.png", "photos/[old]/4.png"]


def test_a_bad_file_that_was_named_fails_after_those_before_it(model, photos):
    results = model(["photos/1.png", "photos/3.jpg", "photos/4.png"], stream=True, batch=3)
    assert columns([next(results)]) == [1]
    with pytest.raises(detector.Error, match="3.jpg"):
        next(results)


def test_lists_stacks_and_generators(model, photos):
    arrays = [picture((column, 3, GREEN)) for column in (4, 5)]
    assert columns(model(["photos/1.png", arrays[0], as_pillow(arrays[1])], batch=2)) == [1, 4, 5]
    assert columns(model(np.stack(arrays))) == [4, 5]
    assert model([]) == []

    def one_buffer():
        buffer = picture()
        for array in arrays:
            buffer[:] = array
            yield buffer

    assert columns(model(one_buffer(), stream=True)) == [4, 5]


def test_a_pictures_url(model, photos):
    handler = functools.partial(SimpleHTTPRequestHandler, directory="photos")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            address = f"http://127.0.0.1:{server.server_address[1]}"
            assert columns(model(address + "/2.PNG?size=large")) == [2]
            with pytest.raises(detector.Error, match="404"):
                model(address + "/absent.jpg")
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    "source, kind, message",
    [
        ("absent.jpg", FileNotFoundError, "absent.jpg: there is no such file"),
        ("", detector.Error, "no such file"),
        (9999, detector.Error, "/dev/video9999"),
        ("empty", detector.Error, "holds no pictures"),
        ("cut.png", detector.Error, "cut.png: the PNG file is damaged"),
        ("cut*", detector.Error, "none of its 1 files"),
        (None, TypeError, "cv2.imread"),
        (b"\xff\xd8", detector.Error, "the source's 2 bytes"),
        (io.StringIO("a.jpg"), TypeError, "the source is StringIO"),
        (np.zeros((8, 8, 3)), TypeError, "float64"),
        (np.zeros((3, 8, 8), np.uint8), ValueError, "height x width x 3"),
        (np.zeros((0, 8, 3), np.uint8), ValueError, "shape"),
        (np.broadcast_to(np.uint8(0), (10**5, 10**5, 3)), detector.Error, "250 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_source_is_explained(model, source, kind, message):
    Path("empty").mkdir()
    as_pillow(two_spots()).save("cut.png")
    os.truncate("cut.png", 100)
    with pytest.raises(kind, match=message):
        model(source)


@pytest.mark.parametrize("name", ["my%20data/absent.png", "my%20data/*.png", "no%20dir/a.png", "a%20dog.png"])
def test_a_missing_name_that_looks_numbered_is_a_missing_file(model, name):
    Path("my%20data").mkdir()
    with pytest.raises(FileNotFoundError, match="no (such )?file"):
        model(name)
