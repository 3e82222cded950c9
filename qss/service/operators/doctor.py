"""Everything that needs attention, in one list."""

from collections.abc import Iterator
from datetime import timedelta
from functools import cache, partial
from importlib.util import find_spec

from qss.alerts.mail import mail_service, owners_to_mail, route_recipients
from qss.alerts.routes import all_routes, routes_of
from qss.doctor.auto_block import auto_block_is_off
from qss.doctor.findings import at_most, diagnose, share_without_lineage
from qss.doctor.owners import untold_owners
from qss.doctor.set_aside import set_aside
from qss.documents.reports import Diagnosis, Finding
from qss.documents.requests import Request
from qss.model.errors import InvalidInput
from qss.model.words import count
from qss.redis_client import try_redis
from qss.scoring.mesh import Mesh
from qss.service.core import Service
from qss.service.mesh.snapshots import build_snapshot
from qss.service.operators.atlas_admin import atlas_findings
from qss.service.operators.dbt_folders import dbt_folder_findings
from qss.store.outcomes import outbox
from qss.store.sources import unread

UNREAD_WINDOW = timedelta(days=7)


def doctor(service: Service, _: Request) -> Diagnosis:
    with service.reading() as (db, snapshot):
        mesh, of_mesh = snapshot.mesh, list(diagnose(snapshot.mesh, partial(snapshot.is_used, db)))
        of_mesh += set_aside(mesh, (node for node, one in snapshot.contamination.by_cause.items() if one.is_set_aside))
        of_mesh += dbt_folder_findings(db, mesh)
        if (with_it := mesh.policy.with_auto_block_default(True)) is not mesh.policy:
            of_mesh.append(auto_block_is_off(mesh, build_snapshot(db, with_it, snapshot.now).mesh))
    of_servers = [*atlas_findings(service), *_kafka_findings(service), *_redis_findings(service)]
    of_alerts = [*_message_findings(service), *_route_findings(service, mesh), *_owner_findings(service, mesh)]
    findings = at_most([*of_servers, *of_alerts, *of_mesh])
    return Diagnosis(
        ok=all(finding.level != "error" for finding in findings),
        store=service.store.location,
        datasets=int(mesh.listed.sum()),
        edges=len(mesh.graph.upstream),
        without_lineage=share_without_lineage(mesh),
        findings=findings,
    )


def _kafka_findings(service: Service) -> Iterator[Finding]:
    if not service.kafka:
        return
    if find_spec("confluent_kafka"):
        from qss.service.operators.kafka_admin import kafka_findings

        yield from kafka_findings(service.kafka)
    else:
        message = "Kafka is set, but cannot be checked from here; install the extra `kafka`"
        yield Finding(code="kafka_unchecked", level="warning", message=message)


def _redis_findings(service: Service) -> Iterator[Finding]:
    if service.redis_url and (problem := try_redis(service.redis_url)):
        message = f"cannot use Redis, so alerts are a little late: {problem}"
        yield Finding(code="redis_unreachable", level="warning", message=message)


def _message_findings(service: Service) -> Iterator[Finding]:
    with service.store.read() as db:
        destinations = outbox.totals(db)
        number, newest = unread.since(db, service.clock() - UNREAD_WINDOW)
    if number:
        message = f"{count(number, 'Kafka message')} of the last week went unread, so failures may be missing; {newest}"
        yield Finding(code="unread_messages", level="warning", message=message)
    for one in destinations:
        if one.dead:
            message = f"gave up on {count(one.dead, 'message')} for {one.name}; see `qss outbox list --dead`"
            yield Finding(code="dead_letters", level="error", message=message)
        if one.error and one.pending:
            message = f"{one.name} has {count(one.pending, 'message')} waiting: {one.error}"
            yield Finding(code="destination_down", level="warning", message=message)


def _owner_findings(service: Service, mesh: Mesh) -> Iterator[Finding]:
    alerting = service.alerting

    @cache
    def routed(domain: str) -> set[str]:
        return {
            one for route in routes_of(mesh.policy, domain) for one in route_recipients(route, alerting.environment)
        }

    try:
        if alerting.mail_url:
            mail_service(alerting.mail_url)
    except InvalidInput as error:
        yield Finding(code="mail_unusable", level="error", message=str(error))
    yield from untold_owners(mesh, alerting, partial(owners_to_mail, mesh), routed)


def _route_findings(service: Service, mesh: Mesh) -> Iterator[Finding]:
    routes = all_routes(mesh.policy)
    for route in routes.values():
        if unset := [name for name in route.variables if not service.alerting.environment.get(name)]:
            message = f"the route {route.name} needs the variable {unset[0]}, which is not set here"
            yield Finding(code="route_incomplete", level="warning", message=message)
    for domain in sorted(mesh.catalog.members) if routes else ():
        if not routes_of(mesh.policy, domain):
            message = f"nobody is told about {domain}: give it, or `defaults`, a `notify` list"
            yield Finding(code="no_route", level="warning", message=message)
