"""Tells from a receiver's answer whether sending a message again can help."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, NamedTuple

Fault = Literal["message", "address", "passing"]
"""What is wrong: this message, for good; the address or its credentials, until mended; or something that will pass."""

# Apprise returns only that it failed, so the answers are read from its log. Some entries quote the alert, so each
# pattern holds to the start or end of an entry that does not.
_HTTP = re.compile(r"error=(\d{3})\.?$")
_SMTP = re.compile(r"Socket Exception: (\{.*?)?\((\d{3}), b['\"]")
_SMTP_SESSION = "Connection error while submitting email"  # the next entry answers the greeting or the login
_SMTP_COPY = re.compile(r"SMTP recipient \S+ was refused: (\d{3})")
_SLACK_REFUSAL = re.compile(r'Response Details:\s+b.\{"ok": ?false, ?"error": ?"(msg_\w*too_long|invalid_blocks)"')


class Answer(NamedTuple):
    fault: Fault
    words: str
    """Safe to show: it quotes neither the address nor the reply."""
    reached_others: bool = False
    """One mail went to several, and some took it. Apprise does not record which."""
    is_to_recipient: bool = False
    """A mail server said it of the mailbox, and not of the session or the message."""


def http_fault(status: int) -> Fault:
    if status in (408, 429) or status >= 500:
        return "passing"
    return "message" if status >= 400 and status not in (401, 403, 404) else "address"


def answers_in(log: Iterable[tuple[str, str]]) -> list[Answer]:
    """What the receivers that failed answered, from the level and text of each entry in apprise's log."""
    answers = []
    for (_, previous), (level, entry) in pairwise([("", ""), *log]):
        if level == "WARNING" and (found := _HTTP.search(entry)):
            answers.append(Answer(http_fault(int(found[1])), f"HTTP {found[1]}"))
        elif found := _SLACK_REFUSAL.match(entry):  # its Web API refuses with HTTP 200
            answers[-1:] = [Answer("message", found[1])]
        elif found := _SMTP.match(entry):
            recipient, code = found.groups()
            to_message = not recipient and not previous.startswith(_SMTP_SESSION)
            answers.append(Answer(_smtp_fault(int(code), to_message), f"SMTP {code}", is_to_recipient=bool(recipient)))
        elif found := _SMTP_COPY.match(entry):
            answers.append(Answer("address", f"SMTP {found[1]}", reached_others=True))
        elif entry.startswith("Socket Exception: "):
            answers.append(Answer("passing", "no answer"))
    return answers


def _smtp_fault(code: int, to_message: bool) -> Fault:
    if code < 500:
        return "passing"
    return "message" if code in (550, 552, 554) and to_message else "address"
