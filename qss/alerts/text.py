"""Writes an alert for reading on a phone: the point in the title, short lines, and the link last."""

import re
import shlex
from collections.abc import Iterator, Sequence

from qss.alerts.alert import Alert, News
from qss.documents.causes import Cause
from qss.documents.stewardship import IncidentSummary
from qss.model.words import count

_SHOWN = 5
_LONGEST_NAME = 200
_GOOD_NEWS = ("incident.cleared", "incident.improved", "incident.recovering")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_MENTION = re.compile("@(?=everyone|here|channel|all\\b)")
_FIT_FOR_A_TITLE = re.compile(r"(?!.*=\?)[\w .:/@=+-]{1,100}")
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
    """The alert's title. A name with odd characters is left out, because chat services read titles as markup."""
    root = _for_title(alert.root.dataset, f"incident {alert.root.id}")
    if alert.own:
        news, incident = min(alert.own, key=lambda pair: (f"incident.{pair[0]}" != alert.event, pair[1].id))
        if f"incident.{news}" == alert.event:
            echo = f", after {root}" if incident.id != alert.root.id and news == "opened" else ""
            return f"[QSS] {_for_title(incident.dataset, 'A dataset')} {_verb(news, incident)}{echo}"
    if asked := _asked(alert):
        return f"[QSS] {_is_it_the_cause(asked[0], _for_title(asked[0].dataset, 'a dataset of yours'), root)}"
    if alert.fallen:
        return f"[QSS] {_count(len(alert.fallen))} of {_for_title(alert.domain, 'yours')} fell because of {root}"
    if alert.still_low:
        return f"[QSS] {_count(alert.recovered)} recovered, {alert.still_low:,} still below a threshold"
    return (
        f"[QSS] {root} has cleared" if alert.root.state == "cleared" else f"[QSS] {_count(alert.recovered)} recovered"
    )


def body(alert: Alert, link: str) -> str:
    paragraphs = [list(part(alert)) for part in (_own, _question, _fallen, _cause, _origin, _advice)]
    return "\n\n".join("\n".join(map(_inert, lines)) for lines in [*paragraphs, [link]] if lines)


def first_cause(lines: Sequence[str], root: str) -> range:
    """The line of a body that names its first cause, and the next if that names a failed check."""
    name = _inert(_name(root))
    openings = (f"Cause: {name}, ", f"{name} ", f"The cause, {name}, ", "Cause: ")
    start = next((number for one in openings for number, line in enumerate(lines) if line.startswith(one)), 0)
    return range(
        start, start + 1 + any(line.startswith(("- failed: ", "- anomaly: ")) for line in lines[start + 1 : start + 2])
    )


def is_advice(lines: Sequence[str], number: int, cause: range) -> bool:
    """Whether a line of a body gives a command to run, or says where the fault began or whom to ask about it."""
    if lines[number].startswith("Ask: "):
        return number > cause.start and not any(line.startswith("Cause: ") for line in lines[cause.stop : number])
    return lines[number].startswith(("The fault ", "On it? ", "Is it normal? ", "To go on anyway: "))


