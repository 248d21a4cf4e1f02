"""The frames of one connection to a source, and whether they were all there."""

from __future__ import annotations

import errno
import time
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, ContextManager, Generator, Iterator, NamedTuple

import av

from .. import _engine
from .._errors import log
from . import _container
from ._container import CHECK_SOURCE, failure
from ._ffmpeg_log import logged_errors

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

COPY_AGAIN = "copy or download it again"
MOST_FPS = 1000  # Beyond it, FFmpeg has taken the clock's rate for the frames'.
MOST_FAILED_READS = 500_000  # In a row. Each passes over a packet, or 1 KB of MPEG-TS.


class Frame(NamedTuple):
    image: av.VideoFrame
    time_ms: float  # From the connection's first frame.
    step_ms: float  # The usual time from one frame to the next.
    live: bool
    pixel_aspect: float  # As it is stored, before it is turned upright.


def decode(name: str, timeouts: _engine.Timeouts) -> Generator[Frame, None, None]:
    """A damaged video first gives all the frames that it has, and then raises."""
    is_stream = _engine.names_a_stream(name)
    with _listening(not is_stream) as errors:
        container, video = _container.open_video(name, timeouts)
    with container:
        # Opening reads ahead, so it may be the only one to meet the cut in a short file.
        complained = any(author == container.format.name for author, _ in errors)
        yield from _Decoder(name, container, video, timeouts if is_stream else None, complained).frames()


def _listening(wanted: bool) -> ContextManager[list[tuple[str, str]]]:
    return logged_errors() if wanted else nullcontext([])


