import json

import numpy as np
import pytest
import torch
from detector.train.cfg import read_cfg
from detector.train.dataset import Sample
from detector.train.errors import TrainError
from detector.train.layers import ACTIVATIONS
from detector.train.network import Network
from detector.train.pictures import PictureSet
from detector.train.weights import load_weights, save_half_weights, save_weights
from PIL import Image
from toys import conv, head, seeded_network, write_cfg

STEM = conv(more="stride=4")
AGREEING = {
    **{name: ("", STEM + conv(activation=name) + head()) for name in ACTIVATIONS},
    "groups, dilation and unequal strides": (
        "width=96",
        STEM + conv(more="groups=4 dilation=2") + conv(more="groups=8 stride_x=2") + head(),
    ),
    "no batch norm, own border, default activation": ("", STEM + "[conv] filters=4 size=2 padding=1 " + head()),
    "pools with an odd, an even and no border": (
        "",
        STEM + "[maxpool] size=2 stride=1 [maxpool] size=3 stride=2 [maxpool] size=3 padding=0 " + head(),
    ),
    "grouped routes": ("", STEM + conv() + "[route] layers=-1,0 groups=2 group_id=1 " + head()),
    "shortcuts of fewer and more channels": (
        "",
        STEM + conv(4) + conv(12) + conv() + "[shortcut] from=-2,-3,0 activation=leaky [dropout] " + head(),
    ),
    "squeeze and excite": ("", STEM + "[avgpool] " + conv(size=1) + "[scale_channels] from=0 " + head()),
    "spatial attention": (
        "",
        STEM + conv() + "[sam] from=0 " + conv(1) + "[scale_channels] from=0 scale_wh=1 " + head(),
    ),
    "two heads": (
        "",
        STEM + conv(more="stride=2") + head() + "[route] layers=1 [upsample] scale=0.5 " + head(more="mask=2,1"),
    ),
    "new_coords": ("", STEM + head(more="new_coords=1 scale_x_y=2", activation="logistic")),
    "grey": ("channels=1", STEM + head()),
    "letterbox": ("letter_box=1", STEM + head(more="scale_x_y=1.2")),
}


def predictions(network, picture):
    """Rows of class, score, centre and size, in fractions of the picture."""
    sample = Sample(picture, None, np.empty((0, 5), np.float32))
    pictures = PictureSet([sample], network.input, network.letterbox, picture.parent)
    with torch.no_grad():
        raw = network(pictures.pixels.permute(0, 3, 1, 2) / 255)[0]
    boxes = network.boxes(raw, torch.arange(len(raw))).numpy()
    boxes = np.hstack([(boxes[:, :2] - 0.5) / pictures.extents + 0.5, boxes[:, 2:] / pictures.extents])
    scores = (raw[:, 4:5].sigmoid() * raw[:, 5:].sigmoid()).numpy()
    return np.vstack([np.column_stack([np.full(len(raw), c), scores[:, c], boxes]) for c in range(network.classes)])


def assert_engine_agrees(engine, folder, network, weights):
    noise = np.random.default_rng(0).integers(0, 256, (53, 90, 3), np.uint8)
    Image.fromarray(noise).save(folder / "noise.png")
    flags = ["-thresh", "0.00001", "-nms", "0", "-dont_show", "-out", "out.json"]
    engine("test", "net.cfg", weights, "noise.png", *flags, cwd=folder)
    objects = json.loads((folder / "out.json").read_text())[0]["objects"]
    actual = np.array([[one["class_id"], one["confidence"], *one["relative_coordinates"].values()] for one in objects])
    expected = predictions(network, folder / "noise.png")
    assert actual.shape == expected.shape
    assert expected[:, 1].std() > 0.01, "the scores must vary for the comparison to mean something"
    distances = torch.cdist(torch.tensor(expected), torch.tensor(actual), p=np.inf)
    assert distances.min(1).values.max() < 0.004  # The trainer rounds the resized picture to bytes.


@pytest.mark.parametrize("why", AGREEING)
def test_the_engine_gives_the_same_boxes_from_exported_weights(engine, tmp_path, why):
    net, layers = AGREEING[why]
    network = seeded_network(write_cfg(tmp_path / "net.cfg", layers, net))
    save_weights(network, tmp_path / "net.weights")
    assert_engine_agrees(engine, tmp_path, network, "net.weights")


