"""One run with a camera through FFmpeg, the same through GStreamer, a server that never answers and a steady source.

The camera's server freezes, thaws, is restarted and freezes again, and SIGTERM comes during that stall. All the while
the libraries are asked for their logs. A second run has a camera that refuses TCP.
"""

from __future__ import annotations

import base64
import json
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

import video_rig as rig
from video_rig import PASSWORD, USER, require, wait_until

CAMERAS, DEAD, STEADY = (1, 2), 3, 4
LOGS = {
    "OPENCV_LOG_LEVEL": "DEBUG",
    "OPENCV_VIDEOIO_DEBUG": "1",
    "DETECTOR_FFMPEG_LOG": "debug",
    "GST_DEBUG": "rtspsrc:5,GST_PIPELINE:5",
}


def status(port: int, source: int) -> dict[str, Any]:
    with rig.request(port, "/status") as client, client.makefile("rb") as reply:
        sources = json.loads(reply.read().partition(b"\r\n\r\n")[2])["sources"]
    return next((each for each in sources if each["source"] == source), {"state": "", "frames": 0})


def frames_in(video: Path) -> int:
    command = ["ffprobe", "-v", "error", "-count_frames", "-show_entries", "stream=nb_read_frames", "-of", "csv=p=0"]
    return int(subprocess.check_output([*command, str(video)]))


def rtp_receivers(pid: int) -> int:
    count = 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(OSError):  # The thread has just ended.
            count += "rtpjitter" in (task / "comm").read_text()
    return count


def check_udp() -> None:
    with rig.scratch() as folder, rig.rtsp_server(transport="UDP") as (_, port):  # noqa: SIM117
        with rig.demo(folder, *rig.write_cell_model(folder), rig.rtsp_url(port), "-json_port", 0) as demo:
            client = rig.JsonClient(demo.port("JSON"))
            what = "a camera that offers only UDP plays"
            wait_until(lambda: any(rig.time_of_frame(frame) is not None for _, frame in client.frames), what)
            require(demo.end() == -signal.SIGTERM, what)


def check_outages() -> None:
    with rig.scratch() as folder, rig.rtsp_server() as (server, port), socket.create_server(("127.0.0.1", 0)) as mute:
        inputs = (
            rig.rtsp_url(port),
            f"rtspsrc location=rtsp://127.0.0.1:{port}/clock user-id={USER} user-pw={PASSWORD} protocols=tcp latency=0 "
            "! rtph264depay ! h264parse ! openh264dec ! videoconvert ! appsink sync=false",
            f"http://127.0.0.1:{mute.getsockname()[1]}/video?user={USER}&password={PASSWORD}",
            "videotestsrc is-live=true ! video/x-raw,format=BGR,width=64,height=64,framerate=10/1 ! appsink",
        )
        outputs = ("-json_port", 0, "-mjpeg_port", 0, "-out", "r.json", "-out_filename", "r.mp4")
        with rig.demo(
            folder, *rig.write_cell_model(folder), *inputs, *outputs, "-stall_sec", 2, variables=LOGS
        ) as demo:
            client, page = rig.JsonClient(demo.port("JSON")), demo.port("MJPEG")

            def cameras_are(state: str, when: str) -> None:
                what = f"both cameras are {state} {when}"
                seconds = wait_until(lambda: all(status(page, each)["state"] == state for each in CAMERAS), what)
                before = status(page, STEADY)["frames"]
                wait_until(lambda: status(page, STEADY)["frames"] > before + 3, "the steady source goes on")
                print(f"ok: {what} ({seconds:.1f} s), and the steady source goes on", flush=True)

            cameras_are("playing", "at the start")
            server.send_signal(signal.SIGSTOP)
            cameras_are("reconnecting", "after the server froze")
            server.send_signal(signal.SIGCONT)
            cameras_are("playing", "after it thawed")
            server.kill()
            cameras_are("reconnecting", "after it was killed")
            with rig.rtsp_server(port) as (server, _):
                cameras_are("playing", "after its restart")
                wait_until(lambda: rtp_receivers(demo.process.pid) == 1, "the stalled GStreamer pipelines are gone")
                require(status(page, DEAD)["state"] == "connecting", "the mute server is still awaited")
                server.send_signal(signal.SIGSTOP)
                cameras_are("reconnecting", "after it froze again")
                require(demo.end() == -signal.SIGTERM, "SIGTERM ends the run during the stall")
            client.join()

        results = json.loads(demo.text("r.json"))
        served = json.loads(client.body)
        require(
            served and served == results[-len(served) :],
            f"the file and the port hold valid JSON: {len(results)} frames",
        )
        for source in (*CAMERAS, STEADY):
            count = sum(frame["source"] == source for frame in results)
            require(frames_in(folder / f"r-{source}.mp4") == count > 0, f"r-{source}.mp4 plays all its {count} frames")
        log = demo.text("stderr")
        require("user-pw=***" in log and "GST_PIPELINE" in log and "[rtsp @" in log, "the libraries logged")
        written = log + demo.text("stdout") + demo.text("r.json")
        secrets = (PASSWORD, base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode())
        leaks = [line for line in written.splitlines() if any(secret in line for secret in secrets)]
        require(not leaks, f"no password is in {len(written)} characters of output {leaks[:3] or ''}")


if __name__ == "__main__":
    check_outages()
    check_udp()
