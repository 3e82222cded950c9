"""Owners whom no alert would reach."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from qss.doctor.wording import some
from qss.documents.reports import Finding
from qss.model.addresses import address_of, is_within
from qss.model.outbox import Alerting
from qss.model.words import count
from qss.scoring.mesh import Mesh

_LONGEST_SHOWN = 80


def untold_owners(
    mesh: Mesh, alerting: Alerting, owners_of: Callable[[int], Sequence[str]], routed: Callable[[str], Collection[str]]
) -> Iterator[Finding]:
    """`routed` gives the addresses that a domain's routes mail."""
    untold: dict[str, list[str]] = defaultdict(list)
    skipped: dict[str, list[str]] = defaultdict(list)
    for node, entry in mesh.catalog.items():
        for owner in owners_of(node) if mesh.listed[node] else ():
            address = address_of(owner)
            if address and address in routed(entry.domain):
                continue
            if address and not alerting.mail_url:
                untold[address].append(entry.id)
            elif alerting.mail_url and not (address and is_within(address, alerting.mail_domains)):
                skipped[owner].append(entry.id)
    if untold:
        message = (
            f"nobody would tell {count(len(untold), 'owner')} of an incident: {some(sorted(untold))}. "
            "Set QSS_MAIL_URL to mail each one; a route in the policy mails only the recipients that it names"
        )
        datasets = [ids[0] for ids in untold.values()][:10]
        yield Finding(code="owners_not_told", level="note", message=message, datasets=datasets)
    for owner, ids in sorted(skipped.items()):
        why = "is outside QSS_MAIL_DOMAINS" if address_of(owner) else "is not one mail address"
        message = f"the owner {owner[:_LONGEST_SHOWN]!r} of {some(ids)} {why}, and so is not mailed"
        yield Finding(code="owner_not_mailed", level="warning", message=message, datasets=ids[:10])
