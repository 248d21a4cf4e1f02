#!/usr/bin/env python3
"""Makes the built-in model: an ImageNet ResNet-18 with a new neck, trained on PASCAL VOC 2007's trainval pictures.

    tools/make_builtin_model.py VOC_TRAIN_FOLDER VOC.names [--views N] [--epochs N] [--work DIR] [--out DIR]

The backbone stays frozen, so its features are computed once, for a few views of each picture: 1.5 GB a view.
Needs the `train` extra, safetensors and huggingface_hub. The same command resumes a run that was stopped.
"""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

import torch

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "python"))

from detector.train.augment import Augmentation  # noqa: E402
from detector.train.cfg import Section, cfg_text, read_cfg  # noqa: E402
from detector.train.dataset import read_dataset  # noqa: E402
from detector.train.errors import TrainError  # noqa: E402
from detector.train.evaluate import class_precisions  # noqa: E402
from detector.train.job import Options, choose_device, train  # noqa: E402
from detector.train.network import Network  # noqa: E402
from detector.train.pictures import PictureSet  # noqa: E402
from detector.train.weights import HEADER, load_weights, save_half_weights  # noqa: E402

BACKBONE = "timm/resnet18.a1_in1k"
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)
SIZE = 320
CLASSES = 20
HELD_OUT = 0.05
AUGMENTATION = Augmentation(mosaic=0.3, zoom=1.45, aspect=1.3, colour=1.3, hue=0.02)
# The heading keeps the path in scripts/, since a -resume journal hashes the bytes of the .cfg.
HEADING = "# The built-in model: ResNet-18 and a two-scale neck. Written by scripts/make_builtin_model.py.\n\n"


class Design:
    """Each method appends layers and returns the number of the last."""

    def __init__(self, size: int) -> None:
        self.sections = [Section("net", {"width": str(size), "height": str(size), "channels": "3"})]
        self.pretrained: list[tuple[str, str]] = []  # timm's names for each backbone convolution and its batch norm.
        stride16 = self._backbone()
        self.backbone_layers = len(self.sections) - 1
        self._neck(stride16)

    def add(self, kind: str, **values: object) -> int:
        self.sections.append(Section(kind, {key.rstrip("_"): str(value) for key, value in values.items()}))
        return len(self.sections) - 2

    def conv(self, filters: int, size: int, stride: int = 1, activation: str = "leaky") -> int:
        shape = {"filters": filters, "size": size, "stride": stride, "pad": 1}
        return self.add("convolutional", **shape, batch_normalize=1, activation=activation)

    def route(self, *layers: int) -> int:
        return self.add("route", layers=",".join(map(str, layers)))

    def head(self, mask: str) -> int:
        self.add("convolutional", filters=3 * (CLASSES + 5), size=1, activation="linear")
        return self.add("yolo", mask=mask, anchors=",".join(["1"] * 12), num=6, classes=CLASSES, scale_x_y=2)

    def _backbone(self) -> int:
        """Returns the last layer of stride 16."""
        self.conv(64, 7, 2, "relu")
        self.pretrained.append(("conv1", "bn1"))
        last = self.add("maxpool", size=3, stride=2)  # Darknet's default border, 1 a side, is ResNet's too.
        stages = []
        for stage, filters in enumerate((64, 128, 256, 512), 1):
            for block in range(2):
                name, halves = f"layer{stage}.{block}", stage > 1 and block == 0
                self.conv(filters, 3, 2 if halves else 1, "relu")
                residual = self.conv(filters, 3, 1, "linear")
                self.pretrained += [(f"{name}.conv{n}", f"{name}.bn{n}") for n in (1, 2)]
                if halves:
                    self.route(last)
                    self.conv(filters, 1, 2, "linear")
                    self.pretrained.append((f"{name}.downsample.0", f"{name}.downsample.1"))
                last = self.add("shortcut", from_=residual if halves else last, activation="relu")
            stages.append(last)
        return stages[2]

    def _neck(self, stride16: int) -> None:
        """Pyramid pooling, a path to the finer map and one back. As wide as 28 MB of halves allow."""
        self.route(self.conv(256, 1), *(self.add("maxpool", size=5, stride=1) for _ in range(2)))
        self.conv(256, 1)
        coarse = self.conv(256, 3)
        self.conv(128, 1)
        self.route(self.add("upsample", stride=2), stride16)
        self.conv(160, 1)
        fine = self.conv(160, 3)
        self.conv(160, 3)
        self.head("0,1,2")
        self.route(fine)
        self.route(self.conv(128, 3, 2), coarse)
        self.conv(256, 1)
        self.conv(320, 3)
        self.head("3,4,5")