def cut(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def _own(alert: Alert) -> Iterator[str]:
    for news, incident in alert.own[:_SHOWN]:
        yield f"{_name(incident.dataset)} {_verb(news, incident)}."
        if incident.state == "recovering":
            yield f"What to rebuild, in order: qss recovery {incident.id}"
        elif news not in ("cleared", "improved"):
            yield from _failures(incident)
            if incident.anomalies and incident.echoes:
                yield f"That may be why {_name(incident.echoes[0])} went wrong, which is built from it."
    yield from _more(alert.own)
    if alert.reach:
        domains = ", ".join(f"{domain} {number:,}" for domain, number in list(alert.reach.items())[:8])
        yield f"It reaches {_count(sum(alert.reach.values()))}: {domains}{', ...' * (len(alert.reach) > 8)}."


def _question(alert: Alert) -> Iterator[str]:
    """What the owner of a likely cause is told."""
    root = alert.root
    for cause in _asked(alert):
        stop = "." if cause.certainty == "likely" else ""
        yield _is_it_the_cause(cause, _name(cause.dataset), _name(root.dataset)) + stop
        yield from _evidence(cause.evidence)
    if alert.asked:
        yield f"{_name(root.dataset)} is in {root.domain}."
        yield from _failures(root)
        yield f"Ask: {_whom(root)}"


def _is_it_the_cause(cause: Cause, name: str, root: str) -> str:
    """Thin evidence is put as a question."""
    if cause.certainty == "likely":
        return f"{name} is the likely cause of what went wrong on {root}"
    return f"Could {name} be the cause of what went wrong on {root}?"


def _origin(alert: Alert) -> Iterator[str]:
    """Where the root's fault began, for those who are not asked about it."""
    root = alert.root
    if alert.event in _GOOD_NEWS or not alert.causes or root.state not in ("open", "acknowledged"):
        return
    cause = alert.causes[0]
    began = "most likely began" if cause.certainty == "likely" else "may have begun"
    if not alert.asked and cause.dataset != root.dataset:
        yield f"The fault {began} on {_name(cause.dataset)}, which belongs to {_whom(cause)}."
        yield from _evidence(cause.evidence) if alert.own else ()
    elif not alert.asked and alert.own:
        yield f"The fault {began} on {_name(root.dataset)} itself."
        yield from _evidence(cause.evidence[1:])  # the first repeats what has failed
    if alert.own or alert.asked:
        yield f"The evidence, and what else is suspect: qss why {shlex.quote(_name(root.dataset))}"


def _fallen(alert: Alert) -> Iterator[str]:
    if alert.fallen:
        yield f"{_count(len(alert.fallen))} fell below a threshold:"
    for scores, cause in alert.fallen[:_SHOWN]:
        via = "" if cause in (alert.root.dataset, scores.dataset) else f", through {_name(cause)}"
        yield f"- {_name(scores.dataset)}: {scores.status}, trust {scores.trust_score or 0:.2f}{via}"
    yield from _more(alert.fallen)


def _cause(alert: Alert) -> Iterator[str]:
    root, its_own = alert.root, {incident.id for _, incident in alert.own}
    if root.state == "cleared" and root.id not in its_own:
        yield f"The cause, {_name(root.dataset)}, has cleared."
    if alert.note:
        yield alert.note
    if alert.recovered or alert.still_low:
        yield f"Well again: {_count(alert.recovered)}." + f" Still low: {alert.still_low:,}." * bool(alert.still_low)
    names_the_root = alert.event not in _GOOD_NEWS and root.state != "cleared" and not alert.asked
    causes = [root] * names_the_root + alert.other_causes[:2]
    for cause in (cause for cause in causes if cause.id not in its_own):
        yield f"Cause: {_name(cause.dataset)}, in {cause.domain}."
        yield from _failures(cause)
        yield f"Ask: {_whom(cause)}"


def _advice(alert: Alert) -> Iterator[str]:
    to_answer = [
        one for news, one in alert.own if news in ("opened", "worsened", "reminded") and one.domain == alert.domain
    ]
    if to_answer:
        yield f"On it? qss ack {min(to_answer, key=lambda one: one.id != alert.root.id).id}"
    for one in [one for one in to_answer if one.anomalies][:1]:
        yield f"Is it normal? qss accept {shlex.quote(_name(one.dataset))} --reason WHY"
    if any(scores.status == "critical" for scores, _ in alert.fallen):
        consumer = shlex.quote(alert.domain)
        yield f"To go on anyway: qss release {alert.root.id} --consumer {consumer} --for 4h --reason WHY"


def _failures(incident: IncidentSummary) -> Iterator[str]:
    yield from (f"- failed: {_name(check)}" for check in incident.failing_checks[:_SHOWN])
    yield from _more(incident.failing_checks)
    yield from (f"- anomaly: {_name(message)}" for message in incident.anomalies[:_SHOWN])
    yield from _more(incident.anomalies)
    if incident.blocking:
        yield "This blocks it, so everything built from it is held."
    elif incident.own_score is not None and not _is_an_anomaly(incident):
        yield f"Its own score is {incident.own_score:.2f}."


def _asked(alert: Alert) -> list[Cause]:
    return [one for one in alert.causes if one.dataset in alert.asked]


def _evidence(sentences: Sequence[str]) -> Iterator[str]:
    return (f"- {cut(sentence, 2 * _LONGEST_NAME)}" for sentence in sentences[:_SHOWN])


def _whom(one: IncidentSummary | Cause) -> str:
    return ", ".join(one.owners) or f"the {one.domain} domain"


def _verb(news: News, incident: IncidentSummary) -> str:
    return "has an anomaly" if news == "opened" and _is_an_anomaly(incident) else _VERBS[news]


def _is_an_anomaly(incident: IncidentSummary) -> bool:
    return bool(incident.anomalies) and not incident.failing_checks


def _more(items: Sequence[object]) -> list[str]:
    return [f"- and {len(items) - _SHOWN:,} more"] if len(items) > _SHOWN else []


def _count(datasets: int) -> str:
    return count(datasets, "dataset")


def _name(text: str) -> str:
    return text if len(text) <= _LONGEST_NAME else text[:_LONGEST_NAME] + "..."


def _for_title(name: str, otherwise: str) -> str:
    return _inert(name) if _FIT_FOR_A_TITLE.fullmatch(name) else otherwise


def _inert(line: str) -> str:
    """Escape control characters and @-mentions, so that a name cannot start a new line or ping a whole channel."""
    return _MENTION.sub("@\u200b", _CONTROL.sub(lambda found: ascii(found[0])[1:-1], line))
