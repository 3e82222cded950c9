"""Writes an alert for reading on a phone: the point in the title, short lines, and the link last."""

from collections.abc import Iterator, Sequence

from qss.alerts.alert import SHOWN, Alert, News
from qss.alerts.names import LONGEST_NAME, for_title, inert, short
from qss.documents.causes import Cause
from qss.documents.failures import detail_lines, held_words
from qss.documents.stewardship import IncidentSummary
from qss.model.words import count, cut

_VERBS: dict[News, str] = {
    "opened": "is failing",
    "worsened": "got worse",
    "improved": "fails only warnings now",
    "cleared": "has cleared",
    "reminded": "is still open, and nobody has acknowledged it",
    "recovering": "is fixed, and what was built from it must be rebuilt",
    "explained": "has a likely cause upstream",
    "rejected": "was rejected: send a new batch",
}


def title(alert: Alert) -> str:
    root = for_title(alert.root.dataset, f"incident {alert.root.id}")
    if alert.own:
        news, incident = min(alert.own, key=lambda pair: (f"incident.{pair[0]}" != alert.event, pair[1].id))
        if f"incident.{news}" == alert.event:
            echo = f", after {root}" if incident.id != alert.root.id and news == "opened" else ""
            return f"[QSS] {for_title(incident.dataset, 'A dataset')} {_verb(news, incident)}{echo}"
    if asked := _asked(alert):
        return f"[QSS] {_is_it_the_cause(asked[0], for_title(asked[0].dataset, 'a dataset of yours'), root)}"
    if alert.owner and alert.fallen_count == 1:
        scores = alert.fallen[0][0]
        return f"[QSS] {for_title(scores.dataset, 'A dataset of yours')} is {scores.status} because of {root}"
    if alert.fallen:
        return f"[QSS] {_count(alert.fallen_count)} of {for_title(alert.domain, 'yours')} fell because of {root}"
    if alert.still_low:
        return f"[QSS] {_count(alert.recovered)} recovered, {alert.still_low:,} still below a threshold"
    return (
        f"[QSS] {root} has cleared" if alert.root.state == "cleared" else f"[QSS] {_count(alert.recovered)} recovered"
    )


def body(alert: Alert, link: str) -> str:
    paragraphs = [list(part(alert)) for part in (_own, _question, _fallen, _cause, _held, _origin, _advice, _why_you)]
    return "\n\n".join("\n".join(map(inert, lines)) for lines in [*paragraphs, [link]] if lines)


def inert_lines(text: str) -> str:
    return "\n".join(map(inert, text.split("\n")))


def _own(alert: Alert) -> Iterator[str]:
    for news, incident in alert.own[:SHOWN]:
        yield f"{short(incident.dataset)} {_verb(news, incident)}."
        if incident.state != "recovering" and news not in ("cleared", "improved"):
            yield from _failures(alert, incident)
            if incident.anomalies and incident.echoes:
                yield f"That may be why {short(incident.echoes[0])} went wrong, which is built from it."
    yield from _more(len(alert.own))
    if alert.reach:
        domains = ", ".join(f"{domain} {number:,}" for domain, number in list(alert.reach.items())[:8])
        yield f"It reaches {_count(sum(alert.reach.values()))}: {domains}{', ...' * (len(alert.reach) > 8)}."


def _question(alert: Alert) -> Iterator[str]:
    """What the owner of a likely cause is told."""
    root = alert.root
    for cause in _asked(alert):
        stop = "." if cause.certainty == "likely" else ""
        yield _is_it_the_cause(cause, short(cause.dataset), short(root.dataset)) + stop
        yield from _evidence(cause.evidence)
    if alert.asked:
        yield f"{short(root.dataset)} is in {root.domain}."
        yield from _failures(alert, root)
        yield f"Ask: {_whom(root)}"


def _is_it_the_cause(cause: Cause, name: str, root: str) -> str:
    """Thin evidence is put as a question."""
    if cause.certainty == "likely":
        return f"{name} is the likely cause of what went wrong on {root}"
    return f"Could {name} be the cause of what went wrong on {root}?"


