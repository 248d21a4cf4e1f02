"""Headless Chromium, which can reach only loopback."""

from __future__ import annotations

import base64
import json
import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from video_rig import require, wait_until

FLAGS = (
    "--headless --remote-debugging-pipe --no-sandbox --disable-gpu --disable-dev-shm-usage --window-size=1200,700 "
    "--no-first-run --no-proxy-server --disable-background-networking --disable-component-update --disable-sync "
    "--disable-breakpad --autoplay-policy=no-user-gesture-required --allow-file-access-from-files"
)
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


class Page:
    """Chromium's DevTools protocol, which on a pipe is JSON messages that end in a zero byte."""

    def __init__(self, commands: BinaryIO, replies: int) -> None:
        self.commands, self.replies, self.unread, self.count = commands, replies, b"", 0
        self.session: dict[str, str] = {}
        self.events: list[Any] = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)

    def call(self, method: str, **params: object) -> Any:
        self.count += 1
        message = {"id": self.count, "method": method, "params": params, **self.session}
        self.commands.write(json.dumps(message).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                data = os.read(self.replies, 1 << 20)
                if not data:
                    require(False, "Chromium runs")
                self.unread += data
            text, _, self.unread = self.unread.partition(b"\0")
            if (reply := json.loads(text)).get("id") == self.count:
                return reply["result"]
            self.events.append(reply)

    def value(self, script: str) -> Any:
        return self.call("Runtime.evaluate", expression=script, awaitPromise=True)["result"].get("value")

    def expect(self, script: str, what: str) -> None:
        wait_until(lambda: self.value(script), what)
        print("ok: " + what, flush=True)

    def expect_text(self, pattern: str, what: str) -> None:
        wait_until(lambda: re.search(pattern, self.value("document.body.innerText") or ""), what)
        print("ok: " + what, flush=True)

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextmanager
def browser(folder: Path) -> Iterator[Page]:
    # It takes commands on descriptor 3 and replies on 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", *FLAGS.split()]
    command += [ONLY_LOOPBACK, f"--user-data-dir={folder / 'profile'}"]
    # It ends when its commands do.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        with open(process.stdin.fileno(), "wb", buffering=0, closefd=False) as commands:
            yield Page(commands, process.stdout.fileno())
