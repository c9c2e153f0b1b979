"""A tunnel on loopback that can crawl, stall and drop, as one to a robot on poor Wi-Fi does."""

import math
import socket
import socketserver
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Tunnel(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), Connection)
        self.far_port = urlsplit(url).port
        self.url = f"http://127.0.0.1:{self.server_address[1]}{urlsplit(url).path}"
        self.is_flowing = threading.Event()
        self.is_flowing.set()
        self.dropped: bytes | None = None
        self.bytes_per_second = math.inf
        # All connections share the one line.
        self.line = threading.Lock()
        self.presses_answered = threading.Semaphore(0)

    def stall(self) -> None:
        """Keeps all bytes until `mend`, and then delivers them, also those of a browser that has hung up."""
        self.is_flowing.clear()

    def drop(self, containing: str = "") -> None:
        """Hangs up on each request that contains the text."""
        self.dropped = containing.encode()

    def mend(self) -> None:
        self.dropped = None
        self.is_flowing.set()


class Connection(socketserver.BaseRequestHandler):
    server: Tunnel

    def handle(self) -> None:
        with suppress(OSError):
            start = self.request.recv(1 << 16)
            if not start or (self.server.dropped is not None and self.server.dropped in start):
                return
            self.server.is_flowing.wait()
            with socket.create_connection(("127.0.0.1", self.server.far_port)) as far:
                far.sendall(start)
                threading.Thread(target=self.pump, args=(self.request, far), daemon=True).start()
                self.pump(far, self.request)
            if b"api/press" in start:
                self.server.presses_answered.release()

    def pump(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(1 << 14):
                self.server.is_flowing.wait()
                with self.server.line:
                    time.sleep(len(data) / self.server.bytes_per_second)
                sink.sendall(data)


@contextmanager
def tunnel_to(url: str) -> Iterator[Tunnel]:
    with Tunnel(url) as tunnel:
        threading.Thread(target=tunnel.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield tunnel
        finally:
            tunnel.mend()
            tunnel.shutdown()
