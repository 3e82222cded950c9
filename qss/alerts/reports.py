"""Which routes get the weekly report: mail, a team's chat, and the webhooks that ask for it."""

from collections.abc import Mapping

from qss.alerts.routes import WEEKLY_REPORT, Route, routes_of
from qss.alerts.services import apprise_service, takes_reports
from qss.model.errors import InvalidInput
from qss.policy.rules import Policy, Webhook


def report_routes(policy: Policy, domain: str, environment: Mapping[str, str]) -> list[Route]:
    """A domain's routes that get its report, and those of which only the sending process can tell."""
    return [one for one in routes_of(policy, domain) if one.takes(WEEKLY_REPORT) and not _may_page(one, environment)]


def _may_page(route: Route, environment: Mapping[str, str]) -> bool:
    try:
        return not isinstance(route.target, Webhook) and not takes_reports(apprise_service(route.resolved(environment)))
    except InvalidInput:  # its address is in a variable that this process lacks
        return False
