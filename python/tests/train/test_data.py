import numpy as np
import pytest
import torch
from detector.train import pictures as picture_module
from detector.train.adapt import fit_anchors
from detector.train.augment import Augmentation, augment
from detector.train.dataset import Sample, read_dataset
from detector.train.errors import TrainError
from detector.train.features import FeatureSet
from detector.train.layers import Shape
from detector.train.learner import Recipe
from detector.train.loss import assign, detection_loss
from detector.train.pictures import PictureSet, decode
from detector.train.sizing import fitting_size
from PIL import Image
from toys import conv, head, seeded_network, write_cfg, write_shapes

CLEAN = "1 0.5 0.25 0.125 0.5\n0 0.75 0.5 0.25 0.25\n"


def labels_of(folder, raw):
    """Those of one file, as the trainer gets them."""
    (write_shapes(folder, count=3) / "0.txt").write_bytes(raw)
    (folder / "a.names").write_text("red\nblue\n")
    dataset = read_dataset(folder, None, 0)
    return next(sample.labels for sample in dataset.train + dataset.valid if sample.picture.stem == "0")


@pytest.mark.parametrize(
    "raw",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        CLEAN.replace(" ", " \t").replace("\n", " # checked\n\n").encode(),
        b"1.0 5e-1 .25 .125 .5\n0 .75 .5 .25 .25",
        b"1 .5 .25 .125 .5 .9\n0 .625 .375 .875 .375 .75 .625",  # With a score, and as a polygon.
    ],
)
def test_labels_as_people_save_them(tmp_path, raw):
    assert labels_of(tmp_path, raw).tolist() == [[1, 0.5, 0.25, 0.125, 0.5], [0, 0.75, 0.5, 0.25, 0.25]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2 .5 .5 .1 .1", "the class is 2, but the classes run from 0 to 1"),
        ("-1 .5 .5 .1 .1", "the class is -1"),
        ("0 120 80 30 30", "not in pixels"),
        ("0 0,5 0,5 0,1 0,1", "decimal points"),
        ("cat .5 .5 .1 .1", "not a record of five numbers"),
        ("0 .1 .1 .2", "five numbers"),
        ("0 nan .5 .1 .1", "five numbers"),
    ],
)
def test_a_bad_label_names_its_line(tmp_path, line, message):
    with pytest.raises(TrainError, match=f"0.txt:3: .*{message}"):
        labels_of(tmp_path, (CLEAN + line).encode())


@pytest.mark.parametrize(
    ("pictures", "labels"), [(".", "."), ("JPEGImages", "labels"), ("images/all", "labels/all"), ("my pets", "my pets")]
)
def test_a_folder_is_split_into_four_fifths_and_one(tmp_path, pictures, labels):
    write_shapes(tmp_path / pictures, tmp_path / labels, 10)
    (tmp_path / pictures / "._0.png").write_text("macOS adds these")
    (tmp_path / labels / "classes.txt").write_text("red\r\nblue\r\n\r\n")
    dataset = read_dataset(tmp_path, None, 0)
    assert (dataset.names, len(dataset.train), len(dataset.valid)) == (["red", "blue"], 8, 2)
    assert len({sample.picture for sample in dataset.train + dataset.valid}) == 10
    assert all(len(sample.labels) == 2 for sample in dataset.train + dataset.valid)


def test_a_split_that_the_user_made_is_kept(tmp_path):
    for part, count in (("train", 3), ("valid", 4), ("test", 2)):
        write_shapes(tmp_path / part / "images", tmp_path / part / "labels", count)
    dataset = read_dataset(tmp_path, None, 0)
    assert (dataset.names, len(dataset.train), len(dataset.valid)) == (["0", "1"], 3, 4)


def test_a_missing_label_file_is_a_warning(tmp_path, capsys):
    (write_shapes(tmp_path, count=5) / "3.txt").unlink()
    read_dataset(tmp_path, None, 0)
    assert "3.txt: this label file is missing; 1 of 5 pictures" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("removed", "written", "message"),
    [
        ("*.png", {}, "no pictures"),
        ("*.txt", {}, "none of the 3 pictures has a labelled box"),
        ("[01].txt", {}, "only one picture has objects"),
        ("none", {"a.names": "x\ny\n", "b.names": "y\nx\n"}, "b.names has other names"),
        ("none", {"a.names": "x\n\ny\n"}, "a.names: the name of class 1 is blank"),
        ("none", {"a.names": "x\n"}, "classes run from 0 to 0"),
    ],
)
def test_mistakes_in_a_folder(tmp_path, removed, written, message):
    for path in write_shapes(tmp_path, count=3).glob(removed):
        path.unlink()
    for name, text in written.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(TrainError, match=message):
        read_dataset(tmp_path, None, 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("valid=list.txt", "no `train` key"),
        ("train=absent.txt", "absent.txt: "),
        ("train=list.txt", "list.txt:2: there is no picture gone.png"),
        ("classes=3\nnames=a.names\ntrain=list.txt", "classes=3 and 2 names"),
    ],
)
def test_mistakes_in_a_data_file(tmp_path, data, message):
    write_shapes(tmp_path, count=1)
    for name, text in {"a.data": data, "a.names": "x\ny", "list.txt": "0.png\ngone.png"}.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(TrainError, match=message):
        read_dataset(tmp_path / "a.data", None, 0)


def test_pictures_come_upright_and_in_eight_bits(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 4)).save(tmp_path / "turned.jpg", exif=exif)
    assert decode(tmp_path / "turned.jpg", 3).shape == (8, 4, 3)
    Image.fromarray(np.full((2, 2), 0x4000, np.uint16)).save(tmp_path / "deep.png")
    assert (decode(tmp_path / "deep.png", 1) == 0x40).all()
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "turned.jpg").read_bytes()[:200])
    with pytest.raises(TrainError, match="cut.jpg: cannot decode"):
        decode(tmp_path / "cut.jpg", 3)


