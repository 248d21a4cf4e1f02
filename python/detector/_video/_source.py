"""A source's frames, numbered and timed across its connections."""

from __future__ import annotations

import threading
import time
import zlib
from contextlib import closing
from typing import Generator

from .. import _engine
from .._errors import Error, log
from .._pictures import Picture
from ._container import CHECK_SOURCE
from ._decoder import Frame, decode
from ._pixels import to_pixels


def read_video(
    name: str, wanted: range, timeouts: _engine.Timeouts, stop: threading.Event
) -> Generator[Picture, None, None]:
    """The frames of the `wanted` numbers, upright. A live source that is lost is opened again, until `stop` is set."""
    label = _engine.without_password(name)
    policy = _engine.Reconnection(timeouts, _engine.names_a_stream(name))
    number = outage = fingerprint = 0
    time_ms = start_ms = last_arrival_ms = 0.0
    while True:
        failure = None
        try:
            with closing(decode(name, timeouts)) as frames:
                for index, frame in enumerate(frames):
                    now_ms = time.monotonic() * 1000
                    if index == 0:
                        fingerprint = _fingerprint(name, frame)
                        if policy.starts_over(fingerprint):
                            log.info("%s: it starts over, so it is a recording and has ended", label)
                            return
                    if index == 0 and number > 0:
                        start_ms = time_ms + now_ms - last_arrival_ms
                        outage += int((now_ms - last_arrival_ms) / frame.step_ms)
                    if policy.on_frame(now_ms, frame.live, fingerprint):
                        log.info("%s: frames are coming", label)
                    number, time_ms, last_arrival_ms = number + 1, start_ms + frame.time_ms, now_ms
                    if number in wanted:
                        unix_ms = time.time() * 1000 if frame.live else None
                        pixels = to_pixels(frame.image, label)
                        fps = 1000 / frame.step_ms
                        aspect = frame.pixel_aspect if pixels.shape[1] == frame.image.width else 1 / frame.pixel_aspect
                        yield Picture(pixels, label, None, number, time_ms, frame.live, outage, 0, unix_ms, fps, aspect)
        except Error as error:
            if not policy.may_retry(False):
                raise
            failure = str(error)
        # A recording of no stated length cannot be told from a camera that hangs up, and a caller's loop must end.
        if not policy.may_retry(False) or (failure is None and timeouts.reconnects < 0):
            return
        if policy.tries == 0 and not stop.is_set():
            log.warning("%s; trying again", failure or f"{label}: the stream has ended; {CHECK_SOURCE}")
        if stop.wait(policy.retry(failure is None) / 1000):
            return


def _fingerprint(name: str, frame: Frame) -> int:
    if not frame.live or not _engine.may_be_a_download(name):
        return 0
    return 1 + zlib.crc32(to_pixels(frame.image, _engine.without_password(name)).tobytes())
