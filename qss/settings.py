"""The environment, read once. docs/reference/settings.md is made from the docstrings."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, DirectoryPath, Field, FilePath, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ge_actions.kafka import TOPIC
from qss.model.errors import InvalidInput
from qss.model.fields import AnyCase, Duration
from qss.model.validation import first_problem


def _long_enough(secret: SecretStr) -> SecretStr:
    if len(secret) < 32:
        raise ValueError("must have at least 32 characters; `openssl rand -hex 32` makes one")
    return secret


LongSecret = Annotated[SecretStr, AfterValidator(_long_enough)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="QSS_", env_ignore_empty=True)

    database_url: str = "sqlite:///qss.db"
    """The store; created and migrated on first use. Or `postgresql://USER:PASSWORD@HOST/DATABASE`, with any of libpq's
    parameters after a `?`."""
    url: str | None = None
    """A server for commands and pipelines to talk to, instead of a store."""
    public_url: str | None = None
    """Where people reach the server, for links in alerts, badges and Atlas. With a path, the server answers
    [under it](operations.md#behind-a-proxy) too. Without it, alerts link to where `qss serve` listens; of two, the
    first to start."""
    admin_token: LongSecret | None = None
    """32 or more random characters. `qss migrate` makes it the first [token](operations.md#access)."""
    checkpoints: FilePath | None = None
    """The file of [checkpoints that may be run on demand](pipelines.md#on-demand)."""
    notify_hosts: str = ""
    """Patterns of the hosts that [a policy sent over the API](alerts.md#routes-in-a-policy-sent-over-the-api) may
    alert."""
    notify_env: str = ""
    """Likewise, of the variables that its routes may read."""
    mail_url: SecretStr | None = None
    """`mailtos://USER:PASSWORD@HOST?from=qss@example.com`, with no recipient: [mail owners](alerts.md#mail-to-owners)
    about their incidents, with no route for each."""
    mail_domains: str = ""
    """`example.com, *.example.com`: mail only the owners in these domains. By default, all."""

    oidc_issuer: str | None = None
    """The provider for [single sign-on](sign-on.md), such as `https://id.example.com/realms/staff`."""
    oidc_client_id: str | None = None
    """As registered there."""
    oidc_client_secret: SecretStr | None = None
    """Likewise. A public client has none."""
    oidc_groups: str | None = None
    """JSON that gives [groups their roles](sign-on.md#roles): `{"risk": {"role": "steward", "domains": ["risk"]}}`."""
    oidc_scopes: str = "email profile"
    """What to ask for beside `openid`. Add `groups` if the provider has that scope."""
    oidc_name_claim: str = "email"
    """The claim that names a person in decisions and the audit log. Choose one that people cannot edit."""
    oidc_groups_claim: str = "groups"
    """The claim that lists their groups."""
    session_secret: LongSecret | None = None
    """32 or more random characters, the same for every server. It signs the cookie of single sign-on."""
    session_length: Annotated[Duration, Field(ge=timedelta(seconds=1), le=timedelta(days=30))] = timedelta(hours=8)
    """How long a single sign-on lasts, and so how long someone who has left a group keeps its rights."""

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
