"""Build the objects, once."""

import os
import re
from typing import TYPE_CHECKING

from ge_actions.identity import local_user
from qss.model.access import Caller
from qss.model.errors import InvalidInput
from qss.model.outbox import Alerting
from qss.model.sign_on import Rights, SignOn, group_name
from qss.model.validation import validated
from qss.service.core import Kafka, Service
from qss.settings import Settings
from qss.sources.syntax import json_documents
from qss.store.database import Store

if TYPE_CHECKING:
    from qss.atlas.server import Atlas


def build_service(settings: Settings) -> Service:
    lists = settings.notify_hosts, settings.notify_env, settings.mail_domains
    hosts, variables, mail_domains = (tuple(names.replace(",", " ").split()) for names in lists)
    mail_url = settings.mail_url.get_secret_value().strip() if settings.mail_url else None
    servers = settings.kafka_servers
    return Service(
        Store(settings.database_url),
        atlas=build_atlas(settings),
        kafka=Kafka(servers, settings.kafka_topics, settings.kafka_group) if servers else None,
        redis_url=settings.redis_url,
        alerting=Alerting(settings.public_url, hosts, variables, os.environ, mail_url, mail_domains),
        sign_on=build_sign_on(settings),
        lease=settings.lease,
        retention=settings.retention,
        thin_after=settings.thin_after,
        checkpoints=settings.checkpoints,
        caller=Caller(f"{local_user() or 'unknown'} (local)"),
    )


def build_sign_on(settings: Settings) -> SignOn | None:
    needed = ("oidc_issuer", "oidc_client_id", "oidc_groups", "session_secret", "public_url")
    issuer, client_id, groups, secret, public_url = (getattr(settings, name) for name in needed)
    if not (issuer or client_id or groups):
        return None
    if missing := [f"QSS_{name.upper()}" for name in needed if not getattr(settings, name)]:
        raise InvalidInput(f"single sign-on also needs {', '.join(missing)}")
    if not re.match(r"https://.|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)", issuer):
        raise InvalidInput("QSS_OIDC_ISSUER: must start with https://, unless it is on loopback")
    if not re.match(r"https?://.", public_url):
        raise InvalidInput("QSS_PUBLIC_URL: for single sign-on, it must start with https:// or http://")
    return SignOn(
        issuer=issuer,
        client_id=client_id,
        client_secret=settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else None,
        scopes=" ".join(scope for scope in settings.oidc_scopes.replace(",", " ").split() if scope != "openid"),
        name_claim=settings.oidc_name_claim,
        groups_claim=settings.oidc_groups_claim,
        groups=_rights_by_group(groups),
        session_secret=secret.get_secret_value(),
        session_length=settings.session_length,
    )


def _rights_by_group(text: str) -> dict[str, Rights]:
    try:
        match [document for _, document in json_documents(text)]:
            case [dict() as groups] if groups:
                return {group_name(name): validated(Rights, one, f"{name}.") for name, one in groups.items()}
        raise InvalidInput("names no group, so nobody could sign in")
    except InvalidInput as error:
        example = '{"risk-stewards": {"role": "steward", "domains": ["risk"]}}'
        raise InvalidInput(f"QSS_OIDC_GROUPS: {error}. It is one JSON object, such as {example}") from None


def build_atlas(settings: Settings) -> "Atlas | None":
    if not settings.atlas_url:
        return None
    from ge_actions.atlas import AtlasClient, make_auth
    from qss.atlas.server import Atlas

    bundle = settings.atlas_ca_bundle
    try:
        auth = make_auth(settings.atlas_user, settings.atlas_password.get_secret_value(), settings.atlas_auth)
        client = AtlasClient(settings.atlas_url, auth, str(bundle) if bundle else None, settings.atlas_timeout)
    except ValueError as error:
        raise InvalidInput(str(error)) from None
    return Atlas(
        client,
        workers=settings.atlas_workers,
        page_size=settings.atlas_page_size,
        overlap=settings.atlas_overlap,
        scope=settings.atlas_scope,
        publish=settings.atlas_publish,
    )
