"""The environment, read once."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import DirectoryPath, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ge_actions.kafka import TOPIC
from qss.model.errors import InvalidInput
from qss.model.fields import AnyCase, Duration
from qss.model.validation import first_problem


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QSS_", env_ignore_empty=True)

    database_url: str = "sqlite:///qss.db"
    url: str | None = None
    """A server for the command line to talk to, instead of the local store."""

    redis_url: SecretStr | None = None
    lease: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(seconds=30)
    retention: Annotated[Duration, Field(ge=timedelta(days=1))] | None = None
    admin_token: Annotated[SecretStr, Field(min_length=32)] | None = None
    log_format: Literal["text", "json"] = "text"
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "warning"
    heartbeat_file: Path | None = None
    checkpoints: FilePath | None = None

    kafka_servers: str | None = None
    kafka_topic: str = TOPIC
    kafka_lineage_topic: str | None = None
    kafka_group: str = "qss"

    public_url: str = "http://127.0.0.1:8000"
    notify_hosts: str = ""
    notify_env: str = ""

    atlas_url: str | None = None
    atlas_user: str | None = None
    atlas_password: SecretStr = SecretStr("")
    atlas_auth: str | None = None
    atlas_ca_bundle: FilePath | DirectoryPath | None = None
    atlas_publish: bool | None = None
    atlas_scope: str = "*"
    atlas_workers: Annotated[int, Field(ge=1, le=64)] = 4
    atlas_page_size: Annotated[int, Field(ge=1, le=10_000)] = 10_000
    atlas_timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    atlas_overlap: Duration = timedelta(minutes=10)


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        location, cause = first_problem(error, ())
        raise InvalidInput(f"QSS_{str(location[0]).upper()}: {cause}") from None
