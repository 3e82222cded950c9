"""Serve the API and the page on gunicorn."""

import logging
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from flask import Flask
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from werkzeug.serving import make_server

from qss.api.access import is_loopback
from qss.api.app import THREADS
from qss.model.errors import InvalidInput, Unavailable
from qss.service.core import Service
from qss.service.operators.address import listens_at
from qss.service.operators.tokens import is_open
from qss.settings import Settings
from qss.web.app import create_app
from qss.wiring import build_service
from qss.worker.queue import RunQueue, score_after_changes

_SWITCH_SECONDS = 0.0002
"""Beside a busy thread, a request waits this long after each query and array operation. Python's default is 5 ms."""
_LOOPBACK_OF = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
"""These stand for every address, and no link can name them."""


def serve(settings: Settings, host: str, port: int, processes: int, announce: Callable[[str], None]) -> None:
    service = build_service(settings)
    if is_open(service) and not is_loopback(host):
        raise InvalidInput(f"with no token the API listens on loopback only, not on {host}; see `qss token create`")
    if settings.redis_url:
        RunQueue(settings)  # refuses a wrong URL in one line; in the worker it would be a traceback
    try:
        # Bound here, so that a port in use is one clear line, and port 0 can be announced.
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host}:{port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # for those who connect before gunicorn is up
    port = listener.getsockname()[1]
    listens_at(service, _url(_LOOPBACK_OF.get(host, host), port))
    service.store.close()  # the worker is forked, and must not inherit connections
    announce(f"Serving {service.store.location} at {_url(host, port)}")
    _Gunicorn(service, settings, listener.detach(), processes).run()


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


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


class _OurLogs(Logger):  # type: ignore[misc]
    def setup(self, cfg: Any) -> None:
        self.error_log.propagate = True


class _Gunicorn(BaseApplication):  # type: ignore[misc]
    def __init__(self, service: Service, settings: Settings, descriptor: int, processes: int) -> None:
        self._service, self._settings = service, settings
        self._stop_scoring: Callable[[], None] = lambda: None
        self._options: dict[str, Any] = {
            "bind": f"fd://{descriptor}",
            "worker_class": "gthread",
            "workers": processes,
            "threads": THREADS,  # they share their process's mesh
            "timeout": 300,
            "graceful_timeout": 20,
            "worker_exit": lambda _arbiter, _worker: self._stop_scoring(),
            "logger_class": _OurLogs,
            "limit_request_line": 8190,
            "control_socket_disable": True,
        }
        super().__init__()

    def load_config(self) -> None:
        for name in self._options.keys() & self.cfg.settings.keys():
            self.cfg.set(name, self._options[name])

    def load(self) -> Flask:
        sys.setswitchinterval(_SWITCH_SECONDS)
        self._service.shared.coverage.in_background = True
        self._stop_scoring = score_after_changes(self._service, self._settings)
        return create_app(self._service)