def _origin(alert: Alert) -> Iterator[str]:
    """Where the root's fault began, for those who are not asked about it."""
    root = alert.root
    if alert.is_good_news or not alert.causes or root.state not in ("open", "acknowledged"):
        return
    cause = alert.causes[0]
    began = "most likely began" if cause.certainty == "likely" else "may have begun"
    if not alert.asked and cause.dataset != root.dataset:
        yield f"The fault {began} on {short(cause.dataset)}, which belongs to {_whom(cause)}."
        yield from _evidence(cause.evidence) if alert.own else ()
    elif not alert.asked and alert.own:
        yield f"The fault {began} on {short(root.dataset)} itself."
        yield from _evidence(cause.evidence[1:])  # the first repeats what has failed


def _fallen(alert: Alert) -> Iterator[str]:
    if alert.fallen:
        yield f"{_count(alert.fallen_count)} fell below a threshold:"
    for scores, cause in alert.fallen[:SHOWN]:
        via = "" if cause in (alert.root.dataset, scores.dataset) else f", through {short(cause)}"
        yield f"- {short(scores.dataset)}: {scores.status}, trust {scores.trust_score or 0:.2f}{via}"
    yield from _more(alert.fallen_count)


def _cause(alert: Alert) -> Iterator[str]:
    root, its_own = alert.root, {incident.id for _, incident in alert.own}
    if root.state == "cleared" and root.id not in its_own:
        yield f"The cause, {short(root.dataset)}, has cleared."
    if alert.note:
        yield alert.note
    if alert.recovered or alert.still_low:
        yield f"Well again: {_count(alert.recovered)}." + f" Still low: {alert.still_low:,}." * bool(alert.still_low)
    names_the_root = not alert.is_good_news and root.state != "cleared" and not alert.asked
    causes = [root] * names_the_root + alert.other_causes[:2]
    for cause in (cause for cause in causes if cause.id not in its_own):
        yield f"Cause: {short(cause.dataset)}, in {cause.domain}."
        yield from _failures(alert, cause)
        yield f"Ask: {_whom(cause)}"


def _held(alert: Alert) -> Iterator[str]:
    if alert.held.total:
        yield cut(f"Held: {held_words(alert.held, SHOWN)}.", (SHOWN + 2) * LONGEST_NAME)


def _advice(alert: Alert) -> Iterator[str]:
    yield from (f"{step.when} {step.command}" for step in alert.next_steps)


def _why_you(alert: Alert) -> Iterator[str]:
    if alert.owner and not alert.is_good_news:
        yield "You get this as an owner. You will hear again when it has cleared, or if you must rebuild."


def _failures(alert: Alert, incident: IncidentSummary) -> Iterator[str]:
    for one in alert.failures.get(incident.id, [])[:SHOWN]:
        found = one.found or ("it could not run" if one.errored else None)
        yield f"- failed: {short(one.check)}" + f": {found}" * bool(found)
        yield from (f"  {cut(line, 2 * LONGEST_NAME)}" for line in detail_lines(one))
    yield from _more(len(incident.failing_checks))
    yield from (f"- anomaly: {short(message)}" for message in incident.anomalies[:SHOWN])
    yield from _more(len(incident.anomalies))
    if incident.blocking:
        yield "This blocks it, and what is built from the bad data."
    elif incident.own_score is not None and not _is_an_anomaly(incident):
        yield f"Its own score is {incident.own_score:.2f}."


def _asked(alert: Alert) -> list[Cause]:
    return [one for one in alert.causes if one.dataset in alert.asked]


def _evidence(sentences: Sequence[str]) -> Iterator[str]:
    return (f"- {cut(sentence, 2 * LONGEST_NAME)}" for sentence in sentences[:SHOWN])


def _whom(one: IncidentSummary | Cause) -> str:
    return ", ".join(one.owners) or f"the {one.domain} domain"


def _verb(news: News, incident: IncidentSummary) -> str:
    return "has an anomaly" if news == "opened" and _is_an_anomaly(incident) else _VERBS[news]


def _is_an_anomaly(incident: IncidentSummary) -> bool:
    return bool(incident.anomalies) and not incident.failing_checks


def _more(total: int) -> list[str]:
    return [f"- and {total - SHOWN:,} more"] if total > SHOWN else []


def _count(datasets: int) -> str:
    return count(datasets, "dataset")
