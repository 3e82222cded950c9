"""A receiver for the domains' alerts, on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.mesh.documents import RECEIVER


class _Server(ThreadingHTTPServer):
    request_queue_size = 128  # the domains are told at once, and a dropped connection would cost a second


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def receiving_alerts() -> Iterator[dict[str, str]]:
    """Yields the setting that sends the mesh's alerts here."""
    with _Server(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield {RECEIVER: f"http://127.0.0.1:{server.server_port}"}
        finally:
            server.shutdown()
