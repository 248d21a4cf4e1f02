"""Clients of -json_port that never read give up their places after the documented 10 s, however little is sent."""

from __future__ import annotations

import socket
from contextlib import ExitStack, closing

import service_rig as rig
from video_rig import request, require, scratch, wait_until


def status(service: rig.Service) -> int:
    with closing(service.connect()) as connection:
        connection.request("GET", "/")
        with connection.getresponse() as response:
            return response.status


with scratch() as folder, rig.streaming(rig.write_cell_model(folder / "cells")) as demo:
    for manner in ("ask", "ask for nothing"):
        with ExitStack() as clients:
            for _ in range(80):  # Over 64, since the first look at the port may overtake some and take a place.
                address = ("127.0.0.1", demo.port)
                clients.enter_context(request(demo.port) if manner == "ask" else socket.create_connection(address))
            wait_until(lambda: status(demo) == 503, "the port is full")
            seconds = wait_until(lambda: status(demo) == 200, "a place is free")
            require(8 < seconds < 16, f"clients that {manner} and never read are dropped after {seconds:.1f} s")
