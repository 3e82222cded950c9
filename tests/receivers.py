"""A real HTTP receiver and a real SMTP server, on loopback."""

import email
import email.policy
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.controller import Controller

from tests.world import closed_port


class Receiver:
    def __init__(self):
        self.requests, self.tries, self.answer = [], 0, lambda: 204
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.tries += 1
                if (status := receiver.answer()) < 300:
                    receiver.requests.append((self.headers, body))
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self._server.server_port}"
        self.url = f"http://{self.address}/hunter2"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def route(self, events="incident"):
        return f"{{webhook: '{self.url}', events: [{events}]}}"

    def take(self):
        taken, self.requests = self.requests, []
        return [json.loads(body) for _, body in taken]

    def events(self):
        return [f"{one['domain']} {one['event'].partition('.')[2]}" for one in self.take()]


class MailServer:
    def __init__(self):
        self.messages, self.recipients, self.refusals = [], [], {}
        self.port = int(closed_port().rpartition(":")[2])
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):  # noqa: N802 (aiosmtpd's name)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        self.recipients += envelope.rcpt_tos
        return "250 OK"

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    @property
    def url(self):
        return f"mailto://127.0.0.1:{self.port}?from=qss@example.com"

    def route(self, to):
        return f"'{self.url}&to={to}@example.com'"

    def take(self):
        taken, self.messages = self.messages, []
        return taken
