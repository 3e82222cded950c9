"""Build the objects, once."""

from qss.service.core import Service
from qss.settings import Settings
from qss.store.database import Store


def build_service(settings: Settings) -> Service:
    return Service(Store(settings.database_url))
