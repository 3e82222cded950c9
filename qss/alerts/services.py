"""Sends an alert through apprise: within the service's limit, and to each recipient once."""

import hashlib
import sys
from functools import partial
from typing import Any

from qss.alerts.apprise_log import private_log
from qss.alerts.faults import Answer, answers_in
from qss.alerts.routes import WEEKLY_REPORT
from qss.alerts.shortening import Wording, shortened
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Failure
from qss.model.words import cut

_SAFE_LENGTH = 4_000
"""Slack advises no more, and cuts off what is far longer. In Teams this is under its 28 kB, however it is escaped."""
_LENGTH_AFTER_REFUSAL = 500
_TITLE_MARKUP = 16  # what apprise puts around a title that it moves into the body

# These get the weekly report. Dozens of apprise's others page or ring somebody, and it keeps adding more.
_MAIL = "Email Brevo MailerSend Mailgun Office365 Postmark Resend SendGrid SendPulse SES SMTP2Go SparkPost"
_CHAT = "Discord Feishu GoogleChat Lark Matrix Mattermost RocketChat Slack Telegram WebexTeams Workflows Zoom Zulip"
_FOR_REPORTS = {f"Notify{name}" for name in f"{_MAIL} {_CHAT} JSON Form XML".split()}


def apprise_service(address: str) -> Any:
    import apprise  # slow to import, and most runs send nothing

    # A redirect could lead from a host that the operator allowed to one that they did not.
    asset = apprise.AppriseAsset(app_id="QSS", http_redirects=False)
    with private_log():
        service = apprise.Apprise.instantiate(address, asset=asset)
    if service is None:
        raise InvalidInput("apprise cannot use this address; for a plain URL, write {webhook: URL}")
    return service


def takes_reports(service: object) -> bool:
    """Whether a service of apprise is mail, a team's chat or a plain POST."""
    return type(service).__name__ in _FOR_REPORTS


def notify(address: str, payload: dict[str, Any]) -> Failure | None:
    """Send the alert, and note in its payload whom it reached. Raises Unavailable if the route as a whole is down."""
    service, told = apprise_service(address), payload.setdefault("told", [])
    if payload["event"] == WEEKLY_REPORT and not takes_reports(service):
        problem = "this service may page somebody, so it gets no report"
        return Failure(f"{problem}; set the route's variable where scoring runs, and none is queued", permanent=True)
    if service.overflow_mode == "split":  # the address asks apprise for the whole text, in parts
        return _outcome(send(service, Wording(payload["title"], payload["text"]), payload["event"]), told)
    _skip_those_told(service, told)
    wording = _within(_limit(service), service, payload)
    answers = send(service, wording, payload["event"])
    # Apprise does not know every limit: a server of one's own sets its own, and some count bytes.
    refused = any(one.fault == "message" and one.words.startswith("HTTP") for one in answers)
    if refused and (brief := _within(min(_limit(service), _LENGTH_AFTER_REFUSAL), service, payload)) != wording:
        answers = send(service, brief, payload["event"])
    return _outcome(answers, told)


def _outcome(answers: list[Answer], told: list[str]) -> Failure | None:
    if not answers:
        return None
    faults, words = {one.fault for one in answers}, ", ".join(sorted({one.words for one in answers}))
    would_repeat = any(one.reached_others for one in answers)
    if told or would_repeat:  # so the route works, and one recipient that is gone must not stop it
        permanent = would_repeat or "passing" not in faults
        return Failure(f"only some recipients took the message ({words})", permanent)
    if "message" in faults and "passing" not in faults:
        return Failure(f"the service refused the message ({words})", permanent=True)
    raise Unavailable(f"the service did not take the message ({words})")


def send(service: Any, wording: Wording, event: str) -> list[Answer]:
    """Returns the answers of the recipients that did not take it."""
    from apprise import Apprise, NotifyFormat, NotifyType

    tone = NotifyType.SUCCESS if event in ("incident.cleared", "incident.improved") else NotifyType.FAILURE
    tone = NotifyType.INFO if event in ("test", WEEKLY_REPORT) else tone
    # Declared as text, so that apprise escapes it for the services that read HTML or Markdown.
    with private_log() as log:
        taken = Apprise(service).notify(wording.body, wording.title, tone, NotifyFormat.TEXT)
    return [] if taken else answers_in(log) or [Answer("passing", "no reason given")]


def _skip_those_told(service: Any, told: list[str]) -> None:
    """Keep apprise's record of recipients in `told`, since its own ends with the call. It holds digests, not names."""

    def digest(recipient: object) -> str:
        return hashlib.sha256(repr(recipient).encode()).hexdigest()[:16]

    service.is_delivered = lambda recipient, per_message=False: digest(recipient) in told
    service.mark_delivered = lambda recipient, per_message=False: told.append(digest(recipient))


def _limit(service: Any) -> int:
    """How long a body may be. By default apprise knows, but sends any length."""
    from apprise import NotifyBase

    known: int = service.body_maxlen
    if known == NotifyBase.body_maxlen:  # it knows of none, as for e-mail
        return sys.maxsize
    true_limits = {"NotifySlack": min(known, _SAFE_LENGTH), "NotifyWorkflows": _SAFE_LENGTH}
    return true_limits.get(type(service).__name__, known)


def _within(limit: int, service: Any, payload: dict[str, Any]) -> Wording:
    title = cut(payload["title"], service.title_maxlen) if service.title_maxlen > 0 else payload["title"]
    root = payload.get("incident", {}).get("dataset", "")
    return shortened(Wording(title, payload["text"]), root, partial(_fits, service, limit))


def _fits(service: Any, limit: int, wording: Wording) -> bool:
    """Whether it is within the limit once escaped. An emoji counts twice, as it does in Telegram."""
    from apprise.conversion import convert_between

    text = wording.body
    if service.title_maxlen <= 0 or service.overflow_amalgamate_title:
        text, limit = f"{wording.title}\n{text}", limit - _TITLE_MARKUP
    markup = service.resolve_format("text")
    converted = convert_between("text", markup, text)  # type: ignore[no-untyped-call]
    escaped = service.dialect_convert(converted, markup)
    too_many_lines = 0 < service.body_max_line_count <= text.count("\n")
    return len(escaped.encode("utf-16-le", "surrogatepass")) // 2 <= limit and not too_many_lines