class _Decoder:
    def __init__(
        self,
        name: str,
        container: InputContainer,
        video: VideoStream,
        timeouts: _engine.Timeouts | None,
        complained: bool,
    ) -> None:
        self._name = name
        self._container = container
        self._video = video
        self._timeouts = timeouts
        self._complained = complained
        self._format = _container.format_name(container)
        self._live = timeouts is not None and not _container.has_length(container, video)
        self._spliced = _container.may_be_spliced(container)
        rates = [rate for rate in (video.guessed_rate, video.average_rate) if rate and 0 < rate < MOST_FPS]
        self._step_ms = float(1000 / rates[0]) if rates else 1000 / _engine.USUAL_FPS
        self._pixel_aspect = float(video.sample_aspect_ratio or 1)
        self._timeline = _engine.Timeline()
        self._timeline.begin_clip(self._step_ms, self._spliced)
        self._damage = _engine.Damage(self._spliced)
        self._indexed = len(getattr(video, "index_entries", ()))  # PyAV has it from version 17.
        self._packets = self._last_dts = self._position = 0
        self._undecoded_keys = 0  # Packets that are marked as key frames, less the key frames that have come out.
        self._end_ms = 0.0  # Of the latest packet of any stream.
        self._silent_ms = 0.0  # Spent in reading since the last frame.
        self._broken = ""  # Why reading has failed.
        video.codec_context.thread_type = "SLICE"  # Threads that take whole frames add delay, and hide errors.

    def frames(self) -> Iterator[Frame]:
        by_clock = self._live and not _container.keeps_time(self._container)
        first_arrival = None
        for image in self._images():
            self._silent_ms = 0
            self._undecoded_keys -= bool(image.key_frame)
            self._timeline.advance(self._timestamp_ms(image))
            if image.is_corrupt:
                self._damage.fault("a frame is incomplete")
            self._damage.frame(self._timeline.gap and self._format not in ("mov", "avi"), bool(image.key_frame))
            now = time.monotonic()
            first_arrival = first_arrival or now
            time_ms = (now - first_arrival) * 1000 if by_clock else self._timeline.now_ms
            yield Frame(image, time_ms, self._step_ms, self._live, self._pixel_aspect)
        self._check_complete()

    def _timestamp_ms(self, image: av.VideoFrame) -> float | None:
        # AVI stores only decoding times, from which FFmpeg guesses the others.
        stamp = image.dts if self._format == "avi" or image.pts is None else image.pts
        tick = self._video.time_base  # A frame's own is unset while the decoder is drained.
        return None if stamp is None or not tick else float(stamp * tick * 1000)

    def _images(self) -> Iterator[av.VideoFrame]:
        for packet in self._read():
            if packet.dts is not None or packet.pts is not None:
                end = (packet.pts if packet.pts is not None else packet.dts or 0) + (packet.duration or 0)
                self._end_ms = max(self._end_ms, float(end * packet.time_base * 1000))
            if packet.stream.index != self._video.index or packet.size == 0:  # To a decoder, no bytes mean the end.
                continue
            if self._is_left_over(packet):
                self._damage.failed_packet("recordings were joined")
                continue
            self._packets += 1
            self._undecoded_keys += packet.is_keyframe
            self._last_dts = packet.dts or self._last_dts
            if packet.is_corrupt and self._spliced:
                self._damage.discontinuity()
            elif packet.is_corrupt:
                self._damage.fault("a packet is incomplete")
            yield from self._decode(packet)
        self._damage.mark_end()
        yield from self._decode(None)

    def _is_left_over(self, packet: av.Packet[Any]) -> bool:
        """Where MPEG-TS renumbers its video, the last packet under the old number comes only at the file's end."""
        self._position = max(self._position, packet.pos or 0)
        return self._format == "mpegts" and packet.pos is not None and packet.pos < self._position

    def _decode(self, packet: av.Packet[Any] | None) -> list[av.VideoFrame]:
        try:
            return self._video.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError as error:
            self._damage.failed_packet(str(error.strerror))
            return []

    def _read(self) -> Iterator[av.Packet[Any]]:
        """Every stream's packets: sound shows where a file ends, and would hide a stall if PyAV passed over it."""
        packets, failures = self._container.demux(), 0
        while failures < MOST_FAILED_READS:
            packet, problem, start = None, None, time.monotonic()
            with _listening(not self._live) as errors:
                try:
                    packet = next(packets, None)
                except av.FFmpegError as error:
                    problem = error
            self._silent_ms += (time.monotonic() - start) * 1000
            for author, words in errors:
                if author == self._container.format.name:
                    self._damage.fault(words)
            if self._has_stalled(isinstance(problem, av.ExitError), packet is None or packet.size == 0):
                self._broken = f"no frame has come for {self._silent_ms / 1000:.1f} s"
                return
            if packet is not None:
                failures = 0
                yield packet
            elif isinstance(problem, (av.InvalidDataError, av.BlockingIOError)):  # The second, in a hole of MPEG-TS.
                self._damage.fault(str(problem.strerror))
                packets, failures = self._container.demux(), failures + 1
            else:
                # To FFmpeg, an HTTP answer of no stated length ends in an input error.
                ran_out = problem is None or (self._live and problem.errno == errno.EIO)
                self._broken = "" if ran_out or problem is None else str(problem.strerror)
                return

    def _has_stalled(self, timed_out: bool, at_end: bool) -> bool:
        """Many demuxers take a timeout for the end, and packets may keep coming that give no frame."""
        if self._timeouts is None:
            return False
        grace_ms = 0 if at_end or self._damage.frames else self._timeouts.opening_ms
        return timed_out or self._silent_ms > self._timeouts.stall_ms + grace_ms

    def _ends_early(self) -> bool:
        """The last frame may last long, so an early end proves nothing unless the demuxer has complained."""
        missing_ms = (self._container.duration or 0) / 1000 - self._end_ms
        return bool(self._complained or self._damage.where) and not self._spliced and missing_ms > 1.5 * self._step_ms

    def _check_complete(self) -> None:
        name, damage = self._name, self._damage
        if self._broken and self._live:
            raise failure(name, f"the stream broke off ({self._broken})", f"{CHECK_SOURCE}, or raise stall_sec")
        if self._broken:
            raise failure(name, f"the video is cut short after {damage.frames} frames ({self._broken})", COPY_AGAIN)
        if damage.frames == 0:
            raise failure(name, f"no frame could be decoded{damage.where}", "check that it plays, or convert it to MP4")
        if self._live:
            return
        is_avi = self._format == "avi"
        if is_avi and (
            missing := _container.frames_missing_from_avi(self._video, self._indexed, self._packets, self._last_dts)
        ):
            count = f"only {damage.frames} of its {self._packets + missing} frames could be decoded"
            raise failure(name, f"the video is cut short or damaged: {count}", COPY_AGAIN)
        if damage.at_end or (not is_avi and self._ends_early()):
            cause = f"the video is cut short or damaged{damage.where}, and ends after {damage.frames} frames"
            raise failure(name, cause, COPY_AGAIN)
        if damage.lost_frames:
            raise failure(name, f"the video is damaged{damage.where}, and frames are missing", COPY_AGAIN)
        if damage.where:
            log.warning(
                "%s", failure(name, f"the video is damaged{damage.where}", "boxes there may be wrong or missing")
            )
        elif self._format == "mpegts" and self._undecoded_keys > 0:
            cause = "a key frame gave no picture, so frames may be missing"
            log.warning("%s", failure(name, cause, "if recordings with different codecs were joined, read them apart"))
