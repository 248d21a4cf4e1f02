"""Many clients from one thread, which costs the server's cores little."""

from __future__ import annotations

import asyncio
import itertools
import re
import time
from collections.abc import Callable
from typing import NamedTuple


class Answer(NamedTuple):
    status: int
    head: bytes
    body: bytes


Hear = Callable[[int, Answer], None]


class Clients:
    """Posts the pictures in turn to /detect, over connections that are kept while the server keeps them."""

    def __init__(self, port: int, pictures: list[bytes], hear: Hear) -> None:
        start = b"POST /detect HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
        self.port, self.hear = port, hear
        self.requests = itertools.cycle(enumerate(start % len(picture) + picture for picture in pictures))
        self.idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def post(self) -> None:
        index, request = next(self.requests)
        reader, writer = self.idle.pop(0) if self.idle else await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head.lower())[0]))
        self.hear(index, Answer(int(head.split()[1]), head, body))
        writer.close() if b"connection: close" in head.lower() else self.idle.append((reader, writer))

    def close(self) -> None:
        while self.idle:
            self.idle.pop()[1].close()

    def closed_loop(self, clients: int, requests: int) -> float:
        """Each client asks again once it has its answer. Returns the requests a second."""
        left = iter(range(requests))

        async def client() -> None:
            for _ in left:
                await self.post()

        async def run() -> None:
            await asyncio.gather(*(client() for _ in range(clients)))
            self.close()

        start = time.perf_counter()
        asyncio.run(run())
        return requests / (time.perf_counter() - start)

    def open_loop(self, rate: float, requests: int) -> float:
        """Requests start on time, whatever became of the earlier ones. Returns the rate that was reached."""

        async def run() -> float:
            start = time.perf_counter()
            posts = []
            for index in range(requests):
                await asyncio.sleep(start + index / rate - time.perf_counter())
                posts.append(asyncio.ensure_future(self.post()))
            reached = requests / (time.perf_counter() - start)
            await asyncio.gather(*posts)
            self.close()
            return reached

        return asyncio.run(run())