def test_pictures_too_large_for_memory_go_to_a_file(tmp_path, monkeypatch):
    samples = read_dataset(write_shapes(tmp_path, count=5), None, 0).train
    expected = PictureSet(samples, Shape(3, 32, 32), False, tmp_path).pixels
    monkeypatch.setattr(picture_module.os, "sysconf", lambda _: 1)
    assert torch.equal(PictureSet(samples, Shape(3, 32, 32), False, tmp_path).pixels, expected)


@pytest.mark.parametrize("letterbox", [False, True])
def test_boxes_move_with_their_pixels(tmp_path, letterbox):
    samples = read_dataset(write_shapes(tmp_path, count=10), None, 0).train
    pictures = PictureSet(samples, Shape(3, 96, 128), letterbox, tmp_path)
    pixels, objects = augment(pictures, np.arange(64) % 8, Augmentation(), np.random.default_rng(0))
    redness = (pixels[:, 0] - pixels[:, 2]).numpy()
    unexplained = np.abs(redness) > 0.35
    coloured = unexplained.sum()
    for sample, label, x, y, w, h in objects:
        left, top, right, bottom = np.rint(np.array([x - w / 2, y - h / 2, x + w / 2, y + h / 2]) * ((128, 96) * 2))
        inside = int(sample), slice(int(top), int(bottom)), slice(int(left), int(right))
        assert np.mean(redness[inside] * (1 - 2 * label) > 0.2) > 0.7
        blurred = (slice(max(span.start - 1, 0), span.stop + 1) for span in inside[1:])  # Resampling spreads an edge.
        unexplained[(int(sample), *blurred)] = False
    assert unexplained.sum() < 0.03 * coloured  # Slivers at the edges have no label.


def test_every_object_gets_slots_that_can_reach_it(tmp_path):
    layers = conv(more="stride=8") + head(more="scale_x_y=1.5") + "[route] layers=0 [upsample] " + head()
    network = seeded_network(write_cfg(tmp_path / "net.cfg", layers, "width=96"))
    boxes = np.random.default_rng(0).uniform(0.001, 1, (300, 4)).astype(np.float32)
    rows, slots = assign(network, boxes)
    assert set(rows) == set(range(300))
    low, high = (network.boxes(torch.full((len(slots), 4), raw), torch.tensor(slots)).numpy() for raw in (-20.0, 20.0))
    assert ((low[:, :2] <= boxes[rows, :2]) & (boxes[rows, :2] <= high[:, :2])).all()


def test_a_batch_of_background_only_lowers_objectness(tmp_path):
    network = seeded_network(write_cfg(tmp_path / "net.cfg", conv(more="stride=8") + head()))
    raw = torch.zeros(2, len(network.geometry), 7, requires_grad=True)
    detection_loss(network, raw, np.empty((0, 6), np.float32)).backward()
    assert (raw.grad.sign() == torch.tensor([0, 0, 0, 0, 1, 0, 0])).all()


def test_stored_features_stand_in_for_the_frozen_layers_and_follow_their_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("detector.train.features.DROPPED_CHANNELS", 0)
    still = Augmentation(mosaic=0, zoom=1, aspect=1, colour=1, hue=0)
    recipe, random = Recipe(frozen=2, cached_views=2, augmentation=still), np.random.default_rng(0)
    layers = conv(more="stride=8") + conv() * 2 + "[route] layers=-1,0 " + head()
    samples = read_dataset(write_shapes(tmp_path, count=5), None, 0).train
    pictures, indices = PictureSet(samples, Shape(3, 64, 64), False, tmp_path), np.array([3, 1])
    for seed in (0, 0, 1):
        network = seeded_network(write_cfg(tmp_path / "net.cfg", layers), seed)
        features = FeatureSet(network, 2, pictures, tmp_path, recipe)
        maps, objects = features.batch(indices, 1, random)
        assert torch.allclose(network(maps), network(pictures.take(indices).permute(0, 3, 1, 2) / 255), atol=0.003)
        assert np.array_equal(objects[objects[:, 0] == 1, 1:], pictures.labels[1])
        assert np.array_equal(FeatureSet(network, 2, pictures, tmp_path).batch(indices)[1], objects)
        _, mirrored = features.batch(indices, 0, random)
        assert np.allclose(1 - mirrored[:, 2], objects[:, 2], atol=0.051)  # A view is shifted by up to a twentieth.
        assert not np.allclose(mirrored[:, 2], objects[:, 2], atol=0.051)


@pytest.mark.parametrize(
    "picture, side, expected",
    [
        ((800, 600), 0.5, (384, 288)),
        ((800, 600), 0.07, (512, 384)),
        ((1920, 1080), 0.01, (640, 352)),
        ((90, 90), 0.01, (320, 320)),
    ],
)
def test_the_size_follows_the_pictures_and_their_smallest_class(tmp_path, picture, side, expected):
    Image.new("L", picture).save(tmp_path / "a.png")
    labels = np.array([[0, 0.5, 0.5, 0.6, 0.6]] * 5 + [[1, 0.5, 0.5, side, side]], np.float32)
    assert fitting_size([Sample(tmp_path / "a.png", None, labels)], 320 * 320) == expected


def test_anchors_find_the_clusters_even_with_fewer_boxes_than_anchors():
    sizes = np.array([[50, 20]] * 5 + [[10, 10]] * 5 + [[60, 90]] * 5, np.float32)
    assert fit_anchors(sizes, 3).tolist() == [[10, 10], [50, 20], [60, 90]]
    assert fit_anchors(sizes[:1], 2).tolist() == [[50, 20]] * 2
