"""The service's page in Chromium, and what Chromium makes of the reply to a client that asks for nothing."""

from __future__ import annotations

import base64
import http.server
import json
import socket
import sys
import threading
from pathlib import Path

import service_rig as rig
from PIL import Image
from video_browser import Page, browser
from video_rig import require, scratch

HOSTILE = "<img src=x onerror=document.title='broken'>"
BOXES = "document.querySelectorAll('#shapes .box')"


def drop(page: Page, file: bytes) -> None:
    page.value(
        f"""{{
        const dataTransfer = new DataTransfer(), text = atob('{base64.b64encode(file).decode()}');
        dataTransfer.items.add(new File([Uint8Array.from(text, letter => letter.charCodeAt(0))], 'dropped'));
        document.body.dispatchEvent(new DragEvent('drop', {{dataTransfer, bubbles: true, cancelable: true}}));
        }}"""
    )


def choose(page: Page, control: str, value: str) -> None:
    page.value(f"byId('{control}').value = '{value}'; byId('{control}').dispatchEvent(new Event('change'))")


def drawn_edges(page: Page) -> list[float]:
    """Of the first box, as laid out, in fractions of the picture as shown."""
    script = f"JSON.stringify([{BOXES}[0], byId('picture')].map(each => each.getBoundingClientRect()))"
    box, picture = json.loads(page.value(script))
    across = [(box[edge] - picture["left"]) / picture["width"] for edge in ("left", "right")]
    return across + [(box[edge] - picture["top"]) / picture["height"] for edge in ("top", "bottom")]


def check_page(page: Page, folder: Path, photograph: Path, address: str) -> None:
    page.call("Page.navigate", url=address)
    page.expect("document.querySelectorAll('option').length == 2", f"the page at {address} lists the models")
    drop(page, photograph.read_bytes())
    page.expect_text(r"person\s+\d+%", "a dropped photograph shows its person")
    page.save(rig.ROOT / "build/service-page.png")

    # Stored on its side, as phones do. Upright, its green cell is the second of the first row.
    (folder / "cell.ppm").write_bytes(rig.cell_picture({1: (0, 255, 0)}, 40))
    exif = Image.Exif()
    exif[0x0112] = 6
    with Image.open(folder / "cell.ppm") as image:
        image.resize((480, 320)).rotate(90, expand=True).save(folder / "turned.jpg", exif=exif, quality=95)
    choose(page, "model", "cells")
    drop(page, (folder / "turned.jpg").read_bytes())
    page.expect(f"{BOXES}.length == 1 && byId('picture').naturalWidth == 480", "another model finds one cell")
    edges = zip(drawn_edges(page), (1 / 8, 2 / 8, 0, 1 / 8))
    require(all(abs(drawn - true) < 0.01 for drawn, true in edges), "its box lies on the cell of a turned picture")
    shown = page.value("byId('objects').innerText")
    require(HOSTILE in shown and page.value("document.title") == "detector", "a class's name stays text")

    choose(page, "thresh", "0.99")
    page.expect_text("0 objects", "the threshold drops the box")
    drop(page, b"no picture")
    page.expect_text("not a JPEG", "a bad file shows the service's message")


def check_unasked_reply(page: Page, cells: list[Path]) -> None:
    """A stand-in gives it to Chromium's own request, as would happen on a connection that was opened long before."""
    with rig.streaming(cells) as demo, socket.create_connection(("127.0.0.1", demo.port)) as silent:
        silent.shutdown(socket.SHUT_WR)
        with silent.makefile("rb") as stream:
            reply = stream.read(1000)
    replies = {"/unasked": reply, "/control": reply.replace(b"Content-Encoding", b"X-Nothing")}

    class StandIn(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(replies.get(self.path, b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nready"))

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page.call("Page.navigate", url=f"http://127.0.0.1:{server.server_port}/")
        page.expect_text("ready", "the stand-in's page loads")
        control, unasked = (
            page.value(f"fetch('{path}').then(r => r.text()).catch(() => '')") for path in sorted(replies)
        )
        require("frame_id" in control and unasked == "", "a page cannot read the reply to a client that asked nothing")
        server.shutdown()


def main(photograph: Path) -> None:
    with scratch() as folder, browser(folder) as page:
        cells = rig.write_cell_model(folder / "cells", (HOSTILE, "red"))
        with rig.serving("builtin", *cells) as service:
            check_page(page, folder, photograph, f"http://127.0.0.1:{service.port}/")
        with rig.serving("builtin", *cells, env={"DETECTOR_API_KEY": "sesame"}) as service:
            check_page(page, folder, photograph, f"http://127.0.0.1:{service.port}/?api_key=sesame")
            check_page(page, folder, photograph, f"http://any:sesame@127.0.0.1:{service.port}/")
        check_unasked_reply(page, cells)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
