"""Serve the API on gunicorn."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from werkzeug.serving import make_server

from qss.api.access import is_loopback
from qss.api.app import create_app
from qss.model.errors import InvalidInput, Unavailable
from qss.service.background import BackgroundScorer
from qss.service.core import Service
from qss.service.tokens import is_open


def serve(service: Service, host: str, port: int, announce: Callable[[str], None]) -> None:
    if is_open(service) and not is_loopback(host):
        raise InvalidInput(f"with no token the API listens on loopback only, not on {host}; see `qss token create`")
    service.store.close()  # the worker is forked, and must not inherit connections
    try:
        # Bound here, so that a port in use is one clear line, and port 0 can be announced.
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # for those who connect before gunicorn is up
    announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    _Gunicorn(service, listener.detach()).run()


@contextmanager
def serving_in_thread(service: Service) -> Iterator[str]:
    """The API on a free loopback port, for as long as the block runs. Yields its address."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, create_app(service), threaded=True)
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, service: Service, descriptor: int) -> None:
        self._service = service
        self._options: dict[str, Any] = {
            "bind": f"fd://{descriptor}",
            "worker_class": "gthread",
            "threads": 16,  # threads, not processes: they share one mesh
            "timeout": 300,
            "graceful_timeout": 10,
            "limit_request_line": 8190,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name in self._options.keys() & self.cfg.settings.keys():
            self.cfg.set(name, self._options[name])

    def load(self) -> Flask:
        BackgroundScorer(self._service).start()
        return create_app(self._service)
