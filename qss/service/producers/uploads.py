"""Read a file or a request's body, with its name in every message."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from qss.documents.requests import Upload
from qss.model.errors import Forbidden, InvalidInput
from qss.model.sources.dbt import Project
from qss.model.sources.intake import Records
from qss.service.core import Service
from qss.sources import recognise
from qss.sources.context import Context
from qss.store.mesh import policies
from qss.store.sources import dbt

_LARGE = 2**20


def read_upload(service: Service, upload: Upload) -> Records:
    with service.store.read() as db:
        ignored_types = policies.current(db).defaults.atlas_ignore_types
    context = Context(
        service.clock(),
        upload.dataset,
        upload.datasets,
        ignored_types,
        upload.call_began,
        source=upload.source,
        stored_project=partial(_stored_project, service),
    )
    with naming(upload), _without_collector(len(upload.content) > _LARGE):
        records = recognise.read(upload.content, context)
    named = sorted({result.dataset for result in records.results})
    if upload.dataset and named and upload.dataset not in named:
        records.notices.append(f"its results name their own dataset, {named[0]}; to change that, use --map NAME=ID")
    if upload.source and not (records.source or records.manifests or records.invocations):
        records.notices.append("--source names only a dbt project or a file of edges, so it was not used")
    return records


def _stored_project(service: Service, source: str) -> Project | None:
    with service.store.read() as db:
        return next(iter(dbt.projects(db, source)), None)


@contextmanager
def _without_collector(is_large: bool) -> Iterator[None]:
    """Pause the garbage collector, which would keep walking a large document's objects and find no cycle."""
    if is_paused := is_large and gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if is_paused:
            gc.enable()


@contextmanager
def naming(upload: Upload) -> Iterator[None]:
    try:
        yield
    except (InvalidInput, Forbidden) as error:
        raise type(error)(f"{upload.filename}: {error}") from None
