"""Mails an owner through the operator's one mail server. An owner's address never becomes part of a URL."""

from collections.abc import Mapping, Sequence
from typing import Any

from qss.alerts.routes import Route
from qss.alerts.services import apprise_service, send
from qss.alerts.shortening import Wording
from qss.model.addresses import address_of, is_within
from qss.model.errors import InvalidInput, Unavailable
from qss.model.outbox import Alerting, Failure, Message
from qss.scoring.mesh import Mesh

OWNERS = "(owners)/mail"
"""The outbox's destination for all owners. A message's key is its address, so one person's wait delays no other."""

_SCHEMES = ("mailto://", "mailtos://")


class OwnerChannel:
    batch_size = 1

    def __init__(self, alerting: Alerting) -> None:
        self._alerting = alerting

    def send(self, messages: Sequence[Message]) -> dict[int, Failure]:
        return {message.id: failure for message in messages if (failure := self._send(message.key, message.payload))}

    def _send(self, address: str, payload: dict[str, Any]) -> Failure | None:
        if address_of(address) != address or not is_within(address, self._alerting.mail_domains):
            return Failure(f"{address} is not an address in QSS_MAIL_DOMAINS", permanent=True)
        try:
            service = mail_service(self._alerting.mail_url or "")
        except InvalidInput as error:
            raise Unavailable(str(error)) from None  # the operator can mend it, so the messages wait
        service.targets = [(False, address)]
        if not (answers := send(service, Wording(payload["title"], payload["text"]), payload["event"])):
            return None
        answer = answers[0]
        if answer.is_to_recipient or answer.fault == "message":
            return Failure(f"the mail to {address} was refused ({answer.words})", permanent=answer.fault != "passing")
        raise Unavailable(f"the mail server did not take the message ({answer.words})")


def mail_service(url: str) -> Any:
    """Apprise's sender for QSS_MAIL_URL. No error quotes the URL, which may hold a password."""
    try:
        service = apprise_service(url) if url.lower().startswith(_SCHEMES) else None
    except InvalidInput:
        service = None
    if service is None:
        raise InvalidInput("QSS_MAIL_URL is not a URL such as mailtos://USER:PASSWORD@HOST?from=qss@example.com")
    if _recipients(service) - {service.from_addr[1].lower()}:  # with none, apprise writes to the sender
        raise InvalidInput("QSS_MAIL_URL names a recipient, and must not: each mail goes to one owner")
    return service


def route_recipients(route: Route, environment: Mapping[str, str]) -> set[str]:
    """Whom a route mails, in lower case. Nobody, if it is no mail route or cannot be read here."""
    try:
        address = route.resolved(environment)
        return _recipients(apprise_service(address)) if address.lower().startswith(_SCHEMES) else set()
    except InvalidInput:
        return set()


def owners_to_mail(mesh: Mesh, node: int) -> Sequence[str]:
    """A dataset's own owners. The policy's are added only where it has not said how their domain is told."""
    entry = mesh.catalog[node]
    section = mesh.policy.domains.get(entry.domain)
    has_its_way = mesh.policy.defaults.notify or (section and "notify" in section.model_fields_set)
    return entry.owners if has_its_way else mesh.owners(node)


def _recipients(service: Any) -> set[str]:
    return {one.lower() for one in (*(address for _, address in service.targets), *service.cc, *service.bcc)}
