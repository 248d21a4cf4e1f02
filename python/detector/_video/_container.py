"""Opening a video, and what its container says of it."""

from __future__ import annotations

import os
import warnings
from typing import TYPE_CHECKING, Any

import av

from .. import _engine
from .._errors import Error

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.stream import VideoStream

CHECK_SOURCE = "check the source and the network"
MADE_UP_FRAMES = 1 << 30  # What an AVI claims that was written to a pipe.
MADE_UP_BYTES = 2_000_000_000  # Some live servers claim this or more, for old players.
TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg will play a text file, as a picture of a terminal.
WHOLE_FILE = {"probesize": str(1 << 62), "analyzeduration": str(1 << 50), "max_probe_packets": "2500"}

# By itself FFmpeg starts a new stream, which PyAV never sees, where a joined recording numbers its video otherwise;
# and it passes over holes of up to 64 KB without a word.
MPEG_TS = {"merge_pmt_versions": "1", "resync_size": "1024"}

# A tag that is not UTF-8 must not stop a video. From version 19 on, PyAV sees to that itself.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}

# The options are given before the container's format is known, and PyAV 19 warns of those that it has no use for.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)

# From FFmpeg's avformat.h, since PyAV's names for them differ between its versions.
AVFMT_NOTIMESTAMPS = 0x80
AVFMT_TS_DISCONT = 0x200


def failure(name: str, cause: str, remedy: str) -> Error:
    """Raise it outside any `except` block: it would be chained to PyAV's error, which holds the password."""
    return Error(f"{_engine.without_password(name)}: {_engine.hide_passwords(name, cause)}; {remedy}")


def _address(name: str) -> tuple[str, str | None, dict[str, str]]:
    """FFmpeg's address for the source, the container to read it as, and the options."""
    if _engine.names_a_camera(name):
        return name, "v4l2", {}
    file = "file:" + _engine.local_path(name)  # FFmpeg would take the start of "12:30.mp4" for a protocol.
    if _engine.names_an_sdp_file(name):
        return file, "sdp", {"protocol_whitelist": "file,udp,rtp,srtp"}
    if _engine.names_a_stream(name):
        return name, None, {"rtsp_flags": "prefer_tcp"}
    # A playlist may name other files, but nothing on the network.
    return file, None, {"protocol_whitelist": "file,crypto,data"}


def _open(name: str, timeouts: _engine.Timeouts, more_options: dict[str, str]) -> InputContainer:
    address, kind, options = _address(name)
    is_stream = _engine.names_a_stream(name)
    timeout = ((timeouts.stall_ms + timeouts.opening_ms) / 1000, timeouts.stall_ms / 1000) if is_stream else None
    try:
        container: InputContainer = av.open(
            address,
            format=kind,
            container_options={**options, **more_options},
            timeout=timeout,
            **ANY_TAGS,
        )
        return container
    except (av.FFmpegError, ValueError) as error:
        reason = "there is no answer" if isinstance(error, av.ExitError) else getattr(error, "strerror", error)
    remedy = "check the address, and that the source is running" if is_stream else "check that it is whole and plays"
    raise failure(name, f"cannot open the video ({reason})", remedy)


def open_video(name: str, timeouts: _engine.Timeouts) -> tuple[InputContainer, VideoStream]:
    container = _open(name, timeouts, MPEG_TS)
    if not container.streams.video and os.path.isfile(name):
        # Without a header, the picture may begin long after the sound, and PyAV sees only what opening has found.
        container.close()
        container = _open(name, timeouts, WHOLE_FILE)
    video = container.streams.video[0] if container.streams.video else None
    if video is not None and video.codec_context is not None and video.codec_context.name not in TEXT_CODECS:
        return container, video
    container.close()
    raise failure(name, "there is no video in it that PyAV can decode", "check that it is the right one")


def format_name(container: InputContainer) -> str:
    return container.format.name.partition(",")[0]


def may_be_spliced(container: InputContainer) -> bool:
    """Whether it may begin between key frames, and its timestamps may start afresh, as in MPEG-TS."""
    return bool(container.format.flags & (AVFMT_TS_DISCONT | AVFMT_NOTIMESTAMPS))


def keeps_time(container: InputContainer) -> bool:
    return not container.format.flags & AVFMT_NOTIMESTAMPS and format_name(container) not in ("mpjpeg", "jpeg_pipe")


def has_length(container: InputContainer, video: VideoStream) -> bool:
    """A URL that knows its length is a file on a server, and every frame of it is wanted."""
    size = container.size or 0
    if size >= MADE_UP_BYTES and format_name(container) in ("mpjpeg", "jpeg_pipe", "mjpeg"):
        return False
    if container.duration and video.frames < MADE_UP_FRAMES:
        return True
    return 0 < size < MADE_UP_BYTES and format_name(container) not in ("hls", "dash", "sdp")  # Their size is a list's.


def frames_missing_from_avi(video: VideoStream, indexed: int, packets: int, last_dts: int) -> int:
    """`indexed`: the entries that its index had on opening."""
    if video.frames >= MADE_UP_FRAMES:
        return 0
    if indexed >= max(packets, 1):
        return indexed - packets
    # AVI counts ticks, and fills those between frames with empty chunks, which give no packet.
    ticks_each = max(1, -(-last_dts // (packets - 1))) if packets > 1 else 1
    return max(0, video.frames - 1 - last_dts) // ticks_each