def write_backbone(design: Design, safetensors: Path | None, path: Path) -> None:
    """As a .weights file that ends after the backbone, and takes values from 0 to 1."""
    from safetensors.torch import load_file

    if safetensors is None:
        from huggingface_hub import hf_hub_download

        safetensors = Path(hf_hub_download(BACKBONE, "model.safetensors"))
    tensors = {name: tensor.float() for name, tensor in load_file(safetensors).items()}
    # Exact but at the border, which is now black instead of the mean colour; training absorbs that.
    tensors["conv1.weight"] /= torch.tensor(IMAGENET_DEVIATION).view(3, 1, 1)
    tensors["bn1.running_mean"] += (tensors["conv1.weight"] * torch.tensor(IMAGENET_MEAN).view(3, 1, 1)).sum((1, 2, 3))
    with path.open("wb") as file:
        file.write(HEADER.pack(0, 2, 5, 0))
        for conv, norm in design.pretrained:
            names = [f"{norm}.{part}" for part in ("bias", "weight", "running_mean", "running_var")]
            for name in (*names, f"{conv}.weight"):
                file.write(tensors[name].numpy().astype("<f4").tobytes())


def make(arguments: argparse.Namespace) -> None:
    work, out, device = arguments.work, arguments.out, choose_device("auto")
    for folder in (work, out):
        folder.mkdir(parents=True, exist_ok=True)
    design = Design(SIZE)
    write_backbone(design, arguments.backbone, work / "backbone.weights")
    dataset = read_dataset(arguments.pictures, arguments.names, seed=0, held_out=HELD_OUT)
    options = Options(
        epochs=arguments.epochs,
        minutes=arguments.minutes,
        batch=arguments.batch,
        cached=True,
        freeze=design.backbone_layers,
        cached_views=arguments.views,
        rate=0.001,
        augmentation=AUGMENTATION,
    )
    precisions = train(dataset, design.sections, work / "backbone.weights", work, options, device)

    sections = read_cfg(work / "model.cfg")
    network = Network(sections)
    load_weights(network, work / "model.weights")
    save_half_weights(network, out / "builtin.weights16")
    (out / "builtin.cfg").write_text(HEADING + cfg_text(design.sections))
    shutil.copyfile(work / "model.names", out / "builtin.names")

    load_weights(network, out / "builtin.weights16")
    valid = PictureSet(dataset.valid, network.input, network.letterbox, work)
    valid.serve(device)
    stored = class_precisions(network.to(device), valid)
    print(f"Validation mAP@0.5: {sum(precisions) / CLASSES:.4f} as trained, {sum(stored) / CLASSES:.4f} as stored")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pictures", type=Path, help="a folder with JPEGImages/ and Darknet's labels/")
    parser.add_argument("names", type=Path)
    parser.add_argument("--views", type=int, default=3, help="of each picture")
    parser.add_argument("--epochs", type=float, default=12.0)
    parser.add_argument("--minutes", type=float, help="end by then, with the whole schedule fitted in")
    parser.add_argument("--batch", type=int, default=16)
    parser.add_argument("--cached", action="store_true", help="accepted; features are always stored")
    parser.add_argument("--backbone-rate", type=float, help="accepted; the backbone stays frozen")
    parser.add_argument("--backbone", type=Path, help=f"model.safetensors of {BACKBONE}; fetched if left out")
    parser.add_argument("--work", type=Path, default=ROOT / "build-model", help="for checkpoints and the chart")
    parser.add_argument("--out", type=Path, default=ROOT / "weights")
    try:
        make(parser.parse_args())
    except TrainError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
