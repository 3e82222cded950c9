"""Chat services on loopback. Each reads what apprise posts to it, and enforces the real one's limit."""

import html
import json
import re
import threading
from collections.abc import Callable
from typing import NamedTuple

from werkzeug import Request, Response
from werkzeug.serving import make_server


def utf16(text):
    return len(text.encode("utf-16-le")) // 2


def slack_blocks(post):
    header, section = (block["text"]["text"] for block in post["attachments"][0]["blocks"][:2])
    return len(header) <= 150 and len(section) <= 3000 and html.unescape(section)


def slack(post):
    return html.unescape(post["attachments"][0]["text"][:4000])


def teams(post):
    body = post["attachments"][0]["content"]["body"][-1]["text"]
    return len(json.dumps(post)) <= 28_000 and re.sub(r"\\(.)", r"\1", body)


def discord(post):
    return utf16(post["content"]) <= 2000 and post["content"]


def telegram(post):
    parsed = html.unescape(re.sub("<[^>]+>", "", post["text"])).replace("\xa0", " ").replace("\r", "")
    return utf16(parsed) <= 4096 and parsed


def pagerduty(post):
    return len(post["payload"]["summary"]) <= 1024 and post["payload"]["summary"]


class Service(NamedTuple):
    address: str
    read: Callable
    """The text that people see, or False if the post is over the limit."""


SERVICES = {
    "slack": Service("slack://T0/B0/secret/#data", slack),
    "slack blocks": Service("slack://T0/B0/secret/#data?blocks=yes", slack_blocks),
    "teams": Service("workflows://{address}/flow/signature", teams),
    "discord": Service("discord://1234567890/secret", discord),
    "telegram": Service("tgram://123456789:secret/100", telegram),
    "pagerduty": Service("pagerduty://routing@secret", pagerduty),
}


class Chat:
    def __init__(self):
        self.read, self.answer, self.taken, self.tries = None, lambda post: None, [], 0
        self._server = make_server("127.0.0.1", 0, Request.application(self._respond))
        self.address = f"127.0.0.1:{self._server.server_port}"

    def _respond(self, request):
        self.tries += 1
        post = json.loads(request.data)
        if refusal := self.answer(post):
            return Response(*refusal)
        if not (text := self.read(post)):
            return Response("too long", 400)
        self.taken.append((post.get("channel") or post.get("chat_id"), text))
        return Response('{"ok":true}' if "postMessage" in request.path else "ok")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    @property
    def texts(self):
        return [text for _, text in self.taken]