def test_half_precision_survives_variances_beyond_its_range(engine, tmp_path):
    cfg = write_cfg(tmp_path / "net.cfg", STEM + conv() + head())
    network = seeded_network(cfg)
    for index, gain in ((0, 1e3), (1, 3e-3)):
        _, _, mean, variance, kernel = network.layers[index].arrays()
        mean *= gain
        variance *= gain**2
        kernel *= gain
    save_half_weights(network, tmp_path / "net.weights16")
    assert_engine_agrees(engine, tmp_path, network, "net.weights16")
    loaded = seeded_network(cfg, seed=1)
    load_weights(loaded, tmp_path / "net.weights16")
    picture = tmp_path / "noise.png"
    assert np.allclose(predictions(loaded, picture), predictions(network, picture), atol=0.003)


@pytest.mark.parametrize(
    ("layers", "message"),
    [
        ("[region]", r"net.cfg:5: \[region\] layers cannot be trained"),
        (STEM + "[Gaussian_yolo]", r"\[gaussian_yolo\] layers cannot"),
        (STEM + "[reorg] stride=2 " + head(), r"\[reorg\] layers cannot"),
        (conv(more="antialiasing=1") + head(), "net.cfg:6: .*antialiasing=1 cannot"),
        (STEM + conv(more="share_index=0") + head(), "share_index=0 cannot"),
        (STEM + "[shortcut] from=-1 weights_type=per_channel " + head(), "weights_type=per_channel cannot"),
        (STEM + "[maxpool] maxpool_depth=1 " + head(), "maxpool_depth=1 cannot"),
        (STEM + "[upsample] stride=-2 " + head(), "stride=-2 is out of range"),
        (conv(activation="leaky#comment") + head(), "no comment after it"),
        (conv(more="filters=many") + head(), "filters=many is not numeric"),
        (STEM + "[route] layers=5 " + head(), "must name layers from 0 to 0"),
        (conv() + STEM + "[route] layers=0,1 " + head(), "joins maps of 64x64 and 16x16"),
        (STEM + head(more="classes=3"), "set filters=16"),
        (STEM + head(more="mask=2,3"), "uses anchors 2 to 3, and lists 3"),
        (STEM + head(more="new_coords=1"), "activation=logistic"),
        (STEM + head() + head(), "reads a head's output"),
        (STEM, r"no \[yolo\] layer"),
    ],
)
def test_what_cannot_be_trained_is_refused(tmp_path, layers, message):
    with pytest.raises(TrainError, match=message):
        Network(read_cfg(write_cfg(tmp_path / "net.cfg", layers)))


@pytest.mark.parametrize("classes", [1, 7])
def test_weights_of_another_class_count_keep_boxes_and_objectness(tmp_path, classes):
    def layers(count):
        return STEM + head(count) + "[route] layers=0 " + conv(5) + head(count)

    old = seeded_network(write_cfg(tmp_path / "old.cfg", layers(3)))
    save_weights(old, tmp_path / "old.weights")
    new = seeded_network(write_cfg(tmp_path / "new.cfg", layers(classes)), seed=1)
    assert load_weights(new, tmp_path / "old.weights") == len(new.layers)
    picture = torch.rand(1, 3, 64, 64)
    assert torch.allclose(new(picture)[..., :5], old(picture)[..., :5], atol=1e-5)


def test_a_backbone_alone_loads_with_the_old_short_header(tmp_path):
    cfg = write_cfg(tmp_path / "net.cfg", STEM + "[maxpool] " + conv() + head())
    floats = np.arange(8 * 4 + 8 * 27, dtype="<f4")
    (tmp_path / "net.conv.2").write_bytes(np.array([0, 1, 0, 0], "<i4").tobytes() + floats.tobytes())
    network = seeded_network(cfg)
    assert load_weights(network, tmp_path / "net.conv.2") == 2
    assert network.layers[0].conv.weight.flatten().tolist() == floats[32:].tolist()


@pytest.mark.parametrize(
    ("save", "damage", "message"),
    [
        (save_weights, lambda raw: raw[:-40], "no other number of classes or layers"),
        (save_weights, lambda raw: raw[:-1], "bytes, not"),
        (save_weights, lambda raw: b"", "hold no weights"),
        (save_weights, lambda raw: b"<!DOCTYPE html>" * 8, "not a .weights file"),
        (save_weights, lambda raw: raw[:-4] + b"\xff" * 4, "not numbers"),
        (save_half_weights, lambda raw: raw[:-2], "bytes, not"),
        (save_half_weights, lambda raw: raw[:8] + b"\2" + raw[9:], "version 2"),
    ],
)
def test_damaged_weights_are_refused(tmp_path, save, damage, message):
    network, path = seeded_network(write_cfg(tmp_path / "net.cfg", STEM + head())), tmp_path / "net.weights"
    save(network, path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TrainError, match=message):
        load_weights(network, path)
