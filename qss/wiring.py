"""Build the objects, once."""

import os
from typing import TYPE_CHECKING

from ge_actions.identity import local_user
from qss.model.access import Caller
from qss.model.errors import InvalidInput
from qss.model.outbox import Alerting
from qss.service.core import Kafka, Service
from qss.settings import Settings
from qss.store.database import Store

if TYPE_CHECKING:
    from qss.atlas.server import Atlas


def build_service(settings: Settings) -> Service:
    hosts, variables = (
        tuple(names.replace(",", " ").split()) for names in (settings.notify_hosts, settings.notify_env)
    )
    servers = settings.kafka_servers
    return Service(
        Store(settings.database_url),
        atlas=build_atlas(settings),
        kafka=Kafka(servers, settings.kafka_topics, settings.kafka_group) if servers else None,
        redis_url=settings.redis_url,
        alerting=Alerting(settings.public_url, hosts, variables, os.environ),
        lease=settings.lease,
        retention=settings.retention,
        thin_after=settings.thin_after,
        checkpoints=settings.checkpoints,
        caller=Caller(f"{local_user() or 'unknown'} (local)"),
    )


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
