"""The server's address, for links in alerts. It never comes from a request, whose Host header anyone can choose."""

import socket
from dataclasses import replace
from urllib.parse import urlsplit

from sqlalchemy import Connection

from qss.model.outbox import DEFAULT_URL
from qss.service.core import Service
from qss.store.database import note_server_url, server_url


def listens_at(service: Service, url: str) -> None:
    """Have this server's links name this address, if no public one is set.

    So will those that commands and workers write, unless an earlier server on the store still listens.
    """
    if service.alerting.public_url:
        return
    service.alerting = replace(service.alerting, own_url=url)
    with service.store.read() as db:
        earlier = server_url(db)
    if earlier and (earlier == url or _is_listening(earlier)):
        return
    with service.store.write() as db:
        note_server_url(db, url)


def for_links(service: Service, db: Connection) -> str:
    return (service.alerting.public_url or service.alerting.own_url or server_url(db) or DEFAULT_URL).rstrip("/")


def _is_listening(url: str) -> bool:
    address = urlsplit(url)
    try:
        with socket.create_connection((address.hostname, address.port or 80), timeout=1):
            return True
    except OSError:
        return False
