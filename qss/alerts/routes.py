"""Where a domain's messages go. An address holds secrets, so a route is known everywhere else by its name."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from qss.model.errors import InvalidInput
from qss.policy.rules import Policy, Rules, Webhook

FALLBACK = "(defaults)"
WEEKLY_REPORT = "report.weekly"
VARIABLE = re.compile(r"\$\{(\w+)\}")

_SCHEME = re.compile(r"[a-z][a-z0-9]{0,19}(?=://)")


@dataclass(frozen=True)
class Route:
    name: str
    """A name made from its place in the policy, so that messages waiting for it survive a corrected address."""
    target: str | Webhook

    @property
    def address(self) -> str:
        return self.target.webhook if isinstance(self.target, Webhook) else self.target

    @property
    def variables(self) -> list[str]:
        secret = self.target.secret_env if isinstance(self.target, Webhook) else None
        return [*VARIABLE.findall(self.address), *filter(None, [secret])]

    def takes(self, event: str) -> bool:
        """Whether this route receives the event. Only webhooks get holds; people are told of the incident instead."""
        if isinstance(self.target, Webhook):
            return event.partition(".")[0] in self.target.events
        return not event.startswith("hold.")

    def resolved(self, environment: Mapping[str, str]) -> str:
        if missing := [name for name in self.variables if not environment.get(name)]:
            raise InvalidInput(f"the environment variable {missing[0]} is not set")
        return VARIABLE.sub(lambda found: environment[found[1]].strip(), self.address)


def routes_of(policy: Policy, domain: str) -> list[Route]:
    section = policy.domains.get(domain)
    if section is not None and "notify" in section.model_fields_set:
        return _named(domain, section)
    return _named(FALLBACK, policy.defaults)


def all_routes(policy: Policy) -> dict[str, Route]:
    sections: dict[str, Rules] = {FALLBACK: policy.defaults, **policy.domains}
    return {route.name: route for name, section in sections.items() for route in _named(name, section)}


def _named(owner: str, section: Rules) -> list[Route]:
    routes = []
    seen: Counter[str] = Counter()
    for target in section.notify:
        scheme = None if isinstance(target, Webhook) else _SCHEME.match(target.lower())
        kind = scheme[0] if scheme else "alert"
        if isinstance(target, Webhook):
            kind = "webhook" if "incident" in target.events else "hold-webhook"
            kind = "report-webhook" if target.events == ["report"] else kind
        seen[kind] += 1
        routes.append(Route(f"{owner}/{kind}" + (f"-{seen[kind]}" if seen[kind] > 1 else ""), target))
    return routes
