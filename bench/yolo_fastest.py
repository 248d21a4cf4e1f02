"""The layers of Yolo-Fastest 1.1 and of its XL form, by dog-qiuqiu, as a Darknet .cfg for seeded weights."""

from __future__ import annotations

from yolov8 import Cfg

# Inverted bottlenecks: the wide channels, the narrow ones, the stride, and how many there are. XL doubles the channels.
STAGES = (
    *((8, 4, 1, 1), (8, 4, 1, 1), (24, 8, 2, 1), (32, 8, 1, 2), (32, 8, 2, 1), (48, 8, 1, 2), (48, 16, 1, 1)),
    *((96, 16, 1, 4), (96, 24, 2, 1), (136, 24, 1, 4), (136, 48, 2, 1), (224, 48, 1, 5)),
)
NECK_CHANNELS = 96


def depthwise(cfg: Cfg, channels: int, size: int, stride: int = 1) -> int:
    keys = {"filters": channels, "groups": channels, "size": size, "stride": stride, "pad": 1, "activation": "leaky"}
    return cfg.add("convolutional", **keys)


def head(cfg: Cfg, channels: int) -> None:
    for _ in range(2):
        depthwise(cfg, channels, 5)
        cfg.conv(channels, 1, activation="linear")
    cfg.conv(255, 1, activation="linear")
    cfg.add("yolo", num=3, mask="0,1,2", anchors="12,18,37,49,52,132", classes=80)


def yolo_fastest_cfg(side: int, widening: int) -> str:
    """`widening` is 1, or 2 for XL."""
    cfg = Cfg(side)
    channels = 8 * widening
    last = finer = cfg.conv(channels, 3, 2, "leaky")
    finer_channels = channels
    for wide, narrow, stride, count in STAGES:
        if stride == 2:
            finer, finer_channels = last, channels
        for _ in range(count):
            cfg.conv(wide * widening, 1, activation="leaky")
            depthwise(cfg, wide * widening, 3, stride)
            branch = cfg.conv(narrow * widening, 1, activation="linear")
            keeps_shape = stride == 1 and channels == narrow * widening
            last = cfg.add("shortcut", from_=last, activation="linear") if keeps_shape else branch
            channels = narrow * widening
    pools = []
    for size in (3, 5, 9):
        cfg.route(last)
        pools.append(cfg.add("maxpool", size=size, stride=1))
    cfg.route(*reversed(pools), last)
    neck = cfg.conv(NECK_CHANNELS, 1, activation="leaky")
    head(cfg, NECK_CHANNELS)
    cfg.route(neck)
    cfg.route(cfg.add("upsample", stride=2), finer)
    head(cfg, NECK_CHANNELS + finer_channels)
    return "\n".join(cfg.sections)
