"""The environment, read once. docs/reference/settings.md is made from the docstrings."""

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
    """The store; created and migrated on first use. Or `postgresql://USER:PASSWORD@HOST/DATABASE`, with any of libpq's
    parameters after a `?`."""
    url: str | None = None
    """A server for commands and pipelines to talk to, instead of a store."""
    public_url: str = "http://127.0.0.1:8000"
    """Where people reach the server, for links in alerts, badges and Atlas. With a path, the server answers
    [under it](operations.md#behind-a-proxy) too."""
    admin_token: Annotated[SecretStr, Field(min_length=32)] | None = None
    """32 or more random characters. `qss migrate` makes it the first [token](operations.md#access)."""
    checkpoints: FilePath | None = None
    """The file of [checkpoints that may be run on demand](pipelines.md#on-demand)."""
    notify_hosts: str = ""
    """Patterns of the hosts that [a policy sent over the API](alerts.md#routes-in-a-policy-sent-over-the-api) may
    alert."""
    notify_env: str = ""
    """Likewise, of the variables that its routes may read."""

    redis_url: SecretStr | None = None
    """`redis://HOST:6379/0`: Celery's broker; `rediss://` [for TLS](operations.md#redis-over-tls). Give each
    installation its own database number."""
    lease: Annotated[Duration, Field(ge=timedelta(seconds=1))] = timedelta(seconds=30)
    """How long a process that has died keeps others from scoring; four times that for delivering."""
    retention: Annotated[Duration, Field(ge=timedelta(days=1))] | None = None
    """How long [history is kept](operations.md#retention), such as `400d`; by default for ever."""
    thin_after: Annotated[Duration, Field(ge=timedelta(days=1))] | Literal["never"] | None = None
    """The age at which [history is thinned](operations.md#thinning), or `never`. By default `31d`, but `never` in a
    store that 0.1.0 made."""
    log_format: Literal["text", "json"] = "text"
    """`json` gives an object a line."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "warning"
    """`info` adds each request, and each run that changed a score."""
    heartbeat_file: Path | None = None
    """A worker or consumer touches it as it goes, for a liveness probe."""

    kafka_servers: str | None = None
    """`host:port`, or several with commas."""
    kafka_topic: str = TOPIC
    """For results, plain or GX's own."""
    kafka_lineage_topic: str | None = None
    """For OpenLineage events."""
    kafka_group: str = "qss"
    """The consumer group. A new one starts at the earliest message."""

    atlas_url: str | None = None
    """With a gateway's base path if there is one. For a standby pair, both with a comma between."""
    atlas_user: str | None = None
    """For basic auth."""
    atlas_password: SecretStr = SecretStr("")
    """For basic auth."""
    atlas_auth: str | None = None
    """Instead: `module:callable` that returns any `requests` auth, such as `requests_kerberos:HTTPKerberosAuth`."""
    atlas_ca_bundle: FilePath | DirectoryPath | None = None
    """Certificates to trust."""
    atlas_publish: bool | None = None
    """Whether to write to Atlas; by default once `qss atlas setup` has been run with this store."""
    atlas_scope: str = "*"
    """A pattern for the datasets to read and write, such as `*@prod`, with their jobs and results."""
    atlas_workers: Annotated[int, Field(ge=1, le=64)] = 4
    """Requests in flight at once."""
    atlas_page_size: Annotated[int, Field(ge=1, le=10_000)] = 10_000
    """Lower it to the site's `atlas.search.maxlimit`. Above that Atlas gives small pages, which is only slow."""
    atlas_timeout: Annotated[float, Field(gt=0, le=86_400)] = 120
    """Seconds per request."""
    atlas_overlap: Duration = timedelta(minutes=10)
    """How far a pull reaches back, for slow writes and a lagging index."""

    @property
    def kafka_topics(self) -> list[str]:
        return list(filter(None, [self.kafka_topic, self.kafka_lineage_topic]))


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        location, cause = first_problem(error, ())
        raise InvalidInput(f"QSS_{str(location[0]).upper()}: {cause}") from None
