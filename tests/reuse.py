"""Work that a server does once, and that each test would otherwise do again."""

import json
import tempfile
from functools import cache, wraps
from pathlib import Path

from sqlalchemy import event

from qss.api import swagger
from qss.documents.answers import Document
from qss.store.database import Store


class _CompiledStatements(dict):
    """SQLAlchemy's cache, for all engines. Its keys begin with the dialect, of which each engine has its own copy."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


_STATEMENTS = _CompiledStatements()


def speed_up(store):
    """Share compiled statements with other stores. On SQLite, start out migrated and do not wait for the disk."""
    engine = store._engine
    engine.update_execution_options(compiled_cache=_STATEMENTS)
    if engine.name == "sqlite":
        event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
        if not (file := Path(store.location)).exists() and file.parent.is_dir():
            file.write_bytes(_migrated_file())


@cache
def _migrated_file():
    with tempfile.TemporaryDirectory() as folder:
        store = Store(f"sqlite:///{folder}/empty.db")
        store.migrate()
        store.close()
        return Path(store.location).read_bytes()


def remember_api_schemas():
    """Generating them is most of the making of an app."""

    def remembering(generate):
        made = {}

        @wraps(generate)
        def copy_of_schema(*arguments, **options):
            if (key := repr((arguments, options))) not in made:
                made[key] = json.dumps(generate(*arguments, **options))
            return json.loads(made[key])

        return copy_of_schema

    generate_all = swagger.models_json_schema
    definitions = remembering(lambda *arguments, **options: generate_all(*arguments, **options)[1])
    swagger.models_json_schema = lambda *arguments, **options: (None, definitions(*arguments, **options))
    Document.model_json_schema = classmethod(remembering(Document.model_json_schema.__func__))
